"""What a program has printed or written: whether it is a harness, and each benchmark's figure."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evidence.importers import siblings
from evidence.importers.files import Options, ResultFile
from evidence.importers.results import Benchmark
from evidence.text.direction import better
from evidence.text.units import is_throughput
from evidence_verify.format import units
from evidence_verify.format.errors import InputError

_SUITE = "compare two revisions with `evidence compare --suite`"
_FIGURES = ("mean", "estimate", "value", "score", "median")  # the nearest to a total first
_ALLOCATED = ("B/op", "allocated", "gc.alloc.rate.norm")  # by Go, BenchmarkDotNet and JMH
_OWN_FORMAT = 'have it print JSON such as [{"name": "sort", "value": 1.5, "unit": "ms"}]'


class Report(NamedTuple):
    """A time or a rate has `seconds`, if it is above zero. Anything else is a `figure`."""

    seconds: float | None = None  # for one call, or for its `work`
    work: tuple[float, str] | None = None
    cpu: float | None = None
    figure: float | None = None
    unit: str | None = None  # of a figure
    has_failed: bool = False
    is_skipped: bool = False
    caveats: tuple[str, ...] = ()
    of: str | None = None  # its benchmark, if that has only metrics under names of their own
    allocated: float | None = None  # bytes for each call, by a further metric


def remedy_for(printed: bytes) -> str | None:
    """What it printed and what to do instead of timing it, if it is a harness."""
    if not re.search(rb"[0-9]", printed):  # most commands are spared the formats' imports
        return None
    file = _as_text(printed)
    if found := _format_of(file):
        return (
            f"It prints results in the format {found[0]}: {_SUITE}, or save them to a file and "
            "record that with `evidence import`"
        )
    if table := siblings.table_in(file):
        return f"It prints {table.what}: {table.instead or f'{table.remedy}, and {_SUITE}'}"
    return None


def how_to_report(printed: str) -> str:
    """For a harness in whose output and files nothing could be read."""
    table = siblings.table_in(_as_text(printed.encode()))
    return f"it prints {table.what}, so {table.remedy or table.instead}" if table else _OWN_FORMAT


def reports_in(path: Path, format: str | None = None) -> dict[str, Report]:
    """By name, which may hold secrets. Empty if the file has no results."""
    from evidence.importers import formats

    if any(one.passes_over(path) for one in formats.KNOWN.values() if hasattr(one, "passes_over")):
        return {}
    file = ResultFile(path, Options())
    if not file.original.startswith(b"\x1f\x8b"):  # a benchmark may print any bytes
        file.original = _as_text(file.original).original
    if not (found := (format, formats.KNOWN[format]) if format else _format_of(file)):
        return {}
    with np.errstate(all="ignore"):
        every = found[1].read(file).apart().benchmarks
    # Of a benchmark's further metrics, only its CPU time and memory are used. Some have no others.
    names = {one.name for one in every if one.of is None}
    cpu = {one.of: _figure(one) for one in every if one.name == f"{one.of}/cpu"}
    sized = (one for one in every if one.name in (f"{one.of}/{part}" for part in _ALLOCATED))
    allocated = {one.of: _figure(one) for one in sized}
    reports: dict[str, Report] = {}
    for one in (one.in_seconds() for one in every if one.of not in names):
        if one.failure or _figure(one) is not None:
            report = _report(one, cpu.get(one.name))
            reports.setdefault(
                one.name, report._replace(of=one.of, allocated=allocated.get(one.name))
            )
    return reports


def _as_text(printed: bytes) -> ResultFile:
    return ResultFile(io.BytesIO(printed.decode(errors="replace").encode()), Options())


def _format_of(file: ResultFile) -> tuple[str, Any] | None:
    from evidence.importers import formats

    with suppress(InputError):
        return next((pair for pair in formats.every() if pair[1].recognises(file)), None)
    return None


def _report(one: Benchmark, cpu: float | None) -> Report:
    if one.failure:
        is_skipped = one.failure.startswith("skipped")
        return Report(has_failed=not is_skipped, is_skipped=is_skipped)
    figure, wanted, caveats = _figure(one), better(one.unit, one.better), tuple(one.caveats)
    assert figure is not None
    if one.unit == "s" and wanted == "lower":
        return Report(figure if figure > 0 else None, cpu=cpu, caveats=caveats)
    time, _, work = one.unit.partition("/")  # such as ms/frame
    if wanted == "lower" and units.convertible(time, "s") and not units.convertible(one.unit, ""):
        each = figure * float(units.factor(time, "s"))
        return Report(each if each > 0 else None, (1.0, work), caveats=caveats)
    is_rate = is_throughput(one.unit) or units.convertible(one.unit, "Hz")
    if is_rate and one.better in (None, "higher"):
        unit, factor = units.multiply([(one.unit, 1), ("s", 1)])
        rates = np.asarray(one.samples if len(one.samples) else [figure]) * float(factor)
        seconds = float(np.mean(1 / rates)) if rates.min() > 0 else None
        return Report(seconds, (1.0, unit), caveats=caveats)
    return Report(figure=figure, unit=one.unit, caveats=caveats)


def _figure(one: Benchmark) -> float | None:
    stated = (one.summary.get(name) for name in _FIGURES)
    found = (
        np.mean(one.samples)
        if len(one.samples)
        else next((x for x in stated if x is not None), None)
    )
    return float(found) if found is not None and np.isfinite(found) else None
