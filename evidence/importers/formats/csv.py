"""Any CSV or TSV with one sample in each row. The user names the column."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, repeat
from typing import Any
from unicodedata import normalize

import numpy as np

from evidence.importers import tables
from evidence.importers.files import ResultFile
from evidence.importers.notes import Note, note
from evidence.importers.results import Benchmark, Results
from evidence.text.units import is_known, split_name, understood
from evidence_verify.format import units
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")
_PUNCTUATION = re.compile(r"(?<![.,;:])[.,;:]++(?=/)")
_NUMBER = re.compile(r"[-+]?\d++(?:[.,]\d++)?")
_WITH_UNIT = re.compile(
    r"\s*+([-+−]?[\d.,][\d.,'\u2019\s]*+(?:[eE][-+]?\d++)?+)\s*+((?:[^\W\d]|[%/])++)\s*+"
)
_WORD = re.compile(r"[^ _.-]+")
_NOTES = 10  # of each kind


def recognises(file: ResultFile) -> bool:
    return file.options.value is not None


def read(file: ResultFile) -> Results:
    options = file.options
    if options.value is None:
        raise InputError(
            f"say which column holds the samples, with --value{tables.columns_in(file)}"
        )
    table = tables.Sheet(file, options.value)
    column, by = table.column(options.value), [table.column(name) for name in options.by]
    lines, rows = table.rows()
    below = _unit_in(next(iter(rows)), column) if rows else None
    if below:
        lines, rows = lines[1:], rows.after_first()
    quantity, headed = _named(table.header[column], below, options.unit)
    given = headed if options.unit is None else "" if options.unit == "1" else options.unit
    cells = tables.Cells(rows, column)
    values, own = _values(table, cells, lines)
    own = own or _unit_column(table, quantity, rows, headed, given)
    if rows and given is None and own is None:
        raise InputError(
            f"the unit of {quantity!r} is not clear: give --unit, such as ms, or 1 for a count"
        )

    is_gap = ~np.isfinite(values)
    instead = dict(compress(enumerate(cells), is_gap)) if is_gap.any() else {}
    benchmarks, gaps = [], []
    for key, members in _groups(rows, by):
        x, unit, failure = values[members], given or "", None
        if own:
            x, unit = _in_one_unit(x, [(lines[i], own[i]) for i in members], given)
        if len(bad := np.flatnonzero(~np.isfinite(x))):
            at = members[bad[0]]
            cell = instead[at].strip() if at in instead else str(values[at])
            failure = f"{len(bad)} of {len(x)} rows have no number, such as {cell!r:.40}"
            gaps.append(note("no-number", f"line {lines[at]}"))
        parts = [
            f"{tables.plain(table.header[k])}={_DECIMAL_COMMA.sub('.', cell)}"
            if _NUMBER.fullmatch(cell) or not cell
            else cell
            for k, cell in zip(by, key, strict=True)
        ]
        name, samples = "/".join([*parts, quantity]), x[np.isfinite(x)]
        benchmarks.append(
            Benchmark(name=name, unit=unit, samples=samples, failure=failure).in_seconds()
        )
    notes = table.notes[-_NOTES:] + gaps[:_NOTES] + [*_alike(b.name for b in benchmarks)][:_NOTES]
    if own and given and any(unit and _factor(unit, given) != 1 for unit in set(own)):
        notes.append(note("own-units", given))
    return Results(benchmarks=benchmarks, notes=notes)


def _values(
    table: tables.Sheet, cells: tables.Cells, lines: Sequence[int]
) -> tuple[Array, list[str] | None]:
    """The numbers and, if cells such as `2 ms` have them, their units."""
    try:
        return table.numbers(cells, lines), None
    except InputError:
        found = [_WITH_UNIT.fullmatch(cell) for cell in cells]
    bare = [match[1] if match else cell for match, cell in zip(found, cells, strict=True)]
    return table.numbers(bare, lines), [_spelled(match[2]) if match else "" for match in found]


def _unit_column(
    table: tables.Sheet, quantity: str, rows: tables.Rows, headed: str | None, given: str | None
) -> list[str] | None:
    """Each row's unit, from a column such as `unit`, or `time_unit` beside `real_time`."""
    about, found = set(_WORD.findall(quantity)), []
    for i, header in enumerate(table.header):
        *words, last = _WORD.findall(tables.plain(header)) or [""]
        if last in ("unit", "units") and set(words) <= about and tables.plain(header) != quantity:
            found.append((-len(words), i))
    if not found or given == "":
        return None
    written = tables.Cells(rows, column := min(found)[1])
    spelled = {cell: _spelled(cell) for cell in set(written)}
    if not any(map(is_known, spelled.values())):  # such as the units of a company
        return None
    if headed:
        factors = {unit: _factor(unit, headed) for unit in sorted(spelled.values()) if unit}
        if other := next((unit for unit, factor in factors.items() if factor not in (1, None)), ""):
            raise InputError(
                f"the header says {headed!r}, and the column {table.header[column].strip()!r} "
                f"says {other!r}: remove the one that is wrong"
            )
        if not any(factors.values()):  # it is about another column
            return None
    return [spelled[cell] for cell in written]


