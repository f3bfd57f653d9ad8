"""Criterion.rs: a sample.json, with the files beside it. Its times are totals of batches, in ns."""

from pathlib import Path
from typing import Any

import numpy as np

from evidence.importers.files import ResultFile, Schema, validated
from evidence.importers.results import Benchmark, Results, basics, compared, floats
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import read_json

_MAD_FACTOR = float(np.float32(1.4826))


class _Sample(Schema):
    iters: list[float]
    times: list[float]


class _Estimate(Schema):
    point_estimate: float


class _Identity(Schema):
    full_id: str


def recognises(file: ResultFile) -> bool:
    if isinstance(file.json, dict):
        return {"iters", "times"} <= file.json.keys()
    return (
        file.path is not None
        and file.path.name == "sample.json"
        and file.text.lstrip().startswith("[")
    )


def passes_over(path: Path) -> bool:
    """Only a sample.json is a result. base/ repeats new/, and report/ shows it."""
    if (path.parent / "sample.json").is_file() and (path.parent / "estimates.json").is_file():
        repeats = path.parent.name == "base" and (path.parent.parent / "new").is_dir()
        return path.name != "sample.json" or repeats
    return (
        path.parent.name in ("change", "report")
        and (path.parent.parent / "new/sample.json").is_file()
    )


def read(file: ResultFile) -> Results:
    content = file.json or read_json(file.text.encode(), "bad-input")
    if isinstance(content, list):  # 0.2
        content = dict(zip(("iters", "times"), content, strict=False))
    sample = validated(_Sample, content)
    iterations, times = floats(sample.iters), floats(sample.times)
    if len(iterations) != len(times) or not (iterations > 0).all():
        raise InputError("each time needs a count of iterations above zero")
    x, said = times / iterations, dict[str, Any]()
    if estimates := file.beside("estimates.json"):
        found = estimates.parse(dict[str, _Estimate | None]).items()
        said = {key.lower().replace("_", ""): one.point_estimate for key, one in found if one}
    if ours := basics(x):
        ours["medianabsdev"] = float(np.median(np.abs(x - ours["median"]))) * _MAD_FACTOR
        ours["slope"] = float(iterations @ times / (iterations @ iterations))
    stated = list(compared(said, ours))
    benchmark = Benchmark(name=_name(file), unit="ns", samples=x, stated=stated, path="in process")
    # A saved baseline is an earlier attempt, so new/ goes in last.
    is_new = file.path is not None and file.path.parent.name == "new"
    return Results(benchmarks=[benchmark.in_seconds()], order=is_new)


def _name(file: ResultFile) -> str:
    if identity := file.beside("benchmark.json"):
        return identity.parse(_Identity).full_id
    if file.path is None or file.path.absolute().parent.name != "new":
        raise InputError("its name is in the benchmark.json beside it: import Criterion's folder")
    return file.path.absolute().parents[1].name
