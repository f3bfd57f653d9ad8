"""Asking git."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import nullcontext
from functools import lru_cache, partial
from pathlib import Path

from evidence.system import programs, waiting
from evidence.system.lifetime import release_with
from evidence_verify.format.errors import InputError


class UnknownRevision(InputError):
    """There is a repository, and it lacks this one."""


_NO_HOOKS = "-c", f"core.hooksPath={os.devnull}"
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_REMOTE = frozenset({"fetch", "push", "ls-remote"})


def apart(folder: Path) -> tuple[str, ...]:
    """The first arguments of a command for that folder's repository, with no regard to hooks.

    It runs none. If we run in one, its variables would have git write to the user's index.
    """
    return *_NO_HOOKS, "-C", str(folder)


def output(
    *arguments: str | Path,
    given: bytes = b"",
    timeout: float | None = None,
    variables: Mapping[str, str] = {},
) -> bytes:
    is_apart = arguments[:2] == _NO_HOOKS
    environment = {k: v for k, v in os.environ.items() if not (is_apart and k in _PLACES)}
    if arguments[:1] == ("-C",) and "GIT_DIR" in environment:
        # As in a hook of a linked work tree. Git would take that folder for the top.
        environment["GIT_WORK_TREE"] = str(top())
        environment["GIT_DIR"] = os.path.abspath(environment["GIT_DIR"])
    environment.update(variables)
    may_ask = not _REMOTE.isdisjoint(arguments)  # for a password
    with waiting.paused("waiting for the remote") if may_ask else nullcontext():
        return programs.output(
            "git", *arguments, given=given, timeout=timeout, environment=environment
        )


def ask(*arguments: str | Path, timeout: float | None = None) -> str:
    return os.fsdecode(output(*arguments, timeout=timeout)).rstrip("\n")


def attempt(*arguments: str | Path, timeout: float | None = None) -> str | None:
    """As `ask`, but None if git is absent, refuses or hangs."""
    try:
        return ask(*arguments, timeout=timeout)
    except InputError:
        return None


def top() -> Path:
    return Path(ask("rev-parse", "--show-toplevel"))


def top_or(default: Path) -> Path:
    return Path(attempt("rev-parse", "--show-toplevel") or default)


def top_above(folder: Path) -> Path | None:
    """The work tree that holds a folder, as far as can be seen without starting git."""
    return next((up for up in (folder, *folder.parents) if (up / ".git").exists()), None)


def distrusts(top: Path) -> bool:
    """Whether git refuses that work tree for being another user's, as is usual in a container."""
    if hasattr(os, "geteuid") and top.stat().st_uid == (top / ".git").stat().st_uid == os.geteuid():
        return False
    try:
        ask(*apart(top), "rev-parse", "--git-dir")
    except InputError as error:
        return "safe.directory" in str(error)
    return False


def uncommitted(top: Path, ledger: Path, *options: str, timeout: float | None = None) -> list[Path]:
    """What `git status` lists, but for the ledger, which changes with every run."""
    real = ledger.resolve()
    paths = [":/", f":(exclude,literal){real}"] if real.is_relative_to(top) else []
    status = "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", *options
    listed = ask(*status, "--", *paths, timeout=timeout)
    return [top / line[3:] for line in listed.split("\0") if line]


def files(*arguments: str | Path, folder: Path = Path()) -> list[str]:
    """What `git ls-files` lists, as paths from that folder."""
    return ask("-C", folder, "ls-files", "-z", *arguments).split("\0")[:-1]


def commit(revision: str) -> str:
    try:
        return ask("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except InputError as error:
        if "not a git repository" in str(error):
            raise InputError(
                f"this folder is not in a git repository, so there is no revision {revision!r}: "
                "run this in your project's clone"
            ) from None
        shallow = ask("rev-parse", "--is-shallow-repository") == "true"
        start = re.split(r"[~^]", revision)[0]
        if not shallow and start != revision and knows(start):
            raise UnknownRevision(
                f"git knows no revision {revision!r}: {start} has no such ancestor, so name a "
                "commit that `git log` lists"
            ) from None
        remedy = (
            ", and this clone is shallow: fetch it first, with `git fetch --depth=1 origin BRANCH` "
            "(then it is FETCH_HEAD) or `fetch-depth: 0` on GitHub"
        )
        raise UnknownRevision(
            f"git knows no revision {revision!r}{remedy if shallow else ': fetch it first'}"
        ) from None


def commit_or_id(revision: str) -> str:
    """A commit's id is taken as it is if git does not know it, as that of another repository."""
    try:
        return commit(revision)
    except InputError:
        if re.fullmatch(r"[0-9a-fA-F]{7,64}", revision):
            return revision.lower()
        raise


def parents(commit: str) -> list[str]:
    """Also in a shallow clone, which lacks them."""
    header = ask("cat-file", "commit", commit).partition("\n\n")[0]
    return re.findall(r"^parent (\w+)$", header, re.MULTILINE)


def known(revision: str) -> str | None:
    """Its commit, if this repository has it."""
    return attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def knows(revision: str) -> bool:
    return known(revision) is not None


def has_object(identity: str, repository: Path = Path()) -> bool:
    return attempt(*apart(repository), "cat-file", "-e", identity) is not None


def seconds_of(commit: str) -> int | None:
    """When a commit was made, if this repository has it."""
    line = _remembered(os.getcwd(), "rev-list", "-n1", "--timestamp", commit, "--")
    return int(line.split()[0]) if line else None


def descent(one: str, other: str) -> int:
    """1 if the first commit descends from the second, -1 for the reverse, and otherwise 0."""
    base = _remembered(os.getcwd(), "merge-base", one, other) or ""
    if base.startswith(one) == base.startswith(other):
        return 0
    return 1 if base.startswith(other) else -1


@lru_cache(maxsize=8192)
def _remembered(folder: str, *arguments: str) -> str | None:
    return attempt("-C", folder, *arguments)


class Objects:
    """Reads many objects through one git, which ends when its input does."""

    def __init__(self, repository: Path) -> None:
        command = ["git", "-C", str(repository), "cat-file", "--batch"]
        self._git = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        release_with(self, partial(_stop, self._git))

    def read(self, name: bytes) -> bytes | None:
        assert self._git.stdin and self._git.stdout
        self._git.stdin.write(name + b"\n")
        self._git.stdin.flush()
        if len(header := self._git.stdout.readline().split()) != 3:
            return None
        return self._git.stdout.read(int(header[2]) + 1)[:-1]


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
