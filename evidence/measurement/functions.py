"""Timing Python callables."""

import math
import random
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from evidence.measurement.cuda.device import GpuLoad
from evidence.measurement.cuda.timer import DeviceCalls
from evidence.measurement.worker.calls import (
    CannotTime,
    Counts,
    EventLoop,
    Function,
    Job,
    calls_of,
    name_of,
)
from evidence.measurement.worker.first_call import Opening
from evidence.measurement.worker.probes import Probes
from evidence.measurement.worker.resident_size import Reading, ResidentSize
from evidence.measurement.worker.thread_time import Meter
from evidence.measurement.workload import Dose, Extra, Failure, Sample, Trial, Workload
from evidence.system import sensors
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing.outputs import ACCEPTED

BATCH_SECONDS = 0.0005  # short batches leave most pairs untouched by an interruption
BATCH_TICKS = 1000
_CALIBRATION_SECONDS = 10
_SLOW_SECONDS = 2
_WALL_SECONDS = 0.02
_FEWEST_TICKS = 20
MEMORY_CALLS = 3
_PICKS = 8  # the nth turn has an output tested with a chance of this over n
_lots = random.SystemRandom()  # not the global generator, which the work can seed or read


class Batched(Workload):
    """Work that is timed in batches of calls, long enough for the timer."""

    resolution = 0.0
    batch_seconds = BATCH_SECONDS
    counts: Counts | None = None  # if the caller has fixed them, nothing is calibrated

    def __init__(self, function: Function) -> None:
        if not callable(function):
            raise InputError(f"{function!r:.60} is not callable: pass the function, not its result")
        self._function = function
        self._warmup = 0
        self.single_calls: list[float] = []  # the seconds of each untimed one

    @abstractmethod
    def batch(self, loops: int) -> float:
        """Seconds for this many calls."""

    def warm_up(self, times: int) -> None:
        if self.counts:
            self.loops, self._warmup = self.counts.iterations, self.counts.warmup_rounds
            if self._warmup:
                self.batch(self._warmup * self.loops)
            return
        self._warmup += times
        self.single_calls += [self.batch(1) for _ in range(times)]

    @property
    def wanted_seconds(self) -> float:
        return max(self.batch_seconds, BATCH_TICKS * self.resolution)

    def fullness(self, loops: int) -> float:
        """Run a batch. It is 1 or more if batches of this size are long enough."""
        seconds, whole = self._probe(loops)
        is_mostly_preparation = whole > max(_WALL_SECONDS, 100 * seconds)
        if is_mostly_preparation and seconds >= _FEWEST_TICKS * self.resolution:
            return 1
        return math.inf if seconds >= _SLOW_SECONDS else seconds / self.wanted_seconds

    def _probe(self, loops: int) -> tuple[float, float]:
        """The seconds of a batch that were timed, and all that it took."""
        began, seconds = time.monotonic(), self.batch(loops)
        return seconds, time.monotonic() - began

    def sample(self) -> Sample:
        return Sample(self._per_call(self.batch(self.loops), self.loops), calls=self.loops)

    def _per_call(self, seconds: float, loops: int) -> float:
        if not 0 < seconds < math.inf:
            raise Failure(f"the timer gave {seconds} s for {loops} calls")
        return seconds / loops

    def method(self) -> dict[str, Any]:
        return {"function": name_of(self._function), "loops": self.loops, "warmup": self._warmup}


def size_batches(sides: Sequence[Sequence[Workload]]) -> None:
    """Each side is given as its copies.

    Sides of like speed make the same calls, here and later. So their counters, collections and
    compilers fall alike, and so do a batch's fixed costs.
    """
    growing = [
        [one for one in side if isinstance(one, Batched) and not one.counts] for side in sides
    ]
    every = [one for side in growing for one in side]
    if all(one.single_calls[1:] and min(one.single_calls) >= one.wanted_seconds for one in every):
        return
    loops, deadline = 1, time.monotonic() + _CALIBRATION_SECONDS
    while growing := [side for side in growing if side]:
        fullness = [min(one.fullness(loops) for one in side) for side in growing]
        if 1 <= max(fullness) < math.inf:  # one slow call must not pass for the speed of all
            again = (min(one.fullness(loops) for one in side) for side in growing)
            fullness = [*map(min, fullness, again)]
        for side, full in zip(growing, fullness, strict=True):
            if (max(fullness) >= 1 and full > 1 / 4) or time.monotonic() > deadline:
                while side:
                    side.pop().loops = loops
        loops *= 8 if max(fullness) < 1 / 32 else 2


