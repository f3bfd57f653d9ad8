"""`evidence import`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.system.settings import ledger_path
from evidence_verify.format.store import locate
from evidence_verify.format.text import counted, printable


def _option(metavar: str, words: str) -> Any:
    return typer.Option(metavar=metavar, help=words)


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Also gzipped, a folder, or - for stdin."),
    ],
    format: Annotated[str | None, _option("NAME", "Default: told from the content.")] = None,
    prefix: Annotated[
        str | None, _option("TEXT", "Name the claims TEXT/NAME/median and so on.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 3 if a summary is contradicted.")
    ] = False,
    no_original: Annotated[
        bool, typer.Option("--no-original", help="Store only each file's hash.")
    ] = False,
    encoding: Annotated[str | None, _option("NAME", "If it is not UTF-8.")] = None,
    value: Annotated[str | None, _option("COLUMN", "In a plain table: the samples.")] = None,
    by: Annotated[list[str] | None, _option("COLUMN", "What groups them. Repeatable.")] = None,
    unit: Annotated[str | None, _option("U", "Theirs, if the header does not say.")] = None,
    decimal: Annotated[str | None, _option(".|,", "The decimal mark, if it is unclear.")] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record another tool's results as claims NAME/median and so on, and recheck its summary.

    The formats are asv, criterion, csv, go, google-benchmark, hyperfine, jmh, llama-bench, pyperf
    and pytest-benchmark.
    """
    from evidence_verify.format.encoding import format_id
    from evidence_verify.format.files import read_pointer

    imported = evidence.import_results(
        ledger,
        *(sys.stdin.buffer if str(file) == "-" else file for file in files),
        format=format,
        prefix=prefix,
        keep_original=not no_original,
        encoding=encoding,
        value=value,
        by=by or (),
        unit=unit,
        decimal=decimal,
    )
    root = format_id(read_pointer(*locate(ledger_path(ledger))) or b"")
    if as_json:
        print_json({"root": root, "files": [asdict(one) for one in imported]})
    else:
        _report(imported, stored=not no_original)
        print(f"root {root}")
    raise typer.Exit(3 if strict and any(one.disagreements for one in imported) else 0)


def _report(imported: list["evidence.Imported"], *, stored: bool) -> None:
    from evidence.output import tables, terminal

    every: dict[str, evidence.Claim] = {}
    for one in imported:
        said = [counted(len(one.claims), "claim") if one.new else "already imported"]
        said += [f"{counted(one.rechecked, 'figure')} of its summary rechecked"] * bool(
            one.rechecked
        )
        notes = list(one.notes)
        if one.new and (repeated := len(every.keys() & one.claims.keys())):
            notes.append(
                f"{repeated} of them supersede an earlier file's; --prefix keeps files apart"
            )
        print("\n  ".join(map(printable, [f"{one.file}: {one.format}, {', '.join(said)}", *notes])))
        every |= one.claims if one.new else {}
    if every:
        terminal.show(tables.table(every[name] for name in tables.foremost(every)))
    for one in imported:
        for wrong in one.disagreements:
            print(printable(f"DISAGREES: {one.file}: {wrong.benchmark}: {wrong}"))
    if every and stored:
        print(
            "Originals are stored whole, host names and paths included; --no-original avoids that."
        )
