"""What evidence asks of an operating system, with the answers that psutil has for any of them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import psutil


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
    """A system overrides what it can tell. None, or nothing, stands for what it cannot."""

    can_pin = False
    runnable_threads = ""  # the source from which `queue_poller.py` can count them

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
