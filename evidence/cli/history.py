"""`evidence trend`."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.system import durable
from evidence.text.amounts import share
from evidence_verify.format.errors import InputError

_GATE = "--fail-if-slower"


class TrendCommand(TyperCommand):
    """typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        limited = [bool(re.fullmatch(r"[-+\d.,]+ ?%?", word)) for word in args[1:]] + [False]
        filled = [f"{_GATE}=0%" if a == _GATE and not limited[i] else a for i, a in enumerate(args)]
        return super().parse_args(ctx, filled)


def trend(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Benchmarks, or prefixes.")
    ] = None,
    fail_if_slower: Annotated[
        str | None,
        typer.Option(
            metavar="[5%]", help="Exit 3 for a regression, past this limit, that nobody accepted."
        ),
    ] = None,
    rev: Annotated[
        str | None, typer.Option("--rev", metavar="REV", help="Follow this branch, not HEAD.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Also draw an .svg.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each benchmark over the commits, with the largest regressions first."""
    from evidence.history import commits, trend_plot, trends
    from evidence.history import trend_text as shown
    from evidence.ledger.read import access
    from evidence.text import terminal
    from evidence_verify.format.encoding import format_id

    if fail_if_slower and ("%" not in fail_if_slower or "-" in fail_if_slower):
        raise InputError(f"{_GATE} takes a percentage such as 5%, not {fail_if_slower!r}")
    if output and output.suffix.lower() != ".svg":
        raise InputError(f"a plot is SVG, so give a name such as {output.with_suffix('.svg')}")
    limit, reader = float(share(fail_if_slower or "0%", _GATE)), access.sound(ledger)
    found = trends.trends(reader, names or (), commits.Line(rev))
    if output:
        durable.write(output, [trend_plot.draw(found).encode()])
    if as_json:
        every = [
            asdict(replace(one, points=[])) | {"points": [point._asdict() for point in one.points]}
            for one in found
        ]
        print_json({"root": format_id(reader.root), "trends": every})
    elif names and len({one.name for one in found}) == 1:
        terminal.show(shown.in_full(found, limit))
    else:
        terminal.show(shown.overview(found, limit))
    if fail_if_slower:
        failed = any(one.regressions(limit) for one in found)
        raise typer.Exit(3 if failed else 0 if any(one.points for one in found) else 4)
