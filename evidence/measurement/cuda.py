"""Timing on a GPU with CUDA events. It needs torch, and nvidia-ml-py to watch the GPU's clock."""

import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from evidence.measurement.functions import Batched
from evidence.measurement.worker.calls import Function
from evidence.measurement.workload import Sample, Trial
from evidence.system import extras
from evidence.system.sensors import Clock, Reading
from evidence_verify.format.errors import InputError

# NVML's reasons for a lowered clock: hardware slowdown, software and hardware thermal slowdown, and
# power brake. A busy GPU is normally at its power cap, so that one shows only as drift.
_THROTTLED = 0x08 | 0x20 | 0x40 | 0x80
_GRAPH_CALLS = 64  # in one replay; more would hardly thin out its launch any further
_DISPATCH_BOUND = 0.8
_LATE_SECONDS, _LATE_SHARE = 2e-4, 0.1  # of work after the last event; launching takes far less
_EMPTY = "The CUDA Graph is empty"  # how torch's warning starts
_ELSEWHERE = (
    "run it on torch's current stream and on the timer's device, or time it end to end with the "
    "default timer and a function that waits for its result"
)


@dataclass(frozen=True, kw_only=True)
class CudaTimer:
    """Device time, for `timer=`.

    By default the function is captured in a CUDA graph, and events stand around its replay. With
    `graph=False` they stand around Python's calls, which is recorded as another path. `flush_l2`
    empties the L2 cache before every call, outside the events.
    """

    device: int | None = None
    graph: bool = True
    flush_l2: bool = False


class Gpu:
    def __init__(self, index: int | None) -> None:
        self.torch = extras.load("torch")
        cuda = self.torch.cuda
        if not cuda.is_available():
            raise InputError("this needs a GPU, and torch finds none")
        self.index: int = cuda.current_device() if index is None else index
        if self.index not in range(cuda.device_count()):
            raise InputError(f"there is no CUDA device {self.index!r}")
        self.properties = cuda.get_device_properties(self.index)
        self.capability: tuple[int, int] = self.properties.major, self.properties.minor
        self.nvml = _Nvml.open(f"GPU-{self.properties.uuid}")
        self.facts: dict[str, str] = {
            "model": self.properties.name,
            "capability": "{}.{}".format(*self.capability),
            "cuda": str(self.torch.version.cuda),
            "driver": self.nvml.driver if self.nvml else "not observable",
        }


