"""Commands for a ledger that is damaged, or holds what it should not."""

from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, SourceOption, finish


def repair(
    copies: Annotated[
        list[str] | None,
        typer.Option(
            "--from", metavar="COPY", help="A folder, .zip or URL. Default: git's history."
        ),
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replace damaged or missing files with ones that hash rightly, and rebuild root.json."""
    done = evidence.repair(*copies or (), ledger=ledger)
    finish(done, as_json, root=done.root)


def extract(
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A folder that does not exist yet.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Every audit will show it.")],
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME_OR_ID", help="Drop it, and all that rests on it. Repeatable."),
    ] = None,
    last: Annotated[
        int | None, typer.Option(metavar="N", help="Keep only the last N attempts at each name.")
    ] = None,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a new ledger from what is sound and wanted. The old one stays as it is."""
    done = evidence.extract(new, reason=reason, without=without or (), last=last, ledger=ledger)
    finish(done, as_json, root=done.root)
