"""Comparisons by randomised pairs, and the A/A control that judges their instrument.

Each op takes the candidate's series alone. Its baseline, its control and every threshold are found
from that series' side, through its policy, so none can be chosen after the samples are in.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import AfterValidator, ValidationError

from evidence_verify.format import limits, nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import first_problem
from evidence_verify.ops import exact
from evidence_verify.ops.base import NoParams, Op, Outcome, one_series, undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import Proportion, median
from evidence_verify.report.notes import note

Verdict = Literal["faster", "slower", "equivalent", "inconclusive"]
Gate = Literal["passed", "failed", "undecided"]
PRECISION = BAND = Fraction(1, 200)
CONFIDENCE = Fraction(19, 20)


def _uncertain(q: list[int]) -> list[int]:
    if q[0] == q[1]:
        raise ValueError("must be below 1")
    return q


class ControlParams(nodes.Model):
    baseline: nodes.Name
    control: nodes.Name
    precision: Proportion
    confidence: Annotated[Proportion, AfterValidator(_uncertain)]
    band: Proportion
    widen: bool  # to a tenth of the effect
    gate: Proportion | None
    instrument: nodes.Name
    run: nodes.Name


class PairedParams(nodes.Model):
    part: Literal["ratio", "low", "high", "control", "band"] = "ratio"


class Estimate(NamedTuple):
    ratio: float
    interval: tuple[float, float] | None  # None: too few pairs


class Analysis(NamedTuple):
    effect: Estimate
    control: Estimate
    rule: ControlParams

    @property
    def band(self) -> Fraction:
        tenth = abs(_off(self.effect.ratio)) / 10 if self.rule.widen else Fraction(0)
        return max(Fraction(*self.rule.band), tenth)

    @property
    def control_holds(self) -> bool:
        return abs(_off(self.control.ratio)) <= self.band

    @property
    def reading(self) -> Verdict:
        """What the pairs say, whatever the control says."""
        if self.effect.interval is None:
            return "inconclusive"
        low, high = map(_off, self.effect.interval)
        effect, precision = _off(self.effect.ratio), Fraction(*self.rule.precision)
        if -precision <= low and high <= precision:
            return "equivalent"
        if low > 0 and effect > precision:
            return "slower"
        return "faster" if high < 0 and effect < -precision else "inconclusive"

    @property
    def verdict(self) -> Verdict:
        return self.reading if self.control_holds else "inconclusive"

    @property
    def gate_reading(self) -> Gate:
        if self.rule.gate is None:
            raise undefined("the policy sets no gate")
        if self.effect.interval is None:
            return "undecided"
        low, high = map(_off, self.effect.interval)
        allowed = Fraction(*self.rule.gate)
        return "failed" if low > allowed else "passed" if high <= allowed else "undecided"

    @property
    def gate(self) -> Gate:
        reading = self.gate_reading
        return reading if self.control_holds else "undecided"


def _off(ratio: float) -> Fraction:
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


def analyse(
    candidate: exact.Array, baseline: exact.Array, control: exact.Array, rule: ControlParams
) -> Analysis:
    confidence = Fraction(*rule.confidence)
    effect, itself = (estimate(times, baseline, confidence) for times in (candidate, control))
    return Analysis(effect, itself, rule)


def analysis_of(candidate: Entry) -> Analysis:
    rules = [r for given in candidate.inputs for r in given.requirements if r.op == "aa_control"]
    if len(rules) != 1:
        raise InputError(
            f"{candidate.label} was not measured in pairs under one A/A rule", "bad-inputs"
        )
    try:
        rule = ControlParams.model_validate(rules[0].params)
    except ValidationError as error:
        raise InputError(first_problem(error), "bad-params") from None
    arms = [candidate, candidate.condition(rule.baseline), candidate.condition(rule.control)]
    rounds = [{given.id for given in arm.inputs if given.role == "rounds"} for arm in arms]
    alike = all(
        (arm.samples, arm.source) == (candidate.samples, candidate.source)
        and units.same(arm.unit, candidate.unit)
        for arm in arms
    )
    if not alike or not set.intersection(*rounds) or rule.baseline == rule.control:
        raise InputError("candidate, baseline and control are not of the same rounds", "bad-inputs")
    if candidate.samples > limits.ROUNDS:
        raise InputError(f"a comparison has at most {limits.ROUNDS} rounds", "too-large")
    times, baseline, control = (arm.values for arm in arms)
    return analyse(times, baseline, control, rule)


def _control(operands: Sequence[Entry], rule: ControlParams) -> Outcome:
    found = analysis_of(candidate := one_series(operands))
    if found.rule != rule:
        raise InputError("its params are not those of the series' policy", "bad-params")
    looser = [
        note("loosened-rule", what, Fraction(*given), default)
        for what, given, default, sign in (
            ("an A/A band", rule.band, BAND, 1),
            ("a precision", rule.precision, PRECISION, 1),
            ("a confidence", rule.confidence, CONFIDENCE, -1),
        )
        if sign * Fraction(*given) > sign * default
    ]
    code = "control-held" if found.control_holds else "control-failed"
    detail = note(code, found.control.ratio, found.band)
    return Outcome(found.control_holds, "", candidate.samples, detail, (*looser,))


def _paired(operands: Sequence[Entry], params: PairedParams) -> Outcome:
    found = analysis_of(candidate := one_series(operands))
    parts = {"ratio": found.effect.ratio, "control": found.control.ratio, "band": float(found.band)}
    if found.effect.interval:
        parts["low"], parts["high"] = found.effect.interval
    if params.part not in parts:
        raise undefined(f"{candidate.samples} pairs are too few for an interval")
    return Outcome(parts[params.part], "", candidate.samples)


def _verdict(operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(analysis_of(one_series(operands)).verdict, "", operands[0].samples)


def _gate(operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(analysis_of(one_series(operands)).gate, "", operands[0].samples)


PAIRED = {
    "aa_control": Op(_control, ControlParams, lambda _: "the A/A control", paired=True, weight=20),
    "paired": Op(_paired, PairedParams, paired=True, weight=20),
    "verdict": Op(_verdict, paired=True, weight=20),
    "gate": Op(_gate, paired=True, weight=20),
}
