"""Git revisions, each checked out in a temporary worktree."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from evidence.system import git
from evidence_verify.format.errors import InputError


class Checkout(NamedTuple):
    commit: str
    folder: Path  # what the current folder is in the main work tree


@contextmanager
def checked_out(revisions: Sequence[str]) -> Iterator[list[Checkout]]:
    within = git.ask("rev-parse", "--show-prefix")
    commits = [git.commit(revision) for revision in revisions]
    with ExitStack() as stack:
        parent, checkouts = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for i, commit in enumerate(commits):
            tree = parent / f"{i:02}"  # paths of one length: even that can move a time
            git.ask("worktree", "add", "--quiet", "--detach", str(tree), commit)
            stack.callback(git.ask, "worktree", "remove", "--force", "--force", str(tree))
            if not (tree / within).is_dir():
                raise InputError(f"the revision {revisions[i]!r} has no folder {within}")
            checkouts.append(Checkout(commit, tree / within))
        yield checkouts


def escapes(command: str) -> tuple[str, ...]:
    """A warning if a command names the main work tree, which is the same for every revision."""
    top, program = git.top(), Path(command.split()[0].strip("'\""))
    if program.is_relative_to(top) and not (program.parents[1] / "pyvenv.cfg").exists():
        raise InputError(f"{program} is the same file for every revision: give a relative path")
    return ("the command names the main work tree, where no revision differs",) * (
        f"{top}/" in command
    )
