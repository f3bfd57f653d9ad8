"""An attempt at a problem, as the referee judged it: a suite of cases, with further facts."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from evidence.runs import suite_records
from evidence.runs.comparison import Comparison
from evidence.runs.record import Record
from evidence.runs.run import EXIT_CODES, Evidence, Outcome, Run
from evidence.runs.suite import Speedups, Suite
from evidence.text.display import quantity, sentence, shortened
from evidence.text.table import Cell, Table
from evidence_verify import Claim
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import suites
from evidence_verify.report.results import CITABLE

TERMS, REPORT = "attempt", "referee"  # the roles of the facts before the calls, and after them
DEFAULT_CASE = "default"
Ruling = Literal["faster", "slower", "equivalent", "inconclusive", "wrong", "failed"]
Interval = tuple[float, float]
_RANKED = 10  # rows
MUCH_DOUBT = 2


class Fault(NamedTuple):
    """`seed` gives the inputs of the call, in hex. A batch has several, with commas between."""

    ruling: Literal["wrong", "failed"]
    why: str
    case: str = ""
    seed: str = ""


class Terms(BaseModel):
    """Recorded before the candidate is loaded."""

    name: str
    number: int
    problem: str  # a hash of its file
    settings: dict[str, Any]
    files: tuple[str, str]  # the problem's and the candidate's
    at_least: Annotated[float, Field(gt=0)] | None
    seed_hash: str


class Report(BaseModel):
    """`names` are all those under which the problem has been attempted.

    `doubt` is how many times too high the speed-up is, if the candidate's worker only pretended to
    spend time on handing data over.
    """

    terms: Terms
    seed: str
    calls: int
    fault: Fault | None
    peak_memory: tuple[int, int]
    batches: bool
    names: list[str]
    doubt: Annotated[float, Field(gt=0)] = 1


class Place(NamedTuple):
    """An attempt in the ranking. It has no figures if they cannot be cited."""

    attempt: int
    name: str
    candidate: str
    outcome: Ruling
    speedup: float | None = None
    speedup_interval: Interval | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Refereed(Speedups):
    """`apart` has the cases that the mean leaves out, since they alone would have made it.

    `ranking` has this attempt and the earlier ones at its problem, by their least gain.
    """

    report: Report = field(compare=False)
    apart: Mapping[str, Comparison]
    ranking: Sequence[Place]

    @property
    def attempt(self) -> int:
        return self.report.terms.number

    @property
    def calls(self) -> int:
        return self.report.calls

    @property
    def cases(self) -> dict[str, Comparison]:
        return {**self.members, **self.apart}

    @property
    def ruling(self) -> Ruling:
        """What JSON has as `outcome`."""
        if fault := self.report.fault:
            return fault.ruling
        if not (self.verdict and self.speedup):
            return "inconclusive"
        return _ruling(self.verdict, self.interval, self.report)

    @property
    def speedup(self) -> float | None:
        stands = self.standing in CITABLE and not self.report.fault
        return 1 / self.ratio if self.ratio and stands else None

    @property
    def speedup_interval(self) -> Interval | None:
        return _inverse(self.interval) if self.speedup else None

    @property
    def outcome(self) -> Outcome:
        if self.report.fault:
            return "failed"
        if not self.speedup:
            return "void"
        if not (self.interval and self.report.terms.at_least):
            return "measured" if self.interval else "undecided"
        ends = (self.claims.get(f"margin/{end}") for end in ("low", "high"))
        match [end and end.value for end in ends]:
            case [float(low), _] if low >= 1:
                return "passed"
            case [_, float(high)] if high < 1:
                return "failed"
        return "undecided"

    @property
    def exit_code(self) -> int:
        return 4 if self.outcome == "void" else EXIT_CODES.get(self.outcome, 0)

    @property
    def result(self) -> str:
        if self.outcome == "void":
            return super().result
        return f"{self.ruling}, in attempt {self.attempt:,}"

    @property
    def caveats(self) -> list[str]:
        if not self.speedup:
            return []
        found = super().caveats
        if self._is_in_doubt() and self.interval:
            least = 1 / (self.interval[1] * self.report.doubt)
            found.append(
                f"only {least:,.2f} is sure, since a candidate could skip the work of handing its "
                "data over"
            )
        if self.apart:
            alone = ", ".join(
                f"{k} ({_speedup_of(one)[0] or 0:.3g})" for k, one in self.apart.items()
            )
            found.append(
                f"the mean leaves out {shortened(alone)}, since no other case gains so much"
            )
        slower = [label for label, one in self.members.items() if one.verdict == "slower"]
        if slower and self.ruling != "slower":
            found.append(f"it is slower in {shortened(', '.join(slower))}")
        return found

    @property
    def command(self) -> str | None:
        """That repeats the call which was wrong or failed."""
        fault, terms = self.report.fault, self.report.terms
        if not (fault and fault.seed):
            return None
        words = ["evidence", "referee", *terms.files, "--repeat", fault.seed]
        if fault.case != DEFAULT_CASE:
            words.append(f"--case={fault.case}")
        return shlex.join([*words, *(f"--set={k}={v!r}" for k, v in terms.settings.items())])

    def _finding(self) -> str:
        if fault := self.report.fault:
            where = f" on call {self.calls + 1:,}" if fault.seed else ""
            if fault.seed and fault.case != DEFAULT_CASE:
                where += f", in the case {shortened(fault.case)}"
            again = f" Repeat it with: {self.command}" if self.command else ""
            return f"{fault.ruling.capitalize()}{where}: {fault.why}.{again}"
        correct = f"Correct on {self.calls:,} {'call' if self.calls == 1 else 'calls'}"
        if not self.speedup:
            return f"{correct}, but there is no speed-up. {self.why_void}"
        figure = _in_words(self.speedup, self.speedup_interval)
        words = {
            "faster": f"and {figure}",
            "slower": f"but slower: {figure}",
            "equivalent": f"and no faster: {figure}",
        }.get(self.ruling, f"but no gain was shown: {figure}")
        if at_least := self.report.terms.at_least:
            how = {"passed": "reaches", "failed": "is short of"}.get(self.outcome, "may not reach")
            words += f", which {how} {at_least:g}"
        return f"{correct}, {words}."

    def findings(self) -> Iterator[str]:
        yield self._against_the_best()
        if self.report.fault:
            return
        if self._is_in_doubt():
            yield "More work in each call, or arrays in place of lists, would leave less doubt."
        elif self.outcome == "undecided":
            yield "A longer --max-time may decide it."
        reference, candidate = (quantity(float(x), "B") for x in self.report.peak_memory)
        yield f"Peak memory: {reference} → {candidate}."
        if self.report.batches:
            yield "Short calls were timed in batches, among which a candidate could share work."

    def details(self) -> Iterator[str]:
        yield from self.findings()
        if not self.report.fault:
            yield from self.table().lines()

    def table(self) -> Table:
        rows: list[list[str | Cell]] = [
            [label, _in_figures(*_speedup_of(one)), one.result_cell, one.medians or "-"]
            for label, one in self.cases.items()
        ]
        return Table(["case", "speed-up", "result", "time"], rows, ["speed-up", "time"])

    def ranking_table(self) -> Table:
        rows = [
            [f"{one.attempt:,}", one.name, one.candidate, _in_figures(*one[-2:]), one.outcome]
            for one in self.ranking[:_RANKED]
        ]
        more = len(self.ranking) - len(rows)
        foot = [f"--json has {counted(more, 'more attempt')}."] if more else []
        head = ["attempt", "name", "candidate", "speed-up", "result"]
        return Table(head, rows, ["attempt", "speed-up"], foot)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"ranking": [one._asdict() for one in self.ranking]}

    def to_json(self) -> dict[str, Any]:
        report, best = self.report, self._best_before()
        cases = {label: self._case_json(label, one) for label, one in self.cases.items()}
        if (fault := report.fault) and fault.case:
            cases[fault.case] = {"outcome": fault.ruling, "speedup": None, "speedup_interval": None}
        found = super().to_json()
        del found["ranking"]
        return found | {
            "outcome": self.ruling,
            "cases": cases,
            "calls": self.calls,
            "attempt": self.attempt,
            "best": best and best._asdict(),
            "at_least": report.terms.at_least,
            "repeat": self.command,
            "seed": report.seed,
            "peak_memory": dict(zip(("reference", "candidate"), report.peak_memory, strict=True)),
        }

    def _case_json(self, label: str, one: Comparison) -> dict[str, Any]:
        speedup, interval = _speedup_of(one)
        outcome: Ruling | None = one.verdict if speedup else "inconclusive"
        if outcome and len(self.cases) == 1:
            outcome = _ruling(outcome, one.interval, self.report)
        return {"outcome": outcome, "speedup": speedup, "speedup_interval": interval}

    def _is_in_doubt(self) -> bool:
        """Whether the toll, and not noise, leaves a gain open."""
        if self.verdict != "faster" or not self.interval:
            return False
        is_short = self.outcome == "undecided" and (
            self.interval[1] * (self.report.terms.at_least or math.inf) <= 1
        )
        return is_short or self.ruling != "faster" or self.report.doubt > MUCH_DOUBT

    def _best_before(self) -> Place | None:
        return next((x for x in self.ranking if x.attempt != self.attempt and x.speedup), None)

    def _against_the_best(self) -> str:
        words = f"this is attempt {self.attempt:,}"
        if not ((best := self._best_before()) and best.speedup):
            return sentence(words)
        stands = "the best so far is"
        if (ours := self.speedup_interval) and (theirs := best.speedup_interval):
            if ours[0] > theirs[1] and self.ruling == "faster":
                stands = "it beats the best so far,"
            elif ours[1] >= theirs[0]:
                stands = "it cannot be told from the best so far,"
        figures = _in_figures(best.speedup, best.speedup_interval)
        return sentence(f"{words}, and {stands} attempt {best.attempt:,}, at {figures}")


def _ruling(verdict: Ruling, ratios: Interval | None, report: Report) -> Ruling:
    is_open = verdict == "faster" and ratios and ratios[1] * report.doubt >= 1
    return "inconclusive" if is_open else verdict


def read(
    found: Suite, record: Record, runs: Mapping[tuple[str, str], Run], evidence: Evidence
) -> Suite:
    """The suite as it is, unless a referee made it. `runs` go by kind and name."""
    if not (report := _report_of(evidence.entry(found.claims["verdict"].id))):
        return found
    places = (
        _place(claim, report, evidence)
        for name in report.names
        for claim in evidence.attempts(f"{name}/verdict")
    )
    ranking = sorted(filter(None, places), key=_rank)
    left = {k: runs.get(("comparison", record.name_of(k))) for k in record.members}
    apart = {k: x for k, x in left.items() if isinstance(x, Comparison) and k not in found.members}
    common = {one.name: getattr(found, one.name) for one in fields(found)}
    return Refereed(**common, report=report, apart=apart, ranking=ranking)


def as_called(found: Refereed, files: tuple[str, str], words: str) -> Refereed:
    """With what is not recorded: the files' paths, and the words of the candidate's exception."""
    terms = found.report.terms.model_copy(update={"files": files})
    report = found.report.model_copy(update={"terms": terms})
    return replace(
        found, report=report, context=[f"It said: {shortened(words, 600)}"] if words else []
    )


def _report_of(verdict: Entry) -> Report | None:
    given = next((one.node for one in verdict.inputs if one.role == REPORT), None)
    try:
        return Report.model_validate(getattr(given, "facts", None)) if given else None
    except ValidationError:
        return None


def _place(claim: Claim, latest: Report, evidence: Evidence) -> Place | None:
    if not (report := _report_of(verdict := evidence.entry(claim.id))):
        return None
    terms, own = report.terms, latest.terms
    if (terms.problem, terms.settings) != (own.problem, own.settings) or terms.number > own.number:
        return None
    place = Place(terms.number, terms.name, terms.files[1], "inconclusive")
    if report.fault:
        return place._replace(outcome=report.fault.ruling)
    if claim.standing not in CITABLE or not (series := suite_records.candidates_of(verdict)):
        return place
    mean = suites.reading_of(series).mean_of(series)
    ruling = _ruling(mean.verdict, mean.effect.interval, report)
    return Place(*place[:3], ruling, 1 / mean.effect.ratio, _inverse(mean.effect.interval))


def _rank(place: Place) -> tuple[bool, float]:
    return place.outcome != "faster", -(place.speedup_interval or (0,))[0]


def _speedup_of(one: Comparison) -> tuple[float | None, Interval | None]:
    return (1 / one.ratio, _inverse(one.interval)) if one.ratio and one.stands else (None, None)


def _inverse(ratios: Interval | None) -> Interval | None:
    return (1 / ratios[1], 1 / ratios[0]) if ratios and ratios[0] else None


def _in_figures(speedup: float | None, interval: Interval | None, unit: str = "") -> str:
    if not speedup:
        return "-"
    digits = 2 if speedup < 10 else 1
    ends = f" ({interval[0]:,.{digits}f} to {interval[1]:,.{digits}f})" if interval else ""
    return f"{speedup:,.{digits}f}{unit}{ends}"


def _in_words(speedup: float, interval: Interval | None) -> str:
    return _in_figures(speedup, interval, " times as fast")
