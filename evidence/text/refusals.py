"""What is wrong with a refused claim, in a reader's terms, and what to do about it."""

from typing import Any, NamedTuple

from evidence_verify import Claim
from evidence_verify.format.text import percent
from evidence_verify.report.notes import Note
from evidence_verify.report.results import in_words

NOISY = "too noisy"
# By the op of the check that failed, or else by the code of what it found.
_LABELS = {
    "quiet": NOISY,
    "steady": NOISY,
    "control-failed": "baseline unsteady",
    "output-differs": "wrong output",
    "output-not-finite": "wrong output",
    "output-impossible": "wrong result",
    "witness-wrong": "wrong result",
    "judge-disagrees": "judge disagrees",
    "limit": "outside its limit",
}
GATES = {
    "failed": "slower than the limit",
    "undecided": "limit undecided",
    "passed": "within the limit",
}
_AGAIN = "Measure again on a quiet machine."
UNSHARED_STATE = "Look for state that the baseline's two runs do not share, such as a cache."
_REMEDIES = {
    "quiet": "Use `{0.compare}`, which copes with load, or raise {0.max_load}.",
    "steady": "Use `{0.compare}`, which copes with drift, or raise {0.max_drift}.",
    "control-failed": UNSHARED_STATE,
    "output-differs": "Mend the candidate, or keep times and paths out of the output.",
    "judge-disagrees": "Check the timer, the path and the machine against the judge's.",
    "witness-wrong": "Check the kernel's declared precision, then soak the device.",
}
OTHER_REMEDY = "Remove the cause, and measure again: nothing is estimated in its place."
# For several runs at once, so without their figures.
_IN_GENERAL = {
    "quiet": "other programs were using the CPU",
    "steady": "the clock speed changed",
    "control-failed": "the baseline did not match its own rerun",
    "output-differs": "the two sides gave different output",
    "judge-disagrees": "an outside judge disagrees",
    "witness-wrong": "the output was wrong",
    "limit": "the samples were outside their limits",
}


class Spelling(NamedTuple):
    """What the remedies are called where they are read."""

    compare: str
    max_load: str
    max_drift: str


COMMAND = Spelling("evidence compare", "--max-load", "--max-drift")
PYTHON = Spelling("ledger.compare", "max_load", "max_drift")
PYTEST = Spelling("evidence compare --pytest", "--evidence-max-load", "--evidence-max-drift")


class Refusal(NamedTuple):
    """The check that a claim failed, and what that found. pytest has options of its own."""

    op: str
    found: Note | None
    by_pytest: bool = False

    @property
    def cause(self) -> str:
        return self.op if self.op in _LABELS or not self.found else self.found.code

    @property
    def has_remedy(self) -> bool:
        return self.cause in _REMEDIES

    @property
    def remedy(self) -> str:
        spelling = PYTEST if self.by_pytest else COMMAND
        return _REMEDIES.get(self.cause, OTHER_REMEDY).format(spelling)

    @property
    def in_general(self) -> str | None:
        return _IN_GENERAL.get(self.cause)


def label(claim: Claim, refusal: Refusal | None) -> str:
    """A claim's standing in a few words, which say what is wrong if that is known."""
    return _LABELS.get(refusal.cause if refusal else "") or in_words(claim)


def cause_of(claim: Claim, refusal: Refusal | None) -> str:
    """Why a claim has a bad standing."""
    return (refusal and in_figures(refusal)) or str(claim.reason)


def in_figures(refusal: Refusal) -> str | None:
    """What the check found, if there are plainer words for it than the auditor's."""
    found = refusal.found
    values: tuple[Any, ...] = found.values if found else ()
    match refusal.cause, found and found.code, values:
        case "quiet", "guard-reading", (_, load, limit):
            return f"other programs used {percent(load)} of the CPU (limit {percent(limit)})"
        case "steady", "guard-reading", (_, drift, limit):
            return f"the clock speed changed by {percent(drift)} (limit {percent(limit)})"
        case "steady", "throttled", _:
            return "the processor was throttled"
        case "control-failed", _, (ratio, band):
            size = percent(abs(ratio - 1))
            return f"two runs of the baseline differ by {size} (limit {percent(band)})"
    return None


def explained(claim: Claim, refusal: Refusal | None, spelling: Spelling | None = COMMAND) -> str:
    """What is wrong, why, and what to do. There is no `spelling` where no option would help."""
    why = cause_of(claim, refusal)
    if not (refusal and refusal.has_remedy):
        return f"{'not to be cited' if claim.standing == 'refused' else in_words(claim)}: {why}"
    words = label(claim, refusal)
    spelling = PYTEST if spelling is COMMAND and refusal.by_pytest else spelling
    remedy = _AGAIN if words == NOISY and not spelling else _REMEDIES[refusal.cause]
    effect = "a config cannot cite this, and a document flags it"
    return f"{words}: {why}, so {effect}. {remedy.format(spelling)}"
