"""Correct products of many kinds. benchmarks/witness_sensitivity.py runs many more of them."""

import ml_dtypes
import numpy as np

from evidence.witness.calibration import product
from evidence_verify.ops.witness.transcript import Commitment
from tests.witness import products

TYPES = {
    "fp64": np.float64,
    "fp32": np.float32,
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8e4m3": ml_dtypes.float8_e4m3fn,
    "fp8e5m2": ml_dtypes.float8_e5m2,
}
SHAPES = [
    (1, 1, 1),
    (1, 700, 1),
    (64, 1, 64),
    (33, 65, 17),
    (128, 128, 128),
    (8, 4096, 8),
    (4, 16, 3000),
]


def _cancelling(rng, m, k, n):
    a, b = rng.normal(size=(m, k)), rng.normal(size=(k, n))
    half = k // 2
    a[:, half : 2 * half], b[half : 2 * half] = a[:, :half], -b[:half]
    return a, b


def _both(draw):
    return lambda rng, m, k, n: (draw(rng, (m, k)), draw(rng, (k, n)))


DISTRIBUTIONS = {
    "normal": _both(lambda rng, size: rng.normal(size=size)),
    "positive": _both(lambda rng, size: rng.random(size)),
    "constant": _both(lambda rng, size: np.full(size, rng.uniform(0.05, 0.3))),
    "offset": _both(lambda rng, size: 1 + rng.normal(size=size) / 64),
    "heavy": _both(lambda rng, size: rng.standard_cauchy(size).clip(-100, 100) / 50),
    "sparse": _both(lambda rng, size: rng.normal(size=size) * (rng.random(size) < 0.02)),
    "integer": _both(lambda rng, size: rng.integers(-3, 4, size).astype(float)),
    "scaled rows": _both(
        lambda rng, size: rng.normal(size=size) * 10 ** rng.uniform(-6, 0, (size[0], 1))
    ),
    "scaled columns": _both(
        lambda rng, size: rng.normal(size=size) * 10 ** rng.uniform(-6, 0, size[1])
    ),
    "subnormal": _both(lambda rng, size: rng.normal(size=size) * 1e-21),
    "tiny": _both(lambda rng, size: rng.normal(size=size) * 1e-160),
    "zero": _both(lambda rng, size: np.zeros(size)),
    "cancelling": _cancelling,
}


def _in_order(a, b):
    total = np.zeros((len(a), b.shape[1]), a.dtype)
    for column, row in zip(a.T, b, strict=True):
        total += np.outer(column, row)
    return total


def _truncating(a, b):
    """As tensor cores do: exact within a block, and then rounded towards zero."""
    total = np.zeros((len(a), b.shape[1]), a.dtype)
    for at in range(0, len(b), 8):
        exact = total + a[:, at : at + 8].astype(float) @ b[at : at + 8].astype(float)
        total = exact.astype(a.dtype)
        total = np.where(abs(total) > abs(exact), np.nextafter(total, 0), total)
    return total


KERNELS = {"blas": np.matmul, "in order": _in_order, "truncating": _truncating}


def correct(seed, distribution, shape, of_type, kernel):
    """a, b and their product, which for fp8 is in fp16."""
    a, b = (
        x.astype(TYPES[of_type])
        for x in DISTRIBUTIONS[distribution](np.random.default_rng(seed), *shape)
    )
    wide = np.float64 if of_type == "fp64" else np.float32
    c = KERNELS[kernel](a.astype(wide), b.astype(wide))
    return a, b, c.astype(np.float16 if of_type.startswith("fp8") else a.dtype)


def flipped(c, at, bit):
    changed = c.copy()
    changed.view(f"u{c.itemsize}")[at] ^= 1 << bit
    return changed


def worst(a, b, c, **options):
    subject = product(a, b, c, **{"tf32": False, "accumulator": None} | options)
    commitment = Commitment(subject.acquired)
    return commitment.ratios(commitment.observe(subject.tensors)).max()


def gaussian(of_type="fp32", shape=(96, 128, 80)):
    return products.correct(0, "normal", shape, of_type, "blas")
