"""Costs that come only now and then: how long a round must be to meet them, and how they look."""

import numpy as np

from evidence.measurement.rounds import COPIES, Rounds

SHORTEST_SPAN = 0.01  # seconds for each side, in a round of fresh processes
_DIFFERENT = 0.025  # as a share of the baseline's time, as are the figures below
_GROWN, _PAUSED = 0.05, 0.05
_PAUSE = 2  # times the other side's turn


def need_long_rounds(rounds: Rounds, limit: float) -> bool:
    """Whether short rounds could tell another story than those so far, which begin with long ones.

    Each fresh process starts its counters, caches and garbage anew. So a short round never meets
    a cost that comes on every thousandth call, or that grows.
    """
    if rounds.count < COPIES:
        return True
    sums = np.zeros(5)
    for one in rounds.taken:
        theirs, ours = (one.clocked(side, rounds.schedule.clock) for side in (0, 1))
        first = np.searchsorted(np.cumsum(theirs * one.turns[0][0].calls), SHORTEST_SPAN) + 1
        usual, early = (np.median((ours / theirs)[:count]) * theirs for count in (None, first))
        has_paused = np.maximum(ours, usual) > _PAUSE * np.minimum(ours, usual)
        sums += [x.sum() for x in (theirs, ours, usual, early, abs(ours - usual)[has_paused])]
    total, typical, at_first, paused = sums[1:] / sums[0]
    least = abs(total - 1) / 4  # a smaller difference would not change the story
    tips_the_scales = total - 1 > 0.8 * limit and total - at_first > limit / 5
    return bool(
        abs(total - typical) > max(_DIFFERENT, least)
        or abs(typical - at_first) > max(_GROWN, least)
        or paused > _PAUSED  # on both sides, where they cancel
        or (tips_the_scales and at_first - 1 < limit + _DIFFERENT)
    )


def described(rounds: Rounds, side: int) -> list[float] | None:
    """Of this side or the baseline, whichever pauses more: the calls for each, and its seconds.

    A batch does not tell which of its calls paused, only that it took longer than the other side's.
    """
    clock, taken = rounds.schedule.clock, rounds.taken
    turns = {s: [turn for one in taken for turn in one.turns[s]] for s in (0, side)}
    theirs, ours = (np.array([turn.on(clock) for turn in own]) for own in turns.values())
    if (ratio := np.median(ours / theirs)) * theirs.sum() > ours.sum():
        ours, theirs, ratio, side = theirs, ours, 1 / ratio, 0
    calls = np.array([turn.calls for turn in turns[side]])
    longer = np.maximum(ours - ratio * theirs, 0) * calls
    if not longer.any():
        return None
    # Weighted by their lengths, the mean is that of the pauses, however many the small swings are.
    pauses = longer[longer >= np.average(longer, weights=longer) / 2]
    return [float(calls.sum() / len(pauses)), float(pauses.mean())]
