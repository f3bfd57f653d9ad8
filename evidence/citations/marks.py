"""What a reader must know about a number, beside its standing.

Stored documents and configs are held to these signs and words. To change one is to start a new
FORM, and to keep the old one for the check.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evidence.ledger.read import intervals
from evidence.ledger.read.intervals import Interval, Spread
from evidence.ledger.read.reader import Reader
from evidence.text import remarks
from evidence.text.display import quantity
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.ops.entry import behind
from evidence_verify.ops.timing import rules
from evidence_verify.report.notes import LOOSENED
from evidence_verify.report.results import CITABLE

FORM = 2  # version 0.1.0 wrote form 1, which has fewer marks and plots that cannot be checked
# Documents have a third form, whose intervals are across processes. A document in form 2 says that
# its intervals are within one run, and is held to that. One that has none is the same in both.
# The fourth marks the ratio of an inconclusive comparison. One that has none is the same in both.
# The fifth counts only the attempts at one commit, and gives no sign to what holds for all numbers.
DOCUMENT_FORM = 5

DECLARED, IMPORTED, UNCHECKED, LOOSE, ATTEMPTS, OLDER, COPIED, CONDEMNED, THIN, OWN = (
    "†‡\u2217§¶‖≡◊△○"
)
BATCHES, CAVEAT, INCONCLUSIVE = "⊓⊗≈"
_UNSIGNED = _INTERVAL, _WITHIN_ONE_RUN, SPREAD = "interval", "within one run", "spread"
_SECOND_FORM = "Ranges and whiskers are confidence intervals within one run"
_SENTENCES = {
    DECLARED: "Uses a number that was declared, and not measured",
    IMPORTED: "Imported from another tool, so the machine was not watched during the run",
    UNCHECKED: "Rests on samples that were never checked, for example against other load",
    LOOSE: "Checked against a limit that was looser than the default",
    ATTEMPTS: "One of several attempts",
    OLDER: "Rests on an older attempt, and not on the newest",
    COPIED: "Rests on samples that are the same as those of a discarded or refused run",
    CONDEMNED: "Timed by a method that has repeatedly told identical work apart",
    THIN: "There are too few samples to support this percentile",
    BATCHES: "Each sample is the mean of many calls, so this does not describe single calls",
    CAVEAT: "May not measure what was meant",
    INCONCLUSIVE: "The comparison was inconclusive, so this may be no more than noise",
    OWN: "This figure is the author's own, and was not checked against the data",
    _INTERVAL: (
        "Ranges and whiskers are confidence intervals across processes, runs or a comparison's "
        "rounds, at 95 % unless a comparison set its own level"
    ),
    _WITHIN_ONE_RUN: f"{_SECOND_FORM}, at 95 % unless a comparison set its own level",
    SPREAD: (
        "A spread is how far the samples lie from the figure: their median absolute deviation, or "
        "their standard deviation (sd). Another run can differ by more"
    ),
}
EVERY = "Every result in this document"
_OF_EVERY = {
    DECLARED: "uses a number that was declared, and not measured",
    IMPORTED: "was imported from another tool, so the machine was not watched during the run",
    UNCHECKED: "rests on samples that were never checked, for example against other load",
    LOOSE: "was checked against a limit that was looser than the default",
    ATTEMPTS: "is one of several attempts",
    OLDER: "rests on an older attempt, and not on the newest",
    COPIED: "rests on samples that are the same as those of a discarded or refused run",
    CONDEMNED: "was timed by a method that has repeatedly told identical work apart",
    THIN: "is a percentile that has too few samples to support it",
    BATCHES: "rests on means of many calls, and so does not describe single calls",
    CAVEAT: "may not measure what was meant",
    INCONCLUSIVE: "comes from an inconclusive comparison, and so may be no more than noise",
}
SIGNS = "".join(sign for sign in _SENTENCES if sign not in _UNSIGNED)
_BY_CODE = {
    "partly-checked": UNCHECKED,
    "copied-samples": COPIED,
    "instrument-condemned": CONDEMNED,
    "thin-percentile": THIN,
    "batch-means": BATCHES,
}
_LIMITS = {"loosened-guard": "on load or clock drift", "loosened-rule": "in a comparison's rule"}
_LISTED = 6  # details in a sentence, except that every constant is named


class Mark(NamedTuple):
    """`attempts` were made at what `detail` names. A general one holds for a whole document."""

    sign: str
    detail: str = ""
    attempts: int = 0
    is_general: bool = False


def of(reader: Reader, claim: Claim, form: int) -> list[Mark]:
    """Attempts are counted under the reader's root."""
    found = [] if claim.value is None else list(dict.fromkeys(_found(reader, claim, form)))
    return [*found, Mark(INCONCLUSIVE)] if is_inconclusive(reader, claim, form) else found


