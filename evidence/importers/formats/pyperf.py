"""pyperf's JSON, formats 5, 6 and 1.0. Values are per loop already; warm-ups are left out."""

from collections import ChainMap
from typing import Any

from pydantic import AliasChoices, Field

from evidence.importers.descriptions import machine, moment, only
from evidence.importers.files import ResultFile, Schema
from evidence.importers.results import Benchmark, Number, Results, one_unit
from evidence_verify.format.errors import InputError, UnreadableError

_VERSIONS = (5, 6, "1.0")
_UNITS = {"second": "s", "byte": "B", "integer": ""}
# pyperf also records the host's name and the interpreter's path, which stay in the original file.
_PUBLIC = (
    "aslr", "commit_id", "cpu_affinity", "cpu_config", "cpu_count", "cpu_model_name", "inner_loops",
    "loops", "perf_version", "performance_version", "platform", "python_compiler",
    "python_implementation", "python_version", "timer",
)  # fmt: skip


class _Scope(Schema):
    metadata: dict[str, Any] | None = Field(
        None, validation_alias=AliasChoices("metadata", "common_metadata")
    )


class _Run(_Scope):
    values: list[Number] = Field([], validation_alias=AliasChoices("values", "samples"))


class _Benchmark(_Scope):
    runs: list[_Run]


class _Suite(_Scope):
    version: int | str
    benchmarks: list[_Benchmark]


def recognises(file: ResultFile) -> bool:
    return "runs" in file.first("benchmarks")


def read(file: ResultFile) -> Results:
    suite = file.parse(_Suite)
    if suite.version not in _VERSIONS:
        raise UnreadableError(f"pyperf's format {suite.version!r} is not one of 5, 6 and 1.0")
    shared = suite.metadata or {}
    scopes = [shared, *(run.metadata or {} for one in suite.benchmarks for run in one.runs[-1:])]
    return Results(
        benchmarks=[_benchmark(benchmark, shared) for benchmark in suite.benchmarks],
        environment=only(shared, *_PUBLIC)
        | machine(shared.get("cpu_model_name"), shared.get("cpu_count")),
        order=max((moment(one.get("date")) for one in scopes), default=0),
        host=str(shared.get("hostname") or ""),
    )


def _benchmark(benchmark: _Benchmark, suite: dict[str, Any]) -> Benchmark:
    # Metadata is inherited from suite to benchmark to run.
    inherited = ChainMap(benchmark.metadata or {}, suite)
    runs = [inherited.new_child(run.metadata) for run in benchmark.runs] or [inherited]
    name = runs[0].get("name")
    if not isinstance(name, str):
        raise InputError("a benchmark has no name in its metadata")
    unit = one_unit((str(run.get("unit", "second")) for run in runs), "second", repr(name))
    counts = [len(run.values) for run in benchmark.runs if run.values]
    loops = runs[-1].get("loops")
    return Benchmark(
        name=name,
        unit=_UNITS.get(unit, unit),
        samples=[value for run in benchmark.runs for value in run.values],
        path="end to end" if "command" in runs[0] else "in process",
        by_process=counts,
        calls=loops if isinstance(loops, int) else None,
        conditions=only(benchmark.metadata, *_PUBLIC) | {"values_per_process": counts},
    )
