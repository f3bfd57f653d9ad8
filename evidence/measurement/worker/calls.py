"""Timing a batch of calls: of a plain function or a coroutine function, prepared or not."""

import gc
import inspect
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from . import results
from .backlog import Backlog, Scheduled
from .thread_time import Meter

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Function = Callable[[], object]
Timer = Callable[[], float]
WALL_TIMERS = (time.perf_counter, time.monotonic, time.time)


class CannotTime(Exception):
    """The caller's function is of a kind that has no time. The message has the remedy."""


class EventLoop:
    """One for all of a measurement, since connections and locks belong to their loop."""

    def __init__(self) -> None:
        self._loop: AbstractEventLoop | None = None

    def result_of(self, value: Any) -> Any:
        """What a coroutine returns. Any other value is its own result."""
        if not inspect.iscoroutine(value):
            return value
        import asyncio

        try:
            running = asyncio.get_running_loop()
        except RuntimeError:
            running = None
        if running is None:
            self._loop = self._loop or asyncio.new_event_loop()
            return self._loop.run_until_complete(value)
        from . import running_loop

        if not running_loop.can_step(running):
            value.close()
            raise CannotTime(
                "the event loop that is running here is not asyncio's own, and cannot run an async "
                "function for plain code: measure through `await asyncio.to_thread(...)`"
            )
        return running_loop.result_of(value, running)

    def close(self) -> None:
        if loop := self._loop:
            import asyncio

            self._loop = None
            for task in (left := asyncio.all_tasks(loop)):
                task.cancel()
            if left:
                loop.run_until_complete(asyncio.wait(left))
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()


class Counts(NamedTuple):
    """What `benchmark.pedantic` fixes. The function is called exactly this often."""

    rounds: int
    iterations: int
    warmup_rounds: int


@runtime_checkable
class DeviceTimer(Protocol):
    """A timer that has to make the calls itself."""

    def calls(self, job: "Job", loop: EventLoop) -> "Calls": ...


@dataclass(frozen=True)
class Job:
    """What is to be timed.

    `prepare` comes before each timed span, and returns what is to be called within it. A span is
    then at most `span` calls, or as many `iterations` as `counts` says. `finish` comes after it.
    """

    target: Callable[..., object]
    function: Function  # the target, with its arguments
    timer: Timer | DeviceTimer = time.perf_counter
    prepare: Callable[[], Function] | None = None
    finish: Function | None = None
    counts: Counts | None = None
    span: int = 1
    is_elsewhere: bool = False  # its work is done in another process


def calls_of(job: Job, loop: EventLoop) -> "Calls":
    if isinstance(job.timer, DeviceTimer):
        return job.timer.calls(job, loop)
    if not callable(job.timer):
        raise CannotTime("timer must be a function that returns seconds, or a CudaTimer")
    return Calls(job, loop)


