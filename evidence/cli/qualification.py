"""`evidence qualify`."""

from pathlib import Path
from typing import Annotated

import typer

from evidence.cli.options import JsonOption, LedgerOption, finish, print_json
from evidence_verify.format.text import printable


def qualify(
    plan: Annotated[Path, typer.Argument(metavar="PLAN")] = Path("plan.yaml"),
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer samples, the same thresholds.")
    ] = False,
    steps: Annotated[
        list[str] | None,
        typer.Option("--step", metavar="S", help="Only solo, concurrency, interference or fit."),
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Do not resume.")] = False,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only say how long it would take.")
    ] = False,
    init: Annotated[bool, typer.Option("--init", help="Write a plan to start from.")] = False,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of plans.")
    ] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure whether this machine carries a load, and whether a component helps.

    Exit 0 says that the deadlines held in these runs. Exit 3 if a check failed.
    """
    from evidence.api import qualification
    from evidence.qualification.plan import Plan
    from evidence.qualification.tasks import STEPS

    if schema:
        print_json(Plan.model_json_schema())
        return
    if init:
        finish(qualification.scaffold(plan), as_json)
    if estimate:
        finish(qualification.estimate(plan, ledger, quick, steps or STEPS), as_json)
    found = qualification.qualify(
        plan,
        ledger=ledger,
        quick=quick,
        steps=steps or STEPS,
        restart=restart,
        say=lambda words: typer.echo(printable(words), err=True),
    )
    finish(found, as_json, root=found.root)
