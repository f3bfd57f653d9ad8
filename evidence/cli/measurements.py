"""`evidence run`, `compare` and `judge`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, is_verbose, print_json
from evidence.cli.timing_options import Asv, Harness, Lists, Name, Pytest, Scans, Step, with_flags
from evidence.measurement.options import (
    CompareCommandsOptions,
    SuiteCommitsOptions,
    SuiteOptions,
    TimeOptions,
)
from evidence.system.settings import existing_ledger, ledger_path, scratch_path
from evidence.text.amounts import share
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable
from evidence_verify.report.layout import laid_out

if TYPE_CHECKING:
    from evidence import Backfill, Ledger, Points, Run
    from evidence.measurement.suites.request import Given, Kind

_INTERRUPTED = 130
_COMMANDS = typer.Argument(metavar="'CMD'", help="Each in quotes.")


@with_flags(TimeOptions, SuiteCommitsOptions)
def run(
    commands: Annotated[list[str] | None, _COMMANDS] = None,
    name: Name = None,
    commits: Annotated[
        str | None,
        typer.Option(metavar="OLD..NEW", help="Measure each of these commits, to start a trend."),
    ] = None,
    pytest: Pytest = None,
    asv: Asv = None,
    suite: Harness = None,
    lists: Lists = None,
    scans: Scans = None,
    step: Step = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Time commands one after another, or add a commit to a suite's history.

    A command's time from a busy machine is kept, but a config cannot cite it. A suite is
    paired with an earlier commit, so its history does not depend on the machine's speed.
    """
    from evidence.api.commands import time_suite
    from evidence.measurement import parameters

    texts, values = commands or [], parameters.of_flags(lists or (), scans or (), step)
    if chosen := _suite_among("time", texts, values, options, pytest, asv, suite):
        _record(
            lambda opened: time_suite(opened, name, *chosen, commits, options),
            ledger,
            as_json,
            publishable=True,
        )
    if options.keys() & {"clock", "min_time"}:
        raise InputError("--clock and --min-time go with a suite, or with `evidence compare`")
    options["parameters"] = values
    if commits and name is None:
        raise InputError("--commits needs a --name, under which `evidence trend` shows the results")
    if commits and options.keys() & {"markdown", "csv"}:
        raise InputError("--commits writes no table: leave out --markdown and --csv")

    def call(opened: "Ledger") -> "Run | Backfill":
        if commits and name is not None:
            return opened.time_commits(name, commits, *texts, **options)
        return opened.time_commands(name, *texts, **options)

    _record(call, ledger, as_json, publishable=name is not None)


