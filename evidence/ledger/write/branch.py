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
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER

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
        git.attempt("update-ref", self._pulled_ref, commit)  # another process may be doing so too

    def last_pulled(self) -> str | None:
        return git.known(self._pulled_ref)

    def known_commits(self) -> list[str]:
        """As far as this clone knows. Only if it knows none is the remote asked."""
        refs = (self._pulled_ref, f"refs/remotes/{self.remote}/{self.name}")
        return list(filter(None, map(git.known, refs))) or list(filter(None, [self.fetch()]))

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def _pulled_ref(self) -> str:
        """The remote may be a URL, which can hold a password and is no part of a ref's name."""
        return f"refs/evidence/pulled/{digest(self.remote.encode()).hex()[:12]}/{self.name}"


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
