"""Commands that show what an audited ledger holds."""

from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from evidence.cli.options import (
    ByOption,
    DecimalOption,
    EncodingOption,
    FormatOption,
    JsonOption,
    LedgerOption,
    UnitOption,
    ValueOption,
    print_json,
)


def show(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="A claim or series, or a prefix such as io/read."),
    ] = None,
    rev: Annotated[
        str | None, typer.Option("--rev", metavar="REV", help="As measured at a git revision.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--tree", help="Follow a claim through every step and condition.")
    ] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the claims, or show one with its formula, its samples and the other attempts."""
    from evidence.archive import opening
    from evidence.archive.reader import unknown_claim
    from evidence.history.revisions import figures_at
    from evidence.output import overview, tables, terminal, tree
    from evidence.system import git
    from evidence_verify.format.encoding import format_id

    reader = opening.sound(ledger)
    if name and not rev and not reader.mentions(name) and git.knows(name):
        name, rev = None, name
    reader = figures_at(reader, rev) if rev else reader
    root, claim = format_id(reader.root), None if name is None else reader.current(name)
    series = [] if name is None or claim else reader.series(name, last=1)
    if name is None:
        shown = reader.claims
    elif claim:
        shown = {name: claim}
    else:
        prefix = f"{name.rstrip('/')}/"
        shown = {n: one for n, one in reader.claims.items() if n.startswith(prefix)}
        if not shown and not series:
            raise unknown_claim(name, sorted(reader.names))
    if as_json:
        report = {"root": root, "claims": {n: asdict(one) for n, one in shown.items()}}
        attempts = [
            asdict(one) | {"subjects": [subject._asdict() for subject in reader.subjects(one)]}
            for one in (reader.attempts(claim.name) if claim else ())
        ]
        print_json(report | ({"attempts": attempts} if claim else {}))
    else:
        if claim and whole:
            terminal.show(tree.of_claim(reader, claim))
        elif claim:
            terminal.show(*overview.of(reader, claim))
        elif shown or not series:
            terminal.show(tables.table(shown.values(), partial(tree.measured, reader)))
        for entry in series:
            terminal.show(tree.of_entry(reader, entry))
        print(f"root {root}")
    raise typer.Exit(2 * any(claim.standing == "unverifiable" for claim in shown.values()))


def log(
    count: Annotated[
        int | None, typer.Option("-n", "--max-count", min=1, metavar="N", help="Only the newest N.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the seals, newest first, with what each added."""
    from evidence.archive import opening
    from evidence.output import log

    seals = log.seals(opening.sound(ledger), count)
    if as_json:
        print_json({"root": seals[0].root, "seals": [asdict(seal) for seal in seals]})
    else:
        print("\n\n".join(map(str, seals)))


def diff(
    old: Annotated[
        str | None,
        typer.Argument(
            metavar="[OLD]",
            help="A root, a git revision, a ledger or results. Default: the parent.",
        ),
    ] = None,
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="Default: the head.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    format: FormatOption = None,
    encoding: EncodingOption = None,
    value: ValueOption = None,
    by: ByOption = None,
    unit: UnitOption = None,
    decimal: DecimalOption = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two roots, revisions, ledgers or result files, with no verdict: nothing is paired."""
    from evidence.output import diff, terminal

    with ExitStack() as stack:
        reading = {
            "encoding": encoding,
            "value": value,
            "by": by or (),
            "unit": unit,
            "decimal": decimal,
        }
        given = [_as_ledger(stack, side, format, reading) for side in (old, new)]
        found = diff.between(*diff.sides(given[0], given[1], ledger), brief=given != [old, new])
    if as_json:
        print_json(asdict(found))
    elif markdown:
        print(diff.as_markdown(found))
    else:
        terminal.show(diff.as_text(found))


def _as_ledger(
    stack: ExitStack, given: str | None, format: str | None, reading: dict[str, Any]
) -> str | None:
    """Another tool's results go to a ledger that lasts only as long as the diff."""
    from tempfile import TemporaryDirectory

    from evidence.system.settings import is_zip

    path = Path(given or "")
    if (
        not given
        or not path.exists()
        or is_zip(path)
        or (path / "root.json").exists()
        or (path.parent / "seals").is_dir()
    ):
        return given
    from evidence.importers.files import Options
    from evidence.importers.recording import import_for_diff

    folder = stack.enter_context(TemporaryDirectory())
    import_for_diff(folder, path, format, Options(**reading))
    return folder
