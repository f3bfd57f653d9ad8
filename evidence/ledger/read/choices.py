"""Among how many attempts a claim could have been chosen, so that no best of many goes unsaid."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evidence.runs.inference import statistic_of
from evidence_verify.audit.catalog import Kind, is_attempt
from evidence_verify.audit.steps import Archive
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, behind


class Choice(NamedTuple):
    """`attempts` were made at `name`. The `older` series are not the newest of their names."""

    attempts: int
    name: str
    older: list[str]


class Attempts:
    """Those in the seals under one root, and those that an extract left out."""

    def __init__(self, archive: Archive, root: bytes, is_under: Callable[[bytes], bool]) -> None:
        self._catalog, self._extracts = archive.catalog, archive.extracts
        self._root, self._is_under = root, is_under

    def choice(self, name: str, claim: Entry, sources: Sequence[Entry]) -> Choice:
        """Counts the claims of its name, or the series of one name behind it, whichever are more.

        Series that it pools count as one, unless it takes the least or the greatest of them.
        """
        used = defaultdict[str, set[bytes]](set)
        for source in sources:
            if isinstance(source.node, nodes.Series) and is_attempt(source.node):
                used[source.node.name].add(source.id)
        pools = any(len(ids) > 1 for ids in used.values())
        rivals = _chosen_among(claim) if pools else set()
        counts = {
            series: max(1, len(ids & rivals))
            + len(self._ids("attempts", series) - ids)
            + self._left_out(f"{series}/median")
            for series, ids in used.items()
        }
        if sources and not pools:
            stem = statistic_of(name)[0] or name
            claimed = len(self._ids("claims", name)) + self._left_out(name)
            counts[stem] = max(counts.get(stem, 1), claimed)
        older = [series for series, ids in used.items() if ids.isdisjoint(self._newest(series))]
        most, count = max(reversed(counts.items()), key=lambda pair: pair[1], default=("", 1))
        return Choice(count, most, older)

    def _ids(self, kind: Kind, name: str) -> set[bytes]:
        places = (at for at in self._catalog.named(kind, name) if self._is_under(at.root))
        return set(map(self._catalog.id_at, places))

    def _newest(self, series: str) -> set[bytes]:
        return set(map(self._catalog.id_at, self._catalog.rivals("attempts", self._root, series)))

    def _left_out(self, name: str) -> int:
        return sum(max(0, extract.facts.left_out.get(name, 0)) for extract in self._extracts)


def _chosen_among(claim: Entry) -> set[bytes]:
    """The ids of all that lies behind a least or greatest of several operands."""
    ends = (
        one
        for one in behind([claim], values_only=True)
        if getattr(one.node, "op", None) in ("min", "max") and len(one.operands) > 1
    )
    return {one.id for one in behind(ends, values_only=True)}
