"""Printing with rich. Users' words enter as Text, so that they are never read as markup."""

from rich.console import Console, Group, RenderableType
from rich.text import Text

from evidence.text import refusals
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
    if not parts:
        return
    renderable = Group(*parts)
    console = Console(markup=False, emoji=False, highlight=False)
    if console.is_terminal:
        console.print(renderable)
    else:
        print("\n".join(whole_lines(renderable, console)))  # for grep


def whole_lines(renderable: RenderableType, console: Console | None = None) -> list[str]:
    console = console or Console(markup=False, emoji=False, highlight=False, color_system=None)
    console.width = 10_000
    with console.capture() as captured:
        console.print(renderable)
    return [line.rstrip() for line in captured.get().splitlines()]
