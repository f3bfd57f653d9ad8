"""The headline's lines, with those that are alike told once and counted."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evidence.archive.reader import Reader
from evidence.output import trends
from evidence.output.pages.headline import TALLY, Line, Tone
from evidence.output.pages.rows import Row
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.ops.timing import comparison


class Cause(NamedTuple):
    words: str
    remedy: str


_CONTROL = "the baseline did not match its own rerun"
_DISPUTED = Cause(
    "an outside judge disagrees", "Check the timer, the path and the machine against the judge's."
)
_CAUSES = {  # by the op of a failed check
    "quiet": Cause(
        "other programs were using the CPU",
        "Use `evidence compare`, which copes with load. Or stop other work, pin to idle cores "
        "(--affinity), name the server (--backend), or raise --max-load. On a VM the load may be "
        "the host's.",
    ),
    "steady": Cause("the clock speed moved", "Let the device cool, or fix its clock."),
    "aa_control": Cause(
        _CONTROL, "Measure for longer or on one core; if it fails again, suspect the instrument."
    ),
    comparison.CONTROL: Cause(
        _CONTROL, "Find what differs between the baseline's two runs, or its two builds."
    ),
    "same_output": Cause(
        "the two sides gave different output",
        "Mend the candidate, or keep times and paths out of the output.",
    ),
    "undisputed": _DISPUTED,
    "comparison_undisputed": _DISPUTED,
    "witness": Cause(
        "the output was wrong", "Check the kernel's declared precision, then soak the device."
    ),
}
OTHER_CAUSE = Cause(
    "their samples did not meet what was required of them",
    "Remove the cause, and measure again: nothing is estimated in its place.",
)
_FOREMOST = frozenset({"failed", "harms", "mixed", "slower"})  # of the news that is no fault
_OF_ONE = {  # by a line's topic
    "refused": "{} failed a check: {}",
    "withdrawn": "{} was withdrawn: {}",
    "unmeasured": "{} was not measured: {}",
    "failed": "{} failed its gate",
}
_OF_MANY = {  # by a line's topic
    "unverifiable": "{} benchmarks cannot be verified by this release",
    "refused": "{} benchmarks failed a check: {}",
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
    groups: dict[tuple[str | int, Cause | None], list[Line]] = {}
    for number, line in enumerate(lines):
        if _is_news(line, row_of):
            is_refusal = line.topic == "refused"
            cause = cause_of(reader, reader.entry(line.claims[0].id)) if is_refusal else None
            groups.setdefault((line.topic or number, cause), []).append(line)
    items = {key: _item(alike, key[1], row_of) for key, alike in groups.items()}
    bad = [items.pop(key) for key, item in list(items.items()) if item.tone == "bad"]
    proved = [items.pop(key) for key in list(items) if key[0] in _FOREMOST]
    live = [row for row in rows if not row.retired]
    found = [*bad, *proved, *_regressions(live), *items.values()]
    return found or [Item("plain", _all_quiet(live))]


def _is_news(line: Line, row_of: Mapping[str, Row]) -> bool:
    """A retired name is none, and nor is a side figure that a tool did not give."""
    if line.topic == "unmeasured":
        rows = (row_of[claim.name] for claim in line.claims)
        return any(row.lead.standing == "unmeasured" and not row.retired for row in rows)
    if line.topic == "slower":  # a failed gate has said so
        gate = row_of[line.claims[0].name].parts.get("gate")
        return not (gate and gate.value == "failed")
    return line.topic != TALLY


def _item(alike: Sequence[Line], cause: Cause | None, row_of: Mapping[str, Row]) -> Item:
    tone, text, topic, claims = alike[0]
    rows = {row_of[claim.name].name: row_of[claim.name] for one in alike for claim in one.claims}
    details, first = [line.text for line in alike], next(iter(rows.values()), None)
    if len(rows) > 1 and topic in _OF_MANY:
        text = _OF_MANY[topic].format(f"{len(rows):,}", cause and cause.words)
    elif first and topic in _OF_ONE and topic in ("failed", first.lead.standing):
        why = cause.words if cause and cause != OTHER_CAUSE else claims[0].reason
        text = _OF_ONE[topic].format(first.name, why)
        if topic == "failed":
            details = []
            if first.shift and first.shift.slowdown > 0:
                text += f": its time changed by {trends.signed_percent(first.shift.slowdown)}"
    elif alike[1:]:
        text += f" (and {len(alike) - 1:,} more like it)"
    return Item(tone, text, details * (details != [text]), cause.remedy if cause else None)


def _regressions(rows: Sequence[Row]) -> Iterator[Item]:
    worse = [
        (row.shift.slowdown, row.name, row.shift.text.removesuffix(", worse"))
        for row in rows
        if row.histories and row.shift and row.shift.direction == "worse"
    ]
    if worse:
        first, *more = (f"{name}: {words}" for _, name, words in sorted(worse, reverse=True))
        yield Item(
            "caution",
            f"{len(worse):,} benchmarks seem to have got worse, most of all {first}"
            if more
            else f"One benchmark seems to have got worse, {first}",
            [first, *more] * bool(more),
            trends.SUSPICION,
        )


def _all_quiet(rows: Sequence[Row]) -> str:
    if not rows:
        return "Nothing has been measured yet"
    unchecked = sum(row.lead.standing == "unchecked" for row in rows)
    found = f"No regression and no failed check was found in {counted(len(rows), 'benchmark')}"
    if unchecked == len(rows):
        found = f"No regression was found in {counted(len(rows), 'benchmark')}"
        return f"{found}; the samples were not checked for noise"
    return found + f"; {unchecked:,} had no check for noise" * bool(unchecked)


def cause_of(reader: Reader, entry: Entry) -> Cause:
    """A guard comes last, since a comparison is exempt from it."""
    failed = [
        check.op
        for given in behind([entry])
        for check in reader.judgement(given).checks
        if check.passed is False
    ]
    first = min(failed, key=lambda op: op in ("quiet", "steady"), default="")
    return _CAUSES.get(first, OTHER_CAUSE)
