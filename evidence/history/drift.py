"""Telling a slow drift from steps, since `steps` cuts a slope into stairs."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from evidence.history import steps
from evidence.history.steps import Step
from evidence_verify.ops.exact import Array

SMALLEST = 0.02  # drift, as a share of the level
_FEWEST = 12  # points
_SURE = 4.5  # standard deviations of a rank correlation
_STEEP = 5.0  # times a long distance between neighbours
_FOR_EACH_STAIR = 3.5  # what one more step is expected to gain by chance, in log-likelihood
_FOR_A_LONE_STEP = -1.5


class Drift(NamedTuple):
    first: int
    last: int
    before: float
    after: float


def steps_and_drifts(values: Array) -> tuple[list[Step], list[Drift]]:
    found = steps.find(values)
    stairs = {step.at: step for step in _stairs(values, found)}
    real = [step for step in found if step.at not in stairs]
    drifts: list[Drift] = []
    for start, end in pairwise([0, *(step.at for step in real), len(values)]):
        inside = [step for step in stairs.values() if start < step.at < end]
        flights = [list(flight) for _, flight in groupby(inside, _rises)]
        turns = [(one[-1].at + two[0].at) // 2 for one, two in pairwise(flights)]
        for first, after_last in pairwise([start, *turns, end]):
            stretch = values[first:after_last]
            if flights or _slopes(stretch):
                ends = window(len(stretch))
                before, after = steps.middle(stretch[:ends]), steps.middle(stretch[-ends:])
                if abs(after - before) > SMALLEST * abs(before):
                    drifts.append(Drift(first, after_last - 1, before, after))
    return [*_levelled(values, real, drifts)], drifts


def _levelled(values: Array, found: Sequence[Step], drifts: Sequence[Drift]) -> Iterator[Step]:
    """With the levels between their neighbours, which may have moved since each was judged."""
    cuts = [0, *(step.at for step in found), len(values)]
    ended, begun = {d.last + 1: d.after for d in drifts}, {d.first: d.before for d in drifts}
    for start, step, end in zip(cuts, found, cuts[2:], strict=False):
        before = steps.middle(values[max(start, step.at - steps.REACH) : step.at])
        after = steps.middle(values[step.at : min(end, step.at + steps.REACH)])
        yield step._replace(before=ended.get(step.at, before), after=begun.get(step.at, after))


def window(length: int) -> int:
    """How many points at each end of a drift give its level there."""
    return max(steps.FEWEST, length // 10)


def _rises(step: Step) -> bool:
    return step.after > step.before


def _stairs(values: Array, found: Sequence[Step]) -> Iterator[Step]:
    """The steps that a slope explains as well: a whole flight of them, or else one by one."""
    cuts = [0, *(step.at for step in found), len(values)]
    for (sharp, _), numbers in groupby(range(len(found)), lambda i: _kind(found[i])):
        flight = list(numbers)
        if sharp:
            continue
        if _gradual(values, cuts[flight[0] : flight[-1] + 3]):
            yield from (found[i] for i in flight)
        elif len(flight) > 1:
            yield from (found[i] for i in flight if _gradual(values, cuts[i : i + 3]))


def _kind(step: Step) -> tuple[bool, bool]:
    return step.sharp, _rises(step)


def _gradual(values: Array, cuts: Sequence[int]) -> bool:
    """Whether a ramp fits about as well as a level between each two cuts."""
    start, *inner, end = cuts
    start, end = max(start, inner[0] - steps.REACH), min(end, inner[-1] + steps.REACH)
    levels = np.concatenate(
        [np.full(b - a, steps.middle(values[a:b])) for a, b in pairwise([start, *inner, end])]
    )
    errors = values[start:end] - levels
    limit = 4 * steps.middle(np.abs(errors))  # so that spikes decide nothing
    tamed, points = levels + errors.clip(-limit, limit), np.arange(start, end)
    beyond = max(_FEWEST, (inner[-1] - inner[0]) // len(inner))
    misfits = []
    for foot in (start, max(start, inner[0] - beyond)):
        for top in (end, min(end, inner[-1] + beyond)):
            ramp = points.clip(foot, top) - points.clip(foot, top).mean()
            off = tamed - ramp * (ramp @ tamed) / (ramp @ ramp)
            misfits.append(np.abs(off - steps.middle(off)).sum())
    allowed = _FOR_A_LONE_STEP + _FOR_EACH_STAIR * (len(inner) - 1) * 2
    return bool(min(misfits) < np.abs(tamed - levels).sum() * math.exp(allowed / len(points)))


def _slopes(values: Array) -> bool:
    if len(values) < _FEWEST or not np.ptp(values):
        return False
    # Ranks miss a slope that turns back, since what a line leaves of it is not independent.
    first, _, last = map(steps.middle, np.array_split(values, 3))
    if abs(last - first) > _STEEP * np.quantile(np.abs(np.diff(values)), 0.9):
        return True
    ranks, points = steps.centred_ranks(values), np.arange(len(values)) - (len(values) - 1) / 2
    slope = (ranks @ points) / (points @ points)
    correlation = slope * math.sqrt((points @ points) / (ranks @ ranks))
    count = len(values) * steps.independence(ranks - slope * points)
    return bool(abs(correlation) * math.sqrt(count) > _SURE * math.sqrt(1.001 - correlation**2))
