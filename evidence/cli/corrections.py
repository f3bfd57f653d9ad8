"""Commands that correct the record."""

from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, print_json
from evidence.system.settings import existing_ledger
from evidence_verify.format.text import counted, printable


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
    from evidence.ledger.write import withdrawal
    from evidence.ledger.write.recorder import session_of
    from evidence_verify.format.encoding import format_id
    from evidence_verify.report.results import raise_faults

    with evidence.Ledger(existing_ledger(ledger)) as opened:
        with (session := session_of(opened)).reading(whole=True) as reader:
            raise_faults(reader.findings, but="unknown-op")
        done = withdrawal.withdraw(session, target, reason, run=run, restore=restore)
        opened.seal()
        with session.reading(whole=True) as reader:
            withdrawn = [claim.name for claim in withdrawal.resting_on(reader, done.discarded)]
            standing = withdrawal.left_standing(reader, done.discarded[0])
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


def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A benchmark, or a prefix.")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Let a benchmark's trend go on under its new name."""
    with evidence.Ledger(existing_ledger(ledger)) as opened:
        noted = opened.rename(old, new)
    if as_json:
        print_json({"root": opened.root, "id": noted})
    else:
        print(printable(f"The trend of {new} now includes {old}."))
        print(f"The old name's claims stand until you `evidence retire` it.\nroot {opened.root}")


def retire(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A claim, or a prefix.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It stays in the record.")],
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say that a name is no longer measured. Its history stays, but nothing cites it any more."""
    with evidence.Ledger(existing_ledger(ledger)) as opened:
        names = opened.retire(name, reason=reason)
    if as_json:
        print_json({"root": opened.root, "retired": names})
    else:
        print(printable(f"Retired {counted(len(names), 'claim')} under {name}."))
        print(f"root {opened.root}")
