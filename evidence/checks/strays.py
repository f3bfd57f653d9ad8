"""Work that root.json does not reach: a seal that a git merge left out, or a killed run."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from evidence.ledger.read.reader import Reader
from evidence.system.settings import has_unsealed
from evidence_verify import Audit, Finding
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import decode
from evidence_verify.format.errors import EvidenceError, UnreadableError, VerificationError
from evidence_verify.format.store import Folder, seal_path


def judged(reader: Reader, audit: Audit) -> Audit:
    """The core only warns of such a seal. It is an error if it bears on what the ledger claims."""
    if not reader.sound:
        return audit
    audit = replace(audit, findings=(*audit.findings, *_in_journals(reader)))
    if not (paths := {one.file for one in audit.findings if one.code == "seal-unreachable"}):
        return audit
    if isinstance(reader.store, Folder):
        paths -= joined_since(reader.store.path)
    roots = (root for root in reader.store.seals() if seal_path(root) in paths)
    bearings = {
        seal_path(root): next(_bearings(reader, _nodes_of(reader, root)), None) for root in roots
    }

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


def _in_journals(reader: Reader) -> Iterator[Finding]:
    """A writer that is still at work has not had its say yet, and is no finding."""
    if not (isinstance(reader.store, Folder) and has_unsealed(reader.store.path)):
        return
    from evidence.ledger.write.folder import LedgerFolder

    found = partial(Finding, code="unsealed-work", file=".work/journals")
    try:
        left = LedgerFolder(reader.store.path).orphaned_nodes()
    except EvidenceError as error:
        yield found(severity="warning", message=f"unsealed work was not audited: {error}")
        return
    why, remedy = "a killed process left work that is in no seal", "run `evidence merge`"
    if what := next(_bearings(reader, left), None):
        yield found(severity="error", message=f"{why}, and that {what}: {remedy}")
    elif not all(reader.has(item.id) for item in left):
        yield found(severity="warning", message=f"{why}, so it was not audited: {remedy}")


def _nodes_of(reader: Reader, root: bytes) -> Iterator[files.Item]:
    yield from files.intact_seal(reader.store, root)[1]


def _bearings(reader: Reader, items: Iterable[files.Item]) -> Iterator[str]:
    """What these nodes say of the ledger's results, as far as they can be read."""
    with suppress(UnreadableError, VerificationError):
        for item in items:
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
