"""Trends as one SVG. Unlike `charts`, no audit draws it again, so its bytes may change."""

from collections.abc import Callable, Iterator, Sequence
from html import escape

from evidence.history.trend_text import signed_percent
from evidence.history.trends import Trend
from evidence.text.display import quantity
from evidence.views.charts.svg import MAKER
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

_WIDE, _PANEL = 800, 170
_INK = "var(--plot,#3b7dd8)"
_TEXT = 'font-family="system-ui,sans-serif" font-size="11" fill="var(--dim,#7a7f87)"'


def draw(trends: Sequence[Trend]) -> str:
    """One panel above the other."""
    if not (drawn := [one for one in trends if one.points]):
        raise InputError("there is nothing to plot, since no result names a commit")
    content = "".join(part for i, one in enumerate(drawn) for part in _panel(one, _PANEL * i + 40))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {MAKER} role="img" width="{_WIDE}" '
        f'viewBox="0 0 {_WIDE} {_PANEL * len(drawn)}" {_TEXT}>'
        f"<title>Results over the commits</title>{content}</svg>\n"
    )


def _panel(trend: Trend, top: int) -> Iterator[str]:
    """A point is hollow if its runs failed a check or had uncommitted changes."""
    points, bottom = trend.points, top + _PANEL - 70
    low, high = min(p.value for p in points), max(p.value for p in points)
    x, y = _scale(0, len(points) - 1, 90, _WIDE - 10), _scale(low, high, bottom, top)
    first, last = (f"{p.commit[:8]} {p.date or ''}"[:19] for p in (points[0], points[-1]))
    yield _text(0, top - 26, f"{trend.name} on {trend.machine}" if trend.machine else trend.name)
    yield _text(80, top + 4, quantity(high, trend.unit), "end")
    yield _text(80, bottom + 4, quantity(low, trend.unit), "end")
    yield _text(90, bottom + 18, first)
    yield _text(_WIDE - 10, bottom + 18, last, "end")
    clear = 0  # of the last label
    for row, words, bad in sorted(_marks(trend)):
        at, colour = (x(row - 1) + x(row)) // 2, "#d33" if bad else "#888"
        yield f'<path d="M{at} {top - 6}V{bottom + 4}" stroke="{colour}"/>'
        if at > clear:
            yield _text(min(at, _WIDE - 55), top - 9, words, "middle")
            clear = at + 110
    for row, point in enumerate(points):
        paint = f'fill="none" stroke="{_INK}"' if point.refused or point.dirty else f'fill="{_INK}"'
        yield f'<circle cx="{x(row)}" cy="{y(point.value)}" r="2" {paint}/>'


def _marks(trend: Trend) -> Iterator[tuple[int, str, bool]]:
    """The number of the point after each step, its label, and whether it is bad news."""
    rows = {point.commit: row for row, point in enumerate(trend.points)}
    for one in trend.changes:
        yield rows[one.commit], f"{signed_percent(one.change)} {one.commit[:8]}", one.slowdown > 0
    yield from ((rows[b.commit], f"new {b.kind}", False) for b in trend.breaks if b.change)


def _scale(low: float, high: float, start: int, end: int) -> Callable[[float], int]:
    span = high / 2 - low / 2  # halves, which cannot overflow
    return lambda v: round(start + (end - start) * ((v / 2 - low / 2) / span if span else 0.5))


def _text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(printable(words))}</text>'
