"""The CPU quotas of Linux's control groups, which is how a container is given a share of cores.

A group that has used its quota is paused until the next period. The quota of any group above it
pauses it too.
"""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from evidence.system.hosts.kernel_files import numbers, text


class _Limit(NamedTuple):
    """A group may use `allowed` CPU seconds in each `period` of wall time."""

    folder: Path
    allowed: float
    period: float


class Quota:
    """Of the process that has this folder in /proc."""

    def __init__(self, process: Path) -> None:
        folders = _groups(process)
        self._limits = [limit for folder in folders if (limit := _limit(folder))]
        self.cores = min((one.allowed / one.period for one in self._limits), default=None)
        # A container may be shown only its own group. This also counts the pauses from above.
        self._local = [folder / "cpu.stat.local" for folder in folders[:1]]
        self._counts = self._read()

    def paused(self) -> float:
        """The seconds of wall time since the last call."""
        before, self._counts = self._counts, self._read()
        news = [(b[0] - a[0], b[1] - a[1]) for a, b in zip(before, self._counts, strict=True)]
        if not self._limits:
            return sum(max(seconds, 0) for _, seconds in news)
        # The kernel adds up the pauses of all cores. But a period with a pause has used exactly
        # its quota, so the pauses' share of both is also their share of that period.
        return max(
            (
                periods * limit.period * seconds / (seconds + periods * limit.allowed)
                for limit, (periods, seconds) in zip(self._limits, news, strict=True)
                if periods > 0 and seconds > 0
            ),
            default=0.0,
        )

    def _read(self) -> list[tuple[int, float]]:
        return [*map(_pauses, [one.folder / "cpu.stat" for one in self._limits] or self._local)]


def _pauses(file: Path) -> tuple[int, float]:
    """Running totals: the periods that had one, and their seconds on all cores."""
    counts = {key: int(x) for key, x in re.findall(r"^(\w+) (\d+)$", text(file), re.MULTILINE)}
    seconds = counts.get("throttled_usec", 0) / 1e6 + counts.get("throttled_time", 0) / 1e9
    return counts.get("nr_throttled", 0), seconds


def _limit(folder: Path) -> _Limit | None:
    second = [int(word) for word in text(folder / "cpu.max").split() if word.isdecimal()]
    given = second or numbers([folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"])
    if len(given) != 2 or min(given) <= 0:  # "max" in version 2, and -1 in version 1
        return None
    return _Limit(folder, given[0] / 1e6, given[1] / 1e6)


def _groups(process: Path) -> list[Path]:
    """The process's own, and those above it as far as they are mounted."""
    lines = re.findall(r"^\d+:([^:\n]*):(.*)$", text(process / "cgroup"), re.MULTILINE)
    paths = {one: PurePosixPath(path) for several, path in lines for one in several.split(",")}
    controller = "cpu" if "cpu" in paths else ""  # version 2 names none
    if (path := paths.get(controller)) is None or ".." in path.parts:
        return []
    for root, point in _mounts(process, controller):
        if path.is_relative_to(root):
            own = path.relative_to(root)
            return [point / one for one in (own, *own.parents)]
    return []


def _mounts(process: Path, controller: str) -> Iterator[tuple[str, Path]]:
    """The group at the top of each, and where it is. A later one may cover an earlier one."""
    for line in reversed(text(process / "mountinfo").splitlines()):
        own, _, of_system = (part.split(" ") for part in line.partition(" - "))
        is_first = of_system[0] == "cgroup" and controller in of_system[-1].split(",")
        if own[4:] and (is_first if controller else of_system[0] == "cgroup2"):
            yield _unescaped(own[3]), Path(_unescaped(own[4]))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)
