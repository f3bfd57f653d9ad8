"""Linux, which tells most of it in /proc and /sys."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from evidence.system.hosts import cgroups, kernel_files
from evidence.system.hosts.interface import Clock, CoreTimes, Quota, Reading
from evidence.system.hosts.kernel_files import numbers, text
from evidence.system.hosts.posix import Posix

SYS, PROC = Path("/sys"), Path("/proc")
NVIDIA = Path("/proc/driver/nvidia/gpus")
_CPU_SENSORS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")
_SAME_KIND = 0.8  # of the best core's speed; cores of one kind differ by a few percent


class Linux(Posix):
    can_pin = True
    runnable_threads = "states"

    def usable_cores(self) -> list[int]:
        return sorted(os.sched_getaffinity(0))

    def best_cores(self, cores: Sequence[int]) -> list[int]:
        small = kernel_files.cores(SYS / "devices/cpu_atom/cpus")
        best = [core for core in cores if core not in small] or list(cores)
        for name in ("cpu_capacity", "cpufreq/cpuinfo_max_freq"):
            speeds = numbers(_cpu(core) / name for core in best)
            if len(speeds) == len(best):
                least = _SAME_KIND * max(speeds)
                best = [core for core, speed in zip(best, speeds, strict=True) if speed >= least]
        apart = [core for n, core in enumerate(best) if self.siblings([core]).isdisjoint(best[:n])]
        return apart if apart[1:] else best

    def siblings(self, cores: Sequence[int]) -> set[int]:
        files = (_cpu(core) / "topology/thread_siblings_list" for core in cores)
        return {one for file in files for one in kernel_files.cores(file)} - {*cores}

    def core_times(self) -> dict[int, CoreTimes]:
        """A core that is offline has no line, which psutil's list does not show."""
        found, tick = {}, 1 / os.sysconf("SC_CLK_TCK")
        for core, counts in re.findall(r"^cpu(\d+) ([ \d]+)$", text(PROC / "stat"), re.MULTILINE):
            seconds = [int(count) * tick for count in counts.split()]
            found[int(core)] = CoreTimes(sum(seconds[3:5]), sum(seconds[7:8]), sum(seconds))
        return found

    def pin(self, cores: Sequence[int], pid: int = 0) -> None:
        os.sched_setaffinity(pid, cores)

    def threads(self, processes: Iterable[psutil.Process]) -> set[int]:
        found = set[int]()
        for process in processes:
            with suppress(psutil.Error):
                found.update(thread.id for thread in process.threads())
        return found

    def unpin(self, threads: Iterable[int]) -> None:
        for thread in threads:
            with suppress(OSError):
                if len(os.sched_getaffinity(thread)) == 1:
                    os.sched_setaffinity(thread, self.usable_cores())

    def cpu_clock(self, cores: Sequence[int]) -> Clock | None:
        with suppress(OSError):
            if (clock := _CpuFreq(cores)).read().hertz > 0:
                return clock
        return None

    def cpu_temperature(self) -> float | None:
        return _hottest(_thermometers())

    def governors(self, cores: Sequence[int]) -> set[str]:
        files = (_cpu(core) / "cpufreq/scaling_governor" for core in cores)
        return set(filter(None, map(text, files)))

    def cpu_quota(self) -> Quota:
        return cgroups.Quota(PROC / "self")

    def accelerators(self) -> list[str]:
        files = NVIDIA.glob("*/information")
        lines = (line for file in files for line in text(file).splitlines())
        return sorted(line.partition(":")[2].strip() for line in lines if line.startswith("Model:"))

    def libraries(self, pid: int) -> list[Path]:
        mapped = (line.split(maxsplit=5) for line in text(Path(f"/proc/{pid}/maps")).splitlines())
        return [*dict.fromkeys(Path(one[5]) for one in mapped if one[5:] and "x" in one[1])]


class _CpuFreq:
    remedy = "let the CPU cool, or fix its clock: the performance governor, and no turbo"

    def __init__(self, cores: Sequence[int]) -> None:
        folders = [*map(_cpu, cores)]
        self._rates = [folder / "cpufreq/scaling_cur_freq" for folder in folders]
        self._counters = [f for d in folders for f in d.glob("thermal_throttle/*_throttle_count")]
        self.sees_throttling = bool(self._counters)
        self._throttles = numbers(self._counters)
        self._thermometers = _thermometers()

    def read(self) -> Reading:
        before, self._throttles = self._throttles, numbers(self._counters)
        # Idle cores slow down, so the fastest is the one at work.
        hertz = max(numbers(self._rates), default=0) * 1000.0
        return Reading(hertz, self._throttles != before, _hottest(self._thermometers))


def _cpu(core: int) -> Path:
    return SYS / f"devices/system/cpu/cpu{core}"


def _hottest(thermometers: Iterable[Path]) -> float | None:
    found = numbers(thermometers)
    return max(found) / 1000 if found else None


def _thermometers() -> list[Path]:
    with suppress(OSError):
        names = SYS.glob("class/hwmon/*/name")
        return [n.with_name("temp1_input") for n in names if n.read_text().strip() in _CPU_SENSORS]
    return []
