"""The result of comparing one candidate with the baseline."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from evidence.text.display import quantity
from evidence_verify import Claim
from evidence_verify.format.text import percent, printable
from evidence_verify.ops.timing.paired import Gate, Verdict
from evidence_verify.report.results import CITABLE, Standing


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`ratio` is the candidate's time over the baseline's, so above 1 is slower."""

    name: str
    verdict: Verdict
    ratio: float
    interval: tuple[float, float] | None  # None: too few rounds
    control: float
    band: float
    gate: Gate | None
    gate_limit: float | None
    standing: Standing
    reason: str | None
    notes: tuple[str, ...]
    rounds: int
    seconds: float
    # A finer resolution, as a half-width, and about how long a run would take to reach it.
    next_precision: float | None
    next_seconds: float | None
    claims: Mapping[str, Claim]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def _headline(self) -> str:
        low, high = self.interval or (0, 1)
        # Enough digits to tell the interval's ends apart.
        digits = 2 if high - low < 0.003 else 1

        def change(ratio: float) -> str:
            return f"{(ratio - 1) * 100:+.{digits}f}"

        ends = f"[{change(low)}, {change(high)}]" if self.interval else "[too few rounds]"
        control = f"A/A {self.control:.4f} (band ±{percent(self.band)})"
        return f"{self.verdict}: {change(self.ratio)} % {ends}, {control}"

    def __str__(self) -> str:
        lines = [self._headline]
        medians = [self.claims[f"{arm}/median"] for arm in ("baseline", "candidate")]
        before, after = (
            quantity(claim.value, claim.unit) if claim.standing in CITABLE else claim.standing
            for claim in medians
        )
        if self.reason:
            lines.append(f"{self.standing}: {self.reason}")
        if self.gate:
            lines.append(f"gate: {self.gate} (limit +{percent(self.gate_limit or 0)})")
        lines.append(f"medians: baseline {before}, candidate {after}")
        effort = f"{self.rounds} rounds in {quantity(float(f'{self.seconds:.2g}'), 's')}"
        if self.next_precision and self.next_seconds:
            more = quantity(float(f"{self.next_seconds:.2g}"), "s")
            effort += f"; ±{percent(float(f'{self.next_precision:.2g}'))} would need about {more}"
        coded = zip(self.notes, self.claims["verdict"].note_codes, strict=True)
        lines += [effort, *(note for note, code in coded if code != "control-held")]
        return "\n  ".join(map(printable, lines))
