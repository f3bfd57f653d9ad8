"""Where an archive's bytes come from: a folder, a .zip or an fsspec URL."""

from pathlib import Path

from evidence.system.settings import StrPath, is_zip
from evidence_verify.format.store import POINTER, Store, locate


def is_url(where: StrPath) -> bool:
    return isinstance(where, str) and "://" in where


def opened(where: StrPath) -> tuple[Store, str]:
    """The archive, and the name of the pointer in it."""
    if not is_url(where) and not is_zip(Path(where)):
        return locate(where)
    from evidence.ledger.read import stores

    if not is_url(where):
        return stores.Zipped(where, Path(where)), POINTER
    found = stores.remote(str(where))
    return opened(found) if isinstance(found, Path) else found
