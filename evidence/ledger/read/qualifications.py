"""The runs of a qualification in an archive: which one gave a claim, and how each ended."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evidence.ledger.read.reader import Reader
from evidence.runs.inference import QUALIFICATION, role_in_a_qualification
from evidence.runs.qualification import ATTEMPT, DIRECT, OUTCOME, Conclusion, candidate_name
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry


class Attempt(NamedTuple):
    run: Entry
    outcome: Claim | None  # None while it is unfinished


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
    return next((given for given in claim.inputs if given.role == QUALIFICATION), None)


def facts_of(entry: Entry) -> dict[str, Any]:
    assert isinstance(entry.node, nodes.Facts)
    return entry.node.facts


def first_reason(reader: Reader, outcome: Claim) -> str:
    """Why it is not open, in the words of its run if that gave any."""
    return next(iter(Conclusion.of(reader.entry(outcome.id)).reasons), str(outcome.reason))


def needed_candidate(reader: Reader, outcome: Claim) -> str | None:
    """In words, if the contracts did not hold without it."""
    judged = Conclusion.of(reader.entry(outcome.id)).judged
    return None if judged == DIRECT else candidate_name(judged)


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
            yield role_in_a_qualification(entry.node.name).name, entry, run
        else:
            stack += entry.inputs
