"""Edits to a user's file that leave every other character as it was."""

from collections.abc import Iterable
from typing import NamedTuple


class Splice(NamedTuple):
    """`text` takes the place of what lies between two offsets in the original."""

    start: int
    end: int
    text: str


def spliced(original: str, splices: Iterable[Splice]) -> str:
    """Splices must not overlap. Insertions at one offset keep their order."""
    pieces, position = [], 0
    for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [original[position:start], text]
        position = end
    return "".join(pieces) + original[position:]
