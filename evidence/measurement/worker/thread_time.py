"""Where a thread's time goes: running, waiting for a core, asleep, or in others that help it."""

import glob
import os
import sys
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

SCHEDSTAT = "/proc/thread-self/schedstat"
_GLANCE_SECONDS = 0.01
_SETTLING_SECONDS = 0.3
_HELP_SHARE = 0.005  # of a thread's CPU time, that other threads may use and still be called idle
_HELP_SECONDS = 0.0002  # likewise, for the time between reading one CPU clock and the other


class Stamp(NamedTuple):
    """Running totals, in seconds but for `sleeps`."""

    own: float | None  # wall time less this thread's waits for a core; None if it is not told
    thread: float
    process: float
    ended_children: float
    live_children: float
    sleeps: int


class ThreadTime:
    """For the thread that makes it, and the child processes that have these ids."""

    def __init__(self, children: Sequence[int] = ()) -> None:
        self._file: int | None = None
        self.children = list(children)
        if sys.platform == "linux":
            with suppress(OSError):
                file = os.open(SCHEDSTAT, os.O_RDONLY)
                weakref.finalize(self, os.close, file)
                # A kernel that keeps no such statistics shows zeros.
                self._file = file if any(map(int, os.pread(file, 128, 0).split())) else None

    def read(self) -> Stamp:
        children = _ended_children_cpu(), sum(map(process_cpu, self.children))
        # Reading a CPU clock often ends the thread's turn on the core. So that the wait and the
        # clocks are of one moment, read until no wait came in between.
        waited, before = self.waited(), -1
        while waited != before:
            thread, process, wall = time.thread_time(), time.process_time(), time.perf_counter()
            before, waited = waited, self.waited()
        own = None if self._file is None else wall - waited / 1e9
        return Stamp(own, thread, process, *children, _sleeps())

    def waited(self) -> int:
        """Nanoseconds so far, for a core."""
        return 0 if self._file is None else int(os.pread(self._file, 128, 0).split()[1])


class Meter:
    """Own time and CPU time, from stamps that stand just outside the wall timer's readings."""

    def __init__(self, children: Sequence[int]) -> None:
        let_threads_settle()
        self.clocks = ThreadTime(children)
        stamps = [self.clocks.read() for _ in range(9)]
        self._overhead = min(b.thread - a.thread for a, b in pairwise(stamps))
        self._told = stamps[0].own is not None
        self._own = self._cpu = self._ran = 0.0  # of the batch
        self._slept = False
        self._thread = self._helpers = 0.0  # of all batches: others' time shows only in ticks

    def add(self, before: Stamp, seconds: float, after: Stamp) -> None:
        if before.own is not None and after.own is not None:
            # A wait between a stamp and the timer is in neither of these.
            self._own += min(seconds, after.own - before.own)
        thread = after.thread - before.thread
        children = after.ended_children - before.ended_children
        self._slept |= after.sleeps > before.sleeps
        self._ran += max(thread - self._overhead, 0)
        if children or after.sleeps > before.sleeps:  # else it did not wait for any child
            children += after.live_children - before.live_children
        helpers = after.process - before.process - thread + max(children, 0)
        self._cpu += max(thread + helpers - self._overhead, min(seconds, self._overhead))
        self._thread, self._helpers = self._thread + thread, self._helpers + helpers

    def take(self, loops: int) -> dict[str, Any]:
        """The fields of a `Sample`, for one call of the batch that has just ended."""
        if self._slept and self._is_alone():  # it may have waited for a child that is new
            new = {*descendants(os.getpid())} - {*self.clocks.children}
            self.clocks.children += new
            used = sum(map(process_cpu, new))
            self._cpu, self._helpers = self._cpu + used, self._helpers + used
        clocks = {
            "own": self._own / loops if self._told else None,
            "cpu": self._cpu / loops,
            "ran": self._ran / loops,
            "alone": self._is_alone() and self._told,
            "slept": self._slept,
        }
        self._own = self._cpu = self._ran = 0.0
        self._slept = False
        return clocks

    def _is_alone(self) -> bool:
        return self._helpers <= _HELP_SECONDS + _HELP_SHARE * self._thread


def descendants(pid: int) -> Iterator[int]:
    """As far as Linux tells. It is quick, unlike a search of all processes."""
    for file in glob.glob(f"/proc/{pid}/task/*/children"):
        with suppress(OSError), open(file) as listed:
            for child in map(int, listed.read().split()):
                yield child
                yield from descendants(child)


def let_threads_settle() -> None:
    """A library's pool of threads may spin for a while after its last work. Wait for that."""
    with suppress(OSError):
        if len(os.listdir("/proc/self/task")) == 1:
            return
    deadline = time.monotonic() + _SETTLING_SECONDS
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(_GLANCE_SECONDS)
        if time.process_time() - before < _GLANCE_SECONDS / 10:
            return


def may_have_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:  # this system cannot ask without ending a wait
        pass
    return True


def process_cpu(pid: int) -> float:
    if sys.platform != "linux":
        with suppress(Exception):  # a worker may lack psutil, and the process may have gone
            import psutil

            return float(sum(psutil.Process(pid).cpu_times()[:2]))
        return 0.0
    try:
        return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) would give
    except OSError:
        return 0.0


def _ended_children_cpu() -> float:
    if sys.platform == "win32":
        return 0.0
    import resource

    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _sleeps() -> int:
    if sys.platform != "linux":
        return time.perf_counter_ns()  # not told, so always seem to have slept
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
