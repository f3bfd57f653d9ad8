"""What is wrong with a refused claim, in a reader's terms, and what to do about it."""

from typing import Any, NamedTuple

from evidence.text.standing import in_words
from evidence_verify import Claim
from evidence_verify.format.text import percent
from evidence_verify.report.notes import Note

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
_REMEDIES = {
    "quiet": "Use `evidence compare`, which copes with load, or raise --max-load.",
    "steady": "Use `evidence compare`, which copes with drift, or raise --max-drift.",
    "control-failed": "Look for state that the baseline's two runs do not share, such as a cache.",
}


class Refusal(NamedTuple):
    """The check that a claim failed, and what that found."""

    op: str
    found: Note | None

    @property
    def cause(self) -> str:
        return self.op if self.op in _LABELS or not self.found else self.found.code


def label(claim: Claim, refusal: Refusal | None) -> str:
    """A claim's standing in a few words, which say what is wrong if that is known."""
    return _LABELS.get(refusal.cause if refusal else "") or in_words(claim)


def explained(claim: Claim, refusal: Refusal | None) -> str:
    """Why a claim has a bad standing."""
    if not (refusal and refusal.cause in _REMEDIES):
        return f"{label(claim, refusal)}: {claim.reason}"
    found = refusal.found
    values: tuple[Any, ...] = found.values if found else ()
    match refusal.cause, found and found.code, values:
        case "quiet", "guard-reading", (_, load, limit):
            why = f"other programs used {percent(load)} of the CPU (limit {percent(limit)})"
        case "steady", "guard-reading", (_, drift, limit):
            why = f"the CPU's speed changed by {percent(drift)} (limit {percent(limit)})"
        case "steady", "throttled", _:
            why = "the CPU was throttled"
        case "control-failed", _, (ratio, band):
            size = percent(abs(ratio - 1))
            why = f"two runs of the baseline differ by {size} (limit {percent(band)})"
        case _:
            why = str(claim.reason)
    return f"{label(claim, refusal)}: {why}, so this cannot be cited. {_REMEDIES[refusal.cause]}"
