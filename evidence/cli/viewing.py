"""Commands that show what an audited ledger holds."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import evidence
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
        typer.Argument(
            metavar="[OLD]", help="A root, a ledger or results. Default: the head's parent."
        ),
    ] = None,
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="Default: the head.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two roots, ledgers or result files. Runs that were not paired get no verdict."""
    from evidence.views import diff, terminal

    with ExitStack() as stack:
        given = [_as_ledger(stack, side) for side in (old, new)]
        found = diff.between(*diff.sides(given[0], given[1], ledger), brief=given != [old, new])
    if as_json:
        print_json(asdict(found))
    elif markdown:
        print(diff.as_markdown(found))
    else:
        terminal.show(diff.as_text(found))


def _as_ledger(stack: ExitStack, given: str | None) -> str | None:
    """Another tool's results go to a ledger that lasts only as long as the diff."""
    from tempfile import TemporaryDirectory

    from evidence.settings import is_zip

    path = Path(given or "")
    if (
        not given
        or not path.exists()
        or is_zip(path)
        or (path / "root.json").exists()
        or (path.parent / "seals").is_dir()
    ):
        return given
    evidence.import_results(
        folder := stack.enter_context(TemporaryDirectory()), path, keep_original=False
    )
    return folder
