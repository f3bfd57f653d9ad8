"""`evidence witness`: commands that check a device's arithmetic. Exit 3 if any was wrong."""

from typing import Annotated, Any

import typer

import evidence
from evidence.cli.guide import help_of
from evidence.cli.options import JsonOption, LedgerOption, SchedulerOption, finish
from evidence.system.settings import existing_ledger
from evidence.text.amounts import seconds

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Check that a device computes correctly. Exit 3 if it did not, and 4 if that is unclear.",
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
    finish(found, as_json, root=opened.root)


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
    finish(found, as_json, root=opened.root)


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
    finish(found, as_json, root=opened.root)
