"""What a change has taken away, loosened, or replaced by an extract, since its base."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from evidence.checks.base import Revision
from evidence.citations.configs import sidecar
from evidence.ledger.read import access
from evidence.ledger.read.reader import Extract, Reader
from evidence.system import settings
from evidence.system.project import Project
from evidence_verify import Finding
from evidence_verify.api import understood
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import POINTER, Folder, Store
from evidence_verify.report.results import CITABLE, Severity

_ARCHIVED = re.compile(
    r"seals/../\w{64}\.cbor|blobs/../(?P<blob>[0-9a-f]{64})"
    r"|(?P<signature>signatures/.+\.(?:sig|sigstore\.json))"
)
# What a marker cites first, or a key that a sidecar binds.
_BOUND = re.compile(
    r"(?:<!--\s*evidence(?! root)(?: \w+)?:|\\evidence(?:table|figure|plot)?\{)"
    r"""\s*("[^"]*"|[^\s}]+)"""
    r"""|"(/[^"]*)":\s*\{"""
)
_PIN = re.compile(r'(?:evidence root:|"root":)\s*"?(blake3:[0-9a-f]{64})')


def finding(code: str, severity: Severity, message: str, file: Path) -> Finding:
    return Finding(code=code, severity=severity, message=message, file=str(file))


def signers(revision: Revision, then: Project) -> bytes | None:
    file = then.trust_path
    allowed = revision.read(file) if file else None
    if file and allowed is None:
        raise InputError(f"{revision.name} names the signers {file}, and lacks it: give --trust")
    return understood(file, allowed) if file and allowed else allowed


def in_settings(
    revision: Revision, then: Project, now: Project, listed: Sequence[Path]
) -> Iterator[Finding]:
    before, after = then.trust_path, now.trust_path
    if after and not before:
        why = "the base names no signers, and a change cannot vouch for itself"
        yield finding("trust-not-in-base", "warning", why, now.file)
    elif before and _text(revision.read(before)) != (
        after and _text(settings.read_if_present(after))
    ):
        why = "this changes who is trusted, from the next change on"
        yield finding("trust-changed", "warning", why, after or now.file)
    if now.signed_by and not then.signed_by:
        why = "the base names no workflow in `signed_by`, and a change cannot vouch for itself"
        yield finding("trust-not-in-base", "warning", why, now.file)
    elif now.signed_by != then.signed_by:
        why = f"this changes `signed_by`, which was {then.signed_by}, from the next change on"
        yield finding("trust-changed", "warning", why, now.file)
    if then.strict and not now.strict:
        yield finding("no-longer-strict", "warning", "this turns `strict` off", now.file)
    for key, old, new in (("configs", then.configs, now.configs), ("docs", then.docs, now.docs)):
        for pattern in sorted(p for p in {*old} ^ {*new} if (p in new) == p.startswith("!")):
            if then.file.parent / pattern not in listed:
                why = f"{pattern.lstrip('!')!r} is no longer among the {key} that are checked"
                yield finding("no-longer-listed", "warning", why, now.file)


def in_bindings(
    revision: Revision, reader: Reader, configs: Sequence[Path], docs: Sequence[Path]
) -> Iterator[Finding]:
    """An edited number passes if its marker goes with it, so reviewers are told of that."""
    roots = {format_id(root): root for root in reader.roots}
    macros = [doc.with_suffix(".evidence.tex") for doc in docs if doc.suffix.lower() == ".tex"]
    citing = {os.path.realpath(f): f for f in (*map(sidecar.path_of, configs), *docs, *macros)}
    for file in revision.changed("*.md", "*.markdown", "*.evidence.json", "*.evidence.tex"):
        if roots.keys() & _PIN.findall(_text(revision.read(file))):  # it may cite nothing now
            citing.setdefault(os.path.realpath(file), file)
    for file in citing.values():
        old, new = _text(revision.read(file)), _text(settings.read_if_present(file))
        before, after = ({"".join(m) for m in _BOUND.findall(text)} for text in (old, new))
        if lost := sorted(before - after):
            why = f"the base bound {', '.join(lost[:10])} here, and this change does not"
            yield finding("no-longer-bound", "warning", why, file)
        was, now = (
            roots.get(pin[1]) if (pin := _PIN.search(text)) else None for text in (old, new)
        )
        if was and now and was != now and reader.at(was).descends_from(now):
            yield finding(
                "pin-moved-back", "warning", "it cites an older root than the base did", file
            )


def in_archive(
    revision: Revision, before: Path, reader: Reader, store: Folder
) -> Iterator[Finding]:
    """Seals and blobs are named by their hashes, so the audit has seen to those that it reached."""
    audited = {blob.hash.hex() for blob in reader.blobs}
    for match in filter(None, map(_ARCHIVED.fullmatch, revision.under(before))):
        file = store.path / match[0]
        if not file.is_file() or (
            match["signature"]
            and _text(revision.read(before / match[0])) != _text(settings.read_if_present(file))
        ):
            yield finding("file-removed", "error", "the base's file is gone or replaced", file)
        elif match["blob"] and match["blob"] not in audited and reader.sound:
            blob = nodes.Blob(hash=bytes.fromhex(match["blob"]), size=file.stat().st_size)
            try:
                files.check_blob(store, blob)
            except EvidenceError as error:
                yield finding(error.code, "error", str(error), file)


def extract_of(reader: Reader, roots: Sequence[bytes]) -> Extract | None:
    """The newest of the ledger's extracts that was made from a history with all these roots."""
    found = reversed(reader.extracts) if roots and reader.sound else ()
    return next((one for one in found if reader.source_roots(one).issuperset(roots)), None)


def replaced(extract: Extract, folder: Path) -> Finding:
    why = (
        f"the base's ledger is replaced by an extract of {format_id(extract.facts.source)}, "
        "as --extracted-from allows"
    )
    return finding("history-replaced", "warning", why, folder / POINTER)


def revived(base: Store, reader: Reader, folder: Path) -> Iterator[Finding]:
    """An extract is the producer's word too, so it must not have shed the base's discards."""
    before = Reader(*access.audit(base, cached=True, lazy=True))
    for claim in reader.claims.values() if before.sound else ():
        if claim.standing in CITABLE and before.has(parse_id(claim.id)):
            was = before.claim(claim.id)
            if was.standing not in CITABLE:
                why = f"{claim.name!r} stands in the extract, but is {was.standing} in the base"
                yield finding("extract-revived", "error", why, folder / POINTER)


def rejoined(reader: Reader, folder: Path) -> Iterator[Finding]:
    """As after a git merge of a branch from before the swap."""
    if reader.sound and reader.joined_with_source():
        why = (
            "an extract was joined with its source, which brings back what it left out: undo "
            "that merge"
        )
        yield finding("extract-joined", "error", why, folder / POINTER)


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace").replace("\r\n", "\n")
