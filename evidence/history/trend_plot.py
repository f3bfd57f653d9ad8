"""Trends as charts, one above the other."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from evidence.history.trend_text import signed_percent
from evidence.history.trends import Trend
from evidence.text import display
from evidence.views.charts import svg
from evidence.views.charts.chart import Chart, Curve, Point, Rule
from evidence_verify.format.errors import InputError

_NAMED = 24  # so few commits are each named on the axis


def draw(trends: Sequence[Trend]) -> str:
    if not (charts := [_chart(one) for one in trends if one.points]):
        raise InputError("there is nothing to plot, since no result names a commit")
    return svg.stacked(charts)


def _chart(trend: Trend) -> Chart:
    points = trend.points
    unit, factor = display.scale(max(abs(point.value) for point in points), trend.unit)
    name = f"{trend.name} on {trend.machine}" if trend.machine else trend.name
    if trend.scale:
        name = f"{trend.name}, paired, on the scale of {trend.scale.commit:.8}"
    sound, flawed = Curve(name, []), Curve("failed a check, or had uncommitted changes", [])
    for row, point in enumerate(points):
        curve = flawed if point.refused or point.dirty else sound
        value, *ends = (float(Fraction(x) * factor) for x in (point.value, *(point.interval or ())))
        curve.points.append(Point(row, value, (ends[0], ends[1]) if ends else None))
    first, last = (f"{p.commit[:8]} {(p.date or '')[:10]}".strip() for p in (points[0], points[-1]))
    return Chart(
        kind="scatter",
        x_label=f"measured commits, from {first} to {last}",
        y_label=unit or "value",
        curves=[sound, flawed] if flawed.points else [sound],
        categories=[point.commit[:8] for point in points] if len(points) <= _NAMED else (),
        rules=sorted(_rules(trend)),
    )


def _rules(trend: Trend) -> Iterator[Rule]:
    """Each stands between the two points of a step."""
    before = {point.commit: row - 0.5 for row, point in enumerate(trend.points)}
    for one in trend.changes:
        label = f"{signed_percent(one.change)} {one.commit[:8]}"
        yield Rule(before[one.commit], label, is_bad=one.slowdown > 0)
    yield from (Rule(before[b.commit], f"new {b.kind}") for b in trend.breaks if b.change)
