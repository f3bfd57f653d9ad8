"""Commands that judge."""

from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence_verify.errors import EvidenceError, InputError
from evidence_verify.report import failure


def verify(
    root: Annotated[
        Path | None,
        typer.Argument(metavar="[ROOT_JSON]", help="A ledger's root.json, or its folder."),
    ] = None,
    config: Annotated[
        list[Path] | None,
        typer.Option("--config", metavar="FILE", help="A frozen config to check too. Repeatable."),
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recompute every hash and value in a ledger, offline."""
    try:
        if root and ledger:
            raise InputError("give either ROOT_JSON or --ledger, not both")
        audit = evidence.verify(root or ledger, configs=config or ())
    except EvidenceError as error:
        if not as_json:
            raise
        audit = failure(error)
    if as_json:
        print_json(audit.to_json())
    else:
        print(audit)
    raise typer.Exit(audit.exit_code)
