"""What can be read about the machine while it works. None is returned for what cannot."""

import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import psutil

from evidence_verify.format.errors import InputError

SYS = Path("/sys")
NVIDIA = Path("/proc/driver/nvidia/gpus")
CAN_PIN = hasattr(os, "sched_setaffinity")
_PAUSE_SECONDS = 0.3
_CPU_SENSORS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")


class Reading(NamedTuple):
    hertz: float
    throttled: bool
    celsius: float | None


class Clock(Protocol):
    remedy: str
    sees_throttling: bool

    def read(self) -> Reading: ...


class Load(ABC):
    """What other programs take of a processor."""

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


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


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
        os.sched_setaffinity(0, cores)
    except (OSError, ValueError, TypeError, OverflowError):
        cores = [-1]
    try:
        if set(usable_cores()) != set(cores):
            raise InputError(f"affinity must be among the usable cores, which are {before}")
        yield
    finally:
        os.sched_setaffinity(0, before)


def descendants(pid: int | None = None) -> list[psutil.Process]:
    """By default, our own."""
    try:
        return psutil.Process(pid).children(recursive=True)
    except (OSError, psutil.Error):
        return []


def threads() -> set[int]:
    """The ids of all the threads of this process and its descendants, where they can be pinned."""
    found = set[int]()
    for process in (psutil.Process(), *descendants()) if CAN_PIN else ():
        with suppress(psutil.Error):
            found.update(thread.id for thread in process.threads())
    return found


def unpin(ids: Iterable[int]) -> None:
    """Let those that are held to one core use all of ours."""
    for thread in ids:
        with suppress(OSError):
            if len(os.sched_getaffinity(thread)) == 1:
                os.sched_setaffinity(thread, usable_cores())


def cpu_seconds(pid: int) -> float:
    """Of another process itself, or 0 if it has gone."""
    try:
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    except psutil.Error:
        return 0.0


def ended_children_cpu() -> float:
    """Of the children that this process has waited for."""
    if sys.platform == "win32":
        return 0.0
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


# For some of our processes, the CPU seconds of their ended children as wait4 gave them, by id.
# psutil has these only in ticks, and on macOS not at all.
Reaped = Callable[[], Mapping[int, float]]


class LoadSensor(Load):
    """Busy time on our cores, less that of our own process tree and of the backends."""

    def __init__(
        self, cores: Sequence[int], backends: list[psutil.Process], reaped: Reaped = dict
    ) -> None:
        self._cores, self._reaped = cores, reaped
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
        times = psutil.cpu_times(percpu=True)
        # Idle time is exact, where busy time is sampled at ticks and misses short processes. What
        # is left also covers the time that a hypervisor took.
        idle = sum(times[core].idle + getattr(times[core], "iowait", 0) for core in self._cores)
        capacity = time.monotonic() * len(self._cores)
        return capacity - idle - sum(self._trees.values()), capacity

    def _cpu_seconds(self, process: psutil.Process) -> float:
        with suppress(psutil.Error):
            elsewhere = hasattr(process, "cpu_affinity") and set(self._cores).isdisjoint(
                process.cpu_affinity()
            )
            if process.pid == os.getpid():
                return time.process_time() + ended_children_cpu()  # finer than the kernel's ticks
            times = process.cpu_times()
            children = self._reaped().get(process.pid, times.children_user + times.children_system)
            if not elsewhere:
                return float(times.user + times.system + children)
        return 0.0


def foreign_load(
    cores: Sequence[int], backends: Iterable[int | str], reaped: Reaped = dict
) -> LoadSensor | None:
    ours = [process for backend in backends for process in _processes(backend)]
    try:
        times = psutil.cpu_times(percpu=True)
    except (OSError, psutil.Error):
        return None
    # Sandboxes report zeros, and some containers fewer cores than the scheduler knows.
    readable = max(cores) < len(times) and all(sum(times[core]) > 0 for core in cores)
    return LoadSensor(cores, ours, reaped) if readable else None


def _processes(backend: int | str) -> list[psutil.Process]:
    everything = psutil.process_iter(["pid", "name"])
    found = [process for process in everything if backend in process.info.values()]
    if not found:
        raise InputError(f"the backend {backend!r} is not the id or name of a running process")
    return found


class _CpuFreq:
    remedy = "let the CPU cool, or fix its clock: the performance governor, and no turbo"

    def __init__(self, cores: Sequence[int]) -> None:
        folders = [SYS / f"devices/system/cpu/cpu{core}" for core in cores]
        self._rates = [folder / "cpufreq/scaling_cur_freq" for folder in folders]
        self._counters = [f for d in folders for f in d.glob("thermal_throttle/*_throttle_count")]
        self.sees_throttling = bool(self._counters)
        self._throttles = _numbers(self._counters)
        self._thermometers = _thermometers()

    def read(self) -> Reading:
        before, self._throttles = self._throttles, _numbers(self._counters)
        # Idle cores slow down, so the fastest is the one at work.
        hertz = max(_numbers(self._rates), default=0) * 1000.0
        return Reading(hertz, self._throttles != before, cpu_temperature(self._thermometers))


def cpu_clock(cores: Sequence[int]) -> Clock | None:
    with suppress(OSError):
        if (clock := _CpuFreq(cores)).read().hertz > 0:
            return clock
    return None


def cpu_temperature(thermometers: Iterable[Path] | None = None) -> float | None:
    found = _numbers(_thermometers() if thermometers is None else thermometers)
    return max(found) / 1000 if found else None


def stolen_seconds(cores: Sequence[int]) -> float | None:
    """A running total of the time that a hypervisor gave to others, if it has ever told of any."""
    with suppress(OSError, psutil.Error, AttributeError, IndexError):
        times = psutil.cpu_times(percpu=True)
        return float(sum(times[core].steal for core in cores)) or None
    return None


def governors(cores: Sequence[int]) -> set[str]:
    files = (SYS / f"devices/system/cpu/cpu{core}/cpufreq/scaling_governor" for core in cores)
    return set(filter(None, map(_text, files)))


def cpu_quota() -> float | None:
    """How many cores' worth of time this container may use."""
    allowed, _, period = _text(SYS / "fs/cgroup/cpu.max").partition(" ")
    return int(allowed) / int(period) if allowed.isdigit() and period.isdigit() else None


def accelerators() -> list[str]:
    """The models of the GPUs that NVIDIA's driver shows."""
    lines = (line for file in NVIDIA.glob("*/information") for line in _text(file).splitlines())
    return sorted(line.partition(":")[2].strip() for line in lines if line.startswith("Model:"))


def libraries(pid: int) -> list[Path]:
    """The files whose code a process has loaded, as far as the system tells."""
    mapped = (line.split(maxsplit=5) for line in _text(Path(f"/proc/{pid}/maps")).splitlines())
    return [*dict.fromkeys(Path(one[5]) for one in mapped if one[5:] and "x" in one[1])]


def uses_gpu(pid: int) -> bool:
    """Whether a process has loaded the driver of one."""
    drivers = ("libcuda.so", "libhsa-runtime", "libze_loader")
    return any(file.name.startswith(drivers) for file in libraries(pid))


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace").strip()
    return ""


def _thermometers() -> list[Path]:
    with suppress(OSError):
        names = SYS.glob("class/hwmon/*/name")
        return [n.with_name("temp1_input") for n in names if n.read_text().strip() in _CPU_SENSORS]
    return []


def _numbers(files: Iterable[Path]) -> list[int]:
    return [int(text) for text in map(_text, files) if text.removeprefix("-").isdecimal()]
