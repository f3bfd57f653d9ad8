"""Several comparisons as one: their geometric mean, and the gate of a whole suite.

The mean is taken round by round, over the rounds that all the comparisons have. It is then read as
one comparison is: its interval is widened by the distance of its own control from 1.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import NoParams, Op, Outcome, as_series, fewest, undefined
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import Proportion, median
from evidence_verify.ops.timing import comparison, pairs
from evidence_verify.ops.timing.pairs import Estimate, Gate, Verdict

ROLE = "suite"
Status = Literal[
    "compared", "new", "fixed", "skipped", "removed", "newly skipped", "changed", "failing",
    "hanging", "crashing",
]  # fmt: skip
FAILING: frozenset[Status] = frozenset({"failing", "hanging", "crashing"})
CHANGED: frozenset[Status] = frozenset({"removed", "newly skipped", "changed"})
_SPEEDUPS = {"speedup": "ratio", "speedup_low": "high", "speedup_high": "low"}


class PartParams(nodes.Model):
    part: Literal[
        "ratio", "low", "high", "control", "control_low", "control_high", "speedup", "speedup_low",
        "speedup_high",
    ] = "ratio"  # fmt: skip


class Listed(nodes.Model):
    benchmark: nodes.Name
    status: Status
    why: str


class Listing(nodes.Model):
    """The facts of a run of a suite: every benchmark that either revision has."""

    benchmarks: list[Listed]
    gate: Proportion | None  # the limit of a benchmark that has none of its own
    allow_changed: bool
    baseline: str  # commits
    candidate: str
    parents: list[str]  # of the candidate


class Mean(NamedTuple):
    effect: Estimate  # widened
    control: Estimate
    rounds: int
    verdict: Verdict


def mean_of(candidates: Sequence[Entry]) -> Mean:
    if len({one.id for one in candidates}) < len(candidates):
        raise InputError("the same comparison twice would count twice", "bad-inputs")
    found = [comparison.analysis_of(as_series(one)) for one in candidates]
    rule = found[0].rule
    if any(
        (one.rule.confidence, one.rule.precision) != (rule.confidence, rule.precision)
        for one in found
    ):
        raise InputError("the comparisons differ in confidence or precision", "bad-inputs")
    rounds, confidence = fewest(candidates), Fraction(*rule.confidence)
    arms = [comparison.arms_of(one, own.rule) for one, own in zip(candidates, found, strict=True)]
    with np.errstate(all="ignore"):
        effects = [((a.candidate + a.again) / (a.baseline + a.control))[:rounds] for a in arms]
        controls = [(a.control / a.baseline)[:rounds] for a in arms]
    control = _estimate(controls, confidence)
    effect = comparison.widened(_estimate(effects, confidence), control)
    refused = any(one.wrong_output or one.control_state == "failed" for one in found)
    return Mean(effect, control, rounds, "inconclusive" if refused else effect.verdict(rule))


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


def listing_of(facts: Entry) -> Listing:
    if facts.role != ROLE or not isinstance(facts.node, nodes.Facts):
        raise InputError(f"its first input must have the role {ROLE!r}", "bad-inputs")
    try:
        return nodes.validate(Listing, facts.node.facts, ROLE)
    except EvidenceError as error:
        raise InputError(str(error), "bad-inputs") from None


def compared_in(listing: Listing, candidates: Sequence[Entry]) -> dict[str, Entry]:
    """Each compared benchmark's series. None can be left out, and no other put in its place."""
    names = [one.benchmark for one in listing.benchmarks if one.status == "compared"]
    stated = [method(as_series(one)).get("benchmark") for one in candidates]
    distinct = {one.benchmark for one in listing.benchmarks}
    if names != stated or len(distinct) < len(listing.benchmarks):
        raise InputError("the series are not those of the benchmarks listed", "bad-inputs")
    return dict(zip(names, candidates, strict=True))


def gate_without_times(status: Status, listing: Listing) -> Gate | None:
    """What a benchmark that was not compared does to the gate. None: nothing."""
    if status in FAILING:
        return "failed"
    return "undecided" if status in CHANGED and not listing.allow_changed else None


def gate_of(listing: Listing, candidates: Sequence[Entry]) -> Gate:
    compared = compared_in(listing, candidates)
    if listing.gate is None:
        raise undefined("the suite has no gate")
    statuses = {one.status for one in listing.benchmarks}
    gates = {comparison.analysis_of(one).gate for one in compared.values()}
    gates.update(filter(None, (gate_without_times(status, listing) for status in statuses)))
    if not compared and statuses != {"new"} and not listing.allow_changed:
        gates.add("undecided")  # a gate that looked at nothing has not passed
    return "failed" if "failed" in gates else "undecided" if "undecided" in gates else "passed"


def _part(operands: Sequence[Entry], params: PartParams) -> Outcome:
    found = mean_of(operands)
    parts = {"ratio": found.effect.ratio, "control": found.control.ratio}
    if found.effect.interval and found.control.interval:
        parts["low"], parts["high"] = found.effect.interval
        parts["control_low"], parts["control_high"] = found.control.interval
    if (value := parts.get(_SPEEDUPS.get(params.part, params.part))) is None:
        raise undefined(f"{found.rounds} rounds are too few for an interval")
    if params.part in _SPEEDUPS:
        if not value:
            raise undefined("the interval reaches zero, so the speed-up has no upper end")
        value = exact.rounded(*reversed(value.as_integer_ratio()))
    return Outcome(value, "", found.rounds)


def _verdict(operands: Sequence[Entry], _: NoParams) -> Outcome:
    found = mean_of(operands)
    return Outcome(found.verdict, "", found.rounds)


def _gate(operands: Sequence[Entry], _: NoParams) -> Outcome:
    facts, *candidates = operands
    return Outcome(gate_of(listing_of(facts), candidates), "", fewest(candidates))


SUITES = {
    "suite": Op(_part, PartParams, paired=True, weight=24),
    "suite_verdict": Op(_verdict, paired=True, weight=24),
    "suite_gate": Op(_gate, paired=True, weight=20),
}
