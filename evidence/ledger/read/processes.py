"""Which samples were taken in the same process.

A process has its own luck of memory layout and hash seed, which all of its samples share. Where
nothing says otherwise, a series is taken for one process. Rendered documents are held to this.
"""

import numpy as np

from evidence.runs.inference import format_of
from evidence_verify.ops import exact
from evidence_verify.ops.entry import Entry, method

# Each sample of theirs is a run: of a command, or of Go's benchmark function, as benchstat has it.
_FORMATS_OF_RUNS = ("hyperfine", "go")


def counts(series: Entry) -> list[int]:
    """How many of its samples each process took, in order."""
    facts = method(series)
    if "by_process" in facts or "processes" in facts:  # the second is the key's earlier name
        stated = facts.get("by_process", facts.get("processes"))
        # A series beside the times, such as the memory, shares their method but not their number.
        is_listed = isinstance(stated, list) and all(type(n) is int and n > 0 for n in stated)
        if isinstance(stated, list) and is_listed and sum(stated) == series.samples:
            return stated
    elif "command" in facts or "benchmark" in facts or format_of(series) in _FORMATS_OF_RUNS:
        return [1] * series.samples
    return [series.samples]


def medians(values: exact.Array, sizes: list[int]) -> exact.Array:
    """Of each stretch of `values` with one of these sizes, in ascending order."""
    if len(sizes) == len(values):
        return np.sort(values)
    ordered = map(np.sort, split(values, sizes))
    return np.sort([x[(len(x) - 1) // 2] / 2 + x[len(x) // 2] / 2 for x in ordered])


def split(values: exact.Array, sizes: list[int]) -> list[exact.Array]:
    return np.split(values, np.cumsum(sizes)[:-1])
