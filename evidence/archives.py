"""Where an audit reads from: a folder, a .zip or an fsspec URL; by itself, or on a Dask cluster."""

import os
import posixpath
import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from evidence import extras, progress
from evidence.settings import StrPath
from evidence_verify.audit import Archive
from evidence_verify.errors import EvidenceError, InputError, StorageError, UnreadableError
from evidence_verify.limits import MIB
from evidence_verify.store import POINTER, Store, locate, signature_folder

ZIP_RATIO = 200  # how many times its own size a zip may unpack to, past the first GiB
_SEAL = re.compile(r"seals/../([0-9a-f]{64})\.cbor")


def examined(where: StrPath, scheduler: str | None = None) -> Archive:
    """Every audit of the producer's starts here."""
    store, pointer = opened(where)
    with ExitStack() as stack:
        show = stack.enter_context(progress.share("auditing"))
        spread = None
        if scheduler:
            from evidence import cluster

            spread = stack.enter_context(cluster.spreading(scheduler, where, effort()))
        return Archive(store, pointer, effort=effort(), examined=spread, progress=show)


def effort() -> float:
    text = os.environ.get("EVIDENCE_EFFORT", "").strip() or "1"
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise InputError(f"EVIDENCE_EFFORT is a number such as 10, not {text!r}")
    return float(text)


def is_url(where: StrPath) -> bool:
    return isinstance(where, str) and "://" in where


def opened(where: StrPath) -> tuple[Store, str]:
    """The archive, and the name of the pointer in it."""
    if is_url(where):
        return _remote(str(where))
    if Path(where).suffix == ".zip" and Path(where).is_file():
        with _reading(where):
            return _Zipped(where, zipfile.ZipFile(where)), POINTER
    return locate(where)


@contextmanager
def _reading(what: object) -> Iterator[None]:
    """Each backend has errors of its own. None of them says anything against the evidence."""
    try:
        yield
    except EvidenceError:
        raise
    except Exception as error:
        raise StorageError(f"cannot read {what}: {error or type(error).__name__}") from error


class _Listed(ABC):
    def __init__(self, name: object, files: set[str]) -> None:
        self._name, self._files = name, files

    @abstractmethod
    def _open(self, path: str) -> Any:
        """None if the file is known to be absent."""

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        with _reading(f"{path} in {self._name}"), self._open(path) or nullcontext() as stream:
            yield stream

    def seals(self) -> Iterator[bytes]:
        return (bytes.fromhex(m[1]) for m in map(_SEAL.fullmatch, sorted(self._files)) if m)

    def signatures(self, root: bytes) -> Iterator[str]:
        folder = signature_folder(root)
        return (
            f for f in sorted(self._files) if posixpath.dirname(f) == folder and f.endswith(".sig")
        )


class _Zipped(_Listed):
    def __init__(self, name: object, archive: zipfile.ZipFile) -> None:
        self._zip, members = archive, archive.infolist()
        packed = sum(member.compress_size for member in members)
        if sum(member.file_size for member in members) > max(1024 * MIB, ZIP_RATIO * packed):
            raise UnreadableError(
                f"{name} would unpack to over {ZIP_RATIO} times its size", "too-large"
            )
        names = [member.filename for member in members]
        tops = [
            n.removesuffix(POINTER)
            for n in names
            if posixpath.basename(n) == POINTER and ".work/" not in n
        ]
        if len(tops) != 1 or len(set(names)) < len(names):
            raise StorageError(
                f"{name} must hold one {POINTER}, and no name twice; it has {len(tops)}"
            )
        (self._top,) = tops
        inside = {n.removeprefix(self._top) for n in names if n.startswith(self._top)}
        super().__init__(name, inside)

    def _open(self, path: str) -> Any:
        return self._zip.open(self._top + path) if path in self._files else None


class _Remote(_Listed):
    def __init__(self, name: str, system: Any, top: str) -> None:
        self._system, self._top = system, f"{top.rstrip('/')}/" if top else ""
        with _reading(name):
            system.invalidate_cache()
            found = system.find(self._top)
        super().__init__(name, {posixpath.relpath(file, top or ".") for file in found})

    def _open(self, path: str) -> Any:
        # A listing can be out of date or silently short, and a failed `open` may claim that there
        # is no such file. So only a direct answer counts as absence.
        if path not in self._files:
            try:
                self._system.cat_file(self._top + path, 0, 1)
            except FileNotFoundError:
                return None
        return self._system.open(self._top + path, "rb", block_size=MIB)

    def lists(self, path: str) -> bool:
        return path in self._files


def _remote(url: str) -> tuple[Store, str]:
    name = re.sub(r"//[^/@]*@|\?.*", lambda match: "//" * (match[0][0] == "/"), url)  # no secrets
    fsspec = extras.library("fsspec")
    with _reading(name):
        system, path = fsspec.core.url_to_fs(url)
        if "file" in system.protocol:  # fsspec would follow links
            return opened(Path(path))
        if path.endswith(".zip"):
            return _Zipped(name, zipfile.ZipFile(system.open(path, "rb"))), POINTER
    top, pointer = posixpath.split(path) if path.endswith(".json") else (path, POINTER)
    store = _Remote(name, system, top)
    if not store.lists(pointer):  # without a listing, stray seals could not be seen
        raise StorageError(f"there is no ledger here: {name} lists no {pointer}")
    return store, pointer
