"""Two CUDA events around some work, which give the GPU's time and none of the host's.

An event on an idle GPU is stamped at once, and the launches after it would be timed. So a kernel
that only waits holds the GPU until the work and the second event are queued behind it.
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple

from evidence.measurement.cuda.device import Gpu

Work = Callable[[], object]
_CALIBRATION_CYCLES = 1_000_000
_SHORTEST_HOLD = 5e-5
_HOLD_DOUBLINGS = 4


class Step(NamedTuple):
    work: Work
    around: Callable[[], AbstractContextManager[object]] = nullcontext  # outside the hold
    flush: Work | None = None  # behind the hold, and just before the first event
    every_stream: bool = False


class Span(NamedTuple):
    start: Any
    end: Any
    was_held: bool  # all was queued before the GPU reached the start
    queueing: float  # the host's seconds

    @property
    def seconds(self) -> float:
        return float(self.start.elapsed_time(self.end)) / 1000


class Context:
    """All the streams of the current device, whichever library made them."""

    def __init__(self, driver: Any) -> None:
        self._driver, self._handle = driver, ctypes.c_void_p()
        self._checked(driver.cuCtxGetCurrent(ctypes.byref(self._handle)))

    @classmethod
    def open(cls) -> "Context | None":
        """The calls that it needs came with the driver for CUDA 12.5."""
        with suppress(OSError):
            driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
            if hasattr(driver, "cuCtxRecordEvent"):
                return cls(driver)
        return None

    def wait_for(self, event: Any) -> None:
        self._checked(self._driver.cuCtxWaitEvent(self._handle, ctypes.c_void_p(event.cuda_event)))

    def record(self, event: Any) -> None:
        handle = ctypes.c_void_p(event.cuda_event)
        self._checked(self._driver.cuCtxRecordEvent(self._handle, handle))

    @staticmethod
    def _checked(status: int) -> None:
        if status:
            raise RuntimeError(f"the CUDA driver gave error {status}")


class Stopwatch:
    """It is made and used with its GPU as torch's current device."""

    def __init__(self, gpu: Gpu) -> None:
        self._cuda = cuda = gpu.torch.cuda
        self._everything = cuda.Event()
        self._everything.record()  # torch makes the event only now
        self.context = Context.open()
        wait = Step(lambda: cuda._sleep(_CALIBRATION_CYCLES))
        self._cycles_a_second = _CALIBRATION_CYCLES / typical(self.time(wait, 0, 3))

    def hold_for(self, step: Step) -> float:
        """The seconds for which to hold the GPU before it. 0 if that cannot be done.

        Work that waits for the GPU itself, or overfills its queue, outlasts any hold.
        """
        hold = _SHORTEST_HOLD + 1.5 * min(self.time(step, 0)[0].queueing for _ in range(2))
        return hold if self.time(step, hold)[0].was_held else 0.0

    def time(self, step: Step, hold: float, count: int = 1) -> list[Span]:
        """`count` spans. One that was not held is taken again, behind a longer hold."""
        spans, doublings = list[Span](), 0
        while len(spans) < count:
            with step.around():
                span = self._span(step, hold * 2**doublings)
            if span.was_held or not hold or doublings == _HOLD_DOUBLINGS:
                spans.append(span)
            else:
                doublings += 1
        self._cuda.synchronize()
        return spans

    def _span(self, step: Step, hold: float) -> Span:
        cuda, context = self._cuda, self.context if step.every_stream else None
        start, end = (cuda.Event(enable_timing=True) for _ in range(2))
        began = time.perf_counter()
        if hold:
            cuda._sleep(int(hold * self._cycles_a_second))
        if step.flush:
            step.flush()
        start.record()
        if context:
            context.wait_for(start)
        step.work()
        if context:
            context.record(self._everything)
            cuda.current_stream().wait_event(self._everything)
        end.record()
        return Span(start, end, not start.query(), time.perf_counter() - began)


def typical(spans: list[Span]) -> float:
    return statistics.median(span.seconds for span in spans)
