"""The cases in schemas/conformance/. Expectations are written here, never taken from an audit.

`python -m tests.conformance` writes the cases that are not there yet. It changes no existing one.
"""

from tests.conformance import invalid, valid
from tests.conformance.cases import CASES, FOLDER, LFS, honest, write

__all__ = ["CASES", "FOLDER", "LFS", "honest", "invalid", "valid", "write"]
