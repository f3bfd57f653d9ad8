"""What an audit returns, as objects, as JSON and as text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, repeat
from typing import Any, Literal, NamedTuple, get_args

from evidence_verify.format.errors import EvidenceError, UnreadableError, VerificationError, advised
from evidence_verify.format.remedies import remedy
from evidence_verify.format.text import counted, listed, printable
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
TYPED = "typed by hand, and so not checked"


class Gap(NamedTuple):
    """Something that an audit did not check, with the `words` that JSON has for it."""

    code: str
    words: str


NOT_CHECKED = (
    Gap("host", "that the host told the truth: the samples are taken as they were recorded"),
    Gap("omitted", "that no run was kept out of the ledger"),
)
BUNDLED = Gap(
    "bundled", "the files that a bundle lists: give the zip, as it was made, to `evidence verify`"
)
UNREAD = Gap("unread", "what lies in or behind the seals that could not be read")
UNSIGNED = Gap("unsigned", "authorship: give --trust with the keys that you accept")
UNANCHORED = Gap(
    "unanchored", "that history was not rewritten: give --since with a root that you already trust"
)
_LINES = 10  # that are listed for like notes
# The terminal's words for a gap, by its code.
_PLAINER = {
    "host": "that the samples were really measured: they are taken as they were recorded",
    "unbound": "numbers that were typed by hand",
    "pictures": "what pictures show, unless a `plot` marker drew them",
}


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

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        where = f"node {self.node[7:19]}" if self.node and not self.line else place
        prefix = f"{where}: " if where else ""
        return printable(f"{self.severity} [{self.code}] {prefix}{self.message}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeatable(Finding):
    """A `remark` that may hold for many a `subject` in one file, and is then printed once.

    With a `noun` for the subjects, several notes are counted, and their lines are listed.
    """

    subject: str
    remark: str
    noun: str | None = None


@dataclass(frozen=True, kw_only=True)
class Wording:
    """What only the text of an audit has. JSON leaves it out."""

    gaps: tuple[str, ...] = ()  # a code for each item of `not_checked`
    notes: tuple[Finding, ...] | None = None  # in place of those among the findings
    causes: Mapping[str | None, str] = field(default_factory=dict)  # of refusals, by their reason
    advice: tuple[str, ...] = ()  # on the claims that failed a check


@dataclass(frozen=True, kw_only=True)
class Audit:
    """`claims` holds the current claim of each name, and is empty if the archive has a fault."""

    root: str | None
    claims: Mapping[str, Claim]
    findings: tuple[Finding, ...]
    checked: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = tuple(gap.words for gap in NOT_CHECKED)
    signers: tuple[str, ...] = ()
    wording: Wording = field(default=Wording(), repr=False, compare=False)

    @property
    def exit_code(self) -> int:
        severities = {finding.severity for finding in self.findings}
        return 1 if "error" in severities else 2 if "unjudged" in severities else 0

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        """So that `assert verify(...)` can fail."""
        return self.ok

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "root": self.root,
            "claims": {name: asdict(claim) for name, claim in self.claims.items()},
            "findings": [asdict(finding) for finding in self.findings],
            "checked": list(self.checked),
            "not_checked": list(self.not_checked),
            "signers": list(self.signers),
        }

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.root is None:
            yield from _told(self.findings)
            return
        errors = sum(finding.severity == "error" for finding in self.findings)
        yield [
            "OK: every recorded number was recomputed, and matches.",
            f"FAILED with {counted(errors, 'error')}:",
            "NOT JUDGED, since not everything could be read or recomputed:",
        ][self.exit_code]
        findings = self.findings
        if self.wording.notes is not None:
            findings = (*(f for f in findings if f.severity != "note"), *self.wording.notes)
        yield from _told(findings)
        yield from self._standings()
        # The first is the archive itself, which JSON measures in the format's own terms.
        checked = ["every hash and value in the ledger", *self.checked[1:]]
        for title, items in (("Checked", checked), ("Not checked", plain_gaps(self))):
            yield f"{title}:"
            yield from (f"  - {printable(item)}" for item in items)
        yield f"root {self.root}"

    def _standings(self) -> Iterator[str]:
        claims, causes = self.claims.values(), self.wording.causes
        said = (
            (claim.standing == "refused" and causes.get(claim.reason)) or in_words(claim)
            for claim in claims
        )
        if standings := Counter(said):
            tally = ", ".join(f"{words} ({count})" for words, count in standings.most_common())
            yield f"{counted(len(claims), 'figure')}: {tally}"
        if refused := sum(claim.standing == "refused" for claim in claims):
            yield (
                f"  The arithmetic is right, but the runs behind {counted(refused, 'figure')} "
                "cannot be relied on. Remove the cause, and measure again."
            )
            yield from (f"  {printable(line)}" for line in self.wording.advice)


def gaps_of(audit: Audit) -> list[Gap]:
    return list(map(Gap, chain(audit.wording.gaps, repeat("")), audit.not_checked))


def plain_gaps(audit: Audit) -> list[str]:
    return [_PLAINER.get(gap.code, gap.words) for gap in gaps_of(audit)]


def with_gaps(audit: Audit, gaps: Sequence[Gap]) -> Audit:
    wording = replace(audit.wording, gaps=tuple(gap.code for gap in gaps))
    return replace(audit, not_checked=tuple(gap.words for gap in gaps), wording=wording)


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
        if isinstance(first, Repeatable):
            subjects = listed(
                [one.subject for one in (first, *more) if isinstance(one, Repeatable)]
            )
            if first.noun and more:
                lines = [*dict.fromkeys(str(one.line) for one in (first, *more))]
                where = f"line{'s' * bool(lines[1:])} {listed(lines, _LINES)}"
                subjects = f"{counted(len(more) + 1, first.noun)} ({where})"
            whole = replace(first, line=None, node=None) if more else first
            yield str(replace(whole, message=f"{subjects}: {first.remark}"))
        else:
            yield str(first)
        if (advice := remedy(first.code, first.file)) and last[advice] is first:
            yield f"  To mend: {advice}."


def repeatable(found: Finding, subject: str, remark: str, noun: str | None = None) -> Repeatable:
    return Repeatable(**asdict(found), subject=subject, remark=remark, noun=noun)


def finding_of(error: EvidenceError, file: str | None, node: str | None = None) -> Finding:
    severity: Severity = "error" if error.exit_code == 1 else "unjudged"
    return Finding(code=error.code, severity=severity, message=str(error), file=file, node=node)


def remark(severity: Severity, said: Note, file: str | None = None) -> Finding:
    return Finding(code=said.code, severity=severity, message=str(said), file=file)


def failure(error: EvidenceError) -> Audit:
    """The report of an audit that could not start."""
    findings = (finding_of(error, None),)
    return Audit(root=None, claims={}, findings=findings, not_checked=("everything",))


def faults(findings: Iterable[Finding], *, but: str | None = None) -> list[Finding]:
    """The findings that keep an audit from passing, but for those with one code."""
    return [f for f in findings if f.severity in ("error", "unjudged") and f.code != but]


def raise_faults(findings: Iterable[Finding], *, but: str | None = None) -> None:
    """For callers that cannot go on with evidence that does not hold."""
    if found := faults(findings, but=but):
        first = min(found, key=lambda finding: finding.severity != "error")
        kind = VerificationError if first.severity == "error" else UnreadableError
        more = f" (and {len(found) - 1} more: see `evidence verify`)" if found[1:] else ""
        where = f"{first.file}: " if first.file else ""
        error = kind(f"{where}{first.message}{more}", first.code)
        raise advised(error, remedy(first.code, first.file))
