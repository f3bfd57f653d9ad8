"""What can be read about the machine while it works. None is returned for what cannot."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil

from evidence.system.hosts import HOST
from evidence.system.hosts.interface import Clock as Clock
from evidence.system.hosts.interface import Reading as Reading
from evidence_verify.format.errors import InputError

_PAUSE_SECONDS = 0.3

# What each system answers in its own way.
CAN_PIN = HOST.can_pin
usable_cores = HOST.usable_cores
unpin = HOST.unpin
cpu_clock = HOST.cpu_clock
cpu_temperature = HOST.cpu_temperature
governors = HOST.governors
accelerators = HOST.accelerators
libraries = HOST.libraries


class Load(ABC):
    """What other programs take of a processor."""

    withheld = 0.0  # of the time that others took, as of the latest reading: by a CPU quota

    @abstractmethod
    def read(self) -> tuple[float, float]:
        """Running totals in seconds: the time that others took, and the time that there was."""

    def glance(self) -> None:  # noqa: B027 (only a sensor that works by sampling has to)
        """It is called between all samples."""

    def disown_busy(self, processes: Sequence[psutil.Process]) -> None:  # noqa: B027
        """Count as foreign those of our processes that work on while we pause."""

    @property
    def has_disowned(self) -> bool:
        return False


@contextmanager
def pinned(cores: Sequence[int] | None) -> Iterator[None]:
    """Keep this thread, and the processes that it starts, on these cores."""
    if cores is None:
        yield
        return
    if not CAN_PIN:
        raise InputError("this system cannot pin a process to cores")
    before = usable_cores()
    try:
        HOST.pin(cores)
    except (OSError, ValueError, TypeError, OverflowError):
        cores = [-1]
    try:
        if set(usable_cores()) != set(cores):
            raise InputError(f"affinity must be among the usable cores, which are {before}")
        yield
    finally:
        HOST.pin(before)


def descendants(pid: int | None = None) -> list[psutil.Process]:
    """By default, our own."""
    try:
        return psutil.Process(pid).children(recursive=True)
    except (OSError, psutil.Error):
        return []


def threads() -> set[int]:
    """The ids of all the threads of this process and its descendants, where they can be pinned."""
    return HOST.threads([psutil.Process(), *descendants()]) if CAN_PIN else set()


def cpu_seconds(pid: int) -> float:
    """Of another process itself, or 0 if it has gone."""
    try:
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    except psutil.Error:
        return 0.0


# For some of our processes, the CPU seconds of their ended children as wait4 gave them, by id.
# Linux tells these only in ticks.
Reaped = Callable[[], Mapping[int, float]]


class LoadSensor(Load):
    """Busy time on our cores, less that of our own process tree and of the backends.

    A sibling shares its core's units, so others' time there counts too. And so does the time for
    which a container's quota keeps us from every core.
    """

    def __init__(
        self, cores: Sequence[int], backends: list[psutil.Process], reaped: Reaped = dict
    ) -> None:
        self._cores, self._reaped, self._quota = cores, reaped, HOST.cpu_quota()
        times, watched = HOST.core_times(), {*cores, *HOST.siblings(cores)}
        self._idle = {core: 0.0 for core in watched if core in times and times[core].total}
        self._latest: tuple[float, float] | None = None
        self._disowned: set[int] = set()
        self._trees = dict.fromkeys([psutil.Process(), *backends], 0.0)

    def disown_busy(self, processes: Sequence[psutil.Process]) -> None:
        backends = list(self._trees)[1:]
        before = {p.pid: cpu_seconds(p.pid) for p in processes if p not in backends}
        time.sleep(_PAUSE_SECONDS if before else 0)
        self._disowned |= {
            pid for pid, used in before.items() if cpu_seconds(pid) - used > _PAUSE_SECONDS / 10
        }

    @property
    def has_disowned(self) -> bool:
        return bool(self._disowned)

    def read(self) -> tuple[float, float]:
        counted = set(self._disowned)
        for top in self._trees:
            with suppress(psutil.Error):  # a backend that has ended keeps its last total
                tree = [p for p in (top, *top.children(recursive=True)) if p.pid not in counted]
                counted.update(process.pid for process in tree)
                self._trees[top] = sum(map(self._cpu_seconds, tree))
        # Idle time is exact, where busy time is sampled at ticks and misses short processes. What
        # is left also covers the time that a hypervisor took, or for which a core was offline.
        self._idle |= {core: x.idle for core, x in HOST.core_times().items() if core in self._idle}
        now = time.perf_counter()
        foreign = now * len(self._idle) - sum(self._idle.values()) - sum(self._trees.values())
        self._withhold(foreign, capacity := now * len(self._cores))
        return foreign + self.withheld, capacity

    def _withhold(self, foreign: float, capacity: float) -> None:
        """What others took during a pause is not counted twice."""
        paused = self._quota.paused() * len(self._cores) if self._quota else 0.0
        if self._latest and (window := capacity - self._latest[1]) > 0:
            share = min(max((foreign - self._latest[0]) / window, 0), 1)
            self.withheld += min(paused, window) * (1 - share)
        self._latest = foreign, capacity

    def _cpu_seconds(self, process: psutil.Process) -> float:
        with suppress(psutil.Error):
            elsewhere = hasattr(process, "cpu_affinity") and self._idle.keys().isdisjoint(
                process.cpu_affinity()
            )
            if process.pid == os.getpid():
                return time.process_time() + HOST.ended_children_cpu()  # finer than psutil's
            times = process.cpu_times()
            children = self._reaped().get(process.pid) or HOST.children_cpu_of(process)
            if not elsewhere:
                return float(times.user + times.system + children)
        return 0.0


def foreign_load(
    cores: Sequence[int], backends: Iterable[int | str], reaped: Reaped = dict
) -> LoadSensor | None:
    ours = [process for backend in backends for process in _processes(backend)]
    try:
        times = HOST.core_times()
    except (OSError, psutil.Error):
        return None
    # Sandboxes report zeros, and some containers fewer cores than the scheduler knows.
    readable = all(core in times and times[core].total > 0 for core in cores)
    return LoadSensor(cores, ours, reaped) if readable and HOST.counts_children() else None


def _processes(backend: int | str) -> list[psutil.Process]:
    everything = psutil.process_iter(["pid", "name"])
    found = [process for process in everything if backend in process.info.values()]
    if not found:
        raise InputError(f"the backend {backend!r} is not the id or name of a running process")
    return found


def stolen_seconds(cores: Sequence[int]) -> float | None:
    """A running total of the time that a hypervisor gave to others, if it has ever told of any."""
    with suppress(OSError, psutil.Error, KeyError):
        times = HOST.core_times()
        return sum(times[core].stolen for core in cores) or None
    return None


def cpu_quota() -> float | None:
    """How many cores' worth of time this container may use."""
    return quota.cores if (quota := HOST.cpu_quota()) else None


def uses_gpu(pid: int) -> bool:
    """Whether a process has loaded the driver of one."""
    drivers = ("libcuda.so", "libhsa-runtime", "libze_loader")
    return any(file.name.startswith(drivers) for file in libraries(pid))
