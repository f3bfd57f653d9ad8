"""Untimed calls that are watched: for the memory that they hold, or for where their time goes."""

import gc
import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any

from .calls import Calls
from .thread_time import ThreadTime

_OURS = os.path.dirname(__file__) + os.sep
_SLICES = 10
_LOOPS = ("_loop", "_async_loop", "_finished", "_awaited")  # of ours, which call the work itself
LOOP, HARNESS = "<loop>", "<harness>"  # stand for the files of those, and of our other functions


class Probes:
    """`made` counts the calls so far, and `result` is the latest one's."""

    def __init__(self, calls: Calls) -> None:
        self._calls, self.made = calls, 0
        self.result: object = None

    def peak(self, loops: int) -> int:
        """The most bytes that one of these calls held at once, as Python's allocators count."""
        import tracemalloc

        peaks = [0]

        @contextmanager
        def traced() -> Iterator[None]:
            if not (was_tracing := tracemalloc.is_tracing()):
                tracemalloc.start()
            try:
                tracemalloc.reset_peak()
                before = tracemalloc.get_traced_memory()[0]
                yield
                peaks.append(tracemalloc.get_traced_memory()[1] - before)
            finally:
                if not was_tracing:
                    tracemalloc.stop()

        if gc.isenabled():
            gc.collect(1)  # so that a call's garbage is collected at the same points every time
        self._call(loops, traced, singly=True)
        return max(peaks)

    def profile(self, calls: int, span: int = 1) -> list[dict[str, Any]]:
        """In slices of whole spans. There are none if another profiler is at work."""
        if sys.getprofile() is not None:
            return []
        clocks, size = ThreadTime(), span * math.ceil(calls / span / _SLICES)
        return [self._slice(min(size, calls - done), clocks) for done in range(0, calls, size)]

    def _slice(self, loops: int, clocks: ThreadTime) -> dict[str, Any]:
        """A function of C's counts as part of its caller."""
        import cProfile

        profile, waits = cProfile.Profile(builtins=False), []

        @contextmanager
        def profiled() -> Iterator[None]:
            before = clocks.waited()
            profile.enable()
            try:
                yield
            finally:
                profile.disable()
            waits.append(clocks.waited() - before)

        self._call(loops, profiled, singly=False)
        entries: list[Any] = [one for one in profile.getstats() if isinstance(one.code, CodeType)]
        numbers = {id(one.code): number for number, one in enumerate(entries)}
        return {
            "calls": loops,
            "waited": sum(waits) / 1e9,
            "pace": min(_pace() for _ in range(3)),
            "frames": [[*_frame(one.code), one.callcount, one.inlinetime] for one in entries],
            "edges": [
                [caller, numbers[id(callee.code)], callee.callcount, callee.totaltime]
                for caller, one in enumerate(entries)
                for callee in one.calls or ()
                if id(callee.code) in numbers
            ],
        }

    def _call(self, loops: int, watch: Any, *, singly: bool) -> None:
        self.result = None
        self.result = self._calls.watched(loops, watch, singly=singly)
        self.made += loops


def _pace() -> float:
    """The seconds of some fixed work, since a shared machine's speed can halve for a while."""
    began = time.perf_counter()
    {str(number): [number * number] for number in range(200)}
    return time.perf_counter() - began


def _frame(code: CodeType) -> tuple[str, int, str]:
    file = code.co_filename
    if file.startswith(_OURS):
        file = LOOP if code.co_name in _LOOPS else HARNESS
    return file, code.co_firstlineno, getattr(code, "co_qualname", code.co_name)
