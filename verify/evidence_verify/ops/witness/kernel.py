"""What a kernel's check is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness.seeds import Seed
from evidence_verify.ops.witness.tensors import FLOATS, Bits, Tensor

IMPOSSIBLE = 2.0**500  # the residual of NaN, infinity, or anything else that no rounding explains
RECORDED = 1024  # residuals at most, where they are recorded in units of their tolerance

Tensors = Mapping[str, Tensor]
Columns = dict[str, Array]  # "residual", "size" and any more, all of one length


class Operand(nodes.Model):
    type: str
    shape: list[nodes.Count] = Field(min_length=1, max_length=8)
    hash: nodes.Hash
    seed: Seed | None


class Acquired(nodes.Model):
    """The facts of an observation whose role is `acquire`."""

    kernel: str
    tensors: dict[str, Operand]
    accumulator: int = Field(ge=3, le=53)  # significand bits
    options: dict[str, Any]
    nonce: str

    @property
    def roundoff(self) -> float:
        return 2.0**-self.accumulator

    @property
    def coarse_roundoff(self) -> float:
        """For a bound that must also cover the check's own float64 arithmetic many times over."""
        return max(self.roundoff, 2.0**-46)

    @property
    def underflow(self) -> float:
        """The most that one operation loses near zero. fp16 alone is never flushed."""
        return 2.0 ** {53: -1022, 11: -25}.get(self.accumulator, -126)

    def shapes(self, *labels: str) -> list[list[int]]:
        if self.tensors.keys() != set(labels):
            raise mismatch(f"{self.kernel} takes {', '.join(labels)}")
        for label, operand in self.tensors.items():
            if (operand.type in FLOATS) == (label == "index"):
                raise mismatch(f"{label} must hold {'integers' if label == 'index' else 'floats'}")
            if operand.type == "tf32" and label not in ("a", "b"):
                raise mismatch(f"{label} cannot be tf32, which is a type of a product's inputs")
        return [self.tensors[label].shape for label in labels]


@dataclass(frozen=True)
class Kernel:
    options: type[nodes.Model]
    count: Callable[[Acquired], int]  # of its residuals; raises if the shapes do not fit
    observe: Callable[[Acquired, Tensors, bytes], Columns]
    extent: Callable[[Acquired], int] = lambda _: 0  # the cost of its scratch work, in entries
    columns: tuple[str, ...] = ("size",)


class Block(NamedTuple):
    """Some rows of one of the output's matrices, as they should be."""

    matrix: int
    rows: Bits
    exact: Array
    tolerance: Array


def mismatch(why: str) -> InputError:
    return InputError(why, "bad-inputs")


def misfit(acquired: Acquired, wanted: str) -> InputError:
    given = ", ".join(f"{label} {tuple(one.shape)}" for label, one in acquired.tensors.items())
    return mismatch(f"the shapes do not fit: {given}; expected {wanted}")


def finite(values: Array, label: str) -> Array:
    """`values`, which come from an input."""
    if not np.isfinite(values).all():
        raise mismatch(f"the input {label} holds NaN, infinity, or numbers too large to square")
    return values


def bounded(residuals: Array) -> Array:
    return np.fmin(residuals, IMPOSSIBLE)


def folded_count(rows: int) -> int:
    return len(range(0, rows, -(-rows // RECORDED)))


def folded(columns: Columns) -> Columns:
    """The worst of each run of rows, so that a large output leaves a small record."""
    rows = len(columns["size"])
    starts = np.arange(0, rows, -(-rows // RECORDED))
    worst = {"residual": np.maximum, "size": np.minimum}
    return {name: worst[name].reduceat(bounded(x), starts) for name, x in columns.items()}


def entry_by_entry(output: Tensor, blocks: Iterable[Block]) -> Columns:
    """Each row's largest error and largest entry, in units of their tolerances."""
    matrices, errors, sizes = output.matrices(), [], []
    for matrix, rows, exact, tolerance in blocks:
        errors.append(bounded(np.abs(matrices[matrix].values(rows) - exact) / tolerance).max(1))
        sizes.append((np.abs(exact) / tolerance).max(1))
    return {"residual": np.concatenate(errors), "size": np.concatenate(sizes)}
