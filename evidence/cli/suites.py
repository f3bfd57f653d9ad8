"""`evidence compare --pytest`, and `evidence comment`."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evidence.cli import timing_options as option
from evidence.cli.options import JsonOption, SourceOption, print_json
from evidence.text import amounts
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

if TYPE_CHECKING:
    from evidence.ledger.write.session import Session
    from evidence.measurement.plan import Plan
    from evidence.measurement.suites.runner import Request

SUITE_SECONDS = 300
_FOR_COMMANDS = (
    "command_name", "together", "same_output", "prepare", "parameter_list", "parameter_scan",
    "parameter_step_size", "input", "ignore_failure", "shell", "csv", "work",
)  # fmt: skip
_FROM_ANOTHER_JOB = (
    "The pull request's own job took the samples, and this one recomputed every figure from them."
)
_SUPERSEDED = "Nothing was posted: no open pull request has this commit as its head any more."
_FOR_SUITES = ("allow_changed", "python", "timeout")


def request(given: Mapping[str, Any]) -> "Request | None":
    """None if a command is to be timed, and no suite."""
    is_suite = given["pytest"] is not None
    for key in (key for key in (_FOR_COMMANDS if is_suite else _FOR_SUITES) if given.get(key)):
        flag = f"--{key.replace('_', '-')}"
        raise InputError(
            f"{flag} {'is for commands, not for' if is_suite else 'goes with'} --pytest"
        )
    if not is_suite:
        return None
    from evidence.measurement.suites.runner import TIMEOUT_SECONDS, Request

    if given.get("commands") or given.get("command"):
        raise InputError(
            "--pytest takes one string, and no command: write --pytest 'tests -k sort'"
        )
    try:
        arguments = shlex.split(given["pytest"])
    except ValueError as error:
        raise InputError(f"cannot split --pytest {given['pytest']!r} into words: {error}") from None
    hooks = {hook: given[hook] or [None] for hook in ("setup", "cleanup")}
    if any(len(commands) > 1 for commands in hooks.values()):
        raise InputError("give --setup and --cleanup once: each runs in every checkout")
    timeout = amounts.seconds(given["timeout"] or str(TIMEOUT_SECONDS), "--timeout")
    if timeout <= 0:
        raise InputError("--timeout must be above zero")
    return Request(
        arguments=arguments,
        python=given["python"],
        setup=hooks["setup"][0],
        cleanup=hooks["cleanup"][0],
        timeout=timeout,
        allow_changed=given.get("allow_changed", False),
        show_output=given["show_output"],
        copy=option.copies(given),
    )


def compare(
    session: "Session",
    plan: "Plan",
    asked: "Request",
    given: Mapping[str, Any],
    report: dict[str, Any],
    caveats: Sequence[str],
) -> int:
    """Returns the exit code."""
    from evidence.measurement.suites.runner import SuiteRun
    from evidence.views.comment import markdown
    from evidence_verify.format.store import storage_errors

    run = SuiteRun(session, "pytest" if given["name"] is None else given["name"], plan, asked)
    suite = run.compare(*given["rev"])
    said = [*(f"Warning: {words}" for words in caveats), *run.hints]
    if given["as_json"]:
        found = suite.to_json()
        report["claims"] = {name: asdict(claim) for name, claim in suite.all_claims().items()}
        report |= {"comparisons": found.pop("comparisons"), "suite": found}
        for hint in run.hints:
            typer.echo(printable(hint), err=True)
    else:
        print("\n  ".join(map(printable, dict.fromkeys([suite.answer, *said, *suite.details()]))))
    if given["markdown"]:
        with storage_errors("write", given["markdown"]):
            given["markdown"].write_text(markdown(suite, remarks=said), encoding="utf-8")
    return 130 if run.interrupted else suite.exit_code


def comment(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The --name of compare --pytest.")],
    post: Annotated[
        bool, typer.Option("--post", help="In GitHub Actions, put it on the pull request too.")
    ] = False,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit a ledger without the cache, and write the comment on its latest run of a suite."""
    from evidence.exchange import github
    from evidence.ledger.read import access
    from evidence.views import comment as comments

    job = github.ActionsJob() if post else None
    suite = comments.suite_named(access.sound(ledger, cached=False), name)
    assert suite.listing
    if job:
        job.require_measured([suite.listing.candidate, *suite.listing.parents])
    apart = job and job.head.number is None
    markdown = comments.markdown(suite, _FROM_ANOTHER_JOB if apart else "")
    if not as_json:
        print(markdown, flush=True)
    posted = job.post(name, markdown) if job else []
    if as_json:
        print_json({"markdown": markdown, "posted": [one._asdict() for one in posted]})
    elif job:
        said = [f"The comment on #{number} was {what}." for number, what in posted]
        typer.echo("\n".join(said) or _SUPERSEDED, err=True)
