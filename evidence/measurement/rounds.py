"""Taking the samples: in what order, and for how long."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from evidence.measurement import schedule as scheduling
from evidence.measurement.plan import Plan
from evidence.measurement.schedule import Schedule
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Sample, Workload
from evidence.system import sensors
from evidence.system.progress import Show
from evidence_verify.format import limits

FEWEST = 10  # rounds, unless the caller sets a count or a time, or the question is answered
_CORE_SECONDS = 0.1  # on one core at least, because each move costs the caches and a place in line


@dataclass
class Rounds:
    schedule: Schedule
    samples: list[list[Sample]]  # by workload, then by round
    order: bytearray  # the workloads' numbers as they ran, round after round
    seconds: float = 0.0
    stopped: Literal["", "resolved", "count", "time", "interrupted"] = ""
    revised: Schedule | None = None  # if set, these rounds are void, and this one should be tried

    @property
    def count(self) -> int:
        return len(self.order) // len(self.samples)


# Given the rounds so far and the time limit: the seconds that they need in all, or 0 to stop now.
Need = Callable[[Rounds, float], float]


def take(
    workloads: Sequence[Workload],
    schedule: Schedule,
    plan: Plan,
    watch: Watch,
    show: Show,
    need: Need | None = None,
) -> Rounds:
    """After Ctrl-C, the whole rounds are returned as `interrupted`, if there are any."""
    rounds = Rounds(schedule, [[] for _ in workloads], bytearray())
    for workload in workloads:
        workload.keep(0)
    watch.start()
    try:
        with sensors.pinned(schedule.cores or None):
            _sample(workloads, rounds, plan, watch, show, need)
    except KeyboardInterrupt:
        if not rounds.count:
            raise
        rounds.stopped = "interrupted"
        for workload, samples in zip(workloads, rounds.samples, strict=True):
            workload.keep(rounds.count)
            del samples[rounds.count :]
    watch.stop()
    return rounds


def _sample(
    workloads: Sequence[Workload],
    rounds: Rounds,
    plan: Plan,
    watch: Watch,
    show: Show,
    need: Need | None,
) -> None:
    schedule, order = rounds.schedule, list(range(len(workloads)))
    start, timed, needed = time.monotonic(), 0.0, math.inf
    moves, move_due, next_look = 0, 0.0, 1
    while not rounds.stopped:
        if schedule.cores and rounds.seconds >= move_due:
            sensors.move_to(schedule.cores[moves % len(schedule.cores)])
            moves, move_due = moves + 1, rounds.seconds + _CORE_SECONDS
        scheduling.arrange(order)
        for i, sample in zip(order, schedule.run(workloads, order), strict=True):
            rounds.samples[i].append(sample)
            timed += 0 if schedule.together else sample.wall * workloads[i].loops
        rounds.revised = scheduling.revised(schedule, rounds.samples, plan)
        elapsed = rounds.seconds = max(time.monotonic() - start, timed)
        if rounds.revised:
            return
        rounds.order.extend(order)
        watch.look(elapsed)
        count = rounds.count
        budget = _budget(plan, elapsed / count)
        if need and not plan.runs and count >= next_look:
            next_look = count + count // 10
            if not (needed := need(rounds, budget)):
                rounds.stopped = "resolved"
        if count == (plan.runs or limits.ROUNDS):
            rounds.stopped = rounds.stopped or "count"
        elif elapsed >= budget and (plan.max_time or (not plan.runs and count >= FEWEST)):
            rounds.stopped = rounds.stopped or "time"
        show(elapsed, min(budget, max(needed, elapsed * 1.1)))


def _budget(plan: Plan, seconds_per_round: float) -> float:
    if plan.max_time:
        return min(plan.max_time, (plan.runs or limits.ROUNDS) * seconds_per_round)
    return (plan.runs or 0) * seconds_per_round or max(
        plan.default_time, FEWEST * seconds_per_round
    )
