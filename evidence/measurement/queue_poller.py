"""Reads the scheduler's counts for a tree of processes, as `python -I -S queue_poller.py SOURCE`.

A message that names the tree starts the reading, and the next one ends it. The answer to that is
in seconds, and has for how long all its threads were `asleep`. The rest depends on the source:

- `schedstat`: what its threads `ran`, and what they `waited` for a core. The main thread's own
  counts are left out, since whoever times it has them exactly.
- `states`, on a Linux without those counts, and `libproc`, on macOS: what the processes below the
  first `ran`, for how long all threads were `runnable`, and how much of that was `beside` another.
"""

import ctypes
import json
import os
import select
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

_POLL_SECONDS = 0.002
_MOST_CHILDREN = 4096


class Look(NamedTuple):
    runnable: int  # threads, on a core or in the queue for one
    is_alive: bool


def _read(file: str) -> bytes:
    """Empty if the thread has ended."""
    with suppress(OSError), open(file, "rb", buffering=0) as stream:
        return stream.read(4096)
    return b""


def _threads(pid: int, depth: int = 0) -> Iterator[tuple[str, int, int | None]]:
    """Each thread's folder and id and, for the first thread of a process, its depth in the tree."""
    with suppress(OSError):
        for thread in map(int, os.listdir(f"/proc/{pid}/task")):
            folder = f"/proc/{pid}/task/{thread}"
            yield folder, thread, depth if thread == pid else None
            for child in map(int, _read(f"{folder}/children").split()):
                if child != os.getpid():
                    yield from _threads(child, depth + 1)


def _state(folder: str) -> bytes:
    return _read(f"{folder}/stat").rpartition(b") ")[2][:1]


class States:
    """With no `main` thread, `pid` only starts the process that has it."""

    def __init__(self, pid: int, main: int | None) -> None:
        self._pid, self._main = pid, main
        self._counts: dict[tuple[str, int], float] = {}  # running totals, by thread or process
        self._look()
        self._before = dict(self._counts)

    def follow(self, polls: Iterable[float]) -> dict[str, float]:
        """`polls` waits for each look, and gives the seconds since the one before."""
        asleep = runnable = beside = window = 0.0
        for seconds in polls:
            look, window = self._look(), window + seconds
            runnable += seconds * look.runnable
            beside += seconds * max(look.runnable - 1, 0)
            if look.is_alive and not look.runnable:
                asleep += seconds
        self._look()  # only for the counts: the work has ended, so its states say nothing
        counted = dict.fromkeys(("ran", "waited", "runnable"), 0.0)
        for key, seconds in self._counts.items():
            counted[key[0]] += seconds - self._before.get(key, 0)
        # The looks miss what happens while this process waits for a core, and the count of macOS
        # lacks each running thread's current turn. Both fall short, so the greater is taken.
        beside = max(beside, counted["runnable"] - window - _POLL_SECONDS)
        runnable = max(runnable, counted["runnable"])
        return counted | {"asleep": asleep, "runnable": runnable, "beside": beside}

    def _look(self) -> Look:
        states = []
        for folder, thread, depth in _threads(self._pid):
            if self._main is not None or depth != 0:
                states.append(_state(folder))
            if depth:
                with suppress(OSError):  # the id is the one that clock_getcpuclockid(3) gives
                    self._counts["ran", thread] = time.clock_gettime(~thread << 3 | 2)
        return Look(states.count(b"R"), bool({*states} - {b"Z", b""}))


class Schedstat(States):
    def _look(self) -> Look:
        """It stops counting at the first that is runnable."""
        states = set()
        for folder, thread, depth in _threads(self._pid):
            if self._main is None and depth == 0:
                continue
            if b"R" not in states:
                states.add(_state(folder))
            is_main = depth == 1 if self._main is None else thread == self._main
            if not is_main and (fields := _read(f"{folder}/schedstat").split()):
                self._counts["ran", thread] = int(fields[0]) / 1e9
                self._counts["waited", thread] = int(fields[1]) / 1e9
        return Look(int(b"R" in states), bool(states - {b"Z", b""}))


@cache
def _libsystem() -> ctypes.CDLL:
    return ctypes.CDLL("/usr/lib/libSystem.B.dylib")


class Libproc(States):
    """The layouts are `rusage_info_v4` of <sys/resource.h>, in words of 64 bits, and
    `proc_taskinfo` of <sys/proc_info.h>, in words of 32.
    """

    _RUSAGE_V4, _RUSAGE_WORDS, _USER, _SYSTEM, _RUNNABLE = 4, 37, 2, 3, 36
    _TASKINFO, _TASKINFO_WORDS, _NUMRUNNING = 4, 24, 22

    def _look(self) -> Look:
        system, runnable = _libsystem(), []
        # Times are in ticks of Mach's clock: 1 ns on Intel's processors, but not on Apple's.
        system.mach_timebase_info(base := (ctypes.c_uint32 * 2)())
        tick = base[0] / base[1] / 1e9
        usage = (ctypes.c_uint64 * self._RUSAGE_WORDS)()
        task = (ctypes.c_int32 * self._TASKINFO_WORDS)()
        size, unused = ctypes.sizeof(task), ctypes.c_uint64(0)
        first = [] if self._main is None else [self._pid]
        for pid in (*first, *self._below(self._pid)):
            if system.proc_pid_rusage(pid, self._RUSAGE_V4, usage) == 0:
                self._counts["runnable", pid] = usage[self._RUNNABLE] * tick
                if pid != self._pid:
                    self._counts["ran", pid] = (usage[self._USER] + usage[self._SYSTEM]) * tick
            if system.proc_pidinfo(pid, self._TASKINFO, unused, task, size) == size:
                runnable.append(task[self._NUMRUNNING])
        return Look(sum(runnable), bool(runnable))

    def _below(self, pid: int) -> Iterator[int]:
        children = (ctypes.c_int * _MOST_CHILDREN)()
        count = _libsystem().proc_listchildpids(pid, children, ctypes.sizeof(children))
        for child in children[: max(count, 0)]:
            if child != os.getpid():
                yield child
                yield from self._below(child)


def _until_told() -> Iterator[float]:
    latest = time.perf_counter()
    while not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
        before, latest = latest, time.perf_counter()
        yield latest - before
    sys.stdin.readline()


def _answer(message: dict[str, float]) -> None:
    print(json.dumps({"evidence": message}), flush=True)


def main() -> None:
    source = {"schedstat": Schedstat, "states": States, "libproc": Libproc}[sys.argv[1]]
    while line := sys.stdin.readline():
        tree = source(*json.loads(line))
        _answer({})
        _answer(tree.follow(_until_told()))


if __name__ == "__main__":
    main()
