"""Ancestry among roots, and in which seals a name is current. Nothing here recurses."""

from collections import Counter
from collections.abc import Collection, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)


@dataclass(slots=True)
class Ancestors:
    """A root and its ancestors, by their ranks in the history's order.

    They are all the ranks below `floor`, and above it those with a bit set. So the set stays small
    while branches keep merging.
    """

    ranks: Mapping[object, int]
    floor: int
    bits: int

    def __contains__(self, root: object) -> bool:
        rank = self.ranks[root]
        return rank < self.floor or self.bits >> rank - self.floor & 1 == 1


@dataclass(slots=True)
class Step:
    """One root of a walk. `side` counts the earlier roots that may not be its ancestors."""

    root: bytes
    ancestors: Container[bytes]
    side: int


class History:
    """Roots and their parents. A parent that is not itself listed could not be read."""

    def __init__(self, parents: Mapping[bytes, Sequence[bytes]]) -> None:
        self.parents = parents
        self._orders: dict[bytes, list[bytes]] = {}  # the last that was asked for

    def order(self, head: bytes) -> list[bytes]:
        """`head` and its ancestors, each after its parents."""
        if head in self._orders:
            return self._orders[head]
        done: dict[bytes, None] = {}
        stack = [(head, False)]
        while stack:
            root, parents_done = stack.pop()
            if parents_done:
                done[root] = None
            elif root in self.parents and root not in done:
                stack.append((root, True))
                stack += [(parent, False) for parent in reversed(self.parents[root])]
        self._orders = {head: list(done)}
        return self._orders[head]

    def walk(self, head: bytes) -> Iterator[Step]:
        order = self.order(head)
        ranks: dict[object, int] = {root: rank for rank, root in enumerate(order)}
        children = Counter([parent for root in order for parent in self.parents[root]])
        known: dict[bytes, Ancestors] = {}  # each is kept until its root's last child
        for rank, root in enumerate(order):
            inherited = [known[parent] for parent in self.parents[root] if parent in known]
            floor = max([one.floor for one in inherited], default=0)
            bits = 1 << rank - floor
            for one in inherited:
                bits |= one.bits >> floor - one.floor
            run = (~bits & bits + 1).bit_length() - 1  # of ones, at the low end
            ancestors = known[root] = Ancestors(ranks, floor + run, bits >> run)
            for parent in self.parents[root]:
                children[parent] -= 1
                if not children[parent]:
                    known.pop(parent, None)
            yield Step(root, ancestors, rank + 1 - ancestors.floor)

    def latest(
        self, head: bytes, names: Mapping[bytes, Collection[Name]]
    ) -> dict[Name, tuple[bytes, ...]]:
        """For each name, the roots whose seals have it while no descendant's does."""
        latest: dict[Name, tuple[bytes, ...]] = {}
        if max(map(len, self.parents.values()), default=0) < 2:  # nothing was ever merged
            return {name: (root,) for root in self.order(head) for name in names.get(root, ())}
        for step in self.walk(head):
            here = names.get(step.root, ())
            if not step.side:
                latest.update(dict.fromkeys(here, (step.root,)))
                continue
            for name in here:
                rivals = [root for root in latest.get(name, ()) if root not in step.ancestors]
                latest[name] = (*rivals, step.root)
        return latest
