"""Which check refused a claim."""

from evidence.archive.reader import Reader
from evidence.text.refusals import Refusal
from evidence_verify import Claim
from evidence_verify.ops.entry import behind
from evidence_verify.report.notes import note


def refusal_of(reader: Reader, claim: Claim) -> Refusal | None:
    """Of several checks that failed, the one that the auditor gave as the reason."""
    for entry in behind([reader.entry(claim.id)]) if claim.standing == "refused" else ():
        for check in reader.judgement(entry).checks:
            reason = note("check-failed", entry.label, check)
            if check.passed is False and str(reason) == claim.reason:
                return Refusal(check.op, check.detail)
    return None
