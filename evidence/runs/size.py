"""A figure that is no time, on both sides of a comparison: its memory, or a harness's own."""

import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from evidence.runs.inference import SIZED
from evidence.runs.run import Evidence
from evidence.text.display import number, quantity
from evidence_verify import Claim
from evidence_verify.format.text import percent
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.timing import sizes
from evidence_verify.ops.timing.pairs import Gate
from evidence_verify.report.results import CITABLE

VERDICT, GATE = SIZED
_GATES: tuple[Gate, ...] = ("failed", "undecided", "passed")
_NOUNS = {"traced": "peak memory", "resident": "peak memory", "allocated": "allocated memory"}


@dataclass(frozen=True, kw_only=True)
class Size:
    """One without a `direction` has no figures that can be cited, and leaves its gate open."""

    measure: str | None = None  # how memory was counted; None for a harness's own figure
    direction: sizes.Direction | None = None
    before: float = 0.0
    after: float = 0.0
    unit: str = "B"
    bounds: tuple[bool, bool] = (False, False)  # for each side: its own figure is less than that
    gate: Gate | None = None
    gate_limit: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.after / self.before if self.before > 0 and self.after >= 0 else None

    @property
    def growth(self) -> float:
        """To sort by."""
        return sys.float_info.max if self.ratio is None else self.ratio

    @property
    def has_moved(self) -> bool:
        return self.direction in ("higher", "lower")

    @property
    def is_notable(self) -> bool:
        return self.has_moved or self.gate in ("failed", "undecided")

    @property
    def limit(self) -> str:
        return f"the limit of {percent(self.gate_limit or 0)}"

    @property
    def figures(self) -> str:
        """Such as "1.2 MB → 12 MB"."""
        sides = zip((self.before, self.after), self.bounds, strict=True)
        shown = (f"{'under ' if bound else ''}{quantity(x, self.unit)}" for x, bound in sides)
        return " → ".join(shown) if self.direction else ""

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.measure or "", "the figure")

    @property
    def words(self) -> str:
        """Such as "peak memory is 10 times as large (1.2 MB → 12 MB), over the limit of 10 %"."""
        if not self.direction:
            return "there is no figure of memory to hold to its limit"
        found = f"{self.noun} is {self._change()} ({self.figures})"
        return f"{found}, {self.at_limit}" if self.gate else found

    @property
    def result(self) -> str:
        """A few words for a row of a table, if there is anything to say."""
        if not self.direction:
            return "no figure of memory"
        found = {"higher": "more memory", "lower": "less memory"}.get(self.direction)
        if not self.gate:
            return found or ""
        return f"{found}, {self.at_limit}" if found else f"memory {self.at_limit}"

    @property
    def advice(self) -> str:
        """For a gate that is undecided."""
        if not self.direction:
            return (
                "To gate on memory, leave out work that runs on a GPU or in a process of its own. "
                "For a command, use a system that counts its memory, which Wine does not."
            )
        return "The memory varies from run to run by more than its limit allows: raise that limit."

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio}

    def _change(self) -> str:
        if not self.has_moved:
            return "the same" if self.direction == "the same" else "not clearly changed"
        word = "larger" if self.direction == "higher" else "smaller"
        if self.ratio is None or any(self.bounds):
            return word
        if self.ratio >= 2:
            return f"{number(float(f'{min(self.ratio, 1e300):.3g}'))} times as large"
        return f"{percent(abs(self.ratio - 1))} {word}"

    @property
    def at_limit(self) -> str:
        if self.gate == "passed" and self.after > self.before * (1 + (self.gate_limit or 0)):
            return f"too few bytes to count against {self.limit}"
        where = {"failed": "over", "undecided": "undecided at"}.get(self.gate or "", "within")
        return f"{where} {self.limit}"


def worst(*gates: Gate | None) -> Gate | None:
    return next((one for one in _GATES if one in gates), None)


def judged_by(claim: Claim | None, op: str, evidence: Evidence) -> Entry | None:
    """The sized candidate, if the claim is that op's value and can be cited."""
    if claim is None or claim.standing not in CITABLE:
        return None
    given = evidence.entry(claim.id).operands[0]
    return given.operands[0] if getattr(given.node, "op", None) == op else None


def read(
    claims: Mapping[str, Claim], evidence: Evidence, timed: Entry | None = None
) -> Size | None:
    """Only a size from the same rounds as the series that was `timed` is that comparison's."""
    series = judged_by(claims.get(VERDICT), VERDICT, evidence)
    if series is not None and timed is not None and _rounds(series) != _rounds(timed):
        series = None
    gated = judged_by(claims.get(GATE), GATE, evidence)
    if series is None or (GATE in claims and not (gated and gated.id == series.id)):
        return Size(gate="undecided") if GATE in claims else None
    found, how = sizes.sizes_of(series), method(series)
    baseline = method(series.condition(found.rule.baseline))
    return Size(
        measure=str(how["memory"]) if "memory" in how else None,
        direction=found.direction,
        before=float(found.before.middle),
        after=float(found.after.middle),
        unit=series.unit,
        bounds=(baseline.get("is_bound") is True, how.get("is_bound") is True),
        gate=found.gate if found.rule.gate else None,
        gate_limit=float(Fraction(*found.rule.gate)) if found.rule.gate else None,
    )


def _rounds(series: Entry) -> list[bytes]:
    return [given.id for given in series.inputs if given.role == "rounds"]
