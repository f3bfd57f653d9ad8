"""Freivalds' check of C = A B, row by row, in O(n²). The letters are those of the format's page."""

import math
from collections import deque
from functools import partial, reduce

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness import rounding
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
from evidence_verify.ops.witness.seeds import PROBES, probes, stream
from evidence_verify.ops.witness.tensors import FLOATS, Bits, Tensor, spans

_LEAST_SCALE = 2.0**-400  # its square is still a normal float64
_LEAST_TOLERANCE = 2.0**-100
_SPOILT = np.array([[IMPOSSIBLE], [0], [0]])
_EXPONENT = np.uint64(0x7FF << 52)
_UNTHREADED = 1 << 14  # entries
_SHORTEST_MEASURED = 32  # terms; with fewer, the bound is about as tight as a measurement
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 4, 8
_SUSPECTS = 8  # rows of a matrix that are measured in full, at most
NAMES = ("product", "matmul")  # of the kernel, with and without a measured tolerance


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
    lots = stream(key, "<u4", _SAMPLED_ROWS + _SAMPLED_COLUMNS, unweighted.size)
    found = []
    for a, b, c in products:
        w, lost = _weights(a, b, c)
        rows = _rows(acquired, a, b, c, w, lost, unweighted)
        columns = dict(zip(("residual", *MATMUL.columns), rows, strict=True))
        if acquired.kernel == "product":
            columns["rounding"] = _rounding(acquired, a, b, w, columns, lots)
        found.append(columns)
    return {name: np.concatenate([one[name] for one in found]) for name in found[0]}


def _rounding(
    acquired: Acquired, a: Tensor, b: Tensor, w: Array, columns: Columns, lots: Bits
) -> Array:
    """What an honest kernel would err by in each row, as a sample of the entries suggests.

    A row may be unlike the sample, so one is measured in full before it can fail the product.
    """
    (height, inner), width = a.bits.shape, len(w)
    if acquired.accumulator != 24 or inner < _SHORTEST_MEASURED:
        return np.full(height, IMPOSSIBLE)
    block = 8 if a.type == b.type == "fp32" and not acquired.options["tf32"] else 1

    def of_b(chosen: Bits) -> Array:
        return Tensor(b.type, b.bits[:, chosen].T).values()

    def measured(row: Array, chosen: Bits) -> float:
        """The norm of the honest errors in these columns."""
        of_row = partial(rounding.of_dot_products, row, block=block, tf32=rounds_inputs(acquired))
        errors = np.concatenate([of_row(of_b(chosen[span])) for span in spans(len(chosen), inner)])
        return float(np.linalg.norm(errors * w[chosen]))

    sample, chosen = a.values(lots[:_SAMPLED_ROWS] % height), lots[_SAMPLED_ROWS:] % width
    magnitude = np.abs(sample).sum(0) @ np.linalg.norm(of_b(chosen) * w[chosen, None], axis=0)
    share = sum(measured(row, chosen) for row in sample) / magnitude if magnitude else 0
    allowed = bounded(share * columns["magnitude"])

    def ratios() -> Array:
        return columns["residual"] / tolerance(acquired, columns | {"rounding": allowed}, 1)

    excess = ratios()
    suspects = np.flatnonzero(
        (excess > 1) & (columns["residual"] <= tolerance(acquired, columns, 1))
    )
    # By powers of two, so that the last bits of a residual do not decide the order.
    suspects = suspects[np.argsort(-np.frexp(excess[suspects])[1], kind="stable")]
    for row in suspects[:_SUSPECTS]:
        allowed[row] = np.fmin(measured(a.values(row), np.arange(width)), IMPOSSIBLE)
        if ratios()[row] > 1:
            return allowed
    allowed[suspects[_SUSPECTS:]] = IMPOSSIBLE
    return allowed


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
    squares = reduce(np.add, b.sweep(lambda rows, x: np.einsum("i,ij,ij->j", largest[rows], x, x)))
    scale = np.sqrt(finite(squares, "b")) / gains.min()
    least = max(2.0 ** FLOATS[c.type].emin, _LEAST_SCALE)
    lost = 2.0**-480 * max(math.sqrt(largest.max()), 2.0**80)  # to underflow in `squares`
    return np.where(scale > 0, 1 / np.maximum(scale, least), 0.0), lost


def _rows(
    acquired: Acquired, a: Tensor, b: Tensor, c: Tensor, w: Array, lost: float, unweighted: Array
) -> Array:
    """r, c, the slack and s of each row."""
    x, w2, dead = w[:, None] * unweighted, w * w, np.flatnonzero(w == 0)
    inner, (_, p, emin) = len(b.bits), FLOATS[c.type]
    near_zero = (2.0 ** (emin - p) + 2 * inner * acquired.underflow) * math.sqrt(w2.sum())
    bx, b_norms = np.empty((inner, PROBES)), np.empty(inner)
    abx, found = np.empty((len(a.bits), PROBES)), np.empty((4, len(a.bits)))

    def of_b(rows: slice, chunk: Array) -> None:
        bx[rows] = _times(chunk, x)
        b_norms[rows] = np.sqrt(_dots(np.square(chunk, out=chunk), w2))

    def of_a(rows: slice, chunk: Array) -> None:
        abx[rows] = _times(chunk, bx)
        found[3, rows] = finite(_dots(np.abs(chunk, out=chunk), b_norms), "b")

    def of_c(rows: slice, chunk: Array) -> None:
        r = np.sqrt(3 / PROBES * np.square(_times(chunk, x) - abx[rows]).sum(1))
        r[(np.abs(chunk[:, dead]) > lost).any(1)] = IMPOSSIBLE
        # Only in a short type does rounding the output matter enough to be bounded closely.
        powers = (chunk.view(np.uint64) & _EXPONENT).view(np.float64) if p < 24 else None
        size = np.sqrt(_dots(np.square(chunk, out=chunk), w2))
        rounded = size if powers is None else np.sqrt(_dots(np.square(powers), w2))
        h = 2.0**-p * rounded + near_zero
        found[:3, rows] = np.where(size < IMPOSSIBLE, np.array([bounded(r), size, h]), _SPOILT)

    for tensor, step in ((b, of_b), (a, of_a), (c, of_c)):
        deque(tensor.sweep(step), maxlen=0)
    return found


def _dots(chunk: Array, vector: Array) -> Array:
    """Row by row, or BLAS would start threads of its own beside those of the sweep."""
    return (chunk[:, None] @ vector)[:, 0]


def _times(chunk: Array, x: Array) -> Array:
    """In strips so small that BLAS multiplies them without starting threads."""
    depth = max(PROBES, _UNTHREADED // len(chunk))
    whole = len(x) // depth * depth
    strips = chunk[:, :whole].reshape(len(chunk), -1, depth).swapaxes(0, 1)
    product: Array = (strips @ x[:whole].reshape(-1, depth, PROBES)).sum(0)
    return product + chunk[:, whole:] @ x[whole:]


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
    allowed = np.minimum(np.minimum(g * expected, cap), columns.get("rounding", np.inf))
    return np.maximum(2.5 * (columns["slack"] + own + allowed), _LEAST_TOLERANCE)


def _extent(acquired: Acquired) -> int:
    return 4 * PROBES * max(acquired.tensors["b"].shape[-2:])


MATMUL = Kernel(Options, _count, _observe, _extent, ("size", "slack", "magnitude"))
PRODUCT = Kernel(Options, _count, _observe, _extent, (*MATMUL.columns, "rounding"))
