"""The kernels of a survey, each with operands that follow from the plan alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from evidence.witness.arrays import from_seed
from evidence.witness.devices import Call, Device
from evidence.witness.stages import Subject
from evidence_verify.format import nodes
from evidence_verify.ops.witness.attention import affordable_rows
from evidence_verify.ops.witness.tensors import Tensor

LARGEST = 16384
_TRIAD_FACTOR = 3.0


class Plan(nodes.Model):
    """The facts of an observation whose role is `survey`."""

    seed: str
    types: list[str] = Field(min_length=1)
    sizes: list[Annotated[int, Field(ge=16, le=LARGEST)]] = Field(min_length=1)


@dataclass(frozen=True)
class Case:
    """`subject` lacks only its output. `work` is what one call does, in `unit`."""

    call: Call
    subject: Subject
    work: float
    unit: str
    emulated: bool = False


def cases(
    plan: Plan, device: Device
) -> Iterator[tuple[str, tuple[str, int] | None, Callable[[], Case]]]:
    """Each label, the type and size if it is a product, and a function that sets it up."""
    for of_type in plan.types:
        for n in plan.sizes:
            make = partial(_product, device, plan.seed, of_type, n)
            yield f"matmul/{of_type}/{n}", (of_type, n), make
    for label, build in (
        ("triad", _triad),
        ("attention", _attention),
        ("sum", _sum),
        ("scatter", _scatter),
    ):
        yield label, None, partial(build, device, f"{plan.seed}/{label}", max(plan.sizes))


def _as_product(a: Tensor, b: Tensor, accumulator: Any = None) -> Subject:
    return Subject("product", {"a": a, "b": b}, {"tf32": False}, accumulator)


def _product(device: Device, seed: str, of_type: str, n: int) -> Case:
    a, b = (from_seed(f"{seed}/timed/{label}", (n, n), of_type, "normal") for label in "ab")
    subject = _as_product(a, b, device.accumulator(of_type))
    return Case(device.product(a, b), subject, 2 * n**3, "FLOP", device.emulates(of_type))


def _triad(device: Device, seed: str, n: int) -> Case:
    """x + 3y over 8n² entries, which is the product of (1, 3) with their pairs."""
    pairs = from_seed(seed, (n // 2, 2, 16 * n), "fp32", "normal")
    weights = Tensor("fp32", np.tile(np.array([[1, _TRIAD_FACTOR]], np.float32), (n // 2, 1, 1)))
    moved = 3 * pairs.bits.nbytes // 2
    return Case(device.triad(pairs, _TRIAD_FACTOR), _as_product(weights, pairs), moved, "B")


def _attention(device: Device, seed: str, n: int) -> Case:
    heads, width = 4, 64
    given = {x: from_seed(f"{seed}/{x}", (1, heads, n, width), "fp32", "normal") for x in "qkv"}
    rows = affordable_rows(given["q"].bits.shape, given["v"].bits.shape)
    options = {"scale": width**-0.5, "causal": False, "intermediate": None, "rows": rows}
    subject = Subject("fused", given, options)
    return Case(device.attention(*given.values()), subject, 4 * heads * n * n * width, "FLOP")


def _sum(device: Device, seed: str, n: int) -> Case:
    """Sums of rows, which are a product with ones."""
    given, ones = from_seed(seed, (n, n), "fp32", "positive"), from_seed("", (n, 1), "fp32", "ones")
    return Case(device.row_sums(given), _as_product(given, ones), given.bits.nbytes, "B")


def _scatter(device: Device, seed: str, n: int) -> Case:
    bins = n * n // 16
    given: dict[str, Tensor] = {
        "index": from_seed(f"{seed}/index", (n * n,), "int64", "index", bins),
        "values": from_seed(f"{seed}/values", (n * n,), "fp32", "normal"),
    }
    call = device.scatter(given["index"], given["values"], bins)
    return Case(call, Subject("bins", given, {"checksum": False}), n * n, "update")
