"""Statistics, over series and over results."""

import math
from fractions import Fraction

from tests.conformance.vectors import formulas
from tests.conformance.vectors.table import facts, fails, gives, measured, numbers, result, series

LARGEST, LEAST = 1.7976931348623157e308, 5e-324
FORMULAS = {
    "sum": formulas.total,
    "mean": formulas.mean,
    "stdev": formulas.stdev,
    "mad": formulas.mad,
    "iqr": formulas.iqr,
    "spread": formulas.spread,
    "geomean": formulas.geomean,
}
# Samples on which float arithmetic misses the exact result, though the formula is right.
TELLING = {
    "sum": [[1.8, 7.3, 9.8, 0.9, 3.3], [1e16, 1.0, -1e16], [LARGEST, LARGEST, -LARGEST]],
    "mean": [[4.5, 3.0, 8.7, 2.9, 9.8], [9.6, 4.3, 9.3, 9.2, 6.5, 5.5], [LARGEST, LARGEST]],
    "stdev": [[3.4, 0.3, 2.6, 9.3, 4.2], [9.3, 9.7, 2.2, 4.8, 7.1, 4.7], [1e16, 1e16 + 2]],
    "mad": [[6.4, 8.1, 4.3, 1.1, 2.5, 6.4], [1.8, 7.3, 9.8, 0.9]],
    "iqr": [[7.1, 1.2, 0.9, 5.5, 3.0, 7.5], [1e16, 1e16 + 2]],
    "spread": [[1.5, 8.7, 5.7, 6.2, 0.3], [3.7, 3.0, 7.6, 9.1, 5.0, 2.9]],
    "geomean": [[2.0, 2.4, 9.0, 2.7, 3.5], [1.7, 8.6, 0.1, 7.2, 8.3, 3.4]],
}  # fmt: skip
for op, lists in TELLING.items():
    for i, x in enumerate(lists, 1):
        exact, unit = FORMULAS[op]([*map(Fraction, x)]), "" if op == "spread" else "ms"
        plain = [FORMULAS[op](x)]
        gives(f"exact, not float ({i})", op, [series(x)], exact, unit, len(x), plain=plain)

ODD, EVEN = series([3, 1, 2.5, 4, 10]), series([8, -2, 1, 4, 16, 2])
for op, one, odd, even in [
    ("count", 1, 5, 6),
    ("min", 7, 1, -2),
    ("max", 7, 10, 16),
    ("sum", 7, 20.5, 29),
    ("mean", 7, Fraction(41, 10), Fraction(29, 6)),
    ("median", 7, 3, 3),
    ("mad", 0, 1, 3.5),
    ("iqr", 0, 1.5, 5.75),
    ("range", 0, 9, 18),
    ("spread", 0, 3, 6),
]:
    unit = "" if op in ("count", "spread") else "ms"
    gives("one sample", op, [series([7])], one, unit, 1)
    gives("an odd count", op, [ODD], odd, unit, 5)
    gives("an even count", op, [EVEN], even, unit, 6)

gives("divides by n - 1", "stdev", [series([1, 3, 5])], 2, "ms", 3)
gives("equal samples", "stdev", [series([0.1] * 3)], 0, "ms", 3)
gives("squares past float64", "stdev", [series([-(2.0**600), 0, 2.0**600])], 2.0**600, "ms", 3)
gives("a sum past float64", "median", [series([LARGEST] * 2)], LARGEST, "ms", 2)
gives("a tie rounds down to even", "median", [series([1, 1 + 2**-52])], 1, "ms", 2)
gives("a tie rounds up to even", "mean", [series([1 + 2**-52, 1 + 2**-51])], 1 + 2**-51, "ms", 2)
gives("subnormal", "mean", [series([LEAST, 2 * LEAST])], 2 * LEAST, "ms", 2)
gives("a zero has no sign", "mean", [series([-LEAST, 0, 0])], 0, "ms", 3)
gives("a negative median", "spread", [series([-1, -2, -4])], -1.5, "", 3)
gives("a product past float64", "geomean", [series([2.0**1000, 2.0**900])], 2.0**950, "ms", 2)
gives("a product below float64", "geomean", [series([2.0**-1000, 2.0**-900])], 2.0**-950, "ms", 2)
gives("a square root", "geomean", [series([1, 2])], math.sqrt(2), "ms", 2)
fails("one sample", "stdev", [series([7])], "undefined")
fails("a median of zero", "spread", [series([-1, 0, 1])], "undefined")
fails("overflow", "sum", [series([LARGEST] * 2)], "undefined")
fails("overflow", "range", [series([LARGEST, -LARGEST])], "undefined")
fails("a zero", "geomean", [series([0, 1])], "undefined")
fails("two negatives", "geomean", [series([-1, -4])], "undefined")

