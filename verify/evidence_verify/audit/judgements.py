"""Discards and checks, as their subject sees them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from evidence_verify import ops
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry
from evidence_verify.report.notes import Note


class Check(NamedTuple):
    op: str
    params: dict[str, Any]
    alone: bool  # the subject is its only input
    passed: bool | None  # None: this release cannot recompute it
    detail: Note | None
    cautions: tuple[Note, ...]

    def __str__(self) -> str:
        return str(self.detail or ops.demand(self.op, self.params))


class Judgement(NamedTuple):
    """All that was recorded about one node: the reason of its first discard, and its checks."""

    discarded: str | None = None
    checks: Sequence[Check] = ()

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.passed is False]


Judgements = Callable[[Entry], Judgement]
UNJUDGED = Judgement()


def judgement_by(judges: Sequence[Entry], earlier: Judgement = UNJUDGED) -> Judgement:
    """`judges` are distinct discards and checks of one node, in order."""
    if not judges:
        return earlier
    discarded, checks = earlier.discarded, list(earlier.checks)
    for judge in judges:
        if isinstance(node := judge.node, nodes.Discard):
            discarded = discarded or node.reason
        elif isinstance(node, nodes.Reduction):
            passed = judge.value if isinstance(judge.value, bool) else None
            alone = len(node.inputs) == 1
            checks.append(Check(node.op, node.params, alone, passed, judge.detail, judge.cautions))
    return Judgement(discarded, checks)
