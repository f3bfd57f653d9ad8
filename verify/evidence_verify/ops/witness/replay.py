"""Where a witness kept its operands, the audit makes the check again."""

from collections.abc import Callable

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.format.errors import VerificationError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.seeds import generate
from evidence_verify.ops.witness.tensors import STORAGE, Tensor
from evidence_verify.ops.witness.transcript import extent, transcript_of

MARGIN = 1 / 20  # of the tolerance


def replayed_extent(series: Entry) -> int:
    """How many entries `replay` will go through."""
    found = transcript_of(series)
    return extent(found.commitment.acquired) if found.kept else 0


def replay(series: Entry, read: Callable[[nodes.Blob], memoryview]) -> None:
    found = transcript_of(series)
    if not found.kept:
        return
    assert isinstance(found.acquire.node, nodes.Facts)
    commitment, tensors = found.commitment, {}
    for label, one in commitment.acquired.tensors.items():
        if one.seed:
            tensors[label] = generate(one.seed, one.type, one.shape)
        else:
            bits = np.frombuffer(read(found.acquire.node.blobs[label]), STORAGE[one.type])
            tensors[label] = Tensor(one.type, bits.reshape(one.shape))
        if tensors[label].hash != one.hash:
            raise VerificationError(f"the seed of {label} gives another operand", "witness-replay")

    ours, theirs = commitment.observe(tensors), found.columns
    tolerance = commitment.tolerance(ours)
    for name, replayed in ours.items():
        # The other columns are sums without cancellation, so they are held to their own size.
        least = tolerance if name in ("residual", "size") else 2.0**-300
        recorded = theirs[name]
        apart = np.flatnonzero(np.abs(recorded - replayed) > MARGIN * np.maximum(least, replayed))
        if len(apart):
            at = apart[0]
            raise VerificationError(
                f"{name} {at} of {series.label} is recorded as {recorded[at]:.6g}, and replayed "
                f"from the operands as {replayed[at]:.6g}",
                "witness-replay",
            )
