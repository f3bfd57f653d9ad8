"""The GPU timer's logic, against a stand-in for torch.cuda and NVML. No GPU is involved."""

import sys
import warnings
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace as Fake

import pytest

import evidence
from evidence import CudaTimer, InputError
from evidence.measurement import cuda

KERNEL, DISPATCH = 53e-6, 300e-6


class Gpu:
    """A stream behind the host: work starts once it is launched and the last has ended."""

    def __init__(self):
        self.host = self.stream = self.other = 0.0
        self.current = "default"
        self.capturing, self.flushes, self.megahertz, self.reasons = None, 0, 1980, 0x4

    def enqueue(self, dispatch, seconds):
        self.host += dispatch
        if self.capturing is None:
            self.stream = max(self.stream, self.host) + seconds
        else:
            self.capturing.seconds += seconds

    def kernel(self):
        self.enqueue(DISPATCH, KERNEL)

    def flush(self):
        self.flushes += 1
        self.enqueue(5e-6, 1e-3)

    def synchronize(self):
        self.host = max(self.host, self.stream, self.other)

    def event(self, enable_timing):
        def record():
            event.at = self.stream = max(self.stream, self.host)

        event = Fake(record=record, elapsed_time=lambda end: (end.at - event.at) * 1000)
        return event

    def new_graph(self):
        graph = Fake(seconds=0.0, replay=lambda: self.enqueue(5e-6, graph.seconds))
        return graph

    @contextmanager
    def capture(self, graph, stream):
        """As torch's does, it stays on the capture's stream if ending the capture fails."""
        self.capturing, before, self.current = graph, self.current, stream
        try:
            yield
        except RuntimeError as error:
            raise RuntimeError("a previous error during capture") from error
        finally:
            self.capturing = None
        if not graph.seconds:
            warnings.warn("The CUDA Graph is empty. This usually means...", stacklevel=1)
        self.current = before

    @contextmanager
    def on(self, stream):
        before, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = before

    def on_another_stream(self):
        self.other = max(self.other, self.host) + 1e-3


@pytest.fixture
def gpu(blind, monkeypatch):
    gpu = Gpu()
    properties = Fake(name="Fake GPU", uuid="1", major=9, minor=0, L2_cache_size=1)
    api = Fake(
        is_available=lambda: True,
        current_device=lambda: 0,
        device_count=lambda: 1,
        get_device_properties=lambda index: properties,
        device=nullcontext,
        stream=gpu.on,
        current_stream=lambda: gpu.current,
        Stream=lambda: Fake(wait_stream=lambda other: None),
        synchronize=gpu.synchronize,
        Event=gpu.event,
        CUDAGraph=gpu.new_graph,
        graph=gpu.capture,
    )
    empty = lambda *_, **__: Fake(zero_=gpu.flush)  # noqa: E731
    torch = Fake(cuda=api, version=Fake(cuda="13.0"), int8=None, empty=empty)
    nvml = Fake(
        nvmlInit=lambda: None,
        nvmlDeviceGetHandleByUUID={"GPU-1": None}.__getitem__,
        nvmlSystemGetDriverVersion=lambda: "580.1",
        nvmlDeviceGetClockInfo=lambda handle, which: gpu.megahertz,
        nvmlDeviceGetCurrentClocksEventReasons=lambda handle: gpu.reasons,
        nvmlDeviceGetTemperature=lambda handle, which: 70,
        NVMLError=OSError,
        NVML_CLOCK_SM=1,
        NVML_TEMPERATURE_GPU=0,
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(cuda, "time", Fake(perf_counter=lambda: gpu.host))
    return gpu


def test_a_graph_times_the_kernel_and_eager_calls_time_python(gpu, ledger, cli):
    graph = ledger.measure("graph", gpu.kernel, timer=CudaTimer(), runs=3)
    eager = ledger.measure("eager", gpu.kernel, timer=CudaTimer(graph=False), runs=3)
    assert graph.claims["median"].value == pytest.approx(KERNEL, rel=0.01)
    assert eager.claims["median"].value > DISPATCH
    assert "dispatch dominates" in str(eager) and "dispatch" not in str(graph)
    ratio = ledger.reduce("ratio", eager.claims["median"], graph.claims["median"])
    assert "it mixes different paths: device, device, eager" in ledger.claim("r", ratio).notes
    ledger.seal()
    assert all(
        fact in cli("show", "graph/median", "--tree").out for fact in ("Fake GPU", "driver 580.1")
    )


def test_the_cache_is_flushed_before_each_call_and_outside_the_events(gpu, ledger):
    run = ledger.measure("x", gpu.kernel, timer=CudaTimer(flush_l2=True), runs=3)
    assert run.claims["median"].value == pytest.approx(KERNEL) and gpu.flushes >= 3 * 16


def test_a_throttled_gpu_gives_no_time(gpu, ledger):
    gpu.reasons |= 0x40
    ledger.measure("x", gpu.kernel, timer=CudaTimer(), runs=3)
    assert "throttled" in evidence.verify(ledger).claims["x/median"].reason


def test_without_nvml_the_clock_is_not_observable(gpu, ledger, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    recording = ledger.measure("x", gpu.kernel, timer=CudaTimer(), runs=1)
    assert "not checked for throttling" in str(recording)
    assert "not checked for throttling, which could not be observed" in str(recording)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="torch extra"):
        ledger.measure("x", gpu.kernel, timer=CudaTimer())


@pytest.mark.filterwarnings("ignore")
def test_work_on_another_stream_is_refused_or_named(gpu, ledger):
    with pytest.raises(InputError, match="graph is empty"):
        ledger.measure("x", gpu.on_another_stream, timer=CudaTimer(), runs=1)
    assert ledger.lookup("x/median") is None and gpu.current == "default"
    both = lambda: (gpu.kernel(), gpu.on_another_stream())  # noqa: E731
    assert "still busy" in str(ledger.measure("x", both, timer=CudaTimer(), runs=1))
    assert "still busy" not in str(ledger.measure("x", gpu.kernel, timer=CudaTimer(), runs=1))


def test_a_function_that_cannot_be_captured(gpu, ledger):
    def waits():
        if gpu.capturing:
            raise RuntimeError("not permitted when stream is capturing")
        gpu.kernel()

    with pytest.raises(InputError, match=r"not permitted.*graph=False"):
        ledger.measure("x", waits, timer=CudaTimer(), runs=1)
    assert gpu.current == "default"


@pytest.mark.parametrize("graph", [True, False])
def test_prepare_is_explained_under_a_graph(gpu, ledger, graph):
    run = ledger.measure("x", gpu.kernel, timer=CudaTimer(graph=graph), prepare=gpu.flush, runs=1)
    assert ("in place" in str(run)) == graph


def test_an_older_driver_sees_throttling(gpu, ledger):
    def not_found(handle):
        raise nvml.NVMLError

    nvml, gpu.reasons = sys.modules["pynvml"], 0x40
    nvml.nvmlDeviceGetCurrentClocksThrottleReasons = nvml.nvmlDeviceGetCurrentClocksEventReasons
    nvml.nvmlDeviceGetCurrentClocksEventReasons = not_found
    assert "throttled" in str(ledger.measure("x", gpu.kernel, timer=CudaTimer(), runs=3))


def test_pynvml_11_is_refused_with_the_remedy(gpu, ledger):
    del sys.modules["pynvml"].nvmlDeviceGetCurrentClocksEventReasons
    with pytest.raises(InputError, match="nvidia-ml-py"):
        ledger.measure("x", gpu.kernel, timer=CudaTimer(), runs=3)
