"""Work that goes on after a call and is not in its result: on a device, or in another thread."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from .threads import LASTING_SECONDS, Threads

Wait = Callable[[], object]
_LOOP_STEPS = 10  # for a callback to wake a task, and that task others


class Backlog:
    """It stands around each timed span, and gives the time for which the work went on after it."""

    def __init__(self) -> None:
        self.resolution = 0.0  # what a wait for the devices takes when they have nothing to do
        self._waits: list[Wait] = []
        self._has_left_jax_busy = False  # until then, waits for JAX would only blur the times
        self.threads = Threads()

    def clear(self, calls: int) -> None:
        """Earlier work is none of the next span's."""
        self.threads.mark(calls)
        if jax := _jax():
            jax.wait()
        self._waits = self._devices()
        if self._waits:
            self._drain()
            self.resolution = min(self._drain(), self.resolution or math.inf)

    def seconds(self) -> float:
        late = 0.0
        if not self._has_left_jax_busy and (jax := _jax()) and jax.is_busy():
            self._has_left_jax_busy, self._waits = True, []
        self._waits = self._waits or self._devices()  # this span may have been the first to use one
        if self._waits and (waited := self._drain()) > 2 * self.resolution:
            late = waited - self.resolution
        return late + self.threads.wait()

    def _devices(self) -> list[Wait]:
        jax = _jax() if self._has_left_jax_busy else None
        return [*_gpus(), jax.wait] if jax else _gpus()

    def _drain(self) -> float:
        began = time.perf_counter()
        for wait in self._waits:
            wait()
        return time.perf_counter() - began


class Scheduled:
    """What the running event loop has to do before a span."""

    def __init__(self) -> None:
        import asyncio

        self._tasks = asyncio.all_tasks()
        self._callbacks = getattr(asyncio.get_running_loop(), "_ready", ())
        self._was_idle = not self._callbacks

    async def new_work_ended(self) -> bool:
        """Wait for what the span has added. False if there is none, or it is meant to stay."""
        import asyncio

        steps = 0
        while self._was_idle and self._callbacks and steps < _LOOP_STEPS:
            await asyncio.sleep(0)
            steps += 1
        if left := asyncio.all_tasks() - self._tasks:
            return not (await asyncio.wait(left, timeout=LASTING_SECONDS))[1]
        return steps > 0


class Kernels:
    """Whether any may have been compiled or loaded since this was made."""

    def __init__(self) -> None:
        self._compilations = jax.compilations if (jax := _jax()) else None

    def may_be_new(self) -> bool:
        """JAX tells when it compiles. A GPU's driver loads a kernel in silence."""
        jax = _jax()
        return bool(_gpus() or (jax and jax.compilations != self._compilations))


def _gpus() -> list[Wait]:
    """Only those that are in use: to ask about another would start its driver."""
    waits: list[Wait] = []
    torch = sys.modules.get("torch")
    for name in ("cuda", "xpu") if torch else ():
        with suppress(AttributeError):  # this version of torch has no such devices
            if (backend := getattr(torch, name)).is_initialized():
                waits.append(backend.synchronize)
                waits += [
                    partial(backend.synchronize, index)
                    for index in range(backend.device_count())
                    if index != backend.current_device() and backend.memory_reserved(index)
                ]
    if torch and sys.platform == "darwin" and torch.backends.mps.is_available():
        waits.append(torch.mps.synchronize)
    if cupy := sys.modules.get("cupy"):
        with suppress(RuntimeError):
            if cupy.cuda.driver.ctxGetCurrent():
                waits.append(cupy.cuda.runtime.deviceSynchronize)
    return waits


class _Jax:
    """JAX runs a device's computations in order, so the end of a tiny one is the end of all."""

    def __init__(self, jax: Any) -> None:
        with jax.transfer_guard("allow"):
            self._step = partial(jax.jit(lambda x: x + 1), jax.numpy.zeros(()))
            self.wait()
        self.compilations = 0
        jax.monitoring.register_event_duration_secs_listener(self._note)

    def wait(self) -> None:
        self._step().block_until_ready()

    def is_busy(self) -> bool:
        """An idle processor does the tiny one at once. A GPU mostly seems busy."""
        return not self._step().is_ready()

    def _note(self, event: str, *_: object, **__: object) -> None:
        if "compile" in event:
            self.compilations += 1


_watcher_of = cache(_Jax)


def _jax() -> _Jax | None:
    """If it is in use."""
    has_started = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None)
    return _watcher_of(sys.modules["jax"]) if has_started else None
