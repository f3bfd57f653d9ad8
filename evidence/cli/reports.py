"""Commands for a ledger that other people will see."""

import sys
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
    finish,
    print_json,
)
from evidence.system import durable, settings
from evidence.text.job_log import verbatim
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import prepare_output, printable


def sign(
    key: Annotated[
        Path, typer.Option(metavar="FILE", help="An SSH private key; for an agent, its .pub.")
    ],
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit the ledger, and sign its root with an SSH key."""
    from evidence.ledger.write import signatures

    finish(signatures.sign(settings.existing_ledger(ledger), key), as_json)


def attest(
    pushed: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="What `push --json` printed in this run's other jobs."),
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Store the bundle that Sigstore gave.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """In a workflow, audit the ledger and say what actions/attest is to sign; then keep that."""
    from evidence.ledger.write import attestations

    folder = settings.existing_ledger(ledger)
    if keep and not pushed:
        finish(attestations.keep(folder, keep), as_json)
    elif pushed and not keep:
        finish(attestations.request(folder, pushed), as_json)
    else:
        raise InputError(
            "give --pushed DIR before the signing, or --keep FILE after it. DIR holds what "
            "`evidence push --json` printed in this run's measuring jobs, passed on as artifacts: "
            "without that, the signature would vouch for none of their results"
        )


def export(
    what: Annotated[
        str, typer.Argument(metavar="claims|samples|profiles|code", help="What to write.")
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
    """Write the claims or the samples for other tools, profiles for speedscope, or the code."""
    from evidence.exchange import exports
    from evidence.ledger.read import access
    from evidence.ledger.write.recovery import seal_orphans

    seal_orphans(access.location(ledger))
    if what == "code":
        if output is None or format:
            raise InputError("code goes to a folder, and has no format: give only -o FOLDER")
        finish(exports.code(access.sound(ledger), name, output), as_json)
    if as_json and format == "csv" and not output:
        raise InputError("CSV and JSON cannot both be printed: give -o FILE, or leave one out")
    suffix = output.suffix if output else ""
    usual = "json" if suffix == ".json" or (as_json and suffix != ".csv") else "csv"
    usual = "json" if what == "profiles" else usual
    pieces = exports.export(access.sound(ledger), what, format or usual, name)
    if output:
        durable.write_output(output, map(str.encode, pieces))
        finish(exports.Written((str(output),)), as_json)
    prepare_output(stream := verbatim(sys.stdout), is_data=True)
    stream.writelines(pieces)


def report(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Only what is under it.")
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("-o", "--output", metavar="FILE", help=".html or .md. Default: report.html."),
    ] = None,
    site: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a page beside the whole ledger, to be served."),
    ] = None,
    viewer: Annotated[
        bool, typer.Option("--viewer", help="Write an empty page, which audits what it is given.")
    ] = False,
    repository: Annotated[
        str | None, typer.Option(metavar="URL", help="Where commits link to. Default: origin.")
    ] = None,
    config: ConfigsOption = None,
    doc: DocsOption = None,
    trust: TrustOption = None,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a dashboard that audits itself in the browser, or a Markdown summary."""
    if viewer:
        if name or site or repository or config or doc or trust:
            raise InputError("the viewer holds no evidence, so --viewer takes only -o FILE")
        _write_viewers(outputs or [Path("viewer.html")], as_json)
        return
    made = evidence.report(
        *outputs or ([] if site else [Path("report.html")]),
        ledger=ledger,
        name=name,
        configs=config or (),
        docs=doc or (),
        trust=trust,
        site=site,
        repository=repository,
    )
    finish(made, as_json)


def _write_viewers(files: list[Path], as_json: bool) -> None:
    from evidence.reports.files import write_viewer

    for file in files:
        write_viewer(file)
    if as_json:
        print_json({"ok": True, "root": None, "headlines": [], "files": [*map(str, files)]})
    else:
        print(printable(f"Wrote {', '.join(map(str, files))}"))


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
    from evidence.exchange import corrections

    noted = corrections.note(settings.existing_ledger(ledger), text, kind, about, accept)
    if noted.warning:
        typer.echo(printable(f"warning: {noted.warning}"), err=True)
    finish(noted, as_json, root=noted.root)
