"""The steps that judge a pull request, and comment on it."""

import os
import re
from dataclasses import fields
from pathlib import Path

from evidence.exchange import github
from evidence.exchange.action import clone, runner
from evidence.exchange.action.plan import Plan
from evidence.exchange.comments import Comment, audited, compared
from evidence.runs.suite import GIVE_ALLOW_CHANGED
from evidence.system import settings
from evidence.text import escapes
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import POINTER

_MOST_COMMENTS = 32  # since a fork decides how many artifacts there are
_MOST_OPTIONS = 5
# Whole phrases, since a benchmark's name or a command may hold the same flag.
_ADVICE = {
    "--show-output shows": "`show-output: true` in the workflow shows",
    "raise --max-time": "raise the input `max-time`",
    "Raise --max-time": "Raise the input `max-time`",
}
_OPTION = re.compile(r"(?<![\w-])--([a-z][a-z-]{1,30})")
_FAILED_COMMAND = re.compile(r"""(['"]).*\1 (failed with exit code|was killed by signal)""")


def check(plan: Plan) -> int:
    if not (settings.ledger_folder(None) / POINTER).exists():  # it lives on a branch
        runner.require_evidence("pull")
    options = ["--format=github", f"--summary={os.environ['GITHUB_STEP_SUMMARY']}"]
    if plan.base:
        options.append(f"--base={clone.commit(plan.base)}")
    if plan.junit:
        options.append(f"--junit={plan.junit}")
    return runner.evidence("check", *options)


def fetch(plan: Plan) -> None:
    event = github.event()
    pull, queued = event.get("pull_request", {}), event.get("merge_group", {})
    base, head = (pull.get(side, {}).get("sha") for side in ("base", "head"))
    change = head or queued.get("head_sha")
    if change and plan.base in (base, queued.get("base_sha")):  # another may be another project's
        clone.require_in_head(change)
    runner.set_output("baseline", clone.baseline(plan.base, base, head))


def compare(plan: Plan) -> int:
    base = os.environ.pop("BASELINE")
    ledger, table = runner.temporary("suite"), runner.temporary("comment.md")
    table.unlink(missing_ok=True)
    arguments = plan.arguments(
        fail_if_slower=plan.fail_if_slower, fail_if_larger=plan.fail_if_larger
    )
    if plan.allow_changed and not plan.command:
        arguments.append("--allow-changed")
    # With ^0, what earlier steps have changed in the working tree does not count.
    ours = f"--rev={base}", "--rev=HEAD^0", f"--markdown={table}", f"--ledger={ledger}"
    code = runner.evidence("compare", *arguments, *ours)
    if table.exists():
        runner.set_output("recorded", True)
        if plan.command:  # its table ranks the two sides, and has no answer
            markdown = Comment(audited(ledger), plan.name).markdown()
        else:
            markdown = table.read_text(encoding="utf-8")
        runner.summarise(_for_a_workflow(markdown, plan.label))
    return code


def comment(plan: Plan) -> int:
    """The gate's answer stands whether or not it could be posted."""
    try:
        _post(Comment(audited(runner.temporary("suite")), plan.name), plan.label)
    except EvidenceError as error:
        runner.annotate("warning", f"The comment was not posted: {error}")
    return 0


def comment_on_run(plan: Plan) -> int:
    """One ledger that is refused does not keep the others from being posted."""
    folder, code, count = runner.temporary("suite"), 0, 0
    # A lone artifact is unpacked in the folder itself, and several each in one of their own.
    ledgers = [
        file.parent for file in (*folder.glob(POINTER), *sorted(folder.glob(f"*/{POINTER}")))
    ]
    if not ledgers:
        runner.annotate("notice", "That run kept no samples, so there is nothing to comment on.")
    for ledger in ledgers:
        try:
            for name in compared(reader := audited(ledger)):
                if (count := count + 1) > _MOST_COMMENTS:
                    raise InputError(f"a run gets at most {_MOST_COMMENTS} comments")
                runner.summarise(_post(Comment(reader, name), plan.label))
        except EvidenceError as error:
            runner.annotate("error", f"No comment on {_artifact(ledger)}: {error}")
            code = 1
    return code


def _artifact(ledger: Path) -> str:
    return "the run's samples" if ledger == runner.temporary("suite") else ledger.name


def _post(one: Comment, label: str) -> str:
    markdown = _for_a_workflow(one.markdown(job := github.ActionsJob()), label)
    print(github.in_words(one.post(job, markdown)))
    return markdown


def _for_a_workflow(markdown: str, label: str) -> str:
    """Its reader has a pull request and a workflow, and no command line."""
    remedy = "set the input allow-changed"
    if label:
        remedy = f"add the label “{escapes.markdown(label)}” and re-run the job"
    markdown = markdown.replace(GIVE_ALLOW_CHANGED, remedy)
    for advice, of_an_input in _ADVICE.items():
        markdown = markdown.replace(advice, of_an_input)
    if options := dict.fromkeys(_OPTION.findall(_FAILED_COMMAND.sub("", markdown))):
        places = "; ".join(map(_place_of, [*options][:_MOST_OPTIONS]))
        markdown += f"\n<sub>In the workflow, {places}.</sub>\n"
    return markdown


def _place_of(option: str) -> str:
    if option.replace("-", "_") in (field.name for field in fields(Plan)):
        return f"`--{option}` is the input `{option}`"
    return f"`--{option}` goes in the input `options`"
