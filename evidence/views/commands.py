"""Several timed commands in one table, the fastest first."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from evidence.runs.comparison import Comparison, explained
from evidence.runs.measurement import Recording
from evidence.runs.run import Outcome, Run, caveats_among
from evidence.text import escapes, remarks
from evidence.text.display import quantity
from evidence.text.table import Content, Table
from evidence_verify.report.results import CITABLE

_STATISTICS = ("median", "mad", "mean", "stdev", "min", "max")
_PAIRED = ("ratio", "ratio/low", "ratio/high", "verdict", "gate")
_UNPAIRED = "These ran one after another, so there is no verdict: see `evidence compare`."


class TimedCommand(NamedTuple):
    """In a comparison, its `side` is how the parts of its own claims begin, such as "baseline/"."""

    label: str
    parameters: Mapping[str, str]
    run: Recording | Comparison
    side: str = ""

    @property
    def is_baseline(self) -> bool:
        return self.side == "baseline/"

    def time(self, statistic: str) -> float | None:
        """Beside a ratio, a refused time is left out. Otherwise the row's result speaks of it."""
        claim = self.run.claims[self.side + statistic]
        is_shown = not self.side or claim.standing in CITABLE
        return claim.value if is_shown and isinstance(claim.value, float) else None

    def rank(self) -> float:
        if isinstance(self.run, Recording):
            return self.time("median") or math.inf
        return 1.0 if self.is_baseline else self.run.ratio or math.inf


class Ranking:
    """`context` is sentences for the foot of the table."""

    def __init__(self, rows: Iterable[TimedCommand], context: Sequence[str] = ()) -> None:
        self.rows, self._context = sorted(rows, key=TimedCommand.rank), context
        self._parameters = list(self.rows[0].parameters)
        self._is_paired = bool(self.rows[0].side)

    def table(self) -> Table:
        judged = [row for row in self.rows if not row.is_baseline]
        foot = [*self._context, *remarks.once_each((r.label, r.run.remarks()) for r in judged)]
        if self._is_paired:
            figures = ["median", "change"]
        else:
            figures = ["median", "MAD", "min", "max", "runs", "relative"]
            if self.rows[1:]:
                foot.append(_UNPAIRED)
        rows = [[row.label, *row.parameters.values(), *self._cells(row)] for row in self.rows]
        return Table(["command", *self._parameters, *figures, "result"], rows, figures, foot)

    def markdown(self) -> str:
        """A caveat comes before the table, as it is in the terminal's first line."""
        judged = [row for row in self.rows if not row.is_baseline]
        doubtful = (row for row in judged if row.run.caveats)
        answers = [escapes.markdown(f"{row.label}: {row.run.answer}") + "\n" for row in doubtful]
        whys = explained({r.label: r.run for r in judged if isinstance(r.run, Comparison)})
        reasons = [line for label, why in whys.items() for line in why.markdown(label)]
        return "\n".join([*answers, *self.table().markdown(), "", *reasons])

    def csv(self) -> str:
        """Times are in seconds, and unrounded."""
        parts = [part.replace("/", "_") for part in _PAIRED] if self._is_paired else ["relative"]
        head = ["command", *(f"parameter_{name}" for name in self._parameters), *_STATISTICS]
        rows = [[row.label, *row.parameters.values(), *self._values(row)] for row in self.rows]
        return Table([*head, "samples", *parts, "standing"], rows).csv()

    def _cells(self, row: TimedCommand) -> list[Content]:
        median, *others = (quantity(row.time(one), "s") for one in ("median", "mad", "min", "max"))
        if row.is_baseline:
            return [median, "", "baseline"]
        if isinstance(row.run, Comparison):
            return [median, row.run.change, row.run.result_cell]
        relative = self._relative(row)
        counts = [f"{row.run.lead.samples:,}", f"{relative:.2f}"] if relative else ["-", "-"]
        return [median, *others, *counts, row.run.result_cell]

    def _values(self, row: TimedCommand) -> list[Content]:
        claims = row.run.claims
        own = [*map(row.time, _STATISTICS), max(one.samples for one in claims.values()) or None]
        if row.is_baseline:
            return [*own, 1.0, None, None, "baseline", None, None]
        if not self._is_paired:
            return [*own, self._relative(row), row.run.standing]
        *paired, gate = (claims[part].value if part in claims else None for part in _PAIRED)
        if isinstance(row.run, Comparison) and row.run.is_led_by_memory:
            gate = row.run.gate
        return [*own, *paired, gate, row.run.standing]

    def _relative(self, row: TimedCommand) -> float | None:
        median, best = row.time("median"), self.rows[0].time("median")
        return median / best if median and best else None


@dataclass(frozen=True, kw_only=True, repr=False)
class Timings(Run):
    """Commands that were timed one after another. The ledger has each as a run of its own."""

    members: Mapping[str, Recording]  # the fastest first
    ranking: Ranking = field(compare=False)

    @classmethod
    def of(cls, ranking: Ranking) -> Self:
        members = {row.label: row.run for row in ranking.rows if isinstance(row.run, Recording)}
        lead = ranking.rows[0].run.lead
        return cls(
            kind="measurement", name="", claims={}, lead=lead, members=members, ranking=ranking
        )

    @property
    def outcome(self) -> Outcome:
        return "measured" if all(self.members.values()) else "void"

    @property
    def exit_code(self) -> int:
        return max(one.exit_code for one in self.members.values())

    @property
    def caveats(self) -> list[str]:
        return caveats_among(self.members)

    @property
    def answer(self) -> str:
        """That of a command that failed, or else of the fastest."""
        label, run = max(self.members.items(), key=lambda pair: pair[1].exit_code)
        if run.crashed:
            return f"{run.answer} That is {label}."
        which = f"That is {label}, the lowest median of {len(self.members)}."
        return self._with_caveats(f"{run.finding} {which}")

    def details(self) -> Iterator[str]:
        beside = ((label, [*one.beside()]) for label, one in self.members.items())
        said = [f"{label}: {'; '.join(words)}" for label, words in beside if words]
        table = self.table()
        yield from replace(table, foot=[*said, *table.foot]).lines()

    def table(self) -> Table:
        return self.ranking.table()
