"""The GPU timer's logic, against a stand-in for torch.cuda and NVML. tests/gpu needs a real one."""

import itertools
import sys
import time
import warnings
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace as Fake

import pytest

import evidence
from evidence import CudaTimer, InputError
from evidence.measurement import watch
from evidence.measurement.cuda import device, stopwatch
from evidence.witness.devices import open_device

KERNEL, DISPATCH, LAUNCH, EVENTS = 53e-6, 300e-6, 5e-6, 2e-6


class Gpu:
    """A stream behind the host: work starts once it is launched and the last has ended."""

    def __init__(self):
        self.host = self.stream = self.other = self.neighbour = 0.0
        self.current, self.is_spoilt, self.prologue = "default", False, 0.0
        self.capturing, self.flushes, self.megahertz, self.reasons = None, 0, 1980, 0x4

    def enqueue(self, dispatch, seconds):
        self.host += dispatch
        if self.capturing is None:
            begins = self.stream if self.stream > self.host else self.host + self.neighbour
            self.stream = begins + seconds
        else:
            self.capturing.seconds += seconds

    def kernel(self):
        self.enqueue(DISPATCH, KERNEL)

    def flush(self):
        self.flushes += 1
        self.enqueue(LAUNCH, 35e-6)

    def synchronize(self):
        if self.capturing:
            raise RuntimeError("not permitted when stream is capturing")
        self.host = max(self.host, self.stream, self.other)

    def event(self, enable_timing=False):
        def record():
            event.at = self.stream = max(self.stream, self.host)

        def query():
            self.host += 1e-6
            return event.at <= self.host

        def elapsed_time(end):
            return (end.at - event.at + (EVENTS if end.at > event.at else EVENTS / 2)) * 1000

        event = Fake(record=record, query=query, elapsed_time=elapsed_time)
        return event

    def new_graph(self):
        graph = Fake(
            seconds=0.0, replay=lambda: self.enqueue(LAUNCH, self.prologue + graph.seconds)
        )
        return graph

    @contextmanager
    def capture(self, graph, stream, pool=None):
        """As torch's does, it stays on the capture's stream if ending the capture fails."""
        self.capturing, before, self.current = graph, self.current, stream
        try:
            yield
        except RuntimeError as error:
            self.is_spoilt = True
            raise RuntimeError("a previous error during capture") from error
        finally:
            self.capturing = None
        if not graph.seconds:
            warnings.warn("The CUDA Graph is empty. This usually means...", stacklevel=1)
        self.current, self.is_spoilt = before, False

    @contextmanager
    def on(self, stream):
        before, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = before

    def on_another_stream(self):
        self.other = max(self.other, self.host) + 20e-6

    # As the driver's context

    def wait_for(self, event):
        self.other = max(self.other, event.at)

    def record(self, event):
        self.stream = max(self.stream, self.other)


