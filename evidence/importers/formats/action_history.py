"""github-action-benchmark's data.js, or its JSON alone: every run of some suites."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from evidence.importers.descriptions import Variant
from evidence.importers.files import ResultFile, Schema
from evidence.importers.formats.action_custom import Entry
from evidence.importers.results import Benchmark, Better, Results
from evidence.ledger.read.subjects import utc
from evidence_verify.format.encoding import digest

_START = re.compile(r"\s*window\.BENCHMARK_DATA\s*=")
_DIRECTIONS: dict[str, Better] = {
    "customBiggerIsBetter": "higher",
    "customSmallerIsBetter": "lower",
}


class _Commit(Schema):
    id: str
    timestamp: str | None = None


class _Run(Schema):
    commit: _Commit
    date: float
    tool: str = ""
    benches: list[Entry]


class _File(Schema):
    entries: dict[str, list[_Run]]


def recognises(file: ResultFile) -> bool:
    if _START.match(file.text):
        return True
    return '"benches"' in file.text and isinstance(file.top.get("entries"), dict)


def read(file: ResultFile) -> Results:
    script = _START.sub("", file.text, count=1).strip().removesuffix(";")
    inner = ResultFile(io.BytesIO(script.encode()), replace(file.options, encoding=None))
    suites = inner.parse(_File).entries
    runs = [
        _run(run, suite, f"{suite}/" if len(suites) > 1 else "")
        for suite, every in suites.items()
        for run in every
    ]
    return Results(benchmarks=(), runs=runs)


def _run(run: _Run, suite: str, prefix: str) -> Results:
    values = [(bench.name, repr(bench.value), bench.unit) for bench in run.benches]
    git = {"commit": run.commit.id, "date": utc(run.commit.timestamp) or utc(run.date / 1000)}
    return Results(
        benchmarks=list(_benchmarks(run, prefix)),
        variants={
            f"{prefix}{one.name}": Variant(str(one.name), f"{suite}/{one.name}", suite)
            for one in run.benches
        },
        environment={"git": git},
        order=run.date,
        identity=digest(json.dumps([suite, run.commit.id, run.date, values]).encode()),
    ).apart()


def _benchmarks(run: _Run, prefix: str) -> Iterator[Benchmark]:
    better = _DIRECTIONS.get(run.tool)
    for bench in run.benches:
        # Some versions of the action left Go's further metrics in the unit, after a tab.
        yield bench.benchmark(f"{prefix}{bench.name}", bench.unit.partition("\t")[0], better)
