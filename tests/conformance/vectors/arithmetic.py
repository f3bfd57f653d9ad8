"""Arithmetic on results, and the units of products."""

from fractions import Fraction

from tests.conformance.vectors.table import fails, gives, measured, number, numbers, series

FEW, MANY = measured(2, 3), measured(8, 5)
gives("the fewest samples", "ratio", [MANY, FEW], 4, "", 3)
gives("a constant has no samples to count", "product", [number(3), MANY], 24, "ms", 5)
gives("the fewest samples", "difference", [FEW, MANY], -6, "ms", 3)
gives("one input twice", "difference", [FEW, FEW], 0, "ms", 3)
gives("a third", "ratio", numbers(1, 3), Fraction(1, 3), "", 0)
gives("a zero has no sign", "ratio", numbers(0, -3), 0, "", 0)
gives("underflow", "product", numbers(-1e-200, 1e-200), 0, "", 0)
gives("past float64 on the way", "product", numbers(2**900, 2**900, 2**-800), 2**1000, "", 0)
gives("64 inputs", "product", numbers(2) * 64, 2**64, "", 0)
EXACT = Fraction(0.1) * Fraction(0.2) * Fraction(0.3)
gives("rounded once", "product", numbers(0.1, 0.2, 0.3), EXACT, "", 0, plain=[0.1 * 0.2 * 0.3])
fails("65 inputs", "product", numbers(2) * 65, "bad-inputs")
fails("one input", "product", numbers(2), "bad-inputs")
fails("overflow", "product", numbers(1e200, 1e200), "undefined")
fails("by zero", "ratio", numbers(1, 0), "undefined")
fails("a series", "ratio", [series([1]), FEW], "bad-inputs")
for op, count in [("ratio", 1), ("ratio", 3), ("difference", 1), ("difference", 3)]:
    fails(f"{count} input(s)", op, numbers(*[1] * count), "bad-inputs")
fails("two inputs", "convert", numbers(1, 2), "bad-inputs", unit="")
fails("two inputs", "round", numbers(1, 2), "bad-inputs", digits=0)
gives("in the first one's unit", "difference", [number(2, "s"), number(500, "ms")], 1.5, "s", 0)
fails("s less B", "difference", [number(2, "s"), number(1, "B")], "unit-mismatch")
CLOSE = [number(0.3, "s"), number(300, "ms")]
OFF = {"plain": [0.3 - 300 / 1000, 0.3 - 300 * 1e-3]}
gives("converted exactly", "difference", CLOSE, Fraction(0.3) - Fraction(3, 10), "s", 0, **OFF)

for value, digits, rounded in [
    (0.5, 0, 0),
    (1.5, 0, 2),
    (2.5, 0, 2),
    (-2.5, 0, -2),
    (-0.25, 0, 0),
    (0.125, 2, 0.12),
    (2.675, 2, 2.67),  # the float is just below 2.675
    (0.45, 1, 0.5),  # and this one just above 0.45
    (250, -2, 200),
    (0.1, 400, 0.1),
    (1e308, -400, 0),
]:
    gives(f"{value} to {digits}", "round", [number(value, "s")], rounded, "s", 0, digits=digits)
for digits in (401, -401, 1.0, True):
    fails(f"digits of {digits}", "round", numbers(1), "bad-params", digits=digits)
fails("the default left out", "round", numbers(1), "bad-params")
fails("overflow", "round", numbers(1.7e308), "undefined", digits=-308)

# Each is 6 of the first unit, and 2 of the second.
for first, op, second, value, unit in [
    ("FLOP", "ratio", "s", 3, "FLOP/s"),
    ("ms", "ratio", "s", Fraction(3, 1000), ""),
    ("", "ratio", "s", 3, "1/s"),
    ("KiB", "ratio", "bit", 3 * 8192, ""),
    ("MB", "ratio", "MB/s", 3, "s"),
    ("B", "ratio", "s*op", 3, "B/s/op"),
    ("s", "ratio", "ms^2", 3_000_000, "1/s"),
    ("KB", "ratio", "B", 3, "KB/B"),
    ("J", "ratio", "W", 3, "J/W"),
    ("MB/s", "product", "ms", Fraction(12, 1000), "MB"),
    ("ms", "product", "s", 12_000, "ms^2"),
    ("%", "product", "s", Fraction(12, 100), "s"),
    ("%", "product", "%", Fraction(12, 10_000), ""),
    ("kHz", "product", "s", 12_000, ""),
    ("W", "product", "s", 12, "W*s"),
    ("1/s", "product", " B / op ", 12, "B/s/op"),
    ("J/(kg*K)", "product", "kg", 12, "J*kg/(kg*K)"),
    ("s^8", "product", "s", 12, "s^9"),
]:
    gives(f"{first!r} and {second!r}", op, [number(6, first), number(2, second)], value, unit, 0)
fails("a power of 10", "product", [number(1, "s^9"), number(1, "s")], "unit-mismatch")
fails("a unit too long", "product", [number(1, "a" * 64), number(1, "b" * 64)], "unit-mismatch")
RATE = [number(0.7, "ms"), number(0.3, "s")]
EXACT, OFF = Fraction(0.7) / Fraction(0.3) / 1000, [0.7 / 0.3 / 1000, 0.7 / 0.3 * 1e-3]
gives("a factor joins before rounding", "ratio", RATE, EXACT, "", 0, plain=OFF)
