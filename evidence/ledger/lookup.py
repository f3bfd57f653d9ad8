"""Earlier nodes, sealed or pending, recomputed by the core before they are handed out."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from evidence.ledger import index
from evidence.ledger.writer import Writer
from evidence_verify import Claim, instruments, nodes
from evidence_verify.effort import Effort
from evidence_verify.encoding import decode, format_id
from evidence_verify.entry import Entry
from evidence_verify.errors import InputError, UnreadableError
from evidence_verify.graph import Graph
from evidence_verify.history import History
from evidence_verify.report import raise_faults

_ID_START = re.compile(r"(?:blake3:)?([0-9a-f]{8,64})")


@contextmanager
def view(writer: Writer) -> Iterator["View"]:
    folder = writer.folder
    with writer.mutex, folder.locked(), index.opened(folder, folder.head()) as sealed:
        yield View(writer, sealed)


def _check_name(name: object) -> None:
    if not isinstance(name, str) or name.encode(errors="replace").decode() != name:
        raise InputError(f"{name!r:.60} is not a name")


class View:
    """The history under the head, with the writer's pending nodes on top."""

    def __init__(self, writer: Writer, sealed: index.Index) -> None:
        self._writer, self._sealed, self._pending = writer, sealed, writer.pending
        self._graph = Graph(writer.folder, Effort(math.inf))

    def occurrences(self, kind: str, name: str) -> list[bytes]:
        _check_name(name)
        sealed = [node_id for _, node_id in self._sealed.named(kind, name)]
        return sealed + self._pending.named.get((kind, name), [])

    def latest(self, kind: str, name: str) -> list[bytes]:
        """The last node of this name; several if merged branches each have one."""
        _check_name(name)
        if pending := self._pending.named.get((kind, name)):
            return pending[-1:]
        rows = self._sealed.named(kind, name)
        if self._sealed.head is None or len({root_id for root_id, _ in rows}) < 2:
            return [node_id for _, node_id in rows[-1:]]
        by_seal = defaultdict(list)
        for root_id, node_id in rows:
            by_seal[root_id].append((name, node_id))
        return self._sealed.history().latest(self._sealed.head, by_seal)[name]

    def current(self, name: str) -> Claim | None:
        rivals = self.entries(self.latest("claim", name))
        return self._graph.standings.current(rivals) if rivals else None

    def claims(self, ids: Iterable[bytes]) -> list[Claim]:
        return [self._graph.standings.claim(entry) for entry in self.entries(ids)]

    def has(self, node_id: bytes) -> bool:
        return self._read(node_id) is not None

    def find(self, text: str) -> bytes:
        """The one node that a name, an id or the start of an id means."""
        found = self.latest("claim", text) + self.latest("series", text)
        if not found and (match := _ID_START.fullmatch(text)):
            low, high = (bytes.fromhex(match[1].ljust(64, digit)) for digit in "0f")
            pending = (node_id for node_id in self._pending.data if low <= node_id <= high)
            found = sorted({*self._sealed.between(low, high), *pending})
        if not found:
            raise InputError(f"the ledger has no claim, series or id {text!r}")
        if len(found) > 1:
            which = ", ".join(f"{format_id(e.id)[:19]} ({e.label})" for e in self.entries(found))
            raise InputError(f"{text!r} is ambiguous; give one of these ids: {which}")
        return found[0]

    def use(self, node_id: bytes) -> Entry:
        """An entry that is about to become an input, so the next seal must reach it."""
        (entry,) = self.entries([node_id])
        if entry.unknown:
            raise UnreadableError(f"cannot use {entry.label}: {entry.unknown}", "unknown-op")
        if self._sealed.head:
            self._writer.need(self._sealed.head)
        for known in self._graph.entries.values():
            self._writer.standings.hear(known)
        self._writer.standings.condemned |= self._graph.standings.condemned
        return entry

    def entries(self, ids: Iterable[bytes]) -> list[Entry]:
        """These nodes, with all that they rest on and every discard and check of any of that."""
        ids = list(ids)
        found: dict[bytes, tuple[int, bytes]] = {}
        waiting = list(ids)
        while waiting:
            node_id = waiting.pop()
            if node_id in found or node_id in self._graph.entries:
                continue
            if (ranked := self._read(node_id)) is None:
                raise InputError(
                    f"{format_id(node_id)} is not in this ledger: it belongs to another, "
                    "or to a writer that has not sealed it yet"
                )
            found[node_id] = ranked
            waiting += decode(ranked[1])["inputs"]
            waiting += self._sealed.about(node_id) + self._pending.about.get(node_id, [])
        for node_id in sorted(found, key=found.__getitem__):
            self._graph.add(node_id, found[node_id][1], str(self._writer.folder.path))
        used = (instruments.instrument_of(self._graph.entries[node_id].node) for node_id in found)
        for instrument in set(filter(None, used)):
            self._graph.standings.condemned |= self._condemned(instrument)
        raise_faults(f for f in self._graph.findings if f.code != "unknown-op")
        return [self._graph.entries[node_id] for node_id in ids]

    def _condemned(self, instrument: str) -> set[str]:
        head, unsealed = self._sealed.head, b"unsealed"
        rows = self._sealed.named("control", instrument)
        rows += [(unsealed, i) for i in self._pending.named.get(("control", instrument), [])]
        controls = defaultdict(list)
        for root_id, node_id in rows:
            check = self._node(node_id)
            series = self._node(check.inputs[0]) if check and check.inputs else None
            rounds = len(getattr(series, "samples", b"")) // 8  # too few to be in a blob
            if check and (control := instruments.control_in(check, rounds)):
                controls[root_id].append(control)
        parents = {**self._sealed.history().parents, unsealed: [head] if head else []}
        return instruments.condemned(History(parents), unsealed, controls)

    def _node(self, node_id: bytes) -> nodes.Node | None:
        ranked = self._read(node_id)
        return nodes.parse(decode(ranked[1])) if ranked else None

    def _read(self, node_id: bytes) -> tuple[int, bytes] | None:
        return self._sealed.read(node_id) or self._pending.data.get(node_id)
