"""Units as other tools and people write them, put in the terms of the auditor's fixed table."""

import re
from functools import lru_cache

from evidence_verify.format import limits, units
from evidence_verify.format.errors import InputError

_SPELLINGS = {
    "hr": "h", "hrs": "h", "secs": "s", "mins": "min", "msecs": "ms", "usecs": "us", "nsecs": "ns",
    "millis": "ms", "micros": "us", "nanos": "ns", "iter": "op", "iteration": "op",
    "kilobytes": "kB", "megabytes": "MB", "gigabytes": "GB",
}  # fmt: skip
_RATE_WORDS = frozenset({"rps", "qps", "tps", "fps", "iops"})
_IN_NAMES = frozenset({"ns", "us", "µs", "ms", "s", "sec", "seconds", "bytes"})
# After one of these, a time is a divisor: `tokens_s` and `ops per sec` are rates.
_COUNTED = re.compile(r"per|[kmgt]?i?b|bytes|bits|ops|items|tok(en)?s?|req(uest)?s?")
_SEPARATOR = re.compile(r"[ _.-]")
_SYNTAX = re.compile(r"[*/^()]")


@lru_cache(maxsize=1024)
def understood(written: str) -> str:
    """`hr/iter` is `h/op`. What is no product of symbols becomes one opaque symbol."""
    symbols = written.strip().replace(" per ", "/").split("/")
    unit = "/".join(_symbol(symbol.strip()) for symbol in symbols)
    try:
        units.terms(unit)
    except InputError:
        return _SYNTAX.sub("_", unit)[: limits.UNIT_CHARS]
    return unit


def _symbol(written: str) -> str:
    """A word is read in any letter case. In a short symbol, such as `Mb`, the case matters."""
    word = written.lower() if len(written) > 4 and written not in units.TABLE else written
    return _SPELLINGS.get(word, word if word in units.TABLE else written)


def is_known(unit: str) -> bool:
    """Whether the table has any symbol of it, so that it is hardly an ordinary word."""
    return any(symbol in units.TABLE and symbol != "1" for symbol, _ in units.terms(unit))


@lru_cache(maxsize=1024)
def is_throughput(unit: str) -> bool:
    """Whether it is a count or an amount for each second, minute or hour."""
    terms = units.terms(unit)
    seconds = sum(power for symbol, power in terms if units.convertible(symbol, "s"))
    is_power = units.convertible(unit, "W")
    return (
        (seconds == -1 and not is_power)
        or unit.lower() in _RATE_WORDS
        or units.convertible(unit, "FLOPS")
    )


def split_name(name: str) -> tuple[str, str | None]:
    """`time_ms` is `time` in `ms`. Most names do not settle a unit."""
    *before, last = _SEPARATOR.split(name)
    if not any(before) or last not in _IN_NAMES:
        return name, None
    if "per" in before or (last != "bytes" and _COUNTED.fullmatch(before[-1])):
        return name, None
    return name[: -len(last) - 1], last
