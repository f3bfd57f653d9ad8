"""`evidence witness`: commands that check a device's arithmetic. Exit 3 if any was wrong."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any

import typer

import evidence
from evidence.cli.guide import help_of
from evidence.cli.options import JsonOption, LedgerOption, SchedulerOption, print_json
from evidence.system.settings import existing_ledger
from evidence.text.amounts import seconds
from evidence_verify import Claim

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Check that a device computes correctly. Exit 3 if it did not.",
)

_DEVICES = "cpu, cpu:N for one core, or cuda:N."
Name = Annotated[str, typer.Option("--name", metavar="N", help="What the claims start with.")]
Device = Annotated[str, typer.Option("--device", metavar="D", help=_DEVICES)]
Library = Annotated[
    str | None, typer.Option(metavar="numpy|torch", help="Default: numpy on a CPU.")
]
Keep = Annotated[bool, typer.Option("--keep", help="Keep outputs, so that audits replay checks.")]


@app.command(**help_of("survey"))
def survey(
    name: Name = "survey",
    device: Device = "cpu",
    library: Library = None,
    types: Annotated[
        list[str] | None, typer.Option("--dtype", metavar="T", help="Such as bf16. Repeatable.")
    ] = None,
    sizes: Annotated[
        list[int] | None, typer.Option("--size", metavar="N", help="Of products. Repeatable.")
    ] = None,
    seed: Annotated[str, typer.Option(metavar="TEXT", help="Of the operands.")] = "0",
    keep: Keep = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time a set of kernels, check their results, and say how precisely each computes."""
    chosen: dict[str, Any] = {"sizes": sizes or None} | ({"dtypes": types} if types else {})
    with evidence.Ledger(ledger) as opened:
        found = evidence.witness.survey(
            opened, name, device=device, library=library, seed=seed, keep=keep, **chosen
        )
    lines = [f"WRONG RESULTS in {', '.join(found.wrong)}"] if found.wrong else []
    _report(opened, found, "kernel", found.cases, lines or ["No wrong result was seen."], as_json)
    raise typer.Exit(3 if found.wrong else 0)


@app.command(**help_of("replay"))
def replay(
    survey: Annotated[str, typer.Argument(metavar="SURVEY", help="Its name.")] = "survey",
    name: Annotated[
        str | None, typer.Option("--name", metavar="N", help="Default: SURVEY/on/DEVICE.")
    ] = None,
    device: Device = "cpu",
    library: Library = None,
    keep: Keep = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Derive a survey's transferable claims again from its seeds, on this or another device."""
    with evidence.Ledger(existing_ledger(ledger)) as opened:
        found = evidence.witness.replay(
            opened, survey, name=name, device=device, library=library, keep=keep
        )
    lists = {
        "WRONG RESULTS in": found.survey.wrong,
        "Not recovered:": found.missed,
        "Left out, because they did not stand in the survey:": found.skipped,
    }
    lines = [f"{title} {', '.join(names)}" for title, names in lists.items() if names]
    if found.share is not None:
        lines.append(f"Recovered {found.share:.0%} of the transferable claims.")
    _report(opened, found, "kernel", found.cases, lines, as_json)
    raise typer.Exit(3 if found.survey.wrong else 0)


@app.command(**help_of("soak"))
def soak(
    name: Name = "soak",
    devices: Annotated[
        list[str] | None,
        typer.Option("--device", metavar="D", help=f"{_DEVICES} Repeatable. Default: each core."),
    ] = None,
    library: Library = None,
    max_time: Annotated[str, typer.Option(metavar="TIME", help="Such as 30s or 2h.")] = "60s",
    dtype: Annotated[str, typer.Option("--dtype", metavar="T", help="Of the products.")] = "fp32",
    size: Annotated[int | None, typer.Option(metavar="N", help="Of the products.")] = None,
    scheduler: SchedulerOption = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Witness products on every core at once, under steady and then bursty load."""
    options: dict[str, Any] = {"max_time": seconds(max_time), "dtype": dtype, "size": size}
    with evidence.Ledger(ledger) as opened:
        found = evidence.witness.soak(
            opened,
            name,
            devices=devices or ["cpu"],
            library=library,
            scheduler=scheduler,
            **options,
        )
    none_seen = "No error seen. At 95 % confidence, the share of checks that fail is under `bound`."
    lines = [f"WRONG RESULTS on {', '.join(found.faulty)}"] * bool(found.faulty)
    lines += [f"NOT SCREENED, as they gave no result: {', '.join(found.lost)}"] * bool(found.lost)
    lines = lines or [none_seen]
    _report(opened, found, "device", found.devices, lines, as_json)
    raise typer.Exit(3 if found.faulty else 4 if found.lost else 0)


def _report(
    ledger: "evidence.Ledger",
    found: Any,
    title: str,
    rows: Mapping[str, Mapping[str, Claim]],
    lines: list[str],
    as_json: bool,
) -> None:
    if as_json:
        print_json({"root": ledger.root, **asdict(found)})
        return
    from evidence.ledger.write.recorder import session_of
    from evidence.runs.refusals import refusal_of
    from evidence.text import terminal
    from evidence.views import tables

    refusals = {}
    if refused := [c for row in rows.values() for c in row.values() if c.standing == "refused"]:
        with evidence.Ledger(ledger.path) as again, session_of(again).reading() as reader:
            refusals = {claim.id: refusal_of(reader, claim) for claim in refused}
    terminal.show(*map(terminal.text, lines), tables.grid(title, rows, refusals))
    print(f"root {ledger.root}")
