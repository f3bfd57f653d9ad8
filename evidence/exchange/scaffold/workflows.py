"""The files that have CI judge each change: GitHub's three workflows, or GitLab's one job."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Literal, cast, get_args

from evidence.exchange.scaffold.environments import Environment
from evidence.exchange.scaffold.suites import Suite
from evidence.exchange.scaffold.templates import filled
from evidence.system import git, limits, settings, structured
from evidence_verify.format.errors import InputError

System = Literal["github", "gitlab"]

_UNKNOWN_ACTION = "OWNER/REPOSITORY@COMMIT"
_GITHUB = re.compile(r"\w+://(?:[^@/]+@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_ENDINGS = (".yml", "-comment.yml", "-history.yml")
_USUAL, _SPARE = "benchmarks", "evidence"  # what the workflows' names start with
_PIPELINE, _INCLUDED = ".gitlab-ci.yml", ".gitlab/benchmarks.yml"


def system_named(name: str) -> System:
    """Without a name, that of the remote `origin`."""
    if not name:
        origin = git.attempt("remote", "get-url", "origin") or ""
        return "gitlab" if re.match(r"(\w+://)?([^/@]*@)?[^/:]*gitlab", origin) else "github"
    for system in get_args(System):
        if name.lower() == system:
            return cast(System, system)
    raise InputError(f"--ci takes github or gitlab, and not {name!r}")


class Workflows:
    """`within` is the project's folder, from the `top` of the work tree."""

    def __init__(self, system: System, top: Path, within: Path) -> None:
        self.system, self._top, self._within = system, top, within
        self._pipeline = settings.read_if_present(top / _PIPELINE) if system == "gitlab" else None
        self._folder = top / ".github" / "workflows"
        self._name = _SPARE if system == "github" and _is_taken(self._folder) else _USUAL

    @property
    def files(self) -> list[Path]:
        """The gate's comes first."""
        if self.system == "github":
            return [self._folder / f"{self._name}{ending}" for ending in _ENDINGS]
        is_theirs = self._pipeline is not None and b"evidence compare" not in self._pipeline
        return [self._top / (_INCLUDED if is_theirs else _PIPELINE)]

    def texts(self, suite: Suite, environment: Environment | None) -> dict[Path, str]:
        values = {
            "action": _action(),
            "kind": suite.kind,
            "given": suite.given,
            "python": environment.python if environment else "",
            "uv": environment.manifests.uv if environment else "uv",
            "setup": environment.commands() if environment else [],
            "within": self._within.as_posix() if self._within.parts else "",
        }
        if self.system == "github":
            values |= {"branch": _default_branch(), "name": self._name}
            return {
                file: filled(f"{_USUAL}{ending}", **values)
                for file, ending in zip(self.files, _ENDINGS, strict=True)
            }
        # A merge request's pipeline would take the place of the one that has the project's tests.
        for_requests = self._pipeline is None or b"merge_request" in self._pipeline
        text = filled("gitlab-ci.yml", for_requests=for_requests, stage=self._stage(), **values)
        return {self.files[0]: text}

    def next_steps(self) -> Iterator[str]:
        if _action() == _UNKNOWN_ACTION:
            yield (
                f"In the new {'workflows' if self.system == 'github' else 'job'}, replace "
                f"{_UNKNOWN_ACTION} with the GitHub repository that you got evidence from, and "
                "one of its commits."
            )
        if self.system == "github" and git.attempt(
            "-C", self._top, "ls-files", ":(attr:filter=lfs)"
        ):
            yield (
                "If the repository is private, remove `persist-credentials: false` from the new "
                "workflows, since Git LFS needs the token to check each revision out."
            )
        if self.files[0] == self._top / _INCLUDED:
            yield f"Add {shlex.quote(f'- local: {_INCLUDED}')} under `include:` in {_PIPELINE}."

    def _stage(self) -> str:
        """A job that names a stage which the pipeline lacks makes the whole pipeline invalid."""
        found = re.search(rb"^stages:.*(\r?\n([-\s#].*)?)*", self._pipeline or b"", re.MULTILINE)
        stages: list[str] = []
        with suppress(ValueError, TypeError, structured.Unsupported):
            if found:
                listed = structured.load_yaml(found[0], limits.CONFIG_BYTES)["stages"]
                stages = [str(one) for one in listed if one not in (".pre", ".post")]
        return stages[0] if stages and "test" not in stages else "test"


def _is_taken(folder: Path) -> bool:
    """Whether the project has a workflow of the usual name, which is no gate of ours.

    Two of one name would often share a concurrency group, and cancel each other.
    """
    if (usual := settings.read_if_present(folder / f"{_USUAL}.yml")) is not None:
        return b"fail-if-slower" not in usual
    named = re.compile(rf"^name:\s*\W?{_USUAL}\W?\s*(#.*)?$".encode(), re.I | re.M)
    return any(named.search(settings.read_if_present(x) or b"") for x in folder.glob("*.y*ml"))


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
