"""Which run of which qualification a claim comes from."""

from collections.abc import Iterator

from evidence_verify.format import nodes
from evidence_verify.ops import entry
from evidence_verify.ops.entry import Entry

ROLE = "qualification"  # of a run's facts, which each of its claims has as an input


def run_of(claim: Entry) -> Entry | None:
    return next((given for given in claim.inputs if given.role == ROLE), None)


def behind(claim: Entry) -> Iterator[str]:
    """The names of the qualifications that gave this claim, or one that it was derived from."""
    for one in entry.behind([claim]):
        if isinstance(one.node, nodes.Claim | nodes.Unmeasured) and run_of(one):
            yield one.node.name.partition("/")[0]
