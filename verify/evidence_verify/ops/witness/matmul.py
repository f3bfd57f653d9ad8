"""Freivalds' check of C = A B, row by row, in O(n²). The letters are those of the format's page."""

import math
from collections import deque
from functools import reduce

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness.kernel import (
    IMPOSSIBLE,
    Acquired,
    Columns,
    Kernel,
    Tensors,
    bounded,
    finite,
    misfit,
)
from evidence_verify.ops.witness.seeds import PROBES, probes
from evidence_verify.ops.witness.tensors import FLOATS, Tensor

_LEAST_SCALE = 2.0**-400  # its square is still a normal float64
_LEAST_TOLERANCE = 2.0**-100
_SPOILT = np.array([[IMPOSSIBLE], [0], [0]])
_EXPONENT = np.uint64(0x7FF << 52)


class Options(nodes.Model):
    tf32: bool  # the multiplier rounds its inputs to tf32


def _count(acquired: Acquired) -> int:
    a, b, c = acquired.shapes("a", "b", "output")
    if len(a) < 2 or b[:-1] not in ([*a[:-2], a[-1]], a[-1:]) or c != [*a[:-1], b[-1]]:
        raise misfit(acquired, "(..., M, K), (..., K, N) and (..., M, N)")
    return math.prod(c[:-1])


def _observe(acquired: Acquired, tensors: Tensors, key: bytes) -> Columns:
    unweighted = probes(key, acquired.tensors["b"].shape[-1])
    if tensors["b"].bits.ndim == 2:  # one b for all, as in a linear layer
        tensors = {
            k: Tensor(t.type, t.bits.reshape(-1, t.bits.shape[-1])) for k, t in tensors.items()
        }
    products = zip(*(tensors[label].matrices() for label in ("a", "b", "output")), strict=True)
    found = [_rows(acquired, a, b, c, unweighted) for a, b, c in products]
    return dict(zip(("residual", *MATMUL.columns), np.concatenate(found, axis=1), strict=True))


def _weights(a: Tensor, b: Tensor, c: Tensor) -> tuple[Array, float]:
    """w, and the most that a column of C may hold where w is 0.

    w is one over each column's scale. A's rows are brought to one size first, or an outlier in
    one of them would hide errors in all the others.
    """
    gains = np.empty(len(a.bits))

    def levelled(rows: slice, chunk: Array) -> Array:
        x = np.abs(chunk)
        gains[rows] = gain = np.clip(2.0**60 / x.max(1), 1, 2.0**120)
        x *= gain[:, None]
        columns: Array = x.max(0)
        return columns

    largest = finite(np.square(reduce(np.maximum, a.sweep(levelled, widen=False)), dtype="f8"), "a")
    squares = reduce(np.add, b.sweep(lambda rows, x: largest[rows] @ np.square(x, out=x)))
    scale = np.sqrt(finite(squares, "b")) / gains.min()
    least = max(2.0 ** FLOATS[c.type].emin, _LEAST_SCALE)
    lost = 2.0**-480 * max(math.sqrt(largest.max()), 2.0**80)  # to underflow in `squares`
    return np.where(scale > 0, 1 / np.maximum(scale, least), 0.0), lost


def _rows(acquired: Acquired, a: Tensor, b: Tensor, c: Tensor, unweighted: Array) -> Array:
    """r, c, the slack and s of each row."""
    w, lost = _weights(a, b, c)
    x, w2, dead = w[:, None] * unweighted, w * w, np.flatnonzero(w == 0)
    inner, (_, p, emin) = len(b.bits), FLOATS[c.type]
    near_zero = (2.0 ** (emin - p) + 2 * inner * acquired.underflow) * math.sqrt(w2.sum())
    bx, b_norms = np.empty((inner, PROBES)), np.empty(inner)
    abx, found = np.empty((len(a.bits), PROBES)), np.empty((4, len(a.bits)))

    def of_b(rows: slice, chunk: Array) -> None:
        bx[rows] = _times(chunk, x)
        b_norms[rows] = np.sqrt(np.square(chunk, out=chunk) @ w2)

    def of_a(rows: slice, chunk: Array) -> None:
        abx[rows] = _times(chunk, bx)
        found[3, rows] = finite(np.abs(chunk, out=chunk) @ b_norms, "b")

    def of_c(rows: slice, chunk: Array) -> None:
        r = np.sqrt(3 / PROBES * np.square(_times(chunk, x) - abx[rows]).sum(1))
        r[(np.abs(chunk[:, dead]) > lost).any(1)] = IMPOSSIBLE
        # Only in a short type does rounding the output matter enough to be bounded closely.
        powers = (chunk.view(np.uint64) & _EXPONENT).view(np.float64) if p < 24 else None
        size = np.sqrt(np.square(chunk, out=chunk) @ w2)
        h = 2.0**-p * (size if powers is None else np.sqrt(np.square(powers) @ w2)) + near_zero
        found[:3, rows] = np.where(size < IMPOSSIBLE, np.array([bounded(r), size, h]), _SPOILT)

    for tensor, step in ((b, of_b), (a, of_a), (c, of_c)):
        deque(tensor.sweep(step), maxlen=0)
    return found


def _times(chunk: Array, x: Array) -> Array:
    """A few rows at a time, which BLAS multiplies without repacking `x` or starting threads."""
    rows = math.gcd(len(chunk), 1 << max(0, 15 - (len(x) - 1).bit_length()))
    if rows < 4:
        return chunk @ x
    return (chunk.reshape(-1, rows, len(x)) @ x).reshape(len(chunk), PROBES)


def rounds_inputs(acquired: Acquired) -> bool:
    precisions = (FLOATS[acquired.tensors[label].type].precision for label in "ab")
    return bool(acquired.options["tf32"]) and max(precisions) > FLOATS["tf32"].precision


def bounds(acquired: Acquired, columns: Columns) -> tuple[Array, Array]:
    """a, which accumulation is expected to stay under, and the cap, which it provably does."""
    k, u = acquired.tensors["a"].shape[-1], acquired.roundoff
    s, c = columns["magnitude"], columns["size"]
    inputs = 2.0**-9 * s * rounds_inputs(acquired)
    expected = u * (math.sqrt(k) * s + k / 2 * c) + inputs
    if 2 * k * u >= 1:
        return expected, np.full_like(s, IMPOSSIBLE)
    return expected, 2 * k * u / (1 - 2 * k * u) * s + inputs


def tolerance(acquired: Acquired, columns: Columns, g: float) -> Array:
    """T, in IEEE-754 basic operations."""
    k, n = acquired.tensors["b"].shape[-2:]
    s, c = columns["magnitude"], columns["size"]
    own = 2.0**-47 * ((math.sqrt(n) + math.sqrt(k)) * s + (math.sqrt(n) + k / 2) * c)
    expected, cap = bounds(acquired, columns)
    return np.maximum(
        2.5 * (columns["slack"] + own + np.minimum(g * expected, cap)), _LEAST_TOLERANCE
    )


def _extent(acquired: Acquired) -> int:
    return 4 * PROBES * max(acquired.tensors["b"].shape[-2:])


MATMUL = Kernel(Options, _count, _observe, _extent, ("size", "slack", "magnitude"))
