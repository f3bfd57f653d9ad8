"""The samples of a series, with what several statistics share computed once."""

from functools import cached_property
from typing import Self

import numpy as np

from evidence_verify.format import limits
from evidence_verify.format.errors import VerificationError
from evidence_verify.ops import exact

_NEGATIVE_ZERO = -(1 << 63)


class Samples:
    def __init__(self, values: exact.Array) -> None:
        self.values = values

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        values = np.frombuffer(data, "<f8").astype(np.float64, copy=False)
        if not np.isfinite(values).all() or values.view(np.int64).min() == _NEGATIVE_ZERO:
            raise VerificationError("the samples hold NaN, infinity or -0.0", "bad-samples")
        return cls(values)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def ordered(self) -> exact.Array:
        return np.sort(self.values)

    @cached_property
    def sums(self) -> tuple[int, int]:
        return exact.sums(self.ordered)

    def at(self, rank: int) -> int:
        """The value at `rank` in ascending order, times `exact.ONE`."""
        return exact.fixed(self.ordered.item(rank))


def count(size: int, *, inline: bool) -> int:
    """How many samples `size` bytes hold, if a series may be stored that way."""
    if size == 0 or size % 8:
        raise VerificationError(f"{size} bytes are not one or more float64", "bad-samples")
    if inline != (size <= limits.INLINE_SAMPLE_BYTES):
        where = "a blob" if inline else "the node"
        raise VerificationError(f"samples of {size} bytes belong in {where}", "bad-samples")
    if size // 8 > limits.SERIES_SAMPLES:
        raise VerificationError(
            f"{size // 8} samples are past the limit of {limits.SERIES_SAMPLES}", "too-large"
        )
    return size // 8
