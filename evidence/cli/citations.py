"""Commands that write claims into configs and documents, and pack those with the ledger."""

from pathlib import Path
from typing import Annotated, Any

import typer

import evidence
from evidence.cli.options import (
    ConfigsOption,
    DocsOption,
    JsonOption,
    LedgerOption,
    StrictOption,
    finish,
    print_json,
)
from evidence.system import settings
from evidence_verify.format.errors import InputError


def _binding(flag: str, what: str) -> Any:
    return typer.Option(flag, metavar="KEY=CLAIM", help=f"Bind a key to a claim's {what}.")


def freeze(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML, TOML or JSON file.")],
    values: Annotated[list[str] | None, _binding("--set", "value")] = None,
    samples: Annotated[list[str] | None, _binding("--samples", "sample count")] = None,
    sources: Annotated[list[str] | None, _binding("--source", "source")] = None,
    unit: Annotated[
        str | None,
        typer.Option(
            metavar="U", help="For --set. Default: the key's ending (_us), or the claim's."
        ),
    ] = None,
    digits: Annotated[
        int | None, typer.Option(metavar="N", help="For --set: decimal places. Default: all.")
    ] = None,
    unbind: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Leave a key's value, without evidence.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write claims into a config and pin them to the root. With no option, refresh them.

    A KEY is dotted (pose.p50_us) or a JSON Pointer (/pose/p50_us).
    """
    frozen = evidence.freeze(
        config,
        values=_pairs("--set", values),
        samples=_pairs("--samples", samples),
        sources=_pairs("--source", sources),
        unit=unit,
        digits=digits,
        unbind=unbind or (),
        ledger=ledger,
    )
    finish(frozen, as_json, root=frozen.root)


def _pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or ():
        key, _, claim = (part.strip() for part in text.partition("="))
        if not key or not claim:
            raise InputError(f"{flag} takes KEY=CLAIM, not {text!r}")
        if pairs.setdefault(key, claim) != claim:
            raise InputError(f"the key {key} is given twice")
    return pairs


def render(
    documents: Annotated[
        list[Path] | None, typer.Argument(metavar="DOC", help="Default: the project's docs.")
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write results into Markdown or LaTeX, at markers such as <!-- evidence: NAME -->."""
    from evidence.checks import citing

    if not (
        files := documents or citing.files(settings.find(), settings.ledger_folder(ledger)).docs
    ):
        raise InputError(
            "name a document, or list some as `docs` in evidence.toml or [tool.evidence]"
        )
    rendered = evidence.render(*files, ledger=ledger)
    if as_json:
        print_json({"documents": [one.to_json() for one in rendered]})
    else:
        print(*rendered, sep="\n")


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
