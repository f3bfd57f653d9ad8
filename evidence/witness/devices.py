"""Where kernels run: numpy on the CPU, or torch on the CPU or a GPU."""

import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import compress
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from evidence.measurement.cuda.device import Gpu
from evidence.measurement.cuda.timer import CudaTimer
from evidence.system import extras, sensors
from evidence.witness.arrays import as_numpy, as_torch, tensor
from evidence_verify.format.errors import InputError
from evidence_verify.ops.witness.tensors import Tensor, nearest

_SWITCHES = threading.Lock()
Call = Callable[[], Any]  # a kernel with its operands in place


class Device(ABC):
    """`cpu` is every usable core, and `cpu:N` one of them."""

    library: str
    timer: Any = staticmethod(time.perf_counter)

    def __init__(self, name: str) -> None:
        self.name, self.kind = name, name.partition(":")[0]  # cpu or cuda
        self.cores = [int(name[4:])] if name.startswith("cpu:") else None
        with sensors.pinned(self.cores):  # refuses a core that is not ours
            pass
        self.facts: Mapping[str, str] | None = None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Within this, the calling thread's work runs here and nowhere else."""
        with ExitStack() as stack:
            if self.cores:
                stack.enter_context(threadpool_limits(1))
                stack.enter_context(sensors.pinned(self.cores))
            yield

    def temperature(self) -> float | None:
        return sensors.cpu_temperature()

    def accumulator(self, of_type: str) -> int | None:
        """Significand bits, where this device's product is known to keep fewer than usual."""
        return None

    @abstractmethod
    def emulates(self, of_type: str) -> bool:
        """Whether a product of this type is really one in fp32."""

    @abstractmethod
    def put(self, given: Tensor) -> Any: ...

    @abstractmethod
    def product(self, a: Tensor, b: Tensor) -> Call:
        """Its output has the operands' type, but fp32 for tf32 and fp16 for fp8."""

    @abstractmethod
    def triad(self, pairs: Tensor, factor: float) -> Call:
        """pairs[:, :1] + factor * pairs[:, 1:]"""

    @abstractmethod
    def attention(self, q: Tensor, k: Tensor, v: Tensor) -> Call: ...

    @abstractmethod
    def scatter(self, index: Tensor, values: Tensor, bins: int) -> Call: ...

    def row_sums(self, given: Tensor) -> Call:
        placed = self.put(given)
        return lambda: placed.sum(1)[:, None]

    def copy(self, output: Any) -> Any:
        """Safe from a kernel that fills one buffer again."""
        given = tensor(output, "the output")
        return Tensor(given.type, given.bits.copy())

    def same(self, first: Any, second: Any) -> bool:
        return bool(np.array_equal(tensor(first, "output").bits, tensor(second, "output").bits))

    def others(self, call: Call, first: Any, times: int) -> list[Any]:
        """Of this many calls, the outputs that are not `first`."""
        outputs = (call() for _ in range(times))
        return [self.copy(output) for output in outputs if not self.same(output, first)]


def output_type(of_type: str) -> str:
    return "fp16" if of_type.startswith("fp8") else "fp32" if of_type == "tf32" else of_type


class Numpy(Device):
    library = "numpy"

    def emulates(self, of_type: str) -> bool:
        return of_type not in ("fp64", "fp32")

    def put(self, given: Tensor) -> Any:
        return as_numpy(given).copy()  # a caller's kernel may write to it

    def product(self, a: Tensor, b: Tensor) -> Call:
        if not self.emulates(a.type):
            return lambda: a.bits @ b.bits
        left, right = (given.values().astype(np.float32) for given in (a, b))
        return lambda: nearest((left @ right).astype(np.float64), output_type(a.type))

    def triad(self, pairs: Tensor, factor: float) -> Call:
        first, second = pairs.bits[:, :1], pairs.bits[:, 1:]
        out = np.empty_like(first)
        return lambda: np.add(first, np.multiply(second, factor, out=out), out=out)

    def attention(self, q: Tensor, k: Tensor, v: Tensor) -> Call:
        def attend() -> Any:
            scores = q.bits @ k.bits.swapaxes(-1, -2) * q.bits.shape[-1] ** -0.5
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            return weights @ v.bits / weights.sum(-1, keepdims=True)

        return attend

    def scatter(self, index: Tensor, values: Tensor, bins: int) -> Call:
        def add() -> Any:
            np.add.at(out := np.zeros(bins, values.bits.dtype), index.bits, values.bits)
            return out

        return add


