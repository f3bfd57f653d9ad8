"""Every symbol in the table of units, and conversion by exact factors."""

from fractions import Fraction

from tests.conformance.vectors.table import fails, gives, measured, number

TEN = Fraction(10)
LARGE = {prefix: 1000**power for power, prefix in enumerate(["", *"kMGTPE"])}
SMALL = {"n": TEN**-9, "u": TEN**-6, "m": TEN**-3, "": 1, "k": 1000, "M": 10**6}
SYMBOLS = [
    ("1", 1, ""),
    ("% percent", TEN**-2, ""),
    ("ppm", TEN**-6, ""),
    ("ps picosecond picoseconds", TEN**-12, "s"),
    ("ns nsec nanosecond nanoseconds", TEN**-9, "s"),
    ("us \u00b5s \u03bcs usec microsecond microseconds", TEN**-6, "s"),
    ("ms msec millisecond milliseconds", TEN**-3, "s"),
    ("sec second seconds", 1, "s"),
    ("min minute minutes", 60, "s"),
    ("h hour hours", 3600, "s"),
    ("byte bytes", 1, "B"),
    ("bits", Fraction(1, 8), "B"),
    ("flop", 1, "FLOP"),
    ("ops", 1, "op"),
    *((f"{prefix}iB", 1024**power, "B") for power, prefix in enumerate("KMGTPE", 1)),
    *((f"{prefix}B", factor, "B") for prefix, factor in LARGE.items()),
    *((f"{prefix}bit", Fraction(factor, 8), "B") for prefix, factor in LARGE.items()),
    *((f"{prefix}FLOP", factor, "FLOP") for prefix, factor in LARGE.items()),
    *((f"{prefix}FLOPS", factor, "FLOP/s") for prefix, factor in LARGE.items()),
    *((f"{prefix}Hz", factor, "1/s") for prefix, factor in LARGE.items()),
    *((f"{prefix}J", factor, "J") for prefix, factor in SMALL.items()),
    *((f"{prefix}W", factor, "J/s") for prefix, factor in SMALL.items()),
]


def converts(value, source, target, converted, **more):
    name = f"{value} {source!r} to {target!r}"
    gives(name, "convert", [number(value, source)], converted, target, 0, unit=target, **more)


for symbols, factor, base in SYMBOLS:
    for symbol in symbols.split():
        converts(3, symbol, base, 3 * factor)

converts(1, "MiB/s", "kbit/ms", Fraction(1024**2 * 8, 10**6))
converts(3, "s^2", "ms^2", 3_000_000)
converts(3, "s^-1", "1/min", 180)
converts(3, "B/s*ms", "B", Fraction(3, 1000))
converts(3, "tokens/ms", "tokens/s", 3000)
gives("keeps the samples", "convert", [measured(2, 3)], 2000, "us", 3, unit="us")
for value, source, target, factor in [
    (9, "ms", "s", TEN**-3),
    (0.9, "ns", "s", TEN**-9),
    (1.5, "s", "h", Fraction(1, 3600)),
    (0.9, "MiB", "MB", Fraction(1024**2, 10**6)),
]:
    converts(value, source, target, Fraction(value) * factor, plain=[value * float(factor)])

for source, target in [
    ("KB", "B"),
    ("Ms", "s"),
    ("mB", "B"),
    ("GW", "W"),
    ("Kibit", "B"),
    ("kbyte", "B"),
    ("s", ""),
    ("op", ""),
    ("s", "s^2"),
    ("FLOPS", "FLOP"),
    ("\ts", "s"),
    ("(s)", "s"),
]:
    fails(f"{source!r} to {target!r}", "convert", [number(1, source)], "unit-mismatch", unit=target)
fails("to what is no unit", "convert", [number(1, "s")], "bad-params", unit="s^")
fails("overflow", "convert", [number(1e308, "s")], "undefined", unit="ns")
