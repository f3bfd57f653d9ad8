"""Printing with rich. Users' words enter as Text, so that they are never read as markup."""

from dataclasses import replace

from rich.console import Console, RenderableType
from rich.text import Text

from evidence.text import refusals
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.format.text import printable
from evidence_verify.report.layout import columns, folded, shown
from evidence_verify.report.results import Standing

_STYLES = {"open": "green", "unchecked": "", "unmeasured": "yellow"}


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style=style)


def standing(claim: Claim, refusal: refusals.Refusal | None = None) -> Text:
    return styled(refusals.label(claim, refusal), claim.standing)


def styled(words: str, standing: Standing) -> Text:
    return text(words, _STYLES.get(standing, "bold red"))


def show(*parts: RenderableType, verbose: bool = False) -> None:
    console = Console(markup=False, emoji=False, highlight=False, width=columns())
    for part in parts:
        if isinstance(part, Table):
            part = replace(part, foot=[*shown(part.foot, verbose=verbose)])
        if console.is_terminal:
            console.print(part)
        else:
            print("\n".join(_plain_lines(part, console)))


def _plain_lines(part: RenderableType, console: Console) -> list[str]:
    """rich is slow over a large table, and would fold a line within a name or a command."""
    if isinstance(part, Table | Text):
        lines = part.lines(indent=0) if isinstance(part, Table) else [part.plain.rstrip()]
        return [one for line in lines for one in folded(printable(line), console.width)]
    with console.capture() as captured:
        console.print(part)
    return [line.rstrip() for line in captured.get().splitlines()]
