"""The result of comparing one candidate with the baseline, and how it is put into words."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from evidence.measurement.plan import Plan
from evidence.measurement.rounds import Rounds
from evidence.runs import resolution
from evidence.text import remarks
from evidence.text.display import change, duration, quantity
from evidence_verify import Claim
from evidence_verify.format.text import counted, percent, printable
from evidence_verify.ops.timing.comparison import Analysis, Clock, ControlState
from evidence_verify.ops.timing.pairs import Gate, Verdict
from evidence_verify.report.results import CITABLE, Standing

_BESIDE_MEDIANS = {"rate": "rates", "memory/max": "peak memory"}
_GATE_WORDS = {
    "passed": "within your limit of {}",
    "failed": "over your limit of {}",
    "undecided": "undecided at your limit of {}",
}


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
    control_interval: tuple[float, float] | None = None
    control_state: ControlState = "unresolved"
    clock: Clock = "wall"
    together: bool = False
    same_output: bool | None = None  # None: it was not required
    interrupted: bool = False
    gate_seconds: float | None = None  # about how long a run would take to decide the gate
    advice: tuple[str, ...] = ()  # why there is no answer, and what to try

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"answer": self.answer}

    @property
    def answer(self) -> str:
        """One sentence, such as "Slower by 9.8 % (7.9 to 11.6): over your limit of 5 %"."""
        if self.same_output is False:
            return "Wrong output: the candidate's differs from the baseline's, so no time counts"
        if self.control_state == "failed":
            found = f"No result, as the baseline differs from itself by {_size(self.control)}"
        elif self.interval is None:
            found = f"Too few rounds to tell, at {change(self.ratio)}"
        else:
            found = self._change(*self.interval)
        if self.gate is None:
            return found
        return f"{found}: {_GATE_WORDS[self.gate].format(percent(self.gate_limit or 0))}"

    def _change(self, low: float, high: float) -> str:
        digits = 2 if high - low < 0.003 else 1  # enough to tell the interval's ends apart
        middle, low, high = ((ratio - 1) * 100 for ratio in (self.ratio, low, high))
        if self.verdict == "slower" or self.gate == "failed":
            return f"Slower by {middle:.{digits}f} % ({low:.{digits}f} to {high:.{digits}f})"
        if self.verdict == "faster":
            return f"Faster by {-middle:.{digits}f} % ({-high:.{digits}f} to {-low:.{digits}f})"
        if self.verdict == "equivalent":
            start = "Equivalent"
        else:
            start = "No clear change" if self.gate else "Inconclusive"
        return f"{start}, at {middle:+.{digits}f} % ({low:+.{digits}f} to {high:+.{digits}f})"

    def details(self) -> list[str]:
        """The lines that follow the answer."""
        effort = f"{counted(self.rounds, 'round')} in {duration(self.seconds)}"
        said = [*remarks.on(self.claims["verdict"])]
        is_told = self.same_output is False or self.control_state == "failed"  # by the answer
        why = [one.words for one in said if one.code == self.standing and not is_told]
        notes = [one.words for one in said if one.code != self.standing]
        return [*self.advice, *why, f"{effort}; {self._medians()}", *notes]

    def _medians(self) -> str:
        medians = [self.claims[f"{side}/median"] for side in ("baseline", "candidate")]
        if all(claim.standing in CITABLE for claim in medians):
            before, after = (quantity(claim.value, claim.unit) for claim in medians)
            words = [f"medians: baseline {before}, candidate {after}"]
            for part, what in _BESIDE_MEDIANS.items():
                both = [self.claims.get(f"{side}/{part}") for side in ("baseline", "candidate")]
                shown = [quantity(one.value, one.unit) for one in both if one and one.value]
                words += [f"{what} {' and '.join(shown)}"] * (len(shown) == 2)
            return "; ".join(words)
        if self.reason:
            return "no medians"
        if "under-load" in self.claims["verdict"].note_codes and not self.together:
            return "no medians, because of the load, which the ratio allows for"
        why = next(claim.reason for claim in medians if claim.reason)
        return f"the ratio stands, but there are no medians: {why}"

    def __str__(self) -> str:
        return "\n  ".join(map(printable, [self.answer, *self.details()]))


def _size(ratio: float) -> str:
    return f"{abs(ratio - 1) * 100:.1f} %"


def concluded(
    name: str,
    found: Analysis,
    claims: Mapping[str, Claim],
    taken: Rounds,
    plan: Plan,
    advice: Iterable[str],
) -> Comparison:
    rule, verdict = found.rule, claims["verdict"]
    width, shortfall = resolution.half_width(found.effect), resolution.shortfall(found)
    sharper = shortfall if shortfall > 1 else 2  # times narrower than now
    can_tell = found.effect.interval is not None and width > 0
    needed = resolution.seconds_needed(found, taken.seconds)
    too_wide = rule.gate is not None and found.effect.gate(rule) == "undecided"
    return Comparison(
        name=name,
        verdict=found.verdict,
        ratio=found.effect.ratio,
        interval=found.effect.interval,
        control=found.control.ratio,
        band=float(found.band),
        gate=found.gate if rule.gate else None,
        gate_limit=float(Fraction(*rule.gate)) if rule.gate else None,
        standing=verdict.standing,
        reason=verdict.reason,
        notes=verdict.notes,
        rounds=taken.count,
        seconds=taken.seconds,
        next_precision=width / sharper if can_tell else None,
        next_seconds=taken.seconds * sharper**2 if can_tell else None,
        claims=claims,
        control_interval=found.control.interval,
        control_state=found.control_state,
        clock=rule.clock,
        together=rule.together,
        same_output=None if plan.same_output is False else not found.wrong_output,
        interrupted=taken.stopped == "interrupted",
        gate_seconds=needed if too_wide and math.isfinite(needed) else None,
        advice=tuple(advice),
    )
