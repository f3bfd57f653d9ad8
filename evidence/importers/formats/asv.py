"""airspeed velocity's results, formats 1 and 2. A result is a median, for one call."""

import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import quantiles
from typing import Any

from evidence.importers.descriptions import machine, only
from evidence.importers.files import ResultFile, Schema, validated
from evidence.importers.rechecks import Stated, compared
from evidence.importers.results import Benchmark, Results
from evidence.ledger.read.subjects import utc
from evidence.system.limits import BYTES_PER_UNLISTED_CASE, UNLISTED_CASES
from evidence.text.units import understood
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError, UnreadableError

_UNITS = {"seconds": "s", "bytes": "B", "unit": ""}
_BY_KIND = {"time": "s", "timeraw": "s", "mem": "B", "peakmem": "B", "track": ""}
_GUESSED = "its unit is assumed from its name, as benchmarks.json was not beside the results"


class _File(Schema):
    version: int = 1
    results: dict[str, Any]
    result_columns: list[str] | None = None
    params: dict[str, Any] = {}  # noqa: RUF012
    commit_hash: str | None = None
    date: float = 0
    env_name: str = ""
    benchmark_version: dict[str, str | None] = {}  # noqa: RUF012


class _Entry(Schema):
    """Each list has one item for each combination of the parameters."""

    result: list[float | None] | float | None = None
    params: list[list[str]] | None = None
    version: str | None = None  # a hash of the benchmark's code
    samples: list[list[float] | None] | None = None
    stats_q_25: list[float | None] | None = None
    stats_q_75: list[float | None] | None = None
    stats_number: list[float | None] | None = None  # the calls in a sample, after one setup
    stats: list[dict[str, Any] | None] | None = None  # in format 1

    @property
    def calls(self) -> list[Any]:
        return self.stats_number or [one and one.get("number") for one in self.stats or ()]


def recognises(file: ResultFile) -> bool:
    return "commit_hash" in file.top and isinstance(file.top.get("results"), dict)


def passes_over(path: Path) -> bool:
    """What a results folder has beside the results."""
    if path.name == "machine.json":
        return (path.parent.parent / "benchmarks.json").exists()
    return path.name == "benchmarks.json" and any(path.parent.glob("*/machine.json"))


def read(file: ResultFile) -> Results:
    found, described, benchmarks = file.parse(_File), _described(file), list[Benchmark]()
    if found.version > 2:
        raise UnreadableError(f"ASV's format {found.version} is newer than this release reads")
    room = UNLISTED_CASES + len(file.data) // BYTES_PER_UNLISTED_CASE
    for name, given in found.results.items():
        if found.result_columns and isinstance(given, list):  # trailing columns are left off
            given = dict(zip(found.result_columns, given, strict=False))
        entry = validated(_Entry, given if isinstance(given, dict) else {"result": given})
        entry.version = entry.version or found.benchmark_version.get(name)
        if not isinstance(entry.result, list):  # one result, such as a failure, stands for all
            if (room := room - _cases(entry) + 1) < 0:
                raise InputError(
                    f"{name!r} has too many combinations of parameters, and no results"
                )
            entry.result = [entry.result] * _cases(entry)
        benchmarks += _benchmarks(name, entry, *_unit(name, described.get(name)))
    facts = found.params
    return Results(
        benchmarks=benchmarks,
        environment=machine(facts.get("cpu"), facts.get("num_cpu"), facts.get("os"))
        | only(facts, "arch", "ram")
        | _interpreter(str(facts.get("python", "")))
        | _runner(found)
        | {"git": {"commit": found.commit_hash, "date": utc(found.date / 1000 or None)}},
        hint="run asv with --record-samples",
        order=found.date / 1000,
        scope=f"{facts.get('machine')} {found.env_name}",
    )


def _unit(name: str, described: object) -> tuple[str, list[str]]:
    """The one that benchmarks.json gives, or else that of its kind; and a caveat on a guess.

    ASV tells the kind by the function's name. That of its module or class is only a hint.
    """
    if isinstance(described, dict) and isinstance(unit := described.get("unit"), str):
        return understood(_UNITS.get(unit, unit)), []
    kinds = [part.partition("_")[0] for part in reversed(name.split("."))]
    unit = next((_BY_KIND[kind] for kind in kinds if kind in _BY_KIND), "")
    return unit, [_GUESSED] if unit and kinds[0] not in _BY_KIND else []


def _interpreter(python: str) -> dict[str, str]:
    """Its version. For an environment that exists already, ASV gives a path instead."""
    return {"python_version": python} if python and not {"/", "\\"} & set(python) else {}


def _runner(found: _File) -> dict[str, str]:
    """What else keeps trends apart. A name that could be a host's or a path's is only hashed."""
    private = [found.env_name] if found.env_name.startswith("existing") else []
    public = [] if private else [found.env_name]
    if not found.params.get("cpu"):
        private.append(str(found.params.get("machine")))
    hashed = [digest(repr(private).encode()).hex()[:6]] if private else []
    return {"runner": " ".join([*public, *hashed]).strip()}


def _cases(entry: _Entry) -> int:
    """How many combinations its parameters have, or a number that no file can list."""
    count = 1
    for values in entry.params or ():
        count = min(count * len(values), 1 << 40)
    return count


def _described(file: ResultFile) -> dict[str, Any]:
    """Units are in benchmarks.json, one folder up."""
    own = f"{file.path.stem}.benchmarks.json" if file.path else ""
    for name in (own, "benchmarks.json", "../benchmarks.json"):
        if found := file.beside(name):
            return found.parse(dict[str, Any])
    return {}


def _benchmarks(name: str, entry: _Entry, unit: str, caveats: list[str]) -> Iterator[Benchmark]:
    count, results = _cases(entry), entry.result if isinstance(entry.result, list) else []
    conditions = {"benchmark_version": entry.version} if entry.version else {}
    columns = (entry.samples, entry.stats_q_25, entry.stats_q_75, entry.calls)
    if len(results) != count:
        raise InputError(
            f"{name!r} has {len(results)} results for {count} combinations of parameters"
        )
    for i, (case, result) in enumerate(zip(product(*entry.params or ()), results, strict=True)):
        samples, q25, q75, calls = (one[i] if one and i < len(one) else None for one in columns)
        x = samples if isinstance(samples, list) else []
        yield Benchmark(
            name=f"{name}({', '.join(case)})" if case else name,
            unit=unit,
            samples=x,
            summary={"median": result},
            stated=list(_rechecked(x, result, q25, q75)),
            failure="failed" if result is None else "skipped" if math.isnan(result) else None,
            path="in process",
            conditions=conditions,
            caveats=caveats,
            calls=calls if isinstance(calls, int | float) else None,
        ).in_seconds()


def _rechecked(samples: list[float], result: object, q25: object, q75: object) -> Iterator[Stated]:
    """Without numpy, which takes longer to start on a few samples than this takes."""
    if not samples or not all(map(math.isfinite, samples)):
        return
    low, middle, high = quantiles(samples, method="inclusive") if samples[1:] else samples * 3
    yield from compared({"result": result}, {"result": middle})
    for field, said, value in (("stats_q_25", q25, low), ("stats_q_75", q75, high)):
        if math.isfinite(value):
            digit = 10.0 ** (math.floor(math.log10(abs(value) or 1)) - 4)  # it keeps five
            yield from compared({field: said}, {field: value}, 0.501 * digit)
