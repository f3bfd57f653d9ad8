"""One benchmark in one round: the workers take turns at short batches, in random order."""

import math
import os
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from evidence.measurement import schedule
from evidence.measurement.functions import Batched
from evidence.measurement.suites.workers import Ended, Ending, Worker
from evidence.measurement.worker.calls import Counts
from evidence.measurement.workload import Failure, Sample, Trial
from evidence.system import sensors

TURNS = 11  # at most, for each worker in a round
_TURNS_SECONDS = 0.05  # that they should add up to
_FEW_TURNS, _FEW_TURNS_SECONDS = 3, 0.3  # for a median, unless that would take longer
TIMED = Ending("passed", "timed")


class Remote(Batched):
    """A benchmark in one of the four workers. What the first round finds out holds for the rest."""

    path = "in process"
    is_process = True

    def __init__(self, benchmark: str, worker: Worker, facts: Mapping[str, object]) -> None:
        super().__init__(self.sample)  # the function itself is in the worker
        self.worker = worker
        self.turns, self.latest = 0, Sample(0.0)  # the latest round's figure
        self._facts = {"benchmark": benchmark, "revision": worker.checkout.commit, **facts}
        self._children: list[int] | None = None  # the processes that the test has started

    def begin(self, ready: Mapping[str, Any], times: int, like: "Remote | None") -> None:
        """Warm up a fresh process. In the first round, also choose the size of a batch."""
        self.counts = Counts(*ready["counts"]) if ready["counts"] else None
        if first := not self.turns:
            self.timer, self.timer_is_wall = ready["timer"], ready["is_wall"]
            self.resolution, self._facts["function"] = ready["resolution"], ready["function"]
        if self.counts:
            self.warm_up(times, like)
            self.turns = min(self.counts.rounds, TURNS)
        elif first:
            self.worker.ask("meter", children=[])
            self._seconds = math.inf
            self.warm_up(times, like)
            self.turns = like.turns if like and like.turns else _turns(self._seconds)
        elif calls := times + (self.loops if self.loops > 1 else 0):
            self.batch(calls)
        if self._children != [] and self.worker.pid:
            self._children = [child.pid for child in sensors.descendants(self.worker.pid)]

    def batch(self, loops: int) -> float:
        return float(self.worker.ask("batch", loops=loops)["seconds"])

    def _probe(self, loops: int) -> tuple[float, float]:
        """Without waits for a core, which would leave one side with smaller, slower batches."""
        answer = self.worker.ask("batch", loops=loops)
        own = answer["clocks"] and answer["clocks"][0]
        self._seconds = own * loops if own else answer["seconds"]
        return self._seconds, max(self._seconds, answer["cpu"])

    def start_meter(self) -> None:
        self.worker.send("meter", children=self._children or [])

    def turn(self, number: int) -> Sample:
        rounds, turns = self.counts.rounds if self.counts else 0, self.turns  # they are shared out
        loops = self.loops * ((rounds * (number + 1) // turns - rounds * number // turns) or 1)
        answer = self.worker.ask("batch", loops=loops)
        wall = self._per_call(answer["seconds"] * self.loops / loops)
        return Sample(wall, *answer["clocks"])

    def sample(self) -> Sample:
        return self.latest

    def trial(self) -> Trial:
        return Trial(self.latest, None)

    def method(self) -> dict[str, Any]:
        return super().method() | {"turns": self.turns, **self._facts}


def _turns(batch_seconds: float) -> int:
    if batch_seconds * _FEW_TURNS > _FEW_TURNS_SECONDS:
        return 1
    return min(TURNS, max(_FEW_TURNS, round(_TURNS_SECONDS / max(batch_seconds, 1e-9))))


class Turns:
    """Arms 0 and 1 are the baseline's, and 2 and 3 the candidate's. Not all need take part."""

    def __init__(self, arms: Mapping[int, Remote]) -> None:
        self._active = dict(arms)  # whose tests are under way
        self.endings: dict[int, Ending] = {}  # by side
        self.order = list(range(4))  # of the first turn

    def take(
        self, benchmark: str, nexts: Sequence[str | None], warmup: int, core: int | None
    ) -> None:
        """Afterwards each arm has its `latest` figure, if both sides' endings are TIMED."""
        self._each(_revive, every=True)
        self._each(
            lambda arm, one: one.worker.send("run", test=benchmark, next=nexts[arm]), every=True
        )
        ready: dict[int, Mapping[str, Any]] = {}
        self._each(lambda arm, one: ready.update({arm: one.worker.receive()}), every=True)
        with _on_core(core, [one.worker for one in self._active.values()]):
            self._time(ready, warmup)
        timed = {arm // 2 for arm in self._active} - self.endings.keys()
        self._each(lambda _, one: one.worker.send("go on"), every=True)
        self._each(lambda _, one: one.worker.receive(), every=True)
        self.endings |= {side: TIMED for side in timed if self.endings[side].status == "passed"}

    def _time(self, ready: Mapping[int, Mapping[str, Any]], warmup: int) -> None:
        like = self._active.get(0)
        self._each(lambda arm, one: one.begin(ready[arm], warmup, like if arm else None))
        for arm in self._active.keys() & {1, 3}:
            self._active[arm].loops = self._active.get(arm - 1, self._active[arm]).loops
        self._each(lambda _, one: one.start_meter(), every=True)
        self._each(lambda _, one: one.worker.receive(), every=True)
        samples: dict[int, list[Sample]] = {arm: [] for arm in self._active}

        def turn(arm: int, one: Remote) -> None:
            if len(samples[arm]) < one.turns:
                samples[arm].append(one.turn(len(samples[arm])))

        orders = [list(range(4)) for _ in range(TURNS)]
        for order in orders:
            schedule.arrange(order)
            self._each(turn, order=order)
        self.order = orders[0]
        for arm, one in self._active.items():
            if arm // 2 not in self.endings:
                one.latest = _median(samples[arm])

    def _each(
        self,
        step: Callable[[int, Remote], object],
        *,
        order: Sequence[int] = range(4),
        every: bool = False,
    ) -> None:
        """A side whose test has ended in one worker takes no more turns; the other side goes on."""
        for arm in order:
            if arm not in self._active or (arm // 2 in self.endings and not every):
                continue
            try:
                step(arm, self._active[arm])
            except Failure as failure:
                self._end(arm // 2, Ending("failing", str(failure)))
            except Ended as ended:
                del self._active[arm]
                self._end(arm // 2, ended.ending)

    def _end(self, side: int, ending: Ending) -> None:
        """A side's first ending stands, unless it is a pass and its twin's is none."""
        if side not in self.endings or self.endings[side].status == "passed":
            self.endings[side] = ending


def _revive(_: int, one: Remote) -> None:
    if one.worker.pid is None:  # an earlier benchmark of this round took the process with it
        one.worker.start()
        one.worker.receive()


def _median(samples: Sequence[Sample]) -> Sample:
    """Over the turns, on each clock."""
    walls, owns, cpus, alone, _ = zip(*samples, strict=True)
    wall = statistics.median(walls)
    own, cpu = (None if None in one else statistics.median(one) for one in (owns, cpus))
    return Sample(wall, own if own is None or own > 0 else wall, cpu, alone[-1])


@contextmanager
def _on_core(core: int | None, workers: Sequence[Worker]) -> Iterator[None]:
    """We are on it too, so that it never falls idle between two turns."""

    def move(cores: Sequence[int]) -> None:
        for pid in filter(None, (worker.pid for worker in workers)):
            with suppress(OSError):
                os.sched_setaffinity(pid, cores)

    if core is None:
        yield
        return
    before = sensors.usable_cores()
    with sensors.pinned([core]):
        move([core])
        yield
    move(before)
