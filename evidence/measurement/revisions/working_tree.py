"""What the working tree has and a clean checkout lacks, and what a user must be told of that."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evidence.measurement.revisions.layout import is_library
from evidence.measurement.workload import Failure
from evidence.system import git
from evidence.system.settings import is_scratch
from evidence_verify.format.errors import InputError

_MISSING_MODULE = re.compile(
    r"No module named '([\w.]+)'|([\w.]+) is in another work tree"
    r"|cannot import name '(\w+)' from (?:partially initialized module )?'([\w.]+)'"
)
_CLEAN = "Each revision is a clean checkout, with only its committed files."
_SUGGESTED = 3
_LEFT_OVER = (
    "__pycache__/", ".pytest_cache/", "*.egg-info/", "*.o", "/build/", "/target/", "node_modules/"
)  # fmt: skip
_ENVIRONMENT = re.compile(r"(.+/)(pyvenv\.cfg$|conda-meta/)")
_AUTHOR = {
    f"GIT_{who}_{key}": "evidence" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
}


def uncommitted(ledger: Path) -> list[str]:
    """The tracked files that differ from HEAD, from the top of the working tree."""
    top = git.top().resolve()
    return [
        one.relative_to(top).as_posix() for one in git.uncommitted(top, _proper(ledger), "-uno")
    ]


def snapshot(ledger: Path, top: Path | None = None) -> str:
    """A commit of the working tree as it is, on no branch. That is HEAD, if nothing differs."""
    top = top or git.top().resolve()
    head = git.ask(*git.apart(top), "rev-parse", "--verify", "HEAD")
    with tempfile.TemporaryDirectory() as folder:
        # Git adds to a copy of the index, so what the user has staged stays as it is.
        index = Path(folder, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(top / git.ask(*git.apart(top), "rev-parse", "--git-path", "index"), index)
        variables = {"GIT_INDEX_FILE": str(index), **_AUTHOR}

        def ask(*arguments: str, given: bytes = b"") -> str:
            words = *git.apart(top), "-c", "core.splitIndex=false", *arguments
            return os.fsdecode(git.output(*words, given=given, variables=variables)).strip()

        changed = _changed(top, _proper(ledger).resolve())
        files = b"".join(os.fsencode(f"{f}\0") for f in changed if not (top / f / ".git").exists())
        ask("update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=files)
        for inner in (file for file in changed if (top / file / ".git").exists()):
            if git.attempt(*git.apart(top / inner), "rev-parse", "--verify", "HEAD"):
                commit = snapshot(ledger, top / inner)
                ask("update-index", "--add", "--cacheinfo", "160000", commit, inner)
        if (tree := ask("write-tree")) == ask("rev-parse", "HEAD^{tree}"):
            return head
        return ask("commit-tree", "--no-gpg-sign", "-p", head, "-m", "The working tree", tree)


def _changed(top: Path, ledger: Path) -> list[str]:
    """Without what a build or an environment has left, which a checkout must make for itself."""
    status = (
        *git.apart(top),
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "-uno",
    )
    edited = [line[3:] for line in git.ask(*status).split("\0") if line]
    others = "ls-files", "-z", "--others", "--exclude-standard", *(f"-x{x}" for x in _LEFT_OVER)
    listed = git.ask(*git.apart(top), *others).split("\0")
    new = [file for file in listed if file and not file.endswith("/")]  # which is another clone
    outside = tuple({found[1] for found in map(_ENVIRONMENT.match, new) if found})
    files = [*edited, *(file for file in new if not (file.startswith(outside) or is_library(file)))]
    return [file for file in files if not (top / file).is_relative_to(ledger)]


def _proper(ledger: Path) -> Path:
    """A scratch ledger lies in the ledger proper, whose changes do not count either."""
    return ledger.parent.parent if is_scratch(ledger) else ledger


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


def where_to_look(failure: Failure) -> str:
    """The set-up of a checkout has shown its output without being asked."""
    if failure.in_setup and failure.commit:
        return "the log has the end of its output"
    return "--show-output shows why"


def explained(failure: Failure, base: str) -> str:
    """What to add to the words of a command, or a set-up, that failed in a checkout."""
    what = "--setup" if failure.in_setup else "It"
    if failure.commit == base:
        return f"{what} failed in the base, {base:.12}. {remedy(None, in_setup=failure.in_setup)}"
    return f"{what} failed in {failure.commit:.12}. {_CLEAN}" if failure.commit else ""
