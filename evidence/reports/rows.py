"""The table's rows: each run with its interval, its history and how it changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evidence.ledger.read.intervals import Spread
from evidence.ledger.read.reader import Reader
from evidence.reports.histories import Histories, History, Shift
from evidence.runs import inference, points
from evidence.runs.candidates import Candidates
from evidence.runs.comparison import Comparison
from evidence.runs.measurement import Recording
from evidence.runs.refusals import refusal_of
from evidence.runs.run import OUTCOMES, Run, speaker
from evidence.runs.suite import Suite
from evidence.text import changes, remarks
from evidence.text.direction import Direction
from evidence.text.display import quantity
from evidence.text.names import under
from evidence_verify import Claim
from evidence_verify.format.text import percent
from evidence_verify.report.results import CITABLE

FAULTY = frozenset({"unverifiable", "refused", "conflicted"})  # standings that nobody chose
_MACHINES = 8
_DIRECTIONS: dict[object, Direction] = {
    **dict.fromkeys(("slower", "harms", "mixed"), "worse"),
    **dict.fromkeys(("faster", "helps"), "better"),
}


class Control(NamedTuple):
    """A comparison's first copies against its second."""

    ratio: float
    interval: tuple[float, float] | None
    band: float
    state: str

    def __str__(self) -> str:
        return f"{changes.signed(self.ratio)}, {self.state} (band ±{percent(self.band)})"


@dataclass(frozen=True, kw_only=True)
class Row:
    """Each current claim is among the `claims` of exactly one row."""

    run: Run
    claims: Sequence[Claim]
    interval: tuple[float, float] | None
    spread: Spread | None  # where there is no interval
    shift: Shift | None
    histories: Sequence[History]  # that of the lead's machine is the first
    other_machines: int  # whose histories are left out
    attempts: int

    @property
    def lead(self) -> Claim:
        return self.run.lead

    @property
    def is_paired(self) -> bool:
        return bool(self.histories and self.histories[0].trend.scale)

    @property
    def kind(self) -> str:
        """The view of the page that it belongs to."""
        if isinstance(self.run, Comparison | Suite):
            return "comparison"
        return self.run.kind if self.run.kind in ("qualification", "witness") else "benchmark"

    @property
    def value(self) -> str:
        """A comparison's two times. That of a qualification only counts tasks, and is left out."""
        if self.kind == "comparison":
            return (isinstance(self.run, Comparison) and self.run.medians) or "-"
        return quantity(None if self.kind == "qualification" else self.lead.value, self.lead.unit)

    @property
    def ends(self) -> str:
        return " to ".join(quantity(end, self.lead.unit) for end in self.interval or ())

    def remarks_on(self, claim: Claim) -> list[remarks.Remark]:
        """Some notes reach a claim of a suite or a verdict, and are not true of its run."""
        if self.kind == "comparison" and claim == self.lead:
            return self.run.remarks()
        if self.kind == "comparison":
            return [one for one in remarks.on(claim) if one.code == claim.standing]
        return remarks.on(claim)


def of_runs(reader: Reader, runs: Sequence[Run], histories: Histories) -> list[Row]:
    """The worst first."""
    listed, middles = [*_with_own_claims(reader, runs)], (*inference.MIDDLES, "p50")
    drawn = histories.of_all(
        [run.lead for run, _ in listed if inference.statistic_of(run.lead.name)[1] in middles]
    )
    rows = [_row(reader, run, claims, drawn.get(run.lead.id, [])) for run, claims in listed]
    return sorted(rows, key=lambda row: _rank(row.run, row.shift))


def control_of(run: Run) -> Control | None:
    if not (isinstance(run, Comparison) and run.lead == run.claims.get("ratio")):
        return None
    if run.control is None or run.band is None or run.control_state is None:
        return None
    return Control(run.control, run.control_interval, run.band, run.control_state)


def worst_first(run: Run) -> tuple[object, ...]:
    return _rank(run, _of_verdict(run))


def _rank(run: Run, shift: Shift | None) -> tuple[object, ...]:
    is_worse = bool(shift and shift.direction == "worse")
    return (
        run.retired,
        len(OUTCOMES) if run else OUTCOMES.index(run.outcome),
        run.standing not in FAULTY,
        not is_worse,
        -abs(shift.slowdown) if shift and is_worse else 0,
        run.name,
    )


def _with_own_claims(reader: Reader, runs: Sequence[Run]) -> Iterator[tuple[Run, list[Claim]]]:
    """A run may have none: a soak, or a member that was not compared or was measured again."""
    for run in (one for top in runs for one in top.with_members()):
        if isinstance(run, Candidates):
            yield _baseline(reader, run), [*run.claims.values()]
            continue
        theirs = {name for member in run.members.values() for name in member.all_claims()}
        own = [
            claim
            for _, claim in sorted(run.claims.items())
            if under(claim.name, run.name) and claim.name not in theirs
            if reader.claims.get(claim.name) == claim
        ]
        if run.lead in own:
            yield run, own
        elif own:  # a member speaks for it, as a survey's wrong kernel does
            yield replace(run, lead=own[0], refusal=None), own


def _baseline(reader: Reader, shared: Candidates) -> Run:
    """The figures that several candidates have in common get one row."""
    claims = {part.removeprefix("baseline/"): claim for part, claim in shared.claims.items()}
    lead = speaker(claims, inference.MIDDLES)
    name, refusal = f"{shared.name}/baseline", refusal_of(reader, lead)
    return Run(kind="measurement", name=name, claims=claims, lead=lead, refusal=refusal)


def _row(reader: Reader, run: Run, claims: Sequence[Claim], drawn: Sequence[History]) -> Row:
    has_figure = run.kind != "qualification"
    interval = reader.interval(run.lead) if has_figure else None
    if isinstance(run, Recording) and run.reach is not None and run.lead.value is not None:
        interval = points.around(float(run.lead.value), run.reach)
    return Row(
        run=run,
        claims=claims,
        interval=interval,
        spread=reader.spread(run.lead) if has_figure and not interval else None,
        shift=drawn[0].shift(run.lead) if drawn else _of_verdict(run),
        histories=drawn[:_MACHINES],
        other_machines=len(drawn[_MACHINES:]),
        attempts=len(reader.other_attempt_ids(run.lead)) + 1,
    )


def _of_verdict(run: Run) -> Shift | None:
    has_ratio = "ratio" in run.claims and run.claims["ratio"].value is not None
    if isinstance(run, Comparison | Suite) and has_ratio and run.ratio and run.change:
        direction = "worse" if run.gate == "failed" else _DIRECTIONS.get(run.verdict)
        return Shift(run.change, direction, run.ratio - 1)
    fit = run.claims.get("fit/verdict")
    if fit is None or fit.value is None:
        return None
    return Shift(str(fit.value), _DIRECTIONS.get(fit.value) if fit.standing in CITABLE else None)
