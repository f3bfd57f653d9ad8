"""Benchmark numbers that a stranger can recompute. docs/python.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING

# Type checkers read the imports, and Python reads `_HOMES`. A test holds the two together.
if TYPE_CHECKING:
    from evidence import witness as witness
    from evidence.api.bisection import bisect as bisect
    from evidence.api.diff import diff as diff
    from evidence.api.ledger import Ledger as Ledger
    from evidence.api.qualification import Qualification as Qualification
    from evidence.api.qualification import qualify as qualify
    from evidence.checks.config import load_config as load_config
    from evidence.checks.project import Checked as Checked
    from evidence.checks.project import check as check
    from evidence.checks.verification import verify as verify
    from evidence.citations.configs.frozen import Frozen as Frozen
    from evidence.citations.configs.frozen import FrozenKey as FrozenKey
    from evidence.citations.configs.frozen import freeze as freeze
    from evidence.citations.documents.renderer import Rendered as Rendered
    from evidence.citations.documents.renderer import render as render
    from evidence.exchange.bundles import Bundled as Bundled
    from evidence.exchange.bundles import bundle as bundle
    from evidence.exchange.recovery.extracts import Extracted as Extracted
    from evidence.exchange.recovery.extracts import extract as extract
    from evidence.exchange.recovery.repairs import Repaired as Repaired
    from evidence.exchange.recovery.repairs import repair as repair
    from evidence.exchange.reproduction.result import Reproduction as Reproduction
    from evidence.exchange.reproduction.result import reproduce as reproduce
    from evidence.history.backfill import Backfill as Backfill
    from evidence.history.backfill import Points as Points
    from evidence.history.bisection import Bisection as Bisection
    from evidence.history.trends import Trend as Trend
    from evidence.history.trends import trend as trend
    from evidence.importers.builder import Disagreement as Disagreement
    from evidence.importers.imports import import_results as import_results
    from evidence.importers.report import Imported as Imported
    from evidence.ledger.write.merges import Merged as Merged
    from evidence.ledger.write.merges import merge as merge
    from evidence.measurement.cuda.timer import CudaTimer as CudaTimer
    from evidence.reports.files import Report as Report
    from evidence.reports.files import report as report
    from evidence.runs.candidates import Candidates as Candidates
    from evidence.runs.comparison import Comparison as Comparison
    from evidence.runs.handles import Attachment as Attachment
    from evidence.runs.handles import Limit as Limit
    from evidence.runs.handles import Result as Result
    from evidence.runs.handles import Series as Series
    from evidence.runs.measurement import Recording as Recording
    from evidence.runs.referee import Refereed as Refereed
    from evidence.runs.run import Run as Run
    from evidence.runs.suite import Speedups as Speedups
    from evidence.runs.suite import Suite as Suite
    from evidence.views.commands import Timings as Timings
    from evidence.views.diff import Diff as Diff
    from evidence_verify import Attestation as Attestation
    from evidence_verify import Audit as Audit
    from evidence_verify import Claim as Claim
    from evidence_verify import Constant as Constant
    from evidence_verify import EvidenceError as EvidenceError
    from evidence_verify import Finding as Finding
    from evidence_verify import InputError as InputError
    from evidence_verify import StorageError as StorageError
    from evidence_verify import UnreadableError as UnreadableError
    from evidence_verify import VerificationError as VerificationError

_HOMES = {
    "evidence.api.bisection": ("bisect",),
    "evidence.api.diff": ("diff",),
    "evidence.api.ledger": ("Ledger",),
    "evidence.api.qualification": ("Qualification", "qualify"),
    "evidence.checks.config": ("load_config",),
    "evidence.checks.project": ("Checked", "check"),
    "evidence.checks.verification": ("verify",),
    "evidence.citations.configs.frozen": ("Frozen", "FrozenKey", "freeze"),
    "evidence.citations.documents.renderer": ("Rendered", "render"),
    "evidence.exchange.bundles": ("Bundled", "bundle"),
    "evidence.exchange.recovery.extracts": ("Extracted", "extract"),
    "evidence.exchange.recovery.repairs": ("Repaired", "repair"),
    "evidence.exchange.reproduction.result": ("Reproduction", "reproduce"),
    "evidence.history.backfill": ("Backfill", "Points"),
    "evidence.history.bisection": ("Bisection",),
    "evidence.history.trends": ("Trend", "trend"),
    "evidence.importers.builder": ("Disagreement",),
    "evidence.importers.imports": ("import_results",),
    "evidence.importers.report": ("Imported",),
    "evidence.ledger.write.merges": ("Merged", "merge"),
    "evidence.measurement.cuda.timer": ("CudaTimer",),
    "evidence.reports.files": ("Report", "report"),
    "evidence.runs.candidates": ("Candidates",),
    "evidence.runs.comparison": ("Comparison",),
    "evidence.runs.handles": ("Attachment", "Limit", "Result", "Series"),
    "evidence.runs.measurement": ("Recording",),
    "evidence.runs.referee": ("Refereed",),
    "evidence.runs.run": ("Run",),
    "evidence.runs.suite": ("Speedups", "Suite"),
    "evidence.views.commands": ("Timings",),
    "evidence.views.diff": ("Diff",),
    "evidence_verify": (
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
    ),
}

if not TYPE_CHECKING:
    _HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
    __all__ = sorted([*_HOME_OF, "witness"])

    def __getattr__(name: str) -> object:
        """Names load on first use, so that a program pays only for the parts that it calls."""
        if name not in __all__:
            raise AttributeError(f"module 'evidence' has no attribute {name!r}")
        if name == "witness":
            return import_module("evidence.witness")
        value = globals()[name] = getattr(import_module(_HOME_OF[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
