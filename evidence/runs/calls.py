"""What a comparison says of its calls: how many it rests on, and which were not like the rest."""

import math
from fractions import Fraction
from typing import NamedTuple

from evidence.text import changes
from evidence.text.display import quantity
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.timing.analysis import Analysis

_DIFFERENT = 0.025  # between the totals and the typical round, as a share
_SLOW_FIRST, _SLOW_FIRST_SECONDS = 10, 0.01  # times a later call, and at least


class Calls(NamedTuple):
    number: int | None = None  # of the candidate's
    checked: int = 0  # of the candidate's timed calls, whose output was tested
    rests_on_typical: bool = False
    pauses: str = ""  # a sentence, where the typical call tells another story than the totals
    first: str = ""  # a sentence, where a first call was far slower than the rest


def of(candidate: Entry, found: Analysis) -> Calls:
    facts = method(candidate)
    count = facts.get("calls")
    return Calls(
        count if type(count) is int else None,
        checked_in(candidate),
        found.rests_on_typical,
        _pauses(found, _two_figures(facts.get("pauses"))),
        _first(candidate, found, _two_figures(facts.get("first_calls"))),
    )


def checked_in(series: Entry) -> int:
    count = method(series).get("checked")
    return count if type(count) is int else 0


def _pauses(found: Analysis, pauses: tuple[float, float] | None) -> str:
    (ratio, interval), typical = found.effect, found.typical
    if not (typical and interval and pauses) or abs(ratio - typical) <= _DIFFERENT * typical:
        return ""
    limit = 1 + Fraction(*found.rule.gate or (0, 1))
    is_why_open = found.rule.gate and found.reading == "undecided" and typical <= limit < ratio
    if interval[0] <= typical <= interval[1] and not is_why_open:
        return ""
    usual = "unchanged" if abs(typical - 1) < 0.01 else changes.in_words(typical)
    side, (calls, seconds) = "candidate" if ratio > typical else "baseline", pauses
    return (
        f"The typical call is {usual}, but about once in {_roughly(calls):,.0f} calls the {side} "
        f"takes {quantity(_roughly(seconds), 's')} longer."
    )


def _first(candidate: Entry, found: Analysis, firsts: tuple[float, float] | None) -> str:
    if not (firsts and found.effect.ratio):
        return ""
    mean = float(candidate.values.mean())
    later = mean / found.effect.ratio, mean
    if all(
        x < max(_SLOW_FIRST * y, _SLOW_FIRST_SECONDS) for x, y in zip(firsts, later, strict=True)
    ):
        return ""
    before, after = (quantity(_roughly(seconds), "s") for seconds in firsts)
    return f"The first call is not counted. It took {before} → {after}."


def _roughly(figure: float) -> float:
    return float(f"{figure:.2g}")


def _two_figures(given: object) -> tuple[float, float] | None:
    """No audit checks these facts."""
    match given:
        case [float(one), float(other)] if 0 < min(one, other) <= max(one, other) < math.inf:
            return one, other
    return None
