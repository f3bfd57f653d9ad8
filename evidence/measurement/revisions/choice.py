"""Which commits a user's revisions stand for, and what must be said about that."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evidence.measurement.revisions import working_tree
from evidence.system import git
from evidence.text.changes import same_commit
from evidence.text.names import did_you_mean
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted, printable

WORKING_TREE = "working tree"  # a label, which git would take for no revision
_log = logging.getLogger("evidence")


class Choice(NamedTuple):
    """The baseline comes first."""

    labels: list[str]
    commits: list[str]
    remarks: list[str]
    left_out: list[str]  # the uncommitted files, if HEAD is a candidate


def commit_of(revision: str) -> str:
    """For a revision that the user typed, and may have mistyped."""
    try:
        return git.commit(revision)
    except git.UnknownRevision as error:
        names = ["HEAD", *git.ask("for-each-ref", "--format=%(refname:short)").split()]
        name = re.split(r"[~^]", revision)[0]
        guess = "" if name in names else did_you_mean(name, names, 1)
        raise InputError(f"{error}{guess.replace('; did', ', or did', 1)}") from None


def of(revisions: Sequence[str], ledger: Path, *, is_gated: bool) -> Choice:
    """A lone revision is compared with the working tree."""
    labels, commits = list(revisions), [commit_of(revision) for revision in revisions]
    head, remarks, left_out = git.known("HEAD"), [], []
    if len(revisions) == 1:
        labels, commits = [*labels, WORKING_TREE], [*commits, working_tree.snapshot(ledger)]
        if commits[1] != head:
            remarks.append(f"The candidate is the working tree, recorded as {commits[1]:.12}.")
    elif head in commits:
        left_out = working_tree.uncommitted(ledger)
    if not _is_exact(revisions[0]):
        commits[0], said = _base(revisions, commits, is_gated=is_gated)
        remarks += said
    remarks += _warned(commits, left_out)
    candidates = zip(revisions[1:], commits[1:], strict=False)
    is_meant = any(commit == head and not _is_exact(name) for name, commit in candidates)
    return Choice(labels, commits, remarks, left_out if is_meant else [])


def warnings(commits: Sequence[str], ledger: Path) -> list[str]:
    """For a search through history, which measures these commits and no others."""
    has_head = git.known("HEAD") in commits
    return _warned(commits, working_tree.uncommitted(ledger) if has_head else [])


def _is_exact(revision: str) -> bool:
    """Whether it means this one commit, and not the state of a branch."""
    return revision.endswith("^0") or git.knows(f"refs/tags/{revision}")


def _base(
    revisions: Sequence[str], commits: Sequence[str], *, is_gated: bool
) -> tuple[str, list[str]]:
    """A gate asks what a branch has done, so its baseline is the commit where the branch began."""
    name, (base, *candidates) = revisions[0], commits
    if all(one == base or base in git.parents(one) for one in candidates):
        return base, []
    fork = git.attempt("merge-base", "--octopus", *commits)
    if not fork and is_gated and git.ask("rev-parse", "--is-shallow-repository") == "true":
        return base, [
            f"This clone is too shallow to tell whether {name} has commits that the candidate "
            "lacks, which would count against it. `git fetch --unshallow` settles that."
        ]
    if not fork or fork == base:
        return base, []
    later = counted(int(git.ask("rev-list", "--count", f"{fork}..{base}", "--")), "commit")
    behind = f"The candidate is {later} behind {name}"
    is_older = fork in candidates and len(revisions) > 1  # and so no branch of the base
    if is_gated and not is_older:
        exact = f"To compare with {name} itself, give --rev {name}^0."
        return fork, [f"{behind}, so the baseline is their merge base, {fork:.12}. {exact}"]
    if is_older and not is_gated:
        return base, []
    return base, [f"{behind}, and the result includes that difference."]


def _warned(commits: Sequence[str], left_out: Sequence[str]) -> list[str]:
    """Why measuring these may not show the change that the user has made."""
    found = []
    if commits[0] in commits[1:]:
        found.append(same_commit(commits[0], of_two=len(commits) == 2))
    if left_out:
        first, more = os.path.relpath(git.top() / left_out[0]), len(left_out) - 1
        which = f"{first} and {more:,} more" if more else first
        found.append(f"Uncommitted changes are not measured ({which}): commit them first.")
    found = [f"Warning: {words}" for words in found]
    if sys.stderr.isatty():  # somebody is waiting, who can stop now and need not wait in vain
        for words in found:
            _log.warning("%s", printable(words))
    return found
