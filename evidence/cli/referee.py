"""`evidence referee`."""

import ast
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from evidence.cli.options import JsonOption, LedgerOption, finish
from evidence.system.settings import ledger_path
from evidence.text.amounts import seconds
from evidence_verify.format.errors import InputError


def referee(
    problem: Annotated[
        Path, typer.Argument(metavar="PROBLEM.py", help="It has inputs(rng) and reference().")
    ],
    candidate: Annotated[Path, typer.Argument(metavar="CANDIDATE.py", help="It has solve().")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="N", help="Default: that of the problem's file.")
    ] = None,
    at_least: Annotated[
        float | None, typer.Option(metavar="X", help="The speed-up to reach, such as 1.2.")
    ] = None,
    constants: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A size in the problem. Repeatable."),
    ] = None,
    max_time: Annotated[
        str | None, typer.Option(metavar="TIME", help="For a narrower interval, such as 30s.")
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="After which loading, or a call, has hung.")
    ] = None,
    repeat: Annotated[
        str | None, typer.Option(metavar="SEED", help="Only make this call again, to debug it.")
    ] = None,
    case: Annotated[str | None, typer.Option(metavar="LABEL", help="Of that call.")] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find out whether code that nobody has read is correct, and how much faster it is.

    It is timed from outside its process, on new inputs for every call, and every output is checked.
    Exit 3 if it is wrong, crashes, hangs or is surely below --at-least, and 4 if that is undecided.
    This is no sandbox: run code that may be hostile in a container.
    """
    from evidence.api.ledger import LazyLedger
    from evidence.referee import attempts

    settings = dict(map(_setting, constants or ()))
    patience = seconds(timeout, "--timeout") if timeout else None
    if repeat is not None:
        with redirect_stdout(sys.stderr):
            again = attempts.repeat((problem, candidate), repeat, case, settings, patience)
        finish(again, as_json)
    if case is not None:
        raise InputError("--case goes with --repeat: an attempt is judged on every case")
    # What the problem prints must not come before the answer.
    with LazyLedger(ledger_path(ledger)) as opened, redirect_stdout(sys.stderr):
        found = opened.referee(
            problem.stem if name is None else name,
            problem,
            candidate,
            at_least=at_least,
            settings=settings,
            max_time=seconds(max_time) if max_time else None,
            timeout=patience,
        )
    finish(found, as_json, root=opened.root, context=found.context)


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    with suppress(ValueError, SyntaxError):
        return name, ast.literal_eval(value)
    raise InputError(f"--set takes a name and a Python value, such as n=500, not {text!r}")
