"""`evidence qualify`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, finish, print_json
from evidence_verify.format.store import storage_errors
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

    It never approves: exit 0 says only that nothing spoke against it. Exit 3 if a check failed.
    """
    from evidence.api import qualification
    from evidence.qualification.plan import Plan
    from evidence.qualification.tasks import STEPS
    from evidence_verify.report.results import WORDS

    if schema:
        print_json(Plan.model_json_schema())
        return
    if init:
        from importlib import resources

        from evidence.exchange.exports import Written

        with storage_errors("write", plan), plan.open("xb") as stream:
            stream.write(
                resources.files("evidence.qualification").joinpath("scaffold.yaml").read_bytes()
            )
        finish(Written((str(plan),), "Fill in the workloads and their contracts."), as_json)
    if estimate:
        guess = qualification.estimate(plan, ledger, quick, steps or STEPS)
        print_json(guess) if as_json else print(guess["message"], guess["utilisation"], sep="\n")
        return

    found = evidence.qualify(
        plan,
        ledger=ledger,
        quick=quick,
        steps=steps or STEPS,
        restart=restart,
        say=lambda words: typer.echo(printable(words), err=True),
    )
    if as_json:
        print_json({key: x for key, x in asdict(found).items() if key != "plain_summary"})
    else:
        files = {"Report": found.report, "Receipt": str(Path(found.report).with_suffix(".md"))}
        files |= {"Plot": found.plot or "", "Frozen": found.config or ""}
        lines = [printable(f"{what}: {file}") for what, file in files.items() if file]
        lines += [f"Outcome: {WORDS[found.standing]}", f"root {found.root}"]
        print(found.plain_summary, "", *lines, sep="\n")
    raise typer.Exit(0 if found else 3)
