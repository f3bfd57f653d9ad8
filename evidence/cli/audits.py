"""Commands that judge."""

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
    SchedulerOption,
    SourceOption,
    StrictOption,
    TrustOption,
    finish,
    is_verbose,
)
from evidence.system import durable
from evidence.text import amounts
from evidence.text.job_log import verbatim
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.store import storage_errors
from evidence_verify.report.results import failure

SignedByOption = Annotated[
    str | None,
    typer.Option(
        metavar="OWNER/REPO[/WORKFLOW]",
        help="The GitHub workflow that must have signed the head: on main, or else add @BRANCH.",
    ),
]
SigstoreRootOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A trusted_root.json, in place of sigstore-python's own."),
]


def verify(
    root: Annotated[
        str | None,
        typer.Argument(
            metavar="LEDGER", help="Its folder or root.json, a bundle or other .zip, or a URL."
        ),
    ] = None,
    config: ConfigsOption = None,
    doc: DocsOption = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="ROOT", help="A root, or its root.json, that must be an ancestor."),
    ] = None,
    trust: TrustOption = None,
    signed_by: SignedByOption = None,
    sigstore_root: SigstoreRootOption = None,
    strict: StrictOption = None,
    here: Annotated[
        bool, typer.Option("--here", help="The configs must also apply on this machine, today.")
    ] = False,
    max_age: Annotated[
        str | None, typer.Option(metavar="30d", help="With --here: how old their runs may be.")
    ] = None,
    waive: Annotated[
        list[str] | None,
        typer.Option(metavar="CHECK", help="refused, machine, depends_on or max_age. Repeatable."),
    ] = None,
    scheduler: SchedulerOption = None,
    effort: Annotated[
        float | None, typer.Option(metavar="N", help="Allow N times the usual work.")
    ] = None,
    plain: Annotated[
        bool,
        typer.Option("--plain", help="Leave out the fast path, and use only the core's rules."),
    ] = False,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recompute every hash and number in a ledger, offline."""
    try:
        if root and ledger:
            raise InputError("give either LEDGER or --ledger, not both")
        audit = evidence.verify(
            root or ledger,
            configs=config or (),
            docs=doc or (),
            since=since,
            trust=trust,
            signed_by=signed_by,
            sigstore_root=sigstore_root,
            scheduler=scheduler,
            effort=effort,
            plain=plain,
            strict=strict,
            here=here,
            max_age=max_age,
            waive=waive or (),
        )
    except EvidenceError as error:
        if not as_json:
            raise
        audit = failure(error)
    finish(audit, as_json)


def check(
    base: Annotated[
        str | None, typer.Option(metavar="GIT_REF", help="What history must have grown from.")
    ] = None,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="text, json, junit, github or markdown.")
    ] = "text",
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also append the Markdown summary.")
    ] = None,
    trust: TrustOption = None,
    signed_by: SignedByOption = None,
    sigstore_root: SigstoreRootOption = None,
    strict: StrictOption = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Recompute old seals too, instead of hashing them.")
    ] = False,
    extracted_from: Annotated[
        str | None,
        typer.Option(
            metavar="ROOT",
            envvar="EVIDENCE_EXTRACTED_FROM",
            help="Let an extract of the ledger with this root take the base's place.",
        ),
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """The CI step: verify the ledger and every config and document that the project lists."""
    from evidence.checks import formats, project

    format = "json" if as_json else format
    if format not in formats.FORMATS:
        raise InputError(f"the formats are {', '.join(formats.FORMATS)}")
    try:
        checked = project.check(
            base=base,
            trust=trust,
            signed_by=signed_by,
            sigstore_root=sigstore_root,
            strict=strict,
            cached=not no_cache,
            extracted_from=extracted_from,
            ledger=ledger,
        )
    except EvidenceError as error:
        if format == "text" and not (junit or summary):
            raise
        checked = project.Checked(**vars(failure(error)), files=(ledger or Path("ledger"),))
    if junit:
        durable.write_output(junit, [formats.as_junit(checked).encode()])
    if summary:
        with storage_errors("write", summary), summary.open("a", encoding="utf-8") as stream:
            print(formats.as_markdown(checked), file=stream)
    out = verbatim(sys.stdout) if format == "github" else sys.stdout
    print(formats.in_format(format, checked, verbose=is_verbose()), file=out)
    raise typer.Exit(checked.exit_code)


def reproduce(
    theirs: Annotated[
        str, typer.Argument(metavar="THEIRS", help="The author's bundle, ledger or URL.")
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="N", help="Only the claims under N.")
    ] = None,
    tolerance: Annotated[
        str, typer.Option(metavar="P%", help="How far apart two intervals may be.")
    ] = "0%",
    trust: TrustOption = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set your own results beside an author's, claim by claim.

    Exit 0: reproduced. 3: something differs. 4: not comparable.
    """
    share = float(amounts.percentage(tolerance, "--tolerance"))
    found = evidence.reproduce(theirs, name=name, tolerance=share, trust=trust, ledger=ledger)
    finish(found, as_json, root=found.root)
