"""The project as it is in a git revision, which a change cannot alter."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from evidence.system import git
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER


class Revision:
    def __init__(self, name: str) -> None:
        self.name, self._top, self._files = name, git.top(), set[str]()
        if name == "HEAD" and not git.ask("rev-list", "-n1", "--ignore-missing", "HEAD"):
            return  # before the first commit
        self._commit = git.commit(name)
        listing = git.output("ls-tree", "-r", "-z", "--name-only", "--full-tree", self._commit)
        self._files = set(map(os.fsdecode, listing.split(b"\0")))

    @property
    def is_a_ledger(self) -> bool:
        tops = {name.partition("/")[0] for name in self._files}
        return POINTER in tops and tops <= {
            POINTER,
            "seals",
            "blobs",
            "signatures",
            ".gitattributes",
        }

    def read(self, file: Path) -> bytes | None:
        name = self._name(file)
        if link := next(
            (str(up) for up in PurePosixPath(name).parents if str(up) in self._files), None
        ):
            raise InputError(
                f"in {self.name}, {link} is a link or a submodule, so its history cannot be seen: "
                "name the real folder, or run the check in the submodule"
            )
        return (
            git.output("cat-file", "blob", f"{self._commit}:{name}")
            if name in self._files
            else None
        )

    def under(self, folder: Path) -> list[str]:
        prefix = f"{self._name(folder)}/".removeprefix("./")
        return sorted(name.removeprefix(prefix) for name in self._files if name.startswith(prefix))

    def _name(self, file: Path) -> str:
        """A link in the work tree is part of the change, so none is followed."""
        return Path(os.path.relpath(file, self._top)).as_posix()


class Committed:
    """A ledger in a revision, as far as reading its root.json goes."""

    def __init__(self, revision: Revision, path: Path) -> None:
        self._revision, self._path = revision, path

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO | None]:
        data = self._revision.read(self._path / path)
        yield None if data is None else io.BytesIO(data)