class Calls:
    """A call ends when the work that it started does."""

    path = "in process"
    device: dict[str, str] | None = None

    def __init__(self, job: Job, loop: EventLoop) -> None:
        self.meter: Meter | None = None
        self._has_collected = False  # the garbage collector has run within a metered span
        self.timer, self.is_wall = name_of(job.timer), job.timer in WALL_TIMERS
        self._read = job.timer if callable(job.timer) else time.perf_counter
        self._function, self._events = job.function, loop
        self._backlog = Backlog() if self.is_wall else None
        self._prepare, self._finish = job.prepare, job.finish
        self._span = job.counts.iterations if job.counts else job.span
        self._is_async: bool | None = None  # until the first call
        self._is_pending = False  # its results need a wait
        self._kind: type = type(None)  # of the latest result
        # The interpreter tunes a call site for the function that it sees there. A shared loop would
        # favour one of the functions being compared, so each gets its own copy.
        self._loop, self._async_loop = (
            FunctionType(loop.__code__.replace(), globals()) for loop in (_loop, _async_loop)
        )

    @cached_property
    def _tick(self) -> float:
        return resolution(self._read)

    @property
    def resolution(self) -> float:
        return max(self._tick, self._backlog.resolution if self._backlog else 0)

    @property
    def idle_seconds(self) -> float:
        """That it has spent so far in watching other threads, to no call's account."""
        return self._backlog.threads.idle_seconds if self._backlog else 0.0

    def method(self) -> dict[str, Any]:
        return {}

    def batch(self, loops: int) -> tuple[float, object]:
        """The seconds, and the last call's result."""
        total, result, function = 0.0, None, self._function
        span = self._span if self._prepare else loops
        if not self._prepare and self._backlog and self._backlog.threads.are_left_working:
            span = 1  # or the work of several calls would overlap
        for done in range(0, loops, span):
            result = None  # freed before the next call, and outside its time
            if self._prepare:
                function = self._prepare()
            try:
                seconds, result = self._metered(function, min(span, loops - done))
            except results.Endless:
                raise CannotTime(
                    "the function returns before its work is done, and that could not be waited "
                    "for: wait for it in the function, or await it in an async function"
                ) from None
            total += seconds
            if self._finish:
                self._events.result_of(self._finish())
        return total, result

    def _metered(self, function: Function, calls: int) -> tuple[float, object]:
        meter, backlog = self.meter, self._backlog
        if backlog:
            backlog.clear(calls)
        collections = gc.get_stats() if meter else None
        before = meter.clocks.read() if meter else None
        seconds, result = self._timed(function, calls)
        after = meter.clocks.read() if meter else None
        if late := self._wait_for(result) + (backlog.seconds() if backlog else 0):
            seconds, after = seconds + late, meter.clocks.read() if meter else None
        if meter and before and after:
            meter.add(before, seconds, after)
            self._has_collected |= collections != gc.get_stats()
        return seconds, result

    def _wait_for(self, result: object) -> float:
        """The seconds for a result of a new kind. Later ones are waited for within the loop."""
        if type(result) is self._kind:
            return 0.0
        self._kind = type(result)
        if results.is_lazy(result):
            raise CannotTime(
                f"the function returns a lazy {results.lazy_part(result)}, so calling it does none "
                "of its work: wrap it in list(...), or in a function that runs through it"
            )
        if self._is_pending or not results.is_pending(result):
            return 0.0
        self._is_pending = True
        return self._timed(partial(_given if self._is_async else _same, result), 1)[0]

    def collect_garbage(self) -> float:
        """The seconds for the young garbage of the latest batch, which the other side would pay.

        Only if that batch set off collections itself. Otherwise these would stand in for the
        automatic ones, and so keep off the full collections that those lead to.
        """
        if not (self.meter and self._has_collected):
            return 0.0
        self._has_collected, before = False, self.meter.clocks.read()
        seconds, _ = _loop(partial(gc.collect, 1), self._read, 1)
        self.meter.add(before, seconds, self.meter.clocks.read())
        return seconds

    def watched(
        self, loops: int, watch: Callable[[], AbstractContextManager[object]], *, singly: bool
    ) -> object:
        """As `batch`, but for no clock. Each span is within a `watch`, or each call `singly`."""
        result, meter, self.meter = None, self.meter, None
        span = self._span if self._prepare else loops
        try:
            for done in range(0, loops, span):
                function = self._prepare() if self._prepare else self._function
                calls = min(span, loops - done)
                for size in [1] * calls if singly else [calls]:
                    result = None
                    with watch():
                        result = self._metered(function, size)[1]
                if self._finish:
                    self._events.result_of(self._finish())
        finally:
            self.meter = meter
        return result

    def _timed(self, function: Function, calls: int) -> tuple[float, object]:
        seconds, result = 0.0, None
        if self._is_pending:
            function = partial(_awaited if self._is_async else _finished, function)
        if self._is_async is None:  # a lambda may return a coroutine, so only a call can tell
            seconds, result = self._loop(function, self._read, 1)
            self._is_async = inspect.iscoroutine(result)
            if self._is_async:
                first = self._async_loop(partial(_same, result), self._read, 1)
                try:
                    awaiting, result = self._events.result_of(first)
                except CannotTime:
                    result.close()
                    raise
                seconds += awaiting
            if not (calls := calls - 1):
                return seconds, result
        if self._is_async:
            more, result = self._events.result_of(self._async_loop(function, self._read, calls))
        else:
            more, result = self._loop(function, self._read, calls)
        return seconds + more, result


def _same(value: object) -> object:
    return value


async def _given(value: object) -> object:
    return value


def _finished(function: Function) -> object:
    return results.finished(function())


async def _awaited(function: Callable[[], Any]) -> object:
    result = await function()
    for future in results.awaitables(result):
        await future
    return results.finished(result)


def _loop(function: Function, read: Timer, loops: int) -> tuple[float, object]:
    calls = repeat(None, loops - 1)
    start = read()
    for _ in calls:
        function()
    result = function()
    return float(read() - start), result


async def _async_loop(function: Callable[[], Any], read: Timer, loops: int) -> tuple[float, object]:
    calls, earlier = repeat(None, loops - 1), Scheduled()
    start = read()
    for _ in calls:
        await function()
    result = await function()
    end = read()
    if await earlier.new_work_ended():
        end = read()
    return float(end - start), result


def resolution(read: Timer) -> float:
    """The timer's smallest step, or 0 for one that moves only with the work."""
    steps: list[float] = []
    last, deadline = read(), time.monotonic() + 0.05
    while len(steps) < 5 and time.monotonic() < deadline:
        if (now := read()) > last:
            steps.append(now - last)
        last = now
    if isinstance(last, int) and last:
        raise CannotTime("timer must return seconds as a float, as time.perf_counter does")
    return min(steps, default=0.0)


def name_of(function: object) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__qualname__", type(function).__qualname__))
