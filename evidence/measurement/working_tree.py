"""What the working tree has and a clean checkout lacks, and what a user must be told of that."""

import logging
import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from evidence.measurement.revisions import commit_of
from evidence.measurement.workload import Failure
from evidence.system import git
from evidence.system.settings import is_scratch
from evidence.text.changes import same_commit
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

_MISSING_MODULE = re.compile(
    r"No module named '([\w.]+)'|([\w.]+) is in another work tree"
    r"|cannot import name '(\w+)' from (?:partially initialized module )?'([\w.]+)'"
)
_CLEAN = "Each revision is a clean checkout, with only its committed files."
_SUGGESTED = 3
_log = logging.getLogger("evidence")


def warnings(revisions: Sequence[str], ledger: Path) -> list[str]:
    """Why measuring these, the baseline first, may not show the change that the user has made."""
    commits, found = [commit_of(revision) for revision in revisions], []
    if commits[0] in commits[1:]:
        found.append(same_commit(commits[0], of_two=len(commits) == 2))
    top = git.top().resolve()
    if is_scratch(ledger):  # it lies in the ledger proper, whose changes do not count either
        ledger = ledger.parent.parent
    if git.known("HEAD") in commits and (files := git.uncommitted(top, ledger, "-uno")):
        first, more = os.path.relpath(files[0]), len(files) - 1
        which = f"{first} and {more:,} more" if more else first
        found.append(f"Uncommitted changes are not measured ({which}): commit them first.")
    found = [f"Warning: {words}" for words in found]
    if sys.stderr.isatty():  # somebody is waiting, who can stop now and need not wait in vain
        for words in found:
            _log.warning("%s", printable(words))
    return found


def to_copy(given: Iterable[str]) -> tuple[str, ...]:
    """The files that --copy names, from the top of the working tree."""
    found = []
    for name in given:
        top, folder = git.top().resolve(), os.path.realpath(Path(name).parent)
        file = Path(folder, Path(name).name)
        if not os.path.isfile(file):
            raise InputError(f"--copy needs a file, and {name} is none: generate it first")
        if not file.is_relative_to(top):
            raise InputError(f"--copy needs a file in the working tree, and {name} is outside it")
        if git.files("--", f":(literal){file}"):
            raise InputError(f"git tracks {name}, so each revision has its own: leave out --copy")
        found.append(file.relative_to(top).as_posix())
    return tuple(dict.fromkeys(found))


def remedy(printed: str | None, *, in_setup: bool = False) -> str:
    """For what fails in a checkout. `printed` is its traceback, or None if that was not kept."""
    modules = [
        "/" + (one or other or f"{package}.{name}").replace(".", "/") + ".py"
        for one, other, name, package in _MISSING_MODULE.findall(printed or "")
    ]
    # An ignored folder, such as a virtual environment, is listed without its files.
    ignored = git.files("--others", "--ignored", "--exclude-standard", "--directory", "--", ":/")
    endings = (".py",) if printed is None else tuple(modules)
    files = [file for file in ignored if os.path.abspath(file).endswith(endings)][:_SUGGESTED]
    options = " ".join(f"--copy {shlex.quote(file)}" for file in files)
    if in_setup:
        return f"{_CLEAN} If it needs what git ignores, add {options}" if files else _CLEAN
    if not files:
        return f"{_CLEAN} --setup can build what it lacks, and --copy brings in an untracked file."
    if printed is None:
        return f"{_CLEAN} --setup can build it. If it needs what git ignores, add {options}"
    return f"{_CLEAN} Git ignores the missing module, so add {options}"


def explained(failure: Failure, base: str) -> str:
    """What to add to the words of a command, or a set-up, that failed in a checkout."""
    what = "--setup" if failure.in_setup else "It"
    if failure.commit == base:
        return f"{what} failed in the base, {base:.12}. {remedy(None, in_setup=failure.in_setup)}"
    return f"{what} failed in {failure.commit:.12}. {_CLEAN}" if failure.commit else ""
