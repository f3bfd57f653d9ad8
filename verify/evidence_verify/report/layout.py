"""How every result is laid out: its answer, then only what sets it apart, in lines that fit."""

import os
import re
import sys
from collections.abc import Iterable, Iterator

from evidence_verify.format.text import printable

_PIPED, _NARROWEST = 120, 20
# What must stay on one line, since people copy it or read it as one.
_PIECE = re.compile(
    r"""\ *+(?:
        (?:^|(?<=:\ )|(?<=^\ \ )|(?<=^\ {4}))
        (?:evidence|git|pip|uv|python3?|pytest|cpupower)\ .*  # a command that ends the line
      | (?: `[^`]*+`
          | (?<!\w)'[^']{1,80}+'(?!\w)
          | (?<![\w-])--[a-z-]++\ (?=[^a-z(]|blake3:)  # an option, and its value
          | (?<=\d)\ (?=%|[nµm]?s\b|[kMG]?i?B\b)
          | \ ++(?=::)  # at the start of a line, a CI runner would obey it
          | \S
        )++
    )""",
    re.VERBOSE,
)


class Aside(str):
    """A line that any ordinary result has, so that only --verbose shows it."""


class Whole(str):
    """A line that is never folded."""


def columns() -> int:
    """$COLUMNS, or else the terminal's width, or else that of a log."""
    given = os.environ.get("COLUMNS", "")
    try:
        width = int(given) if given.isdecimal() else os.get_terminal_size(sys.stdout.fileno())[0]
    except (AttributeError, ValueError, OSError):
        width = 0
    return max(width or _PIPED, _NARROWEST)


def folded(line: str, width: int | None = None, hanging: int = 2) -> list[str]:
    """Broken at spaces. A name or a command that is too long for any line stays whole."""
    width = width or columns()
    if len(line) <= width or isinstance(line, Whole):
        return [line]
    indent = " " * (len(line) - len(line.lstrip(" ")) + hanging)
    lines = [""]
    for piece in _PIECE.findall(line):
        if lines[-1] and len(lines[-1]) + len(piece) > width:
            lines.append(indent + piece.lstrip(" "))
        else:
            lines[-1] += piece
    return lines


def shown(lines: Iterable[str], *, verbose: bool = False) -> Iterator[str]:
    return (line for line in lines if verbose or not isinstance(line, Aside))


def laid_out(answer: str, details: Iterable[str], *, verbose: bool, indent: str = "") -> str:
    width = columns()

    def fitted(line: str, start: str) -> list[str]:
        words = start + printable(line)
        return [words] if isinstance(line, Whole) else folded(words, width)

    below = (part for line in shown(details, verbose=verbose) for part in fitted(line, indent))
    return "\n".join([*fitted(answer, ""), *below])
