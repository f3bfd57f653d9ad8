"""The caller's choices for a run, checked before anything is timed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from evidence.ledger.write import numbers, rates
from evidence.measurement.options import CompareCommandsOptions, SuiteOptions, flags_of
from evidence.system.hosts import HOST
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing import guards, pairs

Share = float | Fraction
_SHARES = ("max_load", "max_drift", "precision", "aa_band", "fail_if_slower", "fail_if_larger")
_ONE_OR_SEVERAL = ("affinity", "backends", "copy")


def checked(options: Mapping[str, Any], group: type) -> dict[str, Any]:
    """Those that are not None, if the group has each, of that type and within its bounds."""
    if unknown := options.keys() - group.__annotations__.keys():
        known = ", ".join(sorted(group.__annotations__))
        raise InputError(f"there is no option {min(unknown)!r}; the options are {known}")
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: numbers.several(given[name]) for name in _ONE_OR_SEVERAL if name in given}
    for name in (name for name in flags_of(group) if name in given):
        try:
            _adapter(group.__annotations__[name]).validate_python(given[name], strict=True)
        except ValidationError as error:
            wanted = error.errors()[0]["msg"].partition(" ")[2]  # as in "Input should be 1 or 2"
            value = float(given[name]) if isinstance(given[name], Fraction) else given[name]
            raise InputError(f"{name} {wanted}, not {value!r:.60}") from None
    return given


@cache
def _adapter(hint: Any) -> TypeAdapter[object]:
    bounded: Any = Annotated[hint, Field(**hint.__metadata__[0].bounds)]
    return TypeAdapter(bounded, config=ConfigDict(str_strip_whitespace=True))


def refuse_misplaced(options: Iterable[str], *, is_suite: bool) -> None:
    """Where one call takes either commands or a suite, each has options that the other lacks."""
    of_commands, of_suites = flags_of(CompareCommandsOptions), flags_of(SuiteOptions)
    for name in options:
        if is_suite and name in of_commands.keys() - of_suites.keys():
            raise InputError(f"{of_commands[name].flags[-1]} is for commands, not for a suite")
        if not is_suite and name in of_suites.keys() - of_commands.keys():
            raise InputError(f"{of_suites[name].flags[-1]} goes with --pytest, --asv or --suite")


@dataclass(frozen=True, kw_only=True)
class Plan:
    default_time: float  # seconds, where the caller gave neither `runs` nor `max_time`
    warmup: int = 1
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
    fail_if_larger: Share | None = None
    times_only: bool = False  # a comparison then says nothing of memory, or of why it is slower
    among: int = 1  # comparisons, which share one chance of a false alarm
    confidence: Fraction = pairs.CONFIDENCE
    min_time: float | None = None  # of each side's calls, before a comparison is first looked at
    clock: Literal["own", "cpu", "wall"] = "own"  # own time gives way to wall time where it must
    together: bool = False
    same_output: bool | Callable[[Any, Any], object] = False
    check: Callable[..., object] | None = None
    runner: str | None = None
    work: rates.Work | None = None  # of one call

    @classmethod
    def of(cls, options: Mapping[str, Any], default_time: float) -> Self:
        """From `checked` options."""
        chosen = {one.name: options[one.name] for one in fields(cls) if one.name in options}
        if options.get("show_output"):  # a bar would be drawn over it
            chosen["progress"] = False
        return cls(default_time=default_time, **chosen)

    def __post_init__(self) -> None:
        if max(self.warmup, self.runs or 0) > limits.ROUNDS:
            raise InputError(f"runs and warmup can be at most {limits.ROUNDS}")
        if self.together and self.clock == "wall":
            raise InputError("runs that share a core have no useful wall time: leave the clock out")
        if (self.together or self.clock == "cpu") and not HOST.has_cpu_clock:
            raise InputError(
                f"this system counts CPU time in steps of {HOST.tick * 1000:.3g} ms, too coarse to "
                "compare by: leave out --clock cpu and --together, and wall time is used"
            )
        if self.work is not None:
            rates.amount(self.work)
        for option in _SHARES:
            self.share(option)

    @property
    def is_gated(self) -> bool:
        return self.fail_if_slower is not None or self.fail_if_larger is not None

    @property
    def first_look(self) -> float:
        return self.min_time or 0.5

    def share(self, option: str) -> list[int] | None:
        value = getattr(self, option)
        return None if value is None else numbers.proportion(value, option)
