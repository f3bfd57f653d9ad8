"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer

LedgerOption = Annotated[
    Path | None,
    typer.Option(
        "--ledger",
        metavar="DIR",
        help="The ledger. Default: $EVIDENCE_LEDGER, the project's setting, or ./ledger.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(report: object) -> None:
    print(json.dumps(report, indent=2))
