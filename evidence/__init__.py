"""Benchmark numbers that a stranger can recompute. docs/python.md describes this API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evidence import witness
    from evidence.api import Ledger
    from evidence.citing.configs.freezing import Frozen, FrozenKey, freeze
    from evidence.citing.documents.rendering import Rendered, render
    from evidence.history.trends import Trend, trend
    from evidence.importers.building import Disagreement
    from evidence.importers.recording import Imported, import_results
    from evidence.ledger.handles import Attachment, Limit, Recording, Result, Series
    from evidence.measuring.comparison import Comparison
    from evidence.measuring.cuda import CudaTimer
    from evidence.publishing.bundling import Bundled, bundle
    from evidence.publishing.loading import load_config
    from evidence.publishing.merging import Merged, merge
    from evidence.publishing.reporting import Report, report
    from evidence.publishing.verifying import verify
    from evidence.qualifying.qualification import Qualification, qualify
    from evidence.recovering.extracting import Extracted, extract
    from evidence.recovering.repairing import Repaired, repair
    from evidence.reproducing.reproduction import Reproduction, reproduce
    from evidence.suites.cases import Speedups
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
    "Bundled",
    "Claim",
    "Comparison",
    "Constant",
    "CudaTimer",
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
    "Series",
    "Speedups",
    "StorageError",
    "Trend",
    "UnreadableError",
    "VerificationError",
    "bundle",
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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Names load on first use, so that a program pays only for the parts that it calls."""
        match name:
            case "witness":
                import evidence.witness

                return evidence.witness
            case "Ledger":
                from evidence import api as home
            case "verify":
                from evidence.publishing import verifying as home
            case "Attachment" | "Limit" | "Recording" | "Result" | "Series":
                from evidence.ledger import handles as home
            case "Comparison":
                from evidence.measuring import comparison as home
            case "Speedups":
                from evidence.suites import cases as home
            case "CudaTimer":
                from evidence.measuring import cuda as home
            case "Disagreement" | "Imported" | "import_results":
                from evidence.importers import recording as home
            case "Frozen" | "FrozenKey" | "freeze":
                from evidence.citing.configs import freezing as home
            case "Rendered" | "render":
                from evidence.citing.documents import rendering as home
            case "Trend" | "trend":
                from evidence.history import trends as home
            case "load_config":
                from evidence.publishing import loading as home
            case "Bundled" | "bundle":
                from evidence.publishing import bundling as home
            case "Reproduction" | "reproduce":
                from evidence.reproducing import reproduction as home
            case "Merged" | "merge":
                from evidence.publishing import merging as home
            case "Report" | "report":
                from evidence.publishing import reporting as home
            case "Qualification" | "qualify":
                from evidence.qualifying import qualification as home
            case "Extracted" | "extract":
                from evidence.recovering import extracting as home
            case "Repaired" | "repair":
                from evidence.recovering import repairing as home
            case _ if name in __all__:
                import evidence_verify as home
            case _:
                raise AttributeError(f"module 'evidence' has no attribute {name!r}")
        value = globals()[name] = getattr(home, name)
        return value

    def __dir__() -> list[str]:
        return __all__
