"""Several comparisons as one: the geometric mean of their ratios.

Under the second rule it is taken round by round, over the rounds that all the comparisons have.
Under the third it is the mean of their ratios of totals, and its doubt is taken block by block.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from evidence_verify.format.errors import InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import as_series, fewest, undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import median
from evidence_verify.ops.timing import blocks, comparison, pairs, totals
from evidence_verify.ops.timing.analysis import Analysis
from evidence_verify.ops.timing.blocks import Blocks, finite, geometric_mean
from evidence_verify.ops.timing.pairs import Estimate, Verdict


class Mean(NamedTuple):
    effect: Estimate  # widened
    control: Estimate
    rounds: int
    verdict: Verdict


def of_totals(candidates: Sequence[Entry]) -> Mean:
    found, rounds = _analyses(candidates, totals.analysis_of), fewest(candidates)
    if len(found) == 1:
        return Mean(found[0].effect, found[0].control, rounds, found[0].verdict)
    ratio = geometric_mean(one.effect.ratio for one in found)
    control = Estimate(geometric_mean(one.control.ratio for one in found), None)
    if len(ends := [one.control.interval for one in found if one.control.interval]) == len(found):
        lows, highs = zip(*ends, strict=True)
        control = Estimate(control.ratio, (geometric_mean(lows), geometric_mean(highs)))

    count = min(rounds, blocks.MOST)
    residuals, shares = np.zeros(count), np.zeros(count)
    with np.errstate(all="ignore"):
        for candidate in candidates:
            summed = Blocks.of(*totals.times_of(candidate)[0][:2], count)
            residuals += summed.beyond(summed.ratio) / summed.ratio
            shares += summed.baseline
        finite(float(np.abs(residuals).max()))  # also where the blocks are too few to be read
        error = 1 - Fraction(*found[0].rule.confidence)
        reach = blocks.reach(residuals / len(found), shares / len(found), error)
    effect = Estimate(ratio, None)
    if reach:
        low, high = ratio * (1 - reach[0]), finite(ratio * (1 + reach[1]))
        effect = Estimate(ratio, totals.widened(low, high, abs(control.ratio - 1)))
    return Mean(effect, control, rounds, _verdict(effect, found))


def of_rounds(candidates: Sequence[Entry]) -> Mean:
    found = _analyses(candidates, comparison.analysis_of)
    rounds, confidence = fewest(candidates), Fraction(*found[0].rule.confidence)
    arms = [comparison.arms_of(one) for one in candidates]
    with np.errstate(all="ignore"):
        effects = [((a.candidate + a.again) / (a.baseline + a.control))[:rounds] for a in arms]
        controls = [(a.control / a.baseline)[:rounds] for a in arms]
    control = _estimate(controls, confidence)
    effect = comparison.widened(_estimate(effects, confidence), control)
    return Mean(effect, control, rounds, _verdict(effect, found))


def _analyses(
    candidates: Sequence[Entry], analysis_of: Callable[[Entry], Analysis]
) -> list[Analysis]:
    if len({one.id for one in candidates}) < len(candidates):
        raise InputError("the same comparison twice would count twice", "bad-inputs")
    found = [analysis_of(as_series(one)) for one in candidates]
    if len({(*one.rule.confidence, *one.rule.precision) for one in found}) > 1:
        raise InputError("the comparisons differ in confidence or precision", "bad-inputs")
    return found


def _verdict(effect: Estimate, found: Sequence[Analysis]) -> Verdict:
    refused = any(one.wrong_output or one.control_state == "failed" for one in found)
    return "inconclusive" if refused else effect.verdict(found[0].rule)


def _estimate(ratios: Sequence[exact.Array], confidence: Fraction) -> Estimate:
    """Of the rounds' geometric means. A root keeps order, so only those that are read are taken."""
    count, rounds = len(ratios), len(ratios[0])
    fractions, exponents = np.ones(rounds), np.zeros(rounds, np.int64)
    for factors in ratios:  # as IEEE-754 multiplies, but with an exponent that cannot overflow
        fraction, exponent = np.frexp(factors)
        fractions, carry = np.frexp(fractions * fraction)
        exponents += exponent + carry
    order = np.lexsort((fractions, exponents))
    if fractions.min() <= 0 or np.abs(exponents).max() > 1000 * count:
        raise undefined("a geometric mean is too far from 1")

    def root(rank: int) -> float:
        whole, rest = divmod(int(exponents[order[rank]]), count)
        factors = [math.ldexp(1, whole + (i < rest)) for i in range(count)]  # of the same product
        factors[0] *= fractions[order[rank]]
        return exact.geometric_mean(np.sort(factors))

    middle = median(Samples(np.array([*map(root, {(rounds - 1) // 2, rounds // 2})])))
    k = pairs.rank(rounds, confidence)
    return Estimate(middle, None if k is None else (root(k), root(-1 - k)))
