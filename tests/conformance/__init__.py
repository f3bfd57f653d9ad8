"""Archives and op vectors that every auditor must agree on. schemas/README.md describes them.

Expectations are written in these modules, and never taken from an audit.

- `STORED` lists the folders in schemas/conformance/.
- `GENERATED` has the names of the cases that are too large to store, or that git cannot hold.
- `write(name, folder)` writes a stored or generated case, and returns the folder.
- `expected(folder)` reads what an audit of a written case must give.

`python -m tests.conformance` stores the cases and vectors that are not there yet.
"""

from tests.conformance import (
    comparisons,
    condemnation,
    files,
    invalid,
    limits,
    operands,
    provenance,
    shapes,
    signatures,
    standing,
    suites,
    totals,
    valid,
)
from tests.conformance.cases import CASES, FOLDER, GENERATED, LFS, expected, honest, write

STORED = sorted(file.parent for file in FOLDER.glob("*/expected.json"))

__all__ = [
    "CASES",
    "FOLDER",
    "GENERATED",
    "LFS",
    "STORED",
    "comparisons",
    "condemnation",
    "expected",
    "files",
    "honest",
    "invalid",
    "limits",
    "operands",
    "provenance",
    "shapes",
    "signatures",
    "standing",
    "suites",
    "totals",
    "valid",
    "write",
]
