"""The small files of /proc and /sys, any of which may be absent."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace").strip()
    return ""


def numbers(files: Iterable[Path]) -> list[int]:
    """Of those that hold one."""
    return [int(one) for one in map(text, files) if one.removeprefix("-").isdecimal()]


def cores(file: Path) -> set[int]:
    """From a list such as "0-3,8"."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", text(file))
    return {core for first, last in spans for core in range(int(first), int(last or first) + 1)}
