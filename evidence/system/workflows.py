"""GitHub's workflows: the run that this process is part of, and the name of one that is trusted."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from evidence_verify.format.errors import InputError

META = "workflow_run"  # the key in a root's `meta`
REPEATS = "repeats_claims"  # the key that marks a seal with which a run's push settled rivals
SIGNER_FORM = "OWNER/REPO[/WORKFLOW][@BRANCH], such as acme/sort/benchmarks.yml"
_SIGNER = re.compile(
    r"(?:https://github\.com/)?(?P<repository>[\w-]+/[\w.-]+)"
    r"(?:/(?:\.github/workflows/)?(?P<workflow>[^/@]+))?(?:@(?P<ref>\S+))?",
    re.ASCII,
)
_OWN_FILE = re.compile(r"/\.github/workflows/([^/]+)@refs/")
_COUNTERS = ("REPOSITORY_ID", "RUN_ID", "RUN_NUMBER", "RUN_ATTEMPT")


class WorkflowRun(NamedTuple):
    """A repository is known by its number, since a ledger names no remote."""

    repository: int
    id: int
    number: int
    attempt: int
    workflow: str  # its file's name
    runner: str  # github-hosted or self-hosted

    @classmethod
    def current(cls) -> Self | None:
        counters = [os.environ.get(f"GITHUB_{name}", "") for name in _COUNTERS]
        file = _OWN_FILE.search(os.environ.get("GITHUB_WORKFLOW_REF", ""))
        if not (file and all(re.fullmatch(r"[1-9][0-9]{0,14}", text) for text in counters)):
            return None
        repository, run, number, attempt = map(int, counters)
        runner = os.environ.get("RUNNER_ENVIRONMENT", "")
        return cls(repository, run, number, attempt, file[1], runner)

    @classmethod
    def of_meta(cls, meta: Mapping[str, Any]) -> Self | None:
        """None also for a record of another shape, since anyone may write a root's `meta`."""
        if not isinstance(given := meta.get(META), dict):
            return None
        if any(type(given.get(key)) is not kind for key, kind in cls.__annotations__.items()):
            return None
        return cls(*(given[key] for key in cls._fields))


def stamp(**more: object) -> dict[str, Any]:
    """What a seal that is made now adds to its root's `meta`. Outside a workflow, nothing."""
    return {META: run._asdict(), **more} if (run := WorkflowRun.current()) else {}


class Signer(NamedTuple):
    """Whose signature the auditor accepts. Without a `workflow`, any of the repository's."""

    repository: str
    workflow: str | None
    ref: str

    @classmethod
    def named(cls, text: str) -> Self:
        """Whoever can push a branch can edit its workflows, so only one branch ever counts."""
        if not (match := _SIGNER.fullmatch(text)):
            raise InputError(f"{text!r} does not name a workflow: write {SIGNER_FORM}")
        ref = match["ref"] or "main"
        whole = ref if ref.startswith("refs/") else f"refs/heads/{ref}"
        return cls(match["repository"], match["workflow"], whole)

    def allows(self, file: str) -> bool:
        """A workflow may be named without its file's ending."""
        if self.workflow is None or self.workflow.endswith((".yml", ".yaml")):
            return self.workflow in (None, file)
        return file in (f"{self.workflow}.yml", f"{self.workflow}.yaml")

    def __str__(self) -> str:
        workflow = f"/{self.workflow}" if self.workflow else ""
        return f"{self.repository}{workflow}@{self.ref.removeprefix('refs/heads/')}"
