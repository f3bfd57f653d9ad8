"""How a comparison's turns are run: on which clock, on which cores, and in turn or together.

The choice rests on untimed trials, and is made before the first sample. If later rounds show that
it does not hold, the comparison starts again under another, since clocks must never be mixed.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from evidence.measurement.plan import Plan
from evidence.measurement.queues import Poller
from evidence.measurement.workload import Sample, Workload
from evidence.system import sensors
from evidence.system.hosts import HOST
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing.analysis import Clock

ROUNDS_IN_TURN = 4  # at most, after the trials, to see whether a command waits
_LAUNCH_SECONDS = 0.0002  # of own time that starting a process adds to its CPU time
SHORTEST_TOGETHER = 0.01  # seconds; a shorter run ends within its first few turns on the core
_WAITING_SHARE = Fraction(1, 8)  # of a side's rounds; a stray wait for the disk is no habit
_POLLED_ROUNDS = 6  # that show whether the poller sees most of the work
shuffle = random.SystemRandom().shuffle  # not the global generator, which the work may seed

_WAITS = "a command waits for something other than a core, which running together would hide"
_UNSEEN = "its threads or processes are too short-lived to be watched under load"


@dataclass(frozen=True, kw_only=True)
class Schedule:
    clock: Clock = "wall"
    cores: Sequence[int] = ()  # each round runs on one of these; with none, nothing is pinned
    together: bool = False  # the sides' turns share that core
    side_by_side: bool = False  # the two copies' rounds run at the same time, on a core each
    alone: bool = False  # it rests on every call being the work of one thread
    polling: Literal["never", "under load", "now"] = "never"  # of the threads' waits for a core
    warnings: tuple[str, ...] = ()

    def turn(self, sides: Sequence[Workload], poller: Poller) -> list[Sample]:
        """A sample of each, in this order."""
        if self.together:
            return sides[0].sample_with(sides[1:])
        if self.polling == "now" and not sides[0].polls_itself:
            return [poller.sample(side) for side in sides]
        return [side.sample() for side in sides]


@contextmanager
def on_core(core: int | None, sides: Sequence[Workload]) -> Iterator[None]:
    """The calling thread is on it too, so that it never falls idle between two turns."""
    if core is None:
        yield
        return
    before = sensors.usable_cores()
    try:
        with sensors.pinned([core]):
            for side in sides:
                side.move_to([core])
            yield
    finally:
        for side in sides:
            side.move_to(before)


def choose(workloads: Sequence[Workload], trials: Sequence[Sample], plan: Plan) -> Schedule:
    """`trials` has one sample of each workload, taken on all the cores that the plan allows."""
    if not workloads[0].timer_is_wall:
        if plan.clock != "own":
            raise InputError(
                "clock chooses among the system's clocks, so it cannot go with a timer"
            )
        schedule = Schedule(clock="timer")
    else:
        is_told = all(sample.own is not None for sample in trials) and not plan.backends
        if is_told and not all(sample.alone for sample in trials):
            # A first call may start helpers that later ones do not.
            trials = [workload.trial().sample for workload in workloads]
        alone = is_told and all(sample.alone for sample in trials)
        has_states = bool(HOST.runnable_threads) and all(sample.cpu for sample in trials)
        can_poll = is_told or (has_states and not plan.backends)
        schedule = _in_turn(plan, alone=alone, can_poll=can_poll)
    if schedule.cores and all(workload.may_overlap for workload in workloads):
        return _overlapping(schedule, trials, plan)
    if not plan.together:
        return schedule
    if obstacle := _obstacle(workloads, trials, schedule, plan):
        return _not_together(schedule, obstacle)
    return Schedule(clock="cpu", cores=_rotation(plan), together=True, alone=schedule.alone)


def revised(
    schedule: Schedule, samples: Sequence[Sequence[Sample]], plan: Plan, *, is_busy: bool
) -> Schedule | None:
    """The schedule to start again with, if the latest rounds show that this one does not hold.

    `samples` go by side. `is_busy` says that programs other than ours fill the cores.
    """
    latest = [sample for side in samples for sample in side[-2:]]
    if schedule.alone and not all(sample.alone for sample in latest):
        why = "a second thread or a child process took part, so the rounds began again unpinned"
        return replace(_in_turn(plan, alone=False), warnings=(why,))
    if (schedule.together or schedule.side_by_side) and any(_waits(one, plan) for one in latest):
        counts = (sum(_waits(sample, plan) for sample in side) for side in samples)
        if max(counts) > 1 + _WAITING_SHARE * len(samples[0]):
            in_turn = _in_turn(plan, alone=True)
            return _not_together(in_turn, _WAITS) if plan.together else in_turn
    if schedule.polling == "under load" and is_busy:
        return replace(schedule, polling="now")
    if schedule.polling == "now" and len(samples[0]) == _POLLED_ROUNDS:
        unseen = (
            sum(one.unseen for one in side) / sum(one.on("cpu") for one in side) for side in samples
        )
        if max(unseen) > 1 / 2:
            return replace(schedule, polling="never", warnings=(*schedule.warnings, _UNSEEN))
    return None


def _in_turn(plan: Plan, *, alone: bool, can_poll: bool = True) -> Schedule:
    """`can_poll` says that the system tells of the waits for a core, of all who do the work."""
    cores = plan.affinity or sensors.usable_cores()
    if alone:
        pins = _rotation(plan) if sensors.CAN_PIN else ()
        return Schedule(clock=plan.clock, cores=pins, alone=True)
    if plan.clock != "own":
        return Schedule(clock=plan.clock)
    return Schedule(clock="wall", polling="under load" if can_poll and cores[1:] else "never")


def _rotation(plan: Plan) -> Sequence[int]:
    """A ratio on an efficiency core is not that on a performance core, so rounds keep to these."""
    return plan.affinity or HOST.best_cores(sensors.usable_cores())


def _overlapping(schedule: Schedule, trials: Sequence[Sample], plan: Plan) -> Schedule:
    """For single threads in processes that can run at once, unless they could wait for each other.

    Long calls cannot take short turns. On a shared core the scheduler makes them, so that both
    sides meet the same noise.
    """
    if sum(_waits(sample, plan) for sample in trials) > 1:
        return schedule
    are_long = all(sample.on("cpu") * sample.calls >= SHORTEST_TOGETHER for sample in trials)
    together = are_long and schedule.clock == "own"
    return replace(schedule, side_by_side=len(schedule.cores) > 1, together=together)


def _obstacle(
    workloads: Sequence[Workload], trials: Sequence[Sample], schedule: Schedule, plan: Plan
) -> str | None:
    """Why these cannot run together, if there is a reason."""
    if not workloads[0].is_process:
        return "functions share one interpreter, where short turns do what running together would"
    if not sensors.CAN_PIN:
        return "this system cannot pin a process to one core"
    if not schedule.alone and plan.clock != "cpu":
        return "the work has threads or other processes, for which --together needs --clock cpu"
    cores = _rotation(plan)
    # A trial may have waited for cold files or for the reader of its output, so it is only a hint.
    suspected, waits = any(_waits(sample, plan) for sample in trials), Counter[int]()
    for count in range(ROUNDS_IN_TURN):
        with sensors.pinned([cores[count % len(cores)]]):
            samples = [workload.sample() for workload in workloads]
        waits.update(number // 2 for number, one in enumerate(samples) if _waits(one, plan))
        if max(waits.values(), default=0) > 1:  # one may be a stray wait for the disk
            return _WAITS
        if any((sample.cpu or 0) < SHORTEST_TOGETHER for sample in samples):
            return "a command takes under 10 ms, too short to share a core"
        if not (suspected or waits):
            break
    return None


def _waits(sample: Sample, plan: Plan) -> bool:
    """Whether it spent a quarter of the limit on anything but running and waiting for a core."""
    if not (sample.alone and sample.slept and sample.own and sample.cpu):
        return False
    limit = plan.precision if plan.fail_if_slower is None else plan.fail_if_slower
    return sample.own - _LAUNCH_SECONDS / sample.calls > sample.cpu * (1 + float(limit) / 4)


def _not_together(schedule: Schedule, why: str) -> Schedule:
    return replace(schedule, warnings=(f"the runs took turns and did not run together: {why}",))
