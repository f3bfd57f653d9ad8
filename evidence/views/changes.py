"""One claim on the two sides of a diff: its row, and the remarks on it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from evidence.ledger.read.intervals import Spread
from evidence.text import refusals, remarks
from evidence.text.direction import Direction
from evidence.text.display import quantity, signed
from evidence.text.refusals import Refusal
from evidence.text.remarks import Remark
from evidence_verify import Claim
from evidence_verify.report.results import CITABLE

Interval = tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    old: Claim | None
    new: Claim | None
    change: float | None  # new over old, less 1
    direction: Direction | None
    # For two medians of series, as benchstat gives them. The intervals are in each claim's unit.
    intervals: tuple[Interval, Interval] | None
    p_value: float | None
    processes: tuple[int, int] | None  # that the p-value compares, if each side has several
    spreads: tuple[Spread | None, Spread | None] = field(repr=False)
    warnings: list[str]
    warning_codes: list[str]
    refusals: tuple[Refusal | None, Refusal | None] = field(repr=False)  # of the old and the new

    def to_json(self) -> dict[str, Any]:
        shown_only = ("refusals", "spreads")
        return {key: value for key, value in asdict(self).items() if key not in shown_only}

    def cells(self) -> list[str]:
        """The name, the old, the new, and the change. Unpaired runs get no word for it."""
        sides = (self.old, self.new), self.refusals, self.intervals or (None, None), self.spreads
        percent = "-" if self.change is None else signed(self.change)
        return [self.name, *map(_figure, *sides), percent]

    def remarks(self) -> Iterator[Remark]:
        yield from map(remarks.of, self.warning_codes, self.warnings)
        old, new = (
            remarks.on(claim, refusal) if claim else []
            for claim, refusal in zip((self.old, self.new), self.refusals, strict=True)
        )
        yield from (one for one in new if one in old)
        for side, own, other in (("old", old, new), ("new", new, old)):
            for code, kind, words in (one for one in own if one not in other):
                yield Remark(code, f"{side}: {kind}", f"{side}: {words}")


def _figure(
    claim: Claim | None, refusal: Refusal | None, ends: Interval, spread: Spread | None
) -> str:
    if claim is None:
        return "-"
    standing = refusals.label(claim, refusal)
    if claim.value is None:
        return standing
    words = quantity(claim.value, claim.unit)
    marks = [] if claim.standing in CITABLE else [standing]
    if claim.source == "declared":
        marks.append("declared")
    if marks:
        words += f" ({', '.join(marks)})"
    if ends and isinstance(claim.value, float) and claim.value:
        words += f" ±{max(abs(end / claim.value - 1) for end in ends):.0%}"
    elif spread:
        words += f", {spread}"
    return words
