"""Numbers from BLAKE3's output stream. No library's generator is involved, so they never change."""

import math
from collections.abc import Sequence

import numpy as np
from blake3 import blake3

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness.tensors import STORAGE, Bits, Tensor, nearest, spans

PROBES = 16
DISTRIBUTIONS = ("normal", "uniform", "positive", "ones", "index")


class Seed(nodes.Model):
    key: str
    distribution: str
    below: nodes.Count | None  # for indices


def stream(key: bytes, storage: str, count: int, skip: int = 0) -> Bits:
    size = np.dtype(storage).itemsize
    return np.frombuffer(blake3(key).digest(count * size, seek=skip * size), storage)


def probes(key: bytes, count: int) -> Array:
    """`count` rows, uniform on (-1, 1). Among so many values no two errors cancel by design."""
    return (stream(key, "<i4", count * PROBES).reshape(count, PROBES) + 0.5) / 2**31


def generate(seed: Seed, of_type: str, shape: Sequence[int]) -> Tensor:
    indices = seed.distribution == "index"
    if indices != (of_type == "int64") or indices != bool(seed.below):
        raise InputError("a seed gives int64 if, and only if, it has a bound", "bad-inputs")
    bits = np.empty(math.prod(shape), STORAGE[of_type])
    for span in spans(len(bits), 1):
        words = stream(seed.key.encode(), "<u8", span.stop - span.start, span.start)
        if seed.below:
            bits[span] = words % np.uint64(seed.below)
        else:
            bits[span] = nearest(_draw(seed.distribution, words), of_type).bits
    return Tensor(of_type, bits.reshape(shape))


def _draw(distribution: str, words: Bits) -> Array:
    if distribution == "normal":  # a sum of four uniforms: bell-shaped, with variance 1
        a, b, c, d = words.view("<u2").reshape(-1, 4).T
        bell: Array = (a.astype(np.float64) + b + c + d - 131070) * (math.sqrt(3) / 65536)
        return bell
    unit = (words >> np.uint64(11)).astype(np.float64) / 2**53
    if distribution == "ones":
        return np.ones_like(unit)
    return unit if distribution == "positive" else 2 * unit - 1
