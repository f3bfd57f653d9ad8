"""What evidence asks of an operating system, with the answers that psutil has for any of them."""

import os
import re
import selectors
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import psutil

from evidence.system.keeper import Keeper, end_tree

PIPE_BYTES = 1 << 16
# Waits so many seconds for what a pipe has. None if nothing came, and empty at the pipe's end.
Reader = Callable[[float], bytes | None]


class Reading(NamedTuple):
    hertz: float
    throttled: bool
    celsius: float | None


class Clock(Protocol):
    remedy: str
    sees_throttling: bool

    def read(self) -> Reading: ...


class CoreTimes(NamedTuple):
    """Running totals in seconds."""

    idle: float
    stolen: float  # by a hypervisor
    total: float


class Quota(Protocol):
    cores: float | None  # how many cores' worth of time it allows

    def paused(self) -> float:
        """The seconds for which it has held this process back since the last call."""


class Host:
    """A system overrides what it can tell. None, or nothing, stands for what it cannot.

    Commands, processes and files are as POSIX has them, unless a system says otherwise.
    """

    can_pin = False
    runnable_threads = ""  # the source from which `queue_poller.py` can count them
    tick = 0.01  # seconds, in which idle time is counted
    has_cpu_clock = True  # that is fine enough to time one call
    shell_syntax = re.compile(r"[|&;<>`$*\n]|^\s*\w+=|(?<!\S)~")

    # The machine

    def usable_cores(self) -> list[int]:
        return list(range(os.cpu_count() or 1))

    def best_cores(self, cores: Sequence[int]) -> list[int]:
        """Those of the fastest kind and, if that leaves two, one thread of each physical core."""
        return list(cores)

    def siblings(self, cores: Sequence[int]) -> set[int]:
        """The other hardware threads of these cores."""
        return set()

    def core_times(self) -> dict[int, CoreTimes]:
        """By the number that pins a process to it."""
        return {
            core: CoreTimes(times.idle, 0.0, sum(times))
            for core, times in enumerate(psutil.cpu_times(percpu=True))
        }

    def pin(self, cores: Sequence[int], pid: int = 0) -> None:
        """Keep a process on these cores, with those that it starts from now on. 0 is this thread.

        It is an OSError if the process has gone, or if the cores cannot be had.
        """
        raise OSError("this system cannot pin a process to cores")

    def threads(self, processes: Iterable[psutil.Process]) -> set[int]:
        """The ids of all that can be pinned apart, in these processes."""
        return set()

    def unpin(self, threads: Iterable[int]) -> None:
        """Let those that are held to one core use all of ours."""

    def ended_children_cpu(self) -> float:
        """CPU seconds of the children that this process has waited for, and of theirs."""
        times = os.times()
        return times.children_user + times.children_system

    def children_cpu_of(self, process: psutil.Process) -> float:
        """The same for another process, unless `ended_children_cpu` has counted them."""
        times = process.cpu_times()
        return times.children_user + times.children_system

    def counts_children(self) -> bool:
        """Whether `ended_children_cpu` holds. Without it, their work would pass for load."""
        return True

    def cpu_clock(self, cores: Sequence[int]) -> Clock | None:
        return None

    def cpu_temperature(self) -> float | None:
        return None

    def governors(self, cores: Sequence[int]) -> set[str]:
        return set()

    def cpu_quota(self) -> Quota | None:
        """That of this process's container."""
        return None

    def accelerators(self) -> list[str]:
        """The models of the GPUs that NVIDIA's driver shows."""
        return []

    def libraries(self, pid: int) -> list[Path]:
        """The files whose code a process has loaded."""
        return []

    # Commands

    def as_posix(self, command: str) -> str:
        """With the quotes and backslashes that mean the same to `shlex`."""
        return command

    def quoted(self, word: str) -> str:
        """As one word of a command, with a shell or without."""
        return shlex.quote(word)

    def in_shell(self, command: str) -> list[str]:
        return ["/bin/sh", "-c", command]

    def find(self, program: str, folder: Path, path: str | None = None) -> str | None:
        """The absolute path of what a command in that folder would start."""
        found = shutil.which(folder / program if "/" in program else program, path=path)
        return found and os.path.abspath(found)

    # Processes and files

    def start(
        self, command: Sequence[str | Path], options: dict[str, Any], ending: ExitStack
    ) -> "subprocess.Popen[bytes]":
        """Closing `ending` ends it with all that it started, and so does our own death.

        `options` are Popen's. Without `start_new_session`, what it leaves at its exit may run on.
        """
        ending.callback((keeper := Keeper()).dismiss)
        process = subprocess.Popen(command, **options)
        keeper.keep(process.pid)
        ending.callback(lambda: end_tree(process.pid, leader_is_gone=process.poll() is not None))
        return process

    def reader(self, pipe: int) -> Reader:
        return lambda seconds: os.read(pipe, PIPE_BYTES) if is_readable(pipe, seconds) else None

    @contextmanager
    def gathering(self, file: Path, heard: bytearray) -> Iterator[str]:
        """A name like that file's. All the text that programs write to it is added to `heard`."""

        def listen() -> None:
            while b"\0" not in (chunk := os.read(end, PIPE_BYTES)):
                heard.extend(chunk)
            heard.extend(chunk.partition(b"\0")[0])

        file.unlink(missing_ok=True)
        os.mkfifo(file)
        end = os.open(file, os.O_RDWR)
        (listener := threading.Thread(target=listen, daemon=True)).start()
        try:
            yield str(file)
        finally:
            os.write(end, b"\0")
            listener.join()
            os.close(end)

    def replace(self, file: Path, target: Path) -> None:
        file.replace(target)


def is_readable(pipe: int, seconds: float) -> bool:
    """Whether a read would return at once. It waits no longer than `seconds` for that."""
    with selectors.PollSelector() as waiting:  # unlike the default, it opens no file each time
        waiting.register(pipe, selectors.EVENT_READ)
        return bool(waiting.select(seconds))
