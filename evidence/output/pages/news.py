"""The headline's lines, with those that are alike told once and counted."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evidence.archive.reader import Reader
from evidence.output.pages.headline import Line, Tone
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
        "(--affinity), or name the server (--backend). On a VM the load may be the host's.",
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
    "a check failed", "Remove the cause, and measure again: nothing is estimated in its place."
)
_OF_MANY = {  # by a line's topic
    "unverifiable": "{} benchmarks cannot be verified by this release",
    "refused": "{} benchmarks have refused figures, because {}",
    "conflicted": "{} benchmarks have different figures on merged branches",
    "withdrawn": "{} benchmarks have figures that were withdrawn",
    "unmeasured": "{} benchmarks have figures that were not measured",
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


def grouped(reader: Reader, lines: Sequence[Line], row_of: Mapping[str, str]) -> list[Item]:
    """Each group stands where its first line did. `row_of` has each claim's row in the table."""
    groups: dict[tuple[str | int, Cause | None], list[Line]] = {}
    for number, line in enumerate(lines):
        cause = (
            cause_of(reader, reader.entry(line.claims[0].id)) if line.topic == "refused" else None
        )
        groups.setdefault((line.topic or number, cause), []).append(line)
    items = []
    for (_, cause), (first, *more) in groups.items():
        text, rows = first.text, {row_of[c.name] for one in (first, *more) for c in one.claims}
        if more and len(rows) > 1 and first.topic in _OF_MANY:
            text = _OF_MANY[first.topic].format(f"{len(rows):,}", cause and cause.words)
        elif more:
            text += f" (and {len(more):,} more like it)"
        details = [line.text for line in (first, *more)] if more else []
        items.append(Item(first.tone, text, details, cause.remedy if cause else None))
    return items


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
