"""A folder for a web server: a page, and beside it the whole archive that the page audits."""

import shutil
from pathlib import Path

from evidence.archive.reader import Reader
from evidence.output.pages.enclosures import pointer
from evidence.system import durable
from evidence_verify.format.errors import InputError, UnreadableError
from evidence_verify.format.store import POINTER, Folder, storage_errors

ARCHIVE = "ledger"
_LISTING = "files.txt"  # in the archive, since a web server lists no folder


def write(site: Path, reader: Reader, page: str) -> Path:
    """Returns the page's path. What an earlier site had, and this archive has not, is removed."""
    copy, paths = site / ARCHIVE, reader.every_file()
    with storage_errors("write", copy):
        earlier = _earlier_files(copy, reader)
        durable.write(copy / _LISTING, _lines(sorted({*earlier, *paths})))  # in case it is killed
        copied = [path for path in paths if _copy(reader, path, copy / path)]
        if reader.head:
            durable.write(copy / POINTER, [pointer(reader.head)])
        for stale in earlier - set(copied):
            (copy / stale).unlink()
        durable.write(copy / _LISTING, _lines(copied))
    durable.write(copy / ".gitattributes", [b"* -text\n"])  # if the site is kept in git
    durable.write(site / ".nojekyll", [])  # GitHub Pages then serves the files as they are
    durable.write(site / "index.html", [page.encode()])
    return site / "index.html"


def _earlier_files(copy: Path, reader: Reader) -> set[str]:
    if isinstance(reader.store, Folder):
        ledger, target = reader.store.path.resolve(), copy.resolve()
        if target.is_relative_to(ledger) or ledger.is_relative_to(target):
            raise InputError(f"{copy} would overlap the ledger itself: give --site another folder")
    if not copy.exists() or not any(copy.iterdir()):
        return set()
    if not (copy / _LISTING).is_file() or (copy / ".work").exists():
        raise InputError(f"{copy} is not from an earlier site: give --site another folder")
    present = {file.relative_to(copy).as_posix() for file in copy.glob("*/*/*")}
    return present.intersection((copy / _LISTING).read_text("utf-8", "replace").splitlines())


def _copy(reader: Reader, path: str, target: Path) -> bool:
    """False for a file that is absent or a link. The audit has reported it."""
    try:
        with reader.store.open(path) as source:
            if source:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as stream:
                    shutil.copyfileobj(source, stream)
            return bool(source)
    except UnreadableError as error:
        if error.code != "not-a-file":
            raise
        return False


def _lines(paths: list[str]) -> list[bytes]:
    return [f"{path}\n".encode() for path in paths]
