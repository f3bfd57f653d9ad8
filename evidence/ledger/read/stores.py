"""Where an archive's bytes come from: a folder, a .zip, a site or an fsspec URL."""

import posixpath
import re
import shutil
import tempfile
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from http import HTTPStatus
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import quote, unquote, urlsplit

from evidence.system import extras
from evidence.system.lifetime import release_with
from evidence.system.limits import ZIP_RATIO
from evidence.system.settings import StrPath, has_unsealed, is_zip, scratch_path
from evidence_verify.format.errors import EvidenceError, StorageError, UnreadableError
from evidence_verify.format.limits import MIB, SEAL_BYTES
from evidence_verify.format.store import (
    POINTER,
    SIGNATURES,
    Files,
    Folder,
    Store,
    locate,
    seal_path,
    signature_folder,
)

if TYPE_CHECKING:
    from evidence.system.web import Server

SITE_PAGE = "index.html"
SITE_LISTING = "evidence-files.txt"  # of a site's archive, since a web server lists no folder
IN_TRANSIT = "?"  # in that listing, before a file that an update is adding or removing

_SCRATCH = scratch_path(Path("/")).as_posix() + f"/{POINTER}"
_SEAL = re.compile(r"seals/([0-9a-f]{2})/(\1[0-9a-f]{62})\.cbor")


def is_url(where: StrPath) -> bool:
    return isinstance(where, str) and "://" in where


def opened(where: StrPath) -> tuple[Store, str]:
    """The archive, and the name of the pointer in it."""
    if is_url(where):
        return _at_url(str(where))
    if is_zip(path := Path(where)):
        return Zipped(where, path), POINTER
    refuse_unsealed_start(path.parent if path.name == POINTER else path)
    folder, pointer = locate(where)
    return _SiteFolder(folder.path) if (folder.path / SITE_LISTING).is_file() else folder, pointer


def refuse_unsealed_start(folder: Path) -> None:
    """Such a folder has no root.json yet, and must not be taken for one without a ledger."""
    if has_unsealed(folder) and not (folder / POINTER).exists():
        raise StorageError(
            f"the first run in {folder} is not sealed yet: wait for it to end, or if it was "
            "killed, save its work with `evidence merge`"
        )


def pieces(store: Files, path: str) -> Iterator[bytes]:
    """The content of a file that is known to be there."""
    with store.open(path) as stream:
        if stream is None:
            raise StorageError(f"{path} was removed while it was being copied: try again")
        yield from iter(partial(stream.read, MIB), b"")


@contextmanager
def _reading(what: object) -> Iterator[None]:
    """Each backend has errors of its own. None of them says anything against the evidence."""
    try:
        yield
    except EvidenceError:
        raise
    except Exception as error:
        why = f"status {status}" if (status := getattr(error, "status", None)) else repr(error)
        raise StorageError(f"cannot read {what}: {_without_secrets(why)}") from error


def _without_secrets(text: str) -> str:
    return re.sub(r"(?<=//)[^/@]*@|\?[^\s'\"]*", "", text)


def _site_listing(site: Files) -> list[str]:
    with site.open(SITE_LISTING) as stream:
        return stream.read(SEAL_BYTES).decode(errors="replace").splitlines() if stream else []


class _SiteFolder(Folder):
    """A seal that an unfinished update was adding or removing is no stray, as on the web."""

    def seals(self) -> Iterator[bytes]:
        lines = set(_site_listing(self))
        return (root for root in super().seals() if IN_TRANSIT + seal_path(root) not in lines)


