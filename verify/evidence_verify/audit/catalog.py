"""Where each node of an archive stands: by its id, by its name, and by the node that it judges.

Ids and positions are kept in columns of bytes, so a long history needs no object for each node.
"""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, get_args

import cbor2
import numpy as np
from numpy.typing import NDArray

from evidence_verify.audit.history import History
from evidence_verify.format import nodes
from evidence_verify.format.encoding import digest, encode

Kind = Literal["claims", "series", "facts", "summaries", "attempts"]  # facts go by their role
HISTORY = "history"  # the role and name of the one node that marks a result of an earlier commit
HISTORY_ID = digest(
    encode(
        {"kind": "observation", "name": HISTORY, "role": HISTORY, "source": "declared"}
        | {"inputs": [], "facts": {}, "blobs": {}}
    )
)
ID_BYTES = 32
_RECENT = 64  # seals
_SCANS = 64  # searches before it pays to sort


class Place(NamedTuple):
    """Of one occurrence of a node. Positions start at 0, after the seal's root."""

    root: bytes
    position: int


class Column(NamedTuple):
    """Some of a seal's nodes, in order: a key for each, and its position."""

    keys: bytes
    positions: bytes


class Contents(NamedTuple):
    """The nodes of one seal."""

    ids: bytes
    ends: bytes  # the offset in the file at which the root ends, and then each node
    claims: Column  # the keys are names, each as CBOR text
    series: Column
    facts: Column
    summaries: Column  # constants that stand for a statistic whose samples are gone
    attempts: Column  # the series, less those that fill in history
    judges: Column  # discards and checks; the keys are the ids of their subjects

    @property
    def size(self) -> int:
        """Of the seal's file."""
        return unpack(self.ends)[-1]

    def id_at(self, position: int) -> bytes:
        return self.ids[ID_BYTES * position : ID_BYTES * (position + 1)]


def pack(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def unpack(numbers: bytes) -> Sequence[int]:
    return memoryview(numbers).cast("I")


def subject(node: nodes.Node) -> bytes | None:
    """The node that this one passes judgement on, if it is a discard or a check."""
    is_check = type(node) is nodes.Reduction and type(node.value) is bool
    return node.inputs[0] if (is_check or type(node) is nodes.Discard) and node.inputs else None


def name_of(node: nodes.Node) -> tuple[Kind, str] | None:
    if type(node) is nodes.Claim or type(node) is nodes.Unmeasured:
        return "claims", node.name
    if type(node) is nodes.Series:
        return "series", node.name
    if type(node) is nodes.Constant and node.summary:
        return "summaries", node.name
    return ("facts", node.role) if type(node) is nodes.Facts else None


def is_attempt(node: nodes.Node) -> bool:
    return type(node) is nodes.Series and HISTORY_ID not in node.inputs


class Listing:
    """Builds the Contents of a seal. Each column maps positions, in order, to keys."""

    def __init__(self) -> None:
        self.names: dict[Kind, dict[int, bytes]] = {kind: {} for kind in get_args(Kind)}
        self.judges: dict[int, bytes] = {}

    def add(self, position: int, node: nodes.Node) -> None:
        if named := name_of(node):
            self.names[named[0]][position] = cbor2.dumps(named[1])
            if is_attempt(node):
                self.names["attempts"][position] = self.names["series"][position]
        elif judged := subject(node):
            self.judges[position] = judged

    def contents(self, ids: Iterable[bytes], ends: Iterable[int]) -> Contents:
        columns = (*self.names.values(), self.judges)
        packed = (Column(b"".join(column.values()), pack(column)) for column in columns)
        return Contents(b"".join(ids), pack(ends), *packed)


class Names:
    """A column's names. The runs of one suite have the same, so their seals share one of these."""

    def __init__(self, keys: bytes) -> None:
        self.every: list[str] = cbor2.loads(b"\x9f" + keys + b"\xff")
        # Within a seal, a later occurrence supersedes an earlier one.
        self.last = dict(zip(self.every, range(len(self.every)), strict=True))

    def rows(self, name: str) -> Sequence[int]:
        if len(self.last) == len(self.every):
            return [self.last[name]] if name in self.last else ()
        return self._rows.get(name, ())

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.every):
            rows.setdefault(name, []).append(row)
        return rows


