"""Plots for the terminal's commands: a histogram's counts, and trends as SVG."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from html import escape
from typing import NamedTuple

import numpy as np

from evidence.output.charts.svg import MAKER
from evidence.text.display import quantity
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable
from evidence_verify.ops.exact import Array

_WIDE, _PANEL = 800, 170
_INK = "var(--plot,#3b7dd8)"
_TEXT = 'font-family="system-ui,sans-serif" font-size="11" fill="var(--dim,#7a7f87)"'


class Panel(NamedTuple):
    """Values in order. Each mark is a row, its words, and whether it is bad news."""

    title: str
    values: Sequence[float]
    doubtful: Sequence[bool]
    unit: str
    marks: Sequence[tuple[int, str, bool]]
    ends: tuple[str, str]


def counts(ordered: Array, bins: int) -> list[int]:
    """Equal bins from the least sample to the greatest."""
    low, high = Fraction(ordered.item(0)), Fraction(ordered.item(-1))
    edges = [float(low + (high - low) * i / bins) for i in range(1, bins)]
    found: list[int] = np.diff(
        np.searchsorted(ordered, edges), prepend=0, append=len(ordered)
    ).tolist()
    return found


def over_commits(panels: Sequence[Panel]) -> str:
    """One above the other. A doubtful point is hollow."""
    if not panels:
        raise InputError("there is nothing to plot, since no result names a commit")
    parts = []
    for i, (title, values, doubtful, unit, marks, (first, last)) in enumerate(panels):
        top, low, high = _PANEL * i + 40, min(values), max(values)
        bottom, x = top + _PANEL - 70, _scale(0, len(values) - 1, 90, _WIDE - 10)
        y = _scale(low, high, bottom, top)
        parts += [
            _text(0, top - 26, title),
            _text(80, top + 4, quantity(high, unit), "end"),
            _text(80, bottom + 4, quantity(low, unit), "end"),
            _text(90, bottom + 18, first),
            _text(_WIDE - 10, bottom + 18, last, "end"),
        ]
        clear = 0  # of the last label
        for row, words, bad in sorted(marks):
            at, colour = (x(row - 1) + x(row)) // 2, "#d33" if bad else "#888"
            parts.append(f'<path d="M{at} {top - 6}V{bottom + 4}" stroke="{colour}"/>')
            if at > clear:
                parts.append(_text(min(at, _WIDE - 55), top - 9, words, "middle"))
                clear = at + 110
        for row, (value, hollow) in enumerate(zip(values, doubtful, strict=True)):
            paint = f'fill="none" stroke="{_INK}"' if hollow else f'fill="{_INK}"'
            parts.append(f'<circle cx="{x(row)}" cy="{y(value)}" r="2" {paint}/>')
    return _svg("Results over the commits", "".join(parts), _WIDE, _PANEL * len(panels)) + "\n"


def _scale(low: float, high: float, start: int, end: int) -> Callable[[float], int]:
    span = high / 2 - low / 2  # halves, which cannot overflow
    return lambda v: round(start + (end - start) * ((v / 2 - low / 2) / span if span else 0.5))


def _text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(printable(words))}</text>'


def _svg(title: str, content: str, width: int, height: int) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {MAKER} role="img" width="{width}" '
        f'viewBox="0 0 {width} {height}" {_TEXT}><title>{escape(title)}</title>{content}</svg>'
    )
