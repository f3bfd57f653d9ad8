"""Commands for a ledger that is damaged, or holds what it should not."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import evidence
from evidence.cli.options import JsonOption, LedgerOption, SourceOption, print_json
from evidence_verify.format.remedies import NEVER_ADDED
from evidence_verify.format.text import counted, listed, printable

_SHOWN = 10  # names in one line


def repair(
    copies: Annotated[
        list[str] | None,
        typer.Option(
            "--from", metavar="COPY", help="A folder, .zip or URL. Default: git's history."
        ),
    ] = None,
    ledger: LedgerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replace damaged or missing files with ones that hash rightly, and rebuild root.json."""
    done = evidence.repair(*copies or (), ledger=ledger)
    if as_json:
        files = {"restored": done.restored, "kept": done.kept, "damaged": done.damaged}
        findings = [asdict(finding) for finding in done.audit.findings]
        print_json({"ok": bool(done), "root": done.root, **files, "findings": findings})
        raise typer.Exit(done.audit.exit_code or int(not done))
    restored = counted(len(done.restored), "file")
    if done:
        lines = [f"Restored {restored}." if done.restored else "Nothing needed repair."]
    else:
        where = "the copy" if copies else "git's history"
        lines = [f"Restored {restored}, but the ledger still fails its check."]
        lines += [f"  not found in {where}: {path}" for path in done.damaged]
    lines += [f"  restored: {path}" for path in done.restored]
    lines += [f"The replaced files are kept in {Path(file).parent}." for file in done.kept[:1]]
    lines += [] if done.damaged else map(str, done.audit.findings)
    if not done:
        is_absent = not {"seal-missing", "blob-missing"}.isdisjoint(
            finding.code for finding in done.audit.findings
        )
        lines += [f"To mend: {NEVER_ADDED}."] * is_absent
        lines.append(
            f"{'Otherwise give' if is_absent else 'Give'} another copy with --from, or keep what "
            "is sound in a new ledger with `evidence extract NEW --reason TEXT`."
        )
    print("\n".join(map(printable, lines + [f"root {done.root}"] * bool(done))))
    raise typer.Exit(done.audit.exit_code or int(not done))


def extract(
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A folder that does not exist yet.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Every audit will show it.")],
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME_OR_ID", help="Drop it, and all that rests on it. Repeatable."),
    ] = None,
    last: Annotated[
        int | None, typer.Option(metavar="N", help="Keep only the last N attempts at each name.")
    ] = None,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a new ledger from what is sound and wanted. The old one stays as it is."""
    done = evidence.extract(new, reason=reason, without=without or (), last=last, ledger=ledger)
    if as_json:
        print_json(asdict(done))
        return
    left_out = counted(sum(done.left_out.values()), "attempt")
    lines = [f"Extracted {counted(done.claims, 'name')} into {new}, leaving out {left_out}."]
    if done.absent:
        lines.append(f"Absent: {listed(done.absent, _SHOWN)}")
    if done.unread:
        lines.append(
            f"warning: {counted(len(done.unread), 'file')} of the ledger could not be used, and "
            "could have held a discard or a later result. Every audit of the extract will say so."
        )
    if done.suspect:
        flags = " ".join(f"--without {node[7:19]}" for node in done.suspect[:_SHOWN])
        lines.append(f"warning: the extract still seems to hold a secret. To drop it, add {flags}")
    lines += [
        "To use it, put it in the old ledger's place, and run `evidence freeze` and `evidence "
        "render` on the files that cite it.",
        f"`evidence check --base` accepts that change with --extracted-from {done.source}",
        f"root {done.root}",
    ]
    print("\n".join(map(printable, lines)))
