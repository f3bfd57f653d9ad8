"""Where the level of a series of results steps. It is a suspicion, and never a proof.

Timings from shared runners have spikes, and often two or three humps, one for each kind of host.
So only the order of the values counts. A cut is scored by how unlikely it is, if the order were
random, that so many of the values below some threshold lie on one side of it. Scores are in bits.
"""

import math
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evidence_verify.ops.exact import Array

FEWEST = 3  # points on each side of a step, so that a spike is none
SMALLEST = 0.01  # step, as a share of the level
REACH = 64  # points on each side that judge a cut
_WINDOWS = (32, 64, 128)
_WORTH_SCORING = 2.2  # standard deviations of a window's rank sum
_PROPOSED, _BELIEVED = 16.0, 31.0
_FOR_A_CLIFF = 12.0
_FOR_EACH_HALVING = 3.0  # of a history that is shorter than REACH
_JUMP = 3.0  # times the usual distance between neighbours
_TEMPER = 1.5  # bits for each halving of a cut's odds
_LIKELY = 9.0  # below the best cut's score
_LOG_FACTORIAL = np.concatenate(([0], np.cumsum(np.log2(np.arange(1, 2 * REACH + 1)))))


class Step(NamedTuple):
    """`at` is the first point of the new level, which could be any from `first` to `last`."""

    at: int
    first: int
    last: int
    before: float
    after: float
    sharp: bool  # it stands far out of the noise


def find(values: Array) -> list[Step]:
    cuts = _Cuts(values, _jumps(values))
    for start, end in _uneven_windows(values):
        cuts.split(start, end)
    return cuts.pruned()


def _jumps(values: Array) -> list[int]:
    """Where the level moves by far more than it usually does. No one cut shows a brief plateau."""
    found: list[int] = []
    if len(values) >= 2 * FEWEST:
        usual = np.quantile(np.abs(np.diff(values)), 0.75)
        for at in (np.flatnonzero(_gaps(values) > _JUMP * usual) + FEWEST).tolist():
            if not found or at - found[-1] >= FEWEST:
                found.append(at)
    return found


