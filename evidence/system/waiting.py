"""The seconds that a command has taken, on a terminal, while it has nothing better to show.

A thread writes them, so whatever times something, or may ask the user, pauses it. The cursor stays
at the start of the line, where another program's prompt simply replaces them.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

PATIENCE_SECONDS = 1.0  # before any progress is shown

_changed = threading.Condition()
_terminal: TextIO | None = None
_pauses = _width = 0


@contextmanager
def shown(name: str, stream: TextIO | None) -> Iterator[None]:
    global _terminal
    if stream and stream.isatty():
        _terminal = stream
        threading.Thread(target=_count, args=(name, stream, time.monotonic()), daemon=True).start()
    try:
        yield
    finally:
        end()


@contextmanager
def paused(words: str = "") -> Iterator[None]:
    """The thread sleeps throughout, and `words` stand in its place."""
    global _pauses
    with _changed:
        _draw("" if _pauses else words)
        _pauses += 1
        _changed.notify()
    try:
        yield
    finally:
        with _changed:
            _pauses -= 1
            _draw("")
            _changed.notify()


def clear() -> None:
    """Before a message. The seconds return after another wait."""
    with _changed:
        _draw("")
        _changed.notify()


def end() -> None:
    """Before the result, which a pager may be showing."""
    global _terminal
    with _changed:
        clear()
        _terminal = None


def _count(name: str, stream: TextIO, start: float) -> None:
    with _changed:
        while _terminal is stream:
            if not _changed.wait(None if _pauses else PATIENCE_SECONDS) and not _pauses:
                _draw(f"{name}: {time.monotonic() - start:.0f} s")


def _draw(words: str) -> None:
    global _width
    if _terminal and (words or _width):
        with suppress(OSError):  # the terminal has gone
            _terminal.write(f"\r{words.ljust(_width)}\r")
            _terminal.flush()
        _width = len(words)
