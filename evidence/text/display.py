"""Numbers for reading. The label and the number are always scaled together."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from evidence_verify import Claim
from evidence_verify.format import units
from evidence_verify.ops.entry import Value

_PREFIXES = ("", "k", "M", "G", "T", "P", "E")
_BINARY = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_LADDERS = (
    ("ps", "ns", "µs", "ms", "s"),
    *(tuple(prefix + base for prefix in _PREFIXES) for base in ("B", "FLOP", "FLOPS", "Hz")),
    *(tuple(prefix + base for prefix in ("n", "u", "m", "", "k", "M")) for base in "JW"),
)
_BITS = tuple(f"{prefix}bit" for prefix in _PREFIXES)
DIGITS = 4


def quantity(value: Value | None, unit: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "passed" if value else "failed"
    if isinstance(value, str):
        return value
    label, factor = scale(value, unit)
    return f"{number(Fraction(value) * factor)} {label}".rstrip()


def share(value: float) -> str:
    """Three digits, but more for what is nearly all, so that 99.99 % is never shown as 100 %."""
    digits = next((n for n in range(3, 8) if value == 1 or float(f"{value:.{n}g}") != 1), 3)
    return f"{float(f'{value * 100:.{digits}g}'):g} %"


def change(ratio: float) -> str:
    return signed(ratio - 1)


def signed(share: float) -> str:
    return f"{share * 100:+.1f} %"


def spread(size: Claim, middle: Claim) -> str:
    """As a share of the middle, where that says something."""
    if not (isinstance(size.value, float) and isinstance(middle.value, float)):
        return "-"
    if size.unit == middle.unit and size.value < 10 * abs(middle.value):
        return f"±{size.value / abs(middle.value) * 100:.1f} %"
    return f"±{quantity(size.value, size.unit)}"


def with_interval(value: Value | None, unit: str, ends: tuple[float, float] | None) -> str:
    """Such as "123 µs (118 to 127)"."""
    if not ends or not isinstance(value, float):
        return quantity(value, unit)
    low, high = (number(Fraction(end) * scale(value, unit)[1]) for end in ends)
    return f"{quantity(value, unit)} ({low} to {high})"


def duration(seconds: float) -> str:
    """A rough time, to two digits."""
    if seconds >= 120:
        return f"{seconds / 60:.0f} minutes"
    return quantity(float(f"{seconds:.2g}"), "s")


def sentence(words: str) -> str:
    """With a capital and a full stop."""
    return f"{words[:1].upper()}{words[1:].removesuffix('.')}."


def shortened(words: str, most: int = 160) -> str:
    """In the middle, since the end of a test's id tells it from its neighbours."""
    return words if len(words) <= most else f"{words[: most // 2]}…{words[-(most // 2) :]}"


def scale(value: float, unit: str) -> tuple[str, Fraction]:
    """The most readable unit for a value, and the factor that takes the value there."""
    steps = _steps(unit) if value else ()
    for least, label, factor in reversed(steps):
        if abs(value) >= least:
            return label, factor
    return steps[0][1:] if steps else (unit, Fraction(1))


@lru_cache(maxsize=256)
def _steps(unit: str) -> tuple[tuple[float, str, Fraction], ...]:
    """Each readable form of a unit: the least value that takes it, its label, and its factor."""
    (symbol, power), *_ = units.terms(unit)
    found = []
    for step in _ladder(symbol) if power == 1 else ():
        factor = units.factor(symbol, step)
        # That which leaves 1 once it is rounded: 999.96 µs is 1 ms.
        exact = 1 / (factor * (1 + Fraction(5, 10 ** (DIGITS + 1))))
        least = float(exact) if float(exact) >= exact else math.nextafter(exact, math.inf)
        found.append((least, unit.replace(symbol, step, 1).strip(), factor))
    return tuple(found)


def label(unit: str) -> str:
    """A unit that was spelled for a keyboard, as it is printed."""
    return {"us": "µs", "percent": "%"}.get(unit, unit)


def number(value: Fraction | float) -> str:
    """Four significant digits, but never fewer than the whole part has."""
    exact = Fraction(value)
    decimal = Decimal(exact.numerator) / exact.denominator
    if exact and not -5 < decimal.adjusted() < 15:
        return f"{decimal:.{DIGITS - 1}e}"
    text = f"{decimal:,.{max(0, DIGITS - 1 - decimal.adjusted())}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _ladder(symbol: str) -> tuple[str, ...]:
    if symbol in _BINARY[1:]:
        return _BINARY
    if symbol in (*_BITS, "bits"):
        return _BITS
    return next((steps for steps in _LADDERS if units.convertible(symbol, steps[0])), ())
