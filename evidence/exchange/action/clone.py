"""The clone that actions/checkout has left, which by default has a single commit."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evidence.system import git
from evidence_verify.format.errors import InputError

_TRUST = "config", "--global", "--add", "safe.directory"
_HELPER = '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'


def trust() -> None:
    """In a container the clone is another user's. actions/checkout trusts it only for itself."""
    top = git.top_above(Path.cwd())
    if top and top.is_relative_to(Path(os.environ["GITHUB_WORKSPACE"]).resolve()):
        for dot_git in top.rglob(".git") if git.distrusts(top) else ():  # with its submodules
            git.ask(*_TRUST, dot_git.parent.as_posix())
            # A revision is checked out from this folder, which git judges on its own.
            if store := git.attempt("-C", dot_git.parent, "rev-parse", "--absolute-git-dir"):
                git.ask(*_TRUST, store)


def lend_the_token() -> None:
    """To git, for this step and this server, so that the clone need not keep it in a file."""
    if os.environ.get("GITHUB_TOKEN"):
        key = f"credential.{os.environ['GITHUB_SERVER_URL']}.helper"
        # The empty value drops the machine's own helpers, which would store the token.
        given = os.environ.get("GIT_CONFIG_PARAMETERS", "")
        os.environ["GIT_CONFIG_PARAMETERS"] = f"{given} '{key}=' '{key}={_HELPER}'".lstrip()


def commit(revision: str) -> str:
    """It is fetched if need be. That leaves a whole clone whole."""
    if known := git.known(revision):
        return known
    try:
        return _fetch(revision, *(["--depth=1"] if _is_shallow() else []))
    except InputError as error:
        raise InputError(
            f"cannot fetch the base, {revision}: give the input `base` a commit or a branch that "
            f"the repository has. {error}"
        ) from None


def baseline(base: str, pull_base: str | None, pull_head: str | None) -> str:
    """The revision to compare HEAD with. The last two are the commits of a pull request's event."""
    parents = git.parents("HEAD")
    # GitHub checks out a merge with the base branch, which may have moved since the event.
    if base == pull_base and parents[1:] == [pull_head]:
        base = parents[0]
    base = commit(base)
    if pull_head is None:
        return f"{base}^0"
    if base not in parents[:1]:  # the branch itself is checked out, and began at an older commit
        deepen(base)
    return base


def require_in_head(change: str) -> None:
    """A gate would pass any change that is not in what it measures."""
    if change in (git.commit("HEAD"), *git.parents("HEAD")):
        return
    deepen()
    if git.attempt("merge-base", "--is-ancestor", "--end-of-options", change, "HEAD") is None:
        raise InputError(
            f"the checkout lacks {change:.12}, which is the change to be judged: leave `ref` out "
            "of actions/checkout, and do not switch branches before this step"
        )


def deepen(*others: str) -> None:
    """Fetch the whole history of HEAD, and of those commits."""
    if _is_shallow():
        _fetch(git.commit("HEAD"), "--unshallow", also=others)


@contextmanager
def at_the_tip(ref: str) -> Iterator[bool]:
    """Work in the same folder of the branch's newest commit. Yields whether that is another."""
    deepen()
    if (tip := _fetch(ref)) == git.commit("HEAD"):
        yield False
        return
    top, within = git.top(), git.ask("rev-parse", "--show-prefix")
    with TemporaryDirectory() as tree:
        git.ask(*git.apart(top), "worktree", "add", "--quiet", "--detach", tree, tip)
        try:
            with chdir(Path(tree, within)):
                yield True
        finally:
            git.attempt(*git.apart(top), "worktree", "remove", "--force", tree)


def _is_shallow() -> bool:
    return git.ask("rev-parse", "--is-shallow-repository") == "true"


def _fetch(revision: str, *options: str, also: tuple[str, ...] = ()) -> str:
    quiet = "--quiet", "--no-tags", "--no-recurse-submodules"
    git.ask("fetch", *quiet, *options, "--end-of-options", "origin", revision, *also)
    return git.commit("FETCH_HEAD")
