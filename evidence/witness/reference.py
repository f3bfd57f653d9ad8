"""Outputs recomputed on the host at higher precision: to name wrong entries, and to repair them."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from evidence.witness.stages import Subject
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness import attention, matmul, scatter
from evidence_verify.ops.witness.kernel import Block, entry_by_entry
from evidence_verify.ops.witness.tensors import Bits, Tensor, half_ulp, nearest, spans

NAMED = 1000  # entries at most


def worst_by_row(subject: Subject) -> Array:
    """Each row's largest error, over the most that error analysis allows."""
    with np.errstate(all="ignore"):
        return entry_by_entry(subject.tensors["output"], _blocks(subject, None))["residual"]


def mend(subject: Subject, flagged: Bits | None) -> tuple[Tensor, list[int], list[tuple[int, ...]]]:
    """The output recomputed, and the rows and entries that were wrong.

    `flagged` is the rows that a product's witness found. Where they are few, only they are
    recomputed; many mean a fault that the other rows share.
    """
    output = subject.tensors["output"]
    mended = Tensor(output.type, np.array(output.bits, order="C"))
    matrices, wrong_rows, positions = mended.matrices(), list[int](), list[int]()
    height, width = matrices[0].bits.shape
    few = flagged is not None and 16 * len(flagged) <= height * len(matrices)
    with np.errstate(all="ignore"):
        for matrix, rows, exact, tolerance in _blocks(subject, flagged if few else None):
            errors = np.abs(matrices[matrix].values(rows) - exact) / tolerance
            wrong, numbers = ~(errors <= 1), matrix * height + rows
            if flagged is not None:
                # A calibrated witness sees more than this bound does: an entry that is most of a
                # flagged row's error is named too.
                chief = 2 * errors**2 > (errors**2).sum(1, keepdims=True)
                wrong |= chief & np.isin(numbers, flagged)[:, None]
            wrong_rows += numbers[wrong.any(1)].tolist()
            at_row, at_column = np.nonzero(wrong)
            positions += (numbers[at_row] * width + at_column)[: NAMED - len(positions)].tolist()
            matrices[matrix].bits[rows] = nearest(exact, output.type).bits
    entries = [tuple(map(int, np.unravel_index(at, output.bits.shape))) for at in positions]
    return mended, wrong_rows if flagged is None else flagged.tolist(), entries


def _blocks(subject: Subject, only: Bits | None) -> Iterator[Block]:
    tensors, acquired = subject.tensors, subject.acquired
    if subject.kernel == "bins":
        yield from scatter.by_bins(acquired, tensors)
        return
    outputs = tensors["output"].matrices()
    every = np.arange(height := len(outputs[0].bits))
    if subject.kernel == "fused":
        yield from attention.attend(acquired, tensors, [every] * len(outputs))
        return
    inner = tensors["a"].bits.shape[-1]
    u, inputs = acquired.roundoff, 2.0**-9 * matmul.rounds_inputs(acquired)
    for i, (a, b) in enumerate(zip(tensors["a"].matrices(), cycle(tensors["b"].matrices()))):
        chosen = every if only is None else only[only // height == i] % height
        if not len(chosen):
            continue
        right = b.values()
        right_size, right_high = (
            np.abs(right),
            _high(right, 0) if acquired.accumulator > 40 else None,
        )
        for span in spans(len(chosen), max(1, max(right.shape) // 8)):
            left = a.values(rows := chosen[span])
            if right_high is None:
                exact = left @ right
            else:  # the high parts multiply without rounding, and the rest is small
                high = _high(left, 1)
                exact = high @ right_high + (high @ (right - right_high) + (left - high) @ right)
            slack = 2 * half_ulp(exact, outputs[i].type) + 2 * inner * acquired.underflow
            mass = np.abs(left) @ right_size
            expected = 2.5 * u * (inner**0.5 * mass + inner / 2 * np.abs(exact))
            yield Block(
                i, rows, exact, np.minimum(expected, 2 * inner * u * mass) + inputs * mass + slack
            )


def _high(values: Array, axis: int) -> Array:
    """So few leading bits, on one grid along `axis`, that sums of their products are exact."""
    bits = (53 - values.shape[axis].bit_length()) // 2
    _, exponent = np.frexp(np.abs(values).max(axis, keepdims=True))
    result: Array = np.ldexp(np.trunc(np.ldexp(values, bits - exponent)), exponent - bits)
    return result
