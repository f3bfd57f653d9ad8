"""Commands that write claims into configs and documents."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.system import settings
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted, printable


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
    if as_json:
        print_json(asdict(frozen))
        return
    from evidence.text import remarks
    from evidence_verify.report.results import Standing

    if frozen.keys:
        changed = sum(key.previous != key.text for key in frozen.keys)
        print(
            printable(f"Froze {counted(len(frozen.keys), 'key')} in {config}; {changed} changed.")
        )
    for key in frozen.keys:
        was = "new key" if key.previous is None else f"was {key.previous or 'empty'}"
        notes = [f"{key.field} of {key.claim}" + (f" in {key.unit}" if key.unit else "")]
        notes += [f"{key.source}, {counted(key.samples, 'sample')}"] * (key.field == "value")
        notes += [was] * (key.previous != key.text)
        print(printable(f"{config}:{key.line}: {key.key} = {key.text}  ({'; '.join(notes)})"))
    said = []
    for key in frozen.keys:
        coded = zip(key.note_codes, key.notes, strict=True)
        own = [remarks.of(code, words) for code, words in coded if code not in get_args(Standing)]
        said.append((key.key, [remarks.of("", key.caution), *own] if key.caution else own))
    for line in remarks.once_each(said):
        print(printable(line))
    print(f"root {frozen.root}" if frozen.keys else "Nothing is bound any more.")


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
        for caution in one.cautions:
            print(printable(f"  {caution}"))
