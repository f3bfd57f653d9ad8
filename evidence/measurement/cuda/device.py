"""One GPU: what it is, and the sensors of its guards."""

import time
from contextlib import suppress
from typing import Any

from evidence.system import extras
from evidence.system.sensors import Load, Reading
from evidence_verify.format.errors import InputError

# NVML's reasons for a lowered clock: hardware slowdown, software and hardware thermal slowdown, and
# power brake. A busy GPU is normally at its power cap, so that one shows only as drift.
_THROTTLED = 0x08 | 0x20 | 0x40 | 0x80
_TAKEN_SECONDS = 1e-4  # a free GPU runs an empty kernel within a tenth of this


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
        self.nvml = Nvml.open(str(self.properties.uuid))
        self.facts: dict[str, str] = {
            "model": self.properties.name,
            "capability": "{}.{}".format(*self.capability),
            "cuda": str(self.torch.version.cuda),
            "driver": self.nvml.driver if self.nvml else "not observable",
        }


class GpuLoad(Load):
    """The share of the time in which another process had the GPU.

    Processes take turns on a GPU, so an empty kernel of ours is late whenever another is at work.
    NVML cannot tell that in a container, where it knows processes by other ids or not at all.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._cuda, self._index = gpu.torch.cuda, gpu.index
        self._is_taken()  # loads the kernel
        self._foreign, self._latest = 0.0, time.perf_counter()

    def glance(self) -> None:
        is_taken, now = self._is_taken(), time.perf_counter()
        if is_taken:
            self._foreign += now - self._latest
        self._latest = now

    def read(self) -> tuple[float, float]:
        self.glance()
        return self._foreign, self._latest

    def _is_taken(self) -> bool:
        """The clock is read before the GPU is asked, so a pause of this thread delays nothing."""
        with self._cuda.device(self._index):
            self._cuda.synchronize()
            self._cuda._sleep(1)
            (done := self._cuda.Event()).record()
            launched = time.perf_counter()
            while True:
                is_late = time.perf_counter() - launched > _TAKEN_SECONDS
                if done.query():
                    return False
                if is_late:
                    return True


class Nvml:
    remedy = "let the GPU cool, or lock its clock with nvidia-smi --lock-gpu-clocks"
    sees_throttling = True

    def __init__(self, nvml: Any, uuid: str) -> None:
        nvml.nvmlInit()
        self._nvml = nvml
        # By UUID, because CUDA_VISIBLE_DEVICES renumbers torch's devices and not NVML's.
        try:
            self._handle = nvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
        except nvml.NVMLError:  # a slice of a GPU has the clock of the whole
            part = nvml.nvmlDeviceGetHandleByUUID(f"MIG-{uuid}")
            self._handle = nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(part)
        self.driver: str = nvml.nvmlSystemGetDriverVersion()
        try:
            self._reasons = nvml.nvmlDeviceGetCurrentClocksEventReasons
            self._reasons(self._handle)
        except nvml.NVMLError:  # an older driver has only the older name
            self._reasons = nvml.nvmlDeviceGetCurrentClocksThrottleReasons

    @classmethod
    def open(cls, uuid: str) -> "Nvml | None":
        try:
            import pynvml
        except ImportError:
            return None
        if not hasattr(pynvml, "nvmlDeviceGetCurrentClocksEventReasons"):
            raise InputError("this pynvml is too old: replace it with nvidia-ml-py 12.535 or later")
        with suppress(pynvml.NVMLError):
            if (opened := cls(pynvml, uuid)).read().hertz:
                return opened
        return None

    def read(self) -> Reading:
        """A reading that fails has no rate, and the guard goes by the others."""
        nvml, handle = self._nvml, self._handle
        try:
            megahertz = nvml.nvmlDeviceGetClockInfo(handle, nvml.NVML_CLOCK_SM)
            throttled = self._reasons(handle) & _THROTTLED
        except nvml.NVMLError:
            return Reading(0, False, None)
        return Reading(megahertz * 1e6, bool(throttled), self.celsius())

    def celsius(self) -> float | None:
        nvml = self._nvml
        for name in ("nvmlDeviceGetTemperatureV", "nvmlDeviceGetTemperature"):  # newer, older
            with suppress(AttributeError, nvml.NVMLError):
                return float(getattr(nvml, name)(self._handle, nvml.NVML_TEMPERATURE_GPU))
        return None
