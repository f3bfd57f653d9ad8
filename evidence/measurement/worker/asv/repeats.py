"""Whether a benchmark's calls may share one set-up.

asv_runner sets up before every call. But a short call cannot be timed well alone, and a set-up may
take far longer than the call.
"""

import hashlib
import pickle
import sys
import time
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

_TRIES = 3
_LONG_SECONDS = 0.001
_SLOWER, _COLD_SECONDS = 1.2, 20e-6  # that a call after a set-up may be, for its cold caches
_MORE_STEPS = 1.02


def are_alike(benchmark: Any, arguments: tuple[object, ...]) -> bool:
    """Only if a call changes nothing that can be seen, and is no quicker for being a repeat."""
    call = partial(benchmark.func, *arguments)
    before, first = _state(benchmark, arguments), _seconds(call)
    if before is None or before != _state(benchmark, arguments):
        return False
    if first < _LONG_SECONDS and not _has_the_same_steps(benchmark, call):
        return False
    repeat = min(_seconds(call) for _ in range(_TRIES if first < _LONG_SECONDS else 1))
    allowed = repeat * _SLOWER + _COLD_SECONDS
    for _ in range(_TRIES):
        if first <= allowed:
            return True
        _set_up_again(benchmark)
        first = _seconds(call)
    return first <= allowed


def _set_up_again(benchmark: Any) -> None:
    benchmark.do_teardown()
    benchmark.do_setup()


def _has_the_same_steps(benchmark: Any, call: Callable[[], object]) -> bool:
    """The clock cannot tell a short call that fills a cache from one that is merely cold."""
    _set_up_again(benchmark)
    return _steps(call) <= _steps(call) * _MORE_STEPS


def _steps(call: Callable[[], object]) -> int:
    """How often it enters and leaves a function, of Python's or of C's."""
    events: list[str] = []
    sys.setprofile(lambda _frame, event, _argument: events.append(event))
    try:
        call()
    finally:
        sys.setprofile(None)
    return len(events)


def _seconds(call: Callable[[], object]) -> float:
    """Of CPU time, which load leaves alone, unless it mostly waits."""
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    wall = time.perf_counter() - wall
    if sys.platform == "win32":  # which counts CPU time in steps of 15.6 ms
        return wall
    return max(time.process_time() - cpu, wall / 10)


def _state(benchmark: Any, arguments: tuple[object, ...]) -> bytes | None:
    """A hash of its arguments, its instance and its module. None if some of it cannot be seen."""
    owners = benchmark._attr_sources[1:]
    values = [getattr(one, name, None) for one in owners for name in dir(one) if name[:2] != "__"]
    digest = hashlib.sha256()
    try:
        _Pickler(SimpleNamespace(write=digest.update), protocol=5).dump([arguments, values])
    except Exception:
        return None
    return digest.digest()


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> object:
        """Code stands for itself, also where it has no name to be found by."""
        value = value.__func__ if isinstance(value, MethodType) else value
        return id(value) if isinstance(value, ModuleType | FunctionType | type) else None
