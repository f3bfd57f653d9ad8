"""An archive in a git commit, read without checking it out."""

import io
import os
import re
import subprocess
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Self

from evidence.system import git
from evidence_verify.format.errors import StorageError, UnreadableError
from evidence_verify.format.store import signature_folder

_SEAL = re.compile(r"seals/([0-9a-f]{2})/(\1[0-9a-f]{62})\.cbor")


class GitTree:
    """`files` has each path's mode and object, within the archive."""

    def __init__(self, commit: str, folder: str = "") -> None:
        listing = git.output("ls-tree", "-r", "-z", "--full-tree", commit, "--", folder or ".")
        self.files: dict[str, tuple[bytes, bytes]] = {}
        for line in filter(None, listing.split(b"\0")):
            about, _, path = line.partition(b"\t")
            mode, _, name = about.split()
            self.files[os.fsdecode(path).removeprefix(folder)] = mode, name
        self._signatures: dict[str, list[str]] = {}
        for file in sorted(file for file in self.files if file.endswith(".sig")):
            self._signatures.setdefault(file.rpartition("/")[0], []).append(file)
        self._git: subprocess.Popen[bytes] | None = None
        self._last = b"", b""  # an object's name and content; a seal is read several times over

    @classmethod
    def of_folder(cls, commit: str, folder: Path) -> Self:
        """What a commit has in place of a folder of the work tree; nothing, for one outside it."""
        top, real = git.top().resolve(), folder.resolve()
        within = real.relative_to(top).as_posix() if real.is_relative_to(top) else ".git"
        return cls(commit, f"{within}/".removeprefix("./"))

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        if path not in self.files:
            yield None
            return
        mode, name = self.files[path]
        if not mode.startswith(b"100"):
            raise UnreadableError("this is a link or special file: not read", "not-a-file")
        if self._last[0] != name:
            self._last = name, self._read(path, name)
        yield io.BytesIO(self._last[1])

    def seals(self) -> Iterator[bytes]:
        return (bytes.fromhex(m[2]) for m in map(_SEAL.fullmatch, sorted(self.files)) if m)

    def signatures(self, root: bytes) -> Iterator[str]:
        return iter(self._signatures.get(signature_folder(root), ()))

    def _read(self, path: str, name: bytes) -> bytes:
        if self._git is None:
            self._git = subprocess.Popen(
                ["git", "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            weakref.finalize(self, _stop, self._git)
        assert self._git.stdin and self._git.stdout
        self._git.stdin.write(name + b"\n")
        self._git.stdin.flush()
        if len(header := self._git.stdout.readline().split()) != 3:
            raise StorageError(f"git cannot read {path}: see `git fsck`")
        return self._git.stdout.read(int(header[2]) + 1)[:-1]


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
