"""The `benchmark` fixture, as suites for pytest-benchmark and pytest-codspeed expect it."""

import dis
import inspect
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from types import FrameType
from typing import Any

import pytest

from .calls import Counts, EventLoop, Function, Job, Timer
from .discovery import options_of
from .preparation import arguments_needed
from .stats import Metadata
from .turns import Timing, undisturbed

MARKER = "evidence(fail_if_slower): this benchmark's own limit in `evidence compare --pytest`."
# pytest-benchmark's defaults, for a test that reads `stats.options`.
_OPTIONS = {
    "min_rounds": 5, "max_time": 1.0, "min_time": 5e-6, "precision": None, "confidence": None,
    "warmup": False,
}  # fmt: skip


Runner = Callable[[Job], Timing]


class Benchmark:
    """Without `run`, it calls the function once and untimed, as under --benchmark-disable."""

    def __init__(self, test: pytest.Item, run: Runner | None) -> None:
        self.enabled, self.disabled = run is not None, run is None
        self.options = options_of(test)
        case = getattr(test, "callspec", None)
        self.name, self.fullname, self.group = test.name, test.nodeid, self.options.get("group")
        self.param, self.params = (getattr(case, part, None) for part in ("id", "params"))
        self.extra_info: dict[str, object] = {}
        self.stats: Metadata | None = None
        self.has_error, self.skipped, self.cprofile_stats = False, False, None
        self._run, self._used = run, False
        self.timer: Timer = self.options.get("timer", time.perf_counter)
        no_gc = test.config.getoption("benchmark_disable_gc", False)
        self._no_gc = self.options.get("disable_gc", no_gc)
        self._is_codspeed = test.config.getoption("codspeed", False)

    def __call__(
        self, function_to_benchmark: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        target = function_to_benchmark
        result = self._time(Job(target, _bound(target, args, kwargs), self.timer))
        return _as_awaited(result, sys._getframe(1))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[..., Any] | None = None,
        teardown: Callable[..., object] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        counts = Counts(rounds, iterations, warmup_rounds)
        for what, count, least in zip(Counts._fields, counts, (1, 1, 0), strict=True):
            if not isinstance(count, int) or count < least:
                raise ValueError(f"{what} is a whole number, and at least {least}")
        if setup and iterations > 1:
            raise ValueError("a setup comes before every call, so iterations must be 1")
        latest = [args, kwargs or {}]
        if setup and (self._is_codspeed or arguments_needed(setup)):  # pytest-codspeed passes them
            setup = _bound(setup, *latest)

        def prepare() -> Function:
            if setup and (made := setup()):
                if args or kwargs:
                    raise TypeError("setup returns the arguments, so leave out args and kwargs")
                latest[:] = made
            return _bound(target, *latest)

        finish = teardown and (lambda: _bound(teardown, *latest)())
        job = Job(target, _bound(target, *latest), self.timer, prepare, finish, counts)
        result = self._time(job)
        # pytest-benchmark makes one more call here, and tests count them.
        if iterations > 1 and self.enabled:
            result = _once(job)
        return _as_awaited(result, sys._getframe(1))

    def _time(self, job: Job) -> Any:
        if self._used:
            raise RuntimeError("a test can use the benchmark fixture only once: split the test")
        self._used = True
        if self._run is None:
            return _once(job)
        with undisturbed(no_gc=bool(self._no_gc)):
            result, seconds, iterations = self._run(job)
        options = {key: self.options.get(key, usual) for key, usual in _OPTIONS.items()}
        options |= {"disable_gc": self._no_gc, "timer": self.timer}
        self.stats = Metadata(self, seconds, iterations, options) if seconds else None
        return result


def _once(job: Job) -> Any:
    with closing(EventLoop()) as loop:
        function = job.prepare() if job.prepare else job.function
        result = loop.result_of(function())
        if job.finish:
            loop.result_of(job.finish())
    return result


def _bound(target: Any, args: Any, kwargs: Any) -> Function:
    function: Function = partial(target, *args, **kwargs) if args or kwargs else target
    return function


def _as_awaited(result: object, caller: FrameType) -> object:
    """The other plugins return the coroutine of an async function, so their tests await that."""
    following = (one for one in dis.get_instructions(caller.f_code) if one.offset > caller.f_lasti)
    if next(following).opname != "GET_AWAITABLE" or inspect.isawaitable(result):
        return result

    async def awaited() -> object:
        return result

    return awaited()
