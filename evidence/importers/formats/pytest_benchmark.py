"""pytest-benchmark's JSON. Its data is in seconds for one call already."""

from typing import Any

import numpy as np

from evidence.importers.descriptions import machine, moment, only
from evidence.importers.files import ResultFile, Schema
from evidence.importers.rechecks import Stated, basics, compared
from evidence.importers.results import Benchmark, Results, floats
from evidence.text.names import distinct

_SAMPLING = ("timer", "disable_gc", "warmup", "min_time", "max_time", "min_rounds")
_SUMMARY = {"median": "median", "mean": "mean", "stdev": "stddev", "min": "min", "max": "max"}


class _Stats(Schema, extra="allow"):
    data: list[float | str] = []  # noqa: RUF012
    rounds: int | None = None
    mean: float | None = None
    median: float | None = None
    stddev: float | None = None
    min: float | None = None
    max: float | None = None
    q1: float | None = None
    q3: float | None = None


class _Benchmark(Schema):
    fullname: str
    stats: _Stats
    options: dict[str, Any] | None = None


class _File(Schema):
    benchmarks: list[_Benchmark]
    machine_info: dict[str, Any] | None = None
    commit_info: dict[str, Any] | None = None


def recognises(file: ResultFile) -> bool:
    return "fullname" in file.first("benchmarks")


def read(file: ResultFile) -> Results:
    found = file.parse(_File)
    info, commit = found.machine_info or {}, found.commit_info or {}
    cpu = info["cpu"] if isinstance(info.get("cpu"), dict) else {}
    names = distinct(one.fullname for one in found.benchmarks)
    return Results(
        benchmarks=[*map(_benchmark, names, found.benchmarks)],
        environment=machine(
            cpu.get("brand_raw", cpu.get("brand")), cpu.get("count"), info.get("system")
        )
        | only(info, "machine", "release", "python_implementation", "python_version")
        | {"git": {"commit": commit.get("id"), "dirty": commit.get("dirty")}},
        hint="run pytest with --benchmark-save-data, or --benchmark-json",
        order=moment(file.top.get("datetime")),
        host=str(info.get("node") or ""),
    )


def _benchmark(name: str, benchmark: _Benchmark) -> Benchmark:
    stats, sampling = benchmark.stats, only(benchmark.options, *_SAMPLING)
    said = stats.model_dump(exclude={"data"})
    x = floats([value for value in stats.data if not isinstance(value, str)])
    whole = len(x) == len(stats.data) and stats.rounds in (None, len(x))
    # With only some of the samples, their statistics are not the run's.
    stated = [Stated("rounds", stats.rounds or 0, len(x))] if stats.data and not whole else []
    if whole and (ours := basics(x)):
        q1, q3 = np.quantile(x, [0.25, 0.75], method="hazen").tolist()
        ours |= {"q1": q1, "q3": q3, "iqr": q3 - q1, "total": float(x.sum())}
    else:  # a summary can still contradict itself
        ours = {"iqr": stats.q3 - stats.q1} if stats.q1 and stats.q3 else {}
        ours |= {"total": stats.mean * stats.rounds} if stats.mean and stats.rounds else {}
    if mean := ours.get("mean", stats.mean):
        ours["ops"] = 1 / mean
    summary = {ours_name: said[theirs] for ours_name, theirs in _SUMMARY.items()}
    return Benchmark(
        name=name,
        unit="s",
        samples=x if whole else (),
        summary=summary | ({"stdev": None} if stats.rounds == 1 else {}),
        stated=[*stated, *compared(said, ours)],
        calls=calls if isinstance(calls := said.get("iterations"), int) else None,
        path="in process",
        conditions=only(said, "iterations", "rounds")
        | ({"sampling": sampling} if sampling else {}),
    )
