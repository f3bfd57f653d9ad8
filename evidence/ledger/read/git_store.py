"""An archive in a git commit, or anywhere in git's history, read without checking it out."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Self

from evidence.ledger.read.stores import Listed
from evidence.system import git
from evidence_verify.format.errors import StorageError, UnreadableError

_ARCHIVED = ("seals/*/*.cbor", "blobs/*/*", "signatures/*/*.sig", "signatures/*/*.sigstore.json")
_FILE = b"100644"


class GitFiles(Listed):
    files: dict[str, tuple[bytes, bytes]]  # each path's mode and object

    def __init__(self, files: dict[str, tuple[bytes, bytes]], repository: Path = Path()) -> None:
        self.files, self._repository = files, repository
        self._last = b"", b""  # an object's name and content; a seal is read several times over

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        if path not in self.files:
            yield None
            return
        mode, name = self.files[path]
        if not mode.startswith(b"100"):
            raise UnreadableError("this is a link or special file: not read", "not-a-file")
        if self._last[0] != name:
            if (content := self._objects.read(name)) is None:
                raise StorageError(f"git cannot read {path}: see `git fsck`")
            self._last = name, content
        yield io.BytesIO(self._last[1])

    @cached_property
    def _objects(self) -> git.Objects:
        return git.Objects(self._repository)


class GitTree(GitFiles):
    def __init__(self, commit: str, folder: str = "") -> None:
        listing = git.output("ls-tree", "-r", "-z", "--full-tree", commit, "--", folder or ".")
        files = {}
        for line in filter(None, listing.split(b"\0")):
            about, _, path = line.partition(b"\t")
            mode, _, name = about.split()
            files[os.fsdecode(path).removeprefix(folder)] = mode, name
        super().__init__(files)

    @classmethod
    def of_folder(cls, commit: str, folder: Path) -> Self:
        """What a commit has in place of a folder of the work tree; nothing, for one outside it."""
        top, real = git.top().resolve(), folder.resolve()
        within = real.relative_to(top).as_posix() if real.is_relative_to(top) else ".git"
        return cls(commit, f"{within}/".removeprefix("./"))


def in_history(ledger: Path) -> list[GitFiles]:
    """Every version of any ledger's files that git has, here or in the ledger's own repository.

    The first store has one version of each file, the second another where there is one, and so on.
    """
    stores = []
    tops = {git.attempt("-C", one, "rev-parse", "--show-toplevel") for one in (ledger, Path())}
    for top in sorted(map(Path, filter(None, tops))):
        layers: list[dict[str, tuple[bytes, bytes]]] = []
        for path, name in dict.fromkeys(_versions(top)):
            if (layer := next((one for one in layers if path not in one), None)) is None:
                layers.append(layer := {})
            layer[path] = _FILE, name
        stores += [GitFiles(layer, top) for layer in layers]
    return stores


def _versions(top: Path) -> Iterator[tuple[str, bytes]]:
    """From the index, and from each commit of every branch, stash and reflog."""
    paths = [f":(glob)**/{pattern}" for pattern in _ARCHIVED]
    staged = git.output("-C", top, "ls-files", "--stage", "--", *paths)
    every = "--all", "--reflog", "--full-history", "--root", "-m", "--no-show-signature"
    raw = "--raw", "--no-abbrev", "--no-renames", "--no-color", "--diff-filter=d", "--format="
    committed = git.output("-C", top, "log", *every, *raw, "--", *paths)
    for listing, column in ((staged, 1), (committed, 3)):
        for line in filter(None, listing.splitlines()):
            about, _, path = line.partition(b"\t")
            yield "/".join(os.fsdecode(path).rstrip('"').split("/")[-3:]), about.split()[column]
