"""The first call of a function, and how much of its time any first call may take."""

import gc
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import NamedTuple

from . import results
from .backlog import Kernels
from .calls import WALL_TIMERS, Calls, Job
from .resident_size import ResidentSize
from .thread_time import ThreadTime

COLD_SECONDS = 200e-6  # for the processor's caches, and the interpreter's
_PAGE_SECONDS = 30e-6  # for each new page of code or memory; a virtual machine is that slow
_DISK_PAGES = 100  # that a read from the disk counts as
# Every import or compilation goes through one of these functions, and there are no public hooks.
_LOADERS = (
    "importlib._bootstrap:_find_and_load",
    "re._compiler:compile",
    "sre_compile:compile",
    "numba.core.dispatcher:_DispatcherBase._compile_for_args",
    "torch._dynamo.convert_frame:_compile",
)


class FirstCall(NamedTuple):
    """`aside` of its `seconds` went into imports, compilers, collections and waits for a core.

    `cold` is an upper estimate of what empty caches may have cost it, and infinite if it may have
    compiled or loaded a device's kernels.
    """

    seconds: float
    aside: float = 0.0
    cold: float = COLD_SECONDS
    calls: int = 1  # more where a test has fixed several calls to a span, so that none is alone
    lazy: str = ""  # the type of a part of its result that is yet to be computed


class Opening:
    """Runs batches of calls, and watches the very first call, whose result goes to `seen`."""

    def __init__(
        self, calls: Calls, job: Job, seen: Callable[[object], None] = lambda _: None
    ) -> None:
        self.first_call: FirstCall | None = None
        self.size: ResidentSize | None = None  # which it starts to watch, if there is one
        self._calls, self._seen, self._is_wall = calls, seen, job.timer in WALL_TIMERS
        self._is_prepared = job.prepare is not None
        self._span = job.counts.iterations if job.counts else 1

    def batch(self, loops: int) -> tuple[float, object]:
        if self.first_call:
            return self._calls.batch(loops)
        with self.size.watched() if self.size else nullcontext():
            self.first_call, result = self._first()
        self._seen(result)
        if self.size:
            self.size.forget_peak()  # of what was done with the result
        if loops == self._span:
            return self.first_call.seconds, result
        del result
        seconds, result = self._calls.batch(loops - self._span)
        return self.first_call.seconds + seconds, result

    def _first(self) -> tuple[FirstCall, object]:
        kernels, asides, before = Kernels(), _Asides(), _pages()
        with asides.counted():
            began = time.perf_counter()
            seconds, result = self._calls.batch(self._span)
            untimed = time.perf_counter() - began - seconds - self._calls.idle_seconds
        pages = max(now - then for now, then in zip(_pages(), before, strict=True))
        cold = math.inf if kernels.may_be_new() else COLD_SECONDS + pages * _PAGE_SECONDS
        # What we import around the call is no excuse for it. A preparation may take any time.
        aside = asides.seconds if self._is_prepared else max(asides.seconds - untimed, 0.0)
        aside = min(aside, seconds) if self._is_wall else 0.0
        return FirstCall(seconds, aside, cold, self._span, results.lazy_part(result)), result


class _Asides:
    def __init__(self) -> None:
        self.seconds, self._depth, self._clocks = 0.0, 0, ThreadTime()

    @contextmanager
    def counted(self) -> Iterator[None]:
        with ExitStack() as stack:
            for loader in _LOADERS:
                module, _, path = loader.partition(":")
                within, _, name = path.rpartition(".")
                owner = sys.modules.get(module)
                owner = getattr(owner, within, None) if within else owner
                if function := getattr(owner, name, None):
                    setattr(owner, name, self._marked(function))
                    stack.callback(setattr, owner, name, function)
            waited = time.perf_counter() - self._own()
            gc.callbacks.append(self._mark)
            stack.callback(gc.callbacks.remove, self._mark)
            yield
            self.seconds += max(time.perf_counter() - self._own() - waited, 0)

    def _marked(self, function: Callable[..., object]) -> Callable[..., object]:
        def marked(*arguments: object, **keywords: object) -> object:
            self._mark("start")
            try:
                return function(*arguments, **keywords)
            finally:
                self._mark("stop")

        return marked

    def _mark(self, phase: str, _: object = None) -> None:
        """Loaders and collections lie within each other, and only the outermost counts."""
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
