"""Git revisions, each checked out in a temporary worktree, where a command runs its own code."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from evidence.measurement.commands import Recipe
from evidence.measurement.revisions import own_code, submodules, worktrees
from evidence.measurement.revisions.layout import Layout, is_prose
from evidence.system import git, programs
from evidence.system.hosts.windows_commands import BATCH_FILES
from evidence.text.redaction import public
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import storage_errors

_PYTHON = re.compile(
    r"(?!@)([^\s'\"=]*\b(?:python|pypy)[\d.]*(?:\.exe)?)[\"']?"
    r"((?:\s+-[bBdEiIOPqsSuv]+)*)(?=[cm]?(?:\s|$))"
)
_OWN_ENVIRONMENT = re.compile(r"\b(uv|poetry|pdm|hatch|pipenv|pixi|conda) run\b")
_REMARK = re.compile(r"(?i)[\s@]*(rem\b|::)")
_SCRIPT_CHARS = 10_000
_READ_BY_PYTEST = {"pyproject.toml", "setup.cfg", "tox.ini"}  # which hold other settings too
_LOSES_PYTHONPATH = re.compile(r"\bPYTHONPATH=(?!\S*(\$\{?|%)PYTHONPATH)|\benv\s+-i\b")
# Run by the user's Python: the folders that it imports from, and those that pip installed from.
_LIST_SOURCES = """
import glob, json, os, sys, urllib.parse, urllib.request
def tell(path):
    sys.stdout.buffer.write(os.fsencode(path) + b"\\n")
for entry in sys.path[1:] if sys.path[0] == "" else sys.path:
    tell(entry) if "-packages" not in entry and not entry.startswith(sys.prefix) else None
    for file in glob.glob(glob.escape(entry) + "/*.dist-info/direct_url.json"):
        tell(urllib.request.url2pathname(urllib.parse.urlparse(json.load(open(file))["url"]).path))
"""


class Checkout(NamedTuple):
    commit: str
    tree: Path
    folder: Path  # what the current folder is in the main work tree
    environment: dict[str, str]  # on top of ours, so that programs and imports are this tree's
    layout: Layout

    @property
    def added(self) -> Path:
        """A folder for what is installed for this checkout alone. Python looks there first."""
        return self.tree.with_suffix(own_code.ADDED)

    def write_roots(self) -> None:
        roots = "".join(f"{root}\n" for root in self.layout.roots())
        self.tree.with_suffix(own_code.ROOTS).write_bytes(os.fsencode(roots))

    def watch(self, files: Iterable[str]) -> None:
        """Its Pythons will note any file of such a name that they open."""
        data = (file for file in files if not (is_prose(file) or file.endswith(".py")))
        names = "\0".join({os.path.basename(file) for file in data} - _READ_BY_PYTEST)
        self.tree.with_suffix(own_code.WATCHED).write_bytes(os.fsencode(names))

    def beside(self, trees: Sequence[Path]) -> "Checkout":
        """A set-up may install its own tree for all, so no other tree may be imported from."""
        listed = os.pathsep.join([self.environment[own_code.VARIABLE], *map(str, trees)])
        return self._replace(environment=self.environment | {own_code.VARIABLE: listed})


@contextmanager
def checked_out(revision: str, count: int, copy: Sequence[str] = ()) -> Iterator[list[Checkout]]:
    """`copy` has files of the working tree, from its top, for each checkout that lacks them."""
    within, top = git.ask("rev-parse", "--show-prefix"), git.top().resolve()
    commit = git.commit(revision)
    with worktrees.of([commit] * count) as trees:
        (site := trees[0].parent / "site").mkdir()
        shutil.copy(own_code.__file__, site / "sitecustomize.py")
        layout = Layout(
            trees[0], within.rstrip("/"), *submodules.fill(trees[0], [top], may_fetch=True)
        )
        if not (trees[0] / within).is_dir():
            raise InputError(f"the revision {revision!r} has no folder {within}")
        for tree in trees[1:]:
            submodules.fill(tree, [top, trees[0]], may_fetch=False)
        made = [Checkout(commit, t, t / within, _environment(t, top, site), layout) for t in trees]
        for checkout in made:
            checkout.write_roots()
            checkout.watch([])
            for file in copy:
                _copy(file, top, checkout.tree)
        yield made


def _copy(file: str, top: Path, tree: Path) -> None:
    if os.path.lexists(target := tree / file):
        return
    if not Path(os.path.realpath(target)).is_relative_to(tree):
        raise InputError(f"cannot copy {file}: in one revision, a link leads out of the checkout")
    with storage_errors("copy", Path(file)):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(top / file, target)


def _environment(tree: Path, top: Path, site: Path) -> dict[str, str]:
    path = []
    for entry in os.get_exec_path():
        folder = Path(entry).resolve()
        if folder.is_relative_to(top) and not is_environment(folder):
            path.append(str(tree / folder.relative_to(top)))
        path.append(entry)
    return {
        "PATH": os.pathsep.join(path),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")])),
        own_code.VARIABLE: os.pathsep.join(map(str, [tree, top])),
    }


def in_checkouts(recipe: Recipe, checkouts: Sequence[Checkout]) -> list[Recipe]:
    """The recipe for each checkout, unless they are sure to run the same code."""
    top, program = git.top(), recipe.program()
    if Path(program).is_relative_to(top) and not is_environment(Path(program).parent):
        raise InputError(f"{program} is the same file for every revision: give a relative path")
    _refuse_isolated_python(recipe, top.resolve())
    if written(top).search(recipe.command):
        named = "the command names the main work tree, where no revision differs"
        recipe = replace(recipe, warnings=(named,))
    return [in_checkout(recipe, checkout) for checkout in checkouts]


def written(folder: Path) -> re.Pattern[str]:
    """Finds it in a command. Windows takes either slash, and either case."""
    slash, flags = (r"[\\/]", re.IGNORECASE) if os.altsep else ("/", re.NOFLAG)
    parts = map(re.escape, str(folder).split(os.sep))
    return re.compile(f"{slash.join(parts)}(?={slash}|$)", flags)


def with_slashes(text: str) -> str:
    """Its paths as git writes them. Source code may have doubled Windows' backslashes."""
    return re.sub(r"\\+", "/", text) if os.altsep else text


