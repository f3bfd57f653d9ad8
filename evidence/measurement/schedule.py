"""How a comparison's rounds are run: on which clock, on which cores, and in turn or together.

The choice rests on untimed trials, and is made before the first sample. If later rounds show that
it does not hold, the comparison starts again under another, since clocks must never be mixed.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from evidence.measurement.plan import Plan
from evidence.measurement.workload import Sample, Workload
from evidence.system import sensors
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing.comparison import Clock

ROUNDS_IN_TURN = 4  # at most, after the trials, to see whether a command waits
_LAUNCH_SECONDS = 0.0002  # of own time that starting a process adds to its CPU time
SHORTEST_TOGETHER = 0.01  # seconds; a shorter run ends within its first few turns on the core
_WAITING_SHARE = Fraction(1, 8)  # of a workload's runs; a stray wait for the disk is no habit
shuffle = random.SystemRandom().shuffle  # not the global generator, which the work may seed

_WAITS = "a command waits for something other than a core, which running together would hide"


@dataclass(frozen=True, kw_only=True)
class Schedule:
    clock: Clock = "wall"
    cores: Sequence[int] = ()  # each round runs on one of these; with none, nothing is pinned
    together: bool = False
    alone: bool = False  # it rests on every call being the work of one thread
    warnings: tuple[str, ...] = ()

    def run(self, workloads: Sequence[Workload], order: Sequence[int]) -> Iterator[Sample]:
        """One round's samples, in this order."""
        first, *others = ordered = [workloads[i] for i in order]
        if self.together:
            return iter(first.sample_with(others))
        return (workload.sample() for workload in ordered)

    def seconds(self, sample: Sample) -> float:
        found = getattr(sample, self.clock, sample.wall)
        assert isinstance(found, float)
        return found


def arrange(order: list[int]) -> None:
    """A new random order, in which every side has run once before any runs again.

    A machine's speed drifts, so a ratio is steadier where the sides' runs are interleaved.
    """
    shuffle(order)
    firsts = {arm // 2: arm for arm in reversed(order)}
    order.sort(key=lambda arm: arm != firsts[arm // 2])


def choose(workloads: Sequence[Workload], trials: Sequence[Sample], plan: Plan) -> Schedule:
    """`trials` has one sample of each workload, taken on all the cores that the plan allows."""
    if not workloads[0].timer_is_wall:
        if plan.clock != "own":
            raise InputError(
                "clock chooses among the system's clocks, so it cannot go with a timer"
            )
        schedule = Schedule(clock="timer")
    else:
        schedule = _in_turn(plan, alone=not plan.backends and _all_alone(workloads, trials))
    if not plan.together:
        return schedule
    if obstacle := _obstacle(workloads, trials, schedule, plan):
        return _not_together(schedule, obstacle)
    return replace(schedule, clock="cpu", cores=sensors.usable_cores(), together=True)


def revised(schedule: Schedule, samples: Sequence[Sequence[Sample]], plan: Plan) -> Schedule | None:
    """The schedule to start again with, if the latest round shows that this one does not hold."""
    latest = [taken[-1] for taken in samples]
    if schedule.alone and not all(sample.alone for sample in latest):
        why = "a second thread or a child process took part, so the rounds began again unpinned"
        return replace(_in_turn(plan, alone=False), warnings=(why,))
    if schedule.together and any(_waits(sample, plan) for sample in latest):
        counts = (sum(_waits(sample, plan) for sample in taken) for taken in samples)
        if max(counts) > 1 + _WAITING_SHARE * len(samples[0]):
            return _not_together(_in_turn(plan, alone=True), _WAITS)
    return None


def _in_turn(plan: Plan, *, alone: bool) -> Schedule:
    clock = "wall" if plan.clock == "own" and not alone else plan.clock
    cores = plan.affinity or sensors.usable_cores()
    return Schedule(clock=clock, cores=cores if alone and sensors.CAN_PIN else (), alone=alone)


def _all_alone(workloads: Sequence[Workload], trials: Sequence[Sample]) -> bool:
    """A first call may start helpers that later ones do not, so each gets a second chance."""
    return all(
        sample.own is not None and (sample.alone or workload.trial().sample.alone)
        for workload, sample in zip(workloads, trials, strict=True)
    )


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
    cores, order = sensors.usable_cores(), list(range(len(workloads)))
    # A trial may have waited for cold files or for the reader of its output, so it is only a hint.
    suspected, waits = any(_waits(sample, plan) for sample in trials), Counter[int]()
    for count in range(ROUNDS_IN_TURN):
        arrange(order)
        with sensors.pinned([cores[count % len(cores)]]):
            samples = dict(zip(order, schedule.run(workloads, order), strict=True))
        waits.update(arm // 2 for arm, sample in samples.items() if _waits(sample, plan))
        if max(waits.values(), default=0) > 1:  # one may be a stray wait for the disk
            return _WAITS
        if any((sample.cpu or 0) < SHORTEST_TOGETHER for sample in samples.values()):
            return "a command takes under 10 ms, too short to share a core"
        if not (suspected or waits):
            break
    return None


def _waits(sample: Sample, plan: Plan) -> bool:
    """Whether it spent a quarter of the limit on anything but running and waiting for a core."""
    if not (sample.alone and sample.slept and sample.own and sample.cpu):
        return False
    limit = plan.precision if plan.fail_if_slower is None else plan.fail_if_slower
    return sample.own - _LAUNCH_SECONDS > sample.cpu * (1 + float(limit) / 4)


def _not_together(schedule: Schedule, why: str) -> Schedule:
    return replace(schedule, warnings=(f"the runs took turns and did not run together: {why}",))
