"""Among how many attempts a claim could have been chosen, so that no best of many goes unsaid."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from evidence.ledger.read.subjects import subject_in
from evidence.runs.inference import statistic_of
from evidence_verify.audit.catalog import Kind, Place, is_attempt
from evidence_verify.audit.steps import Archive
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, behind

_PASSED = 20  # attempts at other commits, before which none at a claim's own is looked for


class Choice(NamedTuple):
    """`attempts` were made at `name`. The `older` series are not the newest of their names."""

    attempts: int
    name: str
    older: list[str]


class Attempts:
    """Those in the seals under one root, and those that an extract left out.

    With a way to `load` them, those that measured another commit do not count.
    """

    def __init__(
        self,
        archive: Archive,
        root: bytes,
        is_under: Callable[[bytes], bool],
        load: Callable[[Place], Entry] | None = None,
    ) -> None:
        self._catalog, self._extracts = archive.catalog, archive.extracts
        self._root, self._is_under, self._load = root, is_under, load

    def choice(self, name: str, claim: Entry) -> Choice:
        """Counts the claims of its name, or the series of one name behind it, whichever are more.

        Series that it pools count as one, unless it takes the least or the greatest of them.
        """
        used, sources = defaultdict[str, dict[bytes, Entry]](dict), sources_of(claim)
        for source in sources:
            if isinstance(source.node, nodes.Series) and is_attempt(source.node):
                used[source.node.name][source.id] = source
        pools = any(len(own) > 1 for own in used.values())
        baselines = _baselines(sources) if self._load else set()
        rivals = _chosen_among(claim) if pools else set()
        counts = {
            series: max(1, len(own.keys() & rivals))
            + len(self._ids("attempts", series, own.values()) - own.keys())
            + self._left_out(f"{series}/median")
            for series, own in used.items()
            if not own.keys() <= baselines
        }
        if sources and not pools:
            stem = statistic_of(name)[0] or name
            claimed = len(self._ids("claims", name, [claim])) + self._left_out(name)
            counts[stem] = max(counts.get(stem, 1), claimed)
        older = [series for series, own in used.items() if self._newest(series).isdisjoint(own)]
        most, count = max(reversed(counts.items()), key=lambda pair: pair[1], default=("", 1))
        return Choice(count, most, older)

    def _ids(self, kind: Kind, name: str, own: Collection[Entry]) -> set[bytes]:
        """An attempt that names no commit may have measured the same as the one after it."""
        under = [
            one for one in self._catalog.occurrences(kind, name) if self._is_under(one[1].root)
        ]
        if not (self._load and all(wanted := set(map(_commits, own)))):
            return {node_id for node_id, _ in under}
        found, unseen, passed, is_same = set(), {one.id for one in own}, 0, True
        for attempt in (self._load(place) for _, place in reversed(under)):
            if commits := _commits(attempt):
                is_same = commits in wanted
            unseen.discard(attempt.id)
            if is_same:
                found.add(attempt.id)
            elif not unseen and (passed := passed + 1) == _PASSED:
                break
        return found

    def _newest(self, series: str) -> set[bytes]:
        return set(map(self._catalog.id_at, self._catalog.rivals("attempts", self._root, series)))

    def _left_out(self, name: str) -> int:
        return sum(max(0, extract.facts.left_out.get(name, 0)) for extract in self._extracts)


def sources_of(claim: Entry) -> list[Entry]:
    found = (one for one in behind([claim], values_only=True) if not one.operands)
    return [one for one in found if getattr(one.node, "summary", True)]


def _baselines(sources: Sequence[Entry]) -> set[bytes]:
    """They are measured again for each new candidate, which has them as its inputs."""
    return {given.id for source in sources for given in source.inputs}


def _commits(attempt: Entry) -> frozenset[str]:
    """Those that a claim or a series measured. None at all unless each is known."""
    if own := subject_in(attempt.inputs).commit:  # a series, or a claim whose run failed
        return frozenset([own])
    baselines = _baselines(sources := sources_of(attempt))
    commits = [subject_in(one.inputs).commit for one in sources if one.id not in baselines]
    return frozenset(filter(None, commits) if all(commits) else ())


def _chosen_among(claim: Entry) -> set[bytes]:
    """The ids of all that lies behind a least or greatest of several operands."""
    ends = (
        one
        for one in behind([claim], values_only=True)
        if getattr(one.node, "op", None) in ("min", "max") and len(one.operands) > 1
    )
    return {one.id for one in behind(ends, values_only=True)}
