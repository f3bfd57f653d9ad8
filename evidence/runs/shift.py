"""A figure that is no time, such as a size, in two revisions. No gate uses it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from evidence.runs.comparison import Comparison
from evidence.runs.record import Record
from evidence.runs.run import Evidence, MisfitError, Outcome
from evidence.text.display import sentence
from evidence_verify import Claim
from evidence_verify.report.results import CITABLE

SIDES, STATISTICS = ("baseline", "candidate"), ("median", "min", "max")
PARTS = ("ratio", *(f"{side}/{op}" for side in SIDES for op in STATISTICS))
VALUES = 6  # of each side, which by chance lie apart from the other's once in 462 times
_SMALLEST = 0.005  # change, as a share, in a figure that varies
Direction = Literal["higher", "lower", "the same", "no clear change"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Shift(Comparison):
    """It has no `ratio` if the baseline's figure is 0."""

    direction: Direction | None = None  # None: it cannot be cited

    @property
    def stands(self) -> bool:
        return self.direction is not None

    @property
    def has_moved(self) -> bool:
        return self.direction in ("higher", "lower")

    @property
    def outcome(self) -> Outcome:
        return "measured" if self.stands else "void"

    @property
    def exit_code(self) -> int:
        return 0

    @property
    def result(self) -> str:
        return f"{self.direction}, not gated" if self.stands else super().result

    @property
    def finding(self) -> str:
        return sentence(f"{self.direction}: {self.medians}") if self.stands else self.why_void

    def details(self) -> Iterator[str]:
        return self._further_remarks()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"direction": self.direction, "unit": self.lead.unit}


def fits(record: Record) -> bool:
    return {*record.parts} == {*PARTS}


def read(record: Record, claims: Mapping[str, Claim], evidence: Evidence) -> Shift:
    """Its figures come from the two series, of which all its claims must be."""
    lead = next((claims[part] for part in PARTS[1:] if claims[part].standing not in CITABLE), None)
    common: dict[str, Any] = {"kind": record.kind, "name": record.name, "claims": claims}
    if lead:
        return Shift(**common, lead=lead)
    before, after = (_range(claims, side, evidence) for side in SIDES)
    lead = claims["candidate/median"]
    if lead.unit != claims["baseline/median"].unit:
        raise MisfitError
    ratio = after[0] / before[0] if min(before[0], after[0]) >= 0 and before[0] else None
    count = min(claims[f"{side}/median"].samples for side in SIDES)
    return Shift(
        **common, lead=lead, ratio=ratio, rounds=count, direction=_direction(before, after, count)
    )


def _range(claims: Mapping[str, Claim], side: str, evidence: Evidence) -> list[float]:
    """The median, the least and the most."""
    own = {op: evidence.entry(claims[f"{side}/{op}"].id).operands[0] for op in STATISTICS}
    if any(getattr(one.node, "op", None) != op for op, one in own.items()):
        raise MisfitError
    if len({tuple(given.id for given in one.operands) for one in own.values()}) > 1:
        raise MisfitError
    return [float(one.value) for one in own.values() if isinstance(one.value, int | float)]


def _direction(before: list[float], after: list[float], count: int) -> Direction:
    (old, old_least, old_most), (new, new_least, new_most) = before, after
    if old_least == old_most and new_least == new_most:
        return "the same" if new == old else "higher" if new > old else "lower"
    if count >= VALUES and abs(new - old) > _SMALLEST * abs(old):
        if new_least > old_most:
            return "higher"
        if new_most < old_least:
            return "lower"
    return "no clear change"
