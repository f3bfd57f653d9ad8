"""hyperfine's --export-json: 1.x, and the different schema of 2.0."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from evidence.importers.descriptions import Variant, moment, told_apart
from evidence.importers.files import ResultFile, Schema
from evidence.importers.rechecks import basics, compared
from evidence.importers.results import Benchmark, Number, Results, each, floats, one_unit
from evidence.text.redaction import learn, public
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
_SO_FAR = "hyperfine 1.x gives the peak of all its child processes so far"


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
    version = file.top.get("schema_version", 1)
    if version == 1:
        old = file.parse(_FileV1).results
        names = _names(old)
        named_old = zip(names, old, _peaks_before(old), strict=True)
        return Results(benchmarks=[part for one in named_old for part in _v1(*one)], variants=names)
    if version != 2:
        raise UnreadableError(f"hyperfine's schema {version!r} is newer than this release reads")
    new = file.parse(_FileV2)
    names, public = _names(new.results), ("hyperfine_version", "start_time", "platform")
    return Results(
        benchmarks=each(_v2, names, new.results),
        variants=names,
        order=moment((new.metadata or {}).get("start_time")),
        environment={key: value for key, value in (new.metadata or {}).items() if key in public},
    )


def _peaks_before(commands: Sequence[_CommandV1]) -> Sequence[Number | None]:
    """The memory reported before each command ran. None if that ever falls, and so is no peak."""
    used = [command.memory_usage_byte or [] for command in commands]
    if any(a > b for a, b in pairwise(value for values in used for value in values)):
        return [None] * len(used)
    return [0, *accumulate((max(values, default=0) for values in used), max)][:-1]


def _v1(name: str, command: _CommandV1, peak_before: Number | None) -> Iterator[Benchmark]:
    summary = command.model_dump(include={"mean", "median", "min", "max"})
    summary["stdev"] = command.stddev
    times = floats(command.times or ())
    wall = Benchmark(
        name=name,
        unit="s",
        samples=times,
        summary=summary,
        stated=compared(summary | {"stddev": command.stddev}, basics(times)),
        failure=_failure(command.exit_codes or []),
        conditions=_conditions(command),
        path="end to end",
    )
    yield wall
    for label, mean in (("user", command.user), ("system", command.system)):
        if mean is not None:  # only the mean is exported
            yield wall.part(label, "s", summary={"mean": mean})
    if memory := command.memory_usage_byte:
        used = wall.part("memory", "B", samples=memory)
        yield used if used.failure or peak_before is None else _own_memory(used, peak_before)


def _own_memory(used: Benchmark, before: Number) -> Benchmark:
    """A reading says something of this command only once it exceeds the earlier commands'."""
    least, most = used.samples[0], used.samples[-1]
    if not most:
        return replace(used, failure="hyperfine reported no memory use on this system")
    if most <= before:
        why = f"{_SO_FAR}, and an earlier command's is only an upper bound; run this one alone"
        return replace(used, failure=why)
    if least <= before:
        return replace(used, samples=(), summary={"max": most, "median": None})
    if least < most:
        return replace(used, warnings=[f"{_SO_FAR}, so only the max is one run's"])
    return used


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
    conditions = _conditions(command)
    for metric, readings in metrics.items():
        unit = one_unit((one.unit for one in readings), "second", f"{metric!r} of {name!r}")
        gaps = f"{len(runs) - len(readings)} of {len(runs)} runs lack this metric"
        values, said = [reading.value for reading in readings], (command.summary or {}).get(metric)
        ours = basics(floats(values)) | {"count": len(values)}
        yield Benchmark(
            stated=compared(said, ours) if isinstance(said, dict) else (),
            name=name + _METRICS.get(metric, f"/{metric}"),
            unit=_UNITS.get(unit, unit),
            samples=values,
            failure=failure or (gaps if len(readings) < len(runs) else None),
            of=None if metric == "time_wall_clock" else name,
            conditions=conditions,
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


def _names(commands: Sequence[_Command]) -> dict[str, Variant]:
    """As `evidence run` would name them."""
    given = [((c.name or c.command).strip() or '""', _parameters(c)) for c in commands]
    for _, values in given:
        learn(values)
    return told_apart((public(text, values.values()), values) for text, values in given)
