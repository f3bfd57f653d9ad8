"""BenchmarkDotNet's JSON. A sample is one iteration's time for an operation, in ns.

The tool has taken off its overhead, and by default removed the upper outliers.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator

from evidence.importers.descriptions import machine, told_apart
from evidence.importers.files import ResultFile, Schema
from evidence.importers.rechecks import all_or_none, basics, compared
from evidence.importers.results import Benchmark, Results, each, floats, whole

_Figure = Annotated[float | None, BeforeValidator(lambda x: None if isinstance(x, str) else x)]
_FIELDS = {"Mean": "mean", "Median": "median", "Min": "min", "Max": "max"}
_RANDOM_ID = re.compile(r"^Job-[A-Z]{6}")


class _Statistics(Schema):
    """What is not a number is written as a text."""

    OriginalValues: list[float] = []  # noqa: RUF012
    N: int | None = None
    Mean: _Figure = None
    Median: _Figure = None
    Min: _Figure = None
    Max: _Figure = None
    StandardDeviation: _Figure = None


class _Measurement(Schema):
    IterationMode: str | int = ""
    IterationStage: str | int = ""
    Operations: int
    Nanoseconds: float


class _Memory(Schema):
    BytesAllocatedPerOperation: float | None = None


class _Benchmark(Schema):
    DisplayInfo: str = ""
    FullName: str | None = None
    Namespace: str | None = None
    Type: str | None = None
    Method: str | None = None
    Parameters: str | None = None
    Statistics: _Statistics | None = None
    Measurements: list[_Measurement] = []  # noqa: RUF012
    Memory: _Memory | None = None

    @property
    def job(self) -> str:
        """DisplayInfo is `Type.Method: job [parameters]`."""
        return _RANDOM_ID.sub("Job", self.DisplayInfo.partition(": ")[2].partition(" [")[0])

    @property
    def name(self) -> str:
        """Old versions have no FullName."""
        method = ".".join(filter(None, (self.Namespace, self.Type, self.Method)))
        return self.FullName or (f"{method}({self.Parameters})" if self.Parameters else method)


class _File(Schema):
    HostEnvironmentInfo: dict[str, Any] = {}  # noqa: RUF012
    Benchmarks: list[_Benchmark]


def recognises(file: ResultFile) -> bool:
    return {"HostEnvironmentInfo", "Benchmarks"} <= file.top.keys()


def read(file: ResultFile) -> Results:
    found = file.parse(_File)
    host = found.HostEnvironmentInfo
    names = told_apart((one.name, {"job": one.job}) for one in found.Benchmarks)
    theirs = {"arch": "Architecture", "runtime": "RuntimeVersion", "build_type": "Configuration"}
    system = str(host.get("OsVersion") or "").partition(" ")[0]
    return Results(
        benchmarks=each(_benchmarks, names, found.Benchmarks),
        variants=names,
        environment=machine(host.get("ProcessorName"), host.get("LogicalCoreCount"), system)
        | {ours: host[key] for ours, key in theirs.items() if host.get(key)},
        hint="run the benchmarks with --exporters fulljson",
    )


def _benchmarks(name: str, one: _Benchmark) -> Iterator[Benchmark]:
    statistics = one.Statistics or _Statistics()
    said = statistics.model_dump(exclude={"OriginalValues"})
    results = [m for m in one.Measurements if "Result" in (m.IterationMode, m.IterationStage)]
    x = floats(
        statistics.OriginalValues or [m.Nanoseconds / m.Operations for m in results if m.Operations]
    )
    x, stated = all_or_none(x, "N", statistics.N)
    fields, ours = _FIELDS | {"StandardDeviation": "stddev"}, basics(x)
    stated += compared(
        said, {k: ours[op] for k, op in fields.items() if op in ours}, 1e-9 * ours.get("mean", 0)
    )
    stdev = None if said["N"] == 1 else said["StandardDeviation"]
    time = Benchmark(
        name=name,
        unit="ns",
        samples=x,
        summary=whole(**{op: said[field] for field, op in _FIELDS.items()}, stdev=stdev),
        stated=stated,
        failure=None if one.Statistics else "failed",
        path="in process",
        calls=results[0].Operations if results else None,
        conditions={"sampling": one.job} if one.job else {},
    )
    yield time.in_seconds()
    if one.Memory and (allocated := one.Memory.BytesAllocatedPerOperation) is not None:
        yield time.part("allocated", "B", summary={"mean": allocated})
