"""Ending a process with all that it started on POSIX, also once evidence itself has been killed.

Then this file runs as a script, `python -P keeper.py PID`, so it imports nothing of evidence.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

_GRACE_SECONDS = 2
# The second `read` returns when the pipe closes, which is when evidence dies. A shell does the
# waiting, since it starts in a millisecond.
_WAIT = 'read pid && { read nothing; exec "$@" "$pid"; }'


class Keeper:
    """Ends one process' tree if we die first. It starts before that process, to leave no gap."""

    def __init__(self) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT, "evidence-keeper", sys.executable, "-P", __file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of a signal to our process group
        )

    def keep(self, pid: int) -> None:
        assert self._shell.stdin
        self._shell.stdin.write(b"%d\n" % pid)

    def dismiss(self) -> None:
        self._shell.kill()
        self._shell.communicate()


def end_tree(pid: int, *, leader_is_gone: bool = False) -> None:
    """Ask the process, its descendants and its group to end, and then kill what is left."""
    tree = []
    if not leader_is_gone:  # or else its id may be another's by now
        with suppress(psutil.Error):
            tree.append(psutil.Process(pid))
            tree += tree[0].children(recursive=True)  # some may have left the group
    _signal(pid, tree, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(psutil.Error):
        while tree and tree[0].status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.002)
    _signal(pid, tree, signal.SIGKILL)


def _signal(group: int, tree: list[psutil.Process], number: int) -> None:
    """Each process gets it once, since many a server takes a second SIGTERM as "skip clean-up"."""
    for process in tree:
        with suppress(OSError, psutil.Error):
            if os.getpgid(process.pid) != group:
                process.send_signal(number)
    with suppress(OSError):
        os.killpg(group, number)


if __name__ == "__main__":
    end_tree(int(sys.argv[1]))
