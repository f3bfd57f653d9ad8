"""What is wrong with a refused claim, in a reader's terms, and what to do about it."""

from typing import NamedTuple

from evidence_verify import Claim
from evidence_verify.report.notes import Note
from evidence_verify.report.results import in_words

NOISY = "too noisy"
# By the op of the check that failed, or else by the code of what it found.
_LABELS = {
    "quiet": NOISY,
    "steady": NOISY,
    "quota-reading": NOISY,
    "control-failed": "baseline unsteady",
    "output-differs": "wrong output",
    "output-rejected": "wrong output",
    "output-not-finite": "wrong output",
    "output-impossible": "wrong result",
    "witness-wrong": "wrong result",
    "witness-uninformative": "uninformative",
    "judge-disagrees": "judge disagrees",
    "limit": "outside its limit",
}
CONSEQUENCE = "a config cannot cite this, and a document flags it"
_AGAIN = "Measure again on a quiet machine."
UNSHARED_STATE = "Look for state that the two runs do not share, such as a cache."
_REMEDIES = {
    "quiet": "Use `{0.compare}`, which copes with load, or raise {0.max_load}.",
    "steady": "Use `{0.compare}`, which copes with drift, or raise {0.max_drift}.",
    "quota-reading": "Raise the container's CPU limit, use fewer threads, or use `{0.compare}`.",
    "control-failed": UNSHARED_STATE,
    "output-differs": "Mend the candidate, or keep times and paths out of the output.",
    "output-rejected": "Mend the function, and measure again.",
    "judge-disagrees": "Check the timer, the path and the machine against the judge's.",
    "witness-wrong": "Check the kernel's declared precision, then soak the device.",
    "witness-uninformative": "Use inputs that cancel less, shorter sums, or a wider accumulator.",
}
OTHER_REMEDY = "Remove the cause, and measure again: nothing is estimated in its place."


class Spelling(NamedTuple):
    """What the remedies are called where they are read."""

    compare: str
    max_load: str
    max_drift: str


COMMAND = Spelling("evidence compare", "--max-load", "--max-drift")
PYTHON = Spelling("ledger.compare", "max_load", "max_drift")
PYTEST = Spelling("evidence compare --pytest", "--evidence-max-load", "--evidence-max-drift")


class Refusal(NamedTuple):
    """The check that a claim failed, what that found, and where the run's options are given."""

    op: str
    found: Note | None
    spelling: Spelling = COMMAND

    @property
    def cause(self) -> str:
        if self.found and (self.found.code in _LABELS or self.op not in _LABELS):
            return self.found.code
        return self.op

    @property
    def has_remedy(self) -> bool:
        return self.cause in _REMEDIES

    @property
    def remedy(self) -> str:
        return _REMEDIES.get(self.cause, OTHER_REMEDY).format(self.spelling)


def label(claim: Claim, refusal: Refusal | None) -> str:
    """A claim's standing in a few words, which say what is wrong if that is known."""
    return _LABELS.get(refusal.cause if refusal else "") or in_words(claim)


def cause_of(claim: Claim, refusal: Refusal | None) -> str:
    """Why a claim has a bad standing."""
    if refusal and refusal.found and refusal.cause in _LABELS:
        return str(refusal.found)
    return str(claim.reason)


def trouble(claim: Claim, refusal: Refusal | None) -> str:
    """What is wrong with a claim that cannot be cited, and why."""
    return f"{label(claim, refusal)}: {cause_of(claim, refusal)}"


def explained(claim: Claim, refusal: Refusal | None, *, with_options: bool = True) -> str:
    """The trouble, and what to do about it. Where no option would help, none is named."""
    if not (refusal and refusal.has_remedy):
        return trouble(claim, refusal)
    remedy = _AGAIN if label(claim, refusal) == NOISY and not with_options else refusal.remedy
    return f"{trouble(claim, refusal)}, so {CONSEQUENCE}. {remedy}"
