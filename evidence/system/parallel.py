"""Whether this program may start copies of itself."""

import os

_allowed = False


def allow() -> None:
    """For our own command line. In another program, each copy would run its main module again."""
    global _allowed
    _allowed = True


def may_start() -> int:
    """How many copies could run at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (cores or 1) if _allowed else 0
