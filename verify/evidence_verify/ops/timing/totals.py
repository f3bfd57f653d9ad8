"""The rule for comparisons: it judges the total time of all calls, which is what a user pays.

1. A round runs each side once. Each side has two copies, such as two builds, and the rounds
   alternate between them. The control is the first copies' ratio over the second copies'.
2. The effect is the candidate's total over the baseline's. The interval of the totals is narrowed
   to that of the typical round only as far as the other side has had pauses of its own. So a rare
   cost on one side always counts, and noise that meets both sides need not be averaged away.
3. Where the copies could differ, the interval is widened by the distance between them. So it
   holds if either is right.
4. Under load, threaded work is read from two clocks, and passes only by both: CPU time, and CPU
   time over the mean number of runnable threads.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from evidence_verify.format import nodes
from evidence_verify.ops import exact
from evidence_verify.ops.base import NoParams, Op, Outcome, one_series, undefined
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.timing import analysis, blocks, pairs
from evidence_verify.ops.timing.analysis import Analysis
from evidence_verify.ops.timing.blocks import Blocks, finite, total
from evidence_verify.ops.timing.pairs import Estimate

CONTROL, GATE = "totals_control", "bounded_gate"
LOCKSTEP = "lockstep"  # a fact of the candidate's method
FIRST_VERSION = "0.3.0"  # of the auditor that knows these ops
_ONE_SIDED = 4  # times the other side's scatter, beyond which one side's is no noise
_MOST_PAUSES = 0.1  # as a share of the ratio: the most of the totals' doubt that may be set aside


class Names(nodes.Model):
    """Of the series on one clock."""

    candidate: nodes.Name
    baseline: nodes.Name
    typical: nodes.Name | None


class UnderLoad(nodes.Model):
    cpu: Names
    unqueued: Names


class Rule(analysis.Setting):
    rerun: ClassVar[str] = "the same code"
    distinct: bool  # a side's two copies are not one and the same thing, so they could differ
    typical: nodes.Name | None  # where a round has many turns: the median ratio of each round's
    under_load: UnderLoad | None
    among: Annotated[int, Field(ge=1, le=1 << 20)]  # comparisons that share one false alarm


class Times(NamedTuple):
    """By round, on one clock."""

    candidate: exact.Array
    baseline: exact.Array
    typical: exact.Array | None = None


class _Reading(NamedTuple):
    effect: Estimate
    sure: Estimate
    control: Estimate
    typical: float
    totals_high: float | None
    clocks: tuple[Estimate, ...] = ()


def analyse(
    rule: Rule,
    times: Times,
    under_load: Sequence[Times] = (),
    overload: Fraction | None = None,
    wrong_output: bool = False,
    in_lockstep: bool = False,
) -> Analysis:
    with np.errstate(all="ignore"):
        found = _read(times, rule)
        if under_load and overload is not None:
            cpu, unqueued = (_read(one, rule) for one in under_load)
            effect = _by_both(cpu.effect, unqueued.effect, found.effect)
            sure = _by_both(cpu.sure, unqueued.sure, found.sure)
            found = _Reading(
                effect, sure, cpu.control, effect.ratio, None, (cpu.effect, unqueued.effect)
            )
    return Analysis(
        rule=rule,
        overload=overload,
        wrong_output=wrong_output,
        in_lockstep=in_lockstep and overload is not None,
        **found._asdict(),
    )


def _read(times: Times, rule: Rule) -> _Reading:
    candidate, baseline, typical = times
    if any(one is not None and one.min() <= 0 for one in times):
        raise undefined("paired times must be above zero, with finite ratios")
    ratios = candidate / baseline if typical is None else typical
    error = 1 - Fraction(*rule.confidence)
    ones, summed = np.ones(len(ratios)), Blocks.of(candidate, baseline)
    control, apart = _control(times, ratios, 1 - error / rule.among)
    ratio, apart = summed.ratio, apart if rule.distinct else 0.0

    def estimate(error: Fraction) -> tuple[Estimate, float, float | None]:
        middle, usual = pairs.estimate(ratios, ones, 1 - error)
        if not (reach := blocks.reach(summed.beyond(ratio), summed.baseline, error)):
            return Estimate(ratio, None), middle, None
        low, high = ratio - reach[0], ratio + reach[1]
        totals_high = finite(high * (1 + apart))
        if usual:
            beyond, most = summed.beyond(middle), _MOST_PAUSES * ratio
            ours, theirs = (total(x * x) for x in (np.maximum(beyond, 0), np.minimum(beyond, 0)))
            if _ONE_SIDED * ours >= theirs:
                low = max(low, min(usual[0], low + most, ratio))
            if _ONE_SIDED * theirs >= ours:
                high = min(high, max(usual[1], high - most, ratio))
        return Estimate(ratio, widened(low, high, apart)), middle, totals_high

    effect, middle, totals_high = estimate(error)
    sure = effect if rule.among == 1 else estimate(error / rule.among)[0]
    return _Reading(effect, sure, control, middle, totals_high)


def _control(times: Times, ratios: exact.Array, confidence: Fraction) -> tuple[Estimate, float]:
    """With the distance between the copies. A bias shows in the totals as in the median."""
    if len(ratios) < 2:
        return Estimate(1.0, None), 0.0
    first, second = slice(0, len(ratios) - 1, 2), slice(1, None, 2)
    control = pairs.estimate(ratios[first], ratios[second], confidence)
    one, other = (total(times.candidate[c]) / total(times.baseline[c]) for c in (first, second))
    by_totals = finite(float(np.divide(one, other)))
    return control, min(abs(control.ratio - 1), abs(by_totals - 1))


def widened(low: float, high: float, apart: float) -> tuple[float, float]:
    return max(low, 0.0) / (1 + apart) + 0.0, finite(high * (1 + apart))


def _by_both(cpu: Estimate, unqueued: Estimate, wall: Estimate) -> Estimate:
    """The true change lies between the two. A slowdown that wall time shows is real as well."""
    least, most = sorted((cpu.ratio, unqueued.ratio))
    ratio = min(max(wall.ratio, least), most)
    if not (cpu.interval and unqueued.interval):
        return Estimate(ratio, None)
    low, high = (
        min(cpu.interval[0], unqueued.interval[0]),
        max(cpu.interval[1], unqueued.interval[1]),
    )
    if wall.interval and wall.interval[0] > max(low, 1.0):
        return Estimate(wall.ratio, (wall.interval[0], max(high, wall.interval[1])))
    return Estimate(ratio, (low, high))


def times_of(candidate: Entry) -> list[Times]:
    """On the rule's clock, and then on those for work under load, if it has them."""
    rule = pairs.rule_of(candidate, CONTROL, Rule)
    further = [rule.under_load.cpu, rule.under_load.unqueued] if rule.under_load else []
    names = [rule.baseline, *(name for one in further for name in (one.candidate, one.baseline))]
    seconds = pairs.arms_of(candidate, names)
    typical = [_typical(candidate, one) for one in (rule.typical, *(x.typical for x in further))]
    return [*map(Times, seconds[::2], seconds[1::2], typical)]


def _typical(candidate: Entry, name: str | None) -> exact.Array | None:
    return None if name is None else pairs.arms_of(candidate, [name], unit="")[1]


_analysed: WeakKeyDictionary[Entry, Analysis] = WeakKeyDictionary()


def analysis_of(candidate: Entry) -> Analysis:
    """Once for each series: an op pays by the sample, but even a few rounds take many steps."""
    if candidate not in _analysed:
        rule, (times, *under_load) = pairs.rule_of(candidate, CONTROL, Rule), times_of(candidate)
        wrong, overload = analysis.has_wrong_output(candidate), analysis.overload_of(candidate)
        in_lockstep = method(candidate).get(LOCKSTEP) is True
        _analysed[candidate] = analyse(rule, times, under_load, overload, wrong, in_lockstep)
    return _analysed[candidate]


def _bounded_gate(operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(analysis_of(one_series(operands)).bounded().gate, "", operands[0].samples)


TOTALS = analysis.ops("totals", Rule, analysis_of)
TOTALS[GATE] = Op(_bounded_gate, paired=True, weight=20)
