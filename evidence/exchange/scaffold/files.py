"""`evidence init`: the files that a project starts with. None is ever overwritten."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

from evidence.exchange.scaffold import suites, trial
from evidence.exchange.scaffold.environments import Environment
from evidence.exchange.scaffold.manifests import Manifests
from evidence.exchange.scaffold.templates import filled
from evidence.exchange.scaffold.trial import Job, Trial
from evidence.exchange.scaffold.workflows import System, Workflows
from evidence.ledger.write.recorder import Recorder
from evidence.system import durable, git, settings
from evidence.system.project import Project
from evidence.text.answers import Answer
from evidence_verify.format.store import POINTER
from evidence_verify.format.text import counted

_HOOKS = ".pre-commit-config.yaml"
_NO_PACKAGE = "evidence-ledger"  # no identifier, so setuptools passes over a folder of this name
_NO_SUITE = (
    f"Put tests that use pytest's `benchmark` fixture in {suites.USUAL.given}. For another "
    "harness, give its command as `suite` in place of `pytest`. For a project in a subfolder, "
    "delete the new files and run this there."
)


@dataclass
class SetUp(Answer):
    """`left` are files that were there already. `next_steps` are sentences."""

    written: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    trial: Trial | None = None  # of a new gate

    @property
    def answer(self) -> str:
        if not self.written:
            return "Every file is there already."
        wrote = f"Wrote {counted(len(self.written), 'file')}"
        if not (tried := self.trial):
            return f"{wrote}."
        if tried.outcome == "failed":
            return f"{wrote}, but CI's steps fail in a clean checkout: {tried.why.rstrip('.')}."
        if tried.outcome == "not tried":
            return f"{wrote}, but did not try CI's steps, since {tried.why}."
        found = f"CI's steps found {counted(tried.benchmarks, 'benchmark')}"
        return f"{wrote}. In a clean checkout, {found} and ran {tried.ran} without a failure."

    @property
    def exit_code(self) -> int:
        return 1 if self.trial and self.trial.outcome == "failed" else 0

    def details(self) -> Iterator[str]:
        yield from (f"| {line}" for line in (self.trial.shown if self.trial else ()))
        yield from self.written
        yield from (f"Left {file} as it is, since it is there already." for file in self.left)
        for step in self.next_steps:
            yield from f"Next: {step}".split("\n")

    def create(self, file: Path, text: str) -> bool:
        """Whether the file is new."""
        if not durable.create(file, text.encode()):
            self.left.append(_shown(file))
            return False
        self.written.append(_shown(file))
        return True


def set_up(*, ci: System | None, pre_commit: bool, tries: bool = True) -> SetUp:
    """The settings go in the current folder, and the rest at the top of the git work tree."""
    done, found = SetUp(), settings.find()
    top = git.top_or(home := found.file.parent.resolve())
    within, manifests = Path(os.path.relpath(home, top)), Manifests(suites.layout_of(home))
    texts: dict[Path, str] = {}
    if ci:  # first, so that nothing is written if the trial is interrupted
        texts = _ci(done, Workflows(ci, top, within), manifests, found, tries)
    project = _settings(done, found, manifests)
    for file, text in texts.items():
        done.create(file, text)
    if ci == "github" or project.branch:
        _ignore_ledger(done, project)
    if pre_commit:
        _hook(done, top, within, project)
    if not (ci or pre_commit):
        done.next_steps.append(
            "`evidence init --ci` adds workflows that judge each pull request, and "
            "`evidence init --pre-commit` a hook that checks each commit."
        )
    return done


def _settings(done: SetUp, project: Project, manifests: Manifests) -> Project:
    """Returns them as they now are."""
    ledger = project.ledger_path
    is_used = (ledger / POINTER).exists() or (ledger / ".work").exists()
    if project.file.is_file():
        done.left.append(_shown(project.file))
    else:
        is_taken = not is_used and (manifests.takes_any_folder or os.path.lexists(ledger))
        name = _NO_PACKAGE if is_taken else project.ledger
        done.create(project.file, filled("evidence.toml", ledger=name))
        project = settings.find()
    if manifests.takes_any_folder and re.fullmatch(r"[a-zA-Z]\w*", project.ledger):
        done.next_steps.append(
            f"setuptools takes {project.ledger}/ for a second package, which stops `pip install "
            f'.`. Rename it to {_NO_PACKAGE}, and set ledger = "{_NO_PACKAGE}" in '
            f"{_shown(project.file)}."
        )
    if not (is_used or done.trial):
        done.next_steps[:0] = [
            "Time a command with `evidence run 'COMMAND' --name NAME`, or bring in another tool's "
            "results with `evidence import FILE`. `evidence show` then lists them.",
            "`pytest --evidence` records each test that uses the `benchmark` fixture.",
        ]
    return project


def _ci(
    done: SetUp, workflows: Workflows, manifests: Manifests, project: Project, tries: bool
) -> dict[Path, str]:
    """The texts of its files."""
    suite, *others = (found := suites.found_in(manifests.layout)) or [suites.USUAL]
    environment = None if suite.kind == "suite" else Environment.of(manifests, suite)
    gate = _shown(workflows.files[0])
    if os.path.lexists(workflows.files[0]):
        done.next_steps.append(f"To have {gate} written and tried anew, delete it first.")
        return workflows.texts(suite, environment)
    if not found:
        done.trial = Trial("not tried", "there are no benchmarks of pytest, ASV or Go here")
    elif not tries:
        done.trial = Trial("not tried", "you gave --no-try")
    else:
        ledger = project.ledger_path.resolve()
        with chdir(manifests.layout.tree):
            done.trial, (suite, environment) = trial.of(Job(suite, environment), ledger)
    done.next_steps += workflows.next_steps()
    if not found:
        done.next_steps.append(_NO_SUITE)
    elif done.trial.outcome == "failed":
        done.next_steps.append(
            "Add what is missing to the project's dependencies for tests, delete the new files, "
            f"and run this again. Or edit {gate}: install it there, or leave those benchmarks out."
        )
    else:
        changes = " with your changes, which the trial included" if done.trial.uncommitted else ""
        done.next_steps.append(f"Commit the new files{changes}. CI will time {suite.described}.")
    done.next_steps += [
        f"To time {one.described} too, add a job of another name with `{one.kind}: {one.given}`."
        for one in others
    ]
    return workflows.texts(suite, environment)


def _ignore_ledger(done: SetUp, project: Project) -> None:
    """It lives on a branch, unless it is committed. This only ever adds to a .gitignore."""
    ledger, file = project.ledger_path, project.file.parent / ".gitignore"
    path = Path(os.path.relpath(ledger, file.parent)).as_posix()
    if path.startswith("..") or path == "." or _is_committed(ledger):
        return
    line = "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path) + "/"
    old = settings.read_if_present(file) or b""
    is_ignored = git.attempt("check-ignore", "--", ledger / POINTER) is not None
    if is_ignored or line.encode() in old.splitlines():
        return
    end = b"\r\n" if b"\r\n" in old else b"\n"
    before = old + end if old and not old.endswith(b"\n") else old
    durable.write(file.resolve(), [before, line.encode(), end])
    done.written.append(_shown(file))


def _is_committed(ledger: Path) -> bool:
    return bool(git.attempt("ls-files", "--", f":(literal){ledger / POINTER}"))


def _hook(done: SetUp, top: Path, within: Path, project: Project) -> None:
    entry = "evidence check"
    if within.parts:  # pre-commit runs each hook at the top
        entry = shlex.join(["sh", "-c", f'cd {shlex.quote(f"./{within}")} && {entry} "$@"', "--"])
    text = filled(_HOOKS.removeprefix("."), entry=entry)
    if done.create(top / _HOOKS, text):
        done.next_steps.append("Switch the hook on with `pre-commit install`.")
    elif b"evidence-check" not in (settings.read_if_present(top / _HOOKS) or b""):
        lines = text.partition("\n")[2].rstrip()
        done.next_steps.append(f"Add this under `repos:` in {_shown(top / _HOOKS)}:\n{lines}")
    # Without a ledger the hook would stop every commit, starting with that of these files.
    if not os.path.lexists(project.ledger_path):
        if project.branch:
            done.next_steps.append("Fetch the ledger that the hook checks, with `evidence pull`.")
        else:
            Recorder(project.ledger_path).close()
            done.written.append(_shown(project.ledger_path / POINTER))


def _shown(file: Path) -> str:
    return Path(os.path.relpath(file)).as_posix()