class Listed:
    """A store that has a list of the paths of its `files`: a zip, a URL or a commit."""

    files: Collection[str]

    def seals(self) -> Iterator[bytes]:
        return (bytes.fromhex(m[2]) for m in map(_SEAL.fullmatch, sorted(self.files)) if m)

    def signatures(self, root: bytes) -> Iterator[str]:
        return iter(self._signatures.get(signature_folder(root), ()))

    @cached_property
    def _signatures(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in sorted(file for file in self.files if file.endswith(SIGNATURES)):
            found.setdefault(posixpath.dirname(file), []).append(file)
        return found


class _Fetched(Listed, ABC):
    """Each file is fetched once, into a temporary folder."""

    def __init__(self, name: object) -> None:
        self._name, self.files = name, set[str]()
        self._folder, self._copies = Path(tempfile.mkdtemp()), dict[str, Path | None]()
        release_with(self, partial(shutil.rmtree, self._folder, ignore_errors=True))

    @abstractmethod
    def _fetch(self, path: str, copy: Path) -> bool:
        """False if the file is known to be absent."""

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        with _reading(f"{path} in {self._name}"):
            if path not in self._copies:
                target = self._folder / str(len(self._copies))
                self._copies[path] = target if self._fetch(path, target) else None
            stream = copy.open("rb") if (copy := self._copies[path]) else None
        with stream or nullcontext():
            yield stream


class Zipped(_Fetched):
    """A file beside the ledger opens as "../PATH"."""

    def __init__(self, name: object, file: Path) -> None:
        super().__init__(name)
        with _reading(name):
            self._zip = zipfile.ZipFile(file)
        release_with(self, self._zip.close)
        listed = self._zip.infolist()
        packed = sum(member.compress_size for member in listed)
        if sum(member.file_size for member in listed) > max(1024 * MIB, ZIP_RATIO * packed):
            why = f"{name} would unpack to over {ZIP_RATIO} times its size"
            raise UnreadableError(why, "too-large")
        members = {member.filename.replace("\\", "/"): member for member in listed}
        tops = [
            path.removesuffix(POINTER)
            for path in members
            if posixpath.basename(path) == POINTER and not f"/{path}".endswith(_SCRATCH)
        ]
        if len(tops) != 1 or len(members) < len(listed):
            why = f"{name} must hold one {POINTER}, and no name twice; it has {len(tops)}"
            raise StorageError(why)
        (top,) = tops
        self._members = {p.removeprefix(top): m for p, m in members.items() if p.startswith(top)}
        self.files = set(self._members)
        # By their paths from the folder that holds the ledger's, as a bundle names them.
        outer = posixpath.join(posixpath.dirname(top.rstrip("/")), "")
        around = {
            (p.removeprefix(outer) if p.startswith(outer) else f"../{p}"): member
            for p, member in members.items()
            if not p.endswith("/") or member.file_size
        }
        self.everything = around.keys()
        self._members |= {f"../{path}": member for path, member in around.items()}

    def close(self) -> None:
        """Until then, Windows lets nobody replace or remove the file."""
        self._zip.close()

    def _fetch(self, path: str, copy: Path) -> bool:
        if (member := self._members.get(path)) is None:
            return False
        # zipfile unpacks the others without a bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise StorageError(f"{self._name} is compressed other than by deflate: unpack it first")
        with self._zip.open(member) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target, MIB)
        return True


class _Remote(_Fetched):
    def __init__(self, name: str, system: Any, top: str, pointer: str) -> None:
        super().__init__(name)
        self._system, self._top = system, f"{top.rstrip('/')}/" if top else ""
        self._pointer = pointer
        system.invalidate_cache()
        with self.open(pointer) as stream:  # first, so that the listing has all that it reaches
            if stream is None:
                raise StorageError(f"there is no ledger here: {name} has no {pointer}")
        with _reading(f"the listing of {name}"):
            strict = {"on_error": "raise"} if "http" in system.protocol else {}  # it skips folders
            found = system.find(self._top, **strict)
        self.files = {posixpath.relpath(file, top or ".") for file in found}

    def _fetch(self, path: str, copy: Path) -> bool:
        callback = extras.load("fsspec").Callback(hooks={"limit": _within_limit})
        options = {} if path.startswith("blobs/") else {"callback": callback}
        try:
            self._system.get_file(self._top + path, str(copy), **options)
        except FileNotFoundError:
            if path in self.files:
                raise
            return False
        if path not in self.files and path != self._pointer:  # it could hide a stray seal too
            raise StorageError(f"the listing of {self._name} leaves out {path}, which is there")
        return True


