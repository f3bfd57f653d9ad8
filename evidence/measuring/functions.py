"""Timing Python callables."""

import inspect
import math
import time
from abc import abstractmethod
from collections.abc import Callable
from itertools import pairwise, repeat
from types import FunctionType
from typing import Any

from evidence.measuring.workload import Failure, Sample, Trial, Workload
from evidence.system.thread_time import Stamp, ThreadTime, let_threads_settle
from evidence_verify.format.errors import InputError

Function = Callable[[], object]
Timer = Callable[[], float]

BATCH_SECONDS = 0.0005  # short batches leave most pairs untouched by an interruption
BATCH_TICKS = 1000
_CALIBRATION_SECONDS = 10
_SLOW_SECONDS = 2
_WALL_SECONDS = 0.02
_FEWEST_TICKS = 20
_WALL_TIMERS = (time.perf_counter, time.monotonic, time.time)
_HELP_SHARE = 0.005  # of a thread's CPU time, that other threads may use and still be called idle
_HELP_SECONDS = 0.0002  # likewise, for the time between reading one CPU clock and the other


class Batched(Workload):
    """Work that is timed in batches of calls, long enough for the timer."""

    resolution = 0.0

    def __init__(self, function: Function) -> None:
        if not callable(function):
            raise InputError(f"{function!r:.60} is not callable: pass the function, not its result")
        self._function = function
        self._warmup = 0

    @abstractmethod
    def batch(self, loops: int) -> float:
        """Seconds for this many calls."""

    def warm_up(self, times: int, like: Workload | None) -> None:
        self._warmup += times
        for _ in range(times):
            self.batch(1)
        target = max(BATCH_SECONDS, BATCH_TICKS * self.resolution)
        loops, deadline = 1, time.monotonic() + _CALIBRATION_SECONDS
        # One slow call, such as the first, must not pass for the speed of all.
        while time.monotonic() < deadline:
            began, seconds = time.monotonic(), self.batch(loops)
            if seconds >= _SLOW_SECONDS or (seconds >= target and self.batch(loops) >= target):
                break
            if _prepared(seconds, time.monotonic() - began, self.resolution):
                break  # untimed preparation takes nearly all the time
            loops *= 2
        # Equal batches share their fixed costs equally.
        self.loops = like.loops if like and like.loops / 4 < loops < like.loops * 4 else loops

    def sample(self) -> Sample:
        return Sample(self._per_call(self.batch(self.loops)))

    def _per_call(self, seconds: float) -> float:
        if not 0 < seconds < math.inf:
            raise Failure(f"the timer gave {seconds} s for {self.loops} calls")
        return seconds / self.loops

    def method(self) -> dict[str, Any]:
        return {"function": _name(self._function), "loops": self.loops, "warmup": self._warmup}


class Timed(Batched):
    path = "in process"

    def __init__(self, function: Function, timer: Timer, prepare: Function | None) -> None:
        super().__init__(function)
        if not callable(timer):
            raise InputError("timer must be a function that returns seconds, or a CudaTimer")
        self.timer, self.resolution = _name(timer), _resolution(timer)
        self._read, self._prepare = timer, prepare
        self.timer_is_wall = timer in _WALL_TIMERS
        self._meter: _Meter | None = None  # from the first trial on, so only in a comparison
        # The interpreter tunes a call site for the function that it sees there. A shared loop would
        # favour one of the functions being compared, so each gets its own copy.
        self._loop = FunctionType(_loop.__code__.replace(), globals())

    def batch(self, loops: int) -> float:
        return self._batch(loops)[0]

    def trial(self) -> Trial:
        self._warmup += 1
        self._meter = _Meter() if self.timer_is_wall else None
        seconds, result = self._batch(1)
        return Trial(self._meter.take(seconds, 1) if self._meter else Sample(seconds), result)

    def sample(self) -> Sample:
        wall = self._per_call(self.batch(self.loops))
        return self._meter.take(wall, self.loops) if self._meter else Sample(wall)

    def _batch(self, loops: int) -> tuple[float, object]:
        """The seconds, and the last call's result."""
        total, result, meter = 0.0, None, self._meter
        for calls in repeat(1, loops) if self._prepare else [loops]:
            result = None  # freed before the next call, and outside its time
            if self._prepare:
                self._prepare()
            before = meter.clocks.read() if meter else None
            seconds, result = self._loop(self._function, self._read, calls)
            if meter and before:
                meter.add(before, seconds, meter.clocks.read())
            total += seconds
        return total, result


class _Meter:
    """Own time and CPU time, from stamps that stand just outside the wall timer's readings."""

    def __init__(self) -> None:
        let_threads_settle()
        self.clocks = ThreadTime()
        stamps = [self.clocks.read() for _ in range(9)]
        self._overhead = min(b.thread - a.thread for a, b in pairwise(stamps))
        self._told = stamps[0].own is not None
        self._own = self._cpu = 0.0  # of the batch
        self._thread = self._helpers = 0.0  # of all batches: others' time shows only in ticks

    def add(self, before: Stamp, seconds: float, after: Stamp) -> None:
        if before.own is not None and after.own is not None:
            # A wait between a stamp and the timer is in neither of these.
            self._own += min(seconds, after.own - before.own)
        thread = after.thread - before.thread
        children = after.ended_children - before.ended_children
        if children or after.sleeps > before.sleeps:  # else it did not wait for any child
            children += after.live_children - before.live_children
        helpers = after.process - before.process - thread + max(children, 0)
        self._cpu += max(thread + helpers - self._overhead, min(seconds, self._overhead))
        self._thread, self._helpers = self._thread + thread, self._helpers + helpers

    def take(self, wall: float, loops: int) -> Sample:
        own, cpu, self._own, self._cpu = self._own / loops, self._cpu / loops, 0.0, 0.0
        alone = self._helpers <= _HELP_SECONDS + _HELP_SHARE * self._thread
        # A CPU clock that moves in ticks may not have moved at all.
        return Sample(wall, own if self._told else None, cpu or wall, alone and self._told)


def _prepared(timed: float, wall: float, resolution: float) -> bool:
    return wall > max(_WALL_SECONDS, 100 * timed) and timed >= _FEWEST_TICKS * resolution


def _loop(function: Function, read: Timer, loops: int) -> tuple[float, object]:
    calls = repeat(None, loops - 1)
    start = read()
    for _ in calls:
        function()
    result = function()
    seconds = read() - start
    if inspect.iscoroutine(result):
        result.close()
    if inspect.iscoroutine(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise InputError(
            f"the function returns a {type(result).__name__}, so calling it does none of its work: "
            "wrap it in asyncio.run(...) or list(...)"
        )
    return float(seconds), result


def _resolution(read: Timer) -> float:
    """The timer's smallest step, or 0 for one that moves only with the work."""
    steps: list[float] = []
    last, deadline = read(), time.monotonic() + 0.05
    while len(steps) < 5 and time.monotonic() < deadline:
        if (now := read()) > last:
            steps.append(now - last)
        last = now
    if isinstance(last, int) and last:
        raise InputError("timer must return seconds as a float, as time.perf_counter does")
    return min(steps, default=0.0)


def _name(function: object) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))
