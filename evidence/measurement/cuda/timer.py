"""`CudaTimer`, and the calls that it times."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from evidence.measurement.cuda import graphs
from evidence.measurement.cuda.device import Gpu
from evidence.measurement.cuda.stopwatch import Step, Stopwatch, Work, typical
from evidence.measurement.worker.calls import Calls, CannotTime, EventLoop, Function, Job

_GRAPH_CALLS = 64  # in one replay; more would hardly thin out its launch any further
_EVENT_SECONDS = 0.5e-6  # their resolution
_STREAM_TRIALS, _ESCAPED_SHARE = 12, 0.01


@dataclass(frozen=True, kw_only=True)
class CudaTimer:
    """Device time, for `timer=`.

    By default the function is captured in a CUDA graph, and events stand around its replay. With
    `graph=False` they stand around Python's calls, which is recorded as another path. `flush_l2`
    empties the L2 cache before every call, outside the events.
    """

    device: int | None = None
    graph: bool = True
    flush_l2: bool = True

    def calls(self, job: Job, loop: EventLoop) -> "DeviceCalls":
        return DeviceCalls(job, loop, self)


class DeviceCalls(Calls):
    def __init__(self, job: Job, loop: EventLoop, options: CudaTimer) -> None:
        super().__init__(job, loop)
        self.gpu = gpu = Gpu(options.device)
        self.timer, self.device = "CUDA events", gpu.facts
        self.path = "device" if options.graph else "device, eager"
        self._options, self._torch = options, gpu.torch
        self._result: object = None  # of the latest call; a replay fills it again
        self._captured: Function | None = None
        self._steps: dict[int, tuple[Step, float]] = {}  # with its hold, by the calls in a span
        self._flush: Work | None = None
        if options.flush_l2:
            words = gpu.properties.L2_cache_size // 2  # of four bytes, so twice the cache
            self._flush = gpu.torch.empty(words, dtype=gpu.torch.int32, device=gpu.index).zero_
        with self._torch.cuda.device(gpu.index):
            self._watch = Stopwatch(gpu)
            self._overhead = self._event_overhead()

    @property
    def resolution(self) -> float:
        return _EVENT_SECONDS

    def method(self) -> dict[str, Any]:
        warnings, caveats = [], []
        if self._prepare and self._options.graph:
            warnings.append(
                "a graph replays on the memory that it captured, so prepare counts only if it "
                "changes the inputs in place, as copy_ does; for new tensors use "
                "CudaTimer(graph=False)"
            )
        if not self._watch.context:
            warnings.append("other streams could not be watched, which needs CUDA 12.5's driver")
        if not all(hold for _, hold in self._steps.values()):
            caveats.append(
                "the GPU had to wait for Python, as it does after .item(), so this is more than "
                "the time of its kernels"
            )
        facts = {"flush_l2": self._options.flush_l2, "event_overhead": self._overhead}
        return facts | {"warnings": warnings, "caveats": caveats}

    def batch(self, loops: int) -> tuple[float, object]:
        are_apart = self._flush or self._prepare or not self._options.graph
        calls = 1 if are_apart else math.gcd(loops, _GRAPH_CALLS)
        with self._torch.cuda.device(self.gpu.index):
            if calls not in self._steps:
                step = self._replayed(calls) if self._options.graph else self._eager()
                self._steps[calls] = step, self._watch.hold_for(step)
                self._refuse_no_work(*self._steps[calls])
            spans = self._watch.time(*self._steps[calls], loops // calls)
        return max(sum(span.seconds - self._overhead for span in spans), 0), self._result

    def _call(self) -> None:
        self._result = None  # so that the call can use its memory again
        self._result = self._function()

    @contextmanager
    def _prepared(self) -> Iterator[None]:
        if self._prepare:
            self._function = self._prepare()
        if self._captured and _arguments(self._function) != _arguments(self._captured):
            raise CannotTime(
                "a CUDA graph reads the tensors that it was captured with, so prepare cannot pass "
                "new ones: have it fill them in place with copy_(), or use CudaTimer(graph=False)"
            )
        yield
        if self._finish:
            self._events.result_of(self._finish())

    def _eager(self) -> Step:
        return Step(self._call, self._prepared, self._flush, every_stream=True)

    def _replayed(self, calls: int) -> Step:
        cuda = self._torch.cuda
        if not self._captured:  # torch wants the lazy set-up done before, and on a side stream
            cuda.synchronize()
            with cuda.stream(cuda.Stream()):
                self._refuse_other_streams()
        self._steps.clear()  # frees the earlier graph's memory
        with self._prepared():
            replay, self._captured = graphs.captured(self._torch, self._call, calls), self._function
        return Step(replay, self._prepared, self._flush)

    def _event_overhead(self) -> float:
        """What the events read beyond the kernels between them: about 2 µs.

        It is what is left of one empty kernel's span, less what each further one would add. That
        kernel is started as the work will be, since an older torch begins each replay with two of
        its own.
        """

        def span(step: Step) -> float:
            return typical(self._watch.time(step, self._watch.hold_for(step), 15))

        empty, counts = partial(self._torch.cuda._sleep, 1), (1, 1 + _GRAPH_CALLS)
        one, many = (span(Step(graphs.captured(self._torch, empty, count))) for count in counts)
        alone = one if self._options.graph else span(Step(empty, every_stream=True))
        return max(alone - (many - one) / _GRAPH_CALLS, 0)

    def _refuse_no_work(self, step: Step, hold: float) -> None:
        spans = (self._watch.time(step, hold)[0] for _ in range(5))
        if hold and not any(span.seconds > self._overhead for span in spans):
            raise CannotTime("the function gave the GPU no work: time it without a CudaTimer")

    def _refuse_other_streams(self) -> None:
        """A graph lacks the work on other streams, which shows when the events take in them all.

        Noise alone puts every such span above all but one of the others 5 times in a million.
        """
        step, whole, own = self._eager(), list[float](), list[float]()
        hold = self._watch.hold_for(step)
        for trial in range(_STREAM_TRIALS):
            whole.append(typical(self._watch.time(step, hold)))
            own.append(typical(self._watch.time(step._replace(every_stream=False), hold)))
            if trial and min(whole) <= sorted(own)[-2] * (1 + _ESCAPED_SHARE) + _EVENT_SECONDS:
                return
        raise CannotTime(
            "the function has work on a stream that torch's current one does not wait for, as "
            "CuPy and JAX do, and a CUDA graph would leave that out: use CudaTimer(graph=False), "
            "which times every stream"
        )


def _arguments(function: Function) -> list[int]:
    """The ids of what it calls, and with what."""
    if isinstance(function, partial):
        return [*map(id, (function.func, *function.args, *function.keywords.values()))]
    return [id(function)]
