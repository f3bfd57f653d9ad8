"""The one table: rows of cells, written for a terminal, in Markdown or as CSV."""

import csv
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from evidence.text import escapes
from evidence_verify.format.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType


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

    def lines(self) -> list[str]:
        """Plain text, with each row on one line, for a pipe or a log."""
        rows = [[printable(_cell(one).words) for one in row] for row in [self.head, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligners = [str.rjust if title in self.numbers else str.ljust for title in self.head]
        lines = []
        for row in rows:
            cells = zip(aligners, row, widths, strict=True)
            lines.append("  ".join(align(words, width) for align, words, width in cells).rstrip())
        return [*lines, *map(printable, self.foot)]

    def markdown(self) -> list[str]:
        """A line for the head, one for the rule, one for each row, and then the foot."""
        rule = ["---:" if title in self.numbers else "---" for title in self.head]
        head, *rows = ([_markdown(_cell(one)) for one in row] for row in [self.head, *self.rows])
        lines = [f"| {' | '.join(row)} |" for row in [head, rule, *rows]]
        if self.foot:
            lines += ["", *(f"- {escapes.markdown(line)}" for line in self.foot)]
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
