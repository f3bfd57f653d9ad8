"""From a path, a URL or an open ledger to a Reader. Every audit of the producer's starts here."""

import logging
import os
from pathlib import Path
from typing import Protocol, runtime_checkable

from evidence.archive import sources
from evidence.archive.reader import Reader
from evidence.system import progress
from evidence.system.settings import StrPath, has_unsealed, ledger_path
from evidence_verify import Claim
from evidence_verify.audit import steps
from evidence_verify.audit.effort import Effort
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER, Folder, Store
from evidence_verify.report.results import raise_faults

_log = logging.getLogger("evidence")


@runtime_checkable
class OpenLedger(Protocol):
    """As much of a Ledger as its readers need."""

    @property
    def path(self) -> Path: ...

    @property
    def closed(self) -> bool: ...

    def seal(self) -> str: ...


def sealed_path(ledger: OpenLedger | StrPath | None) -> Path:
    """Where a ledger is. One that is open is sealed first, so that all of it is read."""
    if not isinstance(ledger, OpenLedger):
        return ledger_path(ledger)
    if not ledger.closed:
        ledger.seal()
    return ledger.path


def location(ledger: OpenLedger | StrPath | None) -> StrPath:
    """As `sealed_path`, for those that can read from a URL too."""
    return ledger if isinstance(ledger, str) and sources.is_url(ledger) else sealed_path(ledger)


def audited(where: StrPath, scheduler: str | None = None, effort: float | None = None) -> Reader:
    """Whatever is wrong with the archive is among the Reader's findings."""
    return Reader(*examine(*sources.opened(where), effort=effort))


def sound(ledger: StrPath | None) -> Reader:
    """For commands that show or cite claims: an error if the archive's integrity is in doubt."""
    reader = audited(location(ledger))
    if isinstance(reader.store, Folder) and has_unsealed(reader.store.path):
        _log.warning("note: %s also has unsealed work, which is not shown", reader.store.path)
    raise_faults(reader.findings, but="unknown-op")
    for finding in reader.findings:
        _log.warning("%s", finding)
    return reader


def examine(
    store: Store, pointer: str = POINTER, *, effort: float | None = None
) -> tuple[steps.Archive, dict[str, Claim] | None]:
    with progress.share("auditing") as show:
        return steps.audit(store, pointer, Effort(_effort() if effort is None else effort), show)


def _effort() -> float:
    text = os.environ.get("EVIDENCE_EFFORT") or "1"
    try:
        return float(text)
    except ValueError:
        raise InputError(f"EVIDENCE_EFFORT is a number such as 10, not {text!r}") from None
