"""Which commit each benchmark is paired with.

An anchor stays for as long as it can, since each join to a newer one adds its error to all later
points. But each anchor costs a run of the suite, so a commit has no more than two as a rule.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from evidence.history.commits import Line
from evidence.ledger.read.results import Result
from evidence.system import git
from evidence_verify.format.errors import InputError

# Two versions that differ by more may differ by another factor on another kind of runner.
_FAR = math.log(1.1)
_NARROW, _UNUSUAL = 0.02, 1.5  # a reach that is fit for an anchor; or else times the usual one


class Anchor(NamedTuple):
    """One that is not fit would spoil all later points, and is taken only as a last resort."""

    commit: str
    point: Result
    is_fit: bool


class Anchors:
    """For one commit. `results` has the points by their labels, and `own` those of this suite.

    `main` is the anchor of most of them.
    """

    def __init__(
        self, results: Mapping[str, Sequence[Result]], commit: str, line: Line, own: Set[str]
    ) -> None:
        self._commit, self._line = commit, line
        self._known: dict[str, bool] = {}
        self._choices = {label: self._of(some) for label, some in results.items()}
        counts = self._of_latest({label: results[label] for label in own or results})
        self.main = self._most_wanted(counts)
        self.are_one = len(counts) < 2
        if len(counts) > 2:  # the others move on together
            for choices in self._choices.values():
                is_apart = choices[1:] and choices[0].commit not in (self.main, self._commit)
                if is_apart and choices[1].is_fit:
                    del choices[0]

    def of(self, label: str) -> Anchor | None:
        """None if it has to begin anew, with the commit as its own anchor."""
        return next(iter(self._choices.get(label, ())), None)

    def commit_of(self, label: str) -> str:
        return anchor.commit if (anchor := self.of(label)) else self._commit

    def is_used(self, commit: str) -> bool:
        return any(some[0].commit == commit for some in self._choices.values() if some)

    def abandon(self, anchor: str) -> str:
        """It cannot be set up any more. Returns the one to try next."""
        for label, some in self._choices.items():
            self._choices[label] = [one for one in some if one.commit != anchor]
        return self._most_wanted(Counter(map(self.commit_of, self._choices)))

    def give_up(self, label: str) -> bool:
        """Its anchor cannot run it. Returns whether there is another to try."""
        failed = self.commit_of(label)
        self._choices[label] = [a for a in self._choices.get(label, ()) if a.commit != failed]
        return failed != self._commit

    def _most_wanted(self, counts: Counter[str]) -> str:
        """Among equals the oldest, since the benchmarks of the others may have to move on."""
        ranks = self._line.rank
        oldest_first = sorted(counts, key=lambda one: ranks.get(one, len(ranks)))
        return max(oldest_first, key=counts.__getitem__, default=self._commit)

    def _of_latest(self, results: Mapping[str, Sequence[Result]]) -> Counter[str]:
        """How many want each anchor. A benchmark that has long been gone does not count."""
        nearest = {k: min(map(self._distance, map(_commit, v))) for k, v in results.items() if v}
        least = min(nearest.values(), default=None)
        return Counter(self.commit_of(label) for label in nearest if nearest[label] == least)

    def _of(self, results: Sequence[Result]) -> list[Anchor]:
        """That of its nearest point; then that point itself; then the commit's own earlier run."""
        last = {_commit(one): one for one in sorted(results, key=lambda one: not _doubt(one))}
        own = [last.pop(self._commit)] if self._commit in last else []
        found, widest = [], max(_NARROW, _UNUSUAL * statistics.median(map(_reach, results)))

        def is_fit(point: Result) -> bool:
            return not _doubt(point) and _reach(point) <= widest

        if nearest := next(filter(self._has, sorted(last, key=self._distance)), None):
            point = last[nearest]
            assert point.run.pairing
            origin, commit = point.run.pairing.origin, point.run.pairing.anchor
            # An anchor that was measured again keeps the value that the others rest on.
            at_anchor = (r for r in results if _commit(r) == commit and _origin(r) == origin)
            if (old := next(at_anchor, None)) and self._has(commit):
                is_near = abs(math.log(point.value / old.value)) <= _FAR
                if not is_fit(point) or (is_near and old.run.code == point.run.code):
                    found.append(old)
            found.append(point)
        by_commit = {_commit(one): one for one in [*found, *own][::-1]}
        order = dict.fromkeys(map(_commit, [*found, *own]))
        return [Anchor(commit, by_commit[commit], is_fit(by_commit[commit])) for commit in order]

    def _distance(self, commit: str) -> tuple[int, int]:
        """Its ancestors first, then its descendants, then those of other branches; it is last."""
        here, there = self._line.rank.get(self._commit, 0), self._line.rank.get(commit)
        if there is None:
            return 2, 0
        return (3, 0) if there == here else (int(there > here), abs(there - here))

    def _has(self, commit: str) -> bool:
        if commit not in self._known:
            self._known[commit] = commit in self._line.rank or git.knows(f"{commit}^{{commit}}")
            is_cut = not self._known[commit] and git.ask("rev-parse", "--is-shallow-repository")
            if is_cut == "true":
                raise InputError(
                    f"this clone lacks {commit:.12}, which the history is paired with: run "
                    "`git fetch --unshallow`, or check out with `fetch-depth: 0`"
                )
        return self._known[commit]


def by_label(results: Iterable[Result], prefix: str) -> dict[str, list[Result]]:
    """The paired points that stand, the newest last."""
    found = defaultdict[str, list[Result]](list)
    for one in results:
        is_usable = one.run.pairing and one.run.subject.commit and one.run.state != "discarded"
        if is_usable and one.name.startswith(prefix):
            found[one.name.removeprefix(prefix)].append(one)
    return found


def _commit(result: Result) -> str:
    return result.run.subject.commit or ""


def _origin(result: Result) -> bytes | None:
    return result.run.pairing and result.run.pairing.origin


def _reach(result: Result) -> float:
    return result.run.pairing.reach if result.run.pairing else math.inf


def _doubt(result: Result) -> str:
    return result.run.pairing.doubt if result.run.pairing else ""
