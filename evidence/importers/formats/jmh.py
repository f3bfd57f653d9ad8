"""JMH's JSON. A sample is an iteration of a fork, or in the mode `sample` one timed call.

JMH counts a batch of calls as one operation. Here, a figure is for one call.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from evidence.importers.descriptions import labelled, only
from evidence.importers.files import ResultFile, Schema
from evidence.importers.notes import note
from evidence.importers.rechecks import Stated, basics, compared
from evidence.importers.results import Benchmark, Results, floats
from evidence.system.limits import HISTOGRAM_SAMPLES, HISTOGRAM_SAMPLES_PER_BYTE
from evidence.text.names import distinct
from evidence.text.units import is_throughput, understood
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

_Float = Annotated[
    float, BeforeValidator(lambda x: float(x) if x in ("NaN", "+INF", "-INF") else x)
]
_Bucket = Annotated[list[float], Field(min_length=2, max_length=2)]
# Its profilers divide by 1024 twice, and call that MB.
_UNITS = {"MB/sec": "MiB/s", "counts": "", "#": "", "#/op": "1/op"}
_HOURS_A_DAY = 24
_TUNING = re.compile(r"-X[^/\\]++")
_PERCENTILE = re.compile(r"p[01]\.\d++")
_NO_MEAN = "this is a statistic of the iterations' figures; JMH's own, for the whole run, is /score"


class _Metric(Schema):
    score: _Float
    scoreUnit: str
    scoreError: _Float = math.nan
    scorePercentiles: dict[Annotated[str, Field(pattern=r"^(100|\d\d?)(\.\d+)?$")], _Float] = {}  # noqa: RUF012
    rawData: list[list[_Float]] = []  # noqa: RUF012
    rawDataHistogram: list[list[list[_Bucket]]] = []  # noqa: RUF012

    @property
    def buckets(self) -> Array:
        """A value and a count in each row."""
        found = floats([b for fork in self.rawDataHistogram for one in fork for b in one])
        if not (found.reshape(-1, 2)[:, 1] >= 0).all():
            raise InputError("a histogram has a count below zero")
        return found.reshape(-1, 2)

    @property
    def by_fork(self) -> list[int]:
        """How many samples each fork took."""
        calls = [sum(int(n) for one in fork for _, n in one) for fork in self.rawDataHistogram]
        return [count for count in calls or map(len, self.rawData) if count]

    @property
    def iterations(self) -> Array:
        return floats([value for fork in self.rawData for value in fork])


class _Result(Schema, extra="allow"):
    benchmark: str
    mode: str
    threads: int = 1
    jvmArgs: list[str] | None = None
    measurementBatchSize: Annotated[int, Field(gt=0)] = 1
    params: dict[str, Any] = {}  # noqa: RUF012
    primaryMetric: _Metric
    secondaryMetrics: dict[str, _Metric] = {}  # noqa: RUF012


def recognises(file: ResultFile) -> bool:
    return "primaryMetric" in file.first()


def read(file: ResultFile) -> Results:
    results, benchmarks, notes = file.parse(list[_Result]), list[Benchmark](), []
    names = distinct(name_of(r.benchmark, r.mode, r.threads, r.params) for r in results)
    room = HISTOGRAM_SAMPLES + HISTOGRAM_SAMPLES_PER_BYTE * len(file.data)
    hint = "leave out -Djmh.json.rawData=false"
    for name, result in zip(names, results, strict=True):
        values, counts = result.primaryMetric.buckets.T
        x = result.primaryMetric.iterations
        if counts.sum() > min(room, limits.SERIES_SAMPLES):
            x, hint = x[:0], "give JMH fewer or shorter iterations"
            notes.append(note("histogram-too-large", name))
        elif len(counts):
            x, room = np.repeat(values, counts.astype(int)), room - int(counts.sum())
        elif result.mode == "sample" and len(x):  # each iteration's mean, and no timed call
            x, hint = x[:0], "use a newer JMH, which keeps a histogram in the mode sample"
        if result.measurementBatchSize > 1:
            notes.append(note("batch-divided", name, result.measurementBatchSize))
        benchmarks += _benchmarks(name, result, x)
    environment = _environment(results[0]) if results else {}
    return Results(benchmarks=benchmarks, environment=environment, hint=hint, notes=notes)


def name_of(benchmark: str, mode: str, threads: int, params: Mapping[str, Any]) -> str:
    threaded = {"@threads": threads} if threads != 1 else {}
    return labelled(f"{benchmark}/{mode}", {**params, **threaded})


def secondary(name: str, benchmark: str, label: str, unit: str, score: float) -> Benchmark:
    """Whether its score is a mean, a sum or a percentile, the file does not say."""
    method = benchmark.rpartition(".")[2]
    parts = label.replace(":", "·").removeprefix(f"{method}·").strip("·").replace("·", "/")
    # What a profiler counts each second, such as allocations, is no throughput.
    neutral = is_throughput(understood(unit)) and not unit.startswith("ops/")
    return Benchmark(
        name=f"{name}/{parts}",
        of=name,
        unit=unit,
        summary={"score": score},
        better="neither" if neutral else None,
    )


def converted(benchmark: Benchmark, batch: int = 1) -> Benchmark:
    """From JMH's units, and from one batch to one call."""
    unit = _UNITS.get(benchmark.unit, benchmark.unit)
    up, down = (batch, 1) if unit.startswith("ops/") else (1, batch if unit.endswith("/op") else 1)
    if unit == "day/op":
        unit, up = "h/op", up * _HOURS_A_DAY
    elif unit == "ops/day":
        unit, down = "ops/h", down * _HOURS_A_DAY
    return benchmark.scaled(up, down, understood(unit)).in_seconds()


