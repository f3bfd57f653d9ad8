"""Shares and times as people write them in options."""

import re
from fractions import Fraction

from evidence_verify.format import units
from evidence_verify.format.errors import InputError

_NUMBER = r"([-+]?(?:\d{1,99}+(?:\.\d{0,99})?|\.\d{1,99})(?:[eE][-+]?\d{1,2})?)\s*"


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
    match = re.fullmatch(_NUMBER + "(ms|s|m|min|h)?", text.strip())
    if not match:
        raise InputError(f"{flag} takes a time such as 30s or 2min, not {text!r}")
    return float(
        Fraction(match[1]) * units.factor({"m": "min"}.get(match[2], match[2] or "s"), "s")
    )


def amount(text: str, flag: str) -> tuple[float, str]:
    if not (match := re.fullmatch(_NUMBER + "(.*)", text.strip())):
        raise InputError(f"{flag} takes an amount such as '2e9 FLOP' or '64 MB', not {text!r}")
    return float(match[1]), match[2]
