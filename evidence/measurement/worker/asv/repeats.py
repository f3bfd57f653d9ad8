"""Whether a benchmark's calls may share one set-up.

asv_runner sets up before every call. But a short call cannot be timed well alone, and a set-up may
take far longer than the call.
"""

import hashlib
import pickle
import time
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

_TRIES = 3
_LONG_SECONDS = 0.001
_SLOWER, _COLD_SECONDS = 1.2, 20e-6  # that a call after a set-up may be, for its cold caches


def are_alike(benchmark: Any, arguments: tuple[object, ...]) -> bool:
    """Only if a call changes nothing that can be seen, and is no quicker for being a repeat."""
    call = partial(benchmark.func, *arguments)
    before, first = _state(benchmark, arguments), _seconds(call)
    if before is None or before != _state(benchmark, arguments):
        return False
    repeat = min(_seconds(call) for _ in range(_TRIES if first < _LONG_SECONDS else 1))
    allowed = repeat * _SLOWER + _COLD_SECONDS
    for _ in range(_TRIES):
        if first <= allowed:
            return True
        benchmark.do_teardown()
        benchmark.do_setup()
        first = _seconds(call)
    return first <= allowed


def _seconds(call: Callable[[], object]) -> float:
    """Of CPU time, which load leaves alone, unless it mostly waits."""
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    return max(time.process_time() - cpu, (time.perf_counter() - wall) / 10)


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