def _environment(result: _Result) -> dict[str, Any]:
    """Of the JVM's arguments, only those that tune it: others name agents, ports and folders."""
    facts = only(result.model_extra, "jmhVersion", "jdkVersion", "vmName", "vmVersion")
    if result.jvmArgs is None:
        return facts
    flags = " ".join(filter(_TUNING.fullmatch, result.jvmArgs))
    return facts | {"runtime": flags or "default flags"}


def _lost_forks(result: _Result) -> list[str]:
    """JMH goes on after a fork has failed, and scores the others."""
    done, forks = len(result.primaryMetric.by_fork), (result.model_extra or {}).get("forks")
    if isinstance(forks, int) and 0 < done < forks:
        return [f"only {done} of {forks} forks gave results"]
    return []


def _benchmarks(name: str, result: _Result, x: Array) -> Iterator[Benchmark]:
    primary, batch = result.primaryMetric, result.measurementBatchSize
    ranks = {"median": "50.0", "min": "0.0", "max": "100.0"}
    conditions = only(result.model_extra, "forks", "measurementIterations", "measurementTime")
    sampling = only(result.model_extra, "warmupIterations", "warmupTime") | {"batchSize": batch}
    time = Benchmark(
        name=name,
        unit=primary.scoreUnit,
        samples=x,
        by_process=primary.by_fork if len(x) else (),
        summary={"mean": primary.score}
        | {op: primary.scorePercentiles.get(p) for op, p in ranks.items()},
        stated=list(_stated(primary, x)),
        caveats=_lost_forks(result),
        path="in process",
        conditions=conditions | {"sampling": sampling},
        environment=_environment(result),
    )
    yield converted(time, batch)
    for label, metric in result.secondaryMetrics.items():
        score = secondary(name, result.benchmark, label, metric.scoreUnit, metric.score)
        score = replace(
            score, conditions=time.conditions, environment=time.environment, caveats=time.caveats
        )
        calls = batch
        # A group's method is counted in batches, and a counter is not, and they look the same.
        is_percentile = _PERCENTILE.fullmatch(score.name.rpartition("/")[2])
        if batch > 1 and metric.scoreUnit == primary.scoreUnit and not is_percentile:
            score, calls = replace(score, warnings=[f"it may be for a batch of {batch} calls"]), 1
        yield converted(score, calls)
        if len(x := metric.iterations):
            mean = basics(x).get("mean", metric.score)
            odd = [_NO_MEAN] if math.isfinite(mean) and not math.isclose(mean, metric.score) else []
            score = replace(score, samples=x, by_process=[len(f) for f in metric.rawData if f])
            yield converted(replace(score, warnings=[*score.warnings, *odd]), calls)


def _stated(metric: _Metric, x: Array) -> Iterator[Stated]:
    if not (ours := basics(x)):
        return
    yield from compared({"score": metric.score}, {"score": ours["mean"]})
    if len(x) > 2:
        error = _student(len(x) - 1) * ours["stddev"] / math.sqrt(len(x))
        slack = 1e-6 * error + 1e-12 * abs(ours["mean"])
        yield from compared({"scoreError": metric.scoreError}, {"scoreError": error}, slack)
    shares = [min(1, float(rank) / 100) for rank in metric.scorePercentiles]
    values = np.quantile(np.sort(x), shares, method="weibull").tolist()
    for (rank, said), value in zip(metric.scorePercentiles.items(), values, strict=True):
        field = f"scorePercentiles.{rank}"
        yield from compared({field: said}, {field: value}, 1e-7 * abs(value))


@cache
def _student(freedom: int) -> float:
    """The t that leaves 0.1 % in both tails."""
    if freedom > 1000:
        z = NormalDist().inv_cdf(0.9995)
        return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)

    def within(step: int) -> float:
        """The chance of |t| under √freedom · tan(angle), as a finite series."""
        angle = step / 2**45 * math.pi / 2
        sine, cosine, odd = math.sin(angle), math.cos(angle), freedom % 2
        term, total = cosine if odd else 1.0, 0.0
        for k in range(odd, freedom - 1, 2):
            total += term
            term *= cosine**2 * (k + 1) / (k + 2)
        return 2 / math.pi * (angle + sine * total) if odd else sine * total

    return math.sqrt(freedom) * math.tan(
        bisect_left(range(2**45), 0.999, key=within) / 2**45 * math.pi / 2
    )
