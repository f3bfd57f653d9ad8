"""Commands that show what an audited ledger holds."""

from dataclasses import asdict
from typing import Annotated

import typer

from evidence.cli.options import JsonOption, LedgerOption, print_json


def show(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="A claim or series, or a prefix such as io/read."),
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the claims, or follow one down to its samples."""
    from evidence.reading import sound_archive, unknown_claim
    from evidence.views import claims, terminal, tree

    archive = sound_archive(ledger)
    audit = archive.audit()
    shown = dict(audit.claims)
    series = tree.series_named(archive, name) if name is not None and name not in shown else []
    if name is not None:
        prefix = f"{name.rstrip('/')}/"
        under = {n: claim for n, claim in shown.items() if n.startswith(prefix)}
        shown = {name: shown[name]} if name in shown else under
        if not shown and not series:
            raise unknown_claim(name, audit.claims)
    if as_json:
        report: dict[str, object] = {
            "root": audit.root,
            "claims": {n: asdict(claim) for n, claim in shown.items()},
        }
        if name in shown:
            report["attempts"] = [asdict(claim) for claim in tree.attempts(archive, name)]
        print_json(report)
    else:
        if name in shown:
            terminal.show(tree.of_claim(archive, shown[name]))
        elif shown or not series:
            terminal.show(claims.table(shown.values()))
        for entry in series[-1:]:
            terminal.show(tree.of_entry(archive, entry))
        print(f"root {audit.root}")
    raise typer.Exit(2 * any(claim.standing == "unverifiable" for claim in shown.values()))


def log(
    count: Annotated[
        int | None, typer.Option("-n", "--max-count", min=1, metavar="N", help="Only the newest N.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the seals, newest first, with what each added."""
    from evidence.reading import sound_archive
    from evidence.views import history

    seals = history.seals(sound_archive(ledger), count)
    if as_json:
        print_json({"root": seals[0].root, "seals": [asdict(seal) for seal in seals]})
    else:
        print("\n\n".join(map(str, seals)))


def diff(
    old: Annotated[
        str | None,
        typer.Argument(metavar="[OLD]", help="A root or a ledger. Default: the head's parent."),
    ] = None,
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="Default: the head.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two roots claim by claim. Runs that were not paired get no verdict."""
    from evidence.views import diff, terminal

    found = diff.between(*diff.sides(old, new, ledger))
    if as_json:
        print_json(asdict(found))
    elif markdown:
        print(diff.as_markdown(found))
    else:
        terminal.show(diff.as_text(found))
