"""The caller's choices for a run, checked before anything is timed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from evidence.ledger.write import numbers, rates
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing import guards, pairs

Share = float | Fraction
RUNNER_CHARS = 200


@dataclass(frozen=True, kw_only=True)
class Plan:
    warmup: int
    default_time: float  # seconds, where the caller gave neither `runs` nor `max_time`
    runs: int | None = None
    max_time: float | None = None
    path: str | None = None
    data: str | None = None
    affinity: Sequence[int] | None = None
    backends: Sequence[int | str] = ()
    max_load: Share = guards.LOAD
    max_drift: Share = guards.DRIFT
    progress: bool = True
    precision: Share = pairs.PRECISION
    aa_band: Share | None = None
    fail_if_slower: Share | None = None
    confidence: Share = pairs.CONFIDENCE
    clock: Literal["own", "cpu", "wall"] = "own"  # own time gives way to wall time where it must
    together: bool = False
    same_output: bool | Callable[[Any, Any], object] = False
    runner: str | None = None
    work: rates.Work | None = None  # of one call

    def __post_init__(self) -> None:
        for what, value, least in (("warmup", self.warmup, 0), ("runs", self.runs, 1)):
            if value is not None and (
                type(value) is not int or not least <= value <= limits.ROUNDS
            ):
                raise InputError(f"{what} must be a whole number from {least} to {limits.ROUNDS}")
        if self.max_time is not None and numbers.number(self.max_time, "max_time") <= 0:
            raise InputError("max_time must be above zero")
        if not all(isinstance(label, str | None) for label in (self.path, self.data)):
            raise InputError("path and data are labels, such as 'end to end' and 'zeros'")
        if self.precision == 0 or self.aa_band == 0:
            raise InputError("no instrument can meet a precision or an A/A band of zero")
        if self.clock not in ("own", "cpu", "wall"):
            raise InputError(f"the clock is own, cpu or wall, not {self.clock!r}")
        if self.together and self.clock == "wall":
            raise InputError("runs that share a core have no useful wall time: leave the clock out")
        if not (isinstance(self.same_output, bool) or callable(self.same_output)):
            raise InputError("same_output is True, False, or a function that takes two results")
        if self.runner is not None and not (
            isinstance(self.runner, str) and 0 < len(self.runner.strip()) <= RUNNER_CHARS
        ):
            raise InputError(f"a runner's name is text of 1 to {RUNNER_CHARS} characters")
        if self.work is not None:
            rates.amount(self.work)
        for option in ("max_load", "max_drift", "precision", "aa_band", "fail_if_slower"):
            self.share(option)

    def share(self, option: str) -> list[int] | None:
        value = getattr(self, option)
        return None if value is None else numbers.proportion(value, option)
