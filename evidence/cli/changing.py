"""Commands that freeze a config, and that withdraw."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.system.settings import existing_ledger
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
    said = ((key.key, map(remarks.of, key.note_codes, key.notes)) for key in frozen.keys)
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


def discard(
    target: Annotated[
        str, typer.Argument(metavar="NAME_OR_ID", help="A claim, a series, or the start of an id.")
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It stays in the record.")],
    run: Annotated[
        bool, typer.Option("--run", help="Also all that was measured with it, such as CPU times.")
    ] = False,
    restore: Annotated[
        bool, typer.Option("--restore", help="Claim the last good run again, with a note.")
    ] = False,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Withdraw a series or a claim, and all that rests on it. This cannot be undone."""
    from evidence.ledger import withdrawing
    from evidence.ledger.recorder import session_of
    from evidence_verify.format.encoding import format_id
    from evidence_verify.report.results import raise_faults

    with evidence.Ledger(existing_ledger(ledger)) as opened:
        with (session := session_of(opened)).reading(whole=True) as reader:
            raise_faults(reader.findings, but="unknown-op")
        done = withdrawing.withdraw(session, target, reason, run=run, restore=restore)
        opened.seal()
        with session.reading(whole=True) as reader:
            withdrawn = [claim.name for claim in withdrawing.resting_on(reader, done.discarded)]
            standing = withdrawing.left_standing(reader, done.discarded[0])
    ids = [format_id(entry.id) for entry in done.discarded]
    if as_json:
        report = {"root": opened.root, "discarded": ids[0], "withdrawn": withdrawn}
        more = {"also_discarded": ids[1:], "restored": done.restored, "left_standing": standing}
        print_json(report | more)
        return
    lines = [f"Discarded {e.label}, {i[:19]}" for e, i in zip(done.discarded, ids, strict=True)]
    if withdrawn or not done.restored:
        lines.append(f"Withdrawn: {', '.join(withdrawn) or 'no current claim'}")
    if done.restored:
        lines.append(f"Restored from the last good run: {', '.join(done.restored)}")
    elif restore:
        lines.append("Nothing was restored, since no earlier run stands: measure again.")
    if standing:
        lines.append(
            f"From the same run, {', '.join(standing)} still stand. To withdraw those too: "
            f"evidence discard {ids[0][7:19]} --run --reason TEXT"
        )
    print("\n".join(map(printable, [*lines, f"root {opened.root}"])))
