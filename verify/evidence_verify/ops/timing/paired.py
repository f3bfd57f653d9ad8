"""The first rule for comparisons, by which the archives of version 0.1 are still read.

It uses one pair of each round, and holds the control's point estimate to the band. New comparisons
are recorded under the rule in `totals`.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import NoParams, Op, Outcome, one_series, undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import pairs
from evidence_verify.ops.timing.pairs import Estimate, Gate, Verdict, change
from evidence_verify.report.notes import note


class ControlParams(pairs.Thresholds):
    control: nodes.Name


class PairedParams(nodes.Model):
    part: Literal["ratio", "low", "high", "control", "band"] = "ratio"


class Analysis(NamedTuple):
    effect: Estimate
    control: Estimate
    rule: ControlParams

    @property
    def band(self) -> Fraction:
        tenth = abs(change(self.effect.ratio)) / 10 if self.rule.widen else Fraction(0)
        return max(Fraction(*self.rule.band), tenth)

    @property
    def control_holds(self) -> bool:
        return abs(change(self.control.ratio)) <= self.band

    @property
    def verdict(self) -> Verdict:
        return self.effect.verdict(self.rule) if self.control_holds else "inconclusive"

    @property
    def gate(self) -> Gate:
        reading = self.effect.gate(self.rule)
        return reading if self.control_holds else "undecided"


def analysis_of(candidate: Entry) -> Analysis:
    rule = pairs.rule_of(candidate, "aa_control", ControlParams)
    times, baseline, control = pairs.arms_of(candidate, [rule.baseline, rule.control])
    confidence = Fraction(*rule.confidence)
    effect, itself = (pairs.estimate(arm, baseline, confidence) for arm in (times, control))
    return Analysis(effect, itself, rule)


def _control(operands: Sequence[Entry], rule: ControlParams) -> Outcome:
    found = analysis_of(candidate := one_series(operands))
    if found.rule != rule:
        raise InputError("its params are not those of the series' policy", "bad-params")
    code = "control-held" if found.control_holds else "control-failed"
    detail = note(code, "the baseline", found.control.ratio, found.band)
    return Outcome(found.control_holds, "", candidate.samples, detail, (*pairs.loosened(rule),))


def _paired(operands: Sequence[Entry], params: PairedParams) -> Outcome:
    found = analysis_of(candidate := one_series(operands))
    parts = {**pairs.parts(found.effect, found.control), "band": float(found.band)}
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
