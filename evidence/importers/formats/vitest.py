"""vitest's --outputJson, and from version 5 its --reporter=json. Times are in ms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, Field

from evidence.importers.files import ResultFile, Schema
from evidence.importers.rechecks import all_or_none, basics, compared
from evidence.importers.results import Benchmark, Results, floats, whole
from evidence.text.names import distinct

_QUANTILES = {"p75": 0.75, "p99": 0.99, "p995": 0.995, "p999": 0.999}


class _Times(Schema, extra="allow"):
    name: str = ""
    samples: list[float] | None = None
    count: int | None = Field(None, validation_alias=AliasChoices("sampleCount", "samplesCount"))
    median: float | None = Field(None, validation_alias=AliasChoices("median", "p50"))
    mean: float | None = None
    sd: float | None = None
    min: float | None = None
    max: float | None = None
    p75: float | None = None
    p99: float | None = None
    p995: float | None = None
    p999: float | None = None
    hz: float | None = None


class _Group(Schema):
    fullName: str
    benchmarks: list[_Times]


class _OldFile(Schema):
    groups: list[_Group]


class _OldReport(Schema):
    files: list[_OldFile]


class _Task(Schema):
    name: str
    latency: _Times


class _Tasks(Schema):
    tasks: list[_Task]


class _Test(Schema):
    ancestorTitles: list[str] = []  # noqa: RUF012
    title: str
    status: str
    benchmarks: list[_Tasks] = []  # noqa: RUF012


class _File(Schema):
    name: str
    assertionResults: list[_Test]


class _Report(Schema):
    testResults: list[_File]


def recognises(file: ResultFile) -> bool:
    is_new = "assertionResults" in file.first("testResults") and '"benchmarks"' in file.text
    return is_new or "groups" in file.first("files")


def read(file: ResultFile) -> Results:
    not_run: dict[str, str] = {}
    if "groups" in file.first("files"):
        groups = [group for one in file.parse(_OldReport).files for group in one.groups]
        found = [(f"{g.fullName} > {one.name}", one) for g in groups for one in g.benchmarks]
        hint = "use vitest 5 with benchmark.retainSamples, as --outputJson never keeps them"
    else:
        found = list(_tasks(file.parse(_Report), not_run))
        hint = "set test.benchmark.retainSamples in vitest's config"
    names = distinct(name for name, _ in found)
    benchmarks = [_benchmark(name, times) for name, (_, times) in zip(names, found, strict=True)]
    failed = tuple(start for start, why in not_run.items() if why == "failed")
    for i, one in enumerate(benchmarks):
        if one.name.startswith(failed):
            benchmarks[i] = replace(one, caveats=["its test failed"])
    return Results(benchmarks=benchmarks, hint=hint, not_run=not_run)


def _tasks(report: _Report, not_run: dict[str, str]) -> Iterator[tuple[str, _Times]]:
    """A file's path is absolute, so only its last part is used."""
    for file in report.testResults:
        base = file.name.replace("\\", "/").rpartition("/")[2]
        for test in file.assertionResults:
            name = " > ".join([base, *test.ancestorTitles, test.title])
            tasks = [task for group in test.benchmarks for task in group.tasks]
            yield from ((f"{name} > {task.name}", task.latency) for task in tasks)
            if test.status != "passed":
                not_run[f"{name} > "] = "failed" if test.status == "failed" else "skipped"
            if test.status == "failed" and not tasks:
                yield name, _Times(count=None, median=None)


def _benchmark(name: str, times: _Times) -> Benchmark:
    said: dict[str, Any] = times.model_dump(include={"mean", "median", "min", "max", "sd", "hz"})
    x, stated = all_or_none(floats(times.samples or ()), "sampleCount", times.count or None)
    ours = basics(x)
    ours |= {"sd": ours["stddev"]} if "stddev" in ours else {}
    ours |= {"hz": 1000 / mean} if (mean := ours.get("mean", times.mean)) else {}
    tails = times.model_dump(include=set(_QUANTILES), exclude_none=True)
    summary = whole(stdev=said["sd"], **{op: said[op] for op in ("mean", "median", "min", "max")})
    return Benchmark(
        name=name,
        unit="ms",
        samples=x,
        summary=summary | tails,
        quantiles={label: _QUANTILES[label] for label in tails},
        stated=[*stated, *compared(said, ours)],
        failure=None if len(x) or times.mean is not None else "failed",
        path="in process",
    ).in_seconds()
