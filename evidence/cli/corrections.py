"""Commands that correct the record, or mend a ledger that is damaged."""

from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, SourceOption, finish
from evidence.system.settings import existing_ledger


def discard(
    target: Annotated[
        str, typer.Argument(metavar="NAME_OR_ID", help="A claim, a series, or the start of an id.")
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It stays in the record.")],
    run: Annotated[
        bool, typer.Option("--run", help="Also all that was measured with it, such as CPU times.")
    ] = False,
    restore: Annotated[
        bool, typer.Option("--restore", help="Claim the last good run again, with a note.")
    ] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Withdraw a series or a claim, and all that rests on it. This cannot be undone."""
    from evidence.exchange import corrections

    done = corrections.discard(existing_ledger(ledger), target, reason, run=run, restore=restore)
    finish(done, as_json, root=done.root)


def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A benchmark, or a prefix.")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Let a benchmark's trend go on under its new name."""
    from evidence.exchange import corrections

    done = corrections.rename(existing_ledger(ledger), old, new)
    finish(done, as_json, root=done.root)


def retire(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A claim, or a prefix.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It stays in the record.")],
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say that a name is no longer measured. Its history stays, but nothing cites it any more."""
    from evidence.exchange import corrections

    done = corrections.retire(existing_ledger(ledger), name, reason)
    finish(done, as_json, root=done.root)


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
