"""Commands that show what an audited ledger holds."""

from dataclasses import asdict
from typing import Annotated

import typer

import evidence
from evidence.cli.options import (
    ByOption,
    DecimalOption,
    EncodingOption,
    FormatOption,
    JsonOption,
    LedgerOption,
    UnitOption,
    ValueOption,
    is_verbose,
    print_json,
)
from evidence_verify.report.layout import laid_out


def show(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME",
            help="A benchmark, a claim, a prefix, a pattern with *, or any printed id.",
        ),
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="A row for every figure, also of retired names.")
    ] = False,
    rev: Annotated[
        str | None, typer.Option("--rev", metavar="REV", help="As measured at a git revision.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--tree", help="Follow a figure through every step and condition.")
    ] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the benchmarks, or show one with its figures, its samples and the other attempts.

    The spread is the median absolute deviation, as a share of the median.
    """
    from evidence.ledger.read import access
    from evidence.text import terminal
    from evidence.views import selection
    from evidence.views.show import as_json as shown_as_json
    from evidence.views.show import parts
    from evidence_verify.format.encoding import format_id

    chosen = selection.select(access.sound(ledger), name, rev)
    if as_json:
        print_json(shown_as_json(chosen))
    else:
        terminal.show(*parts(chosen, every=every, whole=whole), verbose=is_verbose())
        if not chosen.is_root:
            print(f"root {format_id(chosen.reader.root)}")
    if any(one.standing == "unverifiable" for one in chosen.claims.values()):
        raise typer.Exit(2)


def log(
    count: Annotated[
        int | None, typer.Option("-n", "--max-count", min=1, metavar="N", help="Only the newest N.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what was added to the ledger, newest first."""
    from evidence.ledger.read import access
    from evidence.views import log

    seals = log.seals(reader := access.sound(ledger), count)
    if as_json:
        print_json({"root": seals[0].root, "seals": [asdict(seal) for seal in seals]})
    else:
        every = (log.lines(reader, seal) for seal in seals)
        print("\n\n".join(laid_out(root, rest, verbose=True) for root, *rest in every))


def diff(
    old: Annotated[
        str | None,
        typer.Argument(
            metavar="OLD",
            help="A root, a git revision, a ledger or results. Default: the parent.",
        ),
    ] = None,
    new: Annotated[str | None, typer.Argument(metavar="NEW", help="Default: the head.")] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Also the means, spreads and so on beside each median.")
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    format: FormatOption = None,
    encoding: EncodingOption = None,
    value: ValueOption = None,
    by: ByOption = None,
    unit: UnitOption = None,
    decimal: DecimalOption = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two roots, revisions, ledgers or result files, with no verdict: nothing is paired."""
    from evidence.text import terminal

    found = evidence.diff(
        old,
        new,
        ledger=ledger,
        format=format,
        encoding=encoding,
        value=value,
        by=by or (),
        unit=unit,
        decimal=decimal,
    )
    if as_json:
        print_json(found.to_json())
    elif markdown:
        print(found.markdown())
    else:
        terminal.show(*map(terminal.text, [found.answer, *found.warnings]))
        if found.changes:
            terminal.show(found.table(every=every), verbose=is_verbose())
