"""Asking git."""

import os
import re
import subprocess
from functools import lru_cache
from pathlib import Path

from evidence_verify.format.errors import InputError


class UnknownRevision(InputError):
    """There is a repository, and it lacks this one."""


def output(*arguments: str | Path, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], input=given, capture_output=True, check=False)
    except OSError as error:
        raise InputError(f"this needs git: {error.strerror}") from None
    if done.returncode:
        raise InputError(f"git: {' '.join(os.fsdecode(done.stderr).split())}")
    return done.stdout


def ask(*arguments: str | Path) -> str:
    return os.fsdecode(output(*arguments)).rstrip("\n")


def top() -> Path:
    return Path(ask("rev-parse", "--show-toplevel"))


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


def knows(revision: str) -> bool:
    try:
        return bool(commit(revision))
    except InputError:
        return False


def seconds_of(commit: str) -> int | None:
    """When a commit was made, if this repository has it."""
    return _seconds_of(os.getcwd(), commit)


def descent(one: str, other: str) -> int:
    """1 if the first commit descends from the second, -1 for the reverse, and otherwise 0."""
    return _descent(os.getcwd(), one, other)


@lru_cache(maxsize=4096)
def _seconds_of(folder: str, commit: str) -> int | None:
    try:
        return int(ask("-C", folder, "rev-list", "-n1", "--timestamp", commit, "--").split()[0])
    except InputError:
        return None


@lru_cache(maxsize=4096)
def _descent(folder: str, one: str, other: str) -> int:
    try:
        base = ask("-C", folder, "merge-base", one, other)
    except InputError:
        return 0
    return base.startswith(other) - base.startswith(one)
