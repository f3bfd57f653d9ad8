"""Where an audit reads from: a folder, a .zip or an fsspec URL; by itself, or on a Dask cluster."""

import os
from contextlib import ExitStack
from pathlib import Path

from evidence import progress
from evidence.settings import StrPath, is_zip
from evidence_verify.audit import Archive
from evidence_verify.errors import InputError
from evidence_verify.store import POINTER, Store, locate


def examined(where: StrPath, scheduler: str | None = None, scale: float | None = None) -> Archive:
    """Every audit of the producer's starts here."""
    (store, pointer), scale = opened(where), effort() if scale is None else scale
    with ExitStack() as stack:
        show = stack.enter_context(progress.share("auditing"))
        spread = None
        if scheduler:
            from evidence import cluster

            spread = stack.enter_context(cluster.spreading(scheduler, where, scale))
        return Archive(store, pointer, effort=scale, examined=spread, progress=show)


def effort() -> float:
    text = os.environ.get("EVIDENCE_EFFORT") or "1"
    try:
        return float(text)
    except ValueError:
        raise InputError(f"EVIDENCE_EFFORT is a number such as 10, not {text!r}") from None


def is_url(where: StrPath) -> bool:
    return isinstance(where, str) and "://" in where


def opened(where: StrPath) -> tuple[Store, str]:
    """The archive, and the name of the pointer in it."""
    if not is_url(where) and not is_zip(Path(where)):
        return locate(where)
    from evidence import stores

    if not is_url(where):
        return stores.Zipped(where, Path(where)), POINTER
    found = stores.remote(str(where))
    return opened(found) if isinstance(found, Path) else found
