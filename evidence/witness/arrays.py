"""Between array libraries and the core's tensors. No value is changed on the way."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evidence.system import extras
from evidence_verify.format.errors import InputError
from evidence_verify.ops.witness.seeds import DISTRIBUTIONS, Seed, generate
from evidence_verify.ops.witness.tensors import FLOATS, STORAGE, Tensor

_NAMES = {
    "fp64": "float64", "fp32": "float32", "fp16": "float16", "bf16": "bfloat16",
    "fp8e4m3": "float8_e4m3fn", "fp8e5m2": "float8_e5m2", "int64": "int64",
}  # fmt: skip
_TYPES = {theirs: ours for ours, theirs in _NAMES.items()}
_SEEDED_ELEMENTS = 1 << 32


@dataclass(frozen=True, eq=False, repr=False)
class Generated(Tensor):
    seed: Seed


class Seeded:
    """An operand that anyone can make again from its seed."""

    def __init__(self, made: Generated) -> None:
        self._tensor = made

    def numpy(self) -> Any:
        """A new array. bf16 and fp8 need ml_dtypes."""
        return as_numpy(self._tensor).copy()

    def torch(self, device: Any = "cpu") -> Any:
        return as_torch(self._tensor, device)

    def __repr__(self) -> str:
        made = self._tensor
        return f"<Seeded {made.seed.key!r}: {made.seed.distribution} {made.type} {made.bits.shape}>"


def seeded(
    seed: str | int, shape: Sequence[int], *, dtype: Any = "fp32", distribution: str = "normal"
) -> Seeded:
    """An array with the same bits under every version of numpy and torch."""
    if distribution not in (known := [name for name in DISTRIBUTIONS if name != "index"]):
        raise InputError(f"there is no distribution {distribution!r}: take {', '.join(known)}")
    return Seeded(from_seed(seed, shape, float_type(dtype), distribution))


def from_seed(
    key: str | int, shape: Sequence[int], of_type: str, distribution: str, below: int | None = None
) -> Generated:
    if not isinstance(key, str | int) or not str(key).isprintable():
        raise InputError("a seed is printable text or a whole number")
    whole = isinstance(shape, Sequence) and all(isinstance(n, int | np.integer) for n in shape)
    if not whole or min(shape, default=0) < 1 or math.prod(map(int, shape)) > _SEEDED_ELEMENTS:
        raise InputError(f"{shape!r:.60} is not a shape with 1 to {_SEEDED_ELEMENTS} entries")
    seed = Seed(key=str(key), distribution=distribution, below=below)
    return Generated(of_type, generate(seed, of_type, shape).bits, seed)


def float_type(given: Any) -> str:
    """Our name for a type, from ours or from a dtype of numpy, ml_dtypes or torch."""
    name = getattr(given, "__name__", str(given)).removeprefix("torch.")
    name = {**_TYPES, "fp8": "fp8e4m3"}.get(name, name)
    if name not in FLOATS:
        raise InputError(f"there is no type {name!r}: take {', '.join(FLOATS)}")
    return name


def tensor(given: Any, label: str) -> Tensor:
    """A view of an array's bits. What is on a GPU is copied, since the host makes the check."""
    if isinstance(given, Tensor | Seeded):
        return given if isinstance(given, Tensor) else given._tensor
    if _is_torch(given):
        torch, name = sys.modules["torch"], str(given.dtype).removeprefix("torch.")
        if given.layout != torch.strided or given.is_meta:
            raise InputError(f"{label} must be a dense tensor that holds its values")
        given = given.detach().cpu().resolve_neg()
        if name in _TYPES:
            given = given.view(getattr(torch, f"int{8 * given.element_size()}"))
        array = given.numpy() if "int" in str(given.dtype) else None
    elif _is_cupy(given) or (hasattr(given, "__array__") and not np.ma.isMaskedArray(given)):
        array = _on_host(given, label)
        name = array.dtype.name
        array = array if array.dtype.isnative else array.astype(name)
    else:
        raise InputError(
            f"{label} must be a numpy, torch, CuPy or JAX array, not {type(given).__name__}"
        )
    if array is not None and name in _TYPES:
        return Tensor(_TYPES[name], array.view(STORAGE[_TYPES[name]]))
    if array is not None and array.dtype.kind in "iu":
        return Tensor("int64", array.astype(np.int64))
    raise InputError(f"{label} has the type {name}; a witness takes {', '.join(FLOATS)}")


def as_tf32(given: Tensor) -> Tensor:
    """Named tf32, if it is fp32 that rounding to tf32 would not change."""
    if given.type != "fp32" or np.bitwise_or.reduce(given.bits.view("<u4"), axis=None) & 0x1FFF:
        return given
    return Tensor("tf32", given.bits)


def as_numpy(given: Tensor) -> Any:
    if given.bits.dtype.kind != "u":
        return given.bits
    return given.bits.view(getattr(extras.load("ml_dtypes"), _NAMES[given.type]))


def as_torch(given: Tensor, device: Any) -> Any:
    torch = extras.load("torch")
    bits = torch.from_numpy(given.bits.view(f"i{given.bits.itemsize}").copy())
    return bits.view(getattr(torch, _NAMES.get(given.type, "float32"))).to(device)


def like(result: Tensor, original: Any) -> Any:
    """In the library, and on the device, that the original came from."""
    if isinstance(original, Tensor):
        return result
    if _is_cupy(original):
        with original.device:
            return sys.modules["cupy"].asarray(as_numpy(result))
    if _is_jax(original):
        return sys.modules["jax"].device_put(as_numpy(result), original.sharding)
    return as_torch(result, original.device) if _is_torch(original) else as_numpy(result)


def _on_host(given: Any, label: str) -> Any:
    try:
        return np.asarray(given.get() if _is_cupy(given) else given)  # CuPy never copies unasked
    except (TypeError, RuntimeError) as error:  # as for a JAX tracer, or a donated buffer
        why = str(error).partition("\n")[0]
        raise InputError(
            f"{label} does not give its values ({why:.200}): pass a numpy array, made outside "
            "any traced function"
        ) from error


def _is_jax(given: Any) -> bool:
    return isinstance(given, getattr(sys.modules.get("jax"), "Array", ()))


def _is_cupy(given: Any) -> bool:
    return isinstance(given, getattr(sys.modules.get("cupy"), "ndarray", ()))


def _is_torch(given: Any) -> bool:
    return isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ()))