class Timed(Batched):
    """With `memory`, a few untimed calls after the warm-up give the peak of what each allocates."""

    def __init__(
        self, job: Job, loop: EventLoop, *, memory: bool = False, keeps_result: bool = False
    ) -> None:
        super().__init__(job.target)
        self._called, self._turns = job.function, 0
        if job.prepare:
            job = replace(job, prepare=partial(self._prepared, job.prepare))
        with as_input_error():
            self._calls = calls = calls_of(job, loop)
            self.resolution = calls.resolution
        self.timer, self.timer_is_wall = calls.timer, calls.is_wall
        self.path, self.device, self.counts = calls.path, calls.device, job.counts
        self._gpu = calls.gpu if isinstance(calls, DeviceCalls) else None
        self.result: object = None  # of the latest call, if `keeps_result`
        self._keeps_result = keeps_result
        self._opening = Opening(calls, job)
        self._peaks: list[float] | None = [] if memory else None
        if not calls.device:
            self.memory, self.can_profile = "traced", True

    def warm_up(self, times: int) -> None:
        super().warm_up(times)
        if self._peaks is not None:
            self._peaks = [self.peak(1) for _ in range(MEMORY_CALLS)]

    def peak(self, loops: int) -> int:
        with as_input_error():
            return Probes(self._calls).peak(loops)

    def watch_size(self) -> None:
        self._opening.size = ResidentSize(trims=True)

    def resident(self, loops: int) -> Reading | None:
        if size := self._opening.size:
            with size.watched():
                self._calls.watched(loops, nullcontext, singly=False)
        return size.reading if size else None

    def profile(self, dose: Dose) -> list[dict[str, Any]]:
        return Probes(self._calls).profile(dose.calls)

    def batch(self, loops: int) -> float:
        return self._batch(loops)[0]

    def trial(self) -> Trial:
        """From the first trial on there is a meter, so only in a comparison."""
        self._warmup += 1
        if self.timer_is_wall:
            self._calls.meter = Meter([child.pid for child in sensors.descendants()])
        seconds, result = self._batch(1)
        self.single_calls.append(seconds)
        return Trial(self._sample(seconds, 1), result)

    def sample(self) -> Sample:
        seconds = self._tested_batch() if self.test_output else self.batch(self.loops)
        seconds += self._calls.collect_garbage()
        return self._sample(self._per_call(seconds, self.loops), self.loops)

    def extras(self) -> dict[str, Extra]:
        return {} if self._peaks is None else {"memory": Extra("B", self._peaks)}

    def method(self) -> dict[str, Any]:
        return super().method() | self._calls.method()

    def clock(self, cores: Sequence[int]) -> sensors.Clock | None:
        return self._gpu.nvml if self._gpu else super().clock(cores)

    def load(self, cores: Sequence[int], backends: Iterable[int | str]) -> sensors.Load | None:
        return GpuLoad(self._gpu) if self._gpu else super().load(cores, backends)

    def _prepared(self, prepare: Callable[[], Function]) -> Function:
        self._called = self._function  # which frees the earlier arguments
        function = prepare()
        if self.test_output:
            self._called = function
        return function

    def _tested_batch(self) -> float:
        """It pauses after any one of its calls, and only then draws whether that is tested.

        So nothing that a call can see tells it from the others, and no output is kept or copied.
        """
        assert self.test_output
        is_graph = self.path == "device"  # whose calls are all alike, and captured by their number
        first = self.loops if is_graph else _lots.randint(1, self.loops)
        seconds, output = self._batch(first)
        self._turns += 1
        is_right_so_far = {*self.verdicts} <= {ACCEPTED}
        if _lots.random() * self._turns < _PICKS and is_right_so_far:
            began = time.monotonic()
            arguments = self._called.args if isinstance(self._called, partial) else ()
            self.verdicts = [*self.verdicts, self.test_output(output, arguments)]
            self.testing_seconds += time.monotonic() - began
        del output
        return seconds + (self.batch(self.loops - first) if first < self.loops else 0)

    def _sample(self, wall: float, loops: int) -> Sample:
        meter = self._calls.meter
        return Sample(wall, **(meter.take(loops) if meter else {}), calls=loops)

    def _batch(self, loops: int) -> tuple[float, object]:
        self.result = None
        with as_input_error():
            seconds, result = self._opening.batch(loops)
        self.first_call = self._opening.first_call
        self.resolution = self._calls.resolution  # it is coarser once a device is in use
        self.result = result if self._keeps_result else None
        return seconds, result


@contextmanager
def as_input_error() -> Iterator[None]:
    try:
        yield
    except CannotTime as error:
        raise InputError(str(error)) from None
