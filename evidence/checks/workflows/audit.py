"""The part of `verify` and `check` that concerns workflows."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evidence.checks.workflows import numbers
from evidence.ledger.read.reader import Reader
from evidence.system.settings import StrPath
from evidence.system.workflows import WorkflowRun
from evidence_verify import Audit
from evidence_verify.format import files
from evidence_verify.format.errors import InputError

if TYPE_CHECKING:
    from evidence.checks.workflows.signed import Demand


def demand(signed_by: str | None, sigstore_root: StrPath | None) -> "Demand | None":
    """An empty name is refused, since it is what an unset variable gives."""
    if signed_by is None:
        if sigstore_root is not None:
            raise InputError("--sigstore-root needs --signed-by")
        return None
    from evidence.checks.workflows.signed import Demand  # which is slow to load

    return Demand(signed_by, sigstore_root)


def judged(reader: Reader, audit: Audit, wanted: "Demand | None") -> Audit:
    """Where a signer is demanded, only a seal that it signed can fill a gap among the runs."""
    if reader.head is None:
        return audit
    runs = {}
    for root in reader.roots if reader.sound else ():
        if run := WorkflowRun.of_meta(files.read_root(reader.store, root).meta):
            runs[root] = run
    if wanted:
        return wanted.judged(reader, audit, runs)
    return replace(audit, findings=(*audit.findings, *numbers.findings(runs.values())))
