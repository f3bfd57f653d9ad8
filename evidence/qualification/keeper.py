"""Runs a command for as long as its own standard input stays open: `python -P keeper.py CMD...`.

It leads a process group. When the command ends, or whoever started it does (even by kill -9), it
ends the whole group.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

GRACE_SECONDS = 2


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # unlike ignoring it, this is not inherited
    over = threading.Event()
    try:
        child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, close_fds=False)
    except OSError as error:
        sys.exit(f"cannot start {sys.argv[1]!r}: {error.strerror}")

    def watch(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for wait in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=watch, args=[wait], daemon=True).start()
    over.wait()
    strays = psutil.Process().children(recursive=True)  # some may have left the group
    os.killpg(0, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while child.returncode is None and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in strays:
        with suppress(psutil.Error):
            process.kill()
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
