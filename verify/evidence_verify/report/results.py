"""What an audit returns, as objects, as JSON and as text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

from evidence_verify.format.errors import EvidenceError, UnreadableError, VerificationError, advised
from evidence_verify.format.remedies import remedy
from evidence_verify.format.text import counted, listed, printable
from evidence_verify.report.layout import Aside, columns, laid_out
from evidence_verify.report.notes import Note

Standing = Literal[
    "unverifiable", "withdrawn", "conflicted", "unmeasured", "refused", "open", "unchecked"
]
# An error fails the audit (exit 1). What is unjudged keeps it from passing (exit 2).
Severity = Literal["error", "unjudged", "warning", "note"]

CITABLE: frozenset[Standing] = frozenset({"open", "unchecked"})
# A standing in plain words; for an unchecked claim, by its source.
WORDS = {
    "open": "checks passed",
    "measured": "not checked",
    "imported": "imported",
    "declared": "declared",
    "refused": "failed a check",
    "unmeasured": "not measured",
    "withdrawn": "withdrawn",
    "conflicted": "merge conflict",
    "unverifiable": "cannot be verified",
}
TYPED = Aside("typed by hand, and so not checked")
# What an audit may have left unchecked, by its code, in the order in which a report lists it.
GAPS = {
    "everything": "everything",
    "config": "any config: none was given",
    "document": "any document: none was given",
    "config-skipped": "any config: mend the ledger first",
    "document-skipped": "any document: mend the ledger first",
    "unbound": "numbers that were typed by hand",
    "pictures": "what pictures show, unless a `plot` marker drew them",
    "unread": "what lies in or behind the seals that could not be read",
    "bundled": "the files that a bundle lists: give the zip, as it was made, to `evidence verify`",
    "host": "that the samples were really measured: they are taken as they were recorded",
    "omitted": "that no run was kept out of the ledger",
    "unsigned": "authorship: give --trust with the keys that you accept",
    "unanchored": "that history was not rewritten: give --since with a root that you already trust",
}
# These set an audit apart, so it tells them unasked. Any ordinary audit may have the others.
_UNUSUAL_GAPS = frozenset({"everything", "config-skipped", "document-skipped", "unread", "bundled"})
_LINES = 10  # that are listed for like notes


@dataclass(frozen=True, slots=True)
class Constant:
    """A declared number that went into a claim's value."""

    name: str
    value: float
    unit: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """A named result, with everything derived from the graph.

    `reason` explains a bad standing; `notes` belong beside the value wherever it is shown.
    `note_codes` has a stable code for each note, in the same order.
    """

    id: str
    name: str
    value: float | bool | str | None
    unit: str
    samples: int
    source: Literal["measured", "imported", "declared"]
    standing: Standing
    reason: str | None
    constants: tuple[Constant, ...]
    notes: tuple[str, ...]
    note_codes: tuple[str, ...] = ()


