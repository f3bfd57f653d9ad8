"""The one table: rows of cells, written for a terminal, in Markdown or as CSV."""

import csv
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from operator import le
from typing import TYPE_CHECKING, NamedTuple

from evidence.text import escapes
from evidence_verify.format.text import printable
from evidence_verify.report.layout import columns, folded, shown

if TYPE_CHECKING:
    from rich.console import RenderableType

_GAP = "  "
_PHRASE, _FEW_WORDS, _WORD = 32, 20, 12  # the widths to which a column of words is narrowed


class Cell(NamedTuple):
    """`style` is rich's, for a terminal. A name that is `code` is set as such in Markdown."""

    words: str
    style: str = ""
    code: bool = False


Content = str | Cell | float | None  # a bare number is written unrounded, as CSV wants it


@dataclass(frozen=True)
class Table:
    """The columns whose titles are among the `numbers` are set to the right."""

    head: Sequence[str]
    rows: Sequence[Sequence[Content]]
    numbers: Collection[str] = ()
    foot: Sequence[str] = ()  # remarks on the rows

    def lines(self, indent: int = 2) -> list[str]:
        """Plain text that fits after an indent. Only a table that is too wide folds its cells."""
        foot = (type(line)(printable(line)) for line in self.foot)  # an aside stays one
        return [*(line for row in self.lines_by_row(indent) for line in row), *foot]

    def lines_by_row(self, indent: int = 2) -> list[list[str]]:
        """The head's, and then each row's."""
        rows = [[printable(_cell(one).words) for one in row] for row in [self.head, *self.rows]]
        widths = self._widths(rows, columns() - indent)
        aligners = [str.rjust if title in self.numbers else str.ljust for title in self.head]

        def line(cells: Sequence[str]) -> str:
            aligned = zip(aligners, cells, widths, strict=True)
            return _GAP.join(align(words, width) for align, words, width in aligned).rstrip()

        def lines(row: list[str]) -> list[str]:
            if all(map(le, map(len, row), widths)):
                return [line(row)]
            above = []
            if len(row[0]) > widths[0]:  # a name stays in one piece, on a line of its own
                above, row = [row[0]], ["", *row[1:]]
            cells = (folded(words, width, 0) for words, width in zip(row, widths, strict=True))
            return [*above, *filter(None, map(line, zip_longest(*cells, fillvalue="")))]

        return [*map(lines, rows)]

    def _widths(self, rows: list[list[str]], room: int) -> list[int]:
        """Words give way and figures never do: first long sentences, then names, then the rest."""
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        worded = [n for n, title in enumerate(self.head) if n and title not in self.numbers]
        worded.sort(key=lambda n: -widths[n])
        room -= len(_GAP) * (len(widths) - 1)
        names_fit = sum(widths) - sum(max(0, widths[n] - _FEW_WORDS) for n in worded) <= room
        first = _FEW_WORDS if names_fit else _PHRASE
        steps = [*((n, first) for n in worded), (0, 0), *((n, _WORD) for n in worded)]
        for n, least in steps:
            if (excess := sum(widths) - room) <= 0:
                break
            if n:
                longest_word = max(len(part) for row in rows for part in folded(row[n], 1, 0))
                least = max(least, longest_word)
            widths[n] = min(widths[n], max(widths[n] - excess, least))
        return widths

    def markdown(self) -> list[str]:
        """A line for the head, one for the rule, one for each row, and then the foot."""
        rule = ["---:" if title in self.numbers else "---" for title in self.head]
        head, *rows = ([_markdown(_cell(one)) for one in row] for row in [self.head, *self.rows])
        lines = [f"| {' | '.join(row)} |" for row in [head, rule, *rows]]
        if foot := [*shown(self.foot)]:
            lines += ["", *(f"- {escapes.markdown(line)}" for line in foot)]
        return lines

    def csv(self) -> str:
        writer = csv.writer(file := io.StringIO(), lineterminator="\n")
        for row in [self.head, *self.rows]:
            writer.writerow(
                escapes.cell(_cell(one).words) if isinstance(one, str | Cell) else one
                for one in row
            )
        return file.getvalue()

    def __rich__(self) -> "RenderableType":
        """For a terminal, where long cells fold to its width."""
        from rich import table
        from rich.console import Group
        from rich.text import Text

        def text(content: Content) -> Text:
            cell = _cell(content)
            return Text(printable(cell.words), style=cell.style)

        grid = table.Table(box=None, pad_edge=False)
        for title in self.head:
            is_number = title in self.numbers
            grid.add_column(text(title), justify="right" if is_number else "left", overflow="fold")
        for row in self.rows:
            grid.add_row(*map(text, row))
        return Group(grid, *(text(Cell(line, "dim")) for line in self.foot))


def _cell(content: Content) -> Cell:
    if isinstance(content, Cell):
        return content
    return Cell("" if content is None else str(content))


def _markdown(cell: Cell) -> str:
    """In code, GitHub links no mention, issue number or commit."""
    words = cell.words
    is_plain = words.isprintable() and not any(character in words for character in "`|\\<>&")
    if cell.code and is_plain and words.strip():
        return f"`{words}`"
    return escapes.markdown(words)
