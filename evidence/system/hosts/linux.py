"""Linux, which tells most of it in /proc and /sys."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from evidence.system.hosts.interface import Clock, Reading
from evidence.system.hosts.posix import Posix

SYS = Path("/sys")
NVIDIA = Path("/proc/driver/nvidia/gpus")
_CPU_SENSORS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")


class Linux(Posix):
    can_pin = True

    def usable_cores(self) -> list[int]:
        return sorted(os.sched_getaffinity(0))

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
        files = (SYS / f"devices/system/cpu/cpu{core}/cpufreq/scaling_governor" for core in cores)
        return set(filter(None, map(_text, files)))

    def cpu_quota(self) -> float | None:
        allowed, _, period = _text(SYS / "fs/cgroup/cpu.max").partition(" ")
        return int(allowed) / int(period) if allowed.isdigit() and period.isdigit() else None

    def accelerators(self) -> list[str]:
        files = NVIDIA.glob("*/information")
        lines = (line for file in files for line in _text(file).splitlines())
        return sorted(line.partition(":")[2].strip() for line in lines if line.startswith("Model:"))

    def libraries(self, pid: int) -> list[Path]:
        mapped = (line.split(maxsplit=5) for line in _text(Path(f"/proc/{pid}/maps")).splitlines())
        return [*dict.fromkeys(Path(one[5]) for one in mapped if one[5:] and "x" in one[1])]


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
        return Reading(hertz, self._throttles != before, _hottest(self._thermometers))


def _hottest(thermometers: Iterable[Path]) -> float | None:
    found = _numbers(thermometers)
    return max(found) / 1000 if found else None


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
