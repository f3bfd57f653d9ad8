"""What `evidence trend` answers: the regressions, a table, and a gate's exit code."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

from evidence.history import trend_text
from evidence.history.changes import Point
from evidence.history.commits import Line
from evidence.history.trend_text import of_break, of_change, sparkline
from evidence.history.trends import Trend, trends
from evidence.history.verdicts import Outcome, Verdict
from evidence.ledger.read.reader import Reader
from evidence.text.answers import Answer
from evidence.text.display import quantity
from evidence.text.remarks import Remark, once_each
from evidence.text.table import Table
from evidence_verify.format.encoding import format_id
from evidence_verify.format.text import counted
from evidence_verify.report.results import WORDS

_CHANGES_IN_A_ROW = 3


@dataclass(frozen=True, kw_only=True)
class Trends(Answer):
    """With a `limit`, it is a gate. One benchmark that was asked for by name is shown `in_full`."""

    root: str
    trends: list[Trend]
    limit: float | None
    in_full: bool

    @classmethod
    def of(cls, reader: Reader, names: Sequence[str], rev: str | None, limit: float | None) -> Self:
        found = trends(reader, names, Line(rev))
        in_full = bool(names) and len({one.name for one in found}) == 1
        return cls(root=format_id(reader.root), trends=found, limit=limit, in_full=in_full)

    @property
    def answer(self) -> str:
        if not (drawn := self._drawn):
            return "There is no trend yet, since no result names a commit."
        past = f" of over {self.limit * 100:.3g} %" if self.limit else ""
        if failed := self._with("failed"):
            is_proved = all(one.scale for one, _ in failed)
            found = counted(len(failed), "regression" if is_proved else "suspected regression")
            return f"{found}{past}. The largest is in {self._said(*failed[0])}."
        if undecided := self._with("undecided"):
            more = f" So are {len(undecided) - 1:,} more." if len(undecided) > 2 else ""
            if len(undecided) == 2:
                more = " So is one more."
            return f"Undecided for {self._said(*undecided[0])}.{more}"
        if not (passed := [one for one, _ in self._with("passed")]):
            why = "is retired, or has a unit that does not say whether more is better"
            return f"Nothing was judged, since each benchmark {why}."
        commits = {point.commit for one in drawn for point in one.points}
        benchmarks = counted(len({one.name for one in passed}), "benchmark")
        span = f"{benchmarks} over {counted(len(commits), 'commit')}"
        return f"No regression{past} is left to explain in {span}."

    @property
    def exit_code(self) -> int:
        if self.limit is None:
            return 0
        if self._with("failed"):
            return 3
        return 0 if self._with("passed") and not self._with("undecided") else 4

    def details(self) -> Iterator[str]:
        if self.in_full:
            for one in self._drawn:
                yield f"{one.name} on {one.machine or 'an unknown machine'}  {sparkline(one)}"
                yield from _by_commit(one).lines()
        elif self._drawn:
            yield from _overview(self._drawn).lines()
        yield from once_each(
            (one.name, [Remark("", words, words) for words in self._remarks(one)])
            for one in self.trends
        )
        failed, undecided = self._with("failed"), self._with("undecided")
        if self.limit is not None:  # the answer has the first of them
            for one, verdict in [*failed, *undecided][1:]:
                yield f"{verdict.outcome.capitalize()} for {self._said(one, verdict)}."
        if failed:
            is_proved = all(one.scale for one, _ in failed)
            yield trend_text.PROVED if is_proved else trend_text.SUSPICION
        if self.limit is not None:
            yield from dict.fromkeys(trend_text.remedy(t, v.doubt) for t, v in undecided if v.doubt)

    def to_json(self) -> dict[str, Any]:
        # There may be a million points, which `asdict` would copy deeply and write as lists.
        every = [
            asdict(replace(one, points=[]))
            | {"points": [point._asdict() for point in one.points]}
            | {"verdict": verdict and asdict(verdict), "company": one.company._asdict()}
            for one, verdict in zip(self.trends, self._verdicts, strict=True)
        ]
        said = {"answer": self.answer, "exit_code": self.exit_code}
        return {"root": self.root, "trends": every} | said

    @property
    def _drawn(self) -> list[Trend]:
        return [one for one in self.trends if one.points]

    @cached_property
    def _has_paired(self) -> bool:
        return any(one.scale for one in self.trends)

    def _remarks(self, one: Trend) -> list[str]:
        pairing = trend_text.of_pairing(one, among_paired=self._has_paired and bool(one.points))
        return [*pairing, *trend_text.remarks(one)]

    @cached_property
    def _verdicts(self) -> list[Verdict | None]:
        return [one.verdict(self.limit or 0) for one in self.trends]

    def _with(self, outcome: Outcome) -> list[tuple[Trend, Verdict]]:
        """The largest slowdown first."""
        judged = zip(self.trends, self._verdicts, strict=True)
        found = [
            (one, verdict) for one, verdict in judged if verdict and verdict.outcome == outcome
        ]
        return sorted(found, key=lambda pair: -pair[1].slowdown)

    def _said(self, trend: Trend, verdict: Verdict) -> str:
        return f"{trend.name}: {trend_text.of_verdict(trend, verdict, self.limit or 0)}"


def _overview(drawn: Sequence[Trend]) -> Table:
    head = ["benchmark", "commits", "", "latest", "changes"]
    if on_several := len({one.machine for one in drawn}) > 1:
        head.insert(1, "machine")
    rows = []
    for one in drawn:
        names = [one.name, one.machine or "unknown"] if on_several else [one.name]
        latest = quantity(one.points[-1].value, one.unit)
        rows.append([*names, str(len(one.points)), sparkline(one), latest, "; ".join(_moves(one))])
    return Table(head, rows)


def _moves(trend: Trend) -> Iterator[str]:
    moves = sorted([*trend.changes, *trend.drifts], key=lambda c: (c.undone, -c.slowdown))
    for change in moves[:_CHANGES_IN_A_ROW]:
        yield of_change(change, change in trend.drifts, brief=True)
    if more := moves[_CHANGES_IN_A_ROW:]:
        yield f"and {len(more)} more"
    yield from (of_break(b, brief=True) for b in trend.breaks if b.change or b.kind == "machine")


def _by_commit(trend: Trend) -> Table:
    rows = []
    for point in trend.points:
        value, marks = quantity(point.value, trend.unit), "; ".join(_marks(trend, point))
        ends = [" to ".join(quantity(x, trend.unit) for x in point.interval or ())]
        ends = ends if trend.scale else []
        rows.append([point.commit[:12], (point.date or "-")[:10], value, *ends, marks])
    figures = ["value", "interval"] if trend.scale else ["value"]
    return Table(["commit", "date", *figures, ""], rows, numbers=figures)


def _marks(trend: Trend, point: Point) -> Iterator[str]:
    if point.runs > 1:
        yield counted(point.runs, "run")
    if point.refused:
        yield "in doubt" if trend.scale else WORDS["refused"]
    if point.dirty:
        yield "dirty"
    yield from (of_break(one) for one in trend.breaks if one.commit == point.commit)
    for change in (*trend.changes, *trend.drifts):
        if change.commit == point.commit:
            yield of_change(change, change in trend.drifts)