@with_flags(CompareCommandsOptions, SuiteOptions)
def compare(
    commands: Annotated[list[str] | None, _COMMANDS] = None,
    name: Name = None,
    rev: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REF",
            help="A git revision; the baseline first. Give one to compare your files with it.",
        ),
    ] = None,
    pytest: Pytest = None,
    asv: Asv = None,
    suite: Harness = None,
    lists: Lists = None,
    scans: Scans = None,
    step: Step = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Compare commands with the first one, or a suite in two revisions.

    The runs take turns, so that load hits both sides alike, and the baseline is also compared
    with itself. With --fail-if-slower, exit 3 if a candidate is that much slower, and 4 if that
    cannot be told.
    """
    from evidence.api.commands import compare_suite
    from evidence.measurement import parameters

    texts, revisions = commands or [], rev or []
    values = parameters.of_flags(lists or (), scans or (), step)
    chosen = _suite_among("compare", texts, values, options, pytest, asv, suite)

    def call(opened: "Ledger") -> "Run":
        if chosen:
            return compare_suite(opened, name, *chosen, revisions, options)
        options["parameters"] = values
        return opened.compare_commands(name, *texts, revisions=revisions, **options)

    _record(call, ledger, as_json, publishable=name is not None)


def _suite_among(
    verb: str, texts: list[str], values: object, options: dict[str, Any], *suites: str | None
) -> "tuple[Kind, Given] | None":
    """None if commands were given instead. `suites` are --pytest, --asv and --suite."""
    from evidence.measurement import plan
    from evidence.measurement.suites.request import named

    chosen = named(**dict(zip(("pytest", "asv", "suite"), suites, strict=True)))
    if chosen and verb == "time" and "markdown" in options:
        raise InputError("a suite's history writes no table: leave out --markdown")
    plan.refuse_misplaced(options, is_suite=bool(chosen))
    if not (chosen or texts):
        raise InputError(
            f"give the commands to {verb}, each in quotes, or a suite with --pytest, "
            "--asv or --suite"
        )
    if chosen and (texts or values):
        raise InputError(
            f"--{chosen[0]} takes one string, and no command or parameter: put all its words in "
            "quotes, as in --pytest 'tests -k sort'"
        )
    return chosen


def _record(
    call: Callable[["Ledger"], "Run | Backfill | Points"],
    ledger: Path | None,
    as_json: bool,
    *,
    publishable: bool,
) -> NoReturn:
    """Make the call, and print its result and where that went."""
    from evidence.api.ledger import LazyLedger

    folder = ledger_path(ledger)
    with LazyLedger(folder if publishable else scratch_path(folder)) as opened:
        try:
            result = call(opened)
            code = result.exit_code
        except KeyboardInterrupt as interrupt:
            if not interrupt.args:
                raise
            result, code = interrupt.args[0], _INTERRUPTED
    if as_json:
        said = {"answer": result.answer, "exit_code": code}
        print_json(said | {"root": opened.root, "publishable": publishable} | _json_of(result))
        for words in result.context:
            typer.echo(printable(words), err=True)
    else:
        print(result.text(verbose=is_verbose()))
        if publishable:
            print(f"root {opened.root}")
        else:
            print("This result was not added to the ledger. Give --name to keep it.")
    raise typer.Exit(code)


def _json_of(result: "Run | Backfill | Points") -> dict[str, Any]:
    found = result.to_json()
    if not isinstance(result, evidence.Run):
        return found
    keys: dict[str, Any] = {"claims": {n: asdict(c) for n, c in result.all_claims().items()}}
    if result.kind == "comparison":
        keys["comparisons"] = found.get("comparisons", [found])
    elif result.kind == "suite":
        keys |= {"comparisons": found.pop("comparisons"), "suite": found}
    return keys


def judge(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A comparison, or a claim.")],
    figure: Annotated[
        str, typer.Option(metavar="X", help="Theirs: a value, a ratio, or a change such as -5%.")
    ],
    spread: Annotated[str, typer.Option(metavar="X", help="Their ±, written the same way.")],
    by: Annotated[str, typer.Option(metavar="TEXT", help="Who they are.")],
    unit: Annotated[str | None, typer.Option(metavar="U", help="Default: the claim's.")] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record an outside judge's figure. If ours disagrees, it cannot be cited: exit 3."""
    from evidence.text import remarks

    theirs, within = share(figure, "--figure"), share(spread, "--spread")
    if ("%" in figure) != ("%" in spread) or ("%" in figure and unit):
        raise InputError(
            "write --figure and --spread both in % or both without, and % needs no unit"
        )
    if "%" in figure:  # a change, where the ledger has a ratio
        theirs, unit = theirs + 1, ""
    with evidence.Ledger(existing_ledger(ledger)) as opened:
        claim = opened.judge(name, float(theirs), spread=float(within), by=by, unit=unit)
    answer, code = f"{claim.name}: {claim.value}", 3 if claim.value == "disagrees" else 0
    if as_json:
        claims = {claim.name: asdict(claim)}
        print_json({"answer": answer, "exit_code": code, "root": opened.root, "claims": claims})
    else:
        said = (remark.line() for remark in remarks.on(claim))
        print(laid_out(answer, said, verbose=is_verbose(), indent="  "))
        print(f"root {opened.root}")
    raise typer.Exit(code)
