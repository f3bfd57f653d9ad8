"""hyperfine's --export-json: 1.x, and the different schema of 2.0."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from evidence.importers.files import ResultFile, Schema
from evidence.importers.results import (
    Benchmark,
    Number,
    Results,
    basics,
    compared,
    floats,
    labelled,
)
from evidence.text.names import distinct
from evidence_verify.format.errors import InputError, UnreadableError

# The wall-clock time takes the command's own name, whichever metric the run called primary.
_METRICS = {
    "time_wall_clock": "",
    "time_user": "/user",
    "time_system": "/system",
    "time_cpu": "/cpu",
    "memory_peak_resident": "/memory",
}
_UNITS = {"second": "s", "byte": "B"}


class _Command(Schema):
    command: str
    name: str | None = None
    parameters: dict[str, Any] | None = None
    parameter: str | None = None  # before 1.11


class _CommandV1(_Command):
    times: list[float] | None = None
    exit_codes: list[int | None] | None = None
    memory_usage_byte: list[Number] | None = None
    mean: Number | None = None
    stddev: Number | None = None
    median: Number | None = None
    min: Number | None = None
    max: Number | None = None
    user: Number | None = None
    system: Number | None = None


class _Reading(Schema):
    value: Number
    unit: str = ""  # counters have none


class _CommandV2(_Command):
    measurements: list[dict[str, _Reading | int | None]]
    summary: dict[str, Any] | None = None


class _FileV1(Schema):
    results: list[_CommandV1]


class _FileV2(Schema):
    results: list[_CommandV2]
    metadata: dict[str, Any] | None = None


def recognises(file: ResultFile) -> bool:
    return "command" in file.first("results")


def read(file: ResultFile) -> Results:
    version = file.json.get("schema_version", 1) if isinstance(file.json, dict) else 1
    if version == 1:
        old = file.parse(_FileV1).results
        return Results(
            benchmarks=[b for n, c in zip(_names(old), old, strict=True) for b in _v1(n, c)]
        )
    if version != 2:
        raise UnreadableError(f"hyperfine's schema {version!r} is newer than this release reads")
    new = file.parse(_FileV2)
    named = zip(_names(new.results), new.results, strict=True)
    public = ("hyperfine_version", "start_time", "platform")
    return Results(
        benchmarks=[benchmark for name, command in named for benchmark in _v2(name, command)],
        environment={key: value for key, value in (new.metadata or {}).items() if key in public},
    )


def _v1(name: str, command: _CommandV1) -> Iterator[Benchmark]:
    shared: dict[str, Any] = {
        "failure": _failure(command.exit_codes or []),
        "conditions": _conditions(command),
        "path": "end to end",
    }
    summary = command.model_dump(include={"mean", "median", "min", "max"})
    summary["stdev"] = command.stddev
    times = floats(command.times or ())
    stated = list(compared(summary | {"stddev": command.stddev}, basics(times)))
    yield Benchmark(name=name, unit="s", samples=times, summary=summary, stated=stated, **shared)
    for part, mean in (("user", command.user), ("system", command.system)):
        if mean is not None:  # only the mean is exported
            yield Benchmark(name=f"{name}/{part}", unit="s", summary={"mean": mean}, **shared)
    if memory := command.memory_usage_byte:
        yield Benchmark(name=f"{name}/memory", unit="B", samples=memory, **shared)


def _v2(name: str, command: _CommandV2) -> Iterator[Benchmark]:
    runs = command.measurements
    metrics: dict[str, list[_Reading]] = {"time_wall_clock": []}
    for run in runs:
        for metric, reading in run.items():
            if isinstance(reading, _Reading):
                metrics.setdefault(metric, []).append(reading)
            elif reading is not None and metric != "exit_code":
                raise InputError(f"{metric!r} of {name!r} is not an object with a value")
    failure = _failure([run["exit_code"] for run in runs if "exit_code" in run])
    for metric, readings in metrics.items():
        unit, *others = {reading.unit for reading in readings} or {"second"}
        if others:
            raise InputError(f"mixed units in {metric!r} of {name!r}: {sorted([unit, *others])}")
        gaps = f"{len(runs) - len(readings)} of {len(runs)} runs lack this metric"
        values, said = [reading.value for reading in readings], (command.summary or {}).get(metric)
        ours = basics(floats(values)) | {"count": len(values)}
        yield Benchmark(
            stated=list(compared(said, ours)) if isinstance(said, dict) else (),
            name=name + _METRICS.get(metric, f"/{metric}"),
            unit=_UNITS.get(unit, unit),
            samples=values,
            failure=failure or (gaps if len(readings) < len(runs) else None),
            conditions=_conditions(command),
            path="end to end",
        )


def _failure(exit_codes: Sequence[object]) -> str | None:
    """With --ignore-failure, failed runs stay among the times. Null means killed by a signal."""
    bad = [code for code in exit_codes if code != 0]
    how = sorted({"a signal" if code is None else f"exit code {code}" for code in bad})
    return f"{len(bad)} of {len(exit_codes)} runs failed with {', '.join(how)}" if bad else None


def _parameters(command: _Command) -> dict[str, str]:
    given = command.parameters or ({"parameter": command.parameter} if command.parameter else {})
    return {
        key: str(value.get("value") if isinstance(value, dict) else value)
        for key, value in sorted(given.items())
    }


def _conditions(command: _Command) -> dict[str, Any]:
    return {"parameters": parameters} if (parameters := _parameters(command)) else {}


def _names(commands: Sequence[_Command]) -> list[str]:
    """Each command's name; where that repeats, with its parameters, and then with a count."""
    plain = [(command.name or command.command).strip() or '""' for command in commands]
    repeats, names = Counter(plain), []
    for name, command in zip(plain, commands, strict=True):
        names.append(labelled(name, _parameters(command)) if repeats[name] > 1 else name)
    return distinct(names)