class OnDevice(Batched):
    resolution = 0.5e-6  # of CUDA events
    timer_is_wall = False

    def __init__(self, function: Function, timer: CudaTimer, prepare: Function | None) -> None:
        super().__init__(function)
        gpu = Gpu(timer.device)
        self._cuda, self._index, self._nvml = gpu.torch.cuda, gpu.index, gpu.nvml
        self.timer, self.device = "CUDA events", gpu.facts
        self.path = "device" if timer.graph else "device, eager"
        self._options, self._graphs = timer, dict[int, Any]()
        self._before = [prepare] if prepare else []
        self._warnings: list[str] = []
        if prepare and timer.graph:
            self._warnings.append(
                "a graph replays on the memory that it captured, so prepare counts only if it "
                "changes the inputs in place, as copy_ does; for new tensors use "
                "CudaTimer(graph=False)"
            )
        if timer.flush_l2:
            size = 2 * gpu.properties.L2_cache_size
            self._before.append(
                gpu.torch.empty(size, dtype=gpu.torch.int8, device=f"cuda:{self._index}").zero_
            )
        self._dispatch: list[float] = []  # the host's time to enqueue, over the time between events

    def warm_up(self, times: int) -> None:
        cuda = self._cuda
        # Capture needs lazy initialisation done, and done on a side stream.
        with cuda.device(self._index):
            side = cuda.Stream()
            side.wait_stream(cuda.current_stream())
            with cuda.stream(side):
                escaped = [self._outlasts_its_events() for _ in range(3)]
        if all(escaped):
            self._warnings.append(
                f"the GPU was still busy after the last event, so work seems to be missing from "
                f"this time: {_ELSEWHERE}"
            )
        super().warm_up(times)

    def keep(self, count: int) -> None:
        if not count:  # those of the batches that were too short
            self._dispatch.clear()

    def trial(self) -> Trial:
        self._warmup += 1
        with self._cuda.device(self._index):
            began = time.perf_counter()
            for step in self._before:
                step()
            result = self._function()
            self._cuda.synchronize()
        return Trial(Sample(time.perf_counter() - began), result)

    def batch(self, loops: int) -> float:
        calls = 1 if self._before else min(loops, _GRAPH_CALLS)  # loops is a power of two
        with self._cuda.device(self._index):
            launch, spans = self._launcher(calls), []
            self._cuda.synchronize()
            for _ in range(loops // calls):
                start, end = (self._cuda.Event(enable_timing=True) for _ in range(2))
                for step in self._before:
                    step()
                began = time.perf_counter()
                start.record()
                launch()
                end.record()
                spans.append((start, end, time.perf_counter() - began))
            self._cuda.synchronize()
        seconds = float(sum(start.elapsed_time(end) for start, end, _ in spans)) / 1000
        if seconds > 0:
            self._dispatch.append(sum(host for *_, host in spans) / seconds)
        return seconds

    def method(self) -> dict[str, Any]:
        facts = super().method() | {"flush_l2": self._options.flush_l2}
        said = list(self._warnings)
        if not self._options.graph and statistics.median(self._dispatch) > _DISPATCH_BOUND:
            said.append(
                "dispatch dominates: the GPU waited for Python, so this is not the kernel's time; "
                "capture it with CudaTimer(graph=True)"
            )
        return facts | ({"warnings": said} if said else {})

    def clock(self, cores: Sequence[int]) -> Clock | None:
        return self._nvml

    def _outlasts_its_events(self) -> bool:
        """One call. Events see only their own stream, and the host sees all of the device."""
        start, end = (self._cuda.Event(enable_timing=True) for _ in range(2))
        for step in self._before:
            step()
        self._cuda.synchronize()
        began = time.perf_counter()
        start.record()
        self._function()
        end.record()
        enqueued = time.perf_counter() - began
        self._cuda.synchronize()
        finished = time.perf_counter() - began
        seen = max(enqueued, float(start.elapsed_time(end)) / 1000)
        return finished - seen > max(_LATE_SECONDS, _LATE_SHARE * finished)

    def _launcher(self, calls: int) -> Callable[[], object]:
        def eager() -> None:
            for _ in range(calls):
                self._function()

        if not self._options.graph:
            return eager
        if calls not in self._graphs:
            self._graphs.clear()  # frees the earlier graph's memory
            self._graphs[calls] = self._captured(eager)
            self._graphs[calls].replay()  # the first replay also uploads the graph
        replay: Callable[[], object] = self._graphs[calls].replay
        return replay

    def _captured(self, work: Callable[[], object]) -> Any:
        cuda, graph, failures = self._cuda, self._cuda.CUDAGraph(), list[BaseException]()
        try:
            # When a capture fails, torch stays on the capture's stream. The outer block leaves it.
            with cuda.stream(cuda.current_stream()), warnings.catch_warnings():
                warnings.filterwarnings("error", _EMPTY)
                with cuda.graph(graph, stream=cuda.Stream()):  # on our device
                    try:
                        work()
                    except BaseException as error:
                        failures.append(error)
                        raise
        except Exception as error:
            first = failures[0] if failures else error  # ending a spoilt capture fails too
            if not isinstance(first, Exception):  # Ctrl-C
                raise first from None
            if str(first).startswith(_EMPTY):
                raise InputError(
                    "the function put no work on the stream that was captured, so its graph is "
                    f"empty. CuPy and JAX have streams of their own: {_ELSEWHERE}"
                ) from None
            why = str(first).partition("\n")[0]
            raise InputError(
                f"the function cannot be captured in a CUDA graph ({why:.200}). It must not wait "
                "for the GPU, as .item() and .cpu() do; to time it as it is, use "
                "CudaTimer(graph=False)"
            ) from error
        return graph


class _Nvml:
    remedy = "let the GPU cool, or lock its clock with nvidia-smi --lock-gpu-clocks"
    sees_throttling = True

    def __init__(self, nvml: Any, uuid: str) -> None:
        nvml.nvmlInit()
        # By UUID, because CUDA_VISIBLE_DEVICES renumbers torch's devices and not NVML's.
        self._nvml, self._handle = nvml, nvml.nvmlDeviceGetHandleByUUID(uuid)
        self.driver: str = nvml.nvmlSystemGetDriverVersion()
        try:
            self._reasons = nvml.nvmlDeviceGetCurrentClocksEventReasons
            self._reasons(self._handle)
        except nvml.NVMLError:  # an older driver has only the older name
            self._reasons = nvml.nvmlDeviceGetCurrentClocksThrottleReasons
        self.read()

    @classmethod
    def open(cls, uuid: str) -> "_Nvml | None":
        try:
            import pynvml
        except ImportError:
            return None
        if not hasattr(pynvml, "nvmlDeviceGetCurrentClocksEventReasons"):
            raise InputError("this pynvml is too old: replace it with nvidia-ml-py 12.535 or later")
        try:
            return cls(pynvml, uuid)
        except pynvml.NVMLError:
            return None

    def read(self) -> Reading:
        nvml, handle = self._nvml, self._handle
        megahertz = nvml.nvmlDeviceGetClockInfo(handle, nvml.NVML_CLOCK_SM)
        throttled = self._reasons(handle) & _THROTTLED
        celsius = nvml.nvmlDeviceGetTemperature(handle, nvml.NVML_TEMPERATURE_GPU)
        return Reading(megahertz * 1e6, bool(throttled), celsius)
