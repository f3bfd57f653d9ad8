"""The result of comparing one candidate with the baseline, and how it is put into words."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from evidence.measuring import stopping
from evidence.measuring.plan import Plan
from evidence.measuring.rounds import Rounds
from evidence.measuring.schedule import SHORTEST_TOGETHER
from evidence.system import sensors
from evidence.text import remarks
from evidence.text.display import duration, quantity
from evidence_verify import Claim
from evidence_verify.format.text import counted, percent, printable
from evidence_verify.ops.timing.comparison import Analysis, Clock, ControlState
from evidence_verify.ops.timing.pairs import Gate, Verdict
from evidence_verify.report.results import CITABLE, Standing

_HOPELESS_SECONDS = 3600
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
            found = f"Too few rounds to tell, at {(self.ratio - 1) * 100:+.1f} %"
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
    flags: bool,
    may_share: bool,
) -> Comparison:
    """`flags` says whether advice names options as the command line does, or as Python does.

    `may_share` says whether the runs could share a core, with --together.
    """
    rule, verdict = found.rule, claims["verdict"]
    width, shortfall = stopping.half_width(found.effect), stopping.shortfall(found)
    sharper = shortfall if shortfall > 1 else 2  # times narrower than now
    can_tell = found.effect.interval is not None and width > 0
    needed = stopping.seconds_needed(found, taken.seconds)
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
        advice=tuple(_advice(found, taken, plan, flags, may_share)),
    )


def _advice(
    found: Analysis, taken: Rounds, plan: Plan, flags: bool, may_share: bool
) -> Iterator[str]:
    def spelled(flag: str, keyword: str) -> str:
        return flag if flags else keyword

    rule, cpu = found.rule, spelled("--clock cpu", 'clock="cpu"')
    if found.wrong_output:
        yield spelled("--show-output shows what each side prints.", "Call both, and compare.")
        return
    if found.control_state == "failed":
        yield (
            "Make the build reproducible, so that two builds of one revision run alike."
            if rule.builds
            else "Look for state that the baseline's two runs do not share, such as a cache."
        )
        return
    if (found.gate != "undecided") if rule.gate else (found.verdict != "inconclusive"):
        return
    if rule.gate and rule.uncounted:
        yield "The candidate must wait for the work that it starts, or its time cannot be known."
    if rule.gate and found.hides_threads:
        one_core = f", or {spelled('--affinity CORE', 'affinity=[CORE]')} for the time on one core"
        yield (
            "The machine is too busy to pass this on wall time. Use a quiet one, or ask less: "
            f"{cpu} for CPU time{one_core * sensors.CAN_PIN}."
        )
    if rule.gate and found.effect.gate(rule) != "undecided":
        return
    limit = percent(Fraction(*rule.gate or rule.precision))
    aim = f"decide your {limit} limit" if rule.gate else f"resolve ±{limit}"
    needed, longer = (
        stopping.seconds_needed(found, taken.seconds),
        spelled("--max-time", "max_time"),
    )
    if plan.runs:
        longer = spelled("--runs", "runs")
    if found.effect.interval is None:
        fewest = stopping.fewest_rounds(plan.confidence)
        yield f"It takes at least {fewest} rounds to {aim}: raise {longer}."
        return
    start = f"Too noisy to {aim} in {duration(taken.seconds)}."
    if needed < _HOPELESS_SECONDS:
        yield f"{start} It would take about {duration(needed)}: raise {longer}."
    else:
        other = "the change is close to the limit" if rule.gate else "ask for a coarser precision"
        yield f"{start} It would take over an hour: {other}."
    long_enough = all((arm[0].cpu or 0) >= SHORTEST_TOGETHER for arm in taken.samples)
    if may_share and not plan.together and taken.schedule.alone and long_enough:
        yield "--together is usually much faster, if the runs need no port or file to themselves."
    elif rule.clock == "wall" and not found.hides_threads:
        yield f"{cpu} is usually much faster, if the work waits for nothing."