def in_words(claim: Claim) -> str:
    return WORDS[claim.source if claim.standing == "unchecked" else claim.standing]


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One thing that an audit has to say. `code` is stable; `message` is for people."""

    code: str
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    node: str | None = None

    @property
    def place(self) -> str | None:
        return f"{self.file}:{self.line}" if self.line else self.file

    def __str__(self) -> str:
        where = f"node {self.node[7:19]}" if self.node and not self.line else self.place
        prefix = f"{where}: " if where else ""
        return printable(f"{self.severity} [{self.code}] {prefix}{self.message}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeatable(Finding):
    """Its message is a `subject` and a `remark`. One remark on many subjects is printed once.

    With a `noun` for the subjects, several notes are counted, and their lines are listed. A note
    whose remark is an `Aside` is one too.
    """

    subject: str
    remark: str
    noun: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Attestation:
    """A workflow's signature of a `root`, which existed by that `time`.

    `seals` are those that its signed runs made, and `outside` names the current claims that rest on
    any other.
    """

    root: str
    repository: str
    repository_id: str
    workflow: str
    ref: str
    commit: str
    event: str
    runner: str
    run: str
    time: str
    log_index: int
    seals: tuple[str, ...]
    outside: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Audit:
    """`claims` holds the current claim of each name, and is empty if the archive has a fault.

    `gaps` has the codes of what was not checked. `causes` says in a few words what each reason for
    a refusal comes to, and `advice` what to do about those.
    """

    root: str | None
    claims: Mapping[str, Claim]
    findings: tuple[Finding, ...]
    checked: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ("everything",)
    signers: tuple[str, ...] = ()
    attestation: Attestation | None = None
    causes: Mapping[str, str] = field(default_factory=dict, compare=False)
    advice: tuple[str, ...] = field(default=(), compare=False)

    @property
    def exit_code(self) -> int:
        severities = {finding.severity for finding in self.findings}
        return 1 if "error" in severities else 2 if "unjudged" in severities else 0

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def not_checked(self) -> tuple[str, ...]:
        return tuple(GAPS[code] for code in self.gaps)

    @property
    def answer(self) -> str:
        """The first line of the report. If the audit could not start, that is the reason."""
        if self.root is None and self.findings:
            return next(_told(self.findings))
        errors = sum(finding.severity == "error" for finding in self.findings)
        return [
            f"OK: every recorded number was recomputed, and matches.{self._signed()}",
            f"FAILED with {counted(errors, 'error')}.",
            "NOT JUDGED, since not everything could be read or recomputed.",
        ][self.exit_code]

    def details(self, *, verbose: bool = False) -> Iterator[str]:
        """The lines that follow the answer."""
        if self.root is None:
            yield from list(_told(self.findings))[1:]
            return
        yield from _told(self.findings)
        if self.claims:
            yield self._tally()
            yield from self._refusals()
        yield from self._scope() if verbose else self._scope_in_brief()
        yield f"root {self.root}"

    def text(self, *, verbose: bool = False) -> str:
        """As it is printed. `verbose` lists all that was checked, and all that was not."""
        return laid_out(self.answer, self.details(verbose=verbose), verbose=verbose)

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "answer": self.answer,
            "exit_code": self.exit_code,
            "root": self.root,
            "claims": {name: asdict(claim) for name, claim in self.claims.items()},
            "findings": [asdict(finding) for finding in self.findings],
            "checked": list(self.checked),
            "not_checked": list(self.not_checked),
            "gaps": list(self.gaps),
            "signers": list(self.signers),
            "attestation": self.attestation and asdict(self.attestation),
            "causes": dict(self.causes),
            "advice": list(self.advice),
        }

    def __bool__(self) -> bool:
        """So that `assert verify(...)` can fail."""
        return self.ok

    def __str__(self) -> str:
        return self.text()

    def _signed(self) -> str:
        if not (by := self.attestation):
            return ""
        what = (
            "the ledger"
            if by.root == self.root
            else "the bundle's ledger, but not its other files,"
        )
        return printable(
            f" {by.repository}/{by.workflow} signed {what} by {by.time}, at commit "
            f"{by.commit[:12]}, on a {by.runner} runner."
        )

    def _tally(self) -> str:
        claims = self.claims.values()
        said = Counter(self.causes.get(claim.reason or "") or in_words(claim) for claim in claims)
        tally = ", ".join(f"{words} ({count})" for words, count in said.most_common())
        return f"{counted(len(claims), 'figure')}: {tally}"

    def _refusals(self) -> Iterator[str]:
        """If every cause is an ordinary one, the tally is enough."""
        reasons = [claim.reason for claim in self.claims.values() if claim.standing == "refused"]
        if not reasons:
            return
        is_ordinary = all(isinstance(self.causes.get(why or ""), Aside) for why in reasons)
        first = (
            f"The arithmetic is right, but the runs behind {counted(len(reasons), 'figure')} "
            "cannot be relied on. Remove the cause, and measure again."
        )
        lines = [f"  {line}" for line in (first, *self.advice)]
        yield from map(Aside, lines) if is_ordinary else lines

    def _scope(self) -> Iterator[str]:
        for title, items in (("Checked", self.checked), ("Not checked", self.not_checked)):
            yield f"{title}:"
            yield from (f"  - {item}" for item in items)

    def _scope_in_brief(self) -> Iterator[str]:
        """The first thing checked is the ledger. Of the others, it names as many as fit a line."""
        more = [re.sub(r"(blake3:\w{12})\w{52}", r"\1", item) for item in self.checked[1:]]
        line = "Checked {}. --verbose says what was not."
        what = "only the ledger"
        for count in range(1, len(more) + 1):
            longer = listed(more, count)
            if count > 1 and len(line.format(longer)) > columns():
                break
            what = longer
        yield line.format(what)
        yield from (f"Not checked: {GAPS[gap]}." for gap in self.gaps if gap in _UNUSUAL_GAPS)


def _told(findings: Iterable[Finding]) -> Iterator[str]:
    """The worst first. A remark on many subjects comes once, as does each remedy."""
    alike = defaultdict[object, list[Finding]](list)
    worst_first = sorted(findings, key=lambda one: get_args(Severity).index(one.severity))
    for number, one in enumerate(worst_first):
        kind: object = number
        if isinstance(one, Repeatable) and (one.severity == "note" or not one.noun):
            kind = one.code, one.file, one.remark
        alike[kind].append(one)
    last = {remedy(first.code, first.file): first for first, *_ in alike.values()}
    for first, *more in alike.values():
        repeated = [one for one in (first, *more) if isinstance(one, Repeatable)]
        line = str(_as_one(repeated) if more else first)
        is_ordinary = (
            repeated and first.severity == "note" and isinstance(repeated[0].remark, Aside)
        )
        yield Aside(line) if is_ordinary else line
        if (advice := remedy(first.code, first.file)) and last[advice] is first:
            yield f"  To mend: {advice}."


def _as_one(alike: list[Repeatable]) -> Finding:
    first, subjects = alike[0], listed([one.subject for one in alike])
    if first.noun:
        lines = [*dict.fromkeys(str(one.line) for one in alike)]
        where = f"{'lines' if lines[1:] else 'line'} {listed(lines, _LINES)}"
        subjects = f"{counted(len(alike), first.noun)} ({where})"
    return replace(first, line=None, node=None, message=f"{subjects}: {first.remark}")


def repeatable(found: Finding, subject: str, noun: str | None = None) -> Repeatable:
    """The finding, with its message as a remark on the `subject`."""
    fields = asdict(replace(found, message=f"{subject}: {found.message}"))
    return Repeatable(**fields, subject=subject, remark=found.message, noun=noun)


def finding_of(error: EvidenceError, file: str | None, node: str | None = None) -> Finding:
    severity: Severity = "error" if error.exit_code == 1 else "unjudged"
    return Finding(code=error.code, severity=severity, message=str(error), file=file, node=node)


def remark(severity: Severity, said: Note, file: str | None = None) -> Finding:
    return Finding(code=said.code, severity=severity, message=str(said), file=file)


def failure(error: EvidenceError) -> Audit:
    """The report of an audit that could not start."""
    return Audit(root=None, claims={}, findings=(finding_of(error, None),))


def faults(findings: Iterable[Finding], *, but: str | None = None) -> list[Finding]:
    """The findings that keep an audit from passing, but for those with one code."""
    return [f for f in findings if f.severity in ("error", "unjudged") and f.code != but]


def raise_faults(
    findings: Iterable[Finding], *, but: str | None = None, see: str = "evidence verify"
) -> None:
    """For callers that cannot go on with evidence that does not hold."""
    if found := faults(findings, but=but):
        first = min(found, key=lambda finding: finding.severity != "error")
        kind = VerificationError if first.severity == "error" else UnreadableError
        more = f" (and {len(found) - 1} more: see `{see}`)" if found[1:] else ""
        where = f"{first.place}: " if first.place else ""
        error = kind(f"{where}{first.message}{more}", first.code)
        raise advised(error, remedy(first.code, first.file))
