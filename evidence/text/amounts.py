"""Shares, times and cores as people write them in options."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from evidence_verify.format.errors import InputError

_NUMBER = r"([-+]?(?:\d{1,99}+(?:\.\d{0,99})?|\.\d{1,99})(?:[eE][-+]?\d{1,2})?)\s*"
_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "min": 60_000, "h": 3_600_000, "d": 86_400_000}


def share(text: str, flag: str) -> Fraction:
    match = re.fullmatch(_NUMBER + "(%?)", text.strip().replace("−", "-"))
    if not match:
        raise InputError(f"{flag} takes a number such as 0.5%, not {text!r}")
    return Fraction(match[1]) / (100 if match[2] else 1)


def percentage(text: str, flag: str) -> Fraction:
    found = share(text, flag)
    if "%" not in text or not 0 <= found <= 1:  # is a bare 0.5 a half, or 0.5 %?
        raise InputError(f"{flag} takes a percentage from 0% to 100%, not {text!r}")
    return found


def seconds(text: str, flag: str = "--max-time") -> float:
    match = re.fullmatch(_NUMBER + f"({'|'.join(_MILLISECONDS)})?", text.strip())
    if not match:
        raise InputError(f"{flag} takes a time such as 30s, 2min or 7d, not {text!r}")
    return float(Fraction(match[1]) * _MILLISECONDS[match[2] or "s"] / 1000)


def enough(time: Fraction | float, *, up: bool = True) -> str:
    """A time in seconds, as one would type it: two digits, rounded up or down so that it does."""
    unit, factor = ("s", 1) if time >= 1 else ("ms", 1000)
    return f"{_two_digits(Fraction(time) * factor, up):f}{unit}"


def enough_percent(share: Fraction | float, *, up: bool = True) -> str:
    return f"{_two_digits(Fraction(share) * 100, up):f}%"


def _two_digits(value: Fraction, up: bool) -> Decimal:
    context = Context(prec=2, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    return context.divide(value.numerator, value.denominator).normalize()


def cores(text: str, flag: str = "--affinity") -> list[int]:
    spans = [re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part) for part in text.split(",")]
    if not all(span and int(span[1]) <= int(span[2] or span[1]) for span in spans):
        raise InputError(f"{flag} takes cores such as 2 or 0,4-7, not {text!r}")
    return sorted({c for s in spans if s for c in range(int(s[1]), int(s[2] or s[1]) + 1)})


def amount(text: str, flag: str) -> tuple[float, str]:
    if not (match := re.fullmatch(_NUMBER + "(.*)", text.strip())):
        raise InputError(f"{flag} takes an amount such as '2e9 FLOP' or '64 MB', not {text!r}")
    return float(match[1]), match[2]


def process(text: str, flag: str) -> int | str:
    """Its id, or else its name."""
    return int(text) if text.isdecimal() else text
