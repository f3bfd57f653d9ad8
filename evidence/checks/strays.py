"""Seals that root.json does not reach, as after a git merge that took one side of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evidence.ledger.read.reader import Reader
from evidence_verify import Audit, Finding
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import decode
from evidence_verify.format.errors import EvidenceError, UnreadableError, VerificationError
from evidence_verify.format.store import Folder, seal_path


def judged(reader: Reader, audit: Audit) -> Audit:
    """The core only warns of such a seal. It is an error if it bears on what the ledger claims."""
    paths = {one.file for one in audit.findings if one.code == "seal-unreachable"}
    if not (paths and reader.sound):
        return audit
    if isinstance(reader.store, Folder):
        paths -= joined_since(reader.store.path)
    roots = (root for root in reader.store.seals() if seal_path(root) in paths)
    bearings = {seal_path(root): next(_bearings(reader, root), None) for root in roots}

    def settled(one: Finding) -> Finding:
        if one.code != "seal-unreachable" or not (what := bearings.get(one.file or "")):
            return one
        why = f"the root does not reach this seal, which {what}: run `evidence merge`"
        return replace(one, severity="error", message=why)

    return replace(audit, findings=tuple(map(settled, audit.findings)))


def joined_since(path: Path) -> set[str]:
    """A writer stores its seals before it moves the head, and holds the lock for both."""
    from evidence.ledger.write.folder import LedgerFolder  # which an ordinary audit does not load

    folder = LedgerFolder(path)
    with suppress(EvidenceError):
        folder.wait_for_writer()
        if head := folder.head():
            return set(map(seal_path, folder.ancestors(head)))
    return set()


def _bearings(reader: Reader, root: bytes) -> Iterator[str]:
    """What a seal says of the ledger's results, as far as it can be read."""
    with suppress(UnreadableError, VerificationError):
        for item in files.intact_seal(reader.store, root)[1]:
            if reader.has(item.id):
                continue
            node = nodes.parse(decode(item.data))
            is_failure = isinstance(node, nodes.Reduction) and node.value is False
            if is_failure or isinstance(node, nodes.Discard):
                for given in filter(reader.has, node.inputs[:1]):
                    verb = "has a failed check of" if is_failure else "discards"
                    yield f"{verb} {reader.entry(given).label}"
            elif isinstance(node, nodes.Claim | nodes.Unmeasured | nodes.Series) and (
                reader.attempt_ids(node.name) or reader.series(node.name, last=1)
            ):
                yield f"has another attempt at {node.name!r}"
