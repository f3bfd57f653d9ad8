"""What makes our own command line start quickly. No program that it starts inherits any of it."""

import gc
import os
from collections.abc import Sequence
from importlib import import_module

_SPINNING = "OPENBLAS_THREAD_TIMEOUT"
# Help needs no numpy, and a witness times numpy itself, which must run as it does for others.
_LEFT_ALONE = {"-h", "--help", "--version", "witness"}


def prepare(arguments: Sequence[str]) -> None:
    if not arguments or _LEFT_ALONE.intersection(arguments):
        return
    gc.set_threshold(200_000)  # imports make many objects, and little garbage
    if _SPINNING not in os.environ:
        # As numpy loads, it starts a thread for each core, and each would spin for about 0.1 s.
        os.environ[_SPINNING] = "4"
        try:
            import_module("numpy")
        finally:
            del os.environ[_SPINNING]