def _in_one_unit(x: Array, rows: list[tuple[int, str]], given: str | None) -> tuple[Array, str]:
    """One group's samples. A row's own unit counts, and `given` is for rows that have none."""
    first_lines: dict[str, int] = {}
    for (line, unit), value in zip(rows, x, strict=True):
        if np.isfinite(value):
            first_lines.setdefault(unit, line)
    target = given if given is not None else next(filter(None, first_lines), "")
    factors = {unit: _factor(unit, target) if unit else 1 for unit in first_lines}
    for unit, line in first_lines.items():
        if not unit and given is None:
            raise InputError(f"line {line} has no unit: give --unit for such rows")
        if factors[unit] is None:
            remedy = (
                "mend the row, or name the column that tells them apart with --by"
                if given is None
                else "mend the row, or leave that unit out of the header and the command"
            )
            raise InputError(
                f"line {line} is in {unit!r}, which cannot be converted to "
                f"{units.describe(target)}: {remedy}"
            )
    up, down = np.array([(factors.get(unit) or 1).as_integer_ratio() for _, unit in rows], float).T
    return x * up / down, target


def _factor(unit: str, target: str) -> Any:
    """None if there is none. A time and a time for each operation are the same here."""
    unit, target = unit.removesuffix("/op"), target.removesuffix("/op")
    return units.factor(unit, target) if units.convertible(unit, target) else None


def _spelled(written: str) -> str:
    """A time is read in any letter case."""
    unit, lower = understood(written), understood(written.lower())
    return lower if unit not in units.TABLE and units.convertible(lower, "s") else unit


def _unit_in(row: list[str], column: int) -> str | None:
    """The column's unit, if this is a row of units."""
    cell = next(iter(tables.Cells([row], column))).strip().strip("()[]")
    if any(_NUMBER.fullmatch(other.strip()) for other in row):
        return None
    return cell if all(symbol in units.TABLE for symbol in cell.split("/")) else None


def _alike(names: Iterable[str]) -> Iterator[Note]:
    """Such groups may be one, mistyped, or two. Only the user knows."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(_PUNCTUATION.sub("", normalize("NFKC", name).casefold()), name)
        if first != name:
            yield note("look-alike", first, name)


def _groups(rows: tables.Rows, by: list[int]) -> list[tuple[tuple[str, ...], Any]]:
    """Each combination of these columns' values, with the positions of its rows."""
    columns = [tables.Cells(rows, column) for column in by]
    written = defaultdict[tuple[str, ...], int](count().__next__)
    every = zip(*columns, strict=True) if by else repeat((), len(rows))
    as_written = np.fromiter(map(written.__getitem__, every), np.int32)
    keys: dict[tuple[str, ...], int] = {}
    numbers = [keys.setdefault(tuple(map(_label, cells)), len(keys)) for cells in written]
    which = np.array(numbers, np.int32)[as_written]
    members = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
    return list(zip(keys, members, strict=False))


def _label(cell: str) -> str:
    """Accents are saved in two ways, and no-break spaces look like spaces."""
    return normalize("NFC", " ".join(cell.split()))


def _named(header: str, below: str | None, given: str | None) -> tuple[str, str | None]:
    """The quantity without its unit, and the unit if the header gives one."""
    quantity, written = tables.split_unit(header)
    if written is None and "/" in quantity:
        written = header.strip() if given is None else None
    elif written is None:
        quantity, written = split_name(quantity)
        if written and given is not None and not units.convertible(written, given):
            written = None  # `n_s` need be no time
    written = _spelled(written) if written else None
    if written and written != "1" and not is_known(written):
        written = None
    if below and written and not units.same(below, written):
        raise InputError(f"the header says {written!r}, and the row under it says {below!r}")
    written = written or below
    if given is not None and written and not units.same(given, written):
        raise InputError(
            f"the header says {written!r}, and --unit says {given!r}: leave out --unit"
        )
    return quantity, "" if written == "1" else written
