"""Commands that join ledgers, and that keep one on a git branch of its own."""

from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, TrustOption, finish
from evidence.system import settings

BranchOption = Annotated[
    str | None,
    typer.Option("--branch", metavar="NAME", help="Default: the project's setting, or evidence."),
]
RemoteOption = Annotated[
    str | None,
    typer.Option("--remote", metavar="NAME", help="Default: the project's setting, or origin."),
]


def pull(
    branch: BranchOption = None,
    remote: RemoteOption = None,
    trust: TrustOption = None,
    untrusted: Annotated[
        bool, typer.Option("--untrusted", help="Take a head that no trusted key has signed.")
    ] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch the ledger's branch, audit it, and merge it into the local ledger."""
    from evidence.exchange import remotes
    from evidence.ledger.write.branch import Branch
    from evidence_verify.api import allowed_signers

    where = Branch.of(project := settings.find(), remote, branch)
    allowed = None if untrusted else allowed_signers(trust or project.trust_path)
    pulled = remotes.pull(settings.ledger_folder(ledger), where, allowed)
    finish(pulled, as_json, root=pulled.root)


def push(
    branch: BranchOption = None,
    remote: RemoteOption = None,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Sign with this SSH key, on top of a trusted head."),
    ] = None,
    trust: TrustOption = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge the local ledger into its branch. It tries again if another push comes first."""
    from evidence.exchange import remotes
    from evidence.ledger.write.branch import Branch
    from evidence_verify.api import allowed_signers

    where = Branch.of(project := settings.find(), remote, branch)
    allowed = allowed_signers(trust or project.trust_path)
    pushed = remotes.push(settings.existing_ledger(ledger), where, key, allowed)
    finish(pushed, as_json, root=pushed.root)


def merge(
    others: Annotated[
        list[Path] | None, typer.Argument(metavar="LEDGER", help="Other ledgers to take in.")
    ] = None,
    install_driver: Annotated[
        bool, typer.Option("--install-driver", help="Have git join the roots when it merges.")
    ] = False,
    driver: Annotated[tuple[Path, Path, Path] | None, typer.Option(hidden=True)] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Join the results of several ledgers, or of two git branches that conflict in root.json."""
    from evidence.exchange import driver as git_driver

    if driver:
        if not git_driver.resolve(*driver):
            typer.echo(
                f"evidence: the roots are joined; now `git add {driver[2].parent}` and go on",
                err=True,
            )
            raise typer.Exit(1)
        return
    if install_driver:
        finish(git_driver.install(settings.existing_ledger(ledger)), as_json)
    merged = evidence.merge(*others or (), ledger=ledger)
    finish(merged, as_json, root=merged.root)
