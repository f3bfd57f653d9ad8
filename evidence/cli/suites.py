"""`evidence compare --pytest`, and `evidence comment`."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evidence.cli import timing_options as option
from evidence.cli.options import JsonOption, SourceOption, print_json
from evidence.text import amounts
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

if TYPE_CHECKING:
    from evidence.ledger.write.session import Session
    from evidence.measurement.comparison import Comparison
    from evidence.measurement.plan import Plan
    from evidence.measurement.suites.results import Row, Suite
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
    from evidence.measurement.suites import results
    from evidence.measurement.suites import text as words
    from evidence.measurement.suites.runner import SuiteRun
    from evidence_verify.format.store import storage_errors

    name = "pytest" if given["name"] is None else given["name"]
    run = SuiteRun(session, name, plan, asked)
    run.compare(*given["rev"])
    with session.reading() as reader:
        suite = results.read(reader, name)
        if given["as_json"]:
            claims = {one: asdict(reader.claim(claim.id)) for one, claim in run.claims.items()}
            report |= {"claims": claims, "suite": _suite_as_json(suite)}
            report["comparisons"] = [
                _row_as_json(suite, row, run.comparisons.get(row.benchmark)) for row in suite.rows
            ]
    if given["as_json"]:
        for hint in run.hints:
            typer.echo(printable(hint), err=True)
    else:
        print("\n".join(words.lines(suite, caveats, run.hints)))
    if given["markdown"]:
        with storage_errors("write", given["markdown"]):
            text = words.markdown(suite, caveats=caveats, hints=run.hints)
            given["markdown"].write_text(text, encoding="utf-8")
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
    from evidence.measurement.suites import results
    from evidence.measurement.suites import text as words

    job = github.ActionsJob() if post else None
    suite = results.read(access.sound(ledger, cached=False), name)
    if job:
        job.require_measured([suite.listing.candidate, *suite.listing.parents])
    apart = job and job.head.number is None
    markdown = words.markdown(suite, _FROM_ANOTHER_JOB if apart else "")
    if not as_json:
        print(markdown, flush=True)
    posted = job.post(name, markdown) if job else []
    if as_json:
        print_json({"markdown": markdown, "posted": [one._asdict() for one in posted]})
    elif job:
        said = [f"The comment on #{number} was {what}." for number, what in posted]
        typer.echo("\n".join(said) or _SUPERSEDED, err=True)


def _suite_as_json(suite: "Suite") -> dict[str, Any]:
    from evidence.measurement.suites.text import answer

    mean = suite.mean
    return {
        "name": suite.name,
        "answer": answer(suite),
        "gate": suite.gate,
        "ratio": mean and mean.effect.ratio,
        "interval": mean and mean.effect.interval,
        "control": mean and mean.control.ratio,
        "verdict": mean and mean.verdict,
        "rounds": mean.rounds if mean else 0,
        "baseline": suite.listing.baseline,
        "candidate": suite.listing.candidate,
    }


def _row_as_json(suite: "Suite", row: "Row", result: "Comparison | None") -> dict[str, Any]:
    """One that was not compared has the same keys, with nothing in most of them."""
    from evidence.measurement.comparison import Comparison

    listed = {"benchmark": row.benchmark, "status": row.status}
    if result:
        return result.to_json() | listed
    empty = dict.fromkeys(field.name for field in fields(Comparison))
    known = {"name": f"{suite.name}/{row.benchmark}", "gate": row.gate, "standing": "unmeasured"}
    words = {"reason": row.why or row.status, "answer": f"Not compared: {row.status}"}
    return empty | known | words | {"notes": [], "advice": [], "claims": {}, "rounds": 0} | listed
