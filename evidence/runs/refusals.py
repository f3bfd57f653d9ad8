"""Which check refused a claim, and where its remedy's options are to be given."""

import re

from evidence.runs.run import Evidence
from evidence.text import refusals
from evidence.text.refusals import Refusal, Spelling
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, behind, method
from evidence_verify.report.notes import note

_OUR_COMMAND = re.compile(r"(\S+ -m )?evidence ")


def refusal_of(evidence: Evidence, claim: Claim) -> Refusal | None:
    """Of several checks that failed, the one that the auditor gave as the reason."""
    if claim.standing != "refused":
        return None
    for entry in behind([evidence.entry(claim.id)]):
        for check in evidence.failed_checks(entry):
            if str(note("check-failed", entry.label, check)) == claim.reason:
                return Refusal(check.op, check.detail, spelling_of(entry))
    return None


def spelling_of(series: Entry) -> Spelling:
    """By how it was measured. A worker of xdist has no telling command line, but has test ids."""
    context = (one.node for one in behind([series]) if one.role == "environment")
    facts = next((node.facts for node in context if isinstance(node, nodes.Facts)), {})
    line, how = str(facts.get("command_line")), method(series)
    if _OUR_COMMAND.match(line) or "command" in how or "benchmark" in how:
        return refusals.COMMAND
    if " --evidence" in line or ".py::" in getattr(series.node, "name", ""):
        return refusals.PYTEST
    return refusals.PYTHON
