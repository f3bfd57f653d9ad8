"""Asking git."""

import os
import subprocess
from pathlib import Path

from evidence_verify.format.errors import InputError


def output(*arguments: str | Path) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except OSError as error:
        raise InputError(f"this needs git: {error.strerror}") from None
    if done.returncode:
        raise InputError(f"git: {' '.join(os.fsdecode(done.stderr).split())}")
    return done.stdout


def ask(*arguments: str | Path) -> str:
    return os.fsdecode(output(*arguments)).rstrip("\n")


def top() -> Path:
    return Path(ask("rev-parse", "--show-toplevel"))


def commit(revision: str) -> str:
    try:
        return ask("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except InputError:
        shallow = ask("rev-parse", "--is-shallow-repository") == "true"
        remedy = (
            ", and this clone is shallow: fetch it first, with `git fetch --depth=1 origin BRANCH` "
            "(then it is FETCH_HEAD) or `fetch-depth: 0` on GitHub"
        )
        raise InputError(
            f"git knows no revision {revision!r}{remedy if shallow else ': fetch it first'}"
        ) from None
