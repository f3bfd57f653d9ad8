"""A candidate beside its baseline: two commands or functions, a case, a suite's benchmark, or a
step of a bisection.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from evidence.runs import advice, calls, resolution, size, why
from evidence.runs.calls import Calls
from evidence.runs.inference import COMPARISON_OPS, PAIRED, is_step
from evidence.runs.record import Record
from evidence.runs.refusals import refusal_of, spelling_of
from evidence.runs.run import EXIT_CODES, Evidence, MisfitError, Outcome, Run, speaker
from evidence.runs.size import Size
from evidence.runs.why import Cause, Why
from evidence.text import changes, remarks
from evidence.text.display import duration, quantity, sentence
from evidence.text.table import Cell, Table
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import counted, percent
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.timing import outputs, pairs, rules, totals
from evidence_verify.ops.timing.analysis import Analysis, Clock, ControlState
from evidence_verify.ops.timing.pairs import Gate, Verdict
from evidence_verify.ops.timing.suites import FAILING, Status
from evidence_verify.report.layout import Aside
from evidence_verify.report.results import CITABLE

HIDES = "can hide a wait for a deadline or for I/O"  # what load does to a ratio
UNREMARKABLE = 5  # the rank of a comparison that nobody needs to look at
_JUDGING = ("ratio", "verdict", "gate")
_GATES = {"failed": "over the limit", "passed": "within the limit", "undecided": "undecided"}
_EXPLAINED = 5  # of several comparisons; JSON has all
_STATUSES = {"changed": "its own code changed", "fixed": "runs again"}
_JSON = (
    "verdict", "ratio", "interval", "control", "control_interval", "control_state", "band", "gate",
    "time_gate", "gate_limit", "gate_seconds", "clock", "together", "same_output", "rounds",
    "seconds", "interrupted", "checked", "notes", "advice",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Run):
    """`ratio` is the candidate's time over the baseline's, so above 1 is slower.

    It has no figures if the work failed, or if its `status` in a suite is not "compared".
    """

    status: Status = "compared"
    verdict: Verdict | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None  # None also with too few rounds
    control: float | None = None
    control_interval: tuple[float, float] | None = None
    control_state: ControlState | None = None
    band: float | None = None
    time_gate: Gate | None = None  # also what one that was not compared does to its suite's gate
    gate_limit: float | None = None  # on its time
    gate_seconds: float | None = None  # about how long a run would take to decide the gate
    clock: Clock | None = None
    together: bool = False
    same_output: bool | None = None  # None: it was not required
    rounds: int = 0
    seconds: float = 0.0
    interrupted: bool = False
    overload: float | None = None  # the load from other programs, if that was past its limit
    worst: float | None = None  # the interval's high end, with what that load could have hidden
    advice: tuple[str, ...] = ()  # why there is no answer, and what to try
    calls: Calls = field(default_factory=Calls)
    judged: Entry | None = field(default=None, compare=False)  # the candidate's series
    memory: Size | None = None
    explanation: Why = field(default_factory=Why, compare=False)

    @property
    def gate(self) -> Gate | None:
        """The worse of those on its time and on its memory."""
        return size.worst(self.time_gate, self.memory.gate if self.memory else None)

    @property
    def why(self) -> list[Cause]:
        """The functions that account for its being slower, the largest first."""
        return self.explanation.causes

    @property
    def is_led_by_memory(self) -> bool:
        return self.gate != self.time_gate

    @property
    def notes(self) -> tuple[str, ...]:
        return self.claims.get("verdict", self.lead).notes

    @property
    def checked(self) -> int:
        return self.calls.checked

    @property
    def doubt(self) -> str:
        """Why the timed calls may not be the work that was meant. It is among the caveats."""
        return str(method(self.judged).get("doubt", "")) if self.judged else ""

    @property
    def stands(self) -> bool:
        """Whether its ratio can be cited."""
        return self.ratio is not None and self.standing in CITABLE

    @property
    def has_moved(self) -> bool:
        return self.verdict in ("slower", "faster") or bool(self.memory and self.memory.has_moved)

    @property
    def outcome(self) -> Outcome:
        if self.status != "compared":
            if self.status == "unfinished":
                return "undecided"
            return self.gate or ("failed" if self.status in FAILING else "measured")
        if self.same_output is False and self.standing == "refused":
            return "failed"
        if not self.stands:
            return "void"
        return self.gate or ("measured" if self.interval else "undecided")

    @property
    def exit_code(self) -> int:
        if self.outcome == "failed":
            return 3 if self.gate or self.same_output is False else 1
        if self.status == "compared" and self.ratio is None:
            return 1
        if self.gate and self.outcome == "void":
            return 4
        return EXIT_CODES.get(self.outcome, 0) if self.gate else 0

    @property
    def change(self) -> str:
        """Such as "+9.8 % (+7.9 to +11.6)". Empty if there is none that can be cited."""
        return changes.signed(self.ratio, self.interval) if self.ratio and self.stands else ""

    @property
    def medians(self) -> str:
        """Such as "45 µs → 81 µs". Empty if a guard refused them."""
        return self._both_sides("median")

    @property
    def rates(self) -> str:
        return self._both_sides("rate")

    @property
    def limit(self) -> str:
        return f"the limit of {percent(self.gate_limit or 0)}"

    @property
    def result(self) -> str:
        if self.status != "compared":
            words = _STATUSES.get(self.status, self.status)
            return words if self.reason == self.status else f"{words}: {self.reason}"
        if not self.stands:
            return super().result
        said = [self._time_result()]
        if self.memory and (self.memory.is_notable or self.is_led_by_memory):
            said.insert(0 if self.is_led_by_memory else 1, self.memory.result)
        return "; ".join(said)

    def _time_result(self) -> str:
        if self.interval is None:
            return "too few rounds"
        if self.time_gate is None:
            return str(self.verdict)
        if self.time_gate == "failed":
            return f"slower, over {self.limit}"
        where = "within" if self.time_gate == "passed" else "undecided at"
        words = f"{where} {self.limit}"
        return f"{self.verdict}, {words}" if self.verdict in ("slower", "faster") else words

    @property
    def tallied(self) -> str:
        """What it is counted as, in a suite."""
        if self.status != "compared":
            return self.status
        if not self.stands:
            return self.result
        return _GATES[self.gate] if self.gate else self._time_result()

    @property
    def answer(self) -> str:
        """Such as "Failed: 9.8 % slower (7.9 to 11.6), over the limit of 5 %."."""
        return self._with_caveats(self.finding)

    @property
    def finding(self) -> str:
        """Its answer, without the caveats."""
        said, memory = [self._verdict_in_words()], self.memory if self.stands else None
        if self.stands and self.interval and self.calls.pauses:
            said.append(self.calls.pauses)
        if memory and self.is_led_by_memory:
            time = f"Time: {self._time_result()}, at {self.change}."
            said[0] = f"{str(self.gate).capitalize()}: {memory.words}. {time}"
        elif memory and (memory.gate or memory.has_moved):
            said.append(sentence(memory.words))
        return " ".join(said)

    def _verdict_in_words(self) -> str:
        if self.status != "compared":
            return sentence(f"not compared: {self.result}")
        if not (self.stands and self.ratio):
            return self.why_void
        if self.interval is None:
            found = f"too few rounds to tell, at {self.change}"
        elif self.verdict in ("slower", "faster") or self.time_gate == "failed":
            found = changes.in_words(self.ratio, self.interval)
        elif self.time_gate == "passed":
            found = changes.at_most(self.worst or self.interval[1])
            if self.calls.rests_on_typical:
                found = f"the typical call is {found}"
        else:
            found = f"{self.verdict}, at {self.change}"
        match self.time_gate:
            case "failed":
                return f"Failed: {found}, over {self.limit}."
            case "passed":
                return f"Passed: {found}, within {self.limit}."
            case "undecided":
                return f"Undecided at {self.limit}: {found}."
        if self.interval and self.verdict in ("slower", "faster"):
            return f"{changes.as_answer(self.ratio, self.interval)}."
        return sentence(found)

    def remarks(self) -> list[remarks.Remark]:
        if self.status != "compared":
            return []
        speaking = self.claims.get("verdict", self.lead) if self.stands else self.lead
        said = remarks.on(speaking, self.refusal)
        return [one for one in said if one.code != "gate-only"]  # the answer has said that

    def details(self) -> Iterator[str]:
        yield from self.why_lines()
        yield from self.advice
        if self.refusal and not self.advice:
            yield self.refusal.remedy
        if self.rounds:
            effort = f"{counted(self.rounds, 'round')} in {duration(self.seconds)}"
            if self.calls.number not in (None, self.rounds):
                effort += f", with {self.calls.number:,} calls of the candidate"
            yield f"{effort}; {self._times()}"
        if self.checked:
            yield f"The candidate's output was checked in {counted(self.checked, 'timed call')}."
        if self.calls.first and not any("first call" in words for words in self.caveats):
            yield self.calls.first
        told = {one.words for one in self.remarks() if one.code == "under-load"}
        for line in self._further_remarks():
            yield Aside(line) if line in told and self._lost_medians_to_load else line

    def why_lines(self, label: str = "") -> Iterator[str]:
        """A slowdown that its gate allows needs no explanation."""
        lines = self.explanation.lines(label)
        return map(Aside, lines) if self.gate == "passed" and self.outcome == "passed" else lines

    def table(self) -> Table:
        return table_of({self.name: self}, "comparison")

    def to_json(self) -> dict[str, Any]:
        return (
            super().to_json()
            | {key: getattr(self, key) for key in _JSON}
            | {"calls": self.calls.number, "memory": self.memory and self.memory.to_json()}
            | self.explanation.to_json()
        )

    def _both_sides(self, part: str) -> str:
        sides = [self.claims.get(f"{side}/{part}") for side in ("baseline", "candidate")]
        shown = [quantity(one.value, one.unit) for one in sides if one and one.standing in CITABLE]
        return " → ".join(shown) if len(shown) == 2 else ""

    @property
    def _lost_medians_to_load(self) -> bool:
        return bool(self.stands and self.overload and not (self.together or self.medians))

    def _times(self) -> str:
        if self.medians:
            both = {"medians": self.medians, "rates": self.rates}
            if self.memory is None:
                both["peak memory"] = self._both_sides("memory/max")
            elif not all(self.memory.bounds):
                both[self.memory.noun] = self.memory.figures
            return "; ".join(f"{what} {words}" for what, words in both.items() if words)
        if self._lost_medians_to_load:
            return f"no medians: a load of {percent(self.overload or 0)} spoils them, and {HIDES}"
        sides = (self.claims.get(f"{side}/median") for side in ("baseline", "candidate"))
        why = next((one.reason for one in sides if one and one.reason), None)
        if self.stands and why:
            return f"the ratio stands, but there are no medians: {why}"
        return "no medians"


def table_of(comparisons: Mapping[str, Comparison], title: str) -> Table:
    """A row for each, under its label."""
    rows: list[list[str | Cell]] = [
        [Cell(label, code=True), one.change, one.result_cell, one.medians]
        for label, one in comparisons.items()
    ]
    head = [title, "change", "result", "time"]
    if not any(one.medians for one in comparisons.values()):
        head, rows = head[:-1], [row[:-1] for row in rows]
    if any(one.memory and one.memory.is_notable for one in comparisons.values()):
        sizes = (one.memory.figures if one.memory else "" for one in comparisons.values())
        head, rows = [*head, "memory"], [[*row, x] for row, x in zip(rows, sizes, strict=True)]
    return Table(head, rows, numbers=["change", "time", "memory"])


def explained(comparisons: Mapping[str, Comparison]) -> dict[str, Why]:
    """For the worst few that are slower, by their labels."""
    ranked = sorted(comparisons.items(), key=lambda pair: worst_first(pair[1]))
    found = [(label, one.explanation) for label, one in ranked if one.explanation.heading()]
    return dict(found[:_EXPLAINED])


def worst_first(one: Comparison) -> tuple[int, float]:
    """A key to sort by: its rank, and then its size."""
    size = -(one.ratio or math.inf)
    if one.outcome == "failed":
        return 0, size
    if one.gate == "undecided":
        return 1, size
    if one.stands and (one.has_moved or one.caveats):
        return 2, size
    if not one:
        return 3, 0
    if one.status == "compared":
        return UNREMARKABLE, size
    return (UNREMARKABLE, 0) if one.status == "skipped" else (4, 0)


def read(record: Record, claims: Mapping[str, Claim], evidence: Evidence) -> Comparison:
    """A figure that another attempt left behind, as a restore can leave a gate, is left out."""
    valued = (p for p in (*_JUDGING, *PAIRED) if p in claims and claims[p].value is not None)
    series = {part: judged_by(evidence.entry(claims[part].id)) for part in valued}
    if claims.keys().isdisjoint(_JUDGING) or any(series.get(p, True) is None for p in _JUDGING):
        raise MisfitError
    judged = next(filter(None, series.values()), None)
    if not any(claim.standing == "conflicted" for claim in claims.values()):
        stale = {part for part, one in series.items() if one and judged and one.id != judged.id}
        claims = {part: claim for part, claim in claims.items() if part not in stale}
    # A discard of any one of these leaves no answer.
    judging = (claims[part] for part in _JUDGING if part in claims)
    fallen = (one for one in judging if one.standing not in {*CITABLE, "unmeasured"})
    lead = next(fallen, None) or speaker(claims, _JUDGING)
    common: dict[str, Any] = {"kind": record.kind, "name": record.name, "claims": claims}
    common |= {"lead": lead, "refusal": refusal_of(evidence, lead)}
    if judged is None or lead.standing == "unverifiable":
        return Comparison(**common)
    gates = evidence.entry(claims["gate"].id).operands if "gate" in claims else ()
    is_bounded = any(getattr(one.node, "op", None) == totals.GATE for one in gates)
    figures = _figures(judged, is_bounded=is_bounded)
    found = Comparison(**common, **figures, memory=size.read(claims, evidence, judged))
    if found.stands and "verdict" in claims:
        found = replace(found, explanation=why.behind(evidence.entry(claims["verdict"].id)))
    if found.gate and not found.time_gate and found.stands:  # nobody asked how precise its time is
        found = replace(found, advice=())
    if found.stands and found.memory and found.memory.gate == "undecided":
        found = replace(found, advice=(*found.advice, found.memory.advice))
    if found.doubt:  # that has the remedy, and more time is none
        found = replace(found, advice=(), gate_seconds=None)
    if is_step(found.name):
        return replace(found, time_gate=None, gate_limit=None, advice=())
    return found


def judged_by(claim: Entry) -> Entry | None:
    """The candidate's series, if this claim is a figure of one comparison."""
    given = claim.operands[0] if claim.operands else None
    if given and isinstance(given.node, nodes.Reduction) and given.node.op in COMPARISON_OPS:
        return given.inputs[0]
    return None


