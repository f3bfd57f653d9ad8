"""Checks on what the machine did during a series. They spoil absolute figures, not paired ones."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from evidence_verify.format import nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import Op, Outcome, one_series, undefined
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.exact import Array
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import Proportion, median
from evidence_verify.report.notes import note

LOAD = Fraction(1, 10)
DRIFT = Fraction(1, 20)
QUOTA = "quota"  # ends the name of a condition with the part of `foreign` that a CPU quota withheld


class QuietParams(nodes.Model):
    foreign: nodes.Name
    capacity: nodes.Name
    at_most: Proportion


class SteadyParams(nodes.Model):
    clock: nodes.Name
    throttled: nodes.Name | None
    at_most: Proportion


def foreign_load(series: Entry, params: QuietParams) -> Fraction:
    foreign, capacity = (series.condition(name) for name in (params.foreign, params.capacity))
    if not units.same(foreign.unit, capacity.unit):
        raise InputError("mixed units in foreign time and capacity", "unit-mismatch")
    used, available = (Samples(given.values).sums[0] for given in (foreign, capacity))
    if available <= 0:
        raise undefined("the capacity is not above zero")
    return max(Fraction(used, available), Fraction(0))


def is_mostly_quota(series: Entry, params: QuietParams) -> bool:
    """It chooses only the words, and no value depends on it."""
    name = f"{params.foreign}/{QUOTA}"
    parts = [one for one in series.inputs if one.load and getattr(one.node, "name", "") == name]
    if len(parts) != 1:
        return False
    withheld, whole = (
        Samples(x.values).sums[0] for x in (*parts, series.condition(params.foreign))
    )
    return 2 * withheld > max(whole, 0)


def _quiet(operands: Sequence[Entry], params: QuietParams) -> Outcome:
    load = foreign_load(series := one_series(operands), params)
    limit = Fraction(*params.at_most)
    outcome = _bounded(series, "load from other programs", load, limit, LOAD)
    if is_mostly_quota(series, params):
        return outcome._replace(detail=note("quota-reading", load, limit))
    return outcome


def levels(values: Array) -> list[Fraction]:
    """Medians of thirds follow a ramp or a long dip, and ignore jitter."""
    cuts = sorted({len(values) * i // 3 for i in range(4)})
    return [Fraction(median(Samples(values[a:b]))) for a, b in pairwise(cuts)]


def _steady(operands: Sequence[Entry], params: SteadyParams) -> Outcome:
    series = one_series(operands)
    clock = series.condition(params.clock).values
    if clock.min() <= 0:
        raise undefined("a clock rate is not above zero")
    thirds = levels(clock)
    drift = 1 - min(thirds) / max(thirds)
    outcome = _bounded(series, "clock drift", drift, Fraction(*params.at_most), DRIFT)
    if params.throttled and series.condition(params.throttled).values.any():
        return outcome._replace(value=False, detail=note("throttled", outcome.detail))
    return outcome


def _bounded(
    series: Entry, what: str, found: Fraction, limit: Fraction, default: Fraction
) -> Outcome:
    looser = note("loosened-guard", what, limit, default)
    detail = note("guard-reading", what, found, limit)
    return Outcome(found <= limit, "", series.samples, detail, (looser,) if limit > default else ())


GUARDS = {
    "quiet": Op(_quiet, QuietParams, lambda _: "the load guard", guard=True),
    "steady": Op(_steady, SteadyParams, lambda _: "the clock guard", guard=True),
}
