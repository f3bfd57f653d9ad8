"""Temporary git worktrees, which leave nothing behind in the user's repository."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from evidence.system import git

_PREFIX = "evidence-checkouts-"
_LOCK = "lock"  # beside the trees, and held for as long as their process lives


@contextmanager
def of(commits: Sequence[str]) -> Iterator[list[Path]]:
    """One for each commit, side by side in a folder that is removed with them."""
    _clear_away_dead()
    repository = Path(git.ask("rev-parse", "--absolute-git-dir"))
    adding = *git.apart(repository), "worktree", "add", "--quiet", "--detach"
    with ExitStack() as stack:
        trees: list[Path] = []
        stack.callback(_unregister, trees)  # last, since git refuses a tree that is half made
        parent = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX))).resolve()
        stack.enter_context(FileLock(parent / _LOCK))
        for number, commit in enumerate(commits):
            trees.append(parent / f"{number:02}")  # of one length: even that can move a time
            git.ask(*adding, trees[-1], commit)
        yield trees


def _clear_away_dead() -> None:
    listed = git.ask("worktree", "list", "--porcelain")
    ours = re.findall(rf"^worktree (.*/{_PREFIX}\w+/\d+)$", listed, re.MULTILINE)
    for tree in map(Path, ours):
        with suppress(OSError):  # its process lives, or it is another user's
            with FileLock(tree.parent / _LOCK, blocking=False):
                pass
            shutil.rmtree(tree.parent)
            _unregister([tree])


def _unregister(trees: Sequence[Path]) -> None:
    for tree in trees:
        git.attempt("worktree", "remove", "--force", "--force", tree)
