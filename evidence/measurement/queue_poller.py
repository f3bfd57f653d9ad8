"""Reads the scheduler's counts for a tree of processes, as `python -I -S queue_poller.py`.

A message that names the tree starts the reading, and the next one ends it. The answer to that is
in seconds: what its threads ran, what they waited for a core, and for how long all were asleep.
The main thread's own counts are left out, since whoever times it has them exactly.
"""

import json
import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

_POLL_SECONDS = 0.002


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


def _poll(pid: int, main: int | None, counts: dict[int, list[int]]) -> bool:
    """Whether all are asleep. With no `main` thread, `pid` only starts the process that has it."""
    states = set()
    for folder, thread, depth in _threads(pid):
        if main is None and depth == 0:
            continue
        if b"R" not in states:
            states.update(_read(f"{folder}/stat").rpartition(b")")[2].split()[:1])
        is_main = depth == 1 if main is None else thread == main
        if not is_main and (fields := _read(f"{folder}/schedstat").split()):
            counts[thread] = [int(field) for field in fields[:2]]
    return b"R" not in states and bool(states - {b"Z"})


def _answer(message: list[float]) -> None:
    print(json.dumps({"evidence": message}), flush=True)


def main() -> None:
    while line := sys.stdin.readline():
        (pid, main), counts, asleep = json.loads(line), dict[int, list[int]](), 0.0
        _poll(pid, main, counts)
        before, latest = dict(counts), time.perf_counter()
        _answer([])
        while not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            is_asleep, now = _poll(pid, main, counts), time.perf_counter()
            if is_asleep:
                asleep += now - latest
            latest = now
        sys.stdin.readline()
        _poll(pid, main, counts)
        ran, waited = (
            sum(own[i] - before.get(thread, (0, 0))[i] for thread, own in counts.items()) / 1e9
            for i in (0, 1)
        )
        _answer([ran, waited, asleep])


if __name__ == "__main__":
    main()
