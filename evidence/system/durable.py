"""Writes that a failure, a kill or a power cut leaves either whole or absent."""

import errno
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from evidence.system.hosts import HOST
from evidence_verify.format.store import storage_errors

_DRAFTS = ".evidence-drafts-"
_ABANDONED_SECONDS = 24 * 3600
_DESCRIPTORS = ("/dev", "/dev/fd", "/proc/self/fd")  # what is in these may lead to an open file


class _Draft(NamedTuple):
    file: Path
    target: Path
    replaces: bool


def write(path: Path, pieces: Iterable[bytes], *, scratch: Path | None = None) -> None:
    """Replace `path` in one step, keeping its permissions. `scratch` must be on the same disk."""
    with storage_errors("write", path), drafts(scratch or path.parent) as folder:
        _put_in_place([_drafted(folder / "draft", path, pieces)])


def write_all(files: Iterable[tuple[Path, Iterable[bytes]]], *, scratch: Path) -> None:
    """None is in place until all are on disk. Give each before any that names it."""
    with storage_errors("write", scratch), drafts(scratch) as folder:
        made = [_drafted(folder / str(number), *file) for number, file in enumerate(files)]
        try:
            _put_in_place(made)
        except BaseException:
            _take_back(made)
            raise


def write_output(path: Path, pieces: Iterable[bytes]) -> None:
    """To a file that the user named, which may be a link, a pipe or /dev/stdout."""
    with storage_errors("write", path):
        real = Path(os.path.realpath(path))
        is_stream = not path.is_file() or path.absolute().parent.as_posix() in _DESCRIPTORS
        if path.exists() and (is_stream or not os.access(real.parent, os.W_OK)):
            with path.open("wb") as stream:
                stream.writelines(pieces)
        else:
            write(real if path.is_symlink() else path, pieces)


def create(path: Path, data: bytes) -> bool:
    """False if something is there already, which is left as it is."""
    if os.path.lexists(path):
        return False
    write(path, [data])
    return True


@contextmanager
def drafts(within: Path) -> Iterator[Path]:
    """An empty folder for unfinished files, which is removed afterwards, or else a day later.

    Git takes nothing under a folder named .git. A .gitignore would not do, since a kill could
    come while that was itself being written.
    """
    make_folder(within)
    for left in within.glob(f"{_DRAFTS}*"):
        with suppress(OSError):
            if time.time() - left.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(left)
    outer = within / f"{_DRAFTS}{os.urandom(8).hex()}"
    try:
        (folder := outer / ".git").mkdir(parents=True)
        yield folder
    finally:
        shutil.rmtree(outer, ignore_errors=True)


def _drafted(file: Path, target: Path, pieces: Iterable[bytes]) -> _Draft:
    with storage_errors("write", target), file.open("xb") as stream:
        make_folder(target.parent)
        if replaces := target.exists():
            file.chmod(stat.S_IMODE(target.stat().st_mode))
        stream.writelines(pieces)
        stream.flush()
        sync(stream.fileno())
    return _Draft(file, target, replaces)


def _put_in_place(made: Sequence[_Draft]) -> None:
    """A file that replaces another, or is the last, becomes durable after all before it."""
    unsynced: set[Path] = set()
    for draft in made:
        with storage_errors("write", draft.target):
            while unsynced and (draft.replaces or draft is made[-1]):
                sync_folder(unsynced.pop())
            HOST.replace(draft.file, draft.target)
            unsynced.add(draft.target.parent)
    for folder in unsynced:
        sync_folder(folder)


def _take_back(made: Sequence[_Draft]) -> None:
    """Remove the new files of an unfinished write, but for those that a replaced one may name."""
    placed = [draft for draft in made if not draft.file.exists()]
    while 0 < len(placed) < len(made) and not placed[-1].replaces:
        with suppress(OSError):
            placed.pop().target.unlink()


def update_text(path: Path, text: bytes) -> bool:
    """Whether the file had to change. It keeps the line ends that git's autocrlf gave it."""
    with storage_errors("write", path):
        old = path.read_bytes() if path.exists() else None
        if old and b"\r" not in text and 0 < old.count(b"\r\n") == old.count(b"\n"):
            text = text.replace(b"\n", b"\r\n")
        if old != text:
            write(path.resolve(), [text])
    return old != text


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync_folder(path.parent)


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # there, fsync stops short of the drive's own cache
        import fcntl

        with suppress(OSError):  # network volumes do not support it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some volumes sync only files
                raise
        finally:
            os.close(descriptor)
