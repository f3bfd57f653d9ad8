"""The levels that a row of values has held, each with its error. Nothing is judged here.

Distances and errors are in logarithms, so that a rate and a time behave alike.
"""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from evidence.history.drift import Drift, window
from evidence.history.steps import FEWEST, REACH, Step, independence, middle
from evidence_verify.ops.exact import Array

_BELOW_ANY_LOG = -750.0  # of a float; it stands for zero
_LEAST_NOISE = 0.002
_AROUND = 12  # points on each side of a level that also tell its noise
TAILS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)  # points
_APART, _CLEAR, _FAR = 3.2, 4.0, 5.0  # standard errors
_ALIKE = 2 / 3  # of a spike's size, for another of its kind
HIDDEN = math.log(1.25)  # what noise may hide in one that passes


@dataclass(frozen=True, kw_only=True)
class Level:
    """The median of the points from `start` up to `end`, with its standard `error` as a share.

    `accepted` is the reason that somebody gave for it. `after_break` says that the step to it came
    with another machine, method or code.
    """

    start: int
    end: int
    value: float
    error: float
    accepted: str | None = None
    after_break: bool = False


@dataclass(frozen=True)
class Levels:
    """Those that were `held`, and two other readings, which chance could still explain.

    `finer` has the two ends of each level that seems to slope, and the first points if they stand
    out of the noise. `newest` has the levels of the last few points, where these do.
    """

    held: list[Level]
    finer: list[Level]
    newest: list[Level]

    def following(self, earlier: Level) -> "Levels":
        """With the level of another machine in front."""

        def joined(own: list[Level]) -> list[Level]:
            return [earlier, replace(own[0], after_break=True), *own[1:]]

        return Levels(joined(self.held), joined(self.finer), self.newest)


def rise(before: float, after: float) -> float:
    """The logarithm of their ratio. It is huge, but finite, from zero or across it."""
    low, high = logs_of(np.array([before, after]))
    return float(high - low)


