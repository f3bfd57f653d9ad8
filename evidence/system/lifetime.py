"""Releasing what an object holds outside this process's memory."""

import os
import weakref
from collections.abc import Callable


def release_with(owner: object, release: Callable[[], object]) -> None:
    """Call `release` when `owner` is collected, or at exit.

    A forked child collects its own copy of `owner` while the parent may still use the original,
    so the call is made only in this process.
    """
    creator = os.getpid()
    weakref.finalize(owner, lambda: os.getpid() == creator and release())
