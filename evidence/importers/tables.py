"""CSV and TSV, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from evidence.importers.files import ResultFile
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

_DELIMITERS = ";\t,"  # a lone column splits at none, and may then have decimal commas
_HEADER_WITHIN = 1000  # lines
_UNIT = re.compile(r"(.*?)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\])")
_TOTALS = {"total", "totals", "subtotal", "grand total"}
_FOOTERS = {"sum", "mean", "avg", "average", "median", "min", "max", "stdev", "stddev", "count"}
_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3})")
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:\{other}\d{{3}})+|\d*)(?:\{mark}\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def plain(header: str) -> str:
    return " ".join(header.split()).casefold()


def split_unit(header: str) -> tuple[str, str | None]:
    """`time (ms)` is `time` in `ms`."""
    match = _UNIT.fullmatch(header.strip())
    return (
        (plain(match[1]), (match[2] or match[3] or "").strip()) if match else (plain(header), None)
    )


class Table:
    """The header is the first row with the column `wanted`. `notes` says what was passed over."""

    def __init__(self, file: ResultFile, wanted: str) -> None:
        self._file, self.notes = file, list[str]()
        found = [
            # A title may be the column's name, so a row with further cells goes first.
            (sum(bool(cell.strip()) for cell in row) < 2, line, -len(row), i, row)
            for i, delimiter in enumerate(_DELIMITERS)
            for line, row in _leading(file.text, delimiter)
            if any(_means(cell, wanted) for cell in row)
        ]
        if not found:
            raise InputError(f"it has no column {wanted!r}{columns_in(file)}")
        _, self._line, _, best, self.header = min(found)
        self._delimiter = _DELIMITERS[best]

    def column(self, name: str) -> int:
        exact = [i for i, header in enumerate(self.header) if plain(header) == plain(name)]
        found = exact or [i for i, header in enumerate(self.header) if _means(header, name)]
        if len(found) != 1:
            every = ", ".join(repr(header.strip()) for header in self.header if header.strip())
            count = f"{len(found)} columns" if found else "no column"
            raise InputError(f"it has {count} {name!r}; its columns are {every}")
        return found[0]

    def rows(self) -> tuple[Sequence[int], list[list[str]]]:
        """Each row of data as long as the header, and its line."""
        reader, width = _reader(self._file.text, self._delimiter), len(self.header)
        with suppress(csv.Error):
            rows = list(reader)
            # Where no row needs a closer look, none is looked at in Python.
            if reader.line_num == len(rows) and set(map(len, rows := rows[self._line :])) == {
                width
            }:
                words = "|".join(map(re.escape, [*_TOTALS, *_FOOTERS, self.header[0].strip()]))
                starts = "\n".join(set(map(itemgetter(0), rows)))
                odd = re.search(rf"(?im)^\s*(?:{words})?:?\s*$", starts)
                if (
                    not odd
                    and self.header[-1].strip()
                    and all(map(itemgetter(min(1, width - 1)), rows))
                ):
                    return range(self._line + 1, reader.line_num + 1), rows
        return self._sifted()

    def _sifted(self) -> tuple[list[int], list[list[str]]]:
        reader, width = _reader(self._file.text, self._delimiter), len(self.header)
        used = max(i for i, header in enumerate(self.header, 1) if header.strip())
        lines, rows, passed = [], [], []
        try:
            for row in reader:
                if reader.line_num <= self._line:
                    continue
                first = row[0].strip() if row else ""
                if len(row) != width or used != width or not first[:1].isdigit():
                    cells = [cell.strip() for cell in row]
                    if not any(cells) or [*map(plain, row)] == [*map(plain, self.header)]:
                        continue
                    if any(cells[used:]) and len(row) >= width:
                        raise InputError(
                            f"line {reader.line_num} has more cells than the header: quote those "
                            f"that hold {self._delimiter!r}"
                        )
                    is_text = used > 1 and not any(cells[1:]) and (len(row) < width or " " in first)
                    if is_text or first.casefold().rstrip(":") in _TOTALS:
                        passed.append(reader.line_num)
                        continue
                    row += [""] * (width - len(row))
                lines.append(reader.line_num)
                rows.append(row)
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}") from None
        # Under a table these are its summary. With further rows they are a benchmark's name.
        labels = [plain(row[0]).rstrip(":") for row in rows]
        while (
            len(rows) > 1
            and labels[len(rows) - 1] in _FOOTERS
            and labels.count(labels[len(rows) - 1]) == 1
        ):
            passed.append(lines.pop())
            rows.pop()
        if passed:
            self.notes.append(
                f"passed over as no data, or totals: line {', '.join(map(str, passed[:10]))}"
            )
        return lines, rows

    def numbers(self, cells: Sequence[str], lines: Sequence[int]) -> Array:
        """NaN for a cell that holds no digit, such as an empty one or `timeout`."""
        mark = self._file.options.decimal
        if mark == "." or (mark is None and self._delimiter != ";"):
            try:
                return np.array(cells, np.float64)
            except ValueError:
                pass
        texts = [_GROUPING.sub("", cell.strip().replace("\u2212", "-")) for cell in cells]
        numeric = [
            (line, text) for line, text in zip(lines, texts, strict=True) if re.search(r"\d", text)
        ]
        misfits = {
            m: next(
                ((line, text) for line, text in numeric if not _WRITTEN[m].fullmatch(text)), None
            )
            for m in ([mark] if mark else ".,")
        }
        marks = [m for m, misfit in misfits.items() if misfit is None]
        if not marks:
            line, text = max(filter(None, misfits.values()))
            raise InputError(f"line {line}: {text!r} is not a number, written as the others are")
        # A point is a decimal point, unless semicolons hint at a country where it may not be.
        doubtful = ",." if self._delimiter == ";" and len(self.header) > 1 else ","
        unclear = next(((n, t) for n, t in numeric if any(m in t for m in doubtful)), None)
        if len(marks) > 1 and unclear:
            remedy = "give --decimal . or --decimal ,"
            raise InputError(f"line {unclear[0]}: {unclear[1]!r} may hold thousands: {remedy}")
        table = str.maketrans({".": "", ",": "."} if marks[0] == "," else {",": ""})
        return np.array(
            [text.translate(table) if re.match(r"[-+.,]*\d", text) else "nan" for text in texts],
            np.float64,
        )

    def records(self, numeric: Sequence[str]) -> list[dict[str, Any]]:
        lines, rows = self.rows()
        names = [*map(plain, self.header)]
        found: list[dict[str, Any]] = [
            {k: cell.strip() for k, cell in zip(names, row, strict=False) if k} for row in rows
        ]
        for name in set(numeric) & set(names):
            for record, value in zip(
                found, self.numbers([r[name] for r in found], lines).tolist(), strict=True
            ):
                record[name] = value
        return found


def columns_in(file: ResultFile) -> str:
    """Words for what looks like its header, if anything does."""
    rows = (
        row for delimiter in _DELIMITERS for _, row in islice(_leading(file.text, delimiter), 20)
    )
    header = [
        cell.strip()
        for cell in max(rows, key=lambda row: sum(map(bool, row)), default=[])
        if cell.strip()
    ]
    return (
        f"; its columns are {', '.join(f'{cell!r:.40}' for cell in header[:40])}" if header else ""
    )


def _means(header: str, name: str) -> bool:
    return plain(name) in (plain(header), split_unit(header)[0])


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _leading(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = _reader(text[: 1 << 20], delimiter)
    try:
        for row in islice(reader, _HEADER_WITHIN):
            yield reader.line_num, row
    except csv.Error:
        return
