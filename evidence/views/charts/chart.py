"""What a chart shows, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["line", "bar", "scatter"]

# Okabe and Ito's colours, which readers with any kind of colour blindness can tell apart.
COLOURS = ("0072b2", "d55e00", "009e73", "cc79a7", "e69f00", "56b4e9", "000000", "777777")
_BARS = 0.8  # of the room between two categories


class Point(NamedTuple):
    """Over categories, `x` is the index of one. A `doubtful` point is crossed out."""

    x: float
    y: float
    interval: tuple[float, float] | None = None
    doubtful: bool = False


class Curve(NamedTuple):
    """Its points are in order of x. There is a legend if any curve has a label."""

    label: str
    points: list[Point]


class Rule(NamedTuple):
    """A labelled vertical line. Only SVG has them."""

    x: float
    label: str
    is_bad: bool = False


@dataclass(frozen=True, kw_only=True)
class Chart:
    """It has at most as many curves as there are COLOURS. Bars need `categories`."""

    kind: Kind
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    categories: Sequence[str] = ()
    rules: Sequence[Rule] = ()  # in order of x
    log_x: bool = False
    log_y: bool = False

    @property
    def bar_width(self) -> float:
        return _BARS / len(self.curves)

    def shift(self, curve: int) -> float:
        """How far beside its category a curve's bar or point stands."""
        spread = self.categories and self.kind != "line"
        return (curve + 0.5) * self.bar_width - _BARS / 2 if spread else 0.0
