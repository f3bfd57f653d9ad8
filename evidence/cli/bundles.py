"""Commands that hand results to a reviewer, and let the reviewer repeat them."""

from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import (
    ConfigsOption,
    DocsOption,
    JsonOption,
    LedgerOption,
    StrictOption,
    TrustOption,
    finish,
)


def bundle(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.zip")],
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Sign it with this SSH private key.")
    ] = None,
    config: ConfigsOption = None,
    doc: DocsOption = None,
    include: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Another file, such as a bibliography. Repeatable."),
    ] = None,
    strict: StrictOption = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pack the ledger and the documents, figures and configs that cite it in one zip."""
    made = evidence.bundle(
        output,
        key=key,
        configs=config or (),
        docs=doc or (),
        include=include or (),
        strict=strict,
        ledger=ledger,
    )
    finish(made, as_json, root=made.root)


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
    from evidence.text import amounts

    share = float(amounts.percentage(tolerance, "--tolerance"))
    found = evidence.reproduce(theirs, name=name, tolerance=share, trust=trust, ledger=ledger)
    finish(found, as_json, root=found.root)
