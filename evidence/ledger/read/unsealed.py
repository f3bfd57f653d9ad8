"""A writer's nodes that are in no seal yet. A Reader takes them as coming after the head."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set

from evidence.runs.record import Record
from evidence_verify.audit import instruments
from evidence_verify.audit.catalog import Kind, is_attempt, name_of, subject
from evidence_verify.audit.repeats import Repeats, fingerprint
from evidence_verify.audit.steps import Archive
from evidence_verify.fast.loader import Loader
from evidence_verify.ops.entry import Entry


class Unsealed:
    def __init__(self) -> None:
        self.data: dict[bytes, bytes] = {}
        self.named: dict[tuple[Kind, str], list[bytes]] = defaultdict(list)
        self.judges: dict[bytes, list[bytes]] = defaultdict(list)  # by their subject
        self.records: dict[str, Record] = {}  # by the name of each claim that is listed
        self.controls: list[instruments.Control] = []
        self._unread: list[bytes] = []  # series whose fingerprints nobody has needed yet
        self._by_fingerprint: dict[int, list[bytes]] = defaultdict(list)

    def add(self, entry: Entry, data: bytes) -> None:
        self.data[entry.id] = data
        if named := name_of(entry.node):
            self.named[named].append(entry.id)
            if named[0] == "claims":
                self.records.pop(named[1], None)
            elif record := Record.of_node(entry.node):
                self.records |= dict.fromkeys(record.claims, record)
            elif named[0] == "series":
                self._unread.append(entry.id)
            if is_attempt(entry.node):
                self.named["attempts", named[1]].append(entry.id)
        elif judged := subject(entry.node):
            self.judges[judged].append(entry.id)
        self.controls += instruments.controls_in(entry)

    def alike(self, key: int, entry: Callable[[bytes], Entry]) -> Sequence[bytes]:
        """The series that have this fingerprint."""
        for node_id in self._unread:
            self._by_fingerprint[fingerprint(entry(node_id))].append(node_id)
        self._unread.clear()
        return self._by_fingerprint.get(key, ())


class RepeatsSoFar(Repeats):
    """Among the sealed series and the unsealed ones."""

    def __init__(self, archive: Archive, loader: Loader, unsealed: Unsealed) -> None:
        super().__init__(archive.catalog, archive.head or b"", archive.fingerprints, loader.at)
        self._loader, self._unsealed = loader, unsealed

    def newest(self, kind: Kind, name: str) -> Set[bytes]:
        return set(self._unsealed.named.get((kind, name), ())[-1:]) or super().newest(kind, name)

    def _key(self, series: Entry) -> int:
        return fingerprint(series) if self._unsealed.data else super()._key(series)

    def _alike(self, key: int) -> Iterable[Entry]:
        yield from super()._alike(key)
        yield from map(self._loader.entry, self._unsealed.alike(key, self._loader.entry))
