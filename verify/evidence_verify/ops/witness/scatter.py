"""Scatter-add and index-add along the first axis: by bins, or by a weighted checksum."""

import math
from collections.abc import Iterator

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness.kernel import (
    IMPOSSIBLE,
    RECORDED,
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
    mismatch,
)
from evidence_verify.ops.witness.seeds import PROBES, probes
from evidence_verify.ops.witness.tensors import Bits, half_ulp

_GRIDS = 4  # the highest binades that a sum passes through


class Options(nodes.Model):
    checksum: bool


def _count(acquired: Acquired) -> int:
    optional = ["initial"] if "initial" in acquired.tensors else []
    index, values, output, *initial = acquired.shapes("index", "values", "output", *optional)
    fits = len(values) <= 2 and index in (values, values[:1]) and output[1:] == values[1:]
    if not fits or initial not in ([], [output]):
        raise misfit(acquired, "index (n,) or as values, values (n,) or (n, d), and (bins[, d])")
    return 1 if acquired.options["checksum"] else folded_count(output[0])


def _terms(tensors: Tensors) -> Iterator[tuple[Bits, Array]]:
    """Everything that is added: positions in the flattened output, and values."""
    (index,), (values,), (output,) = (tensors[x].matrices() for x in ("index", "values", "output"))
    bins, width = output.bits.shape
    if index.bits.min() < 0 or index.bits.max() >= bins:
        raise mismatch(f"an index is outside the output's {bins} bins")
    for rows, chunk in values.chunks():
        yield (index.bits[rows] * width + np.arange(width)).ravel(), finite(chunk, "values").ravel()
    if "initial" in tensors:
        yield np.arange(bins * width), finite(tensors["initial"].values(), "initial").ravel()


def _tolerance(acquired: Acquired, tensors: Tensors) -> tuple[Array, Array]:
    """For each entry, what any honest order of addition stays within, and its terms' mass."""
    terms, mass = np.zeros((2, tensors["output"].bits.size))
    for at, values in _terms(tensors):
        np.add.at(terms, at, 1.0)
        np.add.at(mass, at, np.abs(values))
    slack = half_ulp(finite(mass, "values"), tensors["output"].type) + terms * acquired.underflow
    allowed = terms * acquired.coarse_roundoff * mass
    if acquired.kernel == "bins":
        by_chance = np.sqrt(terms) * acquired.coarse_roundoff * mass
        allowed = np.fmin(allowed, 2 * (by_chance + _bias(acquired, tensors, mass)))
    return allowed + slack, mass


def _bias(acquired: Acquired, tensors: Tensors, mass: Array) -> Array:
    """What the terms lose together when they are added to a large sum, as equal or tiny ones do."""
    ulp = np.ldexp(acquired.coarse_roundoff, np.frexp(mass)[1])
    lost = np.zeros((_GRIDS, 2 * len(mass)))
    for at, values in _terms(tensors):
        by_sign, step = 2 * at + (values < 0), ulp[at]
        for halvings, sums in enumerate(lost):
            grid = step / 2**halvings
            np.add.at(sums, by_sign, np.rint(values / grid) * grid - values)
    worst: Array = np.abs(lost).reshape(_GRIDS, -1, 2).sum(2).max(0)
    return worst


def _typical(sizes: Array) -> Array:
    """The median of each run of rows that is recorded as one, among those that have terms."""
    run = -(-len(sizes) // RECORDED)
    runs = np.pad(sizes, (0, -len(sizes) % run), constant_values=IMPOSSIBLE).reshape(-1, run)
    medians: Array = np.sort(runs)[np.arange(len(runs)), (runs < IMPOSSIBLE).sum(1) // 2]
    return medians


def by_bins(acquired: Acquired, tensors: Tensors) -> Iterator[Block]:
    yield _sums(tensors, _tolerance(acquired, tensors)[0])


def _sums(tensors: Tensors, allowed: Array) -> Block:
    exact, bins = np.zeros(tensors["output"].bits.size), len(tensors["output"].bits)
    for at, values in _terms(tensors):
        np.add.at(exact, at, values)
    return Block(0, np.arange(bins), exact.reshape(bins, -1), allowed.reshape(bins, -1))


def _observe(acquired: Acquired, tensors: Tensors, key: bytes) -> Columns:
    allowed, mass = _tolerance(acquired, tensors)
    if not acquired.options["checksum"]:
        columns = entry_by_entry(tensors["output"], [_sums(tensors, allowed)])
        sizes = np.where(mass > 0, mass / allowed, IMPOSSIBLE)
        sizes = sizes.reshape(len(columns["size"]), -1).min(1)
        found = folded(columns | {"size": sizes})
        if acquired.kernel == "bins":  # where terms cancel, a tolerance can pass a sum of zero
            of_sums = np.where(sizes < IMPOSSIBLE, columns["size"], IMPOSSIBLE)
            found["size"] = np.fmin(found["size"], _typical(of_sums))
        return found
    output, x = tensors["output"].values().ravel(), probes(key, len(allowed))
    expected = sum((values / allowed[at]) @ x[at] for at, values in _terms(tensors))
    # Each weighted error is at most 1, so their norm is at most the root of their number.
    unit = 2.5 * math.sqrt(max(1, int(np.count_nonzero(mass))))
    sums = np.array([(output / allowed) @ x - expected, expected]) / unit
    residual, size = bounded(np.sqrt(3 / PROBES * np.square(sums).sum(1, keepdims=True)))
    residual[:] = IMPOSSIBLE if output[mass == 0].any() else residual
    return {"residual": residual, "size": size}


def _extent(acquired: Acquired) -> int:
    entries = math.prod(acquired.tensors["output"].shape)
    return 4 * PROBES * entries if acquired.options["checksum"] else 0


SCATTER = Kernel(Options, _count, _observe, _extent)
