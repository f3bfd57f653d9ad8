"""Typed arrays as bits, with no library but numpy."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from evidence_verify.ops.exact import Array

Bits = NDArray[Any]
T = TypeVar("T")
_THREADS = 8
CHUNK = 1 << 18  # elements widened to float64 at a time


class Format(NamedTuple):
    storage: str
    precision: int  # significand bits
    emin: int  # the least normal number is 2**emin


FLOATS = {
    "fp64": Format("<f8", 53, -1022),
    "fp32": Format("<f4", 24, -126),
    "tf32": Format("<f4", 11, -126),
    "fp16": Format("<f2", 11, -14),
    "bf16": Format("<u2", 8, -126),
    "fp8e4m3": Format("u1", 4, -6),
    "fp8e5m2": Format("u1", 3, -14),
}
STORAGE = {name: np.dtype(form.storage) for name, form in FLOATS.items()} | {
    "int64": np.dtype("<i8")
}


@dataclass(frozen=True, eq=False)
class Tensor:
    """`bits` has the type's storage, in any memory order."""

    type: str
    bits: Bits

    @cached_property
    def hash(self) -> bytes:
        hasher = blake3(max_threads=blake3.AUTO if self.bits.size > 8 * CHUNK else 1)
        for piece in _pieces(self.bits):
            hasher.update(piece.reshape(-1).view(np.uint8).data)
        return hasher.digest()

    def matrices(self) -> list["Tensor"]:
        """One for each position in the leading dimensions. A vector is one column."""
        bits = self.bits[:, None] if self.bits.ndim == 1 else self.bits
        return [Tensor(self.type, bits[at]) for at in np.ndindex(bits.shape[:-2])]

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        """Runs of rows, each a private copy in float64."""
        for rows in spans(len(self.bits), self.bits.size // len(self.bits)):
            yield rows, self.values(rows)

    def sweep(self, step: Callable[[slice, Array], T], *, widen: bool = True) -> Iterator[T]:
        """`step` of each chunk, in order, on several threads. Unless widened, it may be a view."""
        native = not widen and self.type in ("fp64", "fp32", "tf32")

        def run(rows: slice) -> T:
            with np.errstate(all="ignore"):
                return step(rows, self.bits[rows] if native else self.values(rows))

        parts = list(spans(*self.bits.shape))
        if len(parts) <= _THREADS:
            yield from map(run, parts)
            return
        with ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as pool:
            yield from pool.map(run, parts)

    def values(self, rows: Any = ...) -> Array:
        bits = self.bits[rows]
        if self.type == "bf16":
            bits = (bits.astype(np.uint32) << 16).view(np.float32)
        elif self.type.startswith("fp8"):
            bits = _fp8(self.type)[bits]
        with np.errstate(invalid="ignore"):  # a signalling NaN
            wide: Array = bits.astype(np.float64, order="C")
        return wide


def spans(rows: int, width: int) -> Iterator[slice]:
    step = max(1, CHUNK // width)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def half_ulp(values: Array, of_type: str) -> Array:
    form = FLOATS[of_type]
    _, exponent = np.frexp(np.maximum(np.abs(values), 2.0**form.emin))
    result: Array = np.ldexp(1.0, np.maximum(exponent - 1 - form.precision, -1022))
    return result


def nearest(values: Array, of_type: str) -> Tensor:
    """Rounded once, ties to even. What overflows is not finite."""
    if of_type in ("tf32", "bf16") or of_type.startswith("fp8"):
        step = 2 * half_ulp(values, of_type)
        values = np.rint(values / step) * step
    if of_type.startswith("fp8"):
        table = _fp8(of_type)[:128]
        codes = np.searchsorted(table[np.isfinite(table)], np.abs(values))
        return Tensor(of_type, (codes | np.signbit(values) << 7).astype(np.uint8))
    with np.errstate(over="ignore"):
        if of_type == "bf16":
            return Tensor(of_type, (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2"))
        return Tensor(of_type, values.astype(STORAGE[of_type]))


@cache
def _fp8(of_type: str) -> Array:
    """The value of each byte. E4M3 has no infinity, and spends only its last code on NaN."""
    _, precision, emin = FLOATS[of_type]
    exponents, fractions = np.divmod(np.arange(128), 1 << precision - 1)
    significands = fractions + (exponents > 0) * (1 << precision - 1)
    table = np.ldexp(significands.astype(np.float64), np.maximum(exponents, 1) + emin - precision)
    special = [math.nan] if of_type == "fp8e4m3" else [math.inf, *[math.nan] * 3]
    table[-len(special) :] = special
    return np.concatenate([table, -table])


def _pieces(bits: Bits) -> Iterator[Bits]:
    """The elements in row-major order, without a copy of them all."""
    if bits.flags.c_contiguous or bits.size <= CHUNK or bits.ndim == 1:
        yield np.ascontiguousarray(bits)
    else:
        for rows in spans(len(bits), bits.size // len(bits)):
            yield from _pieces(bits[rows] if rows.stop - rows.start > 1 else bits[rows.start])
