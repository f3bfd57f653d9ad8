"""What the two syntaxes have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from evidence.citations.documents.citations import Cited
from evidence.citations.documents.markers import Marker
from evidence.citations.documents.prose import Typed
from evidence.text.places import Place


class Difference(NamedTuple):
    place: Place
    written: str
    wanted: str
    cited: Cited | None


class Picture(NamedTuple):
    """One that no marker binds. It has a `file` if that was found."""

    place: Place
    name: str
    file: Path | None


class Document(ABC):
    # How the syntax spells these, for messages.
    example_marker: ClassVar[str]
    exemption: ClassVar[str]

    def __init__(self, file: Path) -> None:
        self.file = file
        self.sources = [file]  # with those that it reads
        self.markers: list[Marker] = []
        self.roots: list[str] = []  # what it says that it is pinned to
        self.form = 1  # the oldest that its footnotes allow
        self.unbound = 0  # how many numbers its prose has
        self.typed: list[Typed] = []  # those among them that look like results
        self.pictures: list[Picture] = []
        self.unread: list[tuple[Place, str]] = []  # files that it reads, and we did not find

    @property
    def files(self) -> list[Path]:
        """All that a reader needs of it."""
        figures = (self.file.parent / marker.file for marker in self.markers if marker.file)
        pictures = (picture.file for picture in self.pictures if picture.file)
        return list(dict.fromkeys([*self.sources, *figures, *pictures]))

    @abstractmethod
    def rendered(self, cited: Sequence[Cited], root: str) -> tuple[Path, str]:
        """The file to write, and its text in the newest form. `cited` has one for each marker."""

    @abstractmethod
    def differences(self, cited: Sequence[Cited], root: str, form: int) -> Iterator[Difference]:
        """Where a reader would see something other than what that form gives."""
