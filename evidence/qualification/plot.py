"""The plot of each stream's latency over the load."""

from itertools import product

from evidence.qualification.plan import Plan
from evidence.qualification.summary import Summary
from evidence.qualification.tasks import RANGE, level
from evidence.views.charts import svg
from evidence.views.charts.chart import COLOURS, Chart, Curve, Point

_LOGARITHMIC_FROM = 20  # times the least latency, as a backlog gives


def by_load(plan: Plan, summary: Summary) -> str | None:
    """Whiskers span the runs, and a cross marks a broken contract. The first curves are drawn."""
    curves = []
    for stream, path in product(plan.streams, plan.paths) if plan.load else ():
        points = []
        for share in plan.shares:
            stem = f"{level(share)}fit/{path}/{stream}/latency/p95"
            median, least, most = (1000 * (summary.number(f"{stem}/{x}") or 0) for x in RANGE)
            if least:
                is_broken = bool(summary.broken(path, share, stream))
                points.append(Point(float(share * 100), median, (least, most), is_broken))
        if points:
            curves.append(Curve(f"{stream}, {path}" if plan.rivals else stream, points))
    if not curves:
        return None
    heights = [point.y for curve in curves for point in curve.points]
    chart = Chart(
        kind="line",
        x_label="load (% of the contracts' rates); a cross marks a broken contract",
        y_label="p95 latency (ms)",
        curves=curves[: len(COLOURS)],
        log_y=max(heights) > _LOGARITHMIC_FROM * min(heights),
    )
    return svg.draw(chart)
