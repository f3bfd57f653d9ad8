"""Commands that join ledgers, and that keep one on a git branch of its own."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, TrustOption, print_json
from evidence.system import settings
from evidence.text.names import stems
from evidence_verify.format.text import counted, listed, printable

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
    allowed = None if untrusted else allowed_signers(trust or project.path("trust"))
    merged = remotes.pull(settings.ledger_folder(ledger), where, allowed)
    if as_json:
        nothing: dict[str, object] = {"root": None, "heads": [], "copied": 0, "conflicted": []}
        print_json(asdict(merged) if merged else nothing)
    elif merged:
        print(printable(f"Pulled {counted(merged.copied, 'file')} from {where}."))
        if merged.conflicted:
            names = listed(stems(merged.conflicted))
            print(printable(f"Both sides measured {names}; `evidence push` settles which counts."))
        print(f"root {merged.root}")
    else:
        print(printable(f"There is nothing to pull yet: `evidence push` will create {where}."))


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
    allowed = allowed_signers(trust or project.path("trust"))
    folder = settings.existing_ledger(ledger)
    pushed = remotes.push(folder, where, key and key.expanduser(), allowed)
    if as_json:
        print_json(asdict(pushed))
        return
    signed = f", signed with {pushed.key}" * bool(pushed.key)
    print(printable(f"Pushed {counted(pushed.sent, 'file')} to {where}{signed}."))
    if pushed.claimed_again:
        names = listed(stems(pushed.claimed_again))
        print(printable(f"Both sides measured {names}; the newest commit's results count."))
    print(f"root {pushed.root}")


def merge(
    archives: Annotated[
        list[Path] | None, typer.Argument(metavar="ARCHIVE", help="Other ledgers to take in.")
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
        git_driver.install(folder := settings.existing_ledger(ledger))
        print(f"Installed for this clone. Commit {folder / '.gitattributes'}.")
        return
    merged = evidence.merge(*archives or (), ledger=ledger)
    if as_json:
        print_json(asdict(merged))
        return
    copied = f", and copied {counted(merged.copied, 'file')}" * bool(merged.copied)
    if len(merged.heads) > 1:
        print(f"Joined {len(merged.heads)} histories{copied}.")
    else:
        print(f"There is only one history, so nothing needed joining{copied}.")
    if merged.conflicted:
        names = listed(stems(merged.conflicted))
        print(printable(f"Both sides measured {names}: measure that again before you cite it."))
    print(f"root {merged.root}")
