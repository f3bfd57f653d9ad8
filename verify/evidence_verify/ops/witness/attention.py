"""Softmax in every entry, and fused attention in all its rows or in some that are picked."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from evidence_verify.format import limits, nodes
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness.kernel import (
    IMPOSSIBLE,
    Acquired,
    Block,
    Columns,
    Kernel,
    Tensors,
    bounded,
    entry_by_entry,
    finite,
    folded,
    folded_count,
    misfit,
)
from evidence_verify.ops.witness.seeds import stream
from evidence_verify.ops.witness.tensors import FLOATS, Bits, half_ulp, spans

TILE = 64  # rows; kernels' tiles are multiples of it, or else `_SMALL_TILES`
_SMALL_TILES = (8, 16, 32)
FEWEST_PICKED = 32
_STRETCHES = 8  # of keys, whose sums stand for the partial sums of a kernel
_NARROWEST = 16  # values; in fewer, all the sums of a row may cancel by chance


class SoftmaxOptions(nodes.Model):
    scale: nodes.Float
    causal: bool
    intermediate: int | None = Field(ge=3, le=53)  # bits that scores and exponentials are cut to


class AttentionOptions(SoftmaxOptions):
    rows: int = Field(ge=1, le=limits.SAMPLED_ROWS)  # in each head


class FusedOptions(SoftmaxOptions):
    rows: int = Field(ge=1, lt=2**53)  # in each head, beside the edges


def _near_the_ends(length: int) -> set[int]:
    """The rows on both sides of where the first and the last tile of each size end and begin."""
    cuts = {0, 1, length - 1, length}
    cuts |= {cut for tile in _SMALL_TILES for cut in (tile, (length - 1) // tile * tile)}
    return {row for cut in cuts for row in (cut - 1, cut) if 0 <= row < length}


def _edge_count(length: int) -> int:
    others = sum(0 < row % TILE < TILE - 1 for row in _near_the_ends(length))
    return -(-length // TILE) + length // TILE + others


def rows_checked(acquired: Acquired) -> int:
    """In each head."""
    length, picked = acquired.tensors["q"].shape[-2], int(acquired.options["rows"])
    return min(length, picked + (_edge_count(length) if acquired.kernel == "fused" else 0))


def affordable_rows(q: Sequence[int], v: Sequence[int]) -> int:
    """The most `rows` with which an audit could still replay the check, from the shapes."""
    most = limits.KEPT_ELEMENTS // _cost_of_a_row(q, v)
    return q[-2] if most >= q[-2] else max(most - _edge_count(q[-2]), FEWEST_PICKED)


def _cost_of_a_row(q: Sequence[int], v: Sequence[int]) -> int:
    """In all heads."""
    return math.prod(q[:-2]) * v[-2] * -(-(q[-1] + v[-1]) // 256)


def _softmax(acquired: Acquired, scores: Array, rows: Bits) -> tuple[Array, Array, Bits]:
    """P, the sums that normalised it, and which keys each row sees."""
    seen = np.arange(scores.shape[1]) <= (rows[:, None] if acquired.options["causal"] else math.inf)
    z = np.where(seen, finite(scores * acquired.options["scale"], "scores"), -math.inf)
    exponentials = np.exp(z - z.max(1, keepdims=True))
    sums = exponentials.sum(1, keepdims=True)
    return exponentials / sums, sums, seen


def _relative(acquired: Acquired, keys: int, shift: Array) -> Array:
    """How far P may be off, if no scaled score is off by more than `shift`."""
    result: Array = np.expm1(np.minimum(2 * shift, 100)) + _arithmetic(acquired, keys)
    return result


def _arithmetic(acquired: Acquired, keys: int) -> float:
    return 4 * (keys + 8) * acquired.coarse_roundoff + 4 * _between(acquired)


def _between(acquired: Acquired) -> float:
    bits: int | None = acquired.options["intermediate"]
    return 2.0**-bits if bits else 0.0


def _softmax_count(acquired: Acquired) -> int:
    scores, output = acquired.shapes("scores", "output")
    if scores != output or len(scores) < 2:
        raise misfit(acquired, "both (..., queries, keys)")
    return folded_count(math.prod(output[:-1]))


def _observe_softmax(acquired: Acquired, tensors: Tensors, key: bytes) -> Columns:
    scores, output, scale = tensors["scores"], tensors["output"], abs(acquired.options["scale"])
    keys = scores.bits.shape[-1]
    # Scaled scores may be stored in the scores' type again, which is exact for a power of two.
    stored = 0.0 if math.frexp(scale)[0] == 0.5 else 2.0 ** -FLOATS[scores.type].precision

    def blocks() -> Iterator[Block]:
        for i, matrix in enumerate(scores.matrices()):
            for span, chunk in matrix.chunks():
                p, _, seen = _softmax(acquired, chunk, rows := np.arange(span.start, span.stop))
                largest = scale * (np.abs(chunk) * seen).max(1, keepdims=True)
                shift = (stored + 4 * _between(acquired) + 8 * acquired.coarse_roundoff) * largest
                allowed = half_ulp(p, output.type) + _relative(acquired, keys, shift) * p
                yield Block(i, rows, p, allowed + acquired.underflow)

    columns = entry_by_entry(output, blocks())
    # A row's sum is held more tightly than its entries: an error in the scores cancels in it.
    arithmetic = _arithmetic(acquired, keys)
    sums = [
        np.abs(p.sum(1) - 1) / (half_ulp(p, output.type).sum(1) + arithmetic)
        for matrix in output.matrices()
        for _, p in matrix.chunks()
    ]
    columns["residual"] = np.maximum(columns["residual"], bounded(np.concatenate(sums)))
    return folded(columns)


def _attention_count(acquired: Acquired) -> int:
    q, k, v, output = acquired.shapes("q", "k", "v", "output")
    fits = 2 <= len(q) == len(k) and q[:-3] == k[:-3] and q[-1] == k[-1] and k[:-1] == v[:-1]
    if not fits or output != [*q[:-1], v[-1]] or math.prod(q[:-2]) % math.prod(k[:-2]):
        raise misfit(acquired, "(..., L, d), (..., n, d), (..., n, e) and (..., L, e)")
    return folded_count(math.prod(q[:-2]) * rows_checked(acquired))


def _copies(k: Array) -> Bits:
    """How often each key occurs."""
    rows = np.ascontiguousarray(k + 0.0).view(f"V{k.shape[1] * k.itemsize}").ravel()
    _, which, counts = np.unique(rows, return_inverse=True, return_counts=True)
    return counts[which]


def _coherence(weights: Array, v: Array, mass: Array, copies: Bits, p: int) -> Array:
    """The share of a row's rounding errors that may be left when the others have cancelled.

    They cancel as the terms do in the row's worst column, except that equal weights round alike.
    """
    stretches = zip(
        np.array_split(weights, _STRETCHES, 1), np.array_split(v, _STRETCHES), strict=True
    )
    left = sum(np.abs(some @ values) for some, values in stretches)
    share = np.divide(left, mass, out=np.zeros_like(mass), where=mass > 0).max(1, keepdims=True)
    squares = np.square(weights)
    variance = np.count_nonzero(weights, axis=1) * squares.sum(1) - 1
    by_chance = np.where(variance < 4.0 ** (2 - min(p, 16)), 1, np.sqrt(squares @ copies))
    result: Array = share + by_chance[:, None]
    return result


def attend(acquired: Acquired, tensors: Tensors, chosen: Sequence[Bits]) -> Iterator[Block]:
    """The chosen rows of each head. Neighbouring heads of Q may share one of K and V."""
    qs, ks, vs = (tensors[label].matrices() for label in "qkv")
    _, p, emin = FLOATS[tensors["v"].type]  # P is rounded to V's type for the second product
    for head, picked in enumerate(chosen):
        shared = head * len(ks) // len(qs)
        q = finite(qs[head].values(), "q")
        k, v = finite(ks[shared].values(), "k"), finite(vs[shared].values(), "v")
        per_score = 2 * (q.shape[1] + 4) * acquired.coarse_roundoff * abs(acquired.options["scale"])
        copies = _copies(k)
        for span in spans(len(picked), len(k)):
            rows = picked[span]
            scores = q[rows] @ k.T
            weights, sums, seen = _softmax(acquired, scores, rows)
            shift = per_score * (np.abs(q[rows]) @ np.abs(k).T * seen).max(1, keepdims=True)
            if between := _between(acquired):
                sizes = (np.abs(scores) + np.sqrt(q[rows] ** 2 @ (k**2).T)) * seen
                shift += 2 * between * abs(acquired.options["scale"]) * sizes.max(1, keepdims=True)
            exact, mass = weights @ v, weights @ np.abs(v)
            relative = 2.0**-p + _relative(acquired, len(k), shift)
            if acquired.kernel == "fused" and v.shape[1] >= _NARROWEST:
                uncancelled = 2.0 ** (1 - p) + 4 * between + _relative(acquired, len(k) // 2, shift)
                share = _coherence(weights, v, mass, copies, p)
                relative = np.fmin(relative, share * uncancelled)
            allowed = relative * mass + 2.0 ** (emin - p) * np.abs(v).sum(0) / sums
            yield Block(head, rows, exact, allowed + half_ulp(exact, tensors["output"].type))


def _observe_attention(acquired: Acquired, tensors: Tensors, key: bytes) -> Columns:
    output = tensors["output"]
    length = output.bits.shape[-2]
    lots = stream(key, "<u8", math.prod(output.bits.shape[:-1])).reshape(-1, length)
    ranks = np.zeros(lots.shape, np.int8)
    if acquired.kernel == "fused":  # the edges first, and then the rows that look unwritten
        ranks[:] = [matrix.values().any(1) for matrix in output.matrices()]
        ranks[:, ::TILE] = ranks[:, TILE - 1 :: TILE] = ranks[:, [*_near_the_ends(length)]] = -1
    chosen = np.sort(np.lexsort((lots, ranks))[:, : rows_checked(acquired)])
    columns = entry_by_entry(output, attend(acquired, tensors, list(chosen)))
    sound = [np.isfinite(matrix.values()).all() for matrix in output.matrices()]
    columns["residual"][~np.repeat(sound, chosen.shape[1])] = IMPOSSIBLE
    return folded(columns)


def _extent(acquired: Acquired) -> int:
    q, v = (acquired.tensors[label].shape for label in "qv")
    return max(rows_checked(acquired), 16) * _cost_of_a_row(q, v)


SOFTMAX = Kernel(SoftmaxOptions, _softmax_count, _observe_softmax)
ATTENTION = Kernel(AttentionOptions, _attention_count, _observe_attention, _extent)
FUSED = Kernel(FusedOptions, _attention_count, _observe_attention, _extent)
