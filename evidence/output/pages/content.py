"""What a report says, as plain data. All of it comes from audited entries."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from evidence.archive.qualifications import conclusion_of
from evidence.archive.reader import Reader, method, under
from evidence.ledger.environment import machine_name
from evidence.output import attempts, plots
from evidence.output.pages import headline
from evidence.text.display import coded_remarks, loosened, quantity, remarks_on
from evidence_verify import Audit, Claim
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.text import percent
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.ops.timing import comparison, paired, pairs
from evidence_verify.report.results import CITABLE

_REMEDIES = {
    "quiet": "Stop other work, pin to idle cores (--affinity), or name the server (--backend). "
    "On a VM the load may be the host's.",
    "steady": "Let the device cool, or fix its clock.",
    "aa_control": "Measure for longer or on one core; if it fails again, suspect the instrument.",
    comparison.CONTROL: "Find what differs between the baseline's two runs, or its two builds.",
    "same_output": "Mend the candidate, or keep times and paths out of the output.",
    **dict.fromkeys(
        ("undisputed", "comparison_undisputed"),
        "Check the timer, the path and the machine against the judge's.",
    ),
    "witness": "Check the kernel's declared precision, then soak the device.",
}
_NOTE_TITLES = {
    "cause": "Cause",
    "limit": "Limit",
    "note": "Note",
    "accepted": "Accepted regression",
    "renamed": "Renamed",
    "reproduction": "Reproduction",
}


class Row(NamedTuple):
    claim: Claim
    how: str  # the ops from the claim down
    series: list[str]  # ids
    remarks: list[str]
    earlier: list[Claim]  # newest first


class SeriesCard(NamedTuple):
    id: str
    name: str
    entry: Entry
    standing: str
    reason: str | None
    remedy: str | None
    used: bool
    facts: list[str]
    checks: list[tuple[bool, str]]


class Pairing(NamedTuple):
    name: str
    verdict: Claim
    effect: plots.Span
    control: plots.Span
    band: float

    @property
    def said(self) -> str:
        """The verdict, which a passed gate explains."""
        passed = "gate-only" in self.verdict.note_codes
        return "no clear change, and the gate passed" if passed else str(self.verdict.value)


class Note(NamedTuple):
    title: str
    text: str
    about: str | None


@dataclass
class Content:
    audit: Audit
    command: str
    lines: list[headline.Line]
    loosened: str = ""
    attempts: str | None = None
    rows: list[Row] = field(default_factory=list)
    series: list[SeriesCard] = field(default_factory=list)
    pairings: list[Pairing] = field(default_factory=list)
    unobserved: list[str] = field(default_factory=list)
    rejected: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def set_aside(self) -> list[SeriesCard]:
        return [card for card in self.series if card.standing not in CITABLE]


def gather(reader: Reader, audit: Audit, prefix: str | None, command: str) -> Content:
    claims = [claim for name, claim in audit.claims.items() if under(name, prefix)]
    content = Content(
        audit, command, headline.ranked(audit, claims, list(_outcomes(reader, claims)))
    )
    if not reader.sound:
        return content
    content.attempts, used = attempts.summary(reader, claims), set[Entry]()
    content.loosened = loosened(claims)
    for claim in claims:
        entry = reader.entry(claim.id)
        sources = list(behind([entry], values_only=True))
        series = [given for given in sources if given.load]
        used.update(series)
        ops = dict.fromkeys(e.node.op for e in sources if isinstance(e.node, nodes.Reduction))
        every = {one.id: one for one in reversed(reader.attempts(claim.name))}
        earlier = [one for one in every.values() if one.id != claim.id]
        ids = [format_id(given.id) for given in series]
        content.rows.append(Row(claim, " of ".join(ops), ids, remarks_on(claim), earlier))
        if list(ops) in (["verdict"], ["comparison_verdict"]) and claim.value is not None:
            content.pairings.append(_pairing(claim, series[0]))

    for entry in reader.in_order({*used, *reader.every_series(prefix)}):
        content.series.append(_card(reader, entry, entry in used))
    for entry in reader.facts("note"):
        _add_note(content, reader, entry, prefix)
    content.rejected += [
        Note("Not shown", f"that the candidate is faster: it is {one.verdict.value}", one.name)
        for one in content.pairings
        if one.verdict.value in ("slower", "equivalent") and one.verdict.standing in CITABLE
    ]
    content.rejected += [
        Note("Not shown", f"that the candidate helps: {claim.value}", claim.name)
        for claim in claims
        if claim.value in ("no gain", "harms") and claim.standing in CITABLE
    ]
    content.unobserved = list(_unobserved(claims))
    return content


def _outcomes(reader: Reader, claims: list[Claim]) -> Iterator[headline.Outcome]:
    for claim in claims:
        if conclusion := conclusion_of(reader.entry(claim.id)):
            said = (conclusion.get(key) for key in ("reasons", "remarks"))
            yield headline.Outcome(
                claim, *([*map(str, x)] if isinstance(x, list) else [] for x in said)
            )


def _pairing(verdict: Claim, series: Entry) -> Pairing:
    is_current = pairs.required(series, comparison.CONTROL)
    found = comparison.analysis_of(series) if is_current else paired.analysis_of(series)
    state = f"{found.control_state}, " if isinstance(found, comparison.Analysis) else ""

    def span(label: str, estimate: pairs.Estimate) -> plots.Span:
        low, high = (f"{(end - 1) * 100:+.2f}" for end in estimate.interval or (1, 1))
        ends = f" [{low}, {high}]" * bool(estimate.interval)
        return plots.Span(label, *estimate, f"{(estimate.ratio - 1) * 100:+.2f} %{ends}")

    control = span(f"A/A, {state}band ±{percent(found.band)}", found.control)
    name = verdict.name.removesuffix("/verdict")
    return Pairing(name, verdict, span("effect", found.effect), control, float(found.band))


def _card(reader: Reader, entry: Entry, used: bool) -> SeriesCard:
    node = entry.node
    assert isinstance(node, nodes.Series)
    standing, reason = reader.standing(entry)
    checks = [c for c in reader.judgement(entry).checks if c.passed is not None]
    remedy = next((_REMEDIES[c.op] for c in checks if not c.passed and c.op in _REMEDIES), None)
    if standing not in CITABLE and remedy is None:
        remedy = "Remove the cause, and measure again: nothing is estimated in its place."
    how = method(entry)
    facts = [f"{key}: {how[key]}" for key in ("path", "data", "timer", "command") if how.get(key)]
    for given in (given.node for given in entry.inputs if isinstance(given.node, nodes.Facts)):
        if given.role == "environment" and (machine := machine_name(given.facts)):
            facts.append(f"machine: {machine}")
        elif given.role == "file":
            facts.append(f"file: {given.name}")
    facts += [f"recorded: {node.meta['time']}"] if "time" in node.meta else []
    said = [(bool(check.passed), str(check)) for check in checks]
    return SeriesCard(
        format_id(entry.id), node.name, entry, standing, reason, remedy, used, facts, said
    )


def _add_note(content: Content, reader: Reader, entry: Entry, prefix: str | None) -> None:
    assert isinstance(entry.node, nodes.Facts)
    kind, text, about = (entry.node.facts.get(key) for key in ("kind", "text", "about"))
    if not reader.judgement(entry).discarded and (about is None or under(str(about), prefix)):
        title = "Rejected" if kind == "rejected" else _NOTE_TITLES.get(str(kind), "Note")
        note = Note(title, str(text), None if about is None else str(about))
        (content.rejected if kind == "rejected" else content.notes).append(note)


def _unobserved(claims: list[Claim]) -> Iterator[str]:
    names = defaultdict(list)
    for claim in claims:
        gaps = [words for code, words in coded_remarks(claim) if code == "not-observable"]
        for gap in gaps + [f"unmeasured: {claim.reason}"] * (claim.standing == "unmeasured"):
            names[gap].append(claim.name)
    for gap, (first, *more) in names.items():
        yield f"{gap} ({first}{f' and {len(more)} more' * bool(more)})"


def shown(claim: Claim) -> str:
    return quantity(claim.value, claim.unit)
