"""The auditor of evidence: it recomputes an archive offline and believes nothing in it.

To read it, start at `audit/steps.py`. docs/format.md specifies the same rules in prose.
"""

from typing import TYPE_CHECKING

from evidence_verify.format.errors import (
    EvidenceError,
    InputError,
    StorageError,
    UnreadableError,
    VerificationError,
)
from evidence_verify.report.results import Attestation, Audit, Claim, Constant, Finding

__all__ = [
    "Attestation",
    "Audit",
    "Claim",
    "Constant",
    "EvidenceError",
    "Finding",
    "InputError",
    "StorageError",
    "UnreadableError",
    "VerificationError",
    "verify",
]

if TYPE_CHECKING:
    from evidence_verify.api import verify
else:

    def __getattr__(name: str) -> object:
        """`verify` loads on first use, since it needs numpy and pydantic and the rest does not."""
        if name != "verify":
            raise AttributeError(f"module 'evidence_verify' has no attribute {name!r}")
        from evidence_verify.api import verify

        return verify

    def __dir__() -> list[str]:
        return __all__
