"""Units: a fixed table, and exact arithmetic on products of its symbols.

A unit is symbols joined by `*` and `/`, each with an optional power: `FLOP/s`, `ms^2`. The empty
unit is a pure number. A symbol that the table lacks is opaque: it converts only to itself. The
table is part of the format and never changes.
"""

import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from evidence_verify.format import limits
from evidence_verify.format.errors import InputError

Terms = tuple[tuple[str, int], ...]


class Size(NamedTuple):
    """How large a unit is: `factor` times a product of base symbols."""

    factor: Fraction
    dimension: frozenset[tuple[str, int]]


def _table() -> dict[str, Size]:
    table: dict[str, Size] = {}

    def define(symbols: str, factor: int | Fraction, **dimension: int) -> None:
        for symbol in symbols.split():
            table[symbol] = Size(Fraction(factor), frozenset(dimension.items()))

    define("1", 1)
    define("% percent", Fraction(1, 100))
    define("ppm", Fraction(1, 10**6))
    define("ps picosecond picoseconds", Fraction(1, 10**12), s=1)
    define("ns nsec nanosecond nanoseconds", Fraction(1, 10**9), s=1)
    define("us \u00b5s \u03bcs usec microsecond microseconds", Fraction(1, 10**6), s=1)
    define("ms msec millisecond milliseconds", Fraction(1, 10**3), s=1)
    define("s sec second seconds", 1, s=1)
    define("min minute minutes", 60, s=1)
    define("h hour hours", 3600, s=1)
    define("byte bytes", 1, B=1)
    define("bits", Fraction(1, 8), B=1)
    define("flop", 1, FLOP=1)
    define("op ops", 1, op=1)
    for power, prefix in enumerate(["", "k", "M", "G", "T", "P", "E"]):
        define(f"{prefix}B", 1000**power, B=1)
        define(f"{prefix}bit", Fraction(1000**power, 8), B=1)
        define(f"{prefix}FLOP", 1000**power, FLOP=1)
        define(f"{prefix}FLOPS", 1000**power, FLOP=1, s=-1)
        define(f"{prefix}Hz", 1000**power, s=-1)
    for power, prefix in enumerate(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"], 1):
        define(f"{prefix}B", 1024**power, B=1)
    for power, prefix in enumerate(["n", "u", "m", "", "k", "M"], -3):
        define(f"{prefix}J", Fraction(1000) ** power, J=1)
        define(f"{prefix}W", Fraction(1000) ** power, J=1, s=-1)
    return table


TABLE = _table()
_TERM = re.compile(r"([*/])((?:[^*/^()]|\([^()]*\))+)(?:\^(-?[1-9]) *)?")


@lru_cache(maxsize=1024)
def terms(unit: str) -> Terms:
    """The symbols of `unit` with their powers, in order."""
    if len(unit) > limits.UNIT_CHARS:
        raise InputError(f"a unit has at most {limits.UNIT_CHARS} characters", "unit-mismatch")
    text, position, found = f"*{unit or 1}", 0, []
    while position < len(text):
        match = _TERM.match(text, position)
        if not match or not match[2].strip(" "):
            raise InputError(
                f"{unit!r} is not a unit: write it like 'ms', 'FLOP/s', '1/s' or 'm^2'",
                "unit-mismatch",
            )
        found.append((match[2].strip(" "), int(match[3] or 1) * (1 if match[1] == "*" else -1)))
        position = match.end()
    return tuple(found)


@lru_cache(maxsize=1024)
def _size(of: Terms) -> Size:
    factor, dimension = Fraction(1), Counter[str]()
    for symbol, power in of:
        size = TABLE.get(symbol) or Size(Fraction(1), frozenset({(symbol, 1)}))
        factor *= size.factor**power
        dimension.update({base: exponent * power for base, exponent in size.dimension})
    return Size(factor, frozenset(item for item in dimension.items() if item[1]))


def same(first: str, second: str) -> bool:
    """Whether two spellings mean one unit, as `us` and `microseconds` do."""
    return first == second or _size(terms(first)) == _size(terms(second))


@lru_cache(maxsize=1024)
def convertible(first: str, second: str) -> bool:
    return _size(terms(first)).dimension == _size(terms(second)).dimension


@lru_cache(maxsize=1024)
def factor(source: str, target: str) -> Fraction:
    """What a number in `source` is multiplied by to be in `target`."""
    if not convertible(source, target):
        raise InputError(
            f"mixed units: {describe(source)} cannot be converted to {describe(target)}",
            "unit-mismatch",
        )
    return _size(terms(source)).factor / _size(terms(target)).factor


def multiply(units: Iterable[tuple[str, int]]) -> tuple[str, Fraction]:
    """The unit of a product of (unit, power), and the factor that the number takes on.

    Symbols of one dimension merge into the first of them, so ms over s is a pure number.
    """
    every = tuple((symbol, p * power) for unit, power in units for symbol, p in terms(unit))
    merged: dict[object, tuple[str, int]] = {}
    for symbol, power in every:
        if dimension := _size(((symbol, 1),)).dimension:
            first, so_far = merged.get(dimension, (symbol, 0))
            merged[dimension] = first, so_far + power
    whole = _size(every)
    kept = [term for term in merged.values() if term[1] and whole.dimension]
    above = "*".join(_spell(symbol, power) for symbol, power in kept if power > 0)
    below = "".join(f"/{_spell(symbol, -power)}" for symbol, power in kept if power < 0)
    unit = f"{above or 1}{below}" if kept else ""
    return unit, whole.factor / _size(terms(unit)).factor


def describe(unit: str) -> str:
    return repr(unit) if unit else "a pure number"


def _spell(symbol: str, power: int) -> str:
    return symbol if power == 1 else f"{symbol}^{power}"
