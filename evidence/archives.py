"""Where an audit reads from: a folder, a .zip or an fsspec URL; by itself, or on a Dask cluster."""

import os
import posixpath
import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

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
    text = os.environ.get("EVIDENCE_EFFORT") or "1"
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
    """A file is absent only if a listing that succeeded says so."""

    def __init__(self, name: object) -> None:
        self._name, self._fresh = name, False
        with _reading(name):
            self._files = self._list()

    @abstractmethod
    def _list(self) -> set[str]: ...

    @abstractmethod
    def _open(self, path: str) -> Any: ...

    def _relisted(self) -> set[str]:
        """Once, since a writer may have added files between the listing and root.json."""
        again, self._fresh = not self._fresh, True
        return self._list() if again else self._files

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        with _reading(f"{path} in {self._name}"):
            if path not in self._files:
                self._files = self._relisted()
            if path not in self._files:
                yield None
                return
            with self._open(path) as stream:
                yield cast(BinaryIO, stream)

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
        super().__init__(name)

    def _list(self) -> set[str]:
        return {n.removeprefix(self._top) for n in self._zip.namelist() if n.startswith(self._top)}

    def _open(self, path: str) -> Any:
        return self._zip.open(self._top + path)


class _Remote(_Listed):
    def __init__(self, name: str, system: Any, top: str) -> None:
        self._system, self._top = system, top.rstrip("/")
        super().__init__(name)

    def _list(self) -> set[str]:
        self._system.invalidate_cache()
        return {posixpath.relpath(file, self._top or "/") for file in self._system.find(self._top)}

    def _open(self, path: str) -> Any:
        return self._system.open(
            f"{self._top}/{path}".removeprefix("/" * (not self._top)), "rb", block_size=MIB
        )


def _remote(url: str) -> tuple[Store, str]:
    name = re.sub(r"//[^/@]*@|\?.*", lambda match: "//" * (match[0][0] == "/"), url)  # no secrets
    fsspec = extras.library("fsspec")
    with _reading(name):
        system, path = fsspec.core.url_to_fs(url)
        if path.endswith(".zip"):
            return _Zipped(name, zipfile.ZipFile(system.open(path, "rb"))), POINTER
    top, pointer = posixpath.split(path) if path.endswith(".json") else (path, POINTER)
    store = _Remote(name, system, top)
    with store.open(pointer) as stream:
        if stream is None:
            raise StorageError(f"there is no ledger here: {name} lists no {pointer}")
    return store, pointer
