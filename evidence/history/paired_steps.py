"""Where the level of paired points steps. Each has its own error, so one point can make a step.

Everything is in logarithms. The levels are those that fit best, where each step has a price.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evidence.history.drift import Drift
from evidence.history.levels import TAILS, Course, Level
from evidence.history.steps import SMALLEST, Step, middle
from evidence.ledger.read.pairings import Pairing
from evidence_verify.ops.exact import Array

_Z = 1.96  # errors in a reach
# Errors. Those are stated generously, so chance gives it too rarely for even a large suite to meet.
_SURE = 4.2
_LIKELY = 6.0  # in squared errors, by which another place for a step may fit worse
_LEAST_ERROR = 0.003
_AROUND = 5  # points on each side that also tell a point's error
_FEWEST_MOVES = 8  # from which they tell how much more the points scatter than they say
_APART = 2.5  # errors, for newest points that are no step
_JOINED = 3.0  # errors of a join, which could have made a step of this size
PLAIN = 0.04  # a gap of the newest point that is never taken for noise


class PairedCourse(Course):
    def __init__(self, values: Array, pairings: Sequence[Pairing]) -> None:
        logs = np.log(values)
        self._weights = 1 / _variances(logs, pairings)
        self._joins = np.array([one.joins for one in pairings]) / _Z**2
        self._paired = logs
        self.steps = [*self._steps(self._pruned(_partition(logs, self._weights)))]
        super().__init__(values, self.steps, ())

    def newest(self) -> list[Level]:
        start, end = self._stretches[-1]
        cuts = (end - count for count in TAILS if count < end - start)
        return [
            self._level(cut, end)
            for cut in cuts
            if self._apart(start, cut, end) > _APART or abs(self._gap(start, cut, end)) > PLAIN
        ]

    def is_of_a_join(self, step: Step) -> bool:
        """All the points after a change of anchor share the error of the new anchor's point."""
        error = math.sqrt(abs(self._joins[step.last] - self._joins[step.first - 1]))
        return abs(math.log(step.after / step.before)) < _JOINED * error

    def oldest(self) -> list[Level]:
        return []

    def leanings(self) -> Iterator[Drift]:
        """A slope shows as several steps."""
        return iter(())

    def _level(self, start: int, end: int) -> Level:
        value, error = math.exp(self._mean(start, end)), self._error(start, end)
        return Level(start=start, end=end, value=value, error=error)

    def _mean(self, start: int, end: int) -> float:
        return float(np.average(self._paired[start:end], weights=self._weights[start:end]))

    def _error(self, start: int, end: int) -> float:
        return 1 / math.sqrt(self._weights[start:end].sum())

    def _gap(self, start: int, cut: int, end: int) -> float:
        return self._mean(cut, end) - self._mean(start, cut)

    def _apart(self, start: int, cut: int, end: int) -> float:
        """In errors."""
        error = math.hypot(self._error(start, cut), self._error(cut, end))
        return abs(self._gap(start, cut, end)) / error

    def _pruned(self, edges: list[int]) -> list[int]:
        while around := [*zip(edges, edges[1:], edges[2:], strict=False)]:
            worth = [
                min(self._apart(*one) / _SURE, abs(self._gap(*one)) / SMALLEST) for one in around
            ]
            if min(worth) >= 1:
                break
            del edges[worth.index(min(worth)) + 1]
        return edges

    def _steps(self, edges: Sequence[int]) -> Iterator[Step]:
        for (start, at), (_, end) in pairwise(pairwise(edges)):
            before, after = self._mean(start, at), self._mean(at, end)
            logs, weights = self._paired[start:end], self._weights[start:end]
            misfits = np.cumsum(weights * ((logs - before) ** 2 - (logs - after) ** 2))[:-1]
            likely = np.flatnonzero(misfits <= misfits[at - start - 1] + _LIKELY) + start + 1
            first, last = int(likely[0]), int(likely[-1])
            yield Step(at, first, last, math.exp(before), math.exp(after), sharp=True)


def _variances(logs: Array, pairings: Sequence[Pairing]) -> Array:
    """A few blocks can agree by luck, and each build has luck of its own that they do not show."""
    own = np.array([one.reach / _Z for one in pairings])
    is_anchor = np.array([one.is_anchor for one in pairings])
    # The others are multiples of a scale, so how well that is known does not part it from them.
    own[is_anchor] = middle(own[~is_anchor]) if not is_anchor.all() else 0
    near = sliding_window_view(np.pad(own, _AROUND, constant_values=np.nan), 2 * _AROUND + 1)
    variances = np.maximum(np.maximum(own, np.nanmedian(near, axis=1)), _LEAST_ERROR) ** 2
    if len(logs) > _FEWEST_MOVES:
        scatter = (middle(np.abs(np.diff(logs))) / 0.674) ** 2 / 2
        variances += max(0.0, scatter - middle(variances))
    found: Array = variances
    return found


def _partition(logs: Array, weights: Array) -> list[int]:
    """The edges of the stretches with the least squared errors, and prices, in all."""
    centred = logs - logs[0]
    mass, total = (np.concatenate(([0], np.cumsum(x))) for x in (weights, weights * centred))
    costs, starts = np.zeros(len(logs) + 1), [0]
    for end in range(1, len(logs) + 1):
        options = costs[:end] - (total[end] - total[:end]) ** 2 / (mass[end] - mass[:end])
        starts.append(int(options.argmin()))
        # Less than a step needs, so that a lone point between two steps is proposed too.
        costs[end] = options[starts[-1]] + _SURE**2 / 2
    edges = [len(logs)]
    while edges[-1]:
        edges.append(starts[edges[-1]])
    return edges[::-1]