class _Site(_Fetched):
    """A folder on a web server. If it `is_listed`, it is one that `report --site` wrote."""

    def __init__(self, name: str, server: "Server", top: str, pointer: str) -> None:
        super().__init__(name)
        self._server, self._top, self._known = server, top, {pointer, SITE_LISTING}
        with self.open(pointer) as stream:  # first, so that the listing has all that it reaches
            if stream is None:
                raise StorageError(f"there is no ledger here: {name} has no {pointer}")
        lines = _site_listing(self)
        self.files = {line for line in lines if not line.startswith(IN_TRANSIT)}
        self._known |= {line.removeprefix(IN_TRANSIT) for line in lines}
        # Some servers answer with a page of their own for a file that they lack.
        self.is_listed = any(_SEAL.fullmatch(path) for path in self._known)

    def _fetch(self, path: str, copy: Path) -> bool:
        most = None if path.startswith("blobs/") else SEAL_BYTES
        status = self._server.download(posixpath.join(self._top, quote(path)), copy, most)
        if status == HTTPStatus.OK:
            if path not in self._known:  # it could hide a stray seal too
                raise StorageError(f"the listing of {self._name} leaves out {path}, which is there")
            return True
        if path == SITE_LISTING and status == HTTPStatus.FORBIDDEN:  # as S3 says "not found"
            return False
        if status != HTTPStatus.NOT_FOUND or path in self.files:
            raise StorageError(f"cannot read {path} in {self._name}: status {status}")
        return False


def _within_limit(size: int | None, done: int) -> None:
    if max(size or 0, done) > SEAL_BYTES:
        raise OSError(f"only a blob may have over {SEAL_BYTES} bytes")


def _on_the_web(url: str, name: str) -> tuple[Store, str] | None:
    """None for a folder that only the server could list."""
    from evidence.system.web import Server  # urllib3 would slow the start of every command

    with _reading(name):
        server, path = Server(url), urlsplit(url).path or "/"
        if path.lower().endswith(".zip"):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                if (status := server.download(path, copy := Path(folder, "zip"))) != HTTPStatus.OK:
                    raise StorageError(f"cannot read {name}: status {status}")
                return Zipped(name, copy), POINTER  # which keeps it open
    top, last = posixpath.split(path)
    pointer = unquote(last) if last.endswith(".json") else POINTER
    site = _Site(name, server, top if last in (SITE_PAGE, quote(pointer)) else path, pointer)
    return (site, pointer) if site.is_listed else None


def _at_url(url: str) -> tuple[Store, str]:
    name = _without_secrets(url)
    if url.lower().startswith(("http://", "https://")):
        if found := _on_the_web(url, name):
            return found
        if not find_spec("fsspec"):
            raise StorageError(
                f"{name} has no {SITE_LISTING}, so its files cannot be listed: publish it with "
                "`evidence report --site` or as a zip. If the server lists folders, installing "
                "evidence with its fsspec extra, and aiohttp, will do"
            )
    fsspec = extras.load("fsspec")
    with _reading(name):
        system, path = fsspec.core.url_to_fs(url)
        if "file" in system.protocol:  # fsspec would follow links
            return opened(Path(path))
        if (urlsplit(path).path if "://" in path else path).lower().endswith(".zip"):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                system.get_file(path, copy := f"{folder}/zip")
                return Zipped(name, Path(copy)), POINTER  # which keeps it open
        top, pointer = posixpath.split(path) if path.endswith(".json") else (path, POINTER)
        return _Remote(name, system, top, pointer), pointer
