"""Python's threads that a call has left at work.

A compiled library's pool spins for a while after its work is done, so its threads tell nothing.
"""

import sys
import threading
import time
from contextlib import suppress
from types import FrameType

from . import errands, results

LASTING_SECONDS = 2.0  # what a first call leaves running for longer is meant to stay
_GLANCE_SECONDS, _QUIET_GLANCES = 1e-4, 3
_TIDYING_SECONDS = 5e-4  # that a thread may take after it has handed its result over
_WAKING_SECONDS = 0.05  # that it may wait for a core before it starts
_WATCHED_SPANS = 2
_IDLE_SECONDS, _BUSY_SHARE = 0.1, 0.05  # of that time, for a thread that works without any call
# Where threads wait to be given work, or hand its result over.
_PLUMBING = ("threading", "queue", "selectors", "socket", "ssl", "concurrent", "multiprocessing")
_CALLS_THE_WORK = "run"  # the innermost frame, if the work itself is compiled code


class Threads:
    """A glance costs time. So only the spans after a larger one, or a sighting, are watched."""

    def __init__(self) -> None:
        self._sightings = self._largest = self._to_watch = 0
        self._is_first = True
        self._at_rest: dict[int, object] = {}
        self._lasting: set[int] = set()
        self._errands: dict[int, object] = {}  # from before the span
        self._do_errands_end = True
        self._bystanders: set[int | None] | None = None  # once they have been looked for
        self._occupied: set[int] = set()  # before the span: all but a pool's idle threads
        self._strays: set[int] = set()  # that have moved to wait elsewhere, for their own reasons
        self.idle_seconds = 0.0  # that were spent here, and are no call's

    @property
    def are_left_working(self) -> bool:
        """One sighting may be of a thread that has nothing to do with the calls."""
        return self._sightings > 1

    def mark(self, calls: int) -> None:
        """Before a span. A thread is at rest where it is now, unless that is a job in a pool."""
        if calls > self._largest or self.are_left_working:
            self._largest, self._to_watch = calls, _WATCHED_SPANS
        if not self._to_watch:
            return
        began = time.perf_counter()
        if self._is_first and _frames() and _at_work(self._others(), _GLANCE_SECONDS):
            self._find_bystanders()
        self._errands = errands.under_way()
        frames = sys._current_frames().items() if self._others() else ()
        self._occupied = {one for one, at in frames if not errands.waits_for_a_job(at)}
        self._at_rest = {
            one: _place(at)
            for one, at in _frames().items()
            if one in self._lasting or not errands.is_in_a_pool(at)
        }
        self.idle_seconds += time.perf_counter() - began

    def wait(self) -> float:
        """After a span: the seconds until all were at rest again."""
        if not self._to_watch:
            return 0.0
        began = time.perf_counter()
        seconds = self._until_rest() if self._others() or self._away() else 0.0
        self._to_watch, self._is_first = self._to_watch - 1, False
        is_sighted = seconds >= _TIDYING_SECONDS or self.are_left_working
        if is_sighted and not self._find_bystanders():
            self._sightings, self._to_watch = self._sightings + 1, _WATCHED_SPANS
        else:
            seconds = 0.0
        self.idle_seconds += time.perf_counter() - began - seconds
        return seconds

    def _find_bystanders(self) -> bool:
        """Once: whether any thread keeps working although no call is made. It is then left out."""
        if self._bystanders is not None:
            return False
        pooled = {one for one, at in sys._current_frames().items() if errands.is_in_a_pool(at)}
        suspects = [one for one in self._others() if one.ident not in pooled]
        # The first pause may still see work that a call has left for later.
        busy = _at_work(_at_work(suspects, _IDLE_SECONDS), _IDLE_SECONDS)
        self._bystanders = {one.ident for one in busy}
        return bool(busy)

    def _others(self) -> list[threading.Thread]:
        left_out = {threading.get_ident(), *(self._bystanders or ())}
        return [one for one in threading.enumerate() if one.ident not in left_out]

    def _until_rest(self) -> float:
        began = ended = time.perf_counter()
        every = self._others()
        parked = [one for one in every if one.ident not in self._at_rest]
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
            if waited > LASTING_SECONDS and (strays := self._idle_among(away & self._occupied)):
                self._strays |= strays
                self._to_watch += 1
                return 0.0
            if waited > LASTING_SECONDS and away and away <= self._new_errands():
                self._do_errands_end = False  # such as a connection's thread, or a watchdog
                return 0.0
            if waited > results.PATIENCE:
                raise results.Endless
        return ended - began

    def _idle_among(self, ids: set[int]) -> set[int]:
        some = [one for one in self._others() if one.ident in ids]
        return {one.ident or 0 for one in {*some} - {*_at_work(some, _IDLE_SECONDS)}}

    def _away(self) -> set[int]:
        """The ids of threads, and of errands."""
        moved = {one for one, at in _frames().items() if _place(at) != self._at_rest.get(one)}
        return (moved - self._strays - (self._bystanders or set())) | self._new_errands()

    def _new_errands(self) -> set[int]:
        return errands.under_way().keys() - self._errands if self._do_errands_end else set()


def _frames() -> dict[int, FrameType]:
    """The innermost of each other thread, unless it is plainly waiting for work."""
    others = {one.ident for one in threading.enumerate()} - {threading.get_ident()}
    frames = sys._current_frames() if others else {}
    return {one: at for one, at in frames.items() if one in others and not _is_plumbing(at)}


def _place(frame: FrameType) -> object:
    return frame.f_code, frame.f_lasti


def _is_plumbing(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in _PLUMBING and frame.f_code.co_name != _CALLS_THE_WORK


def _at_work(threads: list[threading.Thread], seconds: float) -> list[threading.Thread]:
    """Those that use a core during a pause of this length."""
    before = {one: _cpu_seconds([one]) for one in threads}
    if threads:
        time.sleep(seconds)
    return [one for one in threads if _cpu_seconds([one]) - before[one] > _BUSY_SHARE * seconds]


def _wants_a_core(thread: threading.Thread) -> bool:
    """On a busy machine, a thread that was given work may not have woken yet."""
    with suppress(OSError), open(f"/proc/self/task/{thread.native_id}/stat") as status:
        return status.read().rpartition(") ")[2].startswith("R")
    return False


def _cpu_seconds(threads: list[threading.Thread]) -> float:
    total = 0.0
    ids = [one.native_id for one in threads if one.native_id]
    for thread in ids if sys.platform == "linux" else ():
        with suppress(OSError):  # it has ended
            total += time.clock_gettime(~thread << 3 | 6)  # as pthread_getcpuclockid(3) has it
    return total
