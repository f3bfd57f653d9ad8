"""Which check refused a claim."""

import re

from evidence.ledger.read.reader import Reader
from evidence.text.refusals import Refusal
from evidence_verify import Claim
from evidence_verify.audit.judgements import Judgements
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.report.notes import note

_OUR_COMMAND = re.compile(r"(\S+ -m )?evidence ")


def refusal_of(reader: Reader, claim: Claim) -> Refusal | None:
    if claim.standing != "refused":
        return None
    return refusal_behind(reader.entry(claim.id), claim, reader.judgement)


def refusal_behind(top: Entry, claim: Claim, judgements: Judgements) -> Refusal | None:
    """Of several checks that failed, the one that the auditor gave as the reason."""
    for entry in behind([top]) if claim.standing == "refused" else ():
        for check in (check for check in judgements(entry).checks if check.passed is False):
            if str(note("check-failed", entry.label, check)) == claim.reason:
                return Refusal(check.op, check.detail, by_pytest(entry, claim.name))
    return None


def by_pytest(entry: Entry, name: str) -> bool:
    """A worker of xdist has no telling command line, but its claims are named by test ids."""
    context = (one.node for one in behind([entry]) if one.role == "environment")
    facts = next((node.facts for node in context if isinstance(node, nodes.Facts)), {})
    line = str(facts.get("command_line"))
    return not _OUR_COMMAND.match(line) and (" --evidence" in line or ".py::" in name)
