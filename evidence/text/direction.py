"""Whether more of a quantity is better."""

from fractions import Fraction
from typing import Literal

from evidence.text.units import is_throughput
from evidence_verify.format import units

Better = Literal["higher", "lower"]
Direction = Literal["better", "worse"]


def better(unit: str, said: str | None = None) -> Better | None:
    """As its tool said, or else by the unit: less time, space or work, and more per second."""
    if said:
        return "higher" if said == "higher" else "lower" if said == "lower" else None
    if is_throughput(unit):
        return "higher"
    terms = units.terms(unit)
    (first, above), (last, power) = terms[0], terms[-1]
    if unit in ("cycles", "instructions"):
        return "lower"
    if power < 0 and last in ("op", "iter"):
        return "lower"
    if above > 0 and any(units.convertible(unit, cost) for cost in ("s", "B", "J")):
        return "lower"
    return "lower" if above > 0 and units.convertible(first, "s") else None


def direction(wanted: Better | None, rise: float | Fraction) -> Direction | None:
    if wanted is None or not rise:
        return None
    return "better" if (rise > 0) == (wanted == "higher") else "worse"
