"""Where compiled code lies in memory is luck, which each round draws again."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_RENEWED_BYTES = 32 << 20


def renew(files: Iterable[Path]) -> None:
    """Put copies in their places.

    A file keeps its pages of memory, and how those fall in the caches can be worth 1 % or more.
    """
    room = _RENEWED_BYTES
    for file in files:
        with suppress(OSError):
            if (size := file.stat().st_size) <= room:
                room -= size
                os.replace(shutil.copy2(file, f"{file}.new"), file)
