"""What a reader must hear first. A favourable item never stands above an unfavourable one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from evidence.history import trend_text
from evidence.reports.histories import UNDECIDED
from evidence.reports.rows import FAULTY, Row, worst_first
from evidence.runs.comparison import Comparison
from evidence.runs.measurement import Recording
from evidence.runs.qualification import QualificationRun
from evidence.runs.run import Figure, Run
from evidence_verify import Audit
from evidence_verify.format.text import counted, listed
from evidence_verify.report.results import CITABLE

Tone = Literal["bad", "caution", "plain"]

_SEVERITIES = {
    "error": "The evidence does not hold: ",
    "unjudged": "The evidence cannot be judged: ",
}
_DOUBTED = "`evidence trend NAME --fail-if-slower LIMIT` judges it by your limit, and has a remedy."
_NAMED = 3  # runs, in an item that stands for several


class Item(NamedTuple):
    """`findings` are the sentences that `text` stands for, if there are several."""

    tone: Tone
    text: str
    findings: Sequence[str] = ()
    parts: Sequence[str] = ()  # the members that are to blame, if it is about one run
    remedy: str | None = None

    @property
    def details(self) -> Sequence[str]:
        return self.findings or self.parts


def of(audit: Audit, runs: Sequence[Run], rows: Sequence[Row]) -> list[Item]:
    """The worst first, and never none."""
    live = sorted((run for run in runs if not run.retired), key=worst_first)
    found = [
        *_findings(audit, "error"),
        *_findings(audit, "unjudged"),
        *_unwelcome(live),
        *_conclusions(live, "caution"),
        *_regressions(rows),
        *_undecided_trends(rows),
        *_findings(audit, "warning"),
    ]
    if len(live) == 1 and not (isinstance(live[0], Recording | Figure) or _trouble(live[0])):
        found.append(Item("plain", _answer(live[0])))
    elif not found:
        found.append(Item("plain", _all_quiet(runs, live)))
    return [*found, *_side_figures(live), *_conclusions(live, "plain")]


def _findings(audit: Audit, severity: str) -> Iterator[Item]:
    by_code = defaultdict(list)
    for finding in (one for one in audit.findings if one.severity == severity):
        if severity in _SEVERITIES:
            line = f"{_SEVERITIES[severity]}{finding}"
        else:
            line = f"{finding.file}: {finding.message}" if finding.file else finding.message
        by_code[finding.code].append(line)
    for lines in by_code.values():
        yield _like_ones("bad" if severity in _SEVERITIES else "caution", lines)


def _like_ones(tone: Tone, lines: Sequence[str]) -> Item:
    if len(lines) == 1:
        return Item(tone, lines[0])
    return Item(tone, f"{lines[0]} (and {len(lines) - 1:,} more like it)", lines)


def _unwelcome(runs: Sequence[Run]) -> Iterator[Item]:
    alike = defaultdict(list)
    for run in runs:
        if trouble := _trouble(run):
            alike[trouble].append(run)
    for trouble, some in alike.items():
        first = some[0]
        tone: Tone = "bad" if first.outcome == "failed" or first.standing in FAULTY else "caution"
        remedies = {run.refusal.remedy if run.refusal else None for run in some}
        remedy = remedies.pop() if len(remedies) == 1 else None
        if len(some) == 1:
            members = first.members.items()
            parts = [f"{label}: {one.answer}" for label, one in members if _trouble(one)]
            yield Item(tone, _answer(first), parts=parts, remedy=remedy)
        else:
            text = f"{len(some):,} runs {trouble}: {listed([run.name for run in some], _NAMED)}"
            yield Item(tone, text, [*map(_answer, some)], remedy=remedy)


def _trouble(run: Run) -> str | None:
    """What is said of several such runs. A slowdown is news also where no limit was set."""
    match run.outcome:
        case "failed":
            return "failed"
        case "void":
            return f"have no result ({run.result})"
        case "undecided":
            return "are undecided"
    compared = (one for one in run.with_members() if isinstance(one, Comparison))
    if any(one.verdict == "slower" for one in compared):
        return "are slower"
    return "may not measure what was meant" if run.caveats else None


def _answer(run: Run) -> str:
    return f"{run.name}: {run.answer}"


def _conclusions(runs: Sequence[Run], tone: Tone) -> Iterator[Item]:
    """What qualifications say beside their answers. A candidate that harms calls for caution."""
    for run in (run for run in runs if isinstance(run, QualificationRun) and run.is_finished):
        verdicts = {claim.value for claim in run.verdicts.values() if claim.standing in CITABLE}
        if tone == ("plain" if verdicts.isdisjoint({"harms", "mixed"}) else "caution"):
            lines = [*run.candidates(), *run.findings()] if run.verdicts else run.findings()
            yield from (Item(tone, f"{run.name}: {line}") for line in lines)


def _regressions(rows: Sequence[Row]) -> Iterator[Item]:
    worse = [
        (row.shift.slowdown, row.run.name, row.shift.text.removesuffix(", worse"), row.is_paired)
        for row in rows
        if row.histories and not row.run.retired and row.shift and row.shift.direction == "worse"
    ]
    lines = [f"{name}: {words}" for _, name, words, _ in sorted(worse, reverse=True)]
    one, several, remedy = "seems to have got", "seem to have got", trend_text.SUSPICION
    if all(is_paired for *_, is_paired in worse):
        one, several, remedy = "got", "got", trend_text.PROVED
    if len(lines) == 1:
        yield Item("caution", f"One benchmark {one} worse, {lines[0]}", remedy=remedy)
    elif lines:
        text = f"{len(lines):,} benchmarks {several} worse, most of all {lines[0]}"
        yield Item("caution", text, lines, remedy=remedy)


def _undecided_trends(rows: Sequence[Row]) -> Iterator[Item]:
    lines = [
        f"{row.run.name}: {row.shift.text}"
        for row in rows
        if row.histories and not row.run.retired and row.shift and UNDECIDED in row.shift.text
    ]
    if lines:
        yield _like_ones("caution", lines)._replace(remedy=_DOUBTED)


def _side_figures(runs: Sequence[Run]) -> Iterator[Item]:
    """Those that cannot be cited, beside a main figure that can."""
    lines = []
    for run in (run for run in runs if isinstance(run, Recording) and run):
        fallen = [c for c in run.claims.values() if c.standing not in {*CITABLE, "unmeasured"}]
        if fallen:
            lines.append(f"{run.name} stands, but {fallen[0].name} does not: {fallen[0].reason}")
    if lines:
        yield _like_ones("caution", lines)


def _all_quiet(runs: Sequence[Run], live: Sequence[Run]) -> str:
    if not live:
        return "Every benchmark has been retired" if runs else "Nothing has been measured yet"
    paired = sum(run.result == "paired" for run in live)
    unchecked = sum(run.standing == "unchecked" for run in live) - paired
    found = f"No regression was found in {counted(len(live), 'benchmark')}"
    if paired and not unchecked:
        return found
    if unchecked == len(live):
        return f"{found}; the samples were not checked for noise"
    if unchecked:
        return f"{found}; {unchecked:,} had no check for noise"
    return f"{found}, and the latest runs passed their checks"
