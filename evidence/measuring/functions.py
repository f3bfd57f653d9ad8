"""Timing Python callables."""

import inspect
import math
import time
from abc import abstractmethod
from collections.abc import Callable
from itertools import repeat
from types import FunctionType
from typing import Any

from evidence.measuring.workload import Failure, Workload
from evidence_verify.format.errors import InputError

Function = Callable[[], object]
Timer = Callable[[], float]

BATCH_SECONDS = 0.0005  # short batches leave most pairs untouched by an interruption
BATCH_TICKS = 1000
_CALIBRATION_SECONDS = 10
_SLOW_SECONDS = 2
_WALL_SECONDS = 0.02
_FEWEST_TICKS = 20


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
        self._warmup = times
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

    def sample(self) -> float:
        seconds = self.batch(self.loops)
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
        # The interpreter tunes a call site for the function that it sees there. A shared loop would
        # favour one of the functions being compared, so each gets its own copy.
        self._loop = FunctionType(_loop.__code__.replace(), globals())

    def batch(self, loops: int) -> float:
        if self._prepare is None:
            return float(self._loop(self._function, self._read, loops))
        total = 0.0
        for _ in range(loops):
            self._prepare()
            total += self._loop(self._function, self._read, 1)
        return total


def _prepared(timed: float, wall: float, resolution: float) -> bool:
    return wall > max(_WALL_SECONDS, 100 * timed) and timed >= _FEWEST_TICKS * resolution


def _loop(function: Function, read: Timer, loops: int) -> float:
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
    return seconds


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
