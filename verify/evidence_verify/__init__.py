"""The trusted core of evidence: it recomputes an archive offline and believes nothing in it.

To read it, start at `audit`. docs/format.md specifies the same rules in prose.
"""

from evidence_verify.audit import verify
from evidence_verify.errors import (
    EvidenceError,
    InputError,
    StorageError,
    UnreadableError,
    VerificationError,
)
from evidence_verify.report import Audit, Claim, Constant, Finding

__all__ = [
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
