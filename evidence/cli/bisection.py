"""`evidence bisect`."""

from typing import Annotated, Any

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, finish
from evidence.cli.timing_options import Asv, Harness, Pytest, with_flags
from evidence.measurement.options import BisectOptions


@with_flags(BisectOptions)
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
    pytest: Pytest = None,
    asv: Asv = None,
    suite: Harness = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Find the commit that changed the speed of a command or a benchmark, by paired comparisons.

    The ends must differ by more than --fail-if-slower, or else 1%. Run it again to go on after an
    interruption. Exit 4 if no commit could be confirmed.
    """
    suites: dict[str, Any] = {"pytest": pytest, "asv": asv, "suite": suite}
    found = evidence.bisect(
        command, good=good, bad=bad, name=name, ledger=ledger, **suites, **options
    )
    finish(found, as_json, root=found.root)
