"""What the other benchmarks tell a gate that judges one of them.

Among many, some point or level is always far out by chance. And where runners have good and bad
spells, a run of points is worth less than its length, which one short history hardly shows.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from evidence.history.levels import Level, logs_of

_LAG = 3  # points, so few that a step moves few of the differences
_FEWEST = 12  # points that tell of spells
_MOST_FOLLOWING = 0.9


class Company(NamedTuple):
    """`among` benchmarks share one chance of a false alarm.

    `following` is how much of an unpaired point's luck the next one has too.
    """

    among: int = 1
    following: float = 0.0

    @classmethod
    def of(cls, among: int, unpaired: Sequence[Sequence[float]]) -> Self:
        spreads = [(_spread(v, 1), _spread(v, _LAG)) for v in unpaired if len(v) >= _FEWEST]
        growths = [(far / near) ** 2 for near, far in spreads if near]
        if among < 2 or not growths:
            return cls(max(among, 1))
        # With a share f, differences over three points have 1 + f + f² times the variance.
        following = math.sqrt(max(statistics.median(growths), 1) - 0.75) - 0.5
        return cls(among, min(following, _MOST_FOLLOWING))

    def bar(self, alone: float) -> float:
        """The errors that are as rare among all as `alone` are in one, for a normal tail."""
        return math.sqrt(alone**2 + 2 * math.log(self.among))

    def error(self, level: Level, values: Sequence[float]) -> float:
        """A level that was cut out of a spell looks steadier than it is."""
        if len(values) < _FEWEST:
            return level.error
        share, count = self.following, max(level.end - level.start, 1)
        spread = _spread(values, 1) / math.sqrt(2 * (1 - share))
        worth = max(1, count * (1 - share) / (1 + share))
        return max(level.error, spread / math.sqrt(worth))


def _spread(values: Sequence[float], lag: int) -> float:
    """Of the differences over so many points, as a standard deviation that steps leave alone."""
    logs = logs_of(np.array(values[-200:]))
    return float(np.quantile(np.abs(logs[lag:] - logs[:-lag]), 0.6)) / 0.842
