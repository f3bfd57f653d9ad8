"""Which check refused a claim."""

from evidence.archive.reader import Reader
from evidence.text.refusals import Refusal
from evidence_verify import Claim
from evidence_verify.audit.judgements import Judgements
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.report.notes import note


def refusal_of(reader: Reader, claim: Claim) -> Refusal | None:
    if claim.standing != "refused":
        return None
    return refusal_behind(reader.entry(claim.id), claim, reader.judgement)


def refusal_behind(top: Entry, claim: Claim, judgements: Judgements) -> Refusal | None:
    """Of several checks that failed, the one that the auditor gave as the reason."""
    for entry in behind([top]) if claim.standing == "refused" else ():
        for check in (check for check in judgements(entry).checks if check.passed is False):
            if str(note("check-failed", entry.label, check)) == claim.reason:
                return Refusal(check.op, check.detail)
    return None
