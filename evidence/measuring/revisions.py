"""Git revisions, each checked out in a temporary worktree."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from evidence_verify.errors import InputError


class Checkout(NamedTuple):
    commit: str
    folder: Path  # what the current folder is in the main work tree


@contextmanager
def checked_out(revisions: Sequence[str]) -> Iterator[list[Checkout]]:
    within = _git("rev-parse", "--show-prefix")
    commits = [_commit(revision) for revision in revisions]
    with ExitStack() as stack:
        parent, checkouts = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for i, commit in enumerate(commits):
            tree = parent / f"{i:02}"  # paths of one length: even that can move a time
            _git("worktree", "add", "--quiet", "--detach", str(tree), commit)
            stack.callback(_git, "worktree", "remove", "--force", "--force", str(tree))
            if not (tree / within).is_dir():
                raise InputError(f"the revision {revisions[i]!r} has no folder {within}")
            checkouts.append(Checkout(commit, tree / within))
        yield checkouts


def escapes(command: str) -> tuple[str, ...]:
    """A warning if a command names the main work tree, which is the same for every revision."""
    top, program = _git("rev-parse", "--show-toplevel"), Path(command.split()[0].strip("'\""))
    if program.is_relative_to(top) and not (program.parents[1] / "pyvenv.cfg").exists():
        raise InputError(f"{program} is the same file for every revision: give a relative path")
    return ("the command names the main work tree, where no revision differs",) * (
        f"{top}/" in command
    )


def _commit(revision: str) -> str:
    try:
        return _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except InputError:
        raise InputError(
            f"git knows no revision {revision!r}; in a shallow clone, fetch it first"
        ) from None


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except OSError as error:
        raise InputError(f"comparing revisions needs git: {error.strerror}") from None
    if done.returncode:
        raise InputError(f"git {arguments[0]}: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).rstrip("\n")
