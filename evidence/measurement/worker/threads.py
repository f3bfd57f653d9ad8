"""Python's threads that a call has left at work.

A compiled library's pool spins for a while after its work is done, so its threads tell nothing.
"""

import sys
import threading
import time
import traceback
from contextlib import suppress
from types import FrameType

from . import results

LASTING_SECONDS = 2.0  # what a first call leaves running for longer is meant to stay
_GLANCE_SECONDS, _QUIET_GLANCES = 1e-4, 3
_TIDYING_SECONDS = 5e-4  # that a thread may take after it has handed its result over
_WAKING_SECONDS = 0.05  # that it may wait for a core before it starts
_WATCHED_SPANS = 2
# Where threads wait to be given work, or hand its result over.
_PLUMBING = ("threading", "queue", "selectors", "socket", "ssl", "concurrent", "multiprocessing")
_CALLS_THE_WORK = "run"  # the innermost frame, if the work itself is compiled code
_POOLS = ("concurrent.futures.thread", "multiprocessing.pool")


class Threads:
    """A glance costs time. So only the spans after a larger one, or a sighting, are watched."""

    def __init__(self) -> None:
        self._sightings = self._largest = self._to_watch = 0
        self._is_first = True
        self._at_rest: dict[int, object] = {}
        self._lasting: set[int] = set()

    @property
    def are_left_working(self) -> bool:
        """One sighting may be of a thread that has nothing to do with the calls."""
        return self._sightings > 1

    def mark(self, calls: int) -> None:
        """Before a span. A thread is at rest where it is now, unless that is a job in a pool."""
        if calls > self._largest or self.are_left_working:
            self._largest, self._to_watch = calls, _WATCHED_SPANS
        if self._to_watch:
            self._at_rest = {
                one: _place(at)
                for one, at in _frames().items()
                if one in self._lasting or not _is_in_a_pool(at)
            }

    def wait(self) -> float:
        """After a span: the seconds until all were at rest again."""
        seconds = self._until_rest() if self._to_watch and threading.active_count() > 1 else 0.0
        self._to_watch, self._is_first = max(self._to_watch - 1, 0), False
        if seconds < _TIDYING_SECONDS and not self.are_left_working:
            return 0.0
        self._sightings, self._to_watch = self._sightings + 1, _WATCHED_SPANS
        return seconds

    def _until_rest(self) -> float:
        began = ended = time.perf_counter()
        every = [one for one in threading.enumerate() if one is not threading.current_thread()]
        parked = [one.native_id or 0 for one in every if one.ident not in self._at_rest]
        quiet, waited, away, used = 0, 0.0, self._away(), _cpu_seconds(parked)
        while quiet < _QUIET_GLANCES:
            is_waking = waited < _WAKING_SECONDS and any(map(_wants_a_core, every))
            quiet = 0 if is_waking else quiet + 1
            time.sleep(_GLANCE_SECONDS)
            was_away, away, before, used = away, self._away(), used, _cpu_seconds(parked)
            # A thread can take the interpreter and do all its work between two glances.
            if was_away or away or abs(used - before) > _GLANCE_SECONDS:
                ended, quiet = time.perf_counter(), 0
            waited = time.perf_counter() - began
            if self._is_first and waited > LASTING_SECONDS:
                self._lasting = away
                return 0.0
            if waited > results.PATIENCE:
                raise results.Endless
        return ended - began

    def _away(self) -> set[int]:
        return {one for one, at in _frames().items() if _place(at) != self._at_rest.get(one)}


def _frames() -> dict[int, FrameType]:
    """The innermost of each other thread, unless it is plainly waiting for work."""
    frames = sys._current_frames() if threading.active_count() > 1 else {}
    frames.pop(threading.get_ident(), None)
    return {one: at for one, at in frames.items() if not _is_plumbing(at)}


def _place(frame: FrameType) -> object:
    return frame.f_code, frame.f_lasti


def _is_plumbing(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in _PLUMBING and frame.f_code.co_name != _CALLS_THE_WORK


def _is_in_a_pool(frame: FrameType) -> bool:
    return any(one.f_globals.get("__name__") in _POOLS for one, _ in traceback.walk_stack(frame))


def _wants_a_core(thread: threading.Thread) -> bool:
    """On a busy machine, a thread that was given work may not have woken yet."""
    with suppress(OSError), open(f"/proc/self/task/{thread.native_id}/stat") as status:
        return status.read().rpartition(") ")[2].startswith("R")
    return False


def _cpu_seconds(threads: list[int]) -> float:
    total = 0.0
    for thread in filter(None, threads) if sys.platform == "linux" else ():
        with suppress(OSError):  # it has ended
            total += time.clock_gettime(~thread << 3 | 6)  # as pthread_getcpuclockid(3) has it
    return total
