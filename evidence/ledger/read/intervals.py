"""How far a figure could move if it were measured again, at 95 % confidence.

One process is not a sample of processes, so a statistic's interval is taken across processes or
runs. With too few of those it has none, and only a spread.

These are views of audited samples, and no reductions. Rendered documents are held to them, so they
use only arithmetic that gives the same bits on every machine, and must never change.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from evidence.ledger.read import processes
from evidence_verify import ops
from evidence_verify.format import nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import number
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.ops.samples import Samples
from evidence_verify.ops.statistics import pool
from evidence_verify.ops.timing import rules, suites

Interval = tuple[float, float]

CONFIDENCE = 0.95
_Z = 1.959963984540054
_T_TERMS = (2.372272, 2.822499, 2.555850)  # Student's t is about z + a/n + b/n² + c/n³
_FEWEST = 6
_WIDEST = 10  # a spread beyond this many times the figure is no telling share of it
_DEEPEST = 50  # steps of arithmetic


class Spread(NamedTuple):
    """How far the samples lie from a median or a mean, as a share of it."""

    share: float
    op: str  # "mad" or "stdev"

    def __str__(self) -> str:
        mark = " (sd)" if self.op == "stdev" else ""
        return f"spread ±{self.share * 100:.1f} %{mark}"


class _Walk(NamedTuple):
    sizes: Callable[[Sequence[Entry]], list[int]]  # of the independent stretches of pooled samples
    seen: dict[bytes, Interval | None]  # by id, since many reductions can share an operand


def of(entry: Entry) -> Interval | None:
    """Of a claim or a reduction, in its own unit. None if it has none, as a maximum has not."""
    return _finite(_once(entry, 0, _Walk(_independent, {})))


def within_one_run(entry: Entry) -> Interval | None:
    """As if every sample were independent. Only documents that say so are held to this."""
    return _finite(_once(entry, 0, _Walk(_singly, {})))


def spread(entry: Entry) -> Spread | None:
    """Of a median or a mean of several samples, in whatever unit it is claimed."""
    while entry.operands and getattr(entry.node, "op", "round") in ("convert", "round"):
        entry = entry.operands[0]
    op = {"median": "mad", "mean": "stdev"}.get(getattr(entry.node, "op", ""))
    if op is None or not entry.value or len(pool(entry.operands)[0]) < 2:
        return None
    try:
        share = float(ops.compute(op, {}, entry.operands).value) / abs(float(entry.value))
    except InputError:  # it is too large for a float
        return None
    return Spread(share, op) if share < _WIDEST else None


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


def _finite(found: Interval | None) -> Interval | None:
    return found if found and all(map(math.isfinite, found)) else None


def _singly(operands: Sequence[Entry]) -> list[int]:
    return [1] * len(pool(operands)[0])


def _independent(operands: Sequence[Entry]) -> list[int]:
    """Runs where there are enough of them, since runs differ by more; or else processes."""
    if not operands[0].load:  # results, which are runs unless they share their samples
        series = sum(1 for one in behind(operands, values_only=True) if not one.operands)
        return [1] * len(operands) if series >= len(operands) else [len(operands)]
    if len(operands) >= _FEWEST:
        return [series.samples for series in operands]
    return [count for series in operands for count in processes.counts(series)]


def _of_statistic(
    node: nodes.Reduction, value: float, samples: Samples, sizes: list[int]
) -> Interval | None:
    q = Fraction(*node.params.get("q", (1, 2)))
    if node.op == "mean":
        found = _of_mean(value, samples, sizes)
    elif 2 * q == 1:
        found = of_median(processes.medians(samples.values, sizes))
    else:
        found = _of_quantile(samples.ordered, float(q), sizes)
    if found is None or len(sizes) == len(samples):
        return found
    # A process with more samples draws the pooled figure towards its own.
    return min(found[0], value), max(found[1], value)


def _of_quantile(ordered: exact.Array, q: float, sizes: list[int]) -> Interval | None:
    """A process counts as one sample, as it would if all of its samples were equal."""
    total = len(ordered)
    n = total * total // sum(size * size for size in sizes)  # unequal ones count as fewer
    middle, reach = n * q, _Z * math.sqrt(n * q * (1 - q))
    low, high = math.floor(middle - reach), math.ceil(middle + reach)
    return _between(ordered, low * total // n, high * total // n)


def _between(ordered: exact.Array, low: int, high: int) -> Interval | None:
    return (ordered.item(low - 1), ordered.item(high)) if low >= 1 and high < len(ordered) else None


def _of_mean(mean: float, samples: Samples, sizes: list[int]) -> Interval | None:
    if (count := len(sizes)) < _FEWEST:
        return None
    if count < len(samples):
        parts = map(Samples, processes.split(samples.values, sizes))
        samples = Samples(np.array([_mean(part) for part in parts]))
        mean = _mean(samples)
    (a, b, c), free, (total, squares) = _T_TERMS, count - 1, samples.sums
    stdev = exact.square_root(count * squares - total * total, count * free * exact.ONE**2)
    reach = (_Z + (a + (b + c / free) / free) / free) * stdev / math.sqrt(count)
    return mean - reach, mean + reach


def _mean(samples: Samples) -> float:
    return exact.rounded(samples.sums[0], len(samples) * exact.ONE)


def _of_pairs(op: str, part: str, operands: Sequence[Entry]) -> Interval | None:
    """The interval that the verdict was read from."""
    if part not in ("ratio", "speedup"):
        return None
    is_mean = op in rules.MEANS
    found = (
        suites.reading_of(operands).mean_of(operands) if is_mean else rules.analysis_of(operands[0])
    )
    ends = found.effect.interval
    if ends and part == "speedup":
        return (1 / ends[1], 1 / ends[0]) if ends[0] > 0 else None
    return ends


def _once(entry: Entry, depth: int, walk: _Walk) -> Interval | None:
    if type(entry.value) is not float or depth > _DEEPEST:
        return None
    if entry.id not in walk.seen:
        walk.seen[entry.id] = _new(entry, entry.value, depth, walk)
    return walk.seen[entry.id]


def _new(entry: Entry, value: float, depth: int, walk: _Walk) -> Interval | None:
    node, operands = entry.node, entry.operands
    if isinstance(node, nodes.Constant):  # a summary had samples, whose spread is gone
        return None if node.summary or not depth else (value, value)
    if not isinstance(node, nodes.Reduction):
        return _once(operands[0], depth, walk) if operands else None
    if node.op in (*rules.RATIOS, *rules.MEANS):
        return _of_pairs(node.op, node.params["part"], operands)
    if node.op in ("median", "quantile", "mean"):
        return _of_statistic(node, value, pool(operands)[0], walk.sizes(operands))
    if node.op not in ("convert", "round", "difference", "product", "ratio", "geomean"):
        return None
    if node.op in ("difference", "ratio") and operands[0].id == operands[1].id:
        return None  # a baseline over itself cannot move
    given = [_once(operand, depth + 1, walk) for operand in operands]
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
