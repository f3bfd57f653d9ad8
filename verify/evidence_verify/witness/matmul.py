"""Freivalds' check of C = A B, row by row, in O(n²). The letters are those of the format's page."""

import math
from collections.abc import Iterator

import numpy as np

from evidence_verify import nodes
from evidence_verify.exact import Array
from evidence_verify.witness.kernel import (
    IMPOSSIBLE,
    Acquired,
    Columns,
    Kernel,
    Tensors,
    bounded,
    finite,
    misfit,
)
from evidence_verify.witness.seeds import PROBES, probes
from evidence_verify.witness.tensors import FLOATS, Tensor

_LEAST_SCALE = 2.0**-400  # its square is still a normal float64
_LEAST_TOLERANCE = 2.0**-100
_EXPONENT = np.uint64(0x7FF << 52)


class Options(nodes.Model):
    tf32: bool  # the multiplier rounds its inputs to tf32


def _count(acquired: Acquired) -> int:
    a, b, c = acquired.shapes("a", "b", "output")
    if min(len(a), len(b)) < 2 or b[:-1] != [*a[:-2], a[-1]] or c != [*a[:-1], b[-1]]:
        raise misfit(acquired, "(..., M, K), (..., K, N) and (..., M, N)")
    return math.prod(c[:-1])


def _observe(acquired: Acquired, tensors: Tensors, key: bytes) -> Columns:
    unweighted = probes(key, acquired.tensors["b"].shape[-1])
    products = zip(*(tensors[label].matrices() for label in ("a", "b", "output")), strict=True)
    found = [rows for a, b, c in products for rows in _rows(acquired, a, b, c, unweighted)]
    return dict(zip(("residual", *MATMUL.columns), np.concatenate(found, axis=1), strict=True))


def _weights(a: Tensor, b: Tensor, c: Tensor) -> Array:
    """w: one over the scale of each column of C, or 0 for a column that must be zero."""
    largest, squares = np.zeros(len(b.bits)), np.zeros(b.bits.shape[1])
    for _, x in a.chunks():
        np.maximum(largest, np.abs(x, out=x).max(0), out=largest)
    largest = finite(largest * largest, "a")
    for rows, x in b.chunks():
        squares += largest[rows] @ np.square(x, out=x)
    scale = np.sqrt(finite(squares, "b"))
    least = max(2.0 ** FLOATS[c.type].emin, _LEAST_SCALE)
    return np.where(scale > 0, 1 / np.maximum(scale, least), 0.0)


def _rows(
    acquired: Acquired, a: Tensor, b: Tensor, c: Tensor, unweighted: Array
) -> Iterator[Array]:
    w = _weights(a, b, c)
    x, w2, dead = w[:, None] * unweighted, w * w, np.flatnonzero(w == 0)
    inner, (_, p, emin) = len(b.bits), FLOATS[c.type]

    bx, b_norms = np.empty((inner, PROBES)), np.empty(inner)
    for rows, chunk in b.chunks():
        bx[rows] = chunk @ x
        b_norms[rows] = np.sqrt(np.square(chunk, out=chunk) @ w2)

    abx, s = np.empty((len(a.bits), PROBES)), np.empty(len(a.bits))
    for rows, chunk in a.chunks():
        abx[rows] = chunk @ bx
        s[rows] = np.abs(chunk, out=chunk) @ b_norms
    finite(s, "b")

    near_zero = (2.0 ** (emin - p) + 2 * inner * acquired.underflow) * math.sqrt(w2.sum())
    for rows, chunk in c.chunks():
        r = np.sqrt(3 / PROBES * np.square(chunk @ x - abx[rows]).sum(1))
        r[(np.abs(chunk[:, dead]) > _LEAST_SCALE).any(1)] = IMPOSSIBLE
        powers = (chunk.view(np.uint64) & _EXPONENT).view(np.float64)
        h = 2.0**-p * np.sqrt(np.square(powers, out=powers) @ w2) + near_zero
        size = np.sqrt(np.square(chunk, out=chunk) @ w2)
        sound = np.isfinite(size)
        r[~sound] = IMPOSSIBLE
        yield np.array([bounded(r), np.where(sound, size, 0), np.where(sound, h, 0), s[rows]])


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


MATMUL = Kernel(Options, _count, _observe, ("size", "slack", "magnitude"))