def is_inconclusive(reader: Reader, claim: Claim, form: int) -> bool:
    """Whether it is one comparison's ratio, or one mean of several, that may be mere noise."""
    if form < 4 or claim.standing not in CITABLE or not isinstance(claim.value, float):
        return False
    steps = behind([reader.entry(claim.id)], values_only=True)
    ratios = [step for step in steps if _is_paired_ratio(step.node)]
    if len(ratios) != 1:
        return False
    verdicts = [rules.analysis_of(one).verdict for one in ratios[0].operands if one.load]
    if len(verdicts) == 1:
        return verdicts == ["inconclusive"]
    ends = intervals.of(ratios[0])
    return not ends or (ends[0] <= 1 <= ends[1] and set(verdicts) != {"equivalent"})


def _is_paired_ratio(node: nodes.Node) -> bool:
    if not isinstance(node, nodes.Reduction) or node.op not in (*rules.RATIOS, *rules.MEANS):
        return False
    return node.params.get("part") in ("ratio", "speedup")


def signs(marks: Iterable[Mark]) -> str:
    present = {mark.sign for mark in marks if not mark.is_general}
    return "".join(sign for sign in SIGNS if sign in present)


def sentences(marks: Iterable[Mark]) -> list[tuple[str, str]]:
    """Each sign among these, with the one sentence that explains it. What is general is first."""
    distinct = sorted(set(marks), key=lambda mark: (-mark.attempts, mark.detail))
    general = {mark.sign for mark in distinct if mark.is_general}
    details = defaultdict[str, list[str]](list)
    for sign, detail, count, _ in distinct:
        told = details[sign]  # a sign has its sentence even without details
        if detail:
            told.append(f"{count:,} at {detail}" if count else detail)
    first, found = [], []
    for sign in filter(details.__contains__, _SENTENCES):
        shown = details[sign] if sign == DECLARED else details[sign][:_LISTED]
        if more := len(details[sign]) - len(shown):
            shown.append(f"and {more:,} more")
        ending = f": {'; '.join(shown)}." if shown else "."
        if sign in general:
            first.append(("", f"{EVERY} {_OF_EVERY[sign]}{ending}"))
        else:
            found.append(("" if sign in _UNSIGNED else sign, _SENTENCES[sign] + ending))
    return [*first, *found]


def form_of(notes: str) -> int:
    """The oldest that a document with these footnotes can be in."""
    if _SECOND_FORM in notes:
        return 2
    return 4 if _SENTENCES[INCONCLUSIVE] in notes else 3


def of_interval(form: int) -> Mark:
    return Mark(_INTERVAL if form > 2 else _WITHIN_ONE_RUN)


def range_of(reader: Reader, claim: Claim, form: int) -> tuple[Interval | None, Spread | None]:
    """Its interval, or else its spread.

    Form 3 shows neither where form 2 showed nothing, since only a footnote tells the two apart.
    """
    within = intervals.within_one_run(reader.entry(claim.id))
    if form < 3 or within is None:
        return within, None
    ends = reader.interval(claim)
    return ends, None if ends else reader.spread(claim)


def in_first_form(claim: Claim) -> list[str]:
    """The words that form 1 put in brackets after a number."""
    applies = {
        claim.standing: claim.standing not in CITABLE,
        "declared": claim.source == "declared",
        "loosened": not LOOSENED.isdisjoint(claim.note_codes),
        "instrument condemned": "instrument-condemned" in claim.note_codes,
    }
    return [word for word, does in applies.items() if does]


def _found(reader: Reader, claim: Claim, form: int) -> Iterator[Mark]:
    for constant in claim.constants:
        yield Mark(DECLARED, f"{constant.name} = {quantity(constant.value, constant.unit)}")
    for source in reader.sources(claim):
        if isinstance(node := source.node, nodes.Series) and node.source != "measured":
            yield Mark(IMPORTED) if node.source == "imported" else Mark(DECLARED, node.name)
    if claim.standing == "unchecked" and claim.source == "measured":
        yield Mark(UNCHECKED)
    for code in claim.note_codes:
        if code in LOOSENED:
            yield Mark(LOOSE, _LIMITS.get(code, "in a witness's tolerance"))
        elif code in _BY_CODE:
            yield Mark(_BY_CODE[code])
    yield from (Mark(CAVEAT, words) for words in remarks.caveats(claim))
    choice = reader.choice_behind(claim, at_its_commit=form > 4)
    if choice.attempts > 1:
        yield Mark(ATTEMPTS, choice.name, choice.attempts)
    yield from (Mark(OLDER, name) for name in choice.older)
