"""What all the rules for comparisons share: finding the arms, the interval, and reading it.

Each of their ops takes the candidate's series alone. The other arms and every threshold are found
from that series' side, through its policy, so none can be chosen after the samples are in.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator

from evidence_verify.format import limits, nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import undefined, validated
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import Proportion, median
from evidence_verify.report.notes import Note, note

Verdict = Literal["faster", "slower", "equivalent", "inconclusive"]
Gate = Literal["passed", "failed", "undecided"]
PRECISION = BAND = Fraction(1, 200)
CONFIDENCE = Fraction(19, 20)


def _uncertain(q: list[int]) -> list[int]:
    if q[0] == q[1]:
        raise ValueError("must be below 1")
    return q


class Thresholds(nodes.Model):
    baseline: nodes.Name
    precision: Proportion
    confidence: Annotated[Proportion, AfterValidator(_uncertain)]
    band: Proportion
    widen: bool  # whether the band grows with what is being asked
    gate: Proportion | None
    instrument: nodes.Name
    run: nodes.Name


Params = TypeVar("Params", bound=Thresholds)


class Estimate(NamedTuple):
    ratio: float
    interval: tuple[float, float] | None  # None: too few pairs

    def verdict(self, rule: Thresholds) -> Verdict:
        if self.interval is None:
            return "inconclusive"
        low, high = map(change, self.interval)
        effect, precision = change(self.ratio), Fraction(*rule.precision)
        if -precision <= low and high <= precision:
            return "equivalent"
        if low > 0 and effect > precision:
            return "slower"
        return "faster" if high < 0 and effect < -precision else "inconclusive"

    def gate(self, rule: Thresholds) -> Gate:
        if rule.gate is None:
            raise undefined("the policy sets no gate")
        if self.interval is None:
            return "undecided"
        low, high = map(change, self.interval)
        allowed = Fraction(*rule.gate)
        return "failed" if low > allowed else "passed" if high <= allowed else "undecided"


def parts(effect: Estimate, control: Estimate) -> dict[str, float]:
    """By the names that ops give them. An end of no interval is left out."""
    found = {"ratio": effect.ratio, "control": control.ratio}
    if effect.interval:
        found["low"], found["high"] = effect.interval
    if control.interval:
        found["control_low"], found["control_high"] = control.interval
    return found


def change(ratio: float) -> Fraction:
    return Fraction(ratio) - 1


@lru_cache(maxsize=256)
def rank(pairs: int, confidence: Fraction) -> int | None:
    """How many ratios lie outside the interval on each side; None if even 0 is too many.

    If m is the true median, the number k of n ratios below it is binomial, and
    2**n / ((n + 1) C(n, k)) is a martingale with mean 1. The chance that it ever reaches 1/alpha is
    at most alpha (Ville's inequality), so the interval holds at every n at once, however often one
    looks and whenever one stops.
    """
    bound = (1 - confidence) * 2**pairs // (pairs + 1)
    ways = math.comb(pairs, pairs // 2)
    for k in range(pairs // 2, -1, -1):
        if ways <= bound:
            return min(k, (pairs - 1) // 2)
        ways = ways * k // (pairs - k + 1)
    return None


def estimate(times: exact.Array, baseline: exact.Array, confidence: Fraction) -> Estimate:
    with np.errstate(all="ignore"):
        ratios = Samples(times / baseline)
    if min(times.min(), baseline.min()) <= 0 or not np.isfinite(ratios.ordered[-1]):
        raise undefined("paired times must be above zero, with finite ratios")
    k = rank(len(ratios), confidence)
    ends = None if k is None else (ratios.ordered.item(k), ratios.ordered.item(-1 - k))
    return Estimate(median(ratios), ends)


def required(series: Entry, op: str) -> list[nodes.Requirement]:
    return [wanted for given in series.inputs for wanted in given.requirements if wanted.op == op]


def rule_of(candidate: Entry, op: str, model: type[Params]) -> Params:
    """The params of the one check `op` that the candidate's policies require."""
    if len(rules := required(candidate, op)) != 1:
        raise InputError(
            f"{candidate.label} was not measured in pairs under one A/A rule", "bad-inputs"
        )
    return validated(model, rules[0].params, "bad-params")


def arms_of(candidate: Entry, others: Sequence[str], unit: str | None = None) -> list[exact.Array]:
    """The candidate's samples, and then those of its conditions that have these names.

    The conditions are in this `unit`, or by default in the candidate's.
    """
    arms = [candidate, *map(candidate.condition, others)]
    rounds = [{given.id for given in arm.inputs if given.role == "rounds"} for arm in arms]
    alike = all(
        (arm.samples, arm.source) == (candidate.samples, candidate.source)
        and units.same(arm.unit, candidate.unit if unit is None else unit)
        for arm in arms[1:]
    )
    if not alike or not set.intersection(*rounds) or len(set(others)) < len(others):
        raise InputError("candidate, baseline and control are not of the same rounds", "bad-inputs")
    if candidate.samples > limits.ROUNDS:
        raise InputError(f"a comparison has at most {limits.ROUNDS} rounds", "too-large")
    return [arm.values for arm in arms]


def loosened(rule: Thresholds) -> Iterator[Note]:
    for what, given, default, sign in (
        ("an A/A band", rule.band, BAND, 1),
        ("a precision", rule.precision, PRECISION, 1),
        ("a confidence", rule.confidence, CONFIDENCE, -1),
    ):
        if sign * Fraction(*given) > sign * default:
            yield note("loosened-rule", what, Fraction(*given), default)
