"""The usual statistics of many short series at once, with the same bits as their ops give.

Each row is multiplied by a power of two that makes its values whole numbers below 2**60. Then
integer arithmetic is exact, and the one rounding is on the way back. A row whose values span too
many powers of two for that is left to the op.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evidence_verify.ops import exact
from evidence_verify.ops.samples import Samples

LENGTHS = range(2, 1025)  # a longer series is quicker through its op, and one sample has no stdev
_BITS = 60
_LIMB = 21  # products of two limbs, over the longest row, stay far below 2**63
_SMALLEST = -400  # exponent; results stay clear of the subnormal numbers


class Rows:
    """Series of one length. It raises if their samples are not valid."""

    def __init__(self, series: Sequence[memoryview]) -> None:
        self.ordered = Samples.from_bytes(bytearray().join(series)).values.reshape(len(series), -1)
        self.ordered.sort(axis=1)
        self._length = self.ordered.shape[1]
        exponents = np.frexp(np.maximum(-self.ordered[:, 0], self.ordered[:, -1]))[1]
        self.exact = (exponents >= _SMALLEST) & (exponents <= _BITS)
        self._shifts = np.where(self.exact, _BITS - exponents, 0)
        scaled = self.ordered * (np.ldexp(1.0, self._shifts) * self.exact)[:, None]
        self._whole = scaled.astype(np.int64)
        self.exact &= (self._whole == scaled).all(axis=1)

    def statistic(self, op: str) -> list[float]:
        """One of the SUMMARIES for each row. It is valid only where `exact` is true."""
        return _STATISTICS[op](self)

    def _twice_middle(self, ordered: NDArray[np.int64]) -> NDArray[np.int64]:
        return ordered[:, (self._length - 1) // 2] + ordered[:, self._length // 2]

    def _rounded(self, whole: NDArray[np.int64], halvings: int) -> list[float]:
        values: list[float] = np.ldexp(whole.astype(np.float64), -self._shifts - halvings).tolist()
        return values

    def _median(self) -> list[float]:
        return self._rounded(self._twice_middle(self._whole), 1)

    def _mad(self) -> list[float]:
        deviations = np.abs(2 * self._whole - self._twice_middle(self._whole)[:, None])
        deviations.sort(axis=1)
        return self._rounded(self._twice_middle(deviations), 2)

    @cached_property
    def _sums(self) -> list[tuple[int, int, int]]:
        """Each row's shift, and the sums of its whole numbers and of their squares."""
        mask = (1 << _LIMB) - 1
        a, b, c = self._whole >> 2 * _LIMB, self._whole >> _LIMB & mask, self._whole & mask
        parts = (a, b, c, a * a, 2 * a * b, 2 * a * c + b * b, 2 * b * c, c * c)
        columns = [part.sum(axis=1).tolist() for part in parts]
        return [
            (
                shift,
                ((t2 << _LIMB) + t1 << _LIMB) + t0,
                ((((s4 << _LIMB) + s3 << _LIMB) + s2 << _LIMB) + s1 << _LIMB) + s0,
            )
            for shift, t2, t1, t0, s4, s3, s2, s1, s0 in zip(
                self._shifts.tolist(), *columns, strict=True
            )
        ]

    def _mean(self) -> list[float]:
        return [total / (self._length << shift) for shift, total, _ in self._sums]

    def _stdev(self) -> list[float]:
        n = self._length
        return [
            exact.square_root(n * squares - total * total, n * (n - 1) << 2 * shift)
            for shift, total, squares in self._sums
        ]


_STATISTICS: dict[str, Callable[[Rows], list[float]]] = {
    "min": lambda rows: rows.ordered[:, 0].tolist(),
    "max": lambda rows: rows.ordered[:, -1].tolist(),
    "median": Rows._median,
    "mad": Rows._mad,
    "mean": Rows._mean,
    "stdev": Rows._stdev,
}
SUMMARIES = frozenset(_STATISTICS)  # each has its series' unit; only an extreme may add a note