HUNDRED = series(range(100, 0, -1))
for q, linear, rank in [
    ([0, 1], 1, 1),
    ([1, 1], 100, 100),
    ([1, 2], 50.5, 50),
    ([199, 200], Fraction(99505, 1000), 100),
    ([1, 2**53 - 1], 1 + Fraction(99, 2**53 - 1), 1),
]:
    for method, value in (("linear", linear), ("nearest_rank", rank)):
        gives(f"{q} {method}", "quantile", [HUNDRED], value, "ms", 100, q=q, method=method)
SEVENTH = {"q": [7, 100], "method": "nearest_rank", "plain": [math.ceil(100 * 0.07)]}
gives("q is a fraction, not a float", "quantile", [HUNDRED], 7, "ms", 100, **SEVENTH)
for name, params in {
    "q above 1": {"q": [3, 2]},
    "q below 0": {"q": [-1, 2]},
    "q of 0/0": {"q": [0, 0]},
    "q of 0/2": {"q": [0, 2]},
    "q as a float": {"q": 0.5},
    "q of floats": {"q": [1.0, 2.0]},
    "q of booleans": {"q": [True, True]},
    "q of three": {"q": [1, 2, 3]},
    "an unknown method": {"q": [1, 2], "method": "hazen"},
    "no q": {},
}.items():
    fails(name, "quantile", [ODD], "bad-params", **{"method": "linear"} | params)
GREATEST_Q = {"q": [1, 2**64 - 1], "method": "linear"}
gives("the greatest denominator", "quantile", [series([0, 1])], 2.0**-64, "ms", 2, **GREATEST_Q)
fails("an unknown param", "median", [ODD], "bad-params", weights=True)

# Pooling, and how samples are counted.
LOW, HIGH = result("min", 1.0, ODD), result("max", 10.0, ODD)
FEW, MANY = measured(2, 3), measured(8, 5)
gives("pools series", "median", [ODD, series([5, 6], source="imported")], 4, "ms", 7)
gives("one unit in two spellings", "max", [series([1], "msec"), ODD], 10, "msec", 6)
gives("Hz is 1/s", "sum", [series([1], "Hz"), series([2], "1/s")], 3, "Hz", 2)
gives("results of two series", "range", [FEW, MANY], 6, "ms", 8)
gives("results of one series", "mean", [LOW, HIGH], 5.5, "ms", 5)
gives("each result is one number", "count", [FEW, MANY], 2, "", 8)
gives("constants", "median", numbers(1, 1, 4), 1, "", 0)
gives("series count together", "geomean", [series([2]), series([4, 8])], 4, "ms", 3)
gives("results count as the fewest", "geomean", [MANY, FEW], 4, "ms", 3)
for op in ("median", "geomean"):
    fails("ms pooled with s", op, [ODD, series([1], "s")], "unit-mismatch")
    fails("results in ms and s", op, [FEW, measured(1, 1, "s")], "unit-mismatch")
    fails("a series and a result", op, [ODD, FEW], "bad-inputs")
    fails("one result twice", op, [FEW, FEW], "bad-inputs")
    fails("facts", op, [facts("note")], "bad-inputs")
    fails("no inputs", op, [], "bad-inputs")
fails("text", "max", [result("separation", "apart", *numbers(3))], "bad-inputs")
fails("a boolean", "max", [result("nonnegative", True, *numbers(3), says="no")], "bad-inputs")
fails("params are judged before inputs", "median", [ODD, ODD], "bad-params", weights=True)
fails("inputs are judged before units", "median", [ODD, measured(1, 1, "s")], "bad-inputs")
fails("units are judged before the value", "geomean", [series([0], "s"), ODD], "unit-mismatch")
