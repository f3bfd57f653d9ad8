"""Ancestry among roots, and which claim of a name is current. Nothing here recurses."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

Occurrences = Mapping[bytes, Sequence[tuple[str, bytes]]]  # root -> (name, node id), by position


class History:
    """Roots and their parents. A parent that is not itself listed could not be read."""

    def __init__(self, parents: Mapping[bytes, Sequence[bytes]]) -> None:
        self.parents = parents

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
        # One bit for each ancestor, kept only until the root's last child has been visited.
        masks: dict[bytes, int] = {}
        for i, root in enumerate(order):
            mask = 1 << i
            for parent in self.parents[root]:
                mask |= masks.get(parent, 0)
                children[parent] -= 1
                if not children[parent]:
                    masks.pop(parent, None)
            masks[root] = mask
            yield root, _membership(index, mask)

    def latest(self, head: bytes, occurrences: Occurrences) -> dict[str, list[bytes]]:
        """For each name, the nodes that no later occurrence supersedes. Several are a conflict."""
        last: dict[str, list[tuple[bytes, bytes]]] = {}
        for root, descends_from in self.walk(head):
            for name, node_id in occurrences.get(root, ()):
                rivals = [pair for pair in last.get(name, ()) if not descends_from(pair[0])]
                last[name] = [*rivals, (root, node_id)]
        return {name: sorted({node_id for _, node_id in pairs}) for name, pairs in last.items()}


def _membership(index: Mapping[bytes, int], mask: int) -> Callable[[bytes], bool]:
    length = mask.bit_length()
    bits = mask.to_bytes((length + 7) // 8, "little")  # testing a bit of an int would copy it

    def contains(root: bytes) -> bool:
        i = index[root]
        return i < length and bits[i >> 3] >> (i & 7) & 1 == 1

    return contains
