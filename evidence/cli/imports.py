"""`evidence import`."""

import sys
from dataclasses import asdict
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
    print_json,
)
from evidence.system.settings import ledger_path
from evidence_verify.format.store import locate
from evidence_verify.format.text import counted, printable

_ADVICE = ("no-samples", "unit-assumed")  # said once, and not for each file of a folder
_KNOWN = "already imported; --again imports it anew"
_LINES = 10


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
        bool | None,
        typer.Option(
            "--keep-original/--no-original",
            help="Store each file, or only its hash. Default: each file but a data.js.",
        ),
    ] = None,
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
    from evidence.system import git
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
    if as_json:
        print_json({"root": root, "files": [asdict(one) for one in imported]})
    else:
        if imported[0].history:
            _summarise(imported)
        else:
            _report(imported, commit and git.commit_or_id(commit))
        private = all(one.format == "action-history" for one in imported if one.new)
        if any(one.new for one in imported) and (
            keep_original or (keep_original is None and not private)
        ):
            print(
                "Originals are stored whole, with any names and paths; --no-original avoids that."
            )
        print(f"root {root}")
    raise typer.Exit(3 if strict and any(one.disagreements for one in imported) else 0)


def _summarise(imported: list["evidence.Imported"]) -> None:
    """A history is too long to list."""
    results, new = sum(one.results for one in imported), sum(one.new for one in imported)
    if not new:
        print(f"This history was {_KNOWN}.")
        return
    commits = counted(len({commit for one in imported for commit in one.commits}), "commit")
    print(f"Imported {counted(results, 'result')} of {commits}, from {counted(new, 'file')}.")
    claims = counted(sum(len(one.claims) for one in imported), "name")
    print(f"Claimed {claims} that had no newer figure. `evidence trend` shows the rest.")
    lines = [f"DISAGREES: {i.file}: {w.benchmark}: {w}" for i in imported for w in i.disagreements]
    lines += dict.fromkeys(f"note: {words}" for one in imported for words in one.notes)
    for line in lines[:_LINES]:
        print(printable(line))
    if lines[_LINES:]:
        print(f"--json lists {len(lines) - _LINES} more.")


def _report(imported: list["evidence.Imported"], given_commit: str | None) -> None:
    from evidence.text import terminal
    from evidence.views import benchmarks, summary

    rows: dict[str, summary.Row] = {}
    told: set[str] = set()
    for one in imported:
        for wrong in one.disagreements:
            print(printable(f"DISAGREES: {one.file}: {wrong.benchmark}: {wrong}"))
    for one in imported:
        found = benchmarks.grouped(None, one.claims.values()) if one.new else []
        said = [counted(len(found), "benchmark") if one.new else _KNOWN]
        said += [f"{counted(one.rechecked, 'figure')} of its summary rechecked"] * bool(
            one.rechecked
        )
        coded = zip(one.note_codes, one.notes, strict=True)
        notes = [words for code, words in coded if code not in _ADVICE or words not in told]
        told.update(notes)
        print("\n  ".join(map(printable, [f"{one.file}: {one.format}, {', '.join(said)}", *notes])))
        commit = (given_commit or "".join(one.commits) * (len(one.commits) == 1))[:8]
        rows |= {b.name: summary.row(b, commit) for b in found}
    if rows:
        terminal.show(summary.tables([*rows.values()]))
