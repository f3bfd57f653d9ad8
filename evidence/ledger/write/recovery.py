"""Before a root is cited or signed, the work that killed writers left behind must be under it."""

from pathlib import Path

from evidence.ledger.read import access
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.session import Session
from evidence.system.settings import has_unsealed, refuse_scratch


def publishable(folder: Path, *, cached: bool = True) -> Reader:
    """A sound archive that is fit to be cited or signed."""
    refuse_scratch(folder)
    if has_unsealed(folder):  # a killed writer's journal may hold a discard
        Session(folder).close({})
    return access.sound(folder, cached=cached)
