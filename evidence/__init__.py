"""Benchmark numbers that a stranger can recompute. docs/python.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evidence import witness
    from evidence.api.bisection import bisect
    from evidence.api.diff import diff
    from evidence.api.ledger import Ledger
    from evidence.api.qualification import Qualification, qualify
    from evidence.checks.config import load_config
    from evidence.checks.project import Checked, check
    from evidence.checks.verification import verify
    from evidence.citations.configs.frozen import Frozen, FrozenKey, freeze
    from evidence.citations.documents.renderer import Rendered, render
    from evidence.exchange.bundles import Bundled, bundle
    from evidence.exchange.recovery.extracts import Extracted, extract
    from evidence.exchange.recovery.repairs import Repaired, repair
    from evidence.exchange.reproduction.result import Reproduction, reproduce
    from evidence.history.backfill import Backfill
    from evidence.history.bisection import Bisection
    from evidence.history.trends import Trend, trend
    from evidence.importers.builder import Disagreement
    from evidence.importers.imports import import_results
    from evidence.importers.report import Imported
    from evidence.ledger.write.merges import Merged, merge
    from evidence.measurement.cuda import CudaTimer
    from evidence.reports.files import Report, report
    from evidence.runs.candidates import Candidates
    from evidence.runs.comparison import Comparison
    from evidence.runs.handles import Attachment, Limit, Result, Series
    from evidence.runs.measurement import Recording
    from evidence.runs.run import Run
    from evidence.runs.suite import Speedups, Suite
    from evidence.views.commands import Timings
    from evidence.views.diff import Diff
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
    "Backfill",
    "Bisection",
    "Bundled",
    "Candidates",
    "Checked",
    "Claim",
    "Comparison",
    "Constant",
    "CudaTimer",
    "Diff",
    "Disagreement",
    "EvidenceError",
    "Extracted",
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
    "Repaired",
    "Report",
    "Reproduction",
    "Result",
    "Run",
    "Series",
    "Speedups",
    "StorageError",
    "Suite",
    "Timings",
    "Trend",
    "UnreadableError",
    "VerificationError",
    "bisect",
    "bundle",
    "check",
    "diff",
    "extract",
    "freeze",
    "import_results",
    "load_config",
    "merge",
    "qualify",
    "render",
    "repair",
    "report",
    "reproduce",
    "trend",
    "verify",
    "witness",
]

_HOMES = {
    "api.bisection": ("bisect",),
    "api.diff": ("diff",),
    "api.ledger": ("Ledger",),
    "api.qualification": ("Qualification", "qualify"),
    "checks.config": ("load_config",),
    "checks.project": ("Checked", "check"),
    "checks.verification": ("verify",),
    "citations.configs.frozen": ("Frozen", "FrozenKey", "freeze"),
    "citations.documents.renderer": ("Rendered", "render"),
    "exchange.bundles": ("Bundled", "bundle"),
    "exchange.recovery.extracts": ("Extracted", "extract"),
    "exchange.recovery.repairs": ("Repaired", "repair"),
    "exchange.reproduction.result": ("Reproduction", "reproduce"),
    "history.backfill": ("Backfill",),
    "history.bisection": ("Bisection",),
    "history.trends": ("Trend", "trend"),
    "importers.builder": ("Disagreement",),
    "importers.imports": ("import_results",),
    "importers.report": ("Imported",),
    "runs.measurement": ("Recording",),
    "runs.handles": ("Attachment", "Limit", "Result", "Series"),
    "ledger.write.merges": ("Merged", "merge"),
    "runs.comparison": ("Comparison",),
    "measurement.cuda": ("CudaTimer",),
    "runs.suite": ("Speedups", "Suite"),
    "runs.candidates": ("Candidates",),
    "runs.run": ("Run",),
    "views.commands": ("Timings",),
    "reports.files": ("Report", "report"),
    "views.diff": ("Diff",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Names load on first use, so that a program pays only for the parts that it calls."""
        if name not in __all__:
            raise AttributeError(f"module 'evidence' has no attribute {name!r}")
        if name == "witness":
            return import_module("evidence.witness")
        homes = (f"evidence.{module}" for module, names in _HOMES.items() if name in names)
        value = globals()[name] = getattr(import_module(next(homes, "evidence_verify")), name)
        return value

    def __dir__() -> list[str]:
        return __all__
