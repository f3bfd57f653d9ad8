"""One answer for all of an author's claims, and its record in the reader's ledger."""

import math
import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evidence.checks import strays
from evidence.checks.verification import with_files
from evidence.exchange.reproduction import recipe, verdicts
from evidence.exchange.reproduction.verdicts import Outcome, Reproduced
from evidence.ledger.read import access
from evidence.ledger.read.access import OpenLedger
from evidence.ledger.read.intervals import Interval
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recovery import publishable
from evidence.ledger.write.session import Session
from evidence.system import settings
from evidence.system.settings import StrPath
from evidence.text.answers import Answer
from evidence.text.display import with_interval
from evidence.text.names import under, unknown_claim
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.api import allowed_signers
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import POINTER
from evidence_verify.format.text import counted
from evidence_verify.report.results import CITABLE, in_words, raise_faults

_EXIT_CODES: dict[Outcome, int] = {"differs": 3, "not comparable": 4, "reproduced": 0}  # by rank
_RECORDED = 500  # names of each outcome


@dataclass(frozen=True, kw_only=True)
class Reproduction(Answer):
    """`theirs` is the author's root, and `root` the reader's, once the answer is recorded.

    `source` is where the author's ledger is. `steps` is what the author ran for the claims that
    the reader has not measured.
    """

    source: str
    theirs: str
    root: str | None = None
    claims: dict[str, Reproduced]
    steps: tuple[recipe.Step, ...]

    @property
    def outcome(self) -> Outcome:
        return next((one for one in _EXIT_CODES if self._tally()[one]), "not comparable")

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]

    @property
    def answer(self) -> str:
        if not any(one.ours for one in self.claims.values()):
            return "Not comparable: you have measured none of the author's claims yet."
        if not (tally := self._tally()):
            why = "none of the author's claims is a verdict or a ratio, which would carry over"
            return f"Not comparable: {why}."
        return (
            f"{self.outcome.capitalize()}: of the claims that should carry over to another "
            f"machine, {tally['reproduced']:,} came out the same, {tally['differs']:,} differed, "
            f"and {tally['not comparable']:,} could not be compared."
        )

    def details(self) -> Iterator[str]:
        if self.root:
            yield from _table(self.claims.values()).lines()
        if self.steps:
            yield from recipe.in_words(self.steps, self.source)
        if self.root:
            yield "This is recorded in your ledger."

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"outcome": self.outcome}

    def _tally(self) -> Counter[Outcome]:
        return Counter(one.outcome for one in self.claims.values() if one.carries_over)


def reproduce(
    theirs: StrPath,
    *,
    name: str | None = None,
    tolerance: float = 0,
    trust: StrPath | None = None,
    ledger: OpenLedger | StrPath | None = None,
) -> Reproduction:
    """Audit an author's ledger or bundle, and set its claims beside your own of the same names.

    `name` narrows it to the claims under that name. `tolerance` is the share, such as 0.1, by which
    a ratio may differ beyond the intervals. The answer is recorded, unless nothing was measured.
    """
    if not 0 <= tolerance < math.inf:
        raise InputError("a tolerance is a share of zero or more, such as 10%")
    folder, author = settings.ledger_folder(access.sealed_path(ledger)), _audited(theirs, trust)
    if os.path.realpath(theirs) in map(os.path.realpath, (folder, folder / POINTER)):
        raise InputError(f"{theirs} is your own ledger too: name another one with --ledger")
    claims = [claim for one, claim in author.claims.items() if under(one, name)]
    if name and not claims:
        raise unknown_claim(name, author.names)
    is_there = (folder / POINTER).exists() or settings.has_unsealed(folder)
    reader = publishable(folder) if is_there else None
    judged = {claim.name: verdicts.of(author, claim, reader, tolerance) for claim in claims}

    is_begun = any(one.ours for one in judged.values())
    missing = [
        one.theirs for one in judged.values() if not one.ours and (one.carries_over or not is_begun)
    ]
    found = Reproduction(
        source=os.fspath(theirs),
        theirs=format_id(author.root),
        claims=judged,
        steps=tuple(recipe.behind(author, missing)),
    )
    return replace(found, root=_record(found, folder, name, tolerance)) if is_begun else found


def _audited(theirs: StrPath, trust: StrPath | None) -> Reader:
    reader = access.audited(theirs, cached=False)
    audit = with_files(
        reader, strays.judged(reader, reader.audit((), allowed_signers(trust))), (), ()
    )
    raise_faults(audit.findings, but="unknown-op")
    return reader


def _record(found: Reproduction, folder: Path, name: str | None, tolerance: float) -> str | None:
    names = {
        outcome: [
            n for n, one in found.claims.items() if one.outcome == outcome and one.carries_over
        ][:_RECORDED]
        for outcome in _EXIT_CODES
    }
    facts = {"kind": "reproduction", "text": f"{found.answer} The author's root is {found.theirs}."}
    more = {"about": name, "theirs": found.theirs, "outcome": found.outcome, "tolerance": tolerance}
    (batch := Batch()).facts("note", facts | more | {"claims": names}, source="declared")
    session = Session(folder)
    session.commit(batch)
    session.close({})
    return format_id(session.head) if session.head else None


def _table(claims: Collection[Reproduced]) -> Table:
    shown = [one for one in claims if one.outcome == "differs" or not one.is_minor]
    shown.sort(key=lambda one: (not one.carries_over, [*_EXIT_CODES].index(one.outcome)))
    rows = [
        (
            one.theirs.name,
            _shown(one.theirs, one.their_interval),
            _shown(one.ours, one.our_interval),
            one.outcome,
            one.reason,
        )
        for one in shown
    ]
    hidden = len(claims) - len(shown)
    foot = [f"--json has {counted(hidden, 'more claim')}, such as spreads."] if hidden else []
    return Table(("claim", "the author's", "yours", "outcome", "why"), rows, foot=foot)


def _shown(claim: Claim | None, interval: Interval | None) -> str:
    if claim is None or claim.value is None:
        return "-"
    doubt = "" if claim.standing in CITABLE else f" ({in_words(claim)})"
    return with_interval(claim.value, claim.unit, interval) + doubt
