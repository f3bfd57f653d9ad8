"""The first call of a function, and how much of its time any first call may take."""

import gc
import importlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from .calls import WALL_TIMERS, Calls, Job
from .thread_time import ThreadTime

_COLD_SECONDS = 200e-6  # for the processor's caches, and the interpreter's
_PAGE_SECONDS = 30e-6  # for each new page of code or memory; a virtual machine is that slow
_DISK_PAGES = 100  # that a read from the disk counts as


class FirstCall(NamedTuple):
    """`aside` of its `seconds` went into imports, collections and waits for a core.

    `cold` is an upper estimate of what empty caches and compilers may have cost it.
    """

    seconds: float
    aside: float = 0.0
    cold: float = _COLD_SECONDS
    calls: int = 1  # more where a test has fixed several calls to a span, so that none is alone


class Opening:
    """Runs batches of calls, and watches the very first call, whose result goes to `seen`."""

    def __init__(
        self, calls: Calls, job: Job, seen: Callable[[object], None] = lambda _: None
    ) -> None:
        self.first_call: FirstCall | None = None
        self._calls, self._seen, self._is_wall = calls, seen, job.timer in WALL_TIMERS
        self._is_prepared = job.prepare is not None
        self._span = job.counts.iterations if job.counts else 1

    def batch(self, loops: int) -> tuple[float, object]:
        if self.first_call:
            return self._calls.batch(loops)
        self.first_call, result = self._first()
        self._seen(result)
        if loops == self._span:
            return self.first_call.seconds, result
        del result
        seconds, result = self._calls.batch(loops - self._span)
        return self.first_call.seconds + seconds, result

    def _first(self) -> tuple[FirstCall, object]:
        asides, before = _Asides(), _pages()
        with asides.counted():
            began = time.perf_counter()
            seconds, result = self._calls.batch(self._span)
            untimed = time.perf_counter() - began - seconds
        pages = max(now - then for now, then in zip(_pages(), before, strict=True))
        cold = math.inf if _is_compiled(result) else _COLD_SECONDS + pages * _PAGE_SECONDS
        if not self._is_wall:
            return FirstCall(seconds, 0.0, cold, self._span), result
        # What we import around the call is no excuse for it. A preparation may take any time.
        aside = asides.seconds if self._is_prepared else max(asides.seconds - untimed, 0.0)
        return FirstCall(seconds, min(aside, seconds), cold, self._span), result


class _Asides:
    def __init__(self) -> None:
        self.seconds, self._depth, self._clocks = 0.0, 0, ThreadTime()

    @contextmanager
    def counted(self) -> Iterator[None]:
        # Every import of a new module goes through this function, and there is no public hook.
        machinery: Any = getattr(importlib, "_bootstrap", None)
        load: Any = getattr(machinery, "_find_and_load", None)

        def timed_load(*arguments: object, **keywords: object) -> object:
            self._mark("start")
            try:
                return load(*arguments, **keywords)
            finally:
                self._mark("stop")

        if load:
            machinery._find_and_load = timed_load
        waited = time.perf_counter() - self._own()
        gc.callbacks.append(self._mark)
        try:
            yield
        finally:
            gc.callbacks.remove(self._mark)
            self.seconds += max(time.perf_counter() - self._own() - waited, 0)
            if load:
                machinery._find_and_load = load

    def _mark(self, phase: str, _: object = None) -> None:
        """Imports and collections lie within each other, and only the outermost counts."""
        self._depth += 1 if phase == "start" else -1
        if (phase, self._depth) == ("start", 1):
            self._began = self._own()
        elif not self._depth:
            self.seconds += self._own() - self._began

    def _own(self) -> float:
        return time.perf_counter() - self._clocks.waited() / 1e9


def _pages() -> tuple[int, int]:
    """Two running totals, since one fault can bring in many pages, and a page can be freed."""
    faults = resident = 0
    if sys.platform != "win32":
        import resource

        usage = resource.getrusage(resource.RUSAGE_SELF)
        faults = usage.ru_minflt + _DISK_PAGES * usage.ru_majflt
    with suppress(OSError), open("/proc/self/statm", "rb") as file:
        resident = int(file.read().split()[1])
    return faults, resident


def _is_compiled(result: object) -> bool:
    """The kernels behind an array of JAX or on a GPU are compiled or loaded at their first use."""
    for _ in range(4):
        if type(result) in (list, tuple, dict):
            container: Any = result
            result = next(iter(container.values() if type(result) is dict else container), None)
    library = str(type(result).__module__).partition(".")[0]
    return library in ("jax", "jaxlib") or (
        library == "torch" and getattr(result, "is_cuda", False)
    )
