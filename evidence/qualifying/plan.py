"""The plan: what to measure, what was promised, and where the results go."""

import re
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from evidence.system.limits import PLAN_BYTES
from evidence.system.settings import StrPath
from evidence.system.structured import Unsupported, load_yaml
from evidence_verify.format import limits, units
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import read_file

CONTRACT = ("period", "deadline", "max_age")
_DURATION = r"^\s*(\d+\.?\d*|\.\d+)\s*(us|µs|ms|s|min|h)\s*$"
_AMOUNT_CHARS = 64
_LABEL = r"^[\w-]{1,64}$"
_PERCENT = r"^\s*(\d+\.?\d*|\.\d+)\s*(%)\s*$"


def amount(text: str) -> Fraction:
    """Seconds, or a share."""
    if len(text) > _AMOUNT_CHARS:
        raise ValueError(f"must have at most {_AMOUNT_CHARS} characters")
    match = re.match(_DURATION, text) or re.match(_PERCENT, text)
    assert match
    return Fraction(match[1]) * units.factor(match[2], "" if match[2] == "%" else "s")


def _readable(text: str) -> str:
    amount(text)
    return text


def _positive(text: str) -> str:
    if not amount(text):
        raise ValueError("must be above zero")
    return text


def _share(text: str) -> str:
    if amount(text) > 1:
        raise ValueError("must be at most 100%")
    return text


Pause = Annotated[str, Field(pattern=_DURATION, examples=["33ms", "2s"]), AfterValidator(_readable)]
Duration = Annotated[Pause, AfterValidator(_positive)]
Percent = Annotated[str, Field(pattern=_PERCENT, examples=["5%"]), AfterValidator(_share)]
Label = Annotated[str, Field(pattern=_LABEL)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Workload(_Part):
    """One kind of request, and the contract of its stream."""

    command: str | None = None
    """One request, without a shell. {endpoint} is filled in. Exit 75 means dropped."""
    call: Annotated[str, Field(pattern=r"^.+:\w+$")] | None = None
    """file.py:function or module:function, given endpoint and args. False means dropped."""
    args: dict[str, Any] = {}
    period: Duration | None = None
    """Required: the time between frames."""
    deadline: Duration | None = None
    """Required: how soon after its arrival a frame must be delivered."""
    max_age: Duration | None = None
    """Required: how old the newest delivered frame may be."""
    max_misses: Percent = "1%"
    min_coverage: Percent = "99%"

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.command is None) == (self.call is None):
            raise ValueError("give either command or call")
        try:
            self.model_dump(mode="json")
        except ValueError:
            raise ValueError("args can hold only what JSON can, and not themselves") from None
        return self


class Service(_Part):
    endpoint: str
    """What workloads are given. With `start`, {port} is a free port."""
    start: str | None = None
    """A command that serves until it is stopped. {python}, {port} and {backend} are filled in."""
    processes: list[int | str] = []
    """Ids or names of its processes, if they run already. Their load is not foreign."""


class Candidate(Service):
    """A scheduler, proxy or setting that is said to help."""

    enable: str | None = None
    """A command to run before each run through the candidate."""
    disable: str | None = None
    """A command to run after it."""


class Effort(_Part):
    samples: int = Field(default=300, ge=5, le=limits.ROUNDS)
    """Of each solo profile. Other series take a third as many."""
    max_slots: int = Field(default=4, ge=2, le=limits.FACTORS)
    runs: int = Field(default=3, ge=2, le=limits.FACTORS)
    """Of the streams, on each path."""
    run_time: Duration = "20s"
    cool_down: Pause = "0s"
    """Before each of those runs."""
    timeout: Duration = "30s"
    """For a workload to go without any answer."""
    start_timeout: Duration = "60s"
    max_load: Percent = "10%"
    max_drift: Percent = "5%"


class Target(_Part):
    """From keys to claims under the plan's name. Both may hold {workload}, {victim}, {cotenant}."""

    file: str
    values: dict[str, str] = Field(min_length=1)
    outcome: str | None = None
    """A key for the word open or refused."""
    sources: dict[str, str] = {}
    samples: dict[str, str] = {}


class Plan(_Part):
    """A plan for `evidence qualify`. Paths are relative to its file."""

    name: Label = "qualification"
    backend: Service
    candidate: Candidate | None = None
    workloads: dict[Label, Workload] = Field(min_length=1, max_length=limits.FACTORS)
    measure: Effort = Effort()
    config: Target | None = None
    report: Annotated[str, Field(pattern=r"\.html$")] = "report.html"

    def quick(self) -> Self:
        """Fewer samples and shorter runs. No threshold changes."""
        longest = max(
            amount(w.max_age or "") + amount(w.period or "") for w in self.workloads.values()
        )
        seconds = min(amount(self.measure.run_time), max(Fraction(2), 4 * longest))
        effort = {
            "samples": min(self.measure.samples, 60),
            "run_time": f"{float(seconds):f}s",
        }
        return self.model_copy(update={"measure": self.measure.model_copy(update=effort)})

    def frames(self, workload: str) -> int:
        return (
            int(amount(self.measure.run_time) / amount(self.workloads[workload].period or "")) + 1
        )


def load(given: StrPath | Mapping[str, Any]) -> tuple[Plan, Path]:
    """The plan, and the folder that its paths start from."""
    where, folder = (
        ("the plan", Path()) if isinstance(given, Mapping) else (given, Path(given).parent)
    )
    fields = given if isinstance(given, Mapping) else _read(given)
    try:
        plan = Plan.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{where}: {'; '.join(map(_problem, error.errors()))}") from None
    missing = [
        f"workloads.{name}.{field}"
        for name, workload in plan.workloads.items()
        for field in CONTRACT
        if getattr(workload, field) is None
    ]
    if missing:
        raise InputError(
            f"{where}: contracts are your promises, and cannot be measured. "
            f"Missing: {', '.join(missing)}"
        )
    for name, workload in plan.workloads.items():
        span = amount(workload.max_age or "") + amount(workload.period or "")
        if amount(plan.measure.run_time) < 2 * span or plan.frames(name) > limits.ROUNDS:
            raise InputError(
                f"{where}: measure.run_time must be twice {name}'s period and max_age together, "
                f"and at most {limits.ROUNDS} periods"
            )
    return plan, folder


def _read(file: StrPath) -> Any:
    data = read_file(file, PLAN_BYTES)
    try:
        return load_yaml(data, PLAN_BYTES)
    except Unsupported as error:
        raise InputError(f"{file} cannot be used as a plan: {error}") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None


def _problem(problem: Any) -> str:
    path, message = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    key = problem["loc"][-1] if problem["loc"] else ""
    if problem["type"] in ("string_type", "string_pattern_mismatch"):
        if key in ("max_misses", "min_coverage", "max_load", "max_drift"):
            message = "write a percentage, such as 5%"
        elif key in (*CONTRACT, "run_time", "cool_down", "timeout", "start_timeout"):
            message = "write a time with its unit, such as 33ms"
        elif problem.get("ctx", {}).get("pattern") == _LABEL:
            message = "a name has up to 64 letters, digits, _ and -, and no spaces"
    elif problem["type"] == "model_type":
        message = "keys with values are needed here (evidence qualify --init writes an example)"
    elif problem["type"] == "extra_forbidden":
        message = "there is no such key"
    return f"{path}: {message}" if path else message
