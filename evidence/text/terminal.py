"""Printing with rich. Users' words enter as Text, so that they are never read as markup."""

from rich.console import Console, RenderableType
from rich.text import Text

from evidence.text import refusals
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.format.text import printable
from evidence_verify.report.results import Standing

_STYLES = {"open": "green", "unchecked": "", "unmeasured": "yellow"}


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style=style)


def standing(claim: Claim, refusal: refusals.Refusal | None = None) -> Text:
    return styled(refusals.label(claim, refusal), claim.standing)


def styled(words: str, standing: Standing) -> Text:
    return text(words, _STYLES.get(standing, "bold red"))


def show(*parts: RenderableType) -> None:
    """In a pipe, a line is never folded, so that grep finds it."""
    console = Console(markup=False, emoji=False, highlight=False)
    for part in parts:
        if console.is_terminal:
            console.print(part)
        else:
            print("\n".join(_whole_lines(part, console)))


def _whole_lines(part: RenderableType, console: Console) -> list[str]:
    if isinstance(part, Table):  # rich is slow over a large one
        return part.lines()
    console.width = 10_000
    with console.capture() as captured:
        console.print(part)
    return [line.rstrip() for line in captured.get().splitlines()]
