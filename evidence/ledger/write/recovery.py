"""Before a root is cited, signed or handed on, the work of killed writers must be under it."""

import logging
from pathlib import Path

from evidence.ledger.read import access, stores
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.folder import LedgerFolder
from evidence.ledger.write.session import Session
from evidence.system.settings import StrPath, has_unsealed, refuse_scratch
from evidence_verify.format.errors import EvidenceError
from evidence_verify.format.store import POINTER

_log = logging.getLogger("evidence")


def publishable(folder: Path, *, cached: bool = True) -> Reader:
    """A sound archive that is fit to be cited or signed."""
    refuse_scratch(folder)
    if has_unsealed(folder):  # a killed writer's journal may hold a discard
        Session(folder).close({})
    return access.sound(folder, cached=cached)


def seal_orphans(where: StrPath) -> None:
    """In an archive that is about to be copied. It may be a zip, a URL, read-only or damaged."""
    path = Path(where)
    folder = LedgerFolder(path.parent if path.name == POINTER else path)
    if stores.is_url(where) or not folder.has_orphans():
        return
    try:
        Session(folder.path).close({})
    except EvidenceError as error:
        _log.warning("warning: the work of a killed process stays unsealed: %s", error)