class IdIndex:
    """Finds an id in the columns of many seals, by its first eight bytes and then by all."""

    def __init__(self, roots: Iterable[bytes], column: Callable[[bytes], bytes]) -> None:
        self._roots, self._column = list(roots), column
        every, starts = bytearray(), [0]
        for root in self._roots:
            every += prefixes(ids).tobytes() if (ids := column(root)) else b""
            starts.append(len(every) // 8)
        self.prefixes, self._starts = np.frombuffer(every, np.uint64), np.array(starts)
        self._numbers = {root: number for number, root in enumerate(self._roots)}
        self._searches = 0
        self._repeated: dict[bytes, tuple[bytes, int]] = {}

    def find(self, node_id: bytes) -> list[tuple[bytes, int]]:
        """Each root and row that has this id, in order."""
        if not len(self.prefixes):
            return []
        self._searches += 1
        prefix = prefixes(node_id)[0]
        if self._searches <= _SCANS:
            hits = np.flatnonzero(self.prefixes == prefix)
        else:
            order, ordered = self._sorted
            hits = order[ordered.searchsorted(prefix) : ordered.searchsorted(prefix, "right")]
        return [(root, row) for root, row, found in self._at(hits) if found == node_id]

    def first(self, node_id: bytes) -> tuple[bytes, int] | None:
        """A node that every seal repeats is asked for by every seal, so it is listed only once."""
        if node_id in self._repeated:
            return self._repeated[node_id]
        if len(found := self.find(node_id)) > 1:
            self._repeated[node_id] = found[0]
        return found[0] if found else None

    def may_hold(self, ids: bytes) -> NDArray[np.bool_]:
        """For each of many ids. It errs, rarely, only by saying yes."""
        wanted, (_, ordered) = prefixes(ids), self._sorted
        return ordered.searchsorted(wanted) < ordered.searchsorted(wanted, "right")

    def not_only_in(self, root: bytes, ids: bytes) -> list[int]:
        """The rows of `ids` that may stand anywhere but once in the column of this root."""
        wanted, (order, ordered) = prefixes(ids), self._sorted
        first, end = ordered.searchsorted(wanted), ordered.searchsorted(wanted, "right")
        columns = self._starts.searchsorted(order[np.minimum(first, len(order) - 1)], "right") - 1
        return np.flatnonzero((end - first != 1) | (columns != self._numbers[root])).tolist()

    def starting_with(self, digits: str) -> set[bytes]:
        mask = prefixes(bytes.fromhex(("f" * len(digits)).ljust(64, "0")))[0]
        wanted = prefixes(bytes.fromhex(digits.ljust(64, "0")))[0]
        hits = np.flatnonzero(self.prefixes & mask == wanted)
        return {found for _, _, found in self._at(hits) if found.hex().startswith(digits)}

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
        order = np.argsort(self.prefixes)
        return order, self.prefixes[order]

    def _at(self, hits: NDArray[np.intp]) -> Iterable[tuple[bytes, int, bytes]]:
        for hit in sorted(hits.tolist()):
            column = int(self._starts.searchsorted(hit, "right")) - 1
            root, row = self._roots[column], hit - int(self._starts[column])
            yield root, row, self._column(root)[ID_BYTES * row : ID_BYTES * (row + 1)]


def prefixes(ids: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(ids, np.uint64)[:: ID_BYTES // 8]


class Catalog:
    """The contents of every seal under a head, parents first."""

    def __init__(self, history: History, seals: Mapping[bytes, Contents]) -> None:
        self.history, self.seals = history, seals
        self._names: dict[bytes, Names] = {}
        self._latest: dict[tuple[Kind, bytes], dict[str, tuple[bytes, ...]]] = {}
        self.occurrences = lru_cache(maxsize=8)(self._occurrences)

    @cached_property
    def ids(self) -> IdIndex:
        return IdIndex(self.seals, lambda root: self.seals[root].ids)

    @cached_property
    def _recent_ids(self) -> IdIndex:
        if len(self.seals) <= _RECENT:
            return self.ids
        return IdIndex([*self.seals][-_RECENT:], lambda root: self.seals[root].ids)

    @cached_property
    def subjects(self) -> IdIndex:
        return IdIndex(self.seals, lambda root: self.seals[root].judges.keys)

    def any_place(self, node_id: bytes) -> Place | None:
        """Most questions are about recent nodes, and need no index of a long history."""
        found = self._recent_ids.first(node_id) or self.ids.first(node_id)
        return Place(*found) if found else None

    def id_at(self, place: Place) -> bytes:
        return self.seals[place.root].id_at(place.position)

    def judges(self, node_id: bytes) -> list[Place]:
        """Every discard and check of a node, in order."""
        return [
            Place(root, unpack(self.seals[root].judges.positions)[row])
            for root, row in self.subjects.find(node_id)
        ]

    def names(self, kind: Kind, root: bytes) -> Names:
        keys = self._column(kind, root).keys
        if keys not in self._names:
            self._names[keys] = Names(keys)
        return self._names[keys]

    def named(self, kind: Kind, name: str) -> list[Place]:
        """Every occurrence of a name, oldest first."""
        return [
            self._place(kind, root, row)
            for root in self.seals
            for row in self.names(kind, root).rows(name)
        ]

    def matching(self, kind: Kind, wanted: Callable[[str], bool]) -> list[Place]:
        return [
            self._place(kind, root, row)
            for root in self.seals
            for row, name in enumerate(self.names(kind, root).every)
            if wanted(name)
        ]

    def latest(self, kind: Kind, head: bytes) -> dict[str, tuple[bytes, ...]]:
        """For each name, the seals under `head` that hold an occurrence which none supersedes."""
        if (kind, head) not in self._latest:
            # A seal counts for nothing if a descendant has all the same names.
            alike = self.history.latest(head, {r: [self.names(kind, r)] for r in self.seals})
            left = {root: names.last for names, roots in alike.items() for root in roots}
            self._latest[kind, head] = self.history.latest(head, left)
        return self._latest[kind, head]

    def rivals(self, kind: Kind, head: bytes, name: str) -> list[Place]:
        """The distinct nodes of a name that nothing under `head` supersedes, by id."""
        roots = self.latest(kind, head).get(name, ())
        places = [self._place(kind, root, self.names(kind, root).last[name]) for root in roots]
        by_id = {self.id_at(place): place for place in places}
        return [by_id[node_id] for node_id in sorted(by_id)]

    def _occurrences(self, kind: Kind, name: str) -> Sequence[tuple[bytes, Place]]:
        """As `named`, with their ids. One citation asks for them several times."""
        return [(self.id_at(place), place) for place in self.named(kind, name)]

    def _column(self, kind: Kind, root: bytes) -> Column:
        column: Column = getattr(self.seals[root], kind)
        return column

    def _place(self, kind: Kind, root: bytes, row: int) -> Place:
        return Place(root, unpack(self._column(kind, root).positions)[row])
