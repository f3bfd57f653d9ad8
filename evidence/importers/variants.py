"""A benchmark keeps the name that the ledger knows it by, whatever else a later file holds.

A file alone gives it the short name if it can. Were that all, a second suite, job or device would
rename it, which splits its trend and leaves its citations on the old figure.
"""

from collections.abc import Sequence
from dataclasses import replace

from evidence.importers.descriptions import Variant
from evidence.importers.results import Results
from evidence.importers.search import Found
from evidence.ledger.read.reader import Reader
from evidence.runs.inference import format_of
from evidence_verify.format import nodes
from evidence_verify.format.encoding import digest
from evidence_verify.ops.entry import behind

_UNRECORDED = ""


def mark_of(variant: Variant) -> str:
    """What its conditions record. A label may hold a path or a secret."""
    return digest(variant.label.encode(errors="replace")).hex()[:12]


def as_known(reader: Reader, files: Sequence[Found], scope: str) -> list[Found]:
    """The same files, and the very same objects where no name changes."""
    names, found = _Names(reader, scope), []
    for file in files:
        old = file.results.runs or [file.results]
        new = [run.renamed(names.changes(run, file)) for run in old]
        if any(one is not other for one, other in zip(old, new, strict=True)):
            results = replace(file.results, runs=new) if file.results.runs else new[0]
            file = file._replace(results=results)
        found.append(file)
    return found


class _Names:
    def __init__(self, reader: Reader, scope: str) -> None:
        self._reader, self._scope = reader, scope
        self._long: set[str] = set()  # the long names that this import has given
        self._claims: dict[str, str] | None = None
        self._holders: dict[str, str | None] = {}  # the mark of what has each short name

    def changes(self, results: Results, file: Found) -> dict[str, str]:
        changes, taken = {}, {one.name for one in results.benchmarks}
        for name, variant in results.variants.items():
            if variant.label and name in (variant.short, variant.long):
                known = self._known(name, variant, file)
                if known == variant.long and file.results.runs:
                    self._long.add(known)
                if known != name and known not in taken:
                    changes[name] = known
                    taken.add(known)
        return changes

    def _known(self, name: str, variant: Variant, file: Found) -> str:
        if variant.long in self._long or self._claim_under(variant.long):
            return variant.long
        short, mark = variant.short, mark_of(variant)
        if short not in self._holders:
            self._holders[short] = self._holder(short, file.format)
        holder = self._holders[short]
        if not file.results.runs:
            return short if holder == mark else name
        # A history lists its oldest suite first, and two suites never share a trend.
        if holder == _UNRECORDED or (holder is None and name == short):
            holder = self._holders[short] = mark
        return short if holder == mark else variant.long

    def _claim_under(self, name: str) -> str | None:
        """Any claim of a benchmark, or of one of its metrics."""
        if self._claims is None:
            self._claims = {}
            for claim in sorted(self._reader.names_so_far):
                quantity = claim.rpartition("/")[0]
                self._claims[quantity] = claim
                self._claims.setdefault(quantity.rpartition("/")[0], claim)
        return self._claims.get(self._scope + name)

    def _holder(self, short: str, format: str) -> str | None:
        """None unless a file of this format gave the name its newest claim."""
        claim = self._claim_under(short)
        entries = list(behind(self._reader.latest("claims", claim))) if claim else []
        if format not in map(format_of, entries):
            return None
        facts = (one.node.facts for one in entries if isinstance(one.node, nodes.Facts))
        return next((str(one["variant"]) for one in facts if "variant" in one), _UNRECORDED)
