"""Each op against its definition in exact rational arithmetic."""

import json
import math
import random
import statistics
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence import InputError
from evidence.ledger.write.batch import Batch
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import _mad
from tests.conftest import shared

ANY = st.floats(allow_nan=False, allow_infinity=False)
EXTREME = st.sampled_from([5e-324, 1e-323, 2.2250738585072014e-308, 1.7976931348623157e308, 1e16])
NUMBERS = (
    ANY | EXTREME | EXTREME.map(lambda x: -x) | st.floats(1, 1.001) | st.integers(-3, 3).map(float)
)
SERIES = st.lists(NUMBERS, min_size=1, max_size=30)


def reduce(op, *series, **params):
    batch = Batch()
    operands = [batch.series("s", values, unit="s", source="measured") for values in series]
    return batch.reduce(op, operands, params).value


def calculate(op, *quantities, **params):
    batch = Batch()
    operands = [batch.constant(str(i), x, unit=unit) for i, (x, unit) in enumerate(quantities)]
    result = batch.reduce(op, operands, params)
    return result.value, result.unit


def linear(xs, q):
    position = (len(xs) - 1) * q
    low, high = xs[math.floor(position)], xs[math.ceil(position)]
    return low + (high - low) * (position % 1)


def median(xs):
    return linear(sorted(xs), Fraction(1, 2))


DEFINITIONS = {
    "count": len,
    "min": min,
    "max": max,
    "sum": sum,
    "mean": lambda xs: sum(xs) / len(xs),
    "median": median,
    "mad": lambda xs: median([abs(x - median(xs)) for x in xs]),
    "iqr": lambda xs: linear(xs, Fraction(3, 4)) - linear(xs, Fraction(1, 4)),
    "range": lambda xs: xs[-1] - xs[0],
    "spread": lambda xs: (xs[-1] - xs[0]) / median(xs),
}


def agrees(compute, define):
    try:
        expected = float(define()) + 0.0
    except (OverflowError, ZeroDivisionError, statistics.StatisticsError):
        with pytest.raises(InputError) as error:
            compute()
        return error.value.code == "undefined"
    return compute().hex() == expected.hex()


def test_the_mad_of_every_small_series_with_ties():
    for length in range(1, 8):
        for values in combinations_with_replacement([0, 1, 1 + 2**-52, 3, 5, 2**53], length):
            found = _mad(Samples(np.array(values, float)), None)
            assert found == float(DEFINITIONS["mad"]([*map(Fraction, values)]))


@pytest.mark.parametrize("op", DEFINITIONS)
@given(SERIES, st.randoms())
def test_a_statistic_is_exact_in_any_order_and_however_split(op, values, rng):
    exact = sorted(map(Fraction, values))
    rng.shuffle(values)
    cut = rng.randrange(len(values))
    parts = [part for part in (values[:cut], values[cut:]) if part]
    assert agrees(lambda: reduce(op, *parts), lambda: DEFINITIONS[op](exact))


@given(SERIES)
def test_stdev_matches_the_standard_library(values):
    assert agrees(lambda: reduce("stdev", values), lambda: statistics.stdev(values))


@given(SERIES, st.fractions(0, 1, max_denominator=1000))
def test_quantiles(values, q):
    exact = sorted(map(Fraction, values))
    assert agrees(lambda: reduce("quantile", values, q=q), lambda: linear(exact, q))
    nearest = exact[max(math.ceil(q * len(exact)), 1) - 1]
    assert reduce("quantile", values, q=q, method="nearest_rank") == nearest


def test_q_is_the_decimal_that_was_typed():
    assert reduce("quantile", range(1, 101), q=0.07, method="nearest_rank") == 7
    assert reduce("quantile", range(1, 101), q=np.float32(0.07), method="nearest_rank") == 7


@given(st.lists(NUMBERS.map(abs).filter(bool), min_size=1, max_size=12))
def test_geomean_is_the_nearest_float(values):
    result, product = reduce("geomean", values), math.prod(map(Fraction, values))
    below = (Fraction(result) + Fraction(math.nextafter(result, 0))) / 2
    above = Fraction(result) + Fraction(math.ulp(result)) / 2
    assert below ** len(values) < product < above ** len(values)


def test_long_series_across_many_magnitudes():
    rng = random.Random(1)
    values = [rng.choice((-1, 1)) * rng.lognormvariate(0, 30) for _ in range(40_000)]
    values += [math.nextafter(2, 0)] * 40_000  # every limb at its largest
    for op in ("mean", "stdev", "median"):
        assert reduce(op, values) == getattr(statistics, op)(values)
    assert reduce("geomean", [2.0, 8.0] * 20_000) == 4.0


@given(NUMBERS, NUMBERS, st.integers(-5, 20))
def test_arithmetic_rounds_once(a, b, digits):
    x, y, pair = Fraction(a), Fraction(b), [(a, "ms"), (b, "min")]
    assert agrees(lambda: calculate("ratio", *pair)[0], lambda: x / (y * 60_000))
    assert agrees(lambda: calculate("difference", *pair)[0], lambda: x - y * 60_000)
    assert agrees(lambda: calculate("product", *pair)[0], lambda: x * y * 60_000)
    assert agrees(lambda: calculate("convert", pair[0], unit="h")[0], lambda: x / 3_600_000)
    assert agrees(lambda: calculate("round", pair[0], digits=digits)[0], lambda: round(a, digits))


@pytest.mark.parametrize(
    ("op", "first", "second", "expected"),
    [
        ("ratio", "FLOP", "s", (3, "FLOP/s")),
        ("ratio", "ms", "s", (0.003, "")),
        ("ratio", "", "s", (3, "1/s")),
        ("ratio", "tokens", "tokens/s", (3, "s")),
        ("ratio", "KiB", "bytes", (3072, "")),
        ("ratio", "J/(kg*K)", "J", (3, "1/(kg*K)")),
        ("product", "MB/s", "ms", (0.012, "MB")),
        ("product", "kHz", "s", (12000, "")),
        ("product", "%", "ms", (0.12, "ms")),
        ("product", "px", "px", (12, "px^2")),
        ("difference", "µs", "us", (4, "µs")),
    ],
)
def test_units(op, first, second, expected):
    assert calculate(op, (6, first), (2, second)) == expected


@pytest.mark.parametrize(
    ("first", "second"), [("ms", "bytes"), ("frames", "Frames"), ("KB", "B"), ("", "s")]
)
def test_unlike_units_do_not_subtract(first, second):
    with pytest.raises(InputError, match="mixed units"):
        calculate("difference", (1, first), (1, second))


def test_the_certified_values_of_nist():
    datasets = json.loads(shared("vectors/nist/univariate.json").read_text())
    assert "NumAcc4" in datasets
    for name, data in datasets.items():
        values = [float(text) for text in data["values"]]
        # The only error is that of the decimal inputs as float64. It moves the mean by at most the
        # largest such error, and the stdev by at most √2 times that. NIST prints 15 digits.
        moved = float(max(abs(Fraction(text) - Fraction(float(text))) for text in data["values"]))
        for op, key in (("mean", "mean"), ("stdev", "sd")):
            certified = float(data[key])
            allowed = math.sqrt(2) * moved + abs(certified) * 5e-15
            assert abs(reduce(op, values) - certified) <= allowed, (name, op)
    assert 1e-9 < abs(reduce("stdev", map(float, datasets["NumAcc4"]["values"])) / 0.1 - 1) < 1e-8
