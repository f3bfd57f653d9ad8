"""Ancestry among roots, and which claim of a name is current. Nothing here recurses."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from evidence_verify.effort import STEP, Effort

Occurrences = Mapping[bytes, Sequence[tuple[str, bytes]]]  # root -> (name, node id), by position


class History:
    """Roots and their parents. A parent that is not itself listed could not be read."""

    def __init__(
        self, parents: Mapping[bytes, Sequence[bytes]], effort: Effort | None = None
    ) -> None:
        self.parents, self.effort = parents, effort or Effort(math.inf)

    def order(self, head: bytes) -> list[bytes]:
        """`head` and its ancestors, each after its parents."""
        done: dict[bytes, None] = {}
        stack = [(head, False)]
        while stack:
            root, parents_done = stack.pop()
            if parents_done:
                done[root] = None
            elif root in self.parents and root not in done:
                stack.append((root, True))
                stack.extend((parent, False) for parent in reversed(self.parents[root]))
        return list(done)

    def walk(self, head: bytes) -> Iterator[tuple[bytes, Callable[[bytes], bool]]]:
        """Each root in order, with a test for whether another root is it or its ancestor."""
        order = self.order(head)
        index = {root: i for i, root in enumerate(order)}
        children = Counter(parent for root in order for parent in self.parents[root])
        # A root's ancestors are all those below some index, and above it those with a bit set. So
        # the set stays small while branches keep merging. It is kept until the last child.
        known: dict[bytes, tuple[int, int]] = {}
        for i, root in enumerate(order):
            sets = [known[parent] for parent in self.parents[root] if parent in known]
            floor, bits = max((below for below, _ in sets), default=0), 0
            for below, above in sets:
                bits |= above >> floor - below
            bits |= 1 << i - floor
            run = (~bits & bits + 1).bit_length() - 1
            known[root] = floor + run, bits >> run
            self.effort.spend(len(sets) * (i - floor) // 8)
            for parent in self.parents[root]:
                children[parent] -= 1
                if not children[parent]:
                    known.pop(parent, None)
            yield root, partial(self._among, index, *known[root])

    def latest(self, head: bytes, occurrences: Occurrences) -> dict[str, list[bytes]]:
        """For each name, the nodes that no later occurrence supersedes. Several are a conflict."""
        last: dict[str, list[tuple[bytes, bytes]]] = {}
        for root, descends_from in self.walk(head):
            for name, node_id in occurrences.get(root, ()):
                rivals = [pair for pair in last.get(name, ()) if not descends_from(pair[0])]
                last[name] = [*rivals, (root, node_id)]
        return {name: sorted({node_id for _, node_id in pairs}) for name, pairs in last.items()}

    def _among(self, index: Mapping[bytes, int], floor: int, bits: int, root: bytes) -> bool:
        self.effort.spend(STEP)
        return index[root] < floor or bits >> index[root] - floor & 1 == 1
