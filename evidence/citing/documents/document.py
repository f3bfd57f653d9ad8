"""What the two syntaxes have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evidence.citing.documents.citations import Cited
from evidence.citing.documents.markers import Marker, Place


class Difference(NamedTuple):
    place: Place
    written: str
    wanted: str
    cited: Cited | None


class Document(ABC):
    """`roots` is what it says that it is pinned to. `unbound` counts the numbers in its prose."""

    file: Path
    markers: list[Marker]
    roots: list[str]
    unbound: int

    @abstractmethod
    def hashes(self, marker: Marker) -> dict[str, str]:
        """What a figure was last bound to."""

    @abstractmethod
    def rendered(self, cited: Sequence[Cited], root: str) -> tuple[Path, str]:
        """The file to write, and its text. `cited` has one for each marker."""

    @abstractmethod
    def differences(self, cited: Sequence[Cited], root: str) -> Iterator[Difference]:
        """Where a reader would see something other than what `rendered` gives."""
