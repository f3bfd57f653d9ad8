"""Each benchmark's history, and what the table says of it."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from evidence.history import trends
from evidence.history.changes import Change
from evidence.history.commits import Line
from evidence.history.remarks import Remarks
from evidence.history.steps import FEWEST
from evidence.history.trend_text import signed_percent
from evidence.history.verdicts import Verdict
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.results import Result
from evidence.runs import inference, points
from evidence.text.direction import Direction
from evidence_verify import Claim
from evidence_verify.format import units

_SPARK_POINTS, _SPARK_WIDTH, _SPARK_HEIGHT = 40, 120, 24
_LARGEST = 1e9  # slowdown, so that one from zero has a place in JSON
UNDECIDED = "undecided: "
_DOUBTS: dict[object, str] = {
    "new": "too new to judge",
    "faint": "it could still be noise",
    "break": "the machine or the benchmark changed",
    "noise": "too noisy to tell",
    "unproved": "its newest point is in doubt",
}


class Shift(NamedTuple):
    """The column "change". It is sorted by `slowdown`."""

    text: str
    direction: Direction | None = None
    slowdown: float = 0.0


@dataclass(frozen=True, eq=False)
class History:
    """`by_run` says that the points are runs, since these have no commits to tell them apart."""

    trend: trends.Trend
    behind: list[list[Result]]
    by_run: bool

    @cached_property
    def unsettled(self) -> Verdict | None:
        """The gate's verdict, if that is no pass and no single change is to blame."""
        verdict = self.trend.verdict()
        if verdict and verdict.outcome == "failed":
            return None if self.trend.regressions() else verdict
        return verdict if verdict and verdict.doubt in _DOUBTS else None

    def shift(self, lead: Claim) -> Shift | None:
        """The largest regression that stands, or the gate's doubt, or the latest change."""
        if verdict := self.unsettled:
            return self._of_verdict(verdict)
        trend, drawn = self.trend, self.trend.points
        order = {point.commit: number for number, point in enumerate(drawn)}
        moves = sorted([*trend.changes, *trend.drifts], key=lambda one: -order[one.commit])
        if standing := trend.regressions() or [one for one in moves if not one.undone]:
            move = standing[0]
            direction = None if move.accepted else move.direction
            return Shift(self.words(move), direction, max(-_LARGEST, min(move.slowdown, _LARGEST)))
        if len(drawn) >= (2 if trend.scale else 2 * FEWEST):
            return Shift("no lasting change")
        if len(drawn) > 1 and self._ends_with(lead) and (before := drawn[-2].value):
            step = signed_percent((drawn[-1].value - before) / abs(before))
            earlier = "run" if self.by_run else "commit"
            doubt = ", which failed a check" if drawn[-2].refused else ""
            return Shift(f"{step} on the {earlier} before{doubt}")
        return None

    def _of_verdict(self, verdict: Verdict) -> Shift:
        then, now = verdict.accepted.value, verdict.now.value
        size = f"{signed_percent((now - then) / abs(then) if then else None)} on its accepted level"
        if not verdict.doubt:
            return Shift(f"{size}, worse", "worse", min(verdict.slowdown, _LARGEST))
        doubt = UNDECIDED + _DOUBTS[verdict.doubt]
        # A level without points is that of another machine.
        return Shift(f"{size}, {doubt}" if verdict.accepted.end else doubt)

    def _ends_with(self, claim: Claim) -> bool:
        """Not if it was discarded, is another statistic, or is one of a commit's several runs."""
        return (claim.value, claim.unit) == (self.trend.points[-1].value, self.trend.unit)

    def words(self, move: Change) -> str:
        place = f"run {move.commit}" if self.by_run else move.commit[:8]
        how = "in a drift" if move in self.trend.drifts else f"at {place}"
        said = "accepted" if move.accepted else "undone since" if move.undone else move.direction
        words = f"{signed_percent(move.change)} {how}"
        return f"{words}, {said}" if said else words

    def sparkline(self) -> str:
        """An SVG path through the medians of equal stretches, for a page without scripts."""
        values = [point.value / 2 for point in self.trend.points]  # halves cannot overflow
        count = min(len(values), _SPARK_POINTS)
        edges = [len(values) * i // count for i in range(count + 1)]
        levels = [statistics.median_low(values[a:b]) for a, b in pairwise(edges)]
        # At least a tenth of the level, so that noise looks as small as it is.
        middle = min(levels) / 2 + max(levels) / 2
        span = max(max(levels) - min(levels), abs(middle) / 10) or 1
        across, up = (_SPARK_WIDTH - 4) / max(1, count - 1), _SPARK_HEIGHT - 4
        return "M" + " ".join(
            f"{2 + i * across:.0f},{2 + up * (0.5 - (level - middle) / span):.1f}"
            for i, level in enumerate(levels)
        )


class Histories:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._remarks, self.line = reader, Remarks(reader), Line()
        self.results = trends.by_name(reader, self._remarks)
        self._drawn: dict[str, list[History]] = {}

    def of_all(self, claims: Sequence[Claim]) -> dict[str, list[History]]:
        """By the claims' ids. They are judged in each other's company, as `evidence trend` does."""
        found = {claim.id: self._of(claim) for claim in claims}
        company = trends.company_of(one.trend for some in found.values() for one in some)
        return {
            claim: [replace(one, trend=replace(one.trend, company=company)) for one in some]
            for claim, some in found.items()
        }

    def _of(self, claim: Claim) -> list[History]:
        """Those of the one result behind it: its own kind's, and then the newest."""
        entry = self._reader.entry(claim.id)
        point = points.series_of(entry)
        source, *others = [point] if point else self._reader.sources(claim) or [entry]
        name = self._remarks.name_now(inference.quantity_of(source))
        if others or name not in self.results:
            return []
        if name not in self._drawn:
            found = trends.of_name(name, self.results[name], self.line, self._remarks)
            histories = [*map(self._history, found)]
            self._drawn[name] = [history for history in reversed(histories) if history.behind]
        machine = next((subject.machine for subject in self._reader.subjects(claim)), "")
        if point:
            machine = trends.PAIRED
        histories = self._drawn[name]
        if claim.value is not None and not any(
            units.convertible(history.trend.unit, claim.unit) for history in histories
        ):
            return []
        return sorted(histories, key=lambda history: history.trend.machine != machine)

    def _history(self, traced: trends.Traced) -> History:
        count, kept = len(traced.behind), len(traced.runs) - traced.trend.left_out["discarded"]
        by_run = count < 2 and kept > count and not traced.trend.scale
        return History(*(trends.run_by_run(traced, self.line) if by_run else traced)[:2], by_run)
