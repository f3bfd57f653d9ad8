"""A config's text, with the place of every value in it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from evidence.citations.splices import Splice, spliced
from evidence.system import structured
from evidence.system.limits import CONFIG_NESTING, CONFIG_PATH_CHARS

KeyPath = tuple[str, ...]
BOM = "\ufeff"


class Scalar(NamedTuple):
    start: int
    end: int
    value: Decimal | bool | str | None  # None: null or a date. NaN: readers disagree on it
    lead: str = ""  # what must precede a value written here


class Slot(NamedTuple):
    """Where a mapping takes a new key: at `offset`, after `lead`."""

    offset: int
    lead: str
    tail: str = ""


class Document:
    def __init__(self, syntax: str, text: str) -> None:
        self.syntax = syntax
        self.bom = BOM if text.startswith(BOM) else ""
        self.text = text.removeprefix(BOM)
        self.newline = match[0] if (match := re.search(r"\r?\n|\r", text)) else "\n"
        self.scalars: dict[KeyPath, Scalar] = {}
        self.containers: dict[KeyPath, bool] = {}  # True for a mapping
        self.slots: dict[KeyPath, Slot] = {}
        self.hazards: dict[KeyPath, str] = {}  # why nothing at or below a path can be bound
        self.merging: set[KeyPath] = set()  # mappings that take further keys from elsewhere
        self.spans: list[tuple[int, int]] = []  # of all keys' and values' own text, in order

    @property
    def has_comments(self) -> bool:
        return self.syntax != "json"

    @cached_property
    def by_dotted(self) -> dict[str, list[KeyPath]]:
        """The paths that each dotted key could mean."""
        found: dict[str, list[KeyPath]] = {}
        for path in (*self.scalars, *self.containers):
            found.setdefault(".".join(path), []).append(path)
        return found

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r?\n|\r", self.text))]

    @cached_property
    def _line_ends(self) -> list[int]:
        return [*(match.start() for match in re.finditer(r"[\r\n]", self.text)), len(self.text)]

    def add_container(self, path: KeyPath, *, mapping: bool) -> None:
        """Its path is part of that of every value within it."""
        if len(path) >= CONFIG_NESTING:
            raise structured.too_deep()
        if sum(map(len, path)) > CONFIG_PATH_CHARS:
            raise structured.Unsupported(
                f"the keys that lead to a table or list have over {CONFIG_PATH_CHARS} characters"
            )
        self.containers[path] = mapping

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line_end(self, offset: int) -> int:
        return self._line_ends[bisect_left(self._line_ends, offset)]

    def source(self, scalar: Scalar) -> str:
        return self.text[scalar.start : scalar.end]

    def is_content(self, offset: int) -> bool:
        """Whether this place is within a key or value, where `#` starts no comment."""
        before = bisect_right(self.spans, offset, key=lambda span: span[0])
        return before > 0 and offset < self.spans[before - 1][1]

    def hazard(self, path: KeyPath) -> str | None:
        for length in range(len(path) + 1):
            if why := self.hazards.get(path[:length]):
                return why
            step = path[: length + 1]
            if path[:length] in self.merging and not (
                step in self.scalars or step in self.containers
            ):
                return "it may come from an alias, through a `<<` merge key"
        return None

    def spliced(self, splices: Iterable[Splice]) -> str:
        return self.bom + spliced(self.text, splices)


@dataclass
class Frame:
    """A container that a reader is inside of."""

    path: KeyPath
    mapping: bool
    start: int
    flow: bool = True
    key: str | None = None  # of the value that comes next
    key_span: tuple[int, int] = (0, 0)
    seen: dict[str, int] = field(default_factory=dict)  # key or index -> where it stands


class Nesting:
    """Turns a reader's events into paths, and notes duplicate keys."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.frames: list[Frame] = []

    @property
    def expects_key(self) -> bool:
        return bool(self.frames) and self.frames[-1].mapping and self.frames[-1].key is None

    def key(self, key: str, start: int, end: int) -> None:
        frame = self.frames[-1]
        if key in frame.seen:
            first, second = self.document.line(frame.seen[key]), self.document.line(start)
            why = f"the key {key!r} is a duplicate (lines {first} and {second})"
            self.document.hazards[*frame.path, key] = why
        frame.key, frame.key_span, frame.seen[key] = key, (start, end), start

    def value(self) -> KeyPath:
        """The path of the value that starts now."""
        if not self.frames:
            return ()
        frame = self.frames[-1]
        key, frame.key = frame.key, None
        if key is None:
            frame.seen[key := str(len(frame.seen))] = frame.start
        return (*frame.path, key)

    def open(self, start: int, *, mapping: bool, flow: bool = True) -> KeyPath:
        self.document.add_container(path := self.value(), mapping=mapping)
        self.frames.append(Frame(path, mapping, start, flow))
        return path
