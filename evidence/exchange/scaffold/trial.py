"""Doing what CI will do, short of measuring: set a clean checkout up, and run each benchmark."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evidence.exchange.scaffold.environments import Environment
from evidence.exchange.scaffold.suites import Suite
from evidence.measurement.revisions import pythons, working_tree
from evidence.measurement.suites import benchmarks, rehearsal
from evidence.measurement.suites.request import Request
from evidence.measurement.workload import Failure
from evidence.system import git, programs
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted

_ATTEMPTS = 4
_RUN_SECONDS = 30  # after which the remaining benchmarks are only listed
_SHOWN_LINES = 20
_MISSING = re.compile(
    r"No module named '(\w+)|fixture '(\w+?)(?:er)?' not found"  # `mocker` is pytest-mock's
    r"|unrecognized arguments: --([a-z]+)|Unknown config option: ([a-z]+)"
    r"|Missing required plugins: ([\w-]+)|'(\w+)' not found in `markers`"
)
# CI has none of these. They would hide what is missing, or have an installer change the user's own.
_LEFT_OUT = ("PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON")


@dataclass(frozen=True)
class Trial:
    """`why` ends a sentence, and `shown` is the end of what the failing program printed."""

    outcome: Literal["passed", "failed", "not tried"]
    why: str = ""
    shown: list[str] = field(default_factory=list)
    benchmarks: int = 0
    ran: int = 0  # of those, without failing or being skipped
    uncommitted: bool = False  # it included changes that CI does not have yet


class _Unavailable(Exception):
    """This machine lacks what CI will have."""


def of(
    suite: Suite, environment: Environment | None, ledger: Path
) -> tuple[Trial, Environment | None]:
    """Of the current folder. The environment gains the project's lists that have what it lacked."""
    if not (head := git.known("HEAD")):
        return Trial("not tried", "this folder is in no git repository with a commit"), environment
    commit = working_tree.snapshot(ledger)
    with tempfile.TemporaryDirectory(prefix="evidence-trial-") as name, _restored_variables():
        try:
            _provide_tools(environment, Path(name))
        except _Unavailable as why:
            return Trial("not tried", str(why)), environment
        for attempts_left in reversed(range(_ATTEMPTS)):
            pythons.tell(f"Trying {suite.described} in a clean checkout, which --no-try skips")
            trial, printed = _attempt(suite, environment, commit, Path(name, "log"), commit != head)
            missing = ["".join(groups) for groups in _MISSING.findall(printed)]
            if not (attempts_left and environment and (more := environment.with_one_of(missing))):
                break
            environment = more
    return trial, environment


def _attempt(
    suite: Suite, environment: Environment | None, commit: str, log: Path, uncommitted: bool
) -> tuple[Trial, str]:
    """With all that the failing benchmarks printed."""
    options = {}
    if environment:
        setup = " && ".join(environment.commands())
        options["setup"] = f"({setup}) >{shlex.quote(str(log))} 2>&1"
    request = Request.of(suite.kind, suite.given, options)
    try:
        with closing(request.builds()) as builds:
            count, endings = rehearsal.of(request, builds, commit, _RUN_SECONDS)
    except Failure as failure:
        printed = log.read_text(errors="replace") if log.exists() else str(failure)
        return Trial("failed", "the project could not be installed", _end(printed)), ""
    except InputError as error:
        return Trial("failed", str(error)), ""
    failed = {name: x for name, x in endings.items() if x.status not in ("passed", "skipped")}
    printed = "\n".join(ending.shown for ending in failed.values())
    ran = sum(ending.status == "passed" for ending in endings.values())
    if failed:
        name, first = next(iter(failed.items()))
        others = f" (and {len(failed) - 1} more)" if len(failed) > 1 else ""
        reason = benchmarks.gist(first.shown) if first.shown.strip() else first.why
        why = f"{name or 'the suite'}{others} cannot run: {reason}"
        return Trial("failed", why, _end(first.shown), count, ran), printed
    if not count:
        why = f"none of {suite.described} was listed"
    elif not ran and len(endings) >= count:
        why = f"it has {counted(count, 'benchmark')}, and all are skipped"
    else:
        return Trial("passed", benchmarks=count, ran=ran, uncommitted=uncommitted), ""
    return Trial("failed", why, sorted({x.why for x in endings.values() if x.why}), count), ""


def _provide_tools(environment: Environment | None, folder: Path) -> None:
    """Those that the workflow's earlier steps install."""
    for name in _LEFT_OUT:
        os.environ.pop(name, None)
    if not environment:
        if not shutil.which("go"):
            raise _Unavailable("Go is not installed here")
        return
    ours = [folder / "bin", Path(os.path.realpath(sys.executable)).parent]
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), *map(str, ours)])
    try:
        if not shutil.which("uv"):
            programs.output(sys.executable, "-m", "venv", folder)
            programs.output(str(folder / "bin" / "python"), "-m", "pip", "install", "uv")
    except InputError:
        raise _Unavailable("uv is not installed here, and pip could not fetch it") from None
    try:
        programs.output("uv", "venv", "--python", environment.python, "probe", folder=folder)
    except InputError:
        raise _Unavailable(f"uv could not find or fetch Python {environment.python}") from None


@contextmanager
def _restored_variables() -> Iterator[None]:
    before: Mapping[str, str] = dict(os.environ)
    try:
        yield
    finally:
        os.environ.update(before)


def _end(printed: str) -> list[str]:
    return printed.strip().splitlines()[-_SHOWN_LINES:]
