"""CSV and TSV, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from evidence.importers.files import CUT_SHORT, ResultFile
from evidence.importers.notes import Note, note, on_lines
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

EMPTY = "the file is empty. Usually the tool failed before it wrote anything: run it again"
ZERO_BYTES = (
    "it holds zero bytes. Either it is in UTF-16, so give --encoding utf-16-le, or a crash cut it "
    "short, so run the tool again"
)
_DELIMITERS = ";\t,"  # a lone column splits at none, and may then have decimal commas
_HEADER_WITHIN = 1000  # lines
_TOTALS = {"total", "totals", "subtotal", "grand total"}
_FOOTERS = {"sum", "mean", "avg", "average", "median", "min", "max", "stdev", "stddev", "count"}
_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3})")
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:\{other}\d{{3}})++|\d*+)(?:\{mark}\d*+)?"
        r"(?:[eE][-+]?\d++)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_FIGURE = re.compile(r"[-+]?\d[\d.,]*+(?:[eE][-+]?\d++)?(?: ?[^\W\d]{1,3})?")
_SPACE_AFTER_QUOTE = re.compile(r'" ++')


def plain(header: str) -> str:
    return " ".join(header.split()).casefold()


def split_unit(header: str) -> tuple[str, str | None]:
    """`time (ms)` is `time` in `ms`."""
    header = header.strip()
    for opening, closing in ("()", "[]"):
        name, found, unit = header[:-1].rpartition(opening)
        if found and header.endswith(closing) and closing not in unit:
            return plain(name), unit.strip()
    return plain(header), None


class Sheet:
    """The header is the first row with the column `wanted`. `notes` says what was passed over."""

    def __init__(self, file: ResultFile, wanted: str) -> None:
        self._file, self.notes = file, list[Note]()
        if file.text.endswith("\0") or "\0\n\0" in file.text:
            raise InputError(ZERO_BYTES)
        found = [
            # A title may be the column's name, so a row with further cells goes first.
            (sum(bool(cell.strip()) for cell in row) < 2, line, -len(row), i, row)
            for i, delimiter in enumerate(_DELIMITERS)
            for line, row in _leading(file.text, delimiter)
            if any(_means(cell, wanted) for cell in row)
        ]
        if not file.text.strip():
            raise InputError(EMPTY)
        if not found:
            raise InputError(f"it has no column {wanted!r}{columns_in(file)}")
        _, self._line, _, best, self.header = min(found)
        self._delimiter = _DELIMITERS[best]

    def column(self, name: str) -> int:
        exact = [i for i, header in enumerate(self.header) if plain(header) == plain(name)]
        found = exact or [i for i, header in enumerate(self.header) if _means(header, name)]
        if len(found) != 1:
            count = f"{len(found)} columns" if found else "no column"
            raise InputError(f"it has {count} {name!r}{_columns(self.header)}")
        return found[0]

    def rows(self) -> tuple[Sequence[int], list[list[str]]]:
        """Each row of data, and its line. A row may be shorter than the header: see `cells`."""
        reader = _reader(self._file.text, self._delimiter, strict=True)
        with suppress(csv.Error):
            rows = list(reader)
            if reader.line_num == len(rows) and self._all_data(rows := rows[self._line :]):
                return range(self._line + 1, reader.line_num + 1), rows
        return self._sifted()

    def _all_data(self, rows: list[list[str]]) -> bool:
        """Whether `_sifted` would keep every row. For speed, it has no loop in Python."""
        width, odd = len(self.header), {"", plain(self.header[0]), *_TOTALS, *_FOOTERS}
        return (
            set(map(len, rows)) == {width}
            and odd.isdisjoint(map(_label, set(map(itemgetter(0), rows))))
            and bool(self.header[-1].strip())
            and all(map(itemgetter(min(1, width - 1)), rows))
        )

    def _sifted(self) -> tuple[list[int], list[list[str]]]:
        header, width = [*map(plain, self.header)], len(self.header)
        used = max(i for i, name in enumerate(header, 1) if name or i == 1)
        lines, rows, passed = [], [], []
        for line, row in self._below_header():
            first = row[0].strip() if row else ""
            if len(row) != width or used != width or not first[:1].isdigit():
                cells = [cell.strip() for cell in row]
                if not any(cells) or [*map(plain, row)] == header:
                    continue
                if any(cells[used:]) and len(row) >= width:
                    raise InputError(
                        f"line {line} has more cells than the header: quote those that hold "
                        f"{self._delimiter!r}"
                    )
                is_text = used > 1 and not any(cells[1:]) and (len(row) < width or " " in first)
                if (is_text and not _FIGURE.fullmatch(first)) or _label(first) in _TOTALS:
                    passed.append(line)
                    continue
            lines.append(line)
            rows.append(row)
        # Under a table these are its summary. With further rows they are a benchmark's name.
        labels = Counter(_label(row[0]) for row in rows)
        while len(rows) > 1 and (label := _label(rows[-1][0])) in _FOOTERS and labels[label] == 1:
            passed.append(lines.pop())
            rows.pop()
        ends_open = bool(lines) and lines[-1] > self._file.text.count("\n")
        if ends_open and len(rows[-1]) < used <= min(map(len, rows[:-1]), default=0):
            raise InputError(f"it was cut short within line {lines[-1]}. {CUT_SHORT}")
        if passed:
            self.notes.append(note("rows-passed-over", on_lines(sorted(passed))))
        return lines, rows

    def _below_header(self) -> Iterator[tuple[int, list[str]]]:
        """An open quote takes in the lines after it, so a row of several lines is read strictly."""
        lines = io.StringIO(self._file.text, newline="").readlines()
        reader, start = _reader(self._file.text, self._delimiter), 0
        try:
            for row in reader:
                end = reader.line_num
                if end > self._line:
                    if end - start > 1 or end == len(lines):
                        written = _SPACE_AFTER_QUOTE.sub('"', "".join(lines[start:end]))
                        list(_reader(written, self._delimiter, strict=True))
                    if any(self._delimiter in cell.partition("\n")[2] for cell in row):
                        self.notes.append(note("rows-joined", f"lines {start + 1}", end))
                    yield end, row
                start = end
        except csv.Error:
            raise InputError(
                f"line {start + 1} opens a quote that is not closed, so later rows would be lost. "
                'Close it, and write a quote within a cell as "". If that is the last line, the '
                "file was probably cut short"
            ) from None

    def numbers(self, cells: Sequence[str], lines: Sequence[int], mark: str | None = None) -> Array:
        """NaN for a cell that holds no digit, such as an empty one or `timeout`."""
        mark = self._file.options.decimal or mark
        if mark == "." or (mark is None and self._delimiter != ";"):
            with suppress(ValueError):
                return np.array(cells, np.float64)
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
            raise InputError(
                f"line {line}: {text!r:.40} is not a number, written as the others are"
            )
        # A point is a decimal point, unless semicolons hint at a country where it may not be.
        doubtful = ",." if self._delimiter == ";" and len(self.header) > 1 else ","
        unclear = next(((n, t) for n, t in numeric if any(m in t for m in doubtful)), None)
        if len(marks) > 1 and unclear:
            remedy = "give --decimal . or --decimal ,"
            raise InputError(f"line {unclear[0]}: {unclear[1]!r} may hold thousands: {remedy}")
        table = str.maketrans({".": "", ",": "."} if marks[0] == "," else {",": ""})
        return np.array(
            [text.translate(table) if re.search(r"\d", text) else "nan" for text in texts],
            np.float64,
        )


def cells(rows: Sequence[list[str]], column: int) -> list[str]:
    try:
        return list(map(itemgetter(column), rows))
    except IndexError:
        return [row[column] if column < len(row) else "" for row in rows]


def columns_in(file: ResultFile) -> str:
    """Words for its header, if it has one: names, above rows as wide that hold a number."""
    found: list[list[str]] = []
    for delimiter in _DELIMITERS:
        rows = [row for _, row in islice(_leading(file.text, delimiter), 40) if any(row)]
        has_number = [any(_FIGURE.fullmatch(cell.strip()) for cell in row) for row in rows]
        for i, row in enumerate(rows):
            below = range(i + 1, len(rows))
            fitting = sum(has_number[k] and len(rows[k]) == len(row) for k in below)
            if not has_number[i] and 2 * fitting >= len(below) > 0:
                found.append(row)
    return _columns(max(found, key=lambda row: sum(map(bool, row)))) if found else ""


def _columns(header: Sequence[str]) -> str:
    names = [cell.strip() for cell in header if cell.strip()]
    return f"; its columns are {', '.join(f'{name[:40]!r}' for name in names[:40])}"


def _label(cell: str) -> str:
    return plain(cell).rstrip(":")


def _means(header: str, name: str) -> bool:
    return plain(name) in (plain(header), split_unit(header)[0])


def _reader(text: str, delimiter: str, *, strict: bool = False) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _leading(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = _reader(text[: 1 << 20], delimiter)
    with suppress(csv.Error):
        for row in islice(reader, _HEADER_WITHIN):
            yield reader.line_num, row
