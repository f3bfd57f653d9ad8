"""The second rule for comparisons, by which the archives of version 0.2 are still read.

A round ran the baseline twice and the candidate twice. Its ratio is the candidate's two runs over
the baseline's two, and its control is the baseline's second run over its first. The effect is the
median ratio, and its interval is widened on both sides by the distance of the control from 1.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.ops import exact
from evidence_verify.ops.base import undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import analysis, pairs
from evidence_verify.ops.timing.analysis import Analysis
from evidence_verify.ops.timing.pairs import Estimate, change

CONTROL = "comparison_control"


class Rule(analysis.Setting):
    control: nodes.Name  # the baseline's second run
    again: nodes.Name  # the candidate's


class Arms(NamedTuple):
    """Times by round, on the rule's clock."""

    candidate: exact.Array
    again: exact.Array
    baseline: exact.Array
    control: exact.Array


def widened(effect: Estimate, control: Estimate) -> Estimate:
    ratio, interval = effect
    if interval:
        error = abs(change(control.ratio))
        ends = max(Fraction(interval[0]) - error, Fraction(0)), Fraction(interval[1]) + error
        low, high = (exact.rounded(end.numerator, end.denominator) for end in ends)
        interval = low, high
    return Estimate(ratio, interval)


def arms_of(candidate: Entry) -> Arms:
    rule = pairs.rule_of(candidate, CONTROL, Rule)
    return Arms(*pairs.arms_of(candidate, [rule.again, rule.baseline, rule.control]))


def analysis_of(candidate: Entry) -> Analysis:
    rule, arms = pairs.rule_of(candidate, CONTROL, Rule), arms_of(candidate)
    wrong, overload = analysis.has_wrong_output(candidate), analysis.overload_of(candidate)
    if min(arm.min() for arm in arms) <= 0:
        raise undefined("paired times must be above zero, with finite ratios")
    with np.errstate(all="ignore"):
        sums = arms.candidate + arms.again, arms.baseline + arms.control
    if not np.isfinite(sums).all():
        raise undefined("the sum of two paired times is not finite")
    confidence = Fraction(*rule.confidence)
    effect = pairs.estimate(*sums, confidence)
    control = pairs.estimate(arms.control, arms.baseline, confidence)
    effect = widened(effect, control)
    return Analysis(
        rule=rule,
        effect=effect,
        sure=effect,
        control=control,
        overload=overload,
        wrong_output=wrong,
    )


COMPARISON = analysis.ops("comparison", Rule, analysis_of)
