"""Commands for an archive that other people will see."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import (
    ConfigsOption,
    DocsOption,
    JsonOption,
    LedgerOption,
    SourceOption,
    TrustOption,
    print_json,
)
from evidence.system import durable, settings
from evidence.text.names import did_you_mean, stems, with_prefixes
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted, listed, prepare_output, printable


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
    from evidence.publishing import driver as git_driver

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


def sign(
    key: Annotated[
        Path, typer.Option(metavar="FILE", help="An SSH private key; for an agent, its .pub.")
    ],
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit the ledger, and sign its root with an SSH key."""
    from evidence.publishing import signing

    signed = signing.sign(settings.existing_ledger(ledger), key.expanduser())
    print_json(signed) if as_json else print("Signed {root} with {key}".format_map(signed))


def export(
    what: Annotated[
        str, typer.Argument(metavar="claims|samples|code", help="What to write.")
    ] = "claims",
    format: Annotated[
        str | None,
        typer.Option(metavar="csv|json|in-toto", help="Default: by FILE's name, or csv."),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="N", help="Only what is under N.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="For code, a folder.")
    ] = None,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the current claims, or all samples, for other tools; or the attached code."""
    from evidence.archive import opening
    from evidence.publishing import exporting

    if what == "code":
        if output is None or format:
            raise InputError("code goes to a folder, and has no format: give only -o FOLDER")
        written = [*map(str, exporting.code(opening.sound(ledger), name, output))]
        print_json({"files": written}) if as_json else print(*written, sep="\n")
        return
    usual = "json" if as_json or (output and output.suffix == ".json") else "csv"
    pieces = exporting.export(opening.sound(ledger), what, format or usual, name)
    if output:
        durable.write(output, map(str.encode, pieces))
    else:
        prepare_output(sys.stdout, is_data=True)
        sys.stdout.writelines(pieces)


def render(
    documents: Annotated[
        list[Path] | None, typer.Argument(metavar="DOC", help="Default: the project's docs.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write results into Markdown or LaTeX, at markers such as <!-- evidence: NAME -->."""
    if not (files := documents or settings.listed(settings.find(), "docs")):
        raise InputError(
            "name a document, or list some as `docs` in evidence.toml or [tool.evidence]"
        )
    rendered = evidence.render(*files, ledger=ledger)
    if as_json:
        print_json({"documents": [asdict(one) for one in rendered]})
        return
    for one in rendered:
        numbers = f"{counted(one.bound, 'marker')} filled in"
        numbers += f", {counted(one.unbound, 'other number')} typed by hand" * bool(one.unbound)
        done = f"wrote {', '.join(one.written)}" if one.written else "unchanged"
        print(printable(f"{one.file}: {numbers}; {done}; root {one.root[:19]}"))


def report(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Only what is under it.")
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("-o", "--output", metavar="FILE", help=".html or .md. Default: report.html."),
    ] = None,
    config: ConfigsOption = None,
    doc: DocsOption = None,
    trust: TrustOption = None,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one self-contained page, or a Markdown receipt, that leads with the worst finding."""
    made = evidence.report(
        *outputs or [Path("report.html")],
        ledger=ledger,
        name=name,
        configs=config or (),
        docs=doc or (),
        trust=trust,
    )
    if as_json:
        print_json(
            {
                "ok": made.audit.ok,
                "root": made.audit.root,
                "headlines": made.headlines,
                "attempts": made.attempts,
                "files": made.files,
            }
        )
    else:
        print(printable(made.headlines[0]), printable(f"Wrote {', '.join(made.files)}"), sep="\n")
    raise typer.Exit(made.audit.exit_code)


def note(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Your words.")],
    kind: Annotated[
        str, typer.Option(metavar="KIND", help="note, cause, limit or rejected.")
    ] = "note",
    about: Annotated[str | None, typer.Option(metavar="NAME", help="A claim, or a prefix.")] = None,
    accept: Annotated[
        str | None,
        typer.Option(metavar="REV", help="TEXT is why the regression at this commit is accepted."),
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record your own words for the report: a cause, a limit, or a hypothesis that was rejected."""
    from evidence.ledger.recorder import session_of

    with evidence.Ledger(settings.existing_ledger(ledger)) as opened:
        noted = opened.note(text, kind=kind, about=about, accept=accept)
        with session_of(opened).reading() as reader:
            known = with_prefixes(reader.names_so_far) if about else []
    if about and about.rstrip("/") not in known:  # it may be measured later, so this is no error
        hint = did_you_mean(about, known)
        typer.echo(printable(f"warning: nothing is named {about!r} so far{hint}"), err=True)
    print_json({"root": opened.root, "id": noted}) if as_json else print(
        f"Noted as {noted[:19]}\nroot {opened.root}"
    )
