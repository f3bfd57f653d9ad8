"""The git branch on which a ledger lives. Nothing here touches the work tree or the index."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from evidence.ledger.read.git_store import GitTree
from evidence.system import git
from evidence.system.project import Project
from evidence_verify.format import files
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError, StorageError
from evidence_verify.format.store import POINTER

_PULLED = "refs/evidence/pulled"
_NOBODY = "evidence <evidence@example.invalid>"


@dataclass(frozen=True)
class Branch:
    """Its top folder is the archive."""

    remote: str
    name: str

    @classmethod
    def of(cls, project: Project, remote: str | None, name: str | None) -> Self:
        remote = remote or project.remote or "origin"
        name = name or project.branch or "evidence"
        git.top()
        if git.attempt("check-ref-format", f"refs/heads/{name}") is None:
            raise InputError(f"{name!r} cannot be the name of a git branch")
        if remote.startswith("-"):
            raise InputError(f"{remote!r} cannot be the name of a git remote")
        return cls(remote, name)

    def __str__(self) -> str:
        return f"the branch {self.name}"

    def fetch(self) -> str | None:
        """Its commit on the remote, or None if it is not there."""
        listed = git.ask("ls-remote", self.remote, self._ref).splitlines()
        if self._ref not in (line.split("\t")[-1] for line in listed):
            return None
        quiet = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
        with _scratch_ref() as ref:
            git.ask(
                "-c", "gc.auto=0", "fetch", *quiet, "--refmap=", self.remote, f"{self._ref}:{ref}"
            )
            return git.commit(ref)

    def tree(self, commit: str) -> GitTree:
        if (tree := GitTree(commit)).files and POINTER not in tree.files:
            raise InputError(f"{self} holds other files, and no ledger: name another with --branch")
        return tree

    def root_in(self, commit: str) -> bytes | None:
        return files.read_pointer(self.tree(commit), POINTER)

    def ever_held(self, tip: str | None) -> set[str]:
        """Every path in the history of `tip`, and of the commits that this clone pulled."""
        if not (ends := [*filter(None, [tip, *self.pulled()])]):
            return set()
        changes = "diff-tree", "--stdin", "--root", "-m", "-r", "--no-commit-id", "--name-only"
        commits = git.output("rev-list", *ends, "--")
        paths = git.output("-C", git.top(), *changes, "-z", given=commits)
        return set(os.fsdecode(paths).split("\0"))

    def commit(self, parent: str | None, new: Iterable[tuple[str, bytes]], message: str) -> str:
        """The parent's files and these, byte for byte. It is on no branch yet."""
        identity = git.attempt("var", "GIT_COMMITTER_IDENT")
        who = identity.rsplit(" ", 2)[0] if identity else _NOBODY
        with _scratch_ref() as ref:
            script = [f"commit {ref}\ncommitter {who} now\n".encode(), _data(message.encode())]
            if parent:
                script.append(f"from {parent}\n".encode())
            for path, content in new:
                script += b"M 100644 inline %b\n" % _quoted(path), _data(content)
            git.output("fast-import", "--quiet", "--date-format=now", given=b"".join(script))
            return git.commit(ref)

    def send(self, commit: str) -> None:
        """Never by force, so it fails if another push came first."""
        git.ask("push", "--quiet", "--no-follow-tags", self.remote, f"{commit}:{self._ref}")

    def remember(self, commit: str) -> None:
        """Under a new ref each time, so that no lock that a killed git left can prevent it."""
        earlier = self._remembered(f"--merged={commit}")
        try:
            git.ask("update-ref", f"{self._memory}/{secrets.token_hex(8)}", commit)
        except InputError as error:
            raise StorageError(
                f"the ledger and {self} are joined, but this clone cannot remember that, and "
                f"would not notice a rewrite. Mend this, and run `evidence pull`: {error}"
            ) from None
        for ref in earlier:
            git.attempt("update-ref", "-d", ref)  # one that stays does no harm

    def pulled(self) -> list[str]:
        """The commits that this clone last pulled or pushed, newest first. Usually there is one."""
        return list(dict.fromkeys(self._remembered().values()))

    def known_commits(self) -> list[str]:
        """As far as this clone knows. Only if it knows none is the remote asked."""
        known = [*self.pulled(), git.known(f"refs/remotes/{self.remote}/{self.name}")]
        return list(filter(None, known)) or list(filter(None, [self.fetch()]))

    def _remembered(self, *filters: str) -> dict[str, str]:
        """The commit of each ref. A clone may also have a single ref with the branch's name."""
        single = f"{_PULLED}/{_hashed(self.remote)}/{self.name}"
        listing = "for-each-ref", "--sort=-committerdate", "--format=%(refname) %(objectname)"
        lines = git.ask(*listing, *filters, self._memory, single).split("\n")
        found = (line.split(" ") for line in lines if line)
        return {ref: commit for ref, commit in found if not ref.startswith(f"{single}/")}

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def _memory(self) -> str:
        return f"{_PULLED}/{_hashed(self.remote)}-{_hashed(self.name)}"


def _hashed(name: str) -> str:
    """A remote may be a URL, which can hold a password and is no part of a ref's name."""
    return digest(name.encode()).hex()[:12]


def _quoted(path: str) -> bytes:
    """A signature's file may have any name."""
    return b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


@contextmanager
def _scratch_ref() -> Iterator[str]:
    ref = f"refs/evidence/scratch/{secrets.token_hex(8)}"
    try:
        yield ref
    finally:
        git.attempt("update-ref", "-d", ref)
