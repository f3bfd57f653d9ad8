"""A chart as an SVG file. Each curve has a shape or a hatching of its own, besides its colour."""

from collections.abc import Iterator, Sequence
from html import escape

from evidence.views.charts import axes
from evidence.views.charts.chart import COLOURS, Chart, Curve
from evidence_verify.format.text import printable

MAKER = 'data-maker="evidence"'
_WIDTH, _PLOT_HEIGHT, _RIGHT = 640, 280, 20
_LETTER, _LINE = 7, 18  # about the width of a letter, and the height of a line
_LONGEST = 32  # letters in a category's label
_SHAPES = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5-5 5-5-5z",
)
_HATCHINGS = (
    "", "M0 6L6 0", "M0 3H6", "M0 0L6 6", "M3 0V6", "M0 6L6 0M0 0L6 6", "M0 3H6M3 0V6", "M2 3H4",
)  # fmt: skip


def draw(chart: Chart) -> str:
    return "\n".join(_Drawing(chart).lines()) + "\n"


def stacked(charts: Sequence[Chart]) -> str:
    """Several in one file, each below the last."""
    lines, top = [], 0
    for drawing in map(_Drawing, charts):
        lines += [f'<g transform="translate(0 {top})">', *drawing.lines(), "</g>"]
        top += drawing.height
    return "\n".join([_opening(top), *lines, "</svg>\n"])


