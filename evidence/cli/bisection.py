"""`evidence bisect`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

import evidence
from evidence.cli import suites
from evidence.cli import timing_options as option
from evidence.cli.measurements import COMPARE_SECONDS
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.system.settings import ledger_path
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

if TYPE_CHECKING:
    from evidence.history.bisection import Compare
    from evidence.ledger.write.session import Session
    from evidence.measurement.commands import Recipe
    from evidence.measurement.plan import Plan

_NO_SCAN = dict.fromkeys(
    ("command_name", "parameter_list", "parameter_scan", "parameter_step_size")
)


def bisect(
    command: Annotated[
        str | None,
        typer.Argument(metavar="'CMD'", help="Default: the command that was recorded as NAME."),
    ] = None,
    good: Annotated[
        str | None, typer.Option(metavar="REV", help="Default: before the trend's latest change.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar="REV", help="Default: after that change, or HEAD.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="N", help="The benchmark.")] = None,
    fail_if_slower: Annotated[
        str | None,
        typer.Option(metavar="5%", help="How much the ends must differ at least. Default: 1%."),
    ] = None,
    copy: option.Copy = None,
    pytest: option.Pytest = None,
    python: option.Python = None,
    timeout: option.Timeout = None,
    precision: option.Precision = None,
    aa_band: option.Band = None,
    together: option.Together = False,
    clock: option.Clock = "own",
    same_output: option.SameOutput = False,
    runner: option.Runner = None,
    warmup: option.Warmup = 1,
    runs: option.Runs = None,
    max_time: option.MaxTime = None,
    setup: option.Setup = None,
    prepare: option.Prepare = None,
    cleanup: option.Cleanup = None,
    input: option.Input = None,
    ignore_failure: option.IgnoreFailure = False,
    show_output: option.ShowOutput = False,
    shell: option.Shell = False,
    affinity: option.Affinity = None,
    backend: option.Backends = None,
    max_load: option.MaxLoad = None,
    max_drift: option.MaxDrift = None,
    path: option.TimedPath = None,
    data: option.Data = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the commit that changed the speed of a command or a test, by paired comparisons.

    Run it again to go on after an interruption. Exit 4 if no commit could be confirmed.
    """
    given = dict(locals()) | _NO_SCAN
    from evidence.history import bisection as bisecting
    from evidence.ledger.write.recorder import session_of

    suite = suites.request(given)
    if not name and not ((command or suite) and good):
        raise InputError(
            "give a command or --pytest with --good REV, or the --name of a benchmark's trend"
        )
    good, bad = _fill_in(given)
    commits = bisecting.candidates(good, bad)
    plan = option.plan(given, suites.SUITE_SECONDS if suite else COMPARE_SECONDS)
    recipes, followed = {} if suite else option.recipes(given), {}
    caveats = option.caveats([commits[0], commits[-1]], given)
    with _explaining(commits[0]), evidence.Ledger(ledger_path(ledger)) as opened:
        session = session_of(opened)
        if suite:
            from evidence.history import suite_bisection

            label, why = suite_bisection.choose(
                session, suite, plan, commits[0], commits[-1], given["name"]
            )
            typer.echo(printable(f"Following {label}: {why}."), err=True)
            work = replace(suite, only=label).key()
            compare, followed = (
                suite_bisection.comparer(session, suite, label),
                {"benchmark": label},
            )
        else:
            ((label, recipe),) = recipes.items()
            work, compare = recipe.key(), _comparer(session, recipe)
        full = f"bisect/{name or label}/{bisecting.question(work, plan)}"
        found = bisecting.Search(session, full, plan, compare).run(commits)
    if as_json:
        print_json({"root": opened.root, **found.to_json(), **followed})
    else:
        lines = [found.answer, *found.details()]
        if suite:
            lines.append(f"The benchmark is {label}.")
        lines[1:1] = [f"Warning: {words}" for words in caveats]
        print("\n  ".join(map(printable, lines)))
        print(f"root {opened.root}")
    raise typer.Exit(found.exit_code)


@contextmanager
def _explaining(good: str) -> Iterator[None]:
    from evidence.measurement import working_tree
    from evidence.measurement.workload import Failure

    try:
        yield
    except Failure as failure:
        if not failure.commit:
            raise
        raise Failure(f"{failure}. {working_tree.explained(failure, good)}") from None


def _comparer(session: "Session", recipe: "Recipe") -> "Compare":
    from evidence.measurement import sides
    from evidence.measurement.comparer import Comparer

    def compare(baseline: str, candidate: str, full: str, asked: "Plan") -> None:
        comparing = Comparer(session, full, asked)
        with sides.of_revisions(recipe, [baseline, candidate]) as (both, fixture, builds):
            comparing.compare(both[0], {None: both[1]}, fixture, builds=builds)
        if comparing.interrupted:
            raise KeyboardInterrupt

    return compare


def _fill_in(given: dict[str, Any]) -> tuple[str, str]:
    """The ends, and in `given` the commands, from the benchmark's history where none were named."""
    from evidence.history import suspicions
    from evidence.ledger.read import access
    from evidence.system import git
    from evidence.text.redaction import MARK

    name, good, bad = given["name"], given["good"], given["bad"]
    if not good:
        suspected = suspicions.latest_change(access.sound(given["ledger"]), name)
        name = given["name"] = suspected.name
        good, bad = suspected.good, bad or suspected.bad
    if not given["command"] and given["pytest"] is None:
        reader = access.sound(given["ledger"])
        recorded = suspicions.recorded_commands(reader, name)
        if "command" not in recorded:
            raise InputError(f"{name!r} was not timed as a command: give the command, or --pytest")
        given["shell"] |= bool(recorded.pop("shell", None))
        for step in (step for step in recorded if not given[step]):
            if MARK in recorded[step]:
                how = "as the argument" if step == "command" else f"with --{step}"
                raise InputError(
                    f"the {step} of {name!r} was recorded without its secrets, as "
                    f"{recorded[step]!r}: give it {how}"
                )
            typer.echo(printable(f"The {step}, as recorded: {recorded[step]}"), err=True)
            given[step] = recorded[step] if step in ("command", "input") else [recorded[step]]
        if not given["copy"] and (files := suspicions.recorded_copies(reader, name)):
            given["copy"] = [os.path.relpath(git.top() / file) for file in files]
            typer.echo(printable(f"To copy, as recorded: {', '.join(given['copy'])}"), err=True)
    given["commands"] = [given["command"]]
    return good, bad or "HEAD"
