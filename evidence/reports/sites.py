"""A folder for a web server: a page, and beside it the whole archive that the page audits."""

import shutil
from pathlib import Path

from evidence.ledger.read.reader import Reader
from evidence.reports.enclosures import pointer
from evidence.system import durable
from evidence_verify.format.errors import InputError, UnreadableError
from evidence_verify.format.store import POINTER, Folder, storage_errors

_PAGE = "index.html"
_LISTING = "evidence-files.txt"  # of the archive, since a web server lists no folder


def write(site: Path, reader: Reader, page: str) -> Path:
    """Returns the page's path. What an earlier site had, and this archive has not, is removed."""
    paths = reader.every_file()
    with storage_errors("write", site):
        earlier = _earlier_files(site, reader)
        durable.write(site / _LISTING, _lines(sorted({*earlier, *paths})))  # in case it is killed
        copied = [path for path in paths if _copy(reader, path, site / path)]
        if reader.head:
            durable.write(site / POINTER, [pointer(reader.head)])
        for stale in earlier - set(copied):
            (site / stale).unlink()
        durable.write(site / _LISTING, _lines(copied))
        # Git must not convert line ends, and GitHub Pages must serve the files as they are.
        for name, text in ((".gitattributes", b"* -text\n"), (".nojekyll", b"")):
            if not (site / name).exists():
                durable.write(site / name, [text])
    durable.write(site / _PAGE, [page.encode()])
    return site / _PAGE


def _earlier_files(site: Path, reader: Reader) -> set[str]:
    remedy = "give --site another folder"
    if isinstance(reader.store, Folder) and site.resolve().is_relative_to(
        reader.store.path.resolve()
    ):
        raise InputError(f"{site} is in the ledger itself: {remedy}")
    if (site / ".work").exists():
        raise InputError(f"{site} has been recorded in, so it is a ledger: {remedy}")
    if not (site / _LISTING).is_file():
        if taken := [name for name in (_PAGE, POINTER, "seals") if (site / name).exists()]:
            raise InputError(f"{site / taken[0]} is not from an earlier site: {remedy}")
        return set()
    folders = ("seals", "blobs", "signatures")
    present = {f.relative_to(site).as_posix() for x in folders for f in site.glob(f"{x}/*/*")}
    return present.intersection((site / _LISTING).read_text("utf-8", "replace").splitlines())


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
