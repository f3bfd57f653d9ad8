"""An audit's work stays in proportion to the archive's size. Every price is in this module.

A few bytes can name a great deal of work, such as pooling huge series again and again. So each byte
that is read earns some effort, and work is paid for with it. The unit is about what sorting takes
for one sample. The rules know nothing of this: the `Metered` classes below wrap them.
"""

from collections.abc import Container, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from evidence_verify import ops
from evidence_verify.audit.history import History, Step
from evidence_verify.audit.judgements import Judgements
from evidence_verify.audit.repeats import Repeats
from evidence_verify.audit.standing import Standings
from evidence_verify.format import limits, nodes
from evidence_verify.format.errors import InputError, StorageError
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.ops.witness.replay import replayed_extent
from evidence_verify.report.results import Claim

STEP = 100  # of Python, over a node or an edge
LETTER = 1  # of text that is reported


class Effort:
    def __init__(self, scale: float = 1, start: int = limits.EFFORT) -> None:
        if not scale > 0:
            raise InputError(f"the effort is a factor above zero, such as 10, not {scale}")
        self._scale, self._earned, self.spent = scale, start, 0

    def left(self, scale: float) -> float:
        return scale * self._earned - self.spent

    def renewed(self) -> "Effort":
        """As much again, for the questions that follow an audit."""
        return Effort(self._scale, self._earned)

    def earn(self, size: int) -> None:
        self._earned += limits.EFFORT_PER_BYTE * size

    def earn_for_root(self, parents: Sequence[bytes]) -> None:
        self.earn(64 + 32 * len(parents))

    def spend(self, work: int) -> None:
        self.spent += work
        # As with a failed read, running out says nothing against the evidence.
        if self.left(self._scale) < 0:
            raise StorageError(
                "this ledger asks for far more work than its size warrants; if you trust it, "
                f"give verify an --effort, or set EVIDENCE_EFFORT, above {self._scale:g}",
                "too-costly",
            )

    def pay_for_node(self, entry: Entry) -> None:
        """Before it is derived: for all that its op may read, and for matching it to a policy."""
        node, operands = entry.node, entry.operands
        if type(node) is nodes.Series:
            self.spend(STEP * _requirements(entry))
        if type(node) is not nodes.Reduction or (op := ops.OPS.get(node.op)) is None:
            return
        if op.demand and operands:
            self.spend(len(operands[0].inputs) + STEP * _requirements(operands[0]))
        if op.cached and len(operands) == 1 and operands[0].load:
            return
        for given in operands:
            self.spend(STEP * len(given.inputs))
            if given.load:
                read = sum(one.samples for one in (given, *given.inputs) if one.load)
                self.spend(op.weight * read)
        if op.cached or op.pools:
            self.spend(STEP * sum(1 + len(e.operands) for e in behind(operands, values_only=True)))

    def pay_for_replay(self, residuals: Entry) -> None:
        self.spend(8 * replayed_extent(residuals))

    def pay_for_reading_again(self, size: int, *, sorted_too: bool) -> None:
        self.spend(size if sorted_too else size // 8)

    def pay_for_streaks(self, history: History, instruments: int) -> None:
        self.spend(STEP * instruments * sum(map(len, history.parents.values())))


def _requirements(entry: Entry) -> int:
    return sum([len(given.requirements) for given in entry.inputs])


class MeteredHistory(History):
    def __init__(self, parents: Mapping[bytes, Sequence[bytes]], effort: Effort) -> None:
        super().__init__(parents)
        self._effort = effort

    def walk(self, head: bytes) -> Iterator[Step]:
        for step in super().walk(head):
            self._effort.spend(len(self.parents[step.root]) * step.side // 8)
            yield Step(step.root, _MeteredAncestors(step.ancestors, self._effort), step.side)


@dataclass(slots=True)
class _MeteredAncestors:
    ancestors: Container[bytes]
    effort: Effort

    def __contains__(self, root: object) -> bool:
        self.effort.spend(STEP)
        return root in self.ancestors


class MeteredStandings(Standings):
    """A claim is paid for afterwards, since no one claim takes long. Very many can."""

    def __init__(
        self, judgements: Judgements, condemned: Set[str], repeats: Repeats | None, effort: Effort
    ) -> None:
        super().__init__(judgements, condemned, repeats)
        self.repeats, self.effort = repeats, effort

    def claim(self, entry: Entry, *, conflicted: bool = False) -> Claim:
        before = self.lineages.steps
        claim = super().claim(entry, conflicted=conflicted)
        self.effort.spend(STEP * (self.lineages.steps - before) + price_of_reporting(claim))
        return claim


def price_of_reporting(claim: Claim) -> int:
    """One long text may be repeated beside any number of claims."""
    texts = [claim.reason or "", *claim.notes, *(constant.name for constant in claim.constants)]
    return STEP * len(claim.notes) + LETTER * sum(map(len, texts))
