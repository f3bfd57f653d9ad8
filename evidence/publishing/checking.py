"""`evidence check`: everything that a project lists, against what its base had."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from evidence import git, settings
from evidence.auditing import with_files
from evidence.publishing.base import Committed, Revision
from evidence.publishing.merging import roots_named
from evidence.views import diff
from evidence_verify import Audit, Finding, files, nodes
from evidence_verify.audit import Archive, brought
from evidence_verify.encoding import digest, parse_id
from evidence_verify.errors import EvidenceError, InputError
from evidence_verify.report import CITABLE, Severity
from evidence_verify.store import POINTER, Folder, locate, storage_errors

_ARCHIVED = re.compile(r"seals/../\w{64}\.cbor|blobs/../(?P<blob>[0-9a-f]{64})|signatures/.+\.sig")


@dataclass(frozen=True)
class Checked:
    """`files` is what was audited, the ledger first. There are `changes` if there is a base."""

    audit: Audit
    files: list[Path]
    changes: diff.Diff | None = None


def check(ledger: Path | None, base: str | None, trust: Path | None) -> Checked:
    project, folder = settings.find(), settings.ledger_path(ledger)
    folder = folder.parent if folder.is_file() else folder
    configs, docs = settings.listed(project, "configs"), settings.listed(project, "docs")
    earlier, findings = list[bytes](), list[Finding]()
    if base is None:
        _, allowed = brought(None, trust or project.path("trust"))
    else:
        revision = Revision(base)
        then = settings.find(read=revision.read)
        # A change that moves the ledger does not leave its history behind.
        before = then.ledger if folder == project.ledger else folder
        earlier = roots_named(Committed(revision, before))
        findings += _dropped(then, project, [*configs, *docs])
        allowed = brought(None, trust)[1] if trust else _signers(revision, then)
        if allowed is None and project.path("trust"):
            why = "the base names no signers, and a change cannot vouch for itself"
            findings.append(_finding("trust-not-in-base", "warning", why, project.file))
        if earlier and not (folder / POINTER).exists():
            why = f"{base} has a ledger, and this change has none"
            gone = (_finding("history-rewritten", "error", why, folder / POINTER),)
            return Checked(Audit(root=None, claims={}, findings=gone), [folder])

    store, pointer = locate(folder)
    archive = Archive(store, pointer)
    audit = archive.audit(earlier, allowed)
    if base is not None:
        findings += _lost(archive, store, revision.under(before), base)
    findings += _changed_code(archive, project)
    audit = replace(audit, findings=tuple(_in_ledger(f, folder) for f in audit.findings))
    audit = with_files(
        archive, replace(audit, findings=(*audit.findings, *findings)), configs, docs
    )

    changes = None
    if base is not None and archive.head and archive.sound and set(earlier) <= archive.roots.keys():
        old = diff.Side(archive, earlier[0] if earlier else None)
        changes = diff.between(old, diff.Side(archive, archive.head))
    return Checked(audit, [folder, *configs, *docs], changes)


def _finding(code: str, severity: Severity, message: str, file: Path) -> Finding:
    return Finding(code=code, severity=severity, message=message, file=str(file))


def _in_ledger(finding: Finding, folder: Path) -> Finding:
    """The core names files within the archive. In CI, a seal that was not joined is an error."""
    finding = replace(finding, file=str(folder / (finding.file or POINTER)))
    if finding.code == "seal-unreachable":
        return replace(
            finding, severity="error", message=f"{finding.message}: run `evidence merge`"
        )
    if finding.code == "history-rewritten":
        return replace(finding, message=f"{finding.message}; merge the base, then `evidence merge`")
    return finding


def _signers(revision: Revision, then: settings.Settings) -> bytes | None:
    file = then.path("trust")
    allowed = revision.read(file) if file else None
    if file and allowed is None:
        raise InputError(f"{revision.name} names {file} as its signers, but has no such file")
    return allowed


def _dropped(
    then: settings.Settings, now: settings.Settings, listed: list[Path]
) -> Iterator[Finding]:
    with suppress(InputError):  # mending the base's settings must be possible
        for key in ("configs", "docs"):
            for pattern in set(then.patterns(key)) - set(now.patterns(key)):
                if then.file.parent / pattern not in listed:
                    why = f"{pattern!r} is no longer among the {key} that are checked"
                    yield _finding("no-longer-listed", "warning", why, now.file)


def _lost(archive: Archive, store: Folder, before: list[str], base: str) -> Iterator[Finding]:
    """Files are named by their hashes, so the audit has seen any change to one that it reached."""
    audited = {blob.hash.hex() for blob in archive.graph.blobs}
    for match in filter(None, map(_ARCHIVED.fullmatch, before)):
        file = store.path / match[0]
        if not file.is_file():
            yield _finding("file-removed", "error", f"{base} has this file, and it is gone", file)
        elif match["blob"] and match["blob"] not in audited and archive.sound:
            blob = nodes.Blob(hash=bytes.fromhex(match["blob"]), size=file.stat().st_size)
            try:
                sum(1 for _ in files.read_blob(store, blob))
            except EvidenceError as error:
                yield _finding(error.code, "error", str(error), file)


def _changed_code(archive: Archive, project: settings.Settings) -> Iterator[Finding]:
    try:
        top = git.top()
    except InputError:
        top = project.file.parent.resolve()
    stale: dict[bytes, frozenset[str]] = {}
    for entry in archive.graph.entries.values():  # each stands after its inputs
        names = frozenset[str]().union(*(stale.get(given.id, ()) for given in entry.inputs))
        node = entry.node
        if isinstance(node, nodes.Facts) and (node.role, node.source) == ("file", "declared"):
            names |= {node.name} if _differs(top, node) else set()
        if names:
            stale[entry.id] = names
    claims = defaultdict(list)
    for claim in (claim for claim in archive.claims.values() if claim.standing in CITABLE):
        for name in stale.get(parse_id(claim.id), ()):
            claims[name].append(claim.name)
    for name, (first, *more) in sorted(claims.items()):
        why = f"it has changed since it measured {first!r}" + f" and {len(more)} more" * bool(more)
        yield _finding("code-changed", "warning", why, Path(os.path.relpath(top / name)))


def _differs(top: Path, attached: nodes.Facts) -> bool:
    """An attachment's name is anybody's text, so it is read only as a file within the project."""
    try:
        file = (top / attached.name).resolve()
        if not file.is_relative_to(top) or not file.is_file():
            return False
    except (OSError, ValueError, RuntimeError):
        return False
    with storage_errors("read", file):
        data = file.read_bytes()
    unix = data.replace(b"\r\n", b"\n")
    spellings = {digest(text) for text in (data, unix, unix.replace(b"\n", b"\r\n"))}
    return not any(blob.hash in spellings for blob in attached.blobs.values())
