"""A point of a paired history, as the ledger holds it. docs/format.md has the shape.

A benchmark's first point is a series of times, and gives the scale. Each later one is a series of
ratios to an anchor, and has the anchor's own point among its inputs.
"""

import math
from typing import NamedTuple

import numpy as np

from evidence.ledger.read.subjects import subject_in
from evidence_verify.ops import exact
from evidence_verify.ops.entry import Entry, method

BLOCKS = 10  # samples of a point, at most
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)  # Student's, at 95 %


class Pairing(NamedTuple):
    """Reaches are half a 95 % interval, in logarithms.

    `joins` is the sum of the squared reaches of the anchors between the point and its `scale`.
    That is the commit whose time on `machine` all the points are multiples of.
    """

    anchor: str
    reach: float
    joins: float
    scale: str
    machine: str
    origin: bytes  # the id of the scale's series, since a commit can give a second one
    is_scale: bool
    doubt: str
    suite: str

    def around(self, value: float) -> tuple[float, float]:
        """A point's interval, given the values of its anchors."""
        return value / math.exp(self.reach), value * math.exp(self.reach)


def reach_of(values: exact.Array) -> float:
    count = len(values)
    return _T[min(count, BLOCKS) - 2] * float(np.log(values).std(ddof=1)) / math.sqrt(count)


def is_point(series: Entry) -> bool:
    if not (series.load and isinstance(method(series).get("anchor"), str)):
        return False
    return series.samples > 1 and bool(series.values.min() > 0)


def anchor_of(series: Entry) -> Entry | None:
    """The value of its anchor's point. None for one that gives the scale."""
    return next((one for one in series.inputs if type(one.value) is float), None)


def series_of(value: Entry) -> Entry | None:
    """The point that a claim or a reduction is the value of, if it is that of one."""
    while value.operands and getattr(value.node, "op", "product") in ("product", "geomean"):
        value = value.operands[0]
    return value if is_point(value) else None


def read(series: Entry) -> tuple[float, str, Pairing]:
    """A point's value and unit, which are those of its reductions, and how it was paired."""
    value, unit = exact.geometric_mean(np.sort(series.values)), series.unit
    if anchor := anchor_of(series):
        value, unit = value * float(anchor.value or 0), anchor.unit
    chain = [series]
    while (given := anchor_of(chain[-1])) and (earlier := series_of(given)):
        chain.append(earlier)
    origin, said = subject_in(chain[-1].inputs), method(series)
    pairing = Pairing(
        anchor=str(said["anchor"]),
        reach=reach_of(series.values),
        joins=sum(reach_of(one.values) ** 2 for one in chain[1:-1]),
        scale=origin.commit or "",
        machine=origin.machine,
        origin=chain[-1].id,
        is_scale=anchor is None,
        doubt=str(said.get("doubt", "")),
        suite=str(said.get("suite", "")),
    )
    return value, unit, pairing
