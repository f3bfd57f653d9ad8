"""A point of a paired history, as the ledger holds it. docs/format.md has the shape.

A benchmark's first point is a series of times, and gives the scale. Each later one is a series of
ratios to an anchor, and has the value of the anchor's own point among its inputs.
"""

import math

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.exact import Array

BLOCKS = 10  # samples of a point, at most
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)  # Student's, at 95 %


def reach_of(values: Array) -> float:
    """Half of the 95 % interval of their geometric mean, in logarithms."""
    count = len(values)
    return _T[min(count, BLOCKS) - 2] * float(np.log(values).std(ddof=1)) / math.sqrt(count)


def around(value: float, reach: float) -> tuple[float, float]:
    """A point's interval, given the value of its anchor."""
    return value / math.exp(reach), value * math.exp(reach)


def is_point(series: Entry) -> bool:
    if not (series.load and isinstance(method(series).get("anchor"), str)):
        return False
    return series.samples > 1 and bool(series.values.min() > 0)


def anchor_of(series: Entry) -> Entry | None:
    """The value of its anchor's point. None for one that gives the scale."""
    return next((one for one in series.inputs if type(one.value) is float), None)


def series_of(value: Entry) -> Entry | None:
    """The point that a claim or a reduction is the value of, and not merely calculated from."""
    if value.operands and not isinstance(value.node, nodes.Reduction):
        value = value.operands[0]
    factor = None
    if _is_op(value, "product", 2):
        value, factor = value.operands[0], value.operands[1].id
    if not (_is_op(value, "geomean", 1) and is_point(series := value.operands[0])):
        return None
    anchor = anchor_of(series)
    return series if factor == (anchor.id if anchor else None) else None


def _is_op(entry: Entry, op: str, operands: int) -> bool:
    return getattr(entry.node, "op", None) == op and len(entry.operands) == operands