def _figures(series: Entry, *, is_bounded: bool) -> dict[str, Any]:
    rounds = next(given.node for given in series.inputs if given.role == "rounds")
    assert isinstance(rounds, nodes.Facts)
    seconds, stopped = rounds.facts.get("seconds"), rounds.facts.get("stopped")
    seconds = seconds if isinstance(seconds, float) and 0 <= seconds < math.inf else 0.0
    figures: dict[str, Any]
    if isinstance(found := rules.analysis_of(series), Analysis):
        found = found.bounded() if is_bounded else found
        has_passed = found.rule.gate and found.gate == "passed"
        needed = resolution.seconds_needed(found, seconds)
        is_too_wide = found.rule.gate and found.reading == "undecided"
        # More time is no remedy for a gate that was given up.
        advised = (
            ()
            if stopped in ("failure", "interrupted") and is_too_wide
            else advice.on(found, seconds, stopped == "count", spelling_of(series))
        )
        figures = {
            "control_state": found.control_state,
            "clock": found.rule.clock,
            "together": found.rule.together,
            "overload": found.overload and float(found.overload),
            "worst": float(found.worst_if_quiet or 0) if has_passed else None,
            "same_output": not found.wrong_output
            if pairs.required(series, outputs.CHECK)
            else None,
            "gate_seconds": needed if is_too_wide and math.isfinite(needed) else None,
            "advice": tuple(advised),
            "calls": calls.of(series, found),
        }
    else:  # the first rule
        figures = {"control_state": "held" if found.control_holds else "failed", "clock": "wall"}
    return figures | {
        "verdict": found.verdict,
        "ratio": found.effect.ratio,
        "interval": found.effect.interval,
        "control": found.control.ratio,
        "control_interval": found.control.interval,
        "band": float(found.band),
        "time_gate": found.gate if found.rule.gate else None,
        "gate_limit": float(Fraction(*found.rule.gate)) if found.rule.gate else None,
        "rounds": series.samples,
        "seconds": seconds,
        "interrupted": stopped == "interrupted",
        "judged": series,
    }
