"""Names made from commands, which need not be unique."""

from collections import Counter
from collections.abc import Iterable


def distinct(names: Iterable[str]) -> list[str]:
    """The same names, with a count on each repeat: `make`, `make #2`."""
    taken: dict[str, None] = {}
    counts = Counter[str]()
    for name in names:
        unique = name
        while unique in taken:
            counts[name] += 1
            unique = f"{name} #{counts[name] + 1}"
        taken[unique] = None
    return list(taken)