def _uneven_windows(values: Array) -> Iterator[tuple[int, int]]:
    """A quick look at windows of several sizes. The most uneven come first."""
    found: list[tuple[float, int, int]] = []
    for size in {min(size, len(values)) for size in _WINDOWS} if len(values) >= 2 * FEWEST else ():
        starts = np.unique([*range(0, len(values) - size, size // 2), len(values) - size])
        windows = sliding_window_view(values, size)[starts]
        ranks = windows.argsort(axis=1, kind="stable").argsort(axis=1) - (size - 1) / 2
        left = np.arange(FEWEST, size - FEWEST + 1)
        spread = np.sqrt(left * (size - left) * (size + 1) / 12)
        z = (np.abs(ranks.cumsum(axis=1)[:, left - 1]) / spread).max(axis=1)
        needed = _WORTH_SCORING if size >= _WINDOWS[0] else 0
        keep = (z > needed) & (np.ptp(windows, axis=1) > 0)
        found += [(-one, at, at + size) for one, at in zip(z[keep], starts[keep], strict=True)]
    return ((int(start), int(end)) for _, start, end in sorted(found))


def _scores(values: Array) -> Array:
    """For each cut that leaves FEWEST points on both sides."""
    n, ordered, log = len(values), np.sort(values), _LOG_FACTORIAL
    below = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1  # values under each threshold
    left = np.arange(FEWEST, n - FEWEST + 1)[:, None]
    if not len(below):
        return np.zeros(len(left))
    both = np.cumsum(values[:, None] < ordered[below], axis=0)[FEWEST - 1 : n - FEWEST]
    cells = log[both] + log[left - both] + log[below - both] + log[n - left - below + both]
    bits = cells + (log[n] - log[left] - log[n - left]) - (log[below] + log[n - below])
    scores: Array = bits.max(axis=1) + 2 * bits.mean(axis=1)
    return scores


class _Judged(NamedTuple):
    score: float
    step: Step


class _Cuts:
    def __init__(self, values: Array, known: list[int]) -> None:
        self._cuts = [0, *known, len(values)]
        self._best = cache(lambda start, end: _best_cut(values[start:end], start))

    def split(self, start: int, end: int) -> None:
        """Cut each stretch of a window that is whole so far, again and again."""
        inner = self._cuts[bisect(self._cuts, start) : bisect(self._cuts, end - 1)]
        waiting = list(zip([start, *inner], [*inner, end], strict=True))
        while waiting:
            start, end = waiting.pop()
            if end - start >= 2 * FEWEST and (best := self._best(start, end)).score >= _PROPOSED:
                self._cuts.insert(bisect(self._cuts, best.step.at), best.step.at)
                waiting += (start, best.step.at), (best.step.at, end)

    def pruned(self) -> list[Step]:
        """Judge each cut between its neighbours, and drop the weakest until all are believed."""
        cuts = self._cuts
        # A short history has fewer places for chance to make a step.
        needed = _BELIEVED - _FOR_EACH_HALVING * max(0, math.log2(REACH / max(1, cuts[-1])))
        judged = [self._settle(i) for i in range(1, len(cuts) - 1)]
        while judged and (weakest := min(judged)).score < needed:
            i = judged.index(weakest)
            del judged[i], cuts[i + 1]
            for j in range(max(i - 1, 0), min(i + 1, len(judged))):
                judged[j] = self._settle(j + 1)
        return [one.step for one in judged]

    def _settle(self, i: int) -> _Judged:
        before, at, after = self._cuts[i - 1 : i + 2]
        best = self._best(max(before, at - REACH), min(after, at + REACH))
        self._cuts[i] = best.step.at
        return best


def _best_cut(values: Array, offset: int) -> _Judged:
    scores = _scores(values)
    score = float(scores.max())
    # The middle of the likely cuts is nearer to the truth, on average, than the likeliest one.
    odds = np.exp2((scores - score) / _TEMPER).cumsum()
    at = int(odds.searchsorted(odds[-1] / 2)) + FEWEST
    likely = np.flatnonzero(scores >= score - _LIKELY) + FEWEST
    first, last = min(at, int(likely[0])), max(at, int(likely[-1]))
    if edge := _cliff(values, scores):
        at = first = last = edge
        score = float(scores[edge - FEWEST]) + _FOR_A_CLIFF
    elif score >= _PROPOSED:
        score *= independence(
            np.concatenate(
                [centred_ranks(values[:at]) * (len(values) - at), centred_ranks(values[at:]) * at]
            )
        )
    before, after = middle(values[:at]), middle(values[at:])
    if not abs(after - before) > SMALLEST * abs(before):
        score = 0.0
    return _Judged(
        score, Step(offset + at, offset + first, offset + last, before, after, bool(edge))
    )


def _cliff(values: Array, scores: Array) -> int | None:
    """A cut at which the nearest points stand further apart than both sides are wide."""
    gaps = _gaps(values)
    at = int(gaps.argmax()) + FEWEST
    sharp = gaps[at - FEWEST] > _width(values[:at]) + _width(values[at:])
    return at if sharp and scores[at - FEWEST] >= min(_PROPOSED, scores.max() - _LIKELY) else None


def _gaps(values: Array) -> Array:
    """For each cut, how far apart the three points before it and the three after it stay."""
    triples = values[:-2], values[1:-1], values[2:]
    low, high = np.minimum.reduce(triples), np.maximum.reduce(triples)
    gaps: Array = np.maximum(low[FEWEST:] - high[:-FEWEST], low[:-FEWEST] - high[FEWEST:])
    return gaps


def centred_ranks(values: Array) -> Array:
    """From -1 to 1."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / len(values) - 1


def independence(errors: Array) -> float:
    """Points that follow their neighbours are worth only this share of their number."""
    following = max(0.0, float(errors[1:] @ errors[:-1]) / (float(errors @ errors) or 1) - 0.1)
    return (1 - following) / (1 + following)


def middle(values: Array) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])


def _width(values: Array) -> float:
    ordered = np.sort(values)
    return float(ordered[-1 - len(values) // 4] - ordered[len(values) // 4])
