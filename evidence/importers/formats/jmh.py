"""JMH's JSON. A sample is an iteration of a fork, or in the mode `sample` one timed call."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from statistics import NormalDist
from typing import Annotated, Any, cast

import numpy as np
from pydantic import BeforeValidator, Field

from evidence.importers.files import ResultFile, Schema
from evidence.importers.results import (
    Benchmark,
    Results,
    Stated,
    basics,
    compared,
    floats,
    labelled,
    only,
)
from evidence.text.names import distinct
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

_Float = Annotated[
    float, BeforeValidator(lambda x: float(x) if x in ("NaN", "+INF", "-INF") else x)
]
_Bucket = Annotated[list[float], Field(min_length=2, max_length=2)]


class _Metric(Schema):
    score: _Float
    scoreUnit: str
    scoreError: _Float = math.nan
    scorePercentiles: dict[Annotated[str, Field(pattern=r"^(100|\d\d?)(\.\d+)?$")], _Float] = {}  # noqa: RUF012
    rawData: list[list[_Float]] = []  # noqa: RUF012
    rawDataHistogram: list[list[list[_Bucket]]] = []  # noqa: RUF012

    def samples(self) -> Array:
        buckets = floats(
            [b for fork in self.rawDataHistogram for iteration in fork for b in iteration]
        )
        if not len(buckets):
            return floats([value for fork in self.rawData for value in fork])
        values, counts = buckets.T
        if not (counts.min() >= 0 and counts.sum() <= limits.SERIES_SAMPLES):
            raise InputError(f"a histogram has 0 to {limits.SERIES_SAMPLES} samples")
        return np.repeat(values, counts.astype(int))


class _Result(Schema, extra="allow"):
    benchmark: str
    mode: str
    threads: int = 1
    params: dict[str, Any] = {}  # noqa: RUF012
    primaryMetric: _Metric
    secondaryMetrics: dict[str, _Metric] = {}  # noqa: RUF012


def recognises(file: ResultFile) -> bool:
    return "primaryMetric" in file.first()


def read(file: ResultFile) -> Results:
    results = file.parse(list[_Result])
    names = distinct(
        labelled(
            f"{r.benchmark}/{r.mode}",
            r.params | ({"@threads": r.threads} if r.threads != 1 else {}),
        )
        for r in results
    )
    return Results(
        benchmarks=[
            b
            for name, result in zip(names, results, strict=True)
            for b in _benchmarks(name, result)
        ],
        environment=only(file.first(), "jmhVersion", "jdkVersion", "vmName", "vmVersion"),
        hint="leave out -Djmh.json.rawData=false",
    )


def _benchmarks(name: str, result: _Result) -> Iterator[Benchmark]:
    primary, x = result.primaryMetric, result.primaryMetric.samples()
    ranks = {"median": "50.0", "min": "0.0", "max": "100.0"}
    yield Benchmark(
        name=name,
        unit=primary.scoreUnit,
        samples=x,
        summary={"mean": primary.score}
        | {op: primary.scorePercentiles.get(p) for op, p in ranks.items()},
        stated=list(_stated(primary, x)),
        better="higher" if result.mode == "thrpt" else None,
        path="in process",
        conditions=only(result.model_extra, "forks", "measurementIterations", "measurementTime"),
    ).in_seconds()
    # Whether a secondary score is a mean, a sum or a percentile, the file does not say.
    method = result.benchmark.rpartition(".")[2]
    for label, metric in result.secondaryMetrics.items():
        parts = label.replace(":", "·").removeprefix(f"{method}·").strip("·").replace("·", "/")
        better = "higher" if metric.scoreUnit.startswith("ops/") else None
        score = Benchmark(
            name=f"{name}/{parts}", unit=metric.scoreUnit, summary={"score": metric.score}
        )
        yield score.in_seconds()
        if len(x := metric.samples()):
            yield replace(score, samples=x, better=cast(Any, better)).in_seconds()


def _stated(metric: _Metric, x: Array) -> Iterator[Stated]:
    if not (ours := basics(x)):
        return
    yield from compared({"score": metric.score}, {"score": ours["mean"]})
    if len(x) > 2:
        error = _student(len(x) - 1) * ours["stddev"] / math.sqrt(len(x))
        slack = 1e-6 * error + 1e-12 * abs(ours["mean"])
        yield from compared({"scoreError": metric.scoreError}, {"scoreError": error}, slack)
    for rank, said in metric.scorePercentiles.items():
        value = float(np.quantile(x, min(1, float(rank) / 100), method="weibull"))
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
