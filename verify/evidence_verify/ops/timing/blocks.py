"""A ratio of two totals, and its interval, from the sums of consecutive blocks of rounds.

Blocks, unlike rounds, are nearly independent even if the machine drifts or a cost is periodic.
Every step is one IEEE-754 operation, and every sum is taken from left to right.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from evidence_verify.ops import exact
from evidence_verify.ops.base import undefined

MOST, FEWEST = 16, 6


class Blocks(NamedTuple):
    """For each block, as shares of the baseline's total."""

    ratio: float
    baseline: exact.Array
    candidate: exact.Array

    @classmethod
    def of(cls, candidate: exact.Array, baseline: exact.Array, most: int = MOST) -> Self:
        count = min(len(baseline), most)
        cuts = [len(baseline) * k // count for k in range(1, count)]
        ours, theirs = (np.array([*map(total, np.split(x, cuts))]) for x in (candidate, baseline))
        whole = total(theirs)
        return cls(finite(total(ours) / whole), theirs / whole, ours / whole)

    def beyond(self, ratio: float) -> exact.Array:
        """What the candidate took in each block, over this multiple of the baseline."""
        return self.candidate - ratio * self.baseline


def total(values: exact.Array) -> float:
    return finite(float(np.add.accumulate(values)[-1]))


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise undefined("the paired times are too large, or too far apart")
    return value


def geometric_mean(values: Iterable[float]) -> float:
    ordered = np.sort([*values])
    return exact.geometric_mean(ordered) if ordered[0] > 0 else 0.0


def reach(
    residuals: exact.Array, shares: exact.Array, error: Fraction
) -> tuple[float, float] | None:
    """How far below and above the ratio the true one may lie. None if the blocks cannot tell.

    These are the ratios that a t test of candidate - ratio * baseline does not reject (Fieller).
    """
    if len(shares) < FEWEST:
        return None
    u = _bound(len(shares), error)
    a = 1 - u * total(shares * shares)
    if a <= 0:
        return None
    b, c = u * total(residuals * shares), u * total(residuals * residuals)
    root = math.sqrt(finite(b * b + a * c))
    return max(finite((root + b) / a), 0.0), max(finite((root - b) / a), 0.0)


@lru_cache(maxsize=256)
def _bound(count: int, error: Fraction) -> float:
    """The most that (Σ d)² / Σ d² may be, for `count` differences d whose mean is 0.

    For normal d of any spread, ((n + 1) / (n + 1 - (Σ d)² / Σ d²))^(n/2) / √(n + 1) is a martingale
    with mean 1 (Lai). The chance that it ever reaches 1 / `error` is at most `error`.
    """
    square = (count + 1) / error**2
    factors = [exact.rounded(square.numerator, square.denominator), *[1.0] * (count - 1)]
    return (count + 1) * (1 - 1 / geometric_mean(factors))