class Course:
    """The values, as what the steps and drifts explain and the noise that is left."""

    def __init__(self, values: Array, steps: Sequence[Step], drifts: Sequence[Drift]) -> None:
        self._values, self._logs = values, logs_of(values)
        self._drifts = {drift.first: drift for drift in drifts}
        edges = {0, len(values), *(step.at for step in steps)}
        edges.update(edge for drift in drifts for edge in (drift.first, drift.last + 1))
        self._stretches = list(pairwise(sorted(edges)))
        self._noise = np.zeros(len(values))
        for start, end in self._stretches:
            logs = self._logs[start:end]
            if drift := self._drifts.get(start):
                logs = logs - np.linspace(0, rise(drift.before, drift.after), end - start)
            self._noise[start:end] = logs - middle(logs)

    def levels(
        self, accepted: Mapping[int, str], broken: Container[int], newest: Sequence[Level]
    ) -> list[Level]:
        """Also those at the `accepted` points. `broken` has the steps that came with a break."""
        found = {(level.start, level.end): level for level in self._of_stretches()}
        for point, reason in accepted.items():
            level = self._level_at(point, newest)
            found[level.start, level.end] = replace(level, accepted=reason)
        levels: list[Level] = []
        for start, end in sorted(found):
            after_break = start in broken and levels[-1].start != start
            levels.append(replace(found[start, end], after_break=after_break))
        return levels

    def newest(self) -> list[Level]:
        """The runs of last points that stand out of the noise, yet are no step; shortest first."""
        start, end = self._stretches[-1]
        return [
            self._level(end - count, end)
            for count in TAILS
            if 2 * count <= end - start
            and (_leaps(self._logs, count) or self._strays(start, end - count))
            and not self._is_usual(count)
        ]

    def oldest(self) -> list[Level]:
        """The first points, if they are too few for a step and yet far from those that follow."""
        end = self._stretches[0][1]
        for count in (count for count in TAILS[::-1] if 2 * count <= end):
            later = self._noise[count : min(end, count + REACH)]
            head, later = self._noise[:count] - middle(later), later - middle(later)
            spread = _spread(later)
            worth = max(1, count * independence(later.clip(-spread, spread)))
            error = spread * math.sqrt(1 / worth + 1 / len(later))
            is_apart = len(later) >= 2 * FEWEST and abs(_nearest(head)) > _CLEAR * error
            if is_apart or _leaps(self._logs[:end][::-1], count):
                return [] if self._recurs(count, end) else [self._level(0, count)]
        return []

    def _recurs(self, count: int, end: int) -> bool:
        """Whether the first few had luck that as many later points of their stretch had too."""
        off = _nearest(self._noise[:count])
        later = self._noise[count + FEWEST : end] * np.sign(off)
        return count <= FEWEST and bool(np.sum(later > _ALIKE * abs(off)) >= count)

    def leanings(self) -> Iterator[Drift]:
        """The flat stretches whose ends differ, though too briefly or faintly to be drifts."""
        for start, end in self._stretches:
            if start not in self._drifts and end - start >= 2 * FEWEST:
                logs, third = self._logs[start:end], max(FEWEST, (end - start) // 3)
                gap, moves = middle(logs[-third:]) - middle(logs[:third]), np.diff(logs)
                spread = _spread(moves - middle(moves))
                # Slopes that were undone and came again leave the thirds alike, but not the ends.
                tips = middle(logs[-FEWEST:]) - middle(logs[:FEWEST])
                if abs(gap) > _APART * spread / math.sqrt(third) or abs(tips) > _FAR * spread:
                    values, ends = self._values[start:end], window(end - start)
                    yield Drift(start, end - 1, middle(values[:ends]), middle(values[-ends:]))

    def _strays(self, start: int, cut: int) -> bool:
        """Whether the points from `cut` on have left their stretch's course, and not come back."""
        earlier = self._noise[max(start, cut - REACH) : cut]
        noise = self._noise[max(0, cut - REACH) : cut].copy()
        noise[-len(earlier) :] -= (base := middle(earlier))
        spread = _spread(noise)
        tamed = ((self._noise[cut:] - base) / spread).clip(-_FAR, _FAR)
        if abs(tamed[-1]) < 1 or tamed[-1] * tamed.mean() < 0:
            return False
        worth = max(1, len(tamed) * independence(noise.clip(-spread, spread)))
        return bool(abs(tamed.mean()) > _APART * math.sqrt(1 / worth + 1 / len(earlier)))

    def _is_usual(self, count: int) -> bool:
        """Whether the last one or two are like the small spikes that came and went before.

        Timings have a long tail on one side, so in a large suite some point is always far out.
        """
        if count >= FEWEST:
            return False
        off = _nearest(self._noise[-count:])
        earlier = np.sort(self._noise[-REACH:-count] * np.sign(off))
        spikes = float(earlier[-2]) if len(earlier) > 1 else 0
        return abs(off) <= min(2 * spikes / count, HIDDEN)

    def _of_stretches(self) -> Iterator[Level]:
        """One for each flat stretch, and one for each end of a drift."""
        for start, end in self._stretches:
            if start in self._drifts:
                yield self._level(start, start + window(end - start))
                yield self._level(end - window(end - start), end)
            else:
                yield self._level(start, end)

    def _level_at(self, point: int, newest: Sequence[Level]) -> Level:
        """That of its stretch; or, where the later points differ, that of those leading to it."""
        start, end = next(one for one in self._stretches if point < one[1])
        since = [tail.start for tail in newest if tail.start <= point]
        if start in self._drifts:
            since += start, point + 1 - window(end - start)
        if since:
            return self._level(max(since), point + 1)
        whole, so_far = self._level(start, end), self._level(start, point + 1)
        differs = abs(rise(whole.value, so_far.value)) > _APART * so_far.error
        return so_far if differs else whole

    def _level(self, start: int, end: int) -> Level:
        noise = self._noise[max(0, start - _AROUND) : end + _AROUND]
        spread = _spread(noise)
        worth = max(1, (end - start) * independence(noise.clip(-spread, spread)))
        value = middle(self._values[start:end])
        return Level(start=start, end=end, value=value, error=spread / math.sqrt(worth))


def logs_of(values: Array) -> Array:
    logs: Array = np.sign(values) * (np.log(np.abs(values) + (values == 0)) - _BELOW_ANY_LOG)
    return logs


def _leaps(logs: Array, count: int) -> bool:
    """Whether the last one or two are far from their neighbours, whatever course those took."""
    if count >= FEWEST or len(logs) < 2 * FEWEST:
        return False
    earlier = logs[-REACH:-count]
    off = logs[-count:] - middle(earlier[-FEWEST:])
    return bool(max(off.min(), -off.max()) > _FAR * _spread(np.diff(earlier)))


def _nearest(noise: Array) -> float:
    """The median; of two middle values, the one nearer to zero."""
    return min(middle(noise), -middle(-noise), key=abs)


def _spread(noise: Array) -> float:
    """A standard deviation that a rare spike leaves alone, and a second kind of host does not."""
    sizes = np.sort(np.abs(noise))
    spikes = max(FEWEST - 1, len(sizes) // 10)
    usual, wide = sizes[len(sizes) // 2], sizes[max(0, len(sizes) - 1 - spikes)]
    return max(float(usual) / 0.674, float(wide) / 1.645, _LEAST_NOISE)
