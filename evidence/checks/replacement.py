"""A change that puts an extract in the place of the base's ledger."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from evidence.checks.changes import finding
from evidence.ledger.read import access
from evidence.ledger.read.reader import Extract, Reader
from evidence_verify import Finding
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.store import POINTER, Store
from evidence_verify.report.results import CITABLE


def extract_of(reader: Reader, roots: Sequence[bytes]) -> Extract | None:
    """The newest of the ledger's extracts that was made from a history with all these roots."""
    found = reversed(reader.extracts) if roots and reader.sound else ()
    return next((one for one in found if reader.source_roots(one).issuperset(roots)), None)


def accepted(extract: Extract, folder: Path) -> Finding:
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