def in_checkout(recipe: Recipe, checkout: Checkout) -> Recipe:
    commit, tree, folder, environment, _ = checkout
    facts = {**recipe.facts, "revision": commit}
    return replace(recipe, folder=folder, tree=tree, environment=environment, facts=facts)


def is_environment(folder: Path) -> bool:
    """Whether a folder of programs is that of a virtual or conda environment."""
    marks = folder.parent / "pyvenv.cfg", folder.parent / "conda-meta", folder / "conda-meta"
    return any(mark.exists() for mark in marks)  # the last is where Windows has its python


def python_of(recipe: Recipe) -> str | None:
    """The Python that a command seems to start, unless a tool chooses one for it."""
    text = "\n".join(_lines(recipe))
    found = _PYTHON.search(text)
    if _OWN_ENVIRONMENT.search(text) or not found:
        return None
    return recipe.find(os.path.expanduser(found[1]))


def pythons_in(script: str) -> list[str]:
    return [python for python, _ in _PYTHON.findall(script)]


def python_behind(program: str) -> str | None:
    """Itself, or the Python of its #! line."""
    if pythons_in(os.path.basename(program)):
        return program
    with suppress(OSError), open(program, errors="replace") as file:
        if (line := file.readline(_SCRIPT_CHARS)).startswith("#!"):
            return next(iter(pythons_in(line.removeprefix("#!"))), None)
    return None


def _lines(recipe: Recipe) -> Iterator[str]:
    """That may start a program: the command, a #! line, and those of the shell's scripts."""
    yield recipe.command
    named = [f"{recipe.folder / one}" for one in recipe.command.split() if one.endswith(".sh")]
    for script in (recipe.find(recipe.program()) or "", *named):
        with suppress(OSError), open(script, errors="replace") as file:
            lines = file.read(_SCRIPT_CHARS).splitlines() or [""]
            if lines[0].startswith("#!"):
                yield lines[0].removeprefix("#!")
            if script.lower().endswith(BATCH_FILES):
                yield from filterfalse(_REMARK.match, lines)
            elif script in named or re.match(r"#!.*\b(ba|da|z)?sh\b", lines[0]):
                yield from (line for line in lines if not line.lstrip().startswith("#"))


def _refuse_isolated_python(recipe: Recipe, top: Path) -> None:
    """A Python that does not see our PYTHONPATH never loads `own_code`."""
    for line in _lines(recipe):
        for python, flags in _PYTHON.findall(line):
            isolated = "I" in flags or "E" in flags or _LOSES_PYTHONPATH.search(line)
            if isolated and "S" not in flags and has_installed(python, top):
                raise InputError(
                    f"{public(python)} has this project installed, and is started so that every "
                    "revision could import that one copy: leave out -I, -E, `env -i` and "
                    "PYTHONPATH=, or have --setup make a virtual environment in each revision"
                )


def has_installed(python: str, top: Path) -> bool:
    if os.path.dirname(python) and not os.path.isabs(os.path.expanduser(python)):
        return False  # it is each revision's own
    try:
        listed = programs.output(os.path.expanduser(python), "-I", "-c", _LIST_SOURCES, timeout=60)
    except InputError:
        return False
    sources = filter(None, os.fsdecode(listed).splitlines())
    return any(Path(source).resolve().is_relative_to(top) for source in sources)
