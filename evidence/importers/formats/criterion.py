"""Criterion.rs: a sample.json, with the files beside it. Its times are totals of batches."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evidence.importers import tables
from evidence.importers.files import ResultFile, Schema, validated
from evidence.importers.notes import note
from evidence.importers.rechecks import basics, compared
from evidence.importers.results import Benchmark, Results, floats
from evidence.text.units import understood
from evidence_verify.format import units
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import read_json

_MAD_FACTOR = float(np.float32(1.4826))
_ASSUMED = "its unit is assumed to be nanoseconds, as Criterion recorded none"
_COUNT = re.compile(r" #\d++")
_AMOUNTS = {
    "bytes": ("bytes", "B"),
    "bytesdecimal": ("bytes", "B"),
    "bits": ("bits", "bit"),
    "elements": ("elements", "elements"),
}


class _Sample(Schema):
    iters: list[float]
    times: list[float]
    sampling_mode: str | None = None


class _Estimate(Schema):
    point_estimate: float


class _Identity(Schema):
    full_id: str
    title: str = ""
    throughput: dict[str, float | dict[str, float]] | None = None

    @property
    def name(self) -> str:
        """Criterion counts a repeated id only in its title, which it also shortens."""
        count = self.title.removeprefix(self.full_id)
        is_repeated = self.title.startswith(self.full_id) and _COUNT.fullmatch(count)
        return self.title if is_repeated else self.full_id


def recognises(file: ResultFile) -> bool:
    if isinstance(file.json, dict):
        return {"iters", "times"} <= file.json.keys()
    is_named = file.path is not None and file.path.name == "sample.json"
    return is_named and file.text.lstrip().startswith("[")


def passes_over(path: Path) -> bool:
    """Only a sample.json is a result. base/ repeats new/, and report/ shows it."""
    if (path.parent / "sample.json").is_file() and (path.parent / "estimates.json").is_file():
        repeats = path.parent.name == "base" and (path.parent.parent / "new").is_dir()
        return path.name != "sample.json" or repeats
    folders = path.parents[:2]  # a report has folders of its own
    return any(
        folder.name in ("change", "report") and (folder.parent / "new/sample.json").is_file()
        for folder in folders
    )


def read(file: ResultFile) -> Results:
    if is_old := file.text.lstrip().startswith("["):  # 0.2, which measures only time
        content = validated(list[Any], read_json(file.text.encode(), "bad-input"))
        sample = validated(_Sample, dict(zip(("iters", "times"), content, strict=False)))
    else:
        sample = file.parse(_Sample)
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
    identity, unit = _identity(file), _unit(file) or ("ns" if is_old else None)
    time = Benchmark(
        name=identity.name,
        unit=unit or "ns",
        samples=x,
        stated=compared(said, ours),
        caveats=[] if unit else [_ASSUMED],
        path="in process",
        conditions={"sampling": {"mode": sample.sampling_mode, "samples": len(x)}},
    ).in_seconds()
    folder = file.path.absolute().parent if file.path else Path()
    return Results(
        benchmarks=[time, *_rates(time, identity.throughput or {})],
        notes=[] if unit else [note("unit-assumed")],
        order=folder.name == "new",  # a saved baseline is an earlier attempt
        scope=str(folder.parent),  # Criterion gives each benchmark a folder
    )


def _rates(time: Benchmark, throughput: dict[str, Any]) -> Iterator[Benchmark]:
    both = throughput.get("ElementsAndBytes")
    for kind, amount in (both if isinstance(both, dict) else throughput).items():
        if kind.lower() in _AMOUNTS and isinstance(amount, int | float):
            word, unit = _AMOUNTS[kind.lower()]
            rate = amount / floats(time.samples)
            label, per = f"{word}/{time.unit}", f"{unit}/{time.unit}"
            yield time.part(label, per, samples=rate, better="higher")


def _identity(file: ResultFile) -> _Identity:
    if identity := file.beside("benchmark.json"):
        return identity.parse(_Identity)
    if file.path is None or file.path.absolute().parent.name != "new":
        raise InputError("its name is in the benchmark.json beside it: import Criterion's folder")
    return _Identity(full_id=file.path.absolute().parents[1].name)


def _unit(file: ResultFile) -> str | None:
    """Only raw.csv names it. In 0.2, that has no such column, as time was the only measurement."""
    given, written = file.options.unit, None
    if (raw := file.beside("raw.csv")) and raw.text.strip():
        table = tables.Sheet(raw, "iteration_count")
        written = "ns"
        if "unit" in table.header and (rows := table.rows()[1]):
            written = understood(next(iter(tables.Cells(rows, table.column("unit")))))
    if given is not None and written and not units.same(given, written):
        raise InputError(f"raw.csv says {written!r}, and --unit says {given!r}: leave out --unit")
    return written or given
