"""Work that is bound to end, and is under way even while no thread of ours moves.

A job in a pool may be waiting for a reply, and one in another process has no thread here.
"""

import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FrameType

_POOLS = ("concurrent.futures.thread", "multiprocessing.pool")


def under_way() -> dict[int, object]:
    """By their ids, which are not used again while this holds them."""
    return {id(one): one for one in _errands()}


def is_in_a_pool(frame: FrameType) -> bool:
    return any(one.f_globals.get("__name__") in _POOLS for one, _ in traceback.walk_stack(frame))


def waits_for_a_job(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") in _POOLS and frame.f_code.co_name.endswith("worker")


def _errands() -> Iterator[object]:
    dropped = getattr(subprocess, "_active", None)  # each Popen that was let go of while it ran
    yield from [one for one in dropped or () if one.poll() is None]
    frames = sys._current_frames() if threading.active_count() > 1 else {}
    frames.pop(threading.get_ident(), None)
    for thread in threading.enumerate():
        if (frame := frames.get(thread.ident or 0)) is None:
            continue
        if hasattr(thread, "pending_work_items"):  # it manages a ProcessPoolExecutor
            yield from [*thread.pending_work_items.values()]
        elif is_in_a_pool(frame):
            yield from _jobs(frame)
        elif not thread.daemon:  # Python could not exit if it were meant to stay
            yield thread


def _jobs(frame: FrameType) -> Iterator[object]:
    for one, _ in traceback.walk_stack(frame):
        if one.f_globals.get("__name__") in _POOLS:
            if one.f_code.co_name == "run":
                yield one
            elif one.f_code.co_name == "_handle_results":
                yield from [*one.f_locals.get("cache", {}).values()]
