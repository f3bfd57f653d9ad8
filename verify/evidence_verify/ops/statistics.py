"""Statistics over pooled series, or over other results. Each is exact and rounded once."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field

from evidence_verify.format import limits, nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import NoParams, Op, Outcome, expect_distinct, number, undefined
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.ops.exact import ONE, rounded
from evidence_verify.ops.samples import Samples


def _proper(q: list[int]) -> list[int]:
    if not 0 <= q[0] <= q[1] or math.gcd(*q) != 1:
        raise ValueError("must be a fraction from 0 to 1, in lowest terms")
    return q


Proportion = Annotated[list[int], Field(min_length=2, max_length=2), AfterValidator(_proper)]


class QuantileParams(nodes.Model):
    q: Proportion
    method: Literal["linear", "nearest_rank"] = "linear"


def pool(operands: Sequence[Entry]) -> tuple[Samples, int]:
    """The numbers that a statistic sees, and how many samples stand behind them."""
    first = operands[0]
    if first.load and len(operands) == 1:
        return first.load(), first.samples
    expect_distinct(operands)
    loads = [operand.load for operand in operands if operand.load]
    if loads and len(loads) < len(operands):
        raise InputError("it takes either series or results, not a mix of both", "bad-inputs")
    numbers = [] if loads else [number(operand) for operand in operands]
    for operand in operands:
        if not units.same(first.unit, operand.unit):
            raise InputError(
                f"mixed units: {first.label} is in {units.describe(first.unit)}, "
                f"{operand.label} in {units.describe(operand.unit)}",
                "unit-mismatch",
            )
    total = sum(operand.samples for operand in operands)
    if not loads:
        # Results of one series are no more evidence than that series.
        exist = sum(entry.samples for entry in behind(operands, values_only=True) if entry.load)
        return Samples(np.array(numbers)), min(total, exist)
    if total > limits.SERIES_SAMPLES:
        raise InputError(f"at most {limits.SERIES_SAMPLES} samples can be pooled", "too-large")
    return Samples(np.concatenate([load().values for load in loads])), total


def _twice_median(x: Samples) -> int:
    return x.at((len(x) - 1) // 2) + x.at(len(x) // 2)


def median(x: Samples) -> float:
    return rounded(_twice_median(x), 2 * ONE)


def _linear(x: Samples, numerator: int, denominator: int) -> int:
    """The interpolated quantile, times `denominator`."""
    rank, part = divmod((len(x) - 1) * numerator, denominator)
    return x.at(rank) * (denominator - part) + (x.at(rank + 1) * part if part else 0)


def _quantile(x: Samples, params: QuantileParams) -> float:
    numerator, denominator = params.q
    if params.method == "linear":
        return rounded(_linear(x, numerator, denominator), denominator * ONE)
    rank = -(-len(x) * numerator // denominator)
    return rounded(x.at(max(rank, 1) - 1), ONE)


def _stdev(x: Samples, _: NoParams) -> float:
    n = len(x)
    if n < 2:
        raise undefined("one sample has no standard deviation")
    total, squares = x.sums
    return exact.square_root(n * squares - total * total, n * (n - 1) * ONE * ONE)


def _mad(x: Samples, _: NoParams) -> float:
    n, centre, at, item = len(x), _twice_median(x), x.at, x.ordered.item
    k = (n - 1) // 2
    roughly = item(k) + item(n // 2)

    def is_past(i: int) -> bool:
        ends = item(i) + item(i + k)  # rounding keeps order, so only a tie needs exact sums
        return ends > roughly if ends != roughly else at(i) + at(i + k) >= centre

    def twice_deviation(i: int) -> int:
        return abs(2 * at(i) - centre)

    # The k + 1 values nearest to the median are neighbours in sorted order. Of all such windows the
    # narrowest is at one side of the point where their middle passes the median.
    turn = bisect_left(range(n - k), True, key=is_past)
    low, i = min(
        (max(twice_deviation(i), twice_deviation(i + k)), i)
        for i in (turn - 1, turn)
        if 0 <= i < n - k
    )
    # For an even n, the next deviation is that of a neighbour of the window.
    high = low if n % 2 else min(twice_deviation(j) for j in (i - 1, i + k + 1) if 0 <= j < n)
    return rounded(low + max(low, high), 4 * ONE)


def _spread(x: Samples, _: NoParams) -> float:
    if not (centre := _twice_median(x)):
        raise undefined("the median is zero, and the spread divides by it")
    return rounded(2 * (x.at(-1) - x.at(0)), centre)


def _statistic(
    function: Callable[[Samples, Any], float],
    params: type[nodes.Model] = NoParams,
    *,
    pure_number: bool = False,
) -> Op:
    def compute(operands: Sequence[Entry], given: Any) -> Outcome:
        x, samples = pool(operands)
        return Outcome(function(x, given), "" if pure_number else operands[0].unit, samples)

    return Op(compute, params, weight=1, cached=True, pure_number=pure_number)


STATISTICS = {
    "count": _statistic(lambda x, _: float(len(x)), pure_number=True),
    "min": _statistic(lambda x, _: rounded(x.at(0), ONE)),
    "max": _statistic(lambda x, _: rounded(x.at(-1), ONE)),
    "sum": _statistic(lambda x, _: rounded(x.sums[0], ONE)),
    "mean": _statistic(lambda x, _: rounded(x.sums[0], len(x) * ONE)),
    "stdev": _statistic(_stdev),
    "median": _statistic(lambda x, _: median(x)),
    "quantile": _statistic(_quantile, QuantileParams),
    "mad": _statistic(_mad),
    "iqr": _statistic(lambda x, _: rounded(_linear(x, 3, 4) - _linear(x, 1, 4), 4 * ONE)),
    "range": _statistic(lambda x, _: rounded(x.at(-1) - x.at(0), ONE)),
    "spread": _statistic(_spread, pure_number=True),
}
