"""`evidence init`: the files that a project starts with. None is ever overwritten."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata, resources
from pathlib import Path

import jinja2

from evidence.exchange import projects
from evidence.ledger.write.recorder import Recorder
from evidence.system import durable, git, settings
from evidence.system.project import Project
from evidence.text.answers import Answer
from evidence_verify.format.store import POINTER
from evidence_verify.format.text import counted

_UNKNOWN_ACTION = "OWNER/REPOSITORY@COMMIT"
_GITHUB = re.compile(r"\w+://(?:[^@/]+@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_WORKFLOWS = ("benchmarks.yml", "benchmarks-comment.yml", "benchmarks-history.yml")
_HOOKS = ".pre-commit-config.yaml"


@dataclass
class SetUp(Answer):
    """`left` are files that were there already. `next_steps` are sentences."""

    written: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)

    @property
    def answer(self) -> str:
        if not self.written:
            return "Every file is there already."
        return f"Wrote {counted(len(self.written), 'file')}."

    def details(self) -> Iterator[str]:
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


def set_up(*, ci: bool, pre_commit: bool) -> SetUp:
    """The settings go in the current folder, and the rest at the top of the git work tree."""
    done, project = SetUp(), settings.find()
    if project.file.is_file():
        done.left.append(_shown(project.file))
    else:
        done.create(project.file, _filled("evidence.toml"))
    top = git.top_or(home := project.file.parent.resolve())
    within = Path(os.path.relpath(home, top))
    if not (project.ledger_path / POINTER).exists():
        done.next_steps.append(
            "Time a command with `evidence run 'COMMAND' --name NAME`, or bring in another tool's "
            "results with `evidence import FILE`. `evidence show` then lists them."
        )
        done.next_steps.append(
            "`pytest --evidence` records each test that uses the `benchmark` fixture."
        )
    if ci:
        _workflows(done, top, within)
    if pre_commit:
        _hook(done, top, within, project)
    if not (ci or pre_commit):
        done.next_steps.append(
            "`evidence init --ci` adds GitHub workflows that judge each pull request, and "
            "`evidence init --pre-commit` a hook that checks each commit."
        )
    return done


def _workflows(done: SetUp, top: Path, within: Path) -> None:
    home = top / within
    suite, generated = projects.benchmarks(home), projects.version_file(home)
    values = {
        "action": (action := _action()),
        "suite": " ".join(suite) or projects.USUAL_SUITE,
        "project": (project := projects.with_test_dependencies(home)),
        "copy": _scalar(generated) if generated else "",
        "branch": _scalar(_default_branch()),
        "within": _scalar(within.as_posix()) if within.parts else "",
    }
    folder = top / ".github" / "workflows"
    is_new = [done.create(folder / name, _filled(name, **values)) for name in _WORKFLOWS]
    if not any(is_new):
        return
    if action == _UNKNOWN_ACTION:
        done.next_steps.append(
            f"In the new workflows, replace {action} with the GitHub repository that you got "
            "evidence from, and one of its commits."
        )
    done.next_steps.append(
        f"The workflows run `pip install --editable {project} pytest`, and time the pytest "
        f"benchmarks in {' and '.join(suite)}. Edit them if that is not right."
        if suite
        else f"Put tests that use pytest's `benchmark` fixture in {projects.USUAL_SUITE}, or name "
        "their folder in the workflows."
    )
    if generated and is_new[0]:
        done.next_steps.append(
            f"{generated} is generated, so the workflow copies it into each revision's checkout. "
            f"Give `evidence compare` the same with `--copy {shlex.quote(generated)}`."
        )


def _hook(done: SetUp, top: Path, within: Path, project: Project) -> None:
    entry = "evidence check"
    if within.parts:  # pre-commit runs each hook at the top
        entry = shlex.join(["sh", "-c", f'cd {shlex.quote(f"./{within}")} && {entry} "$@"', "--"])
    text = _filled(_HOOKS.removeprefix("."), entry=_scalar(entry))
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


def _filled(name: str, **values: str) -> str:
    """GitHub's expressions have jinja's usual delimiters, so the templates use others."""
    template = jinja2.Template(
        (resources.files(__package__) / "scaffolds" / f"{name}.jinja").read_text("utf-8"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return str(template.render(values))


def _scalar(text: str) -> str:
    """A JSON string is one in YAML too, whatever it holds."""
    return json.dumps(text, ensure_ascii=False)


def _action() -> str:
    """This very release, if pip installed it from GitHub."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(
            metadata.distribution("evidence-ledger").read_text("direct_url.json") or ""
        )
        if found := _GITHUB.fullmatch(origin["url"]):
            return f"{found[1]}@{origin['vcs_info']['commit_id']}"
    return _UNKNOWN_ACTION


def _default_branch() -> str:
    if theirs := git.attempt("symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return theirs.partition("/")[2]
    usual = (name for name in ("main", "master") if git.knows(f"refs/heads/{name}"))
    return next(usual, None) or git.attempt("symbolic-ref", "--short", "HEAD") or "main"


def _shown(file: Path) -> str:
    return Path(os.path.relpath(file)).as_posix()
