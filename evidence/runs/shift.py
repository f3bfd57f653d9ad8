"""A figure that is no time, such as a size, in two revisions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evidence.runs import size
from evidence.runs.comparison import Comparison
from evidence.runs.record import Record
from evidence.runs.run import EXIT_CODES, Evidence, MisfitError, Outcome
from evidence.runs.size import Size
from evidence.text.display import sentence
from evidence_verify import Claim
from evidence_verify.ops.timing.pairs import Gate
from evidence_verify.ops.timing.sizes import Direction
from evidence_verify.report.results import CITABLE

SIDES, STATISTICS = ("baseline", "candidate"), ("median", "min", "max")
_FIGURES = tuple(f"{side}/{op}" for side in SIDES for op in STATISTICS)
PARTS = ("ratio", *_FIGURES, size.VERDICT)


@dataclass(frozen=True, kw_only=True, repr=False)
class Shift(Comparison):
    """It has no `ratio` if the baseline's figure is 0."""

    figure: Size | None = None

    @property
    def direction(self) -> Direction | None:
        """None if it cannot be cited."""
        return self.figure.direction if self.figure else None

    @property
    def gate(self) -> Gate | None:
        return self.figure.gate if self.figure else None

    @property
    def stands(self) -> bool:
        return self.direction is not None

    @property
    def has_moved(self) -> bool:
        return self.direction in ("higher", "lower")

    @property
    def outcome(self) -> Outcome:
        return (self.gate or "measured") if self.stands else "void"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.outcome, 0 if self.stands else 4) if self.gate else 0

    @property
    def result(self) -> str:
        if not (self.figure and self.stands):
            return super().result
        return f"{self.direction}, {self.figure.at_limit if self.gate else 'not gated'}"

    @property
    def tallied(self) -> str:
        return super().tallied if self.gate else self.result

    @property
    def finding(self) -> str:
        if not (self.figure and self.stands):
            return self.why_void
        if self.gate:
            return f"{self.gate.capitalize()}: {self.figure.words}."
        return sentence(f"{self.direction}: {self.medians}")

    def details(self) -> Iterator[str]:
        return self._further_remarks()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"direction": self.direction, "unit": self.lead.unit}


def fits(record: Record) -> bool:
    return {*record.parts} - {size.GATE} == {*PARTS}


def read(record: Record, claims: Mapping[str, Claim], evidence: Evidence) -> Shift:
    """Its figures come from the two series, of which all its claims must be."""
    lead = next((claims[part] for part in PARTS[1:] if claims[part].standing not in CITABLE), None)
    common: dict[str, Any] = {"kind": record.kind, "name": record.name, "claims": claims}
    if lead:
        return Shift(
            **common, lead=lead, figure=Size(gate="undecided") if size.GATE in claims else None
        )
    series = size.judged_by(claims[size.VERDICT], size.VERDICT, evidence)
    if series is None or not (figure := size.read(claims, evidence)):
        raise MisfitError
    for part in _FIGURES:
        given = evidence.entry(claims[part].id).operands[0]
        own = [series] if part.startswith(SIDES[1]) else series.inputs
        is_its_op = part.endswith(f"/{getattr(given.node, 'op', None)}")
        if not (is_its_op and any(one.id == given.operands[0].id for one in own)):
            raise MisfitError
    lead = claims["candidate/median"]
    old, new = (float(claims[f"{side}/median"].value or 0) for side in SIDES)
    ratio = new / old if old > 0 and new >= 0 else None
    count = min(claims[f"{side}/median"].samples for side in SIDES)
    return Shift(**common, lead=lead, ratio=ratio, rounds=count, figure=figure)
