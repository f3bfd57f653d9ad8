"""What a report says, as plain data. All of it comes from audited entries."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evidence.ledger.read.reader import Reader
from evidence.ledger.read.results import Result
from evidence.reports import news, rows
from evidence.reports.histories import Histories
from evidence.reports.news import Item
from evidence.reports.rows import Row
from evidence.runs import inference
from evidence.runs.comparison import Comparison
from evidence.runs.refusals import spelling_of
from evidence.runs.run import Run
from evidence.text import remarks
from evidence.text.names import under
from evidence.text.refusals import OTHER_REMEDY, Refusal
from evidence.views import attempts
from evidence_verify import Audit, Claim
from evidence_verify.format import nodes
from evidence_verify.format.text import listed
from evidence_verify.ops.entry import Entry, calls_averaged, method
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
    reader: Reader
    audit: Audit
    command: str
    prefix: str | None
    runs: list[Run] = field(default_factory=list)
    news: list[Item] = field(default_factory=list)
    loosened: str = ""
    inputs: str = ""  # what the workloads were given, where that was stated
    attempts: str = ""
    rows: list[Row] = field(default_factory=list)
    unsound: Counter[str] = field(default_factory=Counter)  # runs, by their state
    set_aside: list[SetAside] = field(default_factory=list)  # the newest
    remarks: list[str] = field(default_factory=list)
    unobserved: list[str] = field(default_factory=list)
    rejected: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    noted: list[Entry] = field(default_factory=list)  # the nodes of the notes
    line: Sequence[str] = ()  # the commits of the branch, oldest first


def gather(reader: Reader, audit: Audit, prefix: str | None, command: str) -> Content:
    content = Content(reader, audit, command, prefix)
    if reader.sound:
        claims = [claim for name, claim in audit.claims.items() if under(name, prefix)]
        histories = Histories(reader)
        content.runs = reader.runs(lambda name: under(name, prefix))
        content.attempts = attempts.summary(reader, content.runs)
        content.loosened = remarks.loosened(claims)
        content.rows = rows.of_runs(reader, content.runs, histories)
        content.line = histories.line.commits
        content.inputs = _inputs(reader, content.rows)
        _add_unsound_runs(content, reader, histories)
        for entry in reader.facts("note"):
            _add_note(content, reader, entry)
        content.rejected += _not_shown(content.rows)
        content.remarks = remarks.once_each((row.run.name, _remarks(row)) for row in content.rows)
        content.unobserved = list(_unobserved(reader, claims))
    content.news = news.of(audit, content.runs, content.rows)
    return content


def _inputs(reader: Reader, shown: list[Row]) -> str:
    """Times on zeros can flatter, so they must not pass for times on real data."""
    names = defaultdict[str, dict[str, None]](dict)
    for row in shown:
        alone = [claim for part, claim in row.run.claims.items() if _ALONE.fullmatch(part)]
        for claim in alone or [row.lead]:
            for source in reader.sources(claim):
                if data := method(source).get("data"):
                    names[str(data)][inference.statistic_of(claim.name)[0]] = None
    return "; ".join(f"{data} for {listed([*its])}" for data, its in names.items())


def _add_unsound_runs(content: Content, reader: Reader, histories: Histories) -> None:
    """A refused series beside another need not spoil its run, as a ratio allows for load."""
    results = [
        result
        for name, results in histories.results.items()
        if under(name, content.prefix)
        for result in results
        if result.run.state == "discarded" or (result.run.state == "refused" and not result.aside)
    ]
    unsound = sorted(_one_for_each_run(reader, results), key=lambda result: result.run.time)
    content.unsound.update(result.run.state for result in unsound)
    for result in reversed(unsound[-_SET_ASIDE:]):
        standing, reason = reader.standing(entry := reader.entry_of(result))
        if standing not in CITABLE:
            failed = (c for c in reader.judgement(entry).checks if c.passed is False)
            check = next(failed, None) if standing == "refused" else None
            refusal = check and Refusal(check.op, check.detail, spelling_of(entry))
            why = f"{WORDS[standing]}: {(refusal and refusal.found) or reason}"
            remedy = refusal.remedy if refusal else OTHER_REMEDY
            role = reader.role_of(f"{result.name}/median") if result.aside else None
            content.set_aside.append(SetAside(role.name if role else result.name, why, remedy))


def _one_for_each_run(reader: Reader, results: Sequence[Result]) -> Iterator[Result]:
    """A run's CPU times, and the arms of a comparison, are discarded with it."""
    yield from (result for result in results if not result.aside)
    if beside := [result for result in results if result.aside]:
        main = (one for one in results if not one.aside and one.run.state == "discarded")
        counted = {reader.entry_of(result).id for result in main}
        for result in beside:
            if (entry := reader.entry_of(result)).id not in counted:
                together = inference.taken_together(entry, reader.recorded_with(entry))
                if counted.isdisjoint(one.id for one in together):
                    yield result
                counted.update(one.id for one in together)


def _add_note(content: Content, reader: Reader, entry: Entry) -> None:
    assert isinstance(entry.node, nodes.Facts)
    kind, text, about = (entry.node.facts.get(key) for key in ("kind", "text", "about"))
    is_wanted = about is None or under(str(about), content.prefix)
    if is_wanted and not reader.judgement(entry).discarded:
        title = _NOTE_TITLES.get(str(kind), "Note")
        note = Note(title, str(text), None if about is None else str(about))
        (content.rejected if kind == "rejected" else content.notes).append(note)
        content.noted.append(entry)


def _not_shown(shown: Sequence[Row]) -> Iterator[Note]:
    for row in shown:
        run = row.run
        if isinstance(run, Comparison) and run.stands and run.verdict in ("slower", "equivalent"):
            yield Note("Not shown", f"that the candidate is faster: it is {run.verdict}", run.name)
        for claim in row.claims:
            if claim.standing in CITABLE and claim.value in ("no gain", "harms"):
                yield Note("Not shown", f"that the candidate helps: {claim.value}", claim.name)


def _remarks(row: Row) -> Iterator[remarks.Remark]:
    for claim in row.claims:
        told = (claim.standing, remarks.UNWATCHED, *remarks.ROUTINE)
        yield from (one for one in row.remarks_on(claim) if one.code not in told)


def _is_extreme_of_batches(reader: Reader, claim: Claim) -> bool:
    """No quick function has a minimum or a maximum, so that is no gap of this run's."""
    is_extreme = inference.statistic_of(claim.name)[1] in ("min", "max")
    return is_extreme and any(map(calls_averaged, reader.entry(claim.id).inputs))


def _unobserved(reader: Reader, claims: list[Claim]) -> Iterator[str]:
    names = defaultdict(list)
    for claim in claims:
        gaps = [one.words for one in remarks.on(claim) if one.code == remarks.UNWATCHED]
        if claim.standing == "unmeasured" and not _is_extreme_of_batches(reader, claim):
            gaps.append(f"not measured: {claim.reason}")
        for gap in gaps:
            names[gap].append(claim.name)
    for gap, its in names.items():
        yield f"{gap} ({listed(its, 1)})"
