"""Work that goes on after a call and is not in its result: on a device, or in another thread."""

import math
import sys
import time
from collections.abc import Callable, Set
from contextlib import suppress
from functools import cache, partial

from .threads import LASTING_SECONDS, Threads

Wait = Callable[[], object]


class Backlog:
    """It stands around each timed span, and gives the time for which the work went on after it."""

    def __init__(self) -> None:
        self.resolution = 0.0  # what a wait for the devices takes when they have nothing to do
        self._waits: list[Wait] = []
        self.threads = Threads()

    def clear(self, calls: int) -> None:
        """Earlier work is none of the next span's."""
        self.threads.mark(calls)
        self._waits = _devices()
        if self._waits:
            self._drain()
            self.resolution = min(self._drain(), self.resolution or math.inf)

    def seconds(self) -> float:
        late = 0.0
        self._waits = self._waits or _devices()  # this span may have been the first to use one
        if self._waits and (waited := self._drain()) > 2 * self.resolution:
            late = waited - self.resolution
        return late + self.threads.wait()

    def _drain(self) -> float:
        began = time.perf_counter()
        for wait in self._waits:
            wait()
        return time.perf_counter() - began


async def tasks_ended(earlier: Set[object]) -> bool:
    """Wait for the event loop's new tasks. False if there are none, or they are meant to stay."""
    import asyncio

    left = asyncio.all_tasks() - earlier
    return bool(left) and not (await asyncio.wait(left, timeout=LASTING_SECONDS))[1]


def _devices() -> list[Wait]:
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
    if getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None):
        waits.append(_after_jax())
    return waits


@cache
def _after_jax() -> Wait:
    """JAX runs a device's computations in order, so the end of a tiny one is the end of all."""
    jax = sys.modules["jax"]
    with jax.transfer_guard("allow"):
        step, zero = jax.jit(lambda x: x + 1), jax.numpy.zeros(())
        step(zero)
    return lambda: step(zero).block_until_ready()
