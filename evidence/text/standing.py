"""A claim's standing in the words that people read. JSON keeps the format's own terms."""

from evidence_verify import Claim

# By standing; for an unchecked claim, by its source.
WORDS = {
    "open": "checks passed",
    "measured": "not checked",
    "imported": "imported",
    "declared": "declared",
    "refused": "failed a check",
    "unmeasured": "not measured",
    "withdrawn": "withdrawn",
    "conflicted": "merge conflict",
    "unverifiable": "cannot be verified",
}


def in_words(claim: Claim) -> str:
    return WORDS[claim.source if claim.standing == "unchecked" else claim.standing]
