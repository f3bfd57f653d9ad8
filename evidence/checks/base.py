"""The project as it is in a git revision, which a change cannot alter."""

import os
import posixpath
from contextlib import suppress
from pathlib import Path, PurePosixPath

from evidence.ledger.read.git_store import GitTree
from evidence.ledger.write.merges import roots_named
from evidence.system import git
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER

_IN_A_LEDGER = {POINTER, "seals", "blobs", "signatures", ".gitattributes"}


class Revision:
    def __init__(self, name: str) -> None:
        self.name, self._top, self._files = name, git.top(), set[str]()
        if name == "HEAD" and not git.ask("rev-list", "-n1", "--ignore-missing", "HEAD"):
            return  # before the first commit
        self._commit = git.commit(name)
        self._files = set(GitTree(self._commit).files)

    @property
    def is_a_ledger(self) -> bool:
        """Whether it holds a ledger and nothing else, as a branch made by `evidence push` does."""
        tops = {name.partition("/")[0] for name in self._files}
        return POINTER in tops and tops <= _IN_A_LEDGER

    def read(self, file: Path) -> bytes | None:
        name = self._name(file)
        if link := next(
            (str(up) for up in PurePosixPath(name).parents if str(up) in self._files), None
        ):
            raise InputError(
                f"in {self.name}, {link} is a link or a submodule, so its history cannot be seen: "
                "name the real folder, or run the check in the submodule"
            )
        if name not in self._files:
            return None
        return git.output("cat-file", "blob", f"{self._commit}:{name}")

    def changed(self, *patterns: str) -> list[Path]:
        """Its files that match, and are now edited or gone."""
        if not self._files:
            return []
        options = "--name-only", "--no-renames", "--diff-filter=MD", "-z"
        names = git.ask("-C", self._top, "diff", *options, self._commit, "--", *patterns)
        return [Path(os.path.relpath(self._top / name)) for name in names.split("\0") if name]

    def roots(self, ledger: Path) -> list[bytes]:
        """Those that its root.json names here."""
        return [] if self.read(ledger / POINTER) is None else roots_named(self.tree(ledger))

    def under(self, folder: Path) -> list[str]:
        prefix = self._prefix(folder)
        return sorted(name.removeprefix(prefix) for name in self._files if name.startswith(prefix))

    def tree(self, folder: Path) -> GitTree:
        return GitTree(self._commit, self._prefix(folder))

    def spelling(self, ledger: Path) -> Path:
        """A ledger's path as this revision has it, if a link or another case leads to it."""
        if self._name(ledger / POINTER) not in self._files:
            for name in sorted(n for n in self._files if posixpath.basename(n) == POINTER):
                with suppress(OSError):
                    if (folder := (self._top / name).parent).samefile(ledger):
                        return folder
        return ledger

    def could_hold(self, folder: Path) -> bool:
        """False if the folder is outside the work tree, or in another repository within it."""
        real = folder.resolve()
        top = git.top_above(real) or self._top
        return real.is_relative_to(self._top.resolve()) and top.samefile(self._top)

    def _prefix(self, folder: Path) -> str:
        return f"{self._name(folder)}/".removeprefix("./")

    def _name(self, file: Path) -> str:
        """Links are followed up to the work tree. One within it is part of the change."""
        path, top = file.absolute(), self._top.resolve()
        for start in reversed((path, *path.parents)):
            if (real := Path(os.path.realpath(start))).is_relative_to(top):
                return Path(os.path.relpath(real / path.relative_to(start), top)).as_posix()
        return "../outside"
