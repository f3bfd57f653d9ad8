"""Costs that come only now and then: how long a round must be to meet them, and how they look."""

import numpy as np

from evidence.measurement.rounds import COPIES, Rounds

SHORTEST_SPAN = 0.01  # seconds for each side, in a round of fresh processes
_DIFFERENT = 0.025  # between all of a round's turns and its first few
_PAUSED, _PAUSED_SHARE = 2, 0.05  # times the other side's turn; of the baseline's total


def need_long_rounds(rounds: Rounds) -> bool:
    """Whether short rounds could tell another story than those so far, which begin with long ones.

    Each fresh process starts its counters, caches and garbage anew. So a short round never meets
    a cost that comes on every thousandth call, or that grows.
    """
    if rounds.count < COPIES:
        return True
    baseline = candidate = by_first_turns = paused = 0.0
    for one in rounds.taken:
        theirs, ours = (one.clocked(side, rounds.schedule.clock) for side in (0, 1))
        first = np.searchsorted(np.cumsum(theirs * one.turns[0][0].calls), SHORTEST_SPAN) + 1
        baseline, candidate = baseline + theirs.sum(), candidate + ours.sum()
        expected = np.median((ours / theirs)[:first]) * theirs
        by_first_turns += expected.sum()
        has_paused = np.maximum(ours, expected) > _PAUSED * np.minimum(ours, expected)
        paused += abs(ours - expected)[has_paused].sum()  # those of the two sides may cancel
    allowed = max(_DIFFERENT * baseline, abs(candidate - baseline) / 4)
    return bool(abs(candidate - by_first_turns) > allowed or paused > _PAUSED_SHARE * baseline)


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
