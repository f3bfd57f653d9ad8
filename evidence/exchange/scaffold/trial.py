"""Doing what CI will do, short of measuring: set a clean checkout up, and run each benchmark."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from evidence.exchange.scaffold.environments import Environment
from evidence.exchange.scaffold.suites import Suite
from evidence.measurement.revisions import pythons, working_tree
from evidence.measurement.suites import rehearsal
from evidence.measurement.suites.benchmarks import gist
from evidence.measurement.suites.request import Request
from evidence.measurement.workload import Failure
from evidence.system import git, programs
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing.suites import FAILING

_RETRIES = 3
_NOT_INSTALLED = "the project could not be installed"
_RUN_SECONDS = 30  # after which the remaining benchmarks are only listed
_SHOWN_LINES = 12
_NO_OPTIONS = "-o addopts="
_MISSING = re.compile(
    r"No module named '(\w+)|fixture '(\w+?)(?:er)?' not found"  # `mocker` is pytest-mock's
    r"|unrecognized arguments: --([a-z]+)|Unknown config option: ([a-z]+)"
    r"|Missing required plugins: ([\w-]+)|'(\w+)' not found in `markers`|- (pytest-asyncio)"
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


class Job(NamedTuple):
    """What CI is to do. Go needs no environment."""

    suite: Suite
    environment: Environment | None


def of(job: Job, ledger: Path) -> tuple[Trial, Job]:
    """Of the current folder. The job comes back mended, as far as the project's files say how."""
    if not (head := git.known("HEAD")):
        return Trial("not tried", "this folder is in no git repository with a commit"), job
    commit = working_tree.snapshot(ledger)
    with tempfile.TemporaryDirectory(prefix="evidence-trial-") as name, _restored_variables():
        try:
            _provide_tools(job.environment, Path(name))
        except _Unavailable as why:
            return Trial("not tried", str(why)), job
        attempt = partial(_attempt, commit, Path(name, "log"), uncommitted=commit != head)
        trial, printed = attempt(job)
        for _ in range(_RETRIES):
            if not (mended := _mended(job, trial, printed)):
                break
            again, printed = attempt(mended)
            if again.why in (_NOT_INSTALLED, trial.why):  # it was of no help
                break
            trial, job = again, mended
    return trial, job


def _mended(job: Job, trial: Trial, printed: str) -> Job | None:
    suite, environment = job
    missing = ["".join(groups) for groups in _MISSING.findall(printed)]
    if missing and environment and (more := environment.with_one_of(missing)):
        return Job(suite, more)
    # A project's options for pytest may be meant for its other tests alone.
    if trial.why.startswith("pytest cannot run") and _NO_OPTIONS not in suite.given:
        return Job(suite._replace(given=f"{suite.given} {_NO_OPTIONS}"), environment)
    return None


def _attempt(commit: str, log: Path, job: Job, *, uncommitted: bool) -> tuple[Trial, str]:
    """With all that the failing benchmarks printed."""
    suite, environment = job
    pythons.tell(f"Trying {suite.described} in a clean checkout, which --no-try skips")
    options = {}
    if environment:
        setup = " && ".join(environment.commands())
        options["setup"] = f"({setup}) >{shlex.quote(str(log))} 2>&1"
    request = Request.of(suite.kind, suite.given, options)
    try:
        with closing(request.builds()) as builds:
            listed = rehearsal.of(request, builds, commit, _RUN_SECONDS)
    except Failure as failure:
        printed = log.read_text(errors="replace") if log.exists() else str(failure)
        return Trial("failed", _NOT_INSTALLED, _end(printed)), ""
    except InputError as error:
        return Trial("failed", str(error)), ""
    count = sum(any(one.tests) for one in listed)
    ran = sum(one.status == "compared" for one in listed)
    if failed := [one for one in listed if one.status in FAILING]:
        first, others = failed[0], f" (and {len(failed) - 1} more)" if failed[1:] else ""
        has_error = first.status == "failing" and first.shown.strip()
        why = f"{first.label}{others} cannot run: {gist(first.shown) if has_error else first.why}"
        printed = "\n".join(one.shown for one in failed)
        return Trial("failed", why, _end(first.shown), count, ran), printed
    if all(one.status == "skipped" for one in listed):
        why = f"all of {suite.described} are skipped or deselected"
        return Trial("failed", why, sorted({one.why for one in listed if one.why}), count), ""
    return Trial("passed", benchmarks=count, ran=ran, uncommitted=uncommitted), ""


def _provide_tools(environment: Environment | None, folder: Path) -> None:
    """Those that the workflow's earlier steps install."""
    for name in _LEFT_OUT:
        os.environ.pop(name, None)
    if not environment:
        if not shutil.which("go"):
            raise _Unavailable("Go is not installed here")
        return
    if os.name == "nt":
        raise _Unavailable("the workflow's set-up needs a POSIX shell, which WSL provides")
    ours = [folder / "bin", Path(os.path.realpath(sys.executable)).parent]
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), *map(str, ours)])
    try:
        if not shutil.which("uv"):
            wanted = environment.manifests.uv
            programs.output(sys.executable, "-m", "venv", folder)
            programs.output(str(folder / "bin" / "python"), "-m", "pip", "install", wanted)
    except InputError:
        raise _Unavailable("uv is not installed here, and pip could not fetch it") from None
    try:
        programs.output("uv", "venv", "--python", environment.python, "probe", folder=folder)
    except InputError:
        raise _Unavailable(f"uv could not find or fetch Python {environment.python}") from None


@contextmanager
def _restored_variables() -> Iterator[None]:
    before = dict(os.environ)
    try:
        yield
    finally:
        os.environ.update(before)


def _end(printed: str) -> list[str]:
    return printed.strip().splitlines()[-_SHOWN_LINES:]
