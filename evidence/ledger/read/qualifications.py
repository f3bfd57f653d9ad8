"""The runs of a qualification in an archive: which one gave a claim, and how each ended."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evidence.ledger.read.reader import Reader
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry

ROLE = "qualification"  # of a run's facts, which each of its claims has as an input
CONCLUSION = "conclusion"  # the role of the facts that an outcome has as an input
ATTEMPT = "attempt"  # claimed when a run begins
OUTCOME = "outcome"  # claimed when it ends
UNFINISHED = "unfinished"


class Attempt(NamedTuple):
    run: Entry
    outcome: Claim | None

    @property
    def ending(self) -> str:
        """The outcome's standing, or UNFINISHED."""
        return self.outcome.standing if self.outcome else UNFINISHED


def attempts(reader: Reader, name: str) -> list[Attempt]:
    """Oldest first. Version 0.1.0 began a run by claiming its outcome as unmeasured."""
    found: dict[bytes, Attempt] = {}
    for claim in [*reader.attempts(f"{name}/{OUTCOME}"), *reader.attempts(f"{name}/{ATTEMPT}")]:
        if run := run_of(reader.entry(claim.id)):
            if claim.name.endswith(OUTCOME) and claim.value is not None:
                found[run.id] = Attempt(run, claim)
            found.setdefault(run.id, Attempt(run, None))
    return list(found.values())


def run_of(claim: Entry) -> Entry | None:
    return next((given for given in claim.inputs if given.role == ROLE), None)


def facts_of(entry: Entry) -> dict[str, Any]:
    assert isinstance(entry.node, nodes.Facts)
    return entry.node.facts


def conclusion_of(outcome: Entry) -> dict[str, Any]:
    return next((facts_of(given) for given in outcome.inputs if given.role == CONCLUSION), {})


def first_reason(reader: Reader, outcome: Claim) -> str:
    """Why it is not open, in the words of its run if that gave any."""
    reasons = conclusion_of(reader.entry(outcome.id)).get("reasons")
    return str(reasons[0] if isinstance(reasons, list) and reasons else outcome.reason)


def needed_candidate(reader: Reader, outcome: Claim) -> str | None:
    """In words, if the contracts did not hold without it."""
    judged = str(conclusion_of(reader.entry(outcome.id)).get("judged", "direct"))
    return {"direct": None, "candidate": "the candidate"}.get(judged, f"the candidate {judged!r}")


def qualified_behind(claim: Entry) -> Iterator[tuple[str, Entry, Entry]]:
    """The qualifications' claims that this one is, or was derived from.

    Each comes between the name of its qualification and its run.
    """
    stack, seen = [claim], set[bytes]()
    while stack:
        if (entry := stack.pop()).id in seen:
            continue
        seen.add(entry.id)
        if isinstance(entry.node, nodes.Claim | nodes.Unmeasured) and (run := run_of(entry)):
            yield entry.node.name.partition("/")[0], entry, run
        else:
            stack += entry.inputs
