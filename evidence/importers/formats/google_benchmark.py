"""Google Benchmark's JSON. A sample is one repetition's mean time for an iteration."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from evidence.importers.descriptions import machine, moment, only
from evidence.importers.files import ResultFile, Schema
from evidence.importers.rechecks import basics, compared
from evidence.importers.results import Benchmark, Results, each, floats, one_unit
from evidence.text.names import distinct

_OLD_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")
_NOT_COUNTERS = {"iterations", "repetitions", "repetition_index"}
_METRICS = {"real_time": "", "cpu_time": "/cpu"}
_UNITS = {
    "bytes_per_second": "B/s",
    "items_per_second": "items/s",
    # From a memory manager.
    "max_bytes_used": "B",
    "total_allocated_bytes": "B",
    "net_heap_growth": "B",
    "allocs_per_iter": "allocs/op",
}
_CHECKED = {"mean": "mean", "median": "median", "stddev": "stdev", "min": "min", "max": "max"}
_PUBLIC = ("date", "mhz_per_cpu", "cpu_scaling_enabled", "library_version", "library_build_type")


class _Row(Schema, extra="allow"):
    name: str
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    aggregate_unit: str = "time"
    family_index: int = 0
    per_family_instance_index: int = 0
    threads: int = 1
    time_unit: str = "ns"
    real_time: float | None = None
    cpu_time: float | None = None
    error_occurred: bool = False
    skipped: bool = False
    error_message: str | None = None
    skip_message: str | None = None

    @property
    def numbers(self) -> dict[str, float]:
        """Its times and counters."""
        every = {"real_time": self.real_time, "cpu_time": self.cpu_time, **(self.model_extra or {})}
        return {
            k: x for k, x in every.items() if type(x) in (int, float) and k not in _NOT_COUNTERS
        }


class _File(Schema):
    benchmarks: list[_Row]
    context: dict[str, Any] | None = None


def recognises(file: ResultFile) -> bool:
    keys = file.first("benchmarks").keys()
    return not keys.isdisjoint({"real_time", "cpu_time", "run_type", "iterations"})


def read(file: ResultFile) -> Results:
    found = file.parse(_File)
    groups: dict[tuple[str, int, int], list[tuple[str | None, _Row]]] = defaultdict(list)
    for row in found.benchmarks:
        name, aggregate = row.run_name or row.name, row.aggregate_name
        is_unlabelled = row.run_type != "iteration" and not aggregate
        if is_unlabelled and (old := _OLD_AGGREGATE.fullmatch(row.name)):
            name, aggregate = old.groups()  # before 2019, only the name told
        groups[name, row.family_index, row.per_family_instance_index].append((aggregate, row))
    names = distinct(name for name, *_ in groups)
    context = found.context or {}
    return Results(
        benchmarks=each(_benchmarks, names, groups.values()),
        environment=machine(None, context.get("num_cpus"))
        | only(context, *_PUBLIC)
        | _caches(context.get("caches")),
        host=str(context.get("host_name") or ""),
        order=moment(context.get("date")),
        scope=re.split(r"[/\\]", str(context.get("executable") or ""))[-1],
        hint="leave out --benchmark_report_aggregates_only",
    )


def _caches(caches: object) -> dict[str, Any]:
    """The file names no model of CPU, but these tell most apart."""
    listed = [one for one in caches if isinstance(one, dict)] if isinstance(caches, list) else []
    sizes = " ".join(f"L{one.get('level')}={one.get('size')}" for one in listed)
    return {"caches": sizes} if sizes else {}


def _benchmarks(name: str, rows: Sequence[tuple[str | None, _Row]]) -> Iterator[Benchmark]:
    runs = [row for aggregate, row in rows if aggregate is None]
    aggregates = {aggregate: row.numbers for aggregate, row in rows if aggregate}
    time_units = (row.time_unit for aggregate, row in rows if aggregate != "RMS")
    time_unit = one_unit(time_units, "ns", repr(name))
    bad = next((row for _, row in rows if row.error_occurred or row.skipped), None)
    failure = bad and (
        f"skipped: {bad.skip_message}" if bad.skipped else f"failed: {bad.error_message}"
    )

    shares = {a for a, row in rows if row.aggregate_unit == "percentage"} | {"cv", "RMS"}
    counts = ((row.model_extra or {}).get("iterations") for row in runs)
    calls = next((count for count in counts if isinstance(count, int | float)), None)
    is_old = not any(row.run_type for row in runs)
    values: dict[str, list[float]] = defaultdict(list)
    summaries: dict[str, dict[str, float]] = defaultdict(dict)
    for key, value in (pair for row in runs for pair in row.numbers.items()):
        values[key].append(value)
    for aggregate, numbers in aggregates.items():
        for key, value in numbers.items():
            summaries[key][aggregate] = value
    for key in dict.fromkeys([*values, *summaries]):
        full = name + _METRICS.get(key, "/cpu counter" if key == "cpu" else f"/{key}")
        of = None if key == "real_time" else name
        unit = time_unit if key in _METRICS or key.endswith("_coefficient") else _UNITS.get(key, "")
        is_rate = key.lower().endswith(("per_second", "per_sec", "/s", "/sec"))
        x, said = floats(values.get(key, ())), summaries[key]
        ours = {} if failure else basics(x)
        # Its deviation is made in one pass, and old versions printed whole numbers.
        slack = 1e-7 * abs(ours.get("mean", 0))
        if key in _METRICS and (x % 1 == 0).all():
            slack += 1
        if "stddev" in ours and "median" not in said and is_old:
            ours["stddev"] = float(x.std())  # before it gave medians, it divided by n
        stated = compared(said, ours, slack)
        if ours.get("mean") and "stddev" in ours:
            cv = ours["stddev"] / ours["mean"]
            stated += compared(said, {"cv": cv}, slack / abs(ours["mean"]))
        summary = {op: said[field] for field, op in _CHECKED.items() if field in said}
        if len(x) or summary or failure:
            yield Benchmark(
                name=full,
                of=of,
                unit=unit,
                samples=x,
                summary=summary,
                stated=stated,
                failure=failure or None,
                better="higher" if is_rate else None,
                calls=calls if key in _METRICS else None,
                path="in process",
            ).in_seconds()
        for aggregate, value in said.items():
            if aggregate not in _CHECKED and not (aggregate == "cv" and len(x)):
                label = f"{aggregate} as stated" if aggregate == "mad" else aggregate
                own = "" if aggregate in shares else unit
                yield Benchmark(
                    name=full, of=of, unit=own, summary={label: value}, failure=failure or None
                ).in_seconds()
    if failure and "real_time" not in values.keys() | summaries.keys():
        yield Benchmark(name=name, unit="s", failure=failure)
