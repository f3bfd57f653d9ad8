"""The cases in schemas/conformance/. Expectations are written here, never taken from an audit.

`python -m tests.conformance` writes the cases that are not there yet. It changes no existing one.
"""

from tests.conformance import invalid, valid
from tests.conformance.cases import CASES, FOLDER, LFS, honest, write

STORED = sorted(file.parent for file in FOLDER.glob("*/expected.json"))

__all__ = ["CASES", "FOLDER", "LFS", "STORED", "honest", "invalid", "valid", "write"]
