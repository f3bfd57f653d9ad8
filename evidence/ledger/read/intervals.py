"""How far a figure could move if it were measured again in the same run, at 95 % confidence.

These are views of audited samples, and no reductions. Rendered documents are held to them, so they
use only arithmetic that gives the same bits on every machine, and must never change.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from evidence_verify import ops
from evidence_verify.format import nodes, units
from evidence_verify.ops import exact
from evidence_verify.ops.base import number
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.statistics import pool
from evidence_verify.ops.timing import comparison, paired, suites

Interval = tuple[float, float]
_Seen = dict[bytes, Interval | None]  # by id, since many reductions can share an operand

CONFIDENCE = 0.95
_Z = 1.959963984540054
_T_TERMS = (2.372272, 2.822499, 2.555850)  # Student's t is about z + a/n + b/n² + c/n³
_FEWEST = 6
_DEEPEST = 50  # steps of arithmetic


def of(entry: Entry) -> Interval | None:
    """Of a claim or a reduction, in its own unit. None if it has none, as a maximum has not."""
    found = _once(entry, 0, {})
    return found if found and all(map(math.isfinite, found)) else None


def of_median(ordered: exact.Array) -> Interval | None:
    """Order statistics around the median, as benchstat takes them. It takes six samples."""
    n = len(ordered)
    if n <= 30:  # outwards from the likeliest count below the median, the lower side first
        low = high = n // 2
        mass = math.comb(n, low)
        while mass < CONFIDENCE * 2**n:
            below, above = math.comb(n, low - 1) if low else 0, math.comb(n, high + 1)
            low, high, mass = (
                (low - 1, high, mass + below) if below >= above else (low, high + 1, mass + above)
            )
    else:
        spread = math.sqrt(n) / 2
        low, high = math.floor(n / 2 - _Z * spread + 0.5), math.ceil(n / 2 + _Z * spread - 0.5)
        ends = (math.erf((rank - 0.5 - n / 2) / spread / math.sqrt(2)) for rank in (high, low))
        high -= round((next(ends) - next(ends)) / 2, 12) >= CONFIDENCE
    return _between(ordered, low, high)


def _of_quantile(ordered: exact.Array, q: float) -> Interval | None:
    middle, reach = len(ordered) * q, _Z * math.sqrt(len(ordered) * q * (1 - q))
    return _between(ordered, math.floor(middle - reach), math.ceil(middle + reach))


def _between(ordered: exact.Array, low: int, high: int) -> Interval | None:
    return (ordered.item(low - 1), ordered.item(high)) if low >= 1 and high < len(ordered) else None


def _of_mean(mean: float, operands: Sequence[Entry], count: int) -> Interval | None:
    if count < _FEWEST:
        return None
    (a, b, c), free, stdev = _T_TERMS, count - 1, ops.compute("stdev", {}, operands).value
    reach = (_Z + (a + (b + c / free) / free) / free) * float(stdev) / math.sqrt(count)
    return mean - reach, mean + reach


def _of_pairs(op: str, part: str, operands: Sequence[Entry]) -> Interval | None:
    """The interval that the verdict was read from."""
    if part not in ("ratio", "speedup"):
        return None
    rule = comparison if op == "comparison" else paired
    found = suites.mean_of(operands) if op == "suite" else rule.analysis_of(operands[0])
    ends = found.effect.interval
    if ends and part == "speedup":
        return (1 / ends[1], 1 / ends[0]) if ends[0] > 0 else None
    return ends


def _once(entry: Entry, depth: int, seen: _Seen) -> Interval | None:
    if type(entry.value) is not float or depth > _DEEPEST:
        return None
    if entry.id not in seen:
        seen[entry.id] = _new(entry, entry.value, depth, seen)
    return seen[entry.id]


def _new(entry: Entry, value: float, depth: int, seen: _Seen) -> Interval | None:
    node, operands = entry.node, entry.operands
    if isinstance(node, nodes.Constant):  # a summary had samples, whose spread is gone
        return None if node.summary or not depth else (value, value)
    if not isinstance(node, nodes.Reduction):
        return _once(operands[0], depth, seen) if operands else None
    if node.op in ("comparison", "paired", "suite"):
        return _of_pairs(node.op, node.params["part"], operands)
    if node.op in ("median", "quantile", "mean"):
        ordered = pool(operands)[0].ordered
        if node.op == "mean":
            return _of_mean(value, operands, len(ordered))
        q = Fraction(*node.params.get("q", (1, 2)))
        return of_median(ordered) if 2 * q == 1 else _of_quantile(ordered, float(q))
    if node.op not in ("convert", "round", "difference", "product", "ratio", "geomean"):
        return None
    if node.op in ("difference", "ratio") and operands[0].id == operands[1].id:
        return None  # a baseline over itself cannot move
    given = [_once(operand, depth + 1, seen) for operand in operands]
    known = [*filter(None, given)]
    return _carried(node.op, entry, value, known) if len(known) == len(given) else None


def _carried(op: str, entry: Entry, value: float, given: Sequence[Interval]) -> Interval | None:
    """Through arithmetic, with every operand at its worst end. So it errs on the wide side."""
    operands = entry.operands
    if op in ("convert", "round", "difference"):
        factors = (float(units.factor(operand.unit, entry.unit)) for operand in operands)
        (low, high), *less = ((a * f, b * f) for (a, b), f in zip(given, factors, strict=True))
        if less:
            return low - less[0][1], high - less[0][0]
        return min(low, value), max(high, value)
    if min(low for low, _ in given) <= 0:
        return None
    shares = [(a / number(x), b / number(x)) for (a, b), x in zip(given, operands, strict=True)]
    if op == "ratio":
        return value * shares[0][0] / shares[1][1], value * shares[0][1] / shares[1][0]
    lows, highs = zip(*shares, strict=True)
    if op == "product":
        return value * math.prod(lows), value * math.prod(highs)
    if min(lows) <= 0 or max(highs) == math.inf:
        return None
    return value * exact.geometric_mean(np.sort(lows)), value * exact.geometric_mean(np.sort(highs))
