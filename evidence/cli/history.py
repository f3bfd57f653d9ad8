"""`evidence trend`."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from evidence.cli.options import JsonOption, LedgerOption, finish
from evidence.system import durable
from evidence.text.amounts import share
from evidence_verify.format.errors import InputError

_GATE = "--fail-if-slower"
_LIMIT = re.compile(r"[-+\d.,]+ ?%?")


class TrendCommand(TyperCommand):
    """Gives a bare --fail-if-slower the limit 0%. Unlike click, typer has no optional values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            f"{_GATE}=0%" if word == _GATE and not _LIMIT.fullmatch(following) else word
            for word, following in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, filled)


def trend(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Benchmarks, or prefixes.")
    ] = None,
    fail_if_slower: Annotated[
        str | None,
        typer.Option(
            metavar="[5%]", help="Exit 3 if one is this far past its accepted level; 4 if unclear."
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
    from evidence.history import trend_plot
    from evidence.history.trend_answer import Trends
    from evidence.ledger.read import access

    if fail_if_slower and ("%" not in fail_if_slower or "-" in fail_if_slower):
        raise InputError(f"{_GATE} takes a percentage such as 5%, not {fail_if_slower!r}")
    if output and output.suffix.lower() != ".svg":
        raise InputError(f"a plot is SVG, so give a name such as {output.with_suffix('.svg')}")
    limit = float(share(fail_if_slower, _GATE)) if fail_if_slower else None
    found = Trends.of(access.sound(ledger), names or (), rev, limit)
    if output:
        durable.write_output(output, [trend_plot.draw(found.trends).encode()])
    finish(found, as_json)
