"""What is found out about one slower candidate, as the facts that are kept with its verdict."""

import math
from operator import methodcaller
from statistics import median
from typing import Any

from evidence.measurement import pauses
from evidence.measurement.rounds import COPIES, Rounds
from evidence.measurement.why.causes import Difference, shown
from evidence.measurement.why.profiles import Profile, Slice
from evidence.measurement.workload import Dose, Workload
from evidence.runs import why

_SHARE, _MOST_SECONDS = 0.08, 2  # of the candidate's timed calls, that a side's profile may take
_TRIES, _GROWTH = 3, 3  # while the profiles do not show where the time has gone


def of(rounds: Rounds, side: int, ratio: float) -> dict[str, Any]:
    """Empty if there is nothing to tell."""
    arms = [rounds.workloads[one * COPIES] for one in (0, side)]
    if arms[0].can_profile:
        return _profiled(rounds, side, ratio, arms)
    usages = [[one.usage for one in rounds.samples[each] if one.usage] for each in (0, side)]
    if not all(usages):
        return {}
    figures = {
        name: [float(f"{median(getattr(one, name) for one in own):.4g}") for own in usages]
        for name in why.USAGE
        if getattr(usages[0][0], name) is not None
    }
    return {"usage": figures}


def _profiled(rounds: Rounds, side: int, ratio: float, arms: list[Workload]) -> dict[str, Any]:
    samples = rounds.samples[side]
    calls = sum(one.calls for one in samples)
    spent = sum(one.on("own") * one.calls for one in samples)
    each, seconds = spent / calls, min(_SHARE * spent, _MOST_SECONDS)
    added, least = each * (1 - 1 / ratio), 0
    if (pause := pauses.described(rounds, side)) and _is_rare(rounds, side, ratio):
        least = math.ceil(min(1.5 * pause[0], calls))
    slices: list[list[Slice]] = [[], []]
    for _ in range(_TRIES):
        taken = rounds.for_each(arms, methodcaller("profile", Dose(seconds, each, least)))
        slices = [[*old, *new] for old, new in zip(slices, taken, strict=True)]
        if not all(slices):
            return {}
        before, after = (Profile(own, arm.sources()) for own, arm in zip(slices, arms, strict=True))
        difference = Difference(before, after, added)
        if difference.added > added / 2 or not (arms[0].timer_is_wall and arms[0].spare_calls):
            break
        seconds *= _GROWTH
    causes = [one.model_dump() for one in difference.causes()]
    return {"causes": causes, **_stacks([before, after])}


def _is_rare(rounds: Rounds, side: int, ratio: float) -> bool:
    """Whether the typical turn has less than half of the added time."""
    clock = rounds.schedule.clock
    ratios = (one.clocked(side, clock) / one.clocked(0, clock) for one in rounds.taken)
    return bool(median(x for own in ratios for x in own.tolist()) - 1 < (ratio - 1) / 2)


def _stacks(profiles: list[Profile]) -> dict[str, Any]:
    frames: dict[tuple[str, str, int], int] = {}
    sides = []
    for profile in profiles:
        stacks, lines = profile.stacks(), {f: cost.line for f, cost in profile.costs.items()}
        numbers = {
            one: frames.setdefault((one.name, shown(one.file), lines.get(one, 0)), len(frames))
            for one in dict.fromkeys(function for stack in stacks for function in stack)
        }
        numbered = [[numbers[function] for function in stack] for stack in stacks]
        sides.append({"stacks": numbered, "seconds": [*map(float, stacks.values())]})
    return {"frames": [[*frame] for frame in frames], "profiles": sides}
