"""`evidence import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import (
    ByOption,
    DecimalOption,
    EncodingOption,
    FormatOption,
    JsonOption,
    LedgerOption,
    UnitOption,
    ValueOption,
    finish,
)
from evidence.system.settings import ledger_path
from evidence_verify.format.store import locate


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Also gzipped, a folder, or - for stdin."),
    ],
    format: FormatOption = None,
    prefix: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Name the claims TEXT/NAME/median and so on.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 3 if a summary is contradicted.")
    ] = False,
    keep_original: Annotated[
        bool,
        typer.Option(
            "--keep-original/--no-original",
            help="Store each file whole. Default: only its hash.",
        ),
    ] = False,
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="The commit that was measured.")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Claim each name only for its newest commit.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Import a known file anew, and carry its discards over.")
    ] = False,
    encoding: EncodingOption = None,
    value: ValueOption = None,
    by: ByOption = None,
    unit: UnitOption = None,
    decimal: DecimalOption = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record another tool's results as claims NAME/median and so on, and recheck its summary.

    The formats are action-custom, action-history, asv, bencher, benchmarkdotnet, cargo-bench,
    catch2, criterion, csv, go, google-benchmark, hyperfine, jmh, jmh-csv, llama-bench, nvbench,
    pyperf, pytest-benchmark, vitest and vllm. Other packages can add more.
    """
    from evidence.importers.report import Import
    from evidence.system import git
    from evidence.text import terminal
    from evidence_verify.format.encoding import format_id
    from evidence_verify.format.files import read_pointer

    imported = evidence.import_results(
        ledger,
        *(sys.stdin.buffer if str(file) == "-" else file for file in files),
        format=format,
        prefix=prefix,
        keep_original=keep_original,
        commit=commit,
        history=history,
        again=again,
        encoding=encoding,
        value=value,
        by=by or (),
        unit=unit,
        decimal=decimal,
    )
    root = format_id(read_pointer(*locate(ledger_path(ledger))) or b"")
    found = Import(imported, strict, keep_original, commit and git.commit_or_id(commit))
    if as_json:
        finish(found, as_json, root=root)
    print(found)
    terminal.show(*found.tables())
    if found.stored_originals:
        print("Originals are stored whole, with any host names and paths in them.")
    print(f"root {root}")
    raise typer.Exit(found.exit_code)
