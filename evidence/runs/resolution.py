"""When a comparison has its answer, and how much longer it would need if it has none.

The interval holds however often one looks, so stopping on what it says costs no confidence.
"""

import math
from fractions import Fraction

from evidence_verify.ops.timing.analysis import Analysis, without_load
from evidence_verify.ops.timing.pairs import PRECISION, Estimate

_PATIENCE_SECONDS, _ROUGHLY = 2, 0.02
_CLEAR = 0.9  # it leaves the interval some room below any limit
_PLAINLY_FAILED = 3  # half-widths between a failed control and 1


def answered(analysis: Analysis, *, condemned: bool = False, load_may_ease: bool = True) -> bool:
    """Whether more rounds would be of no use.

    It never waits for the control to hold, or that would be a check that cannot fail. Only for a
    condemned instrument does it wait until the control is resolved, one way or the other.
    """
    control, state = analysis.control, analysis.control_state
    if analysis.wrong_output:
        return True
    if state == "failed":
        return abs(control.ratio - 1) >= _PLAINLY_FAILED * half_width(control)
    if condemned and state == "unresolved":
        return False
    if analysis.rule.gate is None:
        return analysis.verdict != "inconclusive" and shortfall(analysis) <= 1
    if analysis.reading == "undecided":
        is_within = analysis.effect.ratio <= 1 + Fraction(*analysis.rule.gate)
        return needs_quiet(analysis) and is_within and not load_may_ease
    if analysis.gate != "undecided" or analysis.rule.uncounted:
        return True
    may_get_room = not analysis.in_lockstep and is_clear(analysis.effect.ratio, analysis.overload)
    return not (load_may_ease or may_get_room)


def is_clear(ratio: float, load: Fraction | None) -> bool:
    """Whether a ratio of wall times shows a gain, whatever this load has hidden."""
    worst = without_load(ratio, load or Fraction(0))
    return worst is not None and worst < _CLEAR


def needs_quiet(analysis: Analysis) -> bool:
    """Whether the two clocks for work under load are on different sides of the gate's limit."""
    if analysis.rule.gate is None:
        return False
    return {one.gate(analysis.rule) for one in analysis.clocks} == {"passed", "failed"}


def shows_nothing(analysis: Analysis, seconds: float) -> bool:
    """Whether a comparison without a gate has no sign of a difference, and has ruled out a big one.

    On a noisy machine, it would take many times as long to call the two sides equivalent.
    """
    (ratio, interval), precision = analysis.effect, Fraction(*analysis.rule.precision)
    if analysis.rule.gate or not interval or seconds < _PATIENCE_SECONDS or precision < PRECISION:
        return False
    is_small = max(abs(end - 1) for end in interval) <= _ROUGHLY
    is_centred = all(abs(x - 1) <= precision for x in (ratio, analysis.typical or ratio))
    return is_small and is_centred


def half_width(estimate: Estimate) -> float:
    low, high = estimate.interval or (0.0, math.inf)
    return (high - low) / 2


def shortfall(analysis: Analysis) -> float:
    """How many times too wide the interval is for the precision, or a tenth of a large effect."""
    goal = max(float(Fraction(*analysis.rule.precision)), abs(analysis.effect.ratio - 1) / 10)
    return half_width(analysis.effect) / goal


def gate_shortfall(analysis: Analysis) -> float:
    """How many times too wide the interval is to leave out the limit, if the ratio stays."""
    assert analysis.rule.gate
    ratio, limit = analysis.effect.ratio, 1 + float(Fraction(*analysis.rule.gate))
    interval = (analysis.effect if ratio < limit else analysis.sure).interval
    if interval is None or ratio == limit:
        return math.inf
    return (interval[1 if ratio < limit else 0] - ratio) / (limit - ratio)


def seconds_needed(analysis: Analysis, seconds: float) -> float:
    """In all, for rounds that have taken `seconds` so far. A width falls as the root of time."""
    times = gate_shortfall(analysis) if analysis.rule.gate else shortfall(analysis)
    return seconds * max(times, 1) * max(times, 1)


def soonest(analysis: Analysis, seconds: float) -> float:
    """As `seconds_needed`, but a gate's ratio is not held against it while it may be all noise."""
    (ratio, interval), gate = analysis.effect, analysis.rule.gate
    if not (gate and interval and interval[0] <= 1 < ratio):
        return seconds_needed(analysis, seconds)
    times = max((interval[1] - ratio) / float(Fraction(*gate)), 1)
    return seconds * times * times
