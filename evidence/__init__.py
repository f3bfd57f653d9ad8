"""Benchmark numbers that a stranger can recompute. docs/python.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evidence import witness
    from evidence.api import Ledger
    from evidence.auditing import verify
    from evidence.config.freezing import Frozen, FrozenKey, freeze
    from evidence.documents.rendering import Rendered, render
    from evidence.importers.recording import Disagreement, Imported, import_results
    from evidence.ledger.handles import Attachment, Limit, Recording, Result, Series
    from evidence.measuring.comparison import Comparison
    from evidence.measuring.cuda import CudaTimer
    from evidence.publishing.merging import Merged, merge
    from evidence.qualifying.qualification import Qualification, qualify
    from evidence.reporting.pages import Report, report
    from evidence_verify import (
        Audit,
        Claim,
        Constant,
        EvidenceError,
        Finding,
        InputError,
        StorageError,
        UnreadableError,
        VerificationError,
    )

__all__ = [
    "Attachment",
    "Audit",
    "Claim",
    "Comparison",
    "Constant",
    "CudaTimer",
    "Disagreement",
    "EvidenceError",
    "Finding",
    "Frozen",
    "FrozenKey",
    "Imported",
    "InputError",
    "Ledger",
    "Limit",
    "Merged",
    "Qualification",
    "Recording",
    "Rendered",
    "Report",
    "Result",
    "Series",
    "StorageError",
    "UnreadableError",
    "VerificationError",
    "freeze",
    "import_results",
    "merge",
    "qualify",
    "render",
    "report",
    "verify",
    "witness",
]

# Names load on first use, so that a program pays only for the parts that it calls.
_HOMES = {
    "evidence.auditing": ("verify",),
    "evidence.config.freezing": ("Frozen", "FrozenKey", "freeze"),
    "evidence.importers.recording": ("Disagreement", "Imported", "import_results"),
    "evidence.documents.rendering": ("Rendered", "render"),
    "evidence.publishing.merging": ("Merged", "merge"),
    "evidence.qualifying.qualification": ("Qualification", "qualify"),
    "evidence.reporting.pages": ("Report", "report"),
    "evidence.api": ("Ledger",),
    "evidence.ledger.handles": ("Attachment", "Limit", "Recording", "Result", "Series"),
    "evidence.measuring.comparison": ("Comparison",),
    "evidence.measuring.cuda": ("CudaTimer",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'evidence' has no attribute {name!r}")
        if name == "witness":
            return import_module("evidence.witness")
        home = next((home for home, names in _HOMES.items() if name in names), "evidence_verify")
        value = globals()[name] = getattr(import_module(home), name)
        return value

    def __dir__() -> list[str]:
        return __all__
