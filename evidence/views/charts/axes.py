"""The ends and ticks of a chart's axes. Logarithms are decimal ones, as the C library's vary."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

from evidence.text import display
from evidence.views.charts.chart import Chart
from evidence_verify.format.errors import InputError

_DECIMALS = Context(prec=20)
_TICKS = 6  # steps, at most
_OWN_TICKS = 12  # a logarithmic x axis with so few values has a tick at each
_RANGE = 1e100


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    def share(self, value: float) -> float:
        """Where a value lies, from 0 at the low end to 1 at the high one."""
        at, low, high = (_log(x) if self.log else x for x in (value, self.low, self.high))
        return (at - low) / (high - low)


def of(chart: Chart) -> tuple[Axis, Axis]:
    """A linear y axis includes zero, so that it makes no difference look larger than it is."""
    points = [point for curve in chart.curves for point in curve.points]
    xs = sorted({point.x for point in points})
    ys = [y for point in points for y in (point.y, *(point.interval or ()))]
    if any(not 1 / _RANGE < abs(value) < _RANGE for value in (*xs, *ys) if value):
        raise InputError("a plot's values lie within 1e-100 and 1e100: choose another unit")
    if (chart.log_x and xs[0] <= 0) or (chart.log_y and min(ys) <= 0):
        raise InputError("a log scale needs values and intervals above zero: leave out log=")
    if chart.categories:
        x = Axis(-0.5, len(chart.categories) - 0.5, [*enumerate(chart.categories)])
    elif chart.log_x and len(xs) <= _OWN_TICKS:
        x = Axis(xs[0] / 1.2, xs[-1] * 1.2, [(x, display.number(x)) for x in xs], log=True)
    else:
        x = _logarithmic(xs[0], xs[-1]) if chart.log_x else _linear(xs[0], xs[-1], margin=0.03)
    y = _logarithmic(min(ys), max(ys)) if chart.log_y else _linear(min(0, *ys), max(0, *ys))
    return x, y


def _linear(low: float, high: float, margin: float = 0) -> Axis:
    span = Fraction(high) - Fraction(low) or Fraction(abs(high) or 1)
    power = Fraction(10) ** Decimal(float(span / _TICKS)).adjusted()
    step = next(power * m for m in (1, 2, 5, 10) if power * m * _TICKS >= span)
    first = math.floor(Fraction(low) / step)
    last = max(math.ceil(Fraction(high) / step), first + 1)
    ticks = [(float(n * step), display.number(n * step)) for n in range(first, last + 1)]
    room = float((last - first) * step) * margin
    if ticks[0][0] == ticks[-1][0]:
        raise InputError("the parameter's values are too close to tell apart: use kind=bar")
    return Axis(ticks[0][0] - room, ticks[-1][0] + room, ticks)


def _logarithmic(low: float, high: float) -> Axis:
    first, last = (Decimal(end).adjusted() for end in (low, high))
    every = 1 + (last - first) // _TICKS
    steps = (1, 2, 5) if last - first < 3 else (1,)
    powers = range(first - every, last + 2 * every + 1, every)
    marks = [m * Fraction(10) ** power for power in powers for m in steps]
    start = max(i for i, mark in enumerate(marks) if mark < low)
    end = min(i for i, mark in enumerate(marks) if mark > high)
    ticks = [(float(mark), display.number(mark)) for mark in marks[start : end + 1]]
    return Axis(ticks[0][0], ticks[-1][0], ticks, log=True)


def _log(value: float) -> float:
    return float(Decimal(value).ln(_DECIMALS))
