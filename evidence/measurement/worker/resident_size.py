"""How far calls raise the resident size of this process and its children. Only Linux tells."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .thread_time import descendants

_SIZES = re.compile(rb"VmHWM:\s*(\d+) kB\s*VmRSS:\s*(\d+) kB")
_SLACK = 1 << 20  # bytes, by which the kernel's counts of one size can differ


class Reading(NamedTuple):
    """In bytes. `first` and `peak` are what calls have added to `start`.

    `first` is of the first call, and `peak` is also of those in the latest watch. The watches in
    between are left out, or else one chance event would pass for many.

    `child` is the peak of the largest child that has ended. It may be only a bound, since the
    system tells one peak for all children so far, and each starts with that of its parent.
    """

    start: int = 0
    first: int = 0
    peak: int = 0
    child: int = 0
    is_bound: bool = False


class ResidentSize:
    """With `trims`, free memory goes back to the system first, so that no call can hide in it."""

    def __init__(self, *, trims: bool) -> None:
        self._trims, self._start = trims, 0
        self._ended = 0, 0
        self._child = 0, False  # the best that is known of its children, and if that is a bound
        self._first: Reading | None = None
        self.reading: Reading | None = None

    @contextmanager
    def watched(self) -> Iterator[None]:
        if self._trims:
            _trim()
        self.forget_peak()
        self._start, self._ended = _sizes()[1], _ended_children()
        self.reading = self._first
        yield
        self.read()
        self._first = self._first or self.reading

    def forget_peak(self) -> None:
        for pid in _family():
            with suppress(OSError), open(f"/proc/{pid}/clear_refs", "w") as file:
                file.write("5")

    def read(self) -> Reading | None:
        """It takes in all that has happened since the latest watch began."""
        if not self._start:
            return None
        (faults, child), peak = _ended_children(), _sizes()[0]
        added = max(peak - self._start, 0)
        found = self.reading or Reading(self._start, first=added)
        is_exact = child > max(self._ended[1], peak + _SLACK)
        if faults > self._ended[0]:
            if is_exact or not self._child[0]:
                self._child = child, not is_exact
            found = found._replace(child=self._child[0], is_bound=self._child[1])
        self.reading = found._replace(peak=max(found.peak, added))
        return self.reading


def _family() -> list[int]:
    return [os.getpid(), *descendants(os.getpid())] if sys.platform == "linux" else []


def _sizes() -> tuple[int, int]:
    """The sums of their peaks, and of their sizes now."""
    peak = now = 0
    for pid in _family():
        with suppress(OSError), open(f"/proc/{pid}/status", "rb") as file:
            if found := _SIZES.search(file.read()):
                peak, now = peak + 1024 * int(found[1]), now + 1024 * int(found[2])
    return peak, now


def _ended_children() -> tuple[int, int]:
    """Their page faults, which grow with each of them, and the peak of the largest."""
    if sys.platform != "linux":
        return 0, 0
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_minflt, 1024 * usage.ru_maxrss


def _trim() -> None:
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):  # only glibc has it
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)