class Torch(Device):
    library = "torch"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._torch, self._on_gpu = extras.load("torch"), self.kind == "cuda"
        self._place = name if self._on_gpu else "cpu"
        if self._on_gpu:
            self._gpu = Gpu(int(name[5:]))
            self.facts, self.timer = self._gpu.facts, CudaTimer(device=self._gpu.index)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with super().claimed(), ExitStack() as stack:
            if self._on_gpu:
                stack.enter_context(self._torch.cuda.device(self._gpu.index))
            yield

    def temperature(self) -> float | None:
        if not self._on_gpu:
            return super().temperature()
        return self._gpu.nvml.celsius() if self._gpu.nvml else None

    def emulates(self, of_type: str) -> bool:
        if of_type == "bf16":
            return self._on_gpu and self._gpu.capability < (8, 0)
        needs = {"tf32": (8, 0), "fp8e4m3": (8, 9), "fp8e5m2": (99, 0)}.get(of_type)
        return needs is not None and not (self._on_gpu and self._gpu.capability >= needs)

    def accumulator(self, of_type: str) -> int | None:
        # Tensor cores add fp8 products in about 14 bits, before they promote the sum to fp32.
        return 14 if of_type.startswith("fp8") and not self.emulates(of_type) else None

    def put(self, given: Tensor) -> Any:
        return as_torch(given, self._place)

    def product(self, a: Tensor, b: Tensor) -> Call:
        torch, left, right = self._torch, self.put(a), self.put(b)
        out = torch.float16 if a.type.startswith("fp8") else left.dtype
        if self.emulates(a.type):
            left, right = left.float(), right.float()
        elif a.type.startswith("fp8"):
            if any(n % 16 for n in right.shape):
                raise InputError("a GPU multiplies fp8 only in sizes that are multiples of 16")
            one, columns = torch.ones((), device=self._place), right.T.contiguous().T
            return lambda: torch._scaled_mm(left, columns, one, one, out_dtype=out)

        def multiply() -> Any:
            with self._precision(tf32=a.type == "tf32"):
                return (left @ right).to(out)

        return multiply

    @contextmanager
    def _precision(self, *, tf32: bool) -> Iterator[None]:
        """torch's switches for the GPU, set to what the witness will be told."""
        if not self._on_gpu:
            yield
            return
        switches = self._torch.backends.cuda.matmul
        wanted: dict[str, Any] = {
            f"allow_{t}_reduced_precision_reduction": False for t in ("fp16", "bf16")
        }
        try:  # torch refuses a mix of its newer switch and the older one
            wanted["fp32_precision"] = switches.fp32_precision and ("tf32" if tf32 else "ieee")
        except AttributeError:
            wanted["allow_tf32"] = tf32
        with _SWITCHES, ExitStack() as stack:  # they are shared by all threads and GPUs
            for switch, value in wanted.items():
                stack.callback(setattr, switches, switch, getattr(switches, switch))
                setattr(switches, switch, value)
            yield

    def triad(self, pairs: Tensor, factor: float) -> Call:
        placed = self.put(pairs)
        first, second = placed[:, :1].contiguous(), placed[:, 1:].contiguous()
        out = self._torch.empty_like(first)
        return lambda: self._torch.add(first, second, alpha=factor, out=out)

    def attention(self, q: Tensor, k: Tensor, v: Tensor) -> Call:
        placed = [self.put(given) for given in (q, k, v)]
        return lambda: self._torch.nn.functional.scaled_dot_product_attention(*placed)

    def scatter(self, index: Tensor, values: Tensor, bins: int) -> Call:
        at, placed = self.put(index), self.put(values)
        return lambda: placed.new_zeros(bins).index_add_(0, at, placed)

    def copy(self, output: Any) -> Any:
        return output.clone()

    def same(self, first: Any, second: Any) -> bool:
        return bool(self._torch.equal(first, second))

    def others(self, call: Call, first: Any, times: int) -> list[Any]:
        """All are queued before any is looked at, so that a GPU does not wait for the host."""
        outputs = [self.copy(call()) for _ in range(times)]
        differ = self._torch.stack([(output != first).any() for output in outputs]).tolist()
        return list(compress(outputs, differ))


def open_device(name: str, using: str | None = None) -> Device:
    name = "cuda:0" if name == "cuda" else str(name)
    if not re.fullmatch(r"cpu|(cpu|cuda):[0-9]{1,4}", name):
        raise InputError(f"there is no device {name!r}: write cpu, cpu:N for one core, or cuda:N")
    if using not in ((None, "torch") if name.startswith("cuda") else (None, "numpy", "torch")):
        raise InputError(f"{name} cannot be used through {using!r}")
    return Torch(name) if using == "torch" or name.startswith("cuda") else Numpy(name)


def facts_of(place: Any) -> Mapping[str, str] | None:
    """For the environment, from an array's `device`."""
    return Gpu(place.index).facts if getattr(place, "type", None) == "cuda" else None
