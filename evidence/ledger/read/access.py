"""From a path, a URL or an open ledger to a Reader. Every audit of the producer's starts here."""

import logging
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

from evidence.ledger.read import cores, stores
from evidence.ledger.read.cache import Cache
from evidence.ledger.read.reader import Reader
from evidence.system import progress
from evidence.system.settings import StrPath, has_unsealed, ledger_path
from evidence_verify import Claim, api
from evidence_verify.audit.steps import Archive
from evidence_verify.fast.audit import Proved, Prover, Shortcuts, SoundSeal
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
    return ledger if isinstance(ledger, str) and stores.is_url(ledger) else sealed_path(ledger)


def audited(
    where: StrPath,
    *,
    cached: bool,
    scheduler: str | None = None,
    effort: float | None = None,
    plain: bool = False,
) -> Reader:
    """With every current claim. Whatever is wrong with the archive is among the findings."""
    if plain and scheduler:
        raise InputError("a cluster's workers use the fast path: leave out --plain or --scheduler")
    store, pointer = stores.opened(where)
    if not scheduler:
        found = audit(store, pointer, cached=cached, effort=effort, plain=plain)
        return Reader(*found, cache=Cache.beside(store) if cached else None)
    from evidence.ledger.read import cluster

    with cluster.prover(scheduler, where) as prover:
        return Reader(*audit(store, pointer, cached=False, effort=effort, prover=prover))


def sound(ledger: StrPath | None, *, cached: bool = True) -> Reader:
    """For commands that show or cite claims: an error if the archive's integrity is in doubt."""
    return sound_store(*stores.opened(location(ledger)), cached=cached)


def sound_store(store: Store, pointer: str = POINTER, *, cached: bool = True) -> Reader:
    found = audit(store, pointer, cached=cached, lazy=True)
    reader = Reader(*found, cache=Cache.beside(store) if cached else None)
    if isinstance(reader.store, Folder) and has_unsealed(reader.store.path):
        _log.warning("note: %s also has unsealed work, which is not shown", reader.store.path)
    raise_faults(reader.findings, but="unknown-op")
    for finding in reader.findings:
        _log.warning("%s", finding)
    return reader


def audit(
    store: Store,
    pointer: str = POINTER,
    *,
    cached: bool,
    effort: float | None = None,
    plain: bool = False,
    lazy: bool = False,
    prover: Prover | None = None,
    known: Mapping[bytes, SoundSeal] | None = None,
) -> tuple[Archive, dict[str, Claim]]:
    """The auditor's own audit, with the cache, other cores and a progress bar around it."""
    cache = Cache.beside(store) if cached else None
    shortcuts = Shortcuts(
        prover=prover or partial(cores.prove, store, with_digest=cache is not None),
        recall=cache.recall if cache else lambda root: None,
        known=known or {},
    )
    scale = effort_setting() if effort is None else effort
    with progress.share("auditing") as show:
        found = api.audit(store, pointer, scale, show, None if plain else shortcuts, lazy=lazy)
    if cache and isinstance(archive := found[0], Proved):
        cache.remember(archive.seals, archive.seals.keys() - archive.recalled)
    return found


def effort_setting() -> float:
    text = os.environ.get("EVIDENCE_EFFORT") or "1"
    try:
        return float(text)
    except ValueError:
        raise InputError(f"EVIDENCE_EFFORT is a number such as 10, not {text!r}") from None
