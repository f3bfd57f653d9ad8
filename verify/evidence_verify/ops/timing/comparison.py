"""The rule for comparisons.

1. A round runs the baseline twice and the candidate twice. Its ratio is the candidate's two runs
   over the baseline's two, and its control is the baseline's second run over its first.
2. The effect's interval is widened on both sides by the distance of the control from 1. Every
   verdict and gate reads the widened interval.
3. The control has failed only if its whole interval is outside the band, and has held only if its
   whole interval is inside. A failed control refuses the result.
4. A gate cannot pass if the clock could have missed a slowdown.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import NoParams, Op, Outcome, one_series, undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import guards, outputs, pairs
from evidence_verify.ops.timing.pairs import Estimate, Gate, Verdict, change
from evidence_verify.report.notes import Note, note

CONTROL = "comparison_control"
FIRST_VERSION = "0.2.0"  # of the auditor that knows these ops
Clock = Literal["own", "wall", "cpu", "timer"]
ControlState = Literal["held", "failed", "unresolved"]
_LAYOUT_LUCK = Fraction(1, 20)  # a smaller effect between builds gets a note


class Rule(pairs.ControlParams):
    again: nodes.Name  # the candidate's second run
    clock: Clock
    together: bool  # the runs of a round shared one core at the same time
    one_core: bool  # the work was allowed only one core, whatever it could have used
    builds: bool  # each arm is a build of its own
    uncounted: bool  # the candidate does work that the clock does not see


class PartParams(nodes.Model):
    part: Literal["ratio", "low", "high", "control", "control_low", "control_high", "band"] = (
        "ratio"
    )


class Arms(NamedTuple):
    """Times by round, on the rule's clock."""

    candidate: exact.Array
    again: exact.Array
    baseline: exact.Array
    control: exact.Array


class Analysis(NamedTuple):
    effect: Estimate  # widened
    control: Estimate
    rule: Rule
    overload: Fraction | None  # the foreign load, if it is past the guard's limit
    wrong_output: bool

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
        return self.rule.clock == "wall" and not self.rule.one_core and self.overload is not None

    @property
    def verdict(self) -> Verdict:
        refused = self.wrong_output or self.control_state == "failed"
        return "inconclusive" if refused else self.effect.verdict(self.rule)

    @property
    def gate(self) -> Gate:
        reading = self.effect.gate(self.rule)
        if self.wrong_output:
            return "failed"
        blind = reading == "passed" and (self.hides_threads or self.rule.uncounted)
        return "undecided" if blind or self.control_state == "failed" else reading


def analyse(arms: Arms, rule: Rule, overload: Fraction | None, wrong_output: bool) -> Analysis:
    if min(arm.min() for arm in arms) <= 0:
        raise undefined("paired times must be above zero, with finite ratios")
    with np.errstate(all="ignore"):
        sums = arms.candidate + arms.again, arms.baseline + arms.control
    if not np.isfinite(sums).all():
        raise undefined("the sum of two paired times is not finite")
    confidence = Fraction(*rule.confidence)
    effect = pairs.estimate(*sums, confidence)
    control = pairs.estimate(arms.control, arms.baseline, confidence)
    return Analysis(widened(effect, control), control, rule, overload, wrong_output)


def widened(effect: Estimate, control: Estimate) -> Estimate:
    ratio, interval = effect
    if interval:
        error = abs(change(control.ratio))
        ends = max(Fraction(interval[0]) - error, Fraction(0)), Fraction(interval[1]) + error
        low, high = (exact.rounded(end.numerator, end.denominator) for end in ends)
        interval = low, high
    return Estimate(ratio, interval)


def arms_of(candidate: Entry, rule: Rule) -> Arms:
    return Arms(*pairs.arms_of(candidate, [rule.again, rule.baseline, rule.control]))


def analysis_of(candidate: Entry) -> Analysis:
    rule = pairs.rule_of(candidate, CONTROL, Rule)
    arms = arms_of(candidate, rule)
    wrong = bool(pairs.required(candidate, outputs.CHECK)) and not outputs.outputs_agree(candidate)
    return analyse(arms, rule, _overload(candidate), wrong)


def _overload(candidate: Entry) -> Fraction | None:
    if not (wanted := pairs.required(candidate, "quiet")):
        return None
    if len(wanted) > 1:
        raise InputError(f"{candidate.label} is under more than one load guard", "bad-inputs")
    guard = nodes.validate(guards.QuietParams, wanted[0].params, "load guard")
    load = guards.foreign_load(candidate, guard)
    return load if load > Fraction(*guard.at_most) else None


def _cautions(found: Analysis) -> Iterator[Note]:
    rule = found.rule
    yield from pairs.loosened(rule)
    yield note(f"clock-{rule.clock}")
    if found.overload is not None:
        yield note("under-load", found.overload)
    if rule.gate and (found.gate, found.verdict) == ("passed", "inconclusive"):
        yield note("gate-only", Fraction(*rule.gate), Fraction(*rule.precision))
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


def _control(operands: Sequence[Entry], rule: Rule) -> Outcome:
    found = analysis_of(candidate := one_series(operands))
    if found.rule != rule:
        raise InputError("its params are not those of the series' policy", "bad-params")
    state = found.control_state
    detail = note(f"control-{state}", found.control.ratio, found.band)
    return Outcome(state != "failed", "", candidate.samples, detail, (*_cautions(found),))


def _part(operands: Sequence[Entry], params: PartParams) -> Outcome:
    found = analysis_of(candidate := one_series(operands))
    parts = {"ratio": found.effect.ratio, "control": found.control.ratio, "band": float(found.band)}
    if found.effect.interval and found.control.interval:
        parts["low"], parts["high"] = found.effect.interval
        parts["control_low"], parts["control_high"] = found.control.interval
    if params.part not in parts:
        raise undefined(f"{candidate.samples} rounds are too few for an interval")
    return Outcome(parts[params.part], "", candidate.samples)


def _verdict(operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(analysis_of(one_series(operands)).verdict, "", operands[0].samples)


def _gate(operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(analysis_of(one_series(operands)).gate, "", operands[0].samples)


COMPARISON = {
    CONTROL: Op(_control, Rule, lambda _: "the A/A control", paired=True, weight=20),
    "comparison": Op(_part, PartParams, paired=True, weight=20),
    "comparison_verdict": Op(_verdict, paired=True, weight=20),
    "comparison_gate": Op(_gate, paired=True, weight=20),
}
