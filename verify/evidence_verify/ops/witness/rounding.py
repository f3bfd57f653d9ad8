"""What an honest kernel would err by on the operands at hand, which is far less than it could."""

import numpy as np

from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness.tensors import half_ulp, nearest

_ROUNDOFF = 2.0**-24
_BELOW_TF32 = np.uint64((1 << 42) - 1)  # the bits of a float64 that tf32 lacks


def of_dot_products(a: Array, b: Array, *, block: int, tf32: bool) -> Array:
    """For a row `a` and each row of `b`, the error of their dot product in fp32.

    The worst order keeps the signs apart, since nothing then cancels before the end. A tensor core
    instead cuts its sum towards zero after each `block` of terms.
    """
    terms = a * b
    apart, mass = np.zeros((2, len(b)))
    for of_one_sign in (np.maximum(terms, 0), np.minimum(terms, 0)):
        exact = of_one_sign.cumsum(1)
        apart = np.hypot(apart, np.abs(of_one_sign.astype(np.float32).cumsum(1) - exact).max(1))
        mass += np.abs(exact[:, -1])
    cut = 1.5 * half_ulp(terms.cumsum(1)[:, block - 1 :: block], "fp32").sum(1)
    error: Array = np.maximum(apart, cut) + 2 * _ROUNDOFF * mass
    if tf32:
        shortened = (short(a) * short(b) for short in (_cut_to_tf32, _rounded_to_tf32))
        error += np.maximum(*(np.abs((x - terms).sum(1)) for x in shortened))
        error += 2.0**-10 * np.sqrt(np.square(terms).sum(1))
    return error


def _cut_to_tf32(values: Array) -> Array:
    return (np.ascontiguousarray(values).view(np.uint64) & ~_BELOW_TF32).view(np.float64)


def _rounded_to_tf32(values: Array) -> Array:
    return nearest(values, "tf32").values()
