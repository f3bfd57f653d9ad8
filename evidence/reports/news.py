"""The headline's lines, with those that are alike told once and counted."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evidence.history import trend_text
from evidence.ledger.read.reader import Reader
from evidence.reports.headline import TALLY, Line, Tone
from evidence.reports.rows import Row
from evidence.runs.refusals import refusal_of
from evidence.text import refusals
from evidence.text.refusals import Refusal
from evidence_verify.format.text import counted

_ASIDE = "aside"  # the topic of refusals that leave a row's own figure standing
_FOREMOST = frozenset({"failed", "harms", "mixed", "slower"})  # of the news that is no fault
_OF_ONE = {  # by a line's topic
    "refused": "{} failed a check: {}",
    "withdrawn": "{} was withdrawn: {}",
    "unmeasured": "{} was not measured: {}",
    "conflicted": "{} has different figures on merged branches, until it is measured again",
    "failed": "{} failed its gate",
}
_OF_MANY = {  # by a line's topic
    "unverifiable": "{} benchmarks cannot be verified by this release",
    "refused": "{} benchmarks failed a check",
    "conflicted": "{} benchmarks have different figures on merged branches",
    "withdrawn": "{} benchmarks have figures that were withdrawn",
    "unmeasured": "{} benchmarks were not measured",
    "disagrees": "An outside judge disagrees with {} results",
    "failed": "{} gates failed",
    "harms": "The candidate does harm in {} qualifications",
    "slower": "The candidate is slower in {} comparisons",
    "undecided": "{} gates could not decide",
    "inconclusive": "{} comparisons are inconclusive",
    "equivalent": "The candidate brings nothing in {} comparisons, within the stated precision",
    "gate-only": "{} gates passed, in runs too short to tell a smaller difference",
    "uninformative": "{} checks are too loose to mean anything",
}


class Item(NamedTuple):
    """`details` are the lines that `text` stands for, if there are several."""

    tone: Tone
    text: str
    details: Sequence[str] = ()
    remedy: str | None = None


def of(reader: Reader, lines: Sequence[Line], rows: Sequence[Row]) -> list[Item]:
    """The worst first. Each group stands where its first line did."""
    row_of = {claim.name: row for row in rows for claim in row.claims}
    groups: dict[tuple[str | int, str], tuple[Refusal | None, list[Line]]] = {}
    for number, line in enumerate(lines):
        if told := _as_news(line, row_of):
            refusal = refusal_of(reader, told.claims[0]) if told.claims else None
            key = told.topic or number, refusal.cause if refusal else ""
            groups.setdefault(key, (refusal, []))[1].append(told)
    items = {key: _item(alike, refusal, row_of) for key, (refusal, alike) in groups.items()}
    bad = [items.pop(key) for key, item in list(items.items()) if item.tone == "bad"]
    proved = [items.pop(key) for key in list(items) if key[0] in _FOREMOST]
    aside = [items.pop(key) for key in list(items) if key[0] == _ASIDE]
    found = [*bad, *proved, *_regressions(rows), *items.values()]
    return [*(found or [Item("plain", _all_quiet(rows))]), *aside]


def _as_news(line: Line, row_of: Mapping[str, Row]) -> Line | None:
    """A retired name is no news, and nor is a side figure that a tool did not give."""
    leads = [c for c in line.claims if row_of[c.name].lead.standing == c.standing]
    if line.topic == "refused":
        return line._replace(claims=leads) if leads else line._replace(tone="caution", topic=_ASIDE)
    if line.topic == "unmeasured":
        leads = [claim for claim in leads if not row_of[claim.name].retired]
        return line._replace(claims=leads) if leads else None
    if line.topic == "slower":  # a failed gate has said so
        gate = row_of[line.claims[0].name].parts.get("gate")
        return None if gate and gate.value == "failed" else line
    return None if line.topic == TALLY else line


def _item(alike: Sequence[Line], refusal: Refusal | None, row_of: Mapping[str, Row]) -> Item:
    tone, text, topic, claims = alike[0]
    rows = {row_of[claim.name].name: row_of[claim.name] for one in alike for claim in one.claims}
    details, first = [line.text for line in alike], next(iter(rows.values()), None)
    why = f": {refusals.label(claims[0], refusal)}" if refusal else ""
    if first and topic == _ASIDE:
        which = counted(len(rows), "benchmark") if len(rows) > 1 else first.name
        text = f"The main figures stand, but others of {which}, such as {claims[0].name}, "
        return Item(tone, f"{text}failed a check{why}", details)
    if len(rows) > 1 and topic in _OF_MANY:
        text = _OF_MANY[topic].format(f"{len(rows):,}") + why
    elif first and topic in _OF_ONE and topic in ("failed", first.lead.standing):
        cause = refusals.cause_of(claims[0], refusal)
        if refusal and cause == claims[0].reason:  # which would name the benchmark again
            cause = str(refusal.found or cause)
        text = _OF_ONE[topic].format(first.name, cause)
        if topic == "failed":
            details = []
            if first.shift and first.shift.slowdown > 0:
                text += f": its time changed by {trend_text.signed_percent(first.shift.slowdown)}"
    elif alike[1:]:
        text += f" (and {len(alike) - 1:,} more like it)"
    return Item(tone, text, details * (details != [text]), refusal.remedy if refusal else None)


def _regressions(rows: Sequence[Row]) -> Iterator[Item]:
    worse = [
        (row.shift.slowdown, row.name, row.shift.text.removesuffix(", worse"))
        for row in rows
        if row.histories and not row.retired and row.shift and row.shift.direction == "worse"
    ]
    if worse:
        first, *more = (f"{name}: {words}" for _, name, words in sorted(worse, reverse=True))
        yield Item(
            "caution",
            f"{len(worse):,} benchmarks seem to have got worse, most of all {first}"
            if more
            else f"One benchmark seems to have got worse, {first}",
            [first, *more] * bool(more),
            trend_text.SUSPICION,
        )


def _all_quiet(rows: Sequence[Row]) -> str:
    if not rows:
        return "Nothing has been measured yet"
    if not (rows := [row for row in rows if not row.retired]):
        return "Every benchmark has been retired"
    unchecked = sum(row.lead.standing == "unchecked" for row in rows)
    found = f"No regression was found in {counted(len(rows), 'benchmark')}"
    if unchecked == len(rows):
        return f"{found}; the samples were not checked for noise"
    if unchecked:
        return f"{found}; {unchecked:,} had no check for noise"
    return f"{found}, and the latest runs passed their checks"
