"""The table in schemas/vectors.jsonl: one reduction in each row, and what it must give."""

from tests.conformance.vectors import (
    arithmetic,
    both_pairs,
    checks,
    comparisons,
    serving,
    sizes,
    statistics,
    suites,
    totals,
    units,
)
from tests.conformance.vectors.forging import forge
from tests.conformance.vectors.table import PLAIN, VECTORS, line, store_missing, stored

__all__ = [
    "PLAIN",
    "VECTORS",
    "arithmetic",
    "both_pairs",
    "checks",
    "comparisons",
    "forge",
    "line",
    "serving",
    "sizes",
    "statistics",
    "store_missing",
    "stored",
    "suites",
    "totals",
    "units",
]
