"""A comparison as the second and the third rule read it, and the four ops that each of them has.

1. The control has failed only if its whole interval is outside the band, and has held only if its
   whole interval is inside. A failed control refuses the result.
2. A gate passes by the effect's interval. To fail, or to be called faster or slower, takes the
   `sure` one, which allows for the other comparisons that could have raised a false alarm.
3. A gate cannot pass if the clock could have missed a slowdown. A `bounded` reading says how large
   a one the load could have hidden, and passes if the limit has room even for that.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import ClassVar, Literal, Self

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import NoParams, Op, Outcome, one_series, undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import guards, outputs, pairs
from evidence_verify.ops.timing.pairs import Estimate, Gate, Verdict, change
from evidence_verify.report.notes import Note, note

Clock = Literal["own", "wall", "cpu", "timer"]
ControlState = Literal["held", "failed", "unresolved"]
_LAYOUT_LUCK = Fraction(1, 20)  # a smaller effect between builds gets a note


class Setting(pairs.Thresholds):
    rerun: ClassVar[str] = "the baseline"  # words for what the control compares with itself
    clock: Clock
    together: bool  # the runs of a round shared one core at the same time
    one_core: bool  # the work was allowed only one core, whatever it could have used
    builds: bool  # each copy of a side is a build of its own
    uncounted: bool  # the candidate does work that the clock does not see


class PartParams(nodes.Model):
    part: Literal["ratio", "low", "high", "control", "control_low", "control_high", "band"] = (
        "ratio"
    )


@dataclass(frozen=True, kw_only=True)
class Analysis:
    rule: Setting
    effect: Estimate
    sure: Estimate
    control: Estimate
    overload: Fraction | None  # the foreign load, if it is past the guard's limit
    wrong_output: bool
    clocks: tuple[
        Estimate, ...
    ] = ()  # the two that stand in for wall time, if it was read from them
    typical: float | None = None  # the median ratio, where the effect is that of the totals
    totals_high: float | None = None  # the high end, without help from the typical round
    is_bounded: bool = False
    in_lockstep: bool = False  # under load, the baseline's threads may have held each other up

    def bounded(self) -> Self:
        return replace(self, is_bounded=True)

    @property
    def band(self) -> Fraction:
        rule = self.rule
        asked = [abs(change(self.effect.ratio)) / 10, Fraction(*rule.gate or (0, 1)) / 4]
        return max([Fraction(*rule.band), *(asked if rule.widen else ())])

    @property
    def control_state(self) -> ControlState:
        if self.control.interval is None:
            return "unresolved"
        (low, high), band = map(change, self.control.interval), self.band
        if low > band or high < -band:
            return "failed"
        return "held" if -band <= low and high <= band else "unresolved"

    @property
    def hides_threads(self) -> bool:
        """Where others fill the cores, two threads take as much wall time as one."""
        is_wall = self.rule.clock == "wall" and not self.clocks
        return is_wall and not self.rule.one_core and self.overload is not None

    @property
    def worst_if_quiet(self) -> Fraction | None:
        """The highest that the ratio could be without the load. None if there is no bound."""
        if not self.effect.interval or (self.is_bounded and self.in_lockstep):
            return None
        high = self.effect.interval[1]
        if not (self.hides_threads and self.overload):
            return Fraction(high)
        return without_load(high, self.overload) if self.is_bounded else None

    @property
    def verdict(self) -> Verdict:
        if self.wrong_output or self.control_state == "failed":
            return "inconclusive"
        reading = self.effect.verdict(self.rule)
        is_sure = reading == "equivalent" or reading == self.sure.verdict(self.rule)
        return reading if is_sure else "inconclusive"

    @property
    def reading(self) -> Gate:
        """What the intervals alone say of the limit."""
        reading = self.effect.gate(self.rule)
        is_sure = reading == "passed" or reading == self.sure.gate(self.rule)
        return reading if is_sure else "undecided"

    @property
    def gate(self) -> Gate:
        reading = self.reading
        if self.wrong_output:
            return "failed"
        worst, limit = self.worst_if_quiet, 1 + Fraction(*self.rule.gate or (0, 1))
        blind = reading == "passed" and (worst is None or worst > limit or self.rule.uncounted)
        return "undecided" if blind or self.control_state == "failed" else reading

    @property
    def rests_on_typical(self) -> bool:
        """Whether the gate has passed although the totals alone would leave it open."""
        if self.rule.gate is None or self.totals_high is None or self.gate != "passed":
            return False
        return change(self.totals_high) > Fraction(*self.rule.gate)


def without_load(ratio: float, load: Fraction) -> Fraction | None:
    """The most that a ratio of wall times could be on a quiet machine, if there is a most.

    Others left 1 - load of the cores, so they stretched the baseline by at most 1 / (1 - load).
    The further 1 + load allows for more of them having met the baseline than the candidate.
    """
    return Fraction(ratio) * (1 + load) / (1 - load) if load < 1 else None


def overload_of(candidate: Entry) -> Fraction | None:
    if not (wanted := pairs.required(candidate, "quiet")):
        return None
    if len(wanted) > 1:
        raise InputError(f"{candidate.label} is under more than one load guard", "bad-inputs")
    guard = nodes.validate(guards.QuietParams, wanted[0].params, "load guard")
    load = guards.foreign_load(candidate, guard)
    return load if load > Fraction(*guard.at_most) else None


def has_wrong_output(candidate: Entry) -> bool:
    return bool(pairs.required(candidate, outputs.CHECK)) and not outputs.outputs_agree(candidate)


def _cautions(found: Analysis, candidate: Entry) -> Iterator[Note]:
    rule = found.rule
    yield from pairs.loosened(rule)
    yield note("clock-threads" if found.clocks else f"clock-{rule.clock}")
    if found.overload is not None:
        guard = guards.QuietParams(**pairs.required(candidate, "quiet")[0].params)
        code = "under-quota" if guards.is_mostly_quota(candidate, guard) else "under-load"
        yield note(code, found.overload)
    if rule.gate and (found.gate, found.verdict) == ("passed", "inconclusive"):
        yield note("gate-only", Fraction(*rule.gate), Fraction(*rule.precision))
    if found.totals_high and found.rests_on_typical:
        yield note("pauses-alike", change(found.totals_high))
    small = found.verdict in ("faster", "slower") and abs(change(found.effect.ratio)) < _LAYOUT_LUCK
    applies = {
        "together": rule.together,
        "one-core": rule.one_core,
        "wall-under-load": found.hides_threads,
        "work-uncounted": rule.uncounted,
        "these-builds": rule.builds and small,
        "builds-differ": rule.builds and found.control_state == "failed",
    }
    yield from (note(code) for code, it_does in applies.items() if it_does)


def ops(
    name: str, params: type[Setting], analysis_of: Callable[[Entry], Analysis]
) -> dict[str, Op]:
    def control(operands: Sequence[Entry], rule: Setting) -> Outcome:
        found = analysis_of(candidate := one_series(operands))
        if found.rule != rule:
            raise InputError("its params are not those of the series' policy", "bad-params")
        state = found.control_state
        detail = note(f"control-{state}", rule.rerun, found.control.ratio, found.band)
        cautions = (*_cautions(found, candidate),)
        return Outcome(state != "failed", "", candidate.samples, detail, cautions)

    def part(operands: Sequence[Entry], params: PartParams) -> Outcome:
        found = analysis_of(candidate := one_series(operands))
        parts = {**pairs.parts(found.effect, found.control), "band": float(found.band)}
        if params.part not in parts:
            raise undefined(f"{candidate.samples} rounds are too few for an interval")
        return Outcome(parts[params.part], "", candidate.samples)

    def verdict(operands: Sequence[Entry], _: NoParams) -> Outcome:
        return Outcome(analysis_of(one_series(operands)).verdict, "", operands[0].samples)

    def gate(operands: Sequence[Entry], _: NoParams) -> Outcome:
        return Outcome(analysis_of(one_series(operands)).gate, "", operands[0].samples)

    return {
        f"{name}_control": Op(control, params, lambda _: "the A/A control", paired=True, weight=20),
        name: Op(part, PartParams, paired=True, weight=20),
        f"{name}_verdict": Op(verdict, paired=True, weight=20),
        f"{name}_gate": Op(gate, paired=True, weight=20),
    }
