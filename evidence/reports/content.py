"""What a report says, as plain data. All of it comes from audited entries."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from evidence.ledger.read.reader import Reader
from evidence.reports import headline, news, rows
from evidence.reports.histories import Histories
from evidence.reports.news import Item
from evidence.reports.rows import Row
from evidence.runs.qualification import CONCLUSION, Conclusion
from evidence.runs.refusals import spelling_of
from evidence.text import remarks
from evidence.text.names import under
from evidence.text.refusals import OTHER_REMEDY, Refusal
from evidence.text.remarks import loosened
from evidence.views import attempts
from evidence_verify import Audit, Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import listed
from evidence_verify.ops.entry import Entry, method
from evidence_verify.report.results import CITABLE, WORDS

_ALONE = re.compile(r"solo/[^/]+/p50")  # stands for a workload of a qualification
_SET_ASIDE = 10  # runs that are listed
_NOTE_TITLES = {
    "cause": "Cause",
    "limit": "Limit",
    "rejected": "Rejected",
    "accepted": "Accepted regression",
    "renamed": "Renamed",
    "reproduction": "Reproduction",
}


class Note(NamedTuple):
    title: str
    text: str
    about: str | None


class SetAside(NamedTuple):
    name: str
    why: str
    remedy: str


@dataclass
class Content:
    """`lines` has every finding, the worst first, and `news` has like ones as one."""

    reader: Reader
    audit: Audit
    command: str
    prefix: str | None
    lines: list[headline.Line]
    news: list[Item] = field(default_factory=list)
    loosened: str = ""
    inputs: str = ""  # what the workloads were given, where that was stated
    attempts: str = ""
    rows: list[Row] = field(default_factory=list)
    runs: Counter[str] = field(default_factory=Counter)  # by their state
    set_aside: list[SetAside] = field(default_factory=list)  # the newest
    remarks: list[str] = field(default_factory=list)
    unobserved: list[str] = field(default_factory=list)
    rejected: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def not_checked(self) -> list[str]:
        return list(self.audit.not_checked)


def gather(reader: Reader, audit: Audit, prefix: str | None, command: str) -> Content:
    claims = [claim for name, claim in audit.claims.items() if under(name, prefix)]
    lines = headline.ranked(audit, claims, list(_outcomes(reader, claims)))
    content = Content(reader, audit, command, prefix, lines)
    if reader.sound:
        histories = Histories(reader)
        content.attempts = attempts.summary(reader, reader.runs(lambda name: under(name, prefix)))
        content.loosened = loosened(claims)
        content.rows = rows.of_claims(reader, claims, histories)
        content.inputs = _inputs(reader, content.rows)
        _add_runs(content, reader, histories)
        for entry in reader.facts("note"):
            _add_note(content, reader, entry)
        content.rejected += _not_shown(claims)
        content.remarks = remarks.once_each((claim.name, _remarks(claim)) for claim in claims)
        content.unobserved = list(_unobserved(claims))
    content.news = news.of(reader, lines, content.rows)
    return content


def _outcomes(reader: Reader, claims: list[Claim]) -> Iterator[headline.Outcome]:
    for claim in claims:
        entry = reader.entry(claim.id)
        if any(given.role == CONCLUSION for given in entry.inputs):
            said = Conclusion.of(entry)
            yield headline.Outcome(claim, said.reasons, said.remarks)


def _inputs(reader: Reader, shown: list[Row]) -> str:
    """Times on zeros can flatter, so they must not pass for times on real data."""
    names = defaultdict[str, dict[str, None]](dict)
    for row in shown:
        alone = [claim for part, claim in row.parts.items() if _ALONE.fullmatch(part)]
        for claim in alone or [row.lead]:
            for source in reader.sources(claim):
                if data := method(source).get("data"):
                    names[str(data)][claim.name.rpartition("/")[0]] = None
    return "; ".join(f"{data} for {listed([*its])}" for data, its in names.items())


def _add_runs(content: Content, reader: Reader, histories: Histories) -> None:
    runs = [
        result
        for name, results in histories.results.items()
        if under(name, content.prefix)
        for result in results
        if not result.aside or result.run.state == "discarded"
    ]
    content.runs.update(result.run.state for result in runs)
    unsound = sorted((r for r in runs if r.run.state != "sound"), key=lambda r: r.run.time)
    for result in reversed(unsound[-_SET_ASIDE:]):
        standing, reason = reader.standing(entry := reader.entry_of(result))
        if standing not in CITABLE:
            failed = (c for c in reader.judgement(entry).checks if c.passed is False)
            check = next(failed, None) if standing == "refused" else None
            refusal = check and Refusal(check.op, check.detail, spelling_of(entry))
            why = f"{WORDS[standing]}: {(refusal and refusal.found) or reason}"
            remedy = refusal.remedy if refusal else OTHER_REMEDY
            content.set_aside.append(SetAside(result.name, why, remedy))


def _add_note(content: Content, reader: Reader, entry: Entry) -> None:
    assert isinstance(entry.node, nodes.Facts)
    kind, text, about = (entry.node.facts.get(key) for key in ("kind", "text", "about"))
    is_wanted = about is None or under(str(about), content.prefix)
    if is_wanted and not reader.judgement(entry).discarded:
        title = _NOTE_TITLES.get(str(kind), "Note")
        note = Note(title, str(text), None if about is None else str(about))
        (content.rejected if kind == "rejected" else content.notes).append(note)


def _not_shown(claims: list[Claim]) -> Iterator[Note]:
    for claim in (claim for claim in claims if claim.standing in CITABLE):
        if claim.value in ("slower", "equivalent"):
            about = claim.name.removesuffix("/verdict")
            yield Note("Not shown", f"that the candidate is faster: it is {claim.value}", about)
        elif claim.value in ("no gain", "harms"):
            yield Note("Not shown", f"that the candidate helps: {claim.value}", claim.name)


def _remarks(claim: Claim) -> list[remarks.Remark]:
    told = (claim.standing, remarks.UNWATCHED, *remarks.ROUTINE)
    return [one for one in remarks.on(claim) if one.code not in told]


def _unobserved(claims: list[Claim]) -> Iterator[str]:
    names = defaultdict(list)
    for claim in claims:
        gaps = [one.words for one in remarks.on(claim) if one.code == remarks.UNWATCHED]
        for gap in gaps + [f"unmeasured: {claim.reason}"] * (claim.standing == "unmeasured"):
            names[gap].append(claim.name)
    for gap, (first, *more) in names.items():
        yield f"{gap} ({first}{f' and {len(more)} more' * bool(more)})"
