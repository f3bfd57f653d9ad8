"""The ops that compare a figure which is no time, such as peak memory, and gate a suite by it."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from pydantic import Field

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import (
    NoParams,
    Op,
    Outcome,
    as_series,
    fewest,
    one_series,
    undefined,
    validated,
)
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.exact import Array
from evidence_verify.ops.statistics import Proportion
from evidence_verify.ops.timing import suites, totals
from evidence_verify.ops.timing.pairs import Gate

ROLE = "size"
VALUES = 6  # of each side, which by chance lie apart from the other's once in 462 times
_NOISE = Fraction(1, 200)  # of a figure that varies
Direction = Literal["higher", "lower", "the same", "no clear change"]


class Rule(nodes.Model):
    baseline: nodes.Name
    floor: int = Field(ge=0)  # a difference up to this, in the series' unit, counts for nothing
    precision: Proportion  # nor is a smaller share called a change
    gate: Proportion | None
    uncounted: bool  # the calls may not have done the work that was meant


class Range(NamedTuple):
    """A side's middle value, and the two between which its median is all but sure to lie."""

    low: Fraction
    middle: Fraction
    high: Fraction
    values: int
    is_constant: bool

    @classmethod
    def of(cls, ordered: Array) -> "Range":
        count = len(ordered)
        outer = max(count - math.isqrt(6 * count), 0) // 2
        ranks = outer, (count - 1) // 2, count - 1 - outer
        low, middle, high = (Fraction(ordered.item(rank)) for rank in ranks)
        return cls(low, middle, high, count, bool(ordered[0] == ordered[-1]))


class Sizes(NamedTuple):
    rule: Rule
    before: Range
    after: Range

    def differ_by(self, share: Fraction) -> bool:
        old, new = self.before.middle, self.after.middle
        return abs(new - old) > self._allowed(old, share)

    def _allowed(self, figure: Fraction, share: Fraction) -> Fraction:
        return max(Fraction(self.rule.floor), share * abs(figure))

    @property
    def are_apart(self) -> bool:
        old, new = self.before, self.after
        count = min(old.values, new.values)
        if old.is_constant and new.is_constant and count > 1:
            return True
        are_disjoint = new.low > old.high or new.high < old.low
        return count >= VALUES and are_disjoint and self.differ_by(_NOISE)

    @property
    def direction(self) -> Direction:
        old, new = self.before, self.after
        if self.are_apart and self.differ_by(Fraction(*self.rule.precision)):
            return "higher" if new.middle > old.middle else "lower"
        is_same = old.is_constant and new.is_constant and old.middle == new.middle
        return "the same" if is_same else "no clear change"

    @property
    def gate(self) -> Gate:
        if self.rule.gate is None:
            raise undefined("the comparison has no limit on its size")
        limit, old, new = Fraction(*self.rule.gate), self.before, self.after
        middle, high = (x + self._allowed(x, limit) for x in (old.middle, old.high))
        if new.middle > middle:
            return "failed" if self.are_apart else "undecided"
        return "undecided" if new.high > high or self.rule.uncounted else "passed"


def sizes_of(candidate: Entry) -> Sizes:
    found = [given.node for given in as_series(candidate).inputs if given.role == ROLE]
    if len(found) != 1 or not isinstance(found[0], nodes.Facts):
        raise InputError(f"{candidate.label} needs one input with the role {ROLE!r}", "bad-inputs")
    rule = validated(Rule, found[0].facts, "bad-inputs")
    baseline = candidate.condition(rule.baseline)
    if baseline.unit != candidate.unit:
        raise InputError(f"{candidate.label} and its baseline differ in unit", "bad-inputs")
    assert baseline.load and candidate.load
    return Sizes(rule, Range.of(baseline.load().ordered), Range.of(candidate.load().ordered))


def _verdict(operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(sizes_of(one_series(operands)).direction, "", fewest(operands))


def _gate(operands: Sequence[Entry], _: NoParams) -> Outcome:
    return Outcome(sizes_of(one_series(operands)).gate, "", fewest(operands))


def _suite_gate(operands: Sequence[Entry], _: NoParams) -> Outcome:
    """Its inputs are the listing, the times of each compared benchmark, and then the sizes."""
    listing = suites.listing_of(operands[0])
    statuses = [one.status for one in listing.benchmarks]
    end = 1 + statuses.count("compared")
    timed, sized = suites.compared_in(listing, operands[1:end]), operands[end:]
    found = [sizes_of(one) for one in sized]
    gates = {one.gate for one in found}
    gates.update(filter(None, (suites.gate_without_times(one, listing) for one in statuses)))
    if listing.gate:
        gates.update(totals.analysis_of(one).bounded().gate for one in timed.values())
    names = (method(one).get("benchmark") for one in sized)
    if timed.keys() - {name for name in names if isinstance(name, str)}:
        gates.add("undecided")
    is_blind = not (timed if listing.gate else sized)
    if is_blind and {*statuses} != {"new"} and not listing.allow_changed:
        gates.add("undecided")
    worst = next((one for one in ("failed", "undecided") if one in gates), "passed")
    return Outcome(worst, "", fewest(operands))


SIZES = {
    "size_verdict": Op(_verdict, paired=True),
    "size_gate": Op(_gate, paired=True),
    "size_suite_gate": Op(_suite_gate, paired=True, weight=20),
}
