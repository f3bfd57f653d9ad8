"""Where a thread's time goes: running, waiting for a core, asleep, or in others that help it."""

import os
import sys
import time
import weakref
from contextlib import suppress
from typing import NamedTuple

from evidence.system import sensors

SCHEDSTAT = "/proc/thread-self/schedstat"
_GLANCE_SECONDS = 0.01
_SETTLING_SECONDS = 0.3


class Stamp(NamedTuple):
    """Running totals, in seconds but for `sleeps`."""

    own: float | None  # wall time less this thread's waits for a core; None if it is not told
    thread: float
    process: float
    ended_children: float
    live_children: float
    sleeps: int


class ThreadTime:
    """For the thread that makes it, and the child processes that exist by then."""

    def __init__(self) -> None:
        self._file: int | None = None
        self._children = [child.pid for child in sensors.descendants()]
        if sys.platform == "linux":
            with suppress(OSError):
                file = os.open(SCHEDSTAT, os.O_RDONLY)
                weakref.finalize(self, os.close, file)
                # A kernel that keeps no such statistics shows zeros.
                self._file = file if any(map(int, os.pread(file, 128, 0).split())) else None

    def read(self) -> Stamp:
        children = sensors.ended_children_cpu(), sum(map(_process_cpu, self._children))
        # Reading a CPU clock often ends the thread's turn on the core. So that the wait and the
        # clocks are of one moment, read until no wait came in between.
        waited, before = self._waited(), -1
        while waited != before:
            thread, process, wall = time.thread_time(), time.process_time(), time.perf_counter()
            before, waited = waited, self._waited()
        own = None if self._file is None else wall - waited / 1e9
        return Stamp(own, thread, process, *children, _sleeps())

    def _waited(self) -> int:
        return 0 if self._file is None else int(os.pread(self._file, 128, 0).split()[1])


def let_threads_settle() -> None:
    """A library's pool of threads may spin for a while after its last work. Wait for that."""
    deadline = time.monotonic() + _SETTLING_SECONDS
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(_GLANCE_SECONDS)
        if time.process_time() - before < _GLANCE_SECONDS / 10:
            return


def _process_cpu(pid: int) -> float:
    if sys.platform != "linux":
        return sensors.cpu_seconds(pid)
    try:
        return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) would give
    except OSError:
        return 0.0


def _sleeps() -> int:
    if sys.platform != "linux":
        return time.perf_counter_ns()  # not told, so always seem to have slept
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
