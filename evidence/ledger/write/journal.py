"""A writer's unsealed work, in a file that outlives the process.

The file is a run of records, each with its length and a checksum, so a write that a kill cut short
is told from a whole one. Its owner holds a lock on it; a journal whose lock is free is an orphan.
"""

import logging
import os
import struct
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from evidence.system import durable
from evidence_verify.format.store import storage_errors

NODES = b"N"  # nodes, framed as in a seal
NEEDS = b"R"  # a root that the seal must descend from, because it holds inputs of these nodes
SEALING = b"S"  # if this root's seal file exists, it holds all the nodes before this record

_HEADER = struct.Struct("<II")
_log = logging.getLogger("evidence")


class Journal:
    """Made and adopted only under the ledger's lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
        self._lock.acquire()
        self._file = path.open("a+b", buffering=0)
        self._end = 0  # of the last whole record

    @classmethod
    def create(cls, folder: Path) -> Self:
        with storage_errors("write", folder):
            return cls(folder / f"{time.time_ns():020}-{os.urandom(4).hex()}.journal")

    @classmethod
    def orphans(cls, folder: Path) -> Iterator[Self]:
        """The journals of writers that are gone, oldest first."""
        found = (file for file in folder.glob("*") if file.suffix in (".journal", ".lock"))
        for path in sorted({file.with_suffix(".journal") for file in found}):
            with storage_errors("read", path):
                try:
                    journal = cls(path)
                except Timeout:
                    continue
            yield journal

    def append(self, kind: bytes, body: bytes) -> None:
        record = _HEADER.pack(len(body) + 1, zlib.crc32(body, zlib.crc32(kind))) + kind + body
        with storage_errors("write", self.path):
            if self._file.seek(0, os.SEEK_END) != self._end:
                self._file.truncate(self._end)  # what a failed write left
            written = 0
            while written < len(record):
                written += self._file.write(record[written:])
        self._end += len(record)

    def sync(self) -> None:
        with storage_errors("write", self.path):
            durable.sync(self._file.fileno())

    def records(self) -> list[tuple[bytes, bytes]]:
        data, found, position = self._read(), [], 0
        while position + _HEADER.size < len(data):
            length, checksum = _HEADER.unpack_from(data, position)
            start = position + _HEADER.size
            record = data[start : start + length]
            if len(record) < length:
                break  # the call that wrote this never returned
            if not record or zlib.crc32(record) != checksum:
                _log.warning(
                    "A journal is damaged. What precedes the damage is sealed; all is in %s",
                    self.keep_aside(),
                )
                break
            found.append((record[:1], record[1:]))
            position = start + length
        self._end = position
        return found

    def close(self) -> None:
        self._file.close()
        self._lock.release()

    def delete(self) -> None:
        self.close()
        with storage_errors("remove", self.path):
            self.path.unlink(missing_ok=True)
            self.path.with_suffix(".lock").unlink(missing_ok=True)

    def keep_aside(self) -> Path:
        """A copy that no writer will seal or delete."""
        durable.write(copy := self.path.with_suffix(".damaged"), [self._read()])
        return copy

    def _read(self) -> bytes:
        with storage_errors("read", self.path):
            self._file.seek(0)
            return self._file.readall()
