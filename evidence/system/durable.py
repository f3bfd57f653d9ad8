"""Writes that a power cut leaves either whole or absent."""

import errno
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evidence_verify.format.store import storage_errors


def write(path: Path, pieces: Iterable[bytes], *, scratch: Path | None = None) -> None:
    """Replace `path` in one step, keeping its permissions. `scratch` must be on the same disk."""
    temporary = (scratch or path.parent) / f".{os.urandom(8).hex()}.tmp"
    with storage_errors("write", path):
        make_folder(path.parent)
        try:
            with temporary.open("xb") as stream:
                if path.exists():
                    temporary.chmod(stat.S_IMODE(path.stat().st_mode))
                stream.writelines(pieces)
                stream.flush()
                sync(stream.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
        sync_folder(path.parent)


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