@pytest.fixture
def gpu(blind, monkeypatch):
    gpu = Gpu()
    properties = Fake(name="Fake GPU", uuid="1", major=9, minor=0, L2_cache_size=1)
    api = Fake(
        is_available=lambda: True,
        is_initialized=lambda: True,
        current_device=lambda: 0,
        device_count=lambda: 1,
        get_device_properties=lambda index: properties,
        device=nullcontext,
        stream=gpu.on,
        current_stream=lambda: Fake(wait_event=lambda event: None),
        Stream=Fake,
        synchronize=gpu.synchronize,
        Event=gpu.event,
        CUDAGraph=gpu.new_graph,
        graph=gpu.capture,
        graph_pool_handle=tuple,
        _sleep=lambda cycles: gpu.enqueue(LAUNCH, 1e-6 + cycles / 2e9),
    )
    empty = lambda *_, **__: Fake(zero_=gpu.flush)  # noqa: E731
    torch = Fake(cuda=api, version=Fake(cuda="13.0"), empty=empty, int32=None)

    def handle(uuid):
        if uuid != gpu.uuid:
            raise OSError
        return uuid

    gpu.uuid, gpu.properties = "GPU-1", properties
    nvml = Fake(
        nvmlInit=lambda: None,
        nvmlDeviceGetHandleByUUID=handle,
        nvmlDeviceGetDeviceHandleFromMigDeviceHandle={"MIG-1": "GPU-0"}.__getitem__,
        nvmlSystemGetDriverVersion=lambda: "580.1",
        nvmlDeviceGetClockInfo=lambda handle, which: gpu.megahertz,
        nvmlDeviceGetCurrentClocksEventReasons=lambda handle: gpu.reasons,
        nvmlDeviceGetTemperatureV=lambda handle, which: 70,
        NVMLError=OSError,
        NVML_CLOCK_SM=1,
        NVML_TEMPERATURE_GPU=0,
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(stopwatch.Context, "open", lambda: gpu)
    for module in (device, stopwatch):
        monkeypatch.setattr(module, "time", Fake(perf_counter=lambda: gpu.host))
    return gpu


def median(ledger, function, **options):
    return ledger.measure("x", function, timer=CudaTimer(**options), runs=3).claims["median"]


@pytest.mark.parametrize("graph", [True, False])
@pytest.mark.parametrize("flush_l2", [True, False])
def test_the_kernel_is_timed_without_its_launch_or_the_events(gpu, ledger, graph, flush_l2):
    found = median(ledger, gpu.kernel, graph=graph, flush_l2=flush_l2)
    assert found.value == pytest.approx(KERNEL) and bool(gpu.flushes) == flush_l2


@pytest.mark.parametrize("graph", [True, False])
def test_an_older_torch_fills_its_generators_state_before_every_replay(gpu, ledger, graph):
    gpu.prologue = 4e-6
    assert median(ledger, gpu.kernel, graph=graph).value == pytest.approx(KERNEL)


def test_the_path_and_the_device_are_recorded(gpu, ledger, cli):
    graph = ledger.measure("graph", gpu.kernel, timer=CudaTimer(), runs=3)
    eager = ledger.measure("eager", gpu.kernel, timer=CudaTimer(graph=False), runs=3)
    ratio = ledger.reduce("ratio", eager.claims["median"], graph.claims["median"])
    assert "it mixes different paths: device, device, eager" in ledger.claim("r", ratio).notes
    ledger.seal()
    assert all(
        fact in cli("show", "graph/median", "--tree").out for fact in ("Fake GPU", "driver 580.1")
    )


def test_the_cache_is_flushed_before_each_call_by_default(gpu, ledger):
    median(ledger, gpu.kernel)
    assert gpu.flushes >= 3 * 16


def test_another_process_on_the_gpu_is_load(gpu, ledger):
    assert median(ledger, gpu.kernel).standing == "open"
    gpu.neighbour = 1e-3
    assert "load from other programs" in median(ledger, gpu.kernel).reason


def test_a_slice_of_a_gpu_is_guarded_by_the_clock_of_the_whole(gpu, ledger):
    gpu.uuid, gpu.reasons = "MIG-1", 0x40
    assert "throttled" in median(ledger, gpu.kernel).reason


def test_a_reading_that_fails_in_mid_run_is_left_out(gpu, ledger, monkeypatch):
    monkeypatch.setattr(watch, "CLOCK_SECONDS", 0)
    readings = itertools.count()

    def megahertz(handle, which):
        if next(readings) == 3:
            raise OSError
        return 1980

    sys.modules["pynvml"].nvmlDeviceGetClockInfo = megahertz
    assert median(ledger, gpu.kernel).standing == "open" and next(readings) > 3


def test_a_run_in_which_every_reading_fails_gives_no_time(gpu, ledger):
    def lost(handle, which):
        raise OSError

    def lose_the_driver():
        sys.modules["pynvml"].nvmlDeviceGetClockInfo = lost
        gpu.kernel()

    with pytest.raises(evidence.EvidenceError, match="could no longer be read"):
        median(ledger, lose_the_driver)
    assert ledger.lookup("x/median").standing == "unmeasured"


@pytest.mark.parametrize(("major", "emulated"), [(7, True), (8, False)])
def test_bf16_is_emulated_before_ampere(gpu, major, emulated):
    gpu.properties.major = major
    assert open_device("cuda:0").emulates("bf16") == emulated


def test_the_default_timer_waits_for_the_gpu(gpu, ledger):
    queued = []

    def synchronize():
        while queued:
            time.sleep(queued.pop())

    sys.modules["torch"].cuda.synchronize = synchronize
    run = ledger.measure("x", lambda: queued.append(0.01), runs=3)
    assert run.claims["median"].value > 0.009


def test_a_throttled_gpu_gives_no_time(gpu, ledger):
    gpu.reasons |= 0x40
    ledger.measure("x", gpu.kernel, timer=CudaTimer(), runs=3)
    assert "throttled" in evidence.verify(ledger).claims["x/median"].reason


def test_without_nvml_the_clock_is_not_observable(gpu, ledger, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    recording = ledger.measure("x", gpu.kernel, timer=CudaTimer(), runs=1)
    assert "not checked for throttling, which could not be observed" in recording.text(verbose=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="torch extra"):
        ledger.measure("x", gpu.kernel, timer=CudaTimer())


def test_work_on_another_stream_is_timed_or_refused(gpu, ledger):
    def both():
        gpu.enqueue(LAUNCH, 5e-6), gpu.on_another_stream()

    for function in (both, gpu.on_another_stream):
        with pytest.raises(InputError, match="times every stream"):
            median(ledger, function)
    assert ledger.lookup("x/median") is None
    assert median(ledger, both, graph=False).value == pytest.approx(20e-6)


@pytest.mark.parametrize("graph", [True, False])
def test_a_function_that_leaves_the_gpu_alone_is_refused(gpu, ledger, graph):
    with pytest.raises(InputError, match="no work"):
        median(ledger, lambda: None, graph=graph)


def test_a_function_that_waits_for_the_gpu(gpu, ledger):
    def waits():
        gpu.kernel(), gpu.synchronize()

    with pytest.raises(InputError, match=r"not permitted.*graph=False"):
        median(ledger, waits)
    assert (gpu.current, gpu.is_spoilt) == ("default", False)
    run = ledger.measure("x", waits, timer=CudaTimer(graph=False), runs=3)
    assert "had to wait for Python" in run.answer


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
