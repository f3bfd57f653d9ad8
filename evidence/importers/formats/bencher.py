"""Bencher Metric Format: for each benchmark and measure, one value and perhaps its bounds."""

from collections.abc import Iterator

from evidence.importers import tables
from evidence.importers.files import ResultFile, Schema
from evidence.importers.results import Benchmark, Results, each
from evidence.text.units import is_known, split_name, understood

# The file has no units. These are those of Bencher's own measures; others are set on its server.
_UNITS = {"latency": "ns", "throughput": "ops/s", "build-time": "s"} | dict.fromkeys(
    [
        "file-size", "allocated", "total-bytes", "at-t-gmax-bytes", "at-t-end-bytes", "reads-bytes",
        "writes-bytes", "maximum-bytes",
    ],
    "B",
)  # fmt: skip


class _Metric(Schema):
    value: float
    lower_value: float | None = None
    upper_value: float | None = None


def recognises(file: ResultFile) -> bool:
    if not all(isinstance(measures, dict) for measures in file.top.values()):
        return False
    metrics = [metric for measures in file.top.values() for metric in measures.values()]
    return bool(metrics) and all(isinstance(x, dict) and "value" in x for x in metrics)


def read(file: ResultFile) -> Results:
    found = file.parse(dict[str, dict[str, _Metric]])
    return Results(benchmarks=each(_benchmarks, found, found.values()))


def _benchmarks(name: str, measures: dict[str, _Metric]) -> Iterator[Benchmark]:
    for measure, metric in measures.items():
        for figure, value in metric.model_dump(exclude_none=True).items():
            yield Benchmark(
                name=f"{name}/{measure}", of=name, unit=_unit(measure), summary={figure: value}
            ).in_seconds()


def _unit(measure: str) -> str:
    written = understood(tables.split_unit(measure)[1] or split_name(measure.lower())[1] or "")
    return _UNITS.get(measure.lower().replace(" ", "-"), written if is_known(written) else "")
