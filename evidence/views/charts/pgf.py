"""A chart as one line of pgfplots, with its data inline."""

from collections.abc import Iterator

from evidence.text import escapes
from evidence.views.charts import axes
from evidence.views.charts.chart import COLOURS, Chart, Curve

_SHAPES = ("*", "square*", "triangle*", "diamond*", "o", "square", "triangle", "diamond")
_LETTERS_ACROSS = 40  # in all the labels of the x axis, before they are slanted
_WHISKERS = "error bars/.cd,y dir=both,y explicit"


def draw(chart: Chart) -> str:
    across, up = axes.of(chart)
    options = [r"width=\linewidth", r"height=0.62\linewidth", "ymajorgrids", "scaled ticks=false"]
    options += [*_axis("x", across, chart.x_label), *_axis("y", up, chart.y_label)]
    options += ["log origin=infty", "axis lines*=left", r"font=\small"]
    if max(len(text) for _, text in across.ticks) * len(across.ticks) > _LETTERS_ACROSS:
        options.append("x tick label style={rotate=45,anchor=east}")
    has_legend = any(curve.label for curve in chart.curves)
    if has_legend:
        place = "at={(0,1.02)},anchor=south west,draw=none"
        options += [f"legend style={{{place}}}", "legend columns=3", "legend cell align=left"]
    plots = [one for pair in enumerate(chart.curves) for one in _plot(chart, *pair, has_legend)]
    start = r"\begin{tikzpicture}\pgfplotsset{compat=1.16}\begin{axis}"
    return rf"{start}[{','.join(options)}] {' '.join(plots)} \end{{axis}}\end{{tikzpicture}}"


def _axis(name: str, axis: axes.Axis, label: str) -> Iterator[str]:
    yield f"{name}label={{{escapes.latex(label)}}}"
    yield f"{name}mode={'log' if axis.log else 'normal'}"
    yield f"{name}min={axis.low:.7g},{name}max={axis.high:.7g}"
    yield f"{name}tick={{{','.join(f'{value:.7g}' for value, _ in axis.ticks)}}}"
    texts = (f"{{{escapes.latex(text)}}}" for _, text in axis.ticks)
    yield f"{name}ticklabels={{{','.join(texts)}}}"


def _plot(chart: Chart, number: int, curve: Curve, has_legend: bool) -> Iterator[str]:
    red, green, blue = bytes.fromhex(COLOURS[number])
    colour = f"{{rgb,255:red,{red};green,{green};blue,{blue}}}"
    if chart.kind == "bar":
        paint = f"draw={colour},fill={colour},fill opacity={0.25 if number % 2 else 0.75}"
        style = f"ybar,area legend,bar width={chart.bar_width:.4g},bar shift=0pt,{paint}"
    else:
        style = f"color={colour},mark={_SHAPES[number]}"
        if chart.kind != "line":
            style += ",only marks"
    points, crossed = [], []
    for x, y, interval, doubtful in curve.points:
        place, (low, high) = f"({x + chart.shift(number):.7g},{y:.7g})", interval or (y, y)
        whiskers = f" += (0,{high - y:.7g}) -= (0,{y - low:.7g})" if interval else ""
        points.append(place + whiskers)
        if doubtful:
            crossed.append(place)
    yield rf"\addplot[{style},{_WHISKERS}] coordinates {{{' '.join(points)}}};"
    if has_legend:
        yield rf"\addlegendentry{{{escapes.latex(curve.label)}}}"
    if crossed:
        style = "red,thick,only marks,mark=x,mark size=5pt,forget plot"
        yield rf"\addplot[{style}] coordinates {{{' '.join(crossed)}}};"
