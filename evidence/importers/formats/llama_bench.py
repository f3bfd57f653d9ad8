"""llama-bench's JSON, JSONL and CSV. A sample is one repetition of a whole test."""

import math
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from evidence.importers import tables
from evidence.importers.descriptions import labelled, machine, moment, only, told_apart
from evidence.importers.files import ResultFile, validated
from evidence.importers.notes import Note
from evidence.importers.rechecks import Stated, basics, compared
from evidence.importers.results import Benchmark, Results, each, floats

# A setting is in the name only where it is not its default, since builds keep adding columns.
_DEFAULTS = {
    "n_batch": "2048", "n_ubatch": "512", "poll": "50", "type_k": "f16", "type_v": "f16",
    "n_gpu_layers": "99 -1", "split_mode": "layer", "use_mmap": "1", "mul_mat_q": "1",
    "repack": "1",
}  # fmt: skip
_OFF = {"", "0", "0.00", "0x0", "none", "auto", "-1", "-1.0", "-1.000000"}
_OLD_BACKENDS = {"gpu_blas": ""} | {
    name.lower(): name
    for name in ("CUDA", "Vulkan", "Metal", "SYCL", "OpenCL", "Kompute", "RPC", "BLAS")
}
_POSITION = re.compile(r"\d{1,3}(?=/|$)")
_FACTS = ("build_commit", "build_number", "gpu_info", "backends")
_NOT_SETTINGS = re.compile(
    r"model_.*|samples_ts|test_time|cpu_info|" + "|".join([*_FACTS, *_OLD_BACKENDS])
)


class _Row(BaseModel, extra="allow", defer_build=True):  # not strict: in CSV, all is text
    n_prompt: int
    n_gen: int
    n_depth: int = 0
    avg_ns: int | float
    stddev_ns: int | float | None = None
    avg_ts: float | None = None
    stddev_ts: float | None = None
    samples_ns: list[int] = []


def recognises(file: ResultFile) -> bool:
    if file.json is not None:
        return "avg_ns" in (file.top or file.first())
    start = file.text[: 1 << 16].lower()
    return all(column in start for column in ("n_prompt", "n_gen", "avg_ns", "stddev_ns"))


def read(file: ResultFile) -> Results:
    found, notes = file.records("avg_ns", "n_gen"), list[Note]()
    if not found:
        table = tables.Sheet(file, "avg_ns")
        found, notes = _records(table), table.notes
    rows = validated(list[_Row], found)
    names = told_apart((_name(row), _unnamed(row)) for row in rows)
    return Results(
        benchmarks=each(_benchmarks, names, rows),
        variants=names,
        environment=_environment(rows[0]) if rows else {},
        order=max((moment(_columns(row).get("test_time")) for row in rows), default=0),
        hint="run llama-bench with -o json or -o jsonl",
        notes=notes,
    )


def _records(table: tables.Sheet) -> list[dict[str, Any]]:
    lines, rows = table.rows()
    names = [*map(tables.plain, table.header)]
    found: list[dict[str, Any]] = [
        {k: cell.strip() for k, cell in zip(names, row, strict=False) if k} for row in rows
    ]
    for name in {"avg_ns", "stddev_ns", "avg_ts", "stddev_ts"} & set(names):
        values = table.numbers([record.get(name, "") for record in found], lines).tolist()
        for record, value in zip(found, values, strict=True):
            record[name] = value
    return found


def _columns(row: _Row) -> dict[str, str]:
    return {
        k: str(int(v) if isinstance(v, bool) else v) for k, v in (row.model_extra or {}).items()
    }


def _separator(columns: dict[str, Any]) -> str:
    """Old builds, which have a column for each backend, list their GPUs as `A/B`."""
    return ", " if "backends" in columns else "/"


def _gpus(columns: dict[str, str]) -> list[str]:
    """The models of those that the test used. `gpu_info` lists all, in the order of their numbers.

    Each backend numbers its own devices, so with several backends the numbers tell nothing.
    """
    gpus = dict(enumerate(filter(None, columns.get("gpu_info", "").split(_separator(columns)))))
    used = list(gpus)
    if len({*columns.get("backends", "").split(",")} - {"RPC", "BLAS"}) < 2:
        used = [int(number) for number in _POSITION.findall(columns.get("devices", ""))] or used
        if columns.get("split_mode") == "none" and _POSITION.fullmatch(columns.get("main_gpu", "")):
            used = used[int(columns["main_gpu"]) :][:1]
    return [gpus[i] for i in used if i in gpus] or list(gpus.values())


