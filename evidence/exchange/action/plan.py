"""The action's inputs, and which steps they ask for.

They are read once and kept in a file, so that none is in the environment of the project's code.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from evidence.exchange import github
from evidence.exchange.action import clone, runner
from evidence_verify.format.errors import InputError, StorageError

_TIMED = ("pytest", "asv", "suite", "command")
_OF_MERGED_CODE = ("push", "schedule", "workflow_dispatch")  # workflow_run may be a fork's doing
_QUEUED = re.compile(r"/pr-(\d+)-[0-9a-f]+$")  # a merge queue's branch


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The inputs that hold no secret, as action.yml describes them."""

    pytest: str
    asv: str
    suite: str
    command: str
    bench: str
    setup: str
    copy: str
    python: str
    max_time: str
    show_output: bool
    options: str
    name: str
    base: str
    working_directory: str
    fail_if_slower: str
    fail_if_larger: str
    label: str
    allow_changed: bool
    comment: bool
    comment_on_run: str
    history: bool
    commits: str
    measure: str
    attest: bool
    pages: bool
    check: bool
    junit: str

    @property
    def timed(self) -> list[str]:
        """The names of the inputs that say what to time."""
        return [name for name in _TIMED if getattr(self, name)]

    @property
    def compares(self) -> bool:
        return bool(self.timed) and not self.history

    @property
    def runs_the_project(self) -> bool:
        return bool(self.timed or self.measure)

    def arguments(self, **more: str) -> list[str]:
        """What `evidence compare` and `evidence run` both take. Empty values are left out."""
        values = {
            "pytest": self.pytest,
            "asv": "." if self.asv.lower() == "true" else self.asv,
            "suite": self.suite,
            "bench": self.bench,
            "setup": self.setup,
            "python": self.python,
            "max_time": self.max_time,
            "name": self.name,
            **more,
        }
        words = [f"--{key.replace('_', '-')}={value}" for key, value in values.items() if value]
        words += [f"--copy={file.strip()}" for file in self.copy.splitlines() if file.strip()]
        if self.show_output:
            words.append("--show-output")
        try:
            words += shlex.split(self.options.replace("\\\n", ""))
        except ValueError as error:
            raise InputError(f"cannot split the input `options` into words: {error}") from None
        return [*words, self.command] if self.command else words


def make() -> None:
    plan, event = _given(), github.event()
    _refuse_mistakes(plan)
    _keep_signing_apart(plan)
    if not os.path.isdir(plan.working_directory):
        raise InputError(
            f"there is no folder {plan.working_directory}: run actions/checkout first, and give "
            "`working-directory` a path in the repository"
        )
    os.chdir(plan.working_directory)
    clone.trust()
    if plan.compares and not plan.allow_changed:
        plan = replace(plan, allow_changed=_has_label(plan.label, event))
    plan = replace(plan, name=plan.name or _default_name(plan))
    runner.temporary("plan.json").write_text(json.dumps(asdict(plan)))
    for earlier in ("suite", "site", "pushed"):  # of an earlier use in this job
        shutil.rmtree(runner.temporary(earlier), ignore_errors=True)
    for name, value in _outputs(plan, event).items():
        runner.set_output(name, value)


def load() -> Plan:
    return Plan(**json.loads(runner.temporary("plan.json").read_text()))


def _given() -> Plan:
    given: dict[str, Any] = {}
    for field in fields(Plan):
        given[field.name] = text = os.environ[f"INPUT_{field.name.upper()}"].strip()
        if field.type is bool:
            if text.lower() not in ("true", "false", ""):
                name = field.name.replace("_", "-")
                raise InputError(f"the input `{name}` is true or false, not {text!r}")
            given[field.name] = text.lower() == "true"
    if given["asv"].lower() == "false":
        given["asv"] = ""
    if not given["base"].strip("0"):  # as for a branch's first push
        given["base"] = ""
    given["working_directory"] = given["working_directory"] or "."
    plan = Plan(**given)
    if os.environ["INPUT_CHECK"].strip():
        return plan
    has_work = plan.runs_the_project or plan.comment_on_run or plan.attest or plan.pages
    return replace(plan, check=not has_work)


def _refuse_mistakes(plan: Plan) -> None:
    """Before any time is spent."""
    plan.arguments()
    if plan.timed[1:]:
        one, other, *_ = plan.timed
        raise InputError(f"give `{one}` or `{other}`: each needs a step of its own, with a `name`")
    if plan.history and not plan.timed:
        raise InputError("`history` needs what to time: `pytest`, `asv`, `suite` or `command`")
    if plan.commits and not plan.history:
        raise InputError("`commits` goes with `history: true`")
    if plan.runs_the_project and plan.comment_on_run:
        raise InputError(
            "`comment-on-run` needs a job that measures nothing, as its token can write"
        )
    if plan.runs_the_project and os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        raise InputError(
            "this would run a fork's code with a token that can write: use the event pull_request"
        )
    if plan.compares and not plan.base:
        raise InputError("this event has no base to compare with: give the input `base`")


