"""The only module of the core that touches files. It never writes."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from evidence_verify.format.errors import REPAIR, StorageError, UnreadableError, advised

POINTER = "root.json"
SSH, SIGSTORE = SIGNATURES = (".sig", ".sigstore.json")  # how the names of signatures end
_START = (
    "`pytest --evidence`, `evidence run --name NAME` or `evidence import` starts one, and --ledger "
    "names another"
)
_SEAL_NAME = re.compile(r"[0-9a-f]{64}\.cbor")


def seal_path(root: bytes) -> str:
    return f"seals/{root.hex()[:2]}/{root.hex()}.cbor"


def blob_path(blob: bytes) -> str:
    return f"blobs/{blob.hex()[:2]}/{blob.hex()}"


def signature_folder(root: bytes) -> str:
    return f"signatures/{root.hex()}"


class Files(Protocol):
    """Where an archive's bytes come from. A failed read raises StorageError."""

    def open(self, path: str) -> AbstractContextManager[BinaryIO | None]:
        """The file at `path` within the archive, or None if there is no such file."""


class Store(Files, Protocol):
    def seals(self) -> Iterator[bytes]:
        """The root id of every seal file present, reachable or not."""

    def signatures(self, root: bytes) -> Iterator[str]:
        """The path of every signature in a root's folder."""


class Folder:
    """An archive on a local disk."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        file = os.path.join(self.path, path)  # a long history opens too many files for pathlib
        with storage_errors("read", file):
            try:
                mode = os.lstat(file).st_mode
            except (FileNotFoundError, NotADirectoryError):
                mode = None
            if any(os.path.islink(file.rsplit("/", up)[0]) for up in range(1, path.count("/") + 1)):
                raise UnreadableError("a folder above this is a link: not read", "not-a-file")
            if mode is None:
                yield None
            elif stat.S_ISREG(mode):
                with open(file, "rb") as stream:
                    yield stream
            else:
                raise UnreadableError("this is a link or special file: not read", "not-a-file")

    def seals(self) -> Iterator[bytes]:
        with storage_errors("list", self.path / "seals"):
            for folder in sorted(self.path.glob("seals/??/")):
                names = filter(_SEAL_NAME.fullmatch, sorted(os.listdir(folder)))
                yield from (bytes.fromhex(n[:64]) for n in names if n.startswith(folder.name))

    def signatures(self, root: bytes) -> Iterator[str]:
        with storage_errors("list", folder := self.path / signature_folder(root)):
            for file in sorted(folder.glob("*")):
                if file.name.endswith(SIGNATURES):
                    yield f"{signature_folder(root)}/{file.name}"


def read_file(path: str | os.PathLike[str], limit: int) -> bytes:
    """A file that the user named, from outside the archive."""
    with storage_errors("read", path), open(path, "rb") as stream:
        data = stream.read(limit + 1)
    if len(data) > limit:
        raise UnreadableError(f"{path} is past the limit of {limit} bytes", "too-large")
    return data


def locate(path: str | os.PathLike[str]) -> tuple[Folder, str]:
    """The archive, and the name of the pointer in it, for a root.json or a ledger's folder."""
    file = Path(path)
    with storage_errors("read", file):
        if file.is_dir():
            file /= POINTER
        if not file.exists():
            remedy = REPAIR if file.name == POINTER and file.with_name("seals").is_dir() else ""
            error = StorageError(f"there is no ledger here: {file} does not exist{remedy}")
            raise advised(error, None if remedy else _START)
    return Folder(file.parent), file.name


@contextmanager
def storage_errors(action: str, path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot {action} {path}: {error.strerror or error}") from error