def _environment(row: _Row) -> dict[str, Any]:
    facts = row.model_extra or {}
    gpus = _separator(facts).join(_gpus(_columns(row)))
    device = {"device": {"model": gpus}} if gpus else {}
    return machine(facts.get("cpu_info")) | only(facts, *_FACTS) | device


def _unnamed(row: _Row) -> dict[str, str]:
    """What can differ between tests of one name. Flash attention may be off, or else automatic."""
    columns = _columns(row)
    found = only(columns, "model_type") | {"device": ", ".join(_gpus(columns))}
    if columns.get("flash_attn") in ("-1", "auto"):
        found["flash_attn"] = "auto"
    return {key: value for key, value in found.items() if value}


def _name(row: _Row) -> str:
    columns = _columns(row)
    if len(set(_gpus(columns))) < 2:  # among like devices, it is only a position
        columns.pop("main_gpu", None)
    if "devices" in columns:
        columns["devices"] = _POSITION.sub("", columns["devices"])
    model = re.split(r"[/\\]", columns.get("model_filename", ""))[-1].removesuffix(".gguf")
    if (size := columns.get("model_n_params", "")).isdecimal() and len(size) < 20:
        # File names are often alike.
        model += f" {int(size) / 1e9:.3g}B"
    flagged = [name for key, name in _OLD_BACKENDS.items() if name and columns.get(key) == "1"]
    test = "+".join(f"{kind}{n}" for kind, n in (("pp", row.n_prompt), ("tg", row.n_gen)) if n)
    settings = {
        key: value
        for key, value in columns.items()
        if not _NOT_SETTINGS.fullmatch(key)
        and (value not in _DEFAULTS[key].split() if key in _DEFAULTS else value not in _OFF)
    }
    parts = [
        model or columns.get("model_type"),
        columns.get("backends", ",".join(flagged) or "CPU"),
        f"{test}@d{row.n_depth}" if row.n_depth else test,
    ]
    return labelled("/".join(filter(None, parts)), settings)


def _benchmarks(name: str, row: _Row) -> Iterator[Benchmark]:
    ns, stated = row.samples_ns, list[Stated]()
    x = floats(ns)
    rates = 1e9 * (row.n_prompt + row.n_gen) / x if ns and min(ns) > 0 else x[:0]
    if n := len(ns):
        stated.append(Stated("avg_ns", row.avg_ns, sum(ns) // n, 1))
    if n > 1 and row.stddev_ns is not None:
        # Its own formula, in integers with a floored mean, but without its overflow at 2**64.
        variance = sum(t * t for t in ns) // (n - 1) - (sum(ns) // n) ** 2 * n // (n - 1)
        theirs, true = math.isqrt(max(0, variance)), basics(x)["stddev"]
        stated.append(Stated("stddev_ns", row.stddev_ns, theirs, 1 + abs(theirs - true)))
    ours = {f"{key}_ts": value for key, value in basics(rates).items()}
    said: dict[str, Any] = {"mean_ts": row.avg_ts, "stddev_ts": row.stddev_ts}
    of_rates = compared(said, ours, 1e-6 + 1e-7 * ours.get("mean_ts", 0))  # six decimals, one pass
    summary = {"mean": row.avg_ns, "stdev": row.stddev_ns or None}  # 0 stands for one repetition
    time = Benchmark(
        name=name,
        unit="ns",
        samples=ns,
        summary=summary,
        stated=stated,
        environment=_environment(row),
    )
    yield time.in_seconds()
    summary = {"mean": row.avg_ts, "stdev": row.stddev_ts or None}
    stated = [one._replace(field=one.field.replace("mean", "avg")) for one in of_rates]
    yield time.part("tokens/s", "tokens/s", samples=rates, summary=summary, stated=stated)