def _keep_signing_apart(plan: Plan) -> None:
    exposed, can_sign = runner.temporary("exposed"), _can_sign()
    if plan.runs_the_project or plan.comment_on_run:
        exposed.touch()
    if plan.attest and exposed.exists():
        raise InputError(
            "`attest` needs a job of its own, in which nothing is measured: give that "
            "job `needs:` this one"
        )
    if plan.attest and not can_sign and _is_merged(github.event()):
        raise InputError(
            "`attest` needs the permissions `id-token: write` and `attestations: write`"
        )
    if plan.runs_the_project and can_sign:
        runner.annotate(
            "warning",
            "The benchmarks run with `id-token: write`, so their code could sign as this workflow. "
            "Give that permission only to the jobs with `attest` or `pages`.",
        )


def _can_sign() -> bool:
    """Any code in a job with `id-token: write` can sign as its workflow."""
    return bool(os.environ.get("ACTIONS_ID_TOKEN_REQUEST_URL"))


def _has_label(label: str, event: dict[str, Any]) -> bool:
    """GitHub is asked, since a re-run has the first attempt's event, and a queue's has no label."""
    pull = event.get("pull_request", {})
    queued = _QUEUED.search(event.get("merge_group", {}).get("head_ref", ""))
    if not label or not (number := int(queued[1]) if queued else pull.get("number")):
        return False
    try:
        labels = github.Api().labels(number)
    except (InputError, StorageError) as error:
        runner.annotate("notice", f"Only the event's own labels count, since {error}.")
        labels = [one["name"] for one in pull.get("labels", ())]
    return label.casefold() in map(str.casefold, labels)


def _default_name(plan: Plan) -> str:
    """Each job of a matrix has its own, or they would overwrite each other's results."""
    if not plan.timed:
        return ""
    words = list(_values(json.loads(os.environ["MATRIX"] or "null")))
    if plan.compares or plan.command:
        words.insert(0, "pr" if plan.compares else "command")
    return _plain("-".join(words)) if words else ""


def _values(matrix: object) -> list[str]:
    if isinstance(matrix, dict):
        matrix = list(matrix.values())
    if isinstance(matrix, list):
        return [word for one in matrix for word in _values(one)]
    return [] if matrix in (None, "") else [str(matrix)]


def _plain(name: str) -> str:
    """As an artifact's name must be, and no pattern. Names that differ stay different."""
    plain = re.sub(r"[^A-Za-z0-9._-]+", "-", name)[:80]
    return plain if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _is_merged(event: dict[str, Any]) -> bool:
    """Whether this run is of the default branch's own code."""
    name, default = (
        os.environ["GITHUB_EVENT_NAME"],
        event.get("repository", {}).get("default_branch"),
    )
    is_default = name == "schedule" or os.environ["GITHUB_REF"] == f"refs/heads/{default}"
    return is_default and name in _OF_MERGED_CODE


def _outputs(plan: Plan, event: dict[str, Any]) -> dict[str, str | bool]:
    is_merged = _is_merged(event)
    if (plan.attest or plan.pages or plan.history or plan.measure) and not is_merged:
        runner.annotate("notice", "Only a run of the default branch pushes, attests or publishes.")
    # The token of a fork's pull request, or of Dependabot's, can only read.
    source = event.get("pull_request", {}).get("head", {}).get("repo") or {}
    is_ours = source.get("full_name") == os.environ["GITHUB_REPOSITORY"]
    # The jobs that write a cache run the project's code, which could put any file in it.
    has_cache = bool(plan.check or plan.history or plan.measure) and not _can_sign()
    place = hashlib.sha256(Path(plan.working_directory).as_posix().encode()).hexdigest()[:8]
    return {
        "is-merged": is_merged,
        "cache-key": f"evidence-{os.environ['RUNNER_OS']}-{place}-" if has_cache else "",
        "measure": bool(plan.history or plan.measure),
        "check": plan.check,
        "attest": plan.attest and is_merged,
        "pages": plan.pages and is_merged,
        "pushed": f"pushed-evidence-{place}-",  # the start of an artifact's name
        "compare": plan.compares,
        "comment": plan.comment and is_ours and os.environ["GITHUB_ACTOR"] != "dependabot[bot]",
        "artifact": f"evidence-{_plain(plan.name) or '*'}",
    }
