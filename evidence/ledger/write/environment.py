"""What a series records about where it was measured.

Archives get published, so nothing here names a person or a machine: no environment variables, user
names, host names, paths, branch names or remotes, except for what the command line spells out.
"""

import os
import platform
import re
import shlex
import sys
import time
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path, PurePath
from typing import Any

from evidence.ledger.read.subjects import utc
from evidence.system import git, programs
from evidence.text.redaction import public, redact
from evidence_verify.format.errors import InputError

# Recorded when the measuring program has imported them.
LIBRARIES = (
    "cupy", "duckdb", "jax", "jaxlib", "ml_dtypes", "numba", "numpy", "onnxruntime", "pandas",
    "polars", "pyarrow", "scipy", "sklearn", "tensorflow", "torch", "transformers", "triton",
)  # fmt: skip
_COMMAND_CHARS = 2000
_ABSOLUTE = re.compile(r"(?<![\w.:/~)*-])(?:/|[A-Za-z]:\\)[\w.][^\s'\"=,;:|<>()]*+")
_GIT_ALWAYS = 8  # times that a ledger asks git, however long that takes
_GIT_SECONDS, _GIT_SHARE = 0.05, 0.05
_HUNG_SECONDS = 30


@cache
def machine() -> dict[str, Any]:
    return {
        "cpu": {"model": _cpu_model(), "architecture": platform.machine(), "cores": os.cpu_count()},
        "os": {"system": platform.system(), "release": platform.release()},
        "python": {
            "implementation": platform.python_implementation(),
            "version": platform.python_version(),
        },
    }


def imported() -> tuple[str, ...]:
    return tuple(filter(sys.modules.__contains__, LIBRARIES))


def describe() -> dict[str, Any]:
    versions = {name: getattr(sys.modules[name], "__version__", None) for name in imported()}
    libraries = {name: str(version) for name, version in versions.items() if version}
    libraries["evidence-ledger"] = metadata.version("evidence-ledger")
    return {**machine(), "libraries": libraries, "command_line": command_line()}


def command_line() -> str:
    """This process's own, without secrets or this machine's paths, for a reader to run again."""
    interpreter, *words = sys.orig_argv or ["python"]
    if words and Path(words[0]).parent.name in ("bin", "Scripts"):  # an installed command
        words[0] = Path(words[0]).name
    else:
        words.insert(0, "python" if interpreter == sys.executable else Path(interpreter).name)
    line = public(shlex.join(_without_paths(redact(word)) for word in words))
    line = line.encode(errors="replace").decode()
    return line if len(line) <= _COMMAND_CHARS else f"{line[:_COMMAND_CHARS]}…"


def _without_paths(word: str) -> str:
    """A path under the current folder becomes relative, and any other keeps only its last part.

    From a folder above the home folder, such as /, a relative path would still name the user.
    """
    here, home = os.getcwd(), os.path.expanduser("~")

    def shortened(found: re.Match[str]) -> str:
        path = PurePath(found[0])
        names_user = path.is_relative_to(home) and PurePath(here) in PurePath(home).parents
        if path.is_relative_to(here) and not names_user:
            return path.relative_to(here).as_posix()
        if path == PurePath(home):
            return "~"
        return found[0] if found[0].startswith("/dev/") else f"…/{path.name}"

    for folder in (here, home):  # these may hold spaces
        if PurePath(folder).name and " " in folder:
            word = word.replace(folder, "." if folder == here else "~")
    return _ABSOLUTE.sub(shortened, word)


def public_name(file: Path) -> str:
    """A file's path within its git work tree, or else its bare name."""
    top = git.top_above(file.resolve().parent)
    return file.resolve().relative_to(top).as_posix() if top else file.name


def _cpu_model() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        text = cpuinfo.read_text(errors="replace")
        for field in ("model name", "Hardware", "cpu", "CPU part"):
            if match := re.search(rf"^{field}\s*: (.+)$", text, re.MULTILINE):
                return match[1].strip()
    brand = b""
    if sys.platform == "darwin":
        with suppress(InputError):
            brand = programs.output("sysctl", "-n", "machdep.cpu.brand_string")
    return os.fsdecode(brand).strip() or platform.processor() or "unknown"


class CheckoutState:
    """The commit of the current folder, and whether anything outside the ledger differs from it.

    Git takes milliseconds to answer, and recording takes microseconds. So it is asked before every
    series until that has used up its share of the time, and then whenever more time has come.
    """

    def __init__(self, ledger: Path) -> None:
        if (top := git.top_above(Path.cwd())) and git.distrusts(top):
            raise InputError(
                "git does not trust this clone, which another user owns, so the results would have "
                f"no commit: run `git config --global --add safe.directory {shlex.quote(str(top))}`"
            )
        self._ledger = ledger
        self._state: dict[str, Any] | None = None
        self._opened, self._spent, self._asked = time.monotonic(), 0.0, 0
        # The current folder, its .git, and when that last changed.
        self._seen: tuple[str, str, int] | None = None

    def state(self) -> dict[str, Any] | None:
        start = time.monotonic()
        in_time = self._spent < _GIT_SECONDS + _GIT_SHARE * (start - self._opened)
        if self._asked < _GIT_ALWAYS or in_time or self._moved():
            top = git.top_above(Path.cwd())
            self._seen = os.getcwd(), f"{top}/.git", _changed_at(f"{top}/.git")
            self._state = _git_state(top, self._ledger) if top else None
            self._spent, self._asked = self._spent + time.monotonic() - start, self._asked + 1
        return self._state

    def _moved(self) -> bool:
        """A commit or a checkout renames a file in .git, which is quick to see."""
        assert self._seen
        folder, dot_git, changed = self._seen
        return os.getcwd() != folder or _changed_at(dot_git) != changed


def of_commit(commit: str, *, dirty: bool | None = False) -> dict[str, Any]:
    """An environment's `git`. The date orders the commit where its repository is not at hand."""
    return {"commit": commit, "dirty": dirty, "date": utc(git.seconds_of(commit))}


def _git_state(top: Path, ledger: Path) -> dict[str, Any] | None:
    if not (commit := git.attempt("rev-parse", "--verify", "HEAD", timeout=_HUNG_SECONDS)):
        return None
    dirty = None
    with suppress(InputError):
        dirty = bool(git.uncommitted(top, ledger, timeout=_HUNG_SECONDS))
    return of_commit(commit, dirty=dirty)


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
