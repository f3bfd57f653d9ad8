"""CSV and TSV, as people and spreadsheets save them."""

import csv
import re
from array import array
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress, islice
from operator import itemgetter
from typing import Any

import numpy as np

from evidence.importers.files import CUT_SHORT, ResultFile, each_line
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
_AT_ONCE = 500  # rows
_TOTALS = {"total", "totals", "subtotal", "grand total"}
_FOOTERS = {"sum", "mean", "avg", "average", "median", "min", "max", "stdev", "stddev", "count"}
_DIGIT = re.compile(r"\d")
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


@dataclass(frozen=True)
class Rows:
    """Rows of data, read again for each pass. Lists would take ten times the text's memory."""

    text: str
    delimiter: str
    kept: bytes  # for each row of the text, whether it is one of these

    def __iter__(self) -> Iterator[list[str]]:
        return compress(_reader(self.text, self.delimiter), self.kept)

    def __len__(self) -> int:
        return self.kept.count(1)

    def after_first(self) -> "Rows":
        return replace(self, kept=self.kept.replace(b"\1", b"\0", 1))


@dataclass(frozen=True)
class Cells:
    """Those of one column. A row that is too short has an empty one."""

    rows: Iterable[list[str]]
    column: int

    def __iter__(self) -> Iterator[str]:
        column = self.column
        return (row[column] if column < len(row) else "" for row in self.rows)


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

    def rows(self) -> tuple[Sequence[int], Rows]:
        """The line of each row of data, and the rows. One may be shorter than the header."""
        lines, kept = self._unsifted() or self._sifted()
        return lines, Rows(self._file.text, self._delimiter, kept)

    def _unsifted(self) -> tuple[range, bytes] | None:
        """If each line under the header is a row of data."""
        reader, count = _reader(self._file.text, self._delimiter, strict=True), 0
        below = islice(reader, self._line, None)
        with suppress(csv.Error):
            while rows := list(islice(below, _AT_ONCE)):
                if not self._all_data(rows):
                    return None
                count += len(rows)
            if reader.line_num == self._line + count:
                return range(self._line + 1, reader.line_num + 1), bytes(self._line) + b"\1" * count
        return None

    def _all_data(self, rows: list[list[str]]) -> bool:
        """Whether `_sifted` would keep every row. For speed, it has no loop in Python."""
        width, odd = len(self.header), {"", plain(self.header[0]), *_TOTALS, *_FOOTERS}
        return (
            set(map(len, rows)) == {width}
            and odd.isdisjoint(map(_label, set(map(itemgetter(0), rows))))
            and bool(self.header[-1].strip())
            and all(map(itemgetter(min(1, width - 1)), rows))
        )

    def _sifted(self) -> tuple[Sequence[int], bytes]:
        header, width = [*map(plain, self.header)], len(self.header)
        used = max(i for i, name in enumerate(header, 1) if name or i == 1)
        lines, kept, passed = array("I"), bytearray(), []
        footers, widths = Counter[str](), Counter[int]()
        last = deque[tuple[int, str, int]](maxlen=len(_FOOTERS) + 1)  # row, label and width
        for line, row in self._every_row():
            kept.append(0)
            if line <= self._line:
                continue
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
            kept[-1], label = 1, _label(first)
            widths[len(row)] += 1
            last.append((len(kept) - 1, label, len(row)))
            if label in _FOOTERS:
                footers[label] += 1
        # Under a table these are its summary. With further rows they are a benchmark's name.
        while len(lines) > 1 and footers[last[-1][1]] == 1:
            number, _, size = last.pop()
            passed.append(lines.pop())
            kept[number] = 0
            widths[size] -= 1
        if lines and lines[-1] > self._file.text.count("\n"):
            widths[size := last[-1][2]] -= 1
            if size < used <= min(+widths, default=0):
                raise InputError(f"it was cut short within line {lines[-1]}. {CUT_SHORT}")
        if passed:
            self.notes.append(note("rows-passed-over", on_lines(sorted(passed))))
        return lines, bytes(kept)

    def _every_row(self) -> Iterator[tuple[int, list[str]]]:
        """An open quote takes in the lines after it, so a row of several lines is read strictly."""
        text = self._file.text
        lines, last = each_line(text), text.count("\n") + (not text.endswith("\n"))
        reader, start = _reader(text, self._delimiter), 0
        try:
            for row in reader:
                end = reader.line_num
                written = "".join(islice(lines, end - start))
                if end > self._line:
                    if end - start > 1 or end == last:
                        written = _SPACE_AFTER_QUOTE.sub('"', written)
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

    def numbers(self, cells: Iterable[str], lines: Sequence[int], mark: str | None = None) -> Array:
        """NaN for a cell that holds no digit, such as an empty one or `timeout`."""
        mark = self._file.options.decimal or mark
        if mark == "." or (mark is None and self._delimiter != ";"):
            with suppress(ValueError):
                return np.fromiter(map(float, cells), np.float64, len(lines))

        def texts() -> Iterator[str]:
            """Empty for a cell that holds no digit."""
            for cell in cells:
                text = _GROUPING.sub("", cell.strip().replace("\u2212", "-"))
                yield text if _DIGIT.search(text) else ""

        # A point is a decimal point, unless semicolons hint at a country where it may not be.
        doubtful = ",." if self._delimiter == ";" and len(self.header) > 1 else ","
        misfits: dict[str, tuple[int, str] | None] = dict.fromkeys(mark or ".,")
        unclear = None
        for line, text in zip(lines, texts(), strict=True):
            for m, misfit in misfits.items():
                if text and not misfit and not _WRITTEN[m].fullmatch(text):
                    misfits[m] = line, text
            if not unclear and any(m in text for m in doubtful):
                unclear = line, text
        marks = [m for m, misfit in misfits.items() if misfit is None]
        if not marks:
            line, text = max(filter(None, misfits.values()))
            raise InputError(
                f"line {line}: {text!r:.40} is not a number, written as the others are"
            )
        if len(marks) > 1 and unclear:
            remedy = "give --decimal . or --decimal ,"
            raise InputError(f"line {unclear[0]}: {unclear[1]!r} may hold thousands: {remedy}")
        table = str.maketrans({".": "", ",": "."} if marks[0] == "," else {",": ""})
        values = (float(text.translate(table) or "nan") for text in texts())
        return np.fromiter(values, np.float64, len(lines))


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
    return csv.reader(each_line(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _leading(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = _reader(text[: 1 << 20], delimiter)
    with suppress(csv.Error):
        for row in islice(reader, _HEADER_WITHIN):
            yield reader.line_num, row
