"""Progress, which is shown only between samples: a drawing thread would disturb them."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Protocol, TypeVar

from evidence.system import waiting
from evidence_verify.format.text import printable

_REDRAW_SECONDS = 0.2
LOG_SECONDS = 15
T = TypeVar("T")
_log = logging.getLogger("evidence")


class Show(Protocol):
    def __call__(self, elapsed: float, total: float, words: str = "") -> None:
        """Seconds gone, and seconds expected in all. With `words`, a log gets a line too."""


@contextmanager
def share(name: str) -> Iterator[Callable[[float], None]]:
    """For work that knows the share that it has done. No bar appears unless it takes a while."""
    start, shows = time.monotonic(), list[Show]()
    with ExitStack() as stack:

        def show(done: float) -> None:
            if (elapsed := time.monotonic() - start) > waiting.PATIENCE_SECONDS:
                shows[:] = shows or [stack.enter_context(bar(name, wanted=True))]
                shows[0](elapsed, elapsed / max(done, 0.001))

        yield show


def each(name: str, steps: Sequence[T]) -> Iterator[T]:
    with bar(name, wanted=True) as show:
        start = time.monotonic()
        for done, step in enumerate(steps, 1):
            yield step
            elapsed = time.monotonic() - start
            show(elapsed, elapsed * len(steps) / done)


def _lines(name: str) -> Show:
    due = time.monotonic() + LOG_SECONDS

    def show(elapsed: float, total: float, words: str = "") -> None:
        nonlocal due
        if words and time.monotonic() >= due:
            _log.warning("%s: %s after %.0f s", printable(name), words, elapsed)
            due = time.monotonic() + LOG_SECONDS

    return show


@contextmanager
def bar(name: str, *, wanted: bool) -> Iterator[Show]:
    with waiting.paused():
        if not wanted:
            yield lambda elapsed, total, words="": None
        elif sys.stderr and sys.stderr.isatty():
            with _drawn(name) as show:
                yield show
        else:
            yield _lines(name)


@contextmanager
def _drawn(name: str) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[eta]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as progress:
        task, due = progress.add_task(printable(name)[:40], total=None, eta="warming up"), 0.0

        def show(elapsed: float, total: float, words: str = "") -> None:
            nonlocal due
            if time.monotonic() >= due:
                eta = f"ETA {max(0, total - elapsed):.0f} s"
                progress.update(task, completed=elapsed, total=total, eta=eta, refresh=True)
                due = time.monotonic() + _REDRAW_SECONDS

        yield show