class _Drawing:
    def __init__(self, chart: Chart) -> None:
        self._chart, (self._across, self._up) = chart, axes.of(chart)
        self._left = 36 + _LETTER * max(len(text) for _, text in self._up.ticks)
        self._labels = [(at, _short(text)) for at, text in self._across.ticks]
        widest = _LETTER * max(len(text) for _, text in self._labels)
        self._slanted = (widest + 8) * len(self._labels) > _WIDTH - self._left - _RIGHT
        if self._slanted:
            self._left = max(self._left, _LETTER * len(self._labels[0][1]) * 3 // 4)
        self._legend = list(self._legend_places())
        self._top = max((y for _, y in self._legend), default=0) + 16
        self._bottom = self._top + _PLOT_HEIGHT
        self.height = self._bottom + 48 + (widest * 3 // 4 if self._slanted else 0)

    def lines(self) -> Iterator[str]:
        chart = self._chart
        yield _opening(self.height)
        yield f"<title>{_escaped(f'{chart.y_label} over {chart.x_label}')}</title>"
        yield f'<rect width="{_WIDTH}" height="{self.height}" fill="#fff"/>'
        yield from self._axes()
        yield from self._rules()
        for number, curve in enumerate(chart.curves):
            yield from self._curve(number, curve)
        for number, (x, y) in enumerate(self._legend):
            if chart.kind == "bar":
                yield self._bar(number, x, x + 16, y - 10, y + 1)
            else:
                yield _symbol(number, x + 8, y - 4)
            yield _text(x + 21, y, chart.curves[number].label, "start")
        yield "</svg>"

    def _legend_places(self) -> Iterator[tuple[int, int]]:
        x, y = self._left, _LINE
        for curve in self._chart.curves if any(c.label for c in self._chart.curves) else ():
            width = 36 + _LETTER * len(curve.label)
            if x > self._left and x + width > _WIDTH:
                x, y = self._left, y + _LINE
            yield x, y
            x += width

    def _axes(self) -> Iterator[str]:
        left, right, bottom = self._left, _WIDTH - _RIGHT, self._bottom
        for value, text in self._up.ticks:
            yield _stroke(f"M{left} {self._y(value):.1f}H{right}", "ddd")
            yield _text(left - 6, self._y(value) + 4, text, "end")
        for value, text in self._labels:
            yield _stroke(f"M{(x := self._x(value)):.1f} {bottom}v4", "333")
            if self._slanted:
                yield _text(x + 4, bottom + 17, text, "end", -45)
            else:
                yield _text(x, bottom + 17, text, "middle")
        yield _stroke(f"M{left} {self._top}V{bottom}H{right}", "333")
        yield _text((left + right) / 2, self.height - 10, self._chart.x_label, "middle")
        yield _text(16, (self._top + bottom) / 2, self._chart.y_label, "middle", -90)

    def _rules(self) -> Iterator[str]:
        """A label that would overlap the last one is left out."""
        clear = 0.0
        for rule in self._chart.rules:
            x, width = self._x(rule.x), _LETTER * len(rule.label)
            yield _stroke(f"M{x:.1f} {self._top}V{self._bottom}", "c00" if rule.is_bad else "888")
            if (start := min(x + 4, _WIDTH - width)) > clear:
                yield _text(start, self._bottom - 6, rule.label, "start")
                clear = start + width + 2 * _LETTER

    def _curve(self, number: int, curve: Curve) -> Iterator[str]:
        chart, colour = self._chart, COLOURS[number]
        shift, half = chart.shift(number), chart.bar_width / 2
        places = [(self._x(point.x + shift), self._y(point.y)) for point in curve.points]
        if chart.kind == "line":
            path = "L".join(f"{x:.1f} {y:.1f}" for x, y in places)
            yield f'<path d="M{path}" fill="none" stroke="#{colour}" stroke-width="1.5"/>'
        elif chart.kind == "bar":
            yield (
                f'<pattern id="h{number}" width="6" height="6" patternUnits="userSpaceOnUse">'
                f'<path d="M0 0h6v6H0z" fill="#{colour}" opacity=".75"/>'
                f"{_stroke(_HATCHINGS[number], 'fff') if number else ''}</pattern>"
            )
        for point, (x, y) in zip(curve.points, places, strict=True):
            if chart.kind == "bar":
                ends = (self._x(point.x + shift + side) for side in (-half, half))
                yield self._bar(number, next(ends), next(ends), y, self._y(max(self._up.low, 0)))
            else:
                yield _symbol(number, x, y)
            if point.interval:
                low, high = map(self._y, point.interval)
                whiskers = f"M{x - 4:.1f} {low:.1f}h8m-4 0V{high:.1f}m-4 0h8"
                yield _stroke(whiskers, "000" if chart.kind == "bar" else colour)
            if point.doubtful:
                cross = f"M{x - 7:.1f} {y - 7:.1f}l14 14m0-14l-14 14"
                yield f'<path d="{cross}" stroke="#c00" stroke-width="2"/>'

    def _bar(self, number: int, left: float, right: float, top: float, bottom: float) -> str:
        path = f"M{left:.1f} {bottom:.1f}V{top:.1f}H{right:.1f}V{bottom:.1f}z"
        return f'<path d="{path}" fill="url(#h{number})" stroke="#{COLOURS[number]}"/>'

    def _x(self, value: float) -> float:
        return self._left + self._across.share(value) * (_WIDTH - _RIGHT - self._left)

    def _y(self, value: float) -> float:
        return self._bottom - self._up.share(value) * _PLOT_HEIGHT


def _opening(height: int) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {MAKER} role="img" width="{_WIDTH}" '
        f'height="{height}" viewBox="0 0 {_WIDTH} {height}" '
        'font-family="sans-serif" font-size="12">'
    )


def _symbol(number: int, x: float, y: float) -> str:
    is_hollow, shape = divmod(number, len(_SHAPES))
    paint = f'fill="#{"fff" if is_hollow else COLOURS[number]}" stroke="#{COLOURS[number]}"'
    return f'<path d="M{x:.1f} {y:.1f}{_SHAPES[shape]}" {paint}/>'


def _stroke(path: str, colour: str) -> str:
    return f'<path d="{path}" fill="none" stroke="#{colour}"/>'


def _text(x: float, y: float, words: str, anchor: str, turn: int = 0) -> str:
    turned = f' transform="rotate({turn} {x:.1f} {y:.1f})"' if turn else ""
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{turned}>{_escaped(words)}</text>'


def _escaped(words: str) -> str:
    return escape(printable(words))


def _short(label: str) -> str:
    half = _LONGEST // 2
    return label if len(label) <= _LONGEST else f"{label[: half - 1]}…{label[-half:]}"
