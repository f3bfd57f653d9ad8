"""Any CSV or TSV with one sample in each row. The user names the column."""

import re
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any
from unicodedata import normalize

import numpy as np

from evidence.importers import tables
from evidence.importers.files import ResultFile
from evidence.importers.results import Benchmark, Results
from evidence_verify.format import units
from evidence_verify.format.errors import InputError

_ENDING = re.compile(r"(?<=.)[ _.-](ns|us|µs|ms|s|sec|seconds|bytes)$")
_RATE = re.compile(
    r"(^|[ _.-])(per|[kmgt]?i?b|bytes|bits|ops|items|tok(en)?s?|req(uest)?s?)[ _.-]\w+$"
)
_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")
_PUNCTUATION = re.compile(r"[.,;:]+(?=/)")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")


def recognises(file: ResultFile) -> bool:
    return file.options.value is not None


def read(file: ResultFile) -> Results:
    options = file.options
    if options.value is None:
        raise InputError(
            f"say which column holds the samples, with --value{tables.columns_in(file)}"
        )
    table = tables.Table(file, options.value)
    column, by = table.column(options.value), [table.column(name) for name in options.by]
    lines, rows = table.rows()
    below = _unit_in(rows[0], column) if rows else None
    if below:
        lines, rows = lines[1:], rows[1:]
    quantity, unit = _named(table.header[column], below, options.unit)
    cells = list(map(itemgetter(column), rows))
    values = table.numbers(cells, lines)

    is_rate = any(power < 0 and units.convertible(x, "s") for x, power in units.terms(unit))
    benchmarks = []
    for key, members in _groups(rows, by):
        x, failure = values[members], None
        if len(bad := np.flatnonzero(~np.isfinite(x))):
            at = members[bad[0]]
            failure = (
                f"{len(bad)} of {len(x)} rows have no number, such as {cells[at].strip()!r:.40}"
            )
            table.notes.append(f"line {lines[at]} has no number, so its group is unmeasured")
        parts = [
            f"{tables.plain(table.header[k])}={_DECIMAL_COMMA.sub('.', cell)}"
            if _NUMBER.fullmatch(cell) or not cell
            else cell
            for k, cell in zip(by, key, strict=True)
        ]
        benchmarks.append(
            Benchmark(
                name="/".join([*parts, quantity]),
                unit=unit,
                samples=x[np.isfinite(x)],
                failure=failure,
                better="higher" if is_rate else None,
            ).in_seconds()
        )
    notes = [*table.notes, *_alike(benchmark.name for benchmark in benchmarks)]
    return Results(benchmarks=benchmarks, notes=notes[:10])


def _unit_in(row: list[str], column: int) -> str | None:
    """The column's unit, if this is a row of units."""
    cell = row[column].strip().strip("()[]")
    if any(_NUMBER.fullmatch(other.strip()) for other in row):
        return None
    return cell if all(symbol in units.TABLE for symbol in cell.split("/")) else None


def _alike(names: Iterable[str]) -> Iterator[str]:
    """Such groups may be one, mistyped, or two. Only the user knows."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(_PUNCTUATION.sub("", normalize("NFKC", name).casefold()), name)
        if first != name:
            yield f"{first!r} and {name!r} look alike, and were kept apart"


def _groups(rows: list[list[str]], by: list[int]) -> list[tuple[tuple[str, ...], Any]]:
    """Each combination of these columns' values, with the positions of its rows."""
    written: list[Any] = list(map(itemgetter(*by), rows)) if by else [()] * len(rows)
    keys: dict[tuple[str, ...], int] = {}
    numbers = {
        cells: keys.setdefault(tuple(map(_label, [cells] if len(by) == 1 else cells)), len(keys))
        for cells in dict.fromkeys(written)
    }
    which = np.fromiter(map(numbers.__getitem__, written), int, len(rows))
    members = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
    return list(zip(keys, members, strict=False))


def _label(cell: str) -> str:
    """Accents are saved in two ways, and no-break spaces look like spaces."""
    return normalize("NFC", " ".join(cell.split()))


def _named(header: str, below: str | None, given: str | None) -> tuple[str, str]:
    """The quantity without its unit, and the unit. A time's is read in any letter case."""
    quantity, written = tables.split_unit(header)
    if written is None and "/" in quantity:
        written = header.strip() if given is None else None
    elif written is None and (ending := _ENDING.search(quantity)) and not _RATE.search(quantity):
        quantity, written = quantity[: ending.start()], ending[1] if given is None else None
    if written and written not in units.TABLE and units.convertible(written.lower(), "s"):
        written = written.lower()
    if written and not any(symbol in units.TABLE for symbol, _ in units.terms(written)):
        written = None
    if below and written and not units.same(below, written):
        raise InputError(f"the header says {written!r}, and the row under it says {below!r}")
    written = written or below
    if given is None and not written:
        raise InputError(
            f"the unit of {quantity!r} is not clear: give --unit, such as ms, or 1 for a count"
        )
    if given is not None and written and not units.same(given, written):
        raise InputError(f"the header says {written!r}, and --unit says {given!r}")
    unit = given if given is not None else written or ""
    return quantity, "" if unit == "1" else unit
