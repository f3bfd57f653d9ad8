"""Nodes become entries: each is parsed, linked, derived and compared with what it records."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from evidence_verify import derive, files, nodes, ops
from evidence_verify.encoding import decode, format_id
from evidence_verify.entry import Entry
from evidence_verify.errors import (
    EvidenceError,
    InputError,
    StorageError,
    UnreadableError,
    VerificationError,
)
from evidence_verify.report import Finding, finding_of
from evidence_verify.samples import Samples
from evidence_verify.standing import Standings
from evidence_verify.store import Store, blob_path
from evidence_verify.witness.replay import replay


class Graph:
    """Takes nodes after their inputs. A fault is a finding, and the rest goes on."""

    def __init__(self, store: Store) -> None:
        self.entries: dict[bytes, Entry] = {}
        self.standings = Standings()
        self.findings: list[Finding] = []
        self.blobs: set[nodes.Blob] = set()
        self._store = store
        # Reductions of one series tend to stand together, so a few sorted copies are enough.
        self._samples: Callable[[bytes], Samples] = lru_cache(maxsize=4)(self._read_samples)

    def add(self, node_id: bytes, data: bytes, file: str) -> Entry | None:
        """The entry for these bytes, or None if they hold no node that this release can read."""
        if node_id in self.entries:
            return self.entries[node_id]
        try:
            node = nodes.parse(decode(data))
        except EvidenceError as error:
            self.findings.append(finding_of(error, file, format_id(node_id)))
            return None
        inputs = tuple(self.entries[given] for given in node.inputs if given in self.entries)
        entry = self.entries[node_id] = Entry(node_id, node, inputs)
        entry.broken = len(inputs) < len(node.inputs) or any(given.broken for given in inputs)
        for fault in self._faults(entry, complete=len(inputs) == len(node.inputs)):
            self.report(entry, fault, file)
        self._check_blobs(entry)
        if not entry.broken or isinstance(node, nodes.Discard):
            self.standings.hear(entry)
        return entry

    def report(self, entry: Entry, error: EvidenceError, file: str) -> None:
        # What the producer refuses as bad input is, once sealed, a fault of integrity.
        kind = VerificationError if isinstance(error, InputError) else type(error)
        error = kind(f"{entry.label}: {error}", error.code)
        self.findings.append(finding_of(error, file, format_id(entry.id)))
        entry.broken |= error.code != "unknown-op"

    def _faults(self, entry: Entry, *, complete: bool) -> Iterator[EvidenceError]:
        # A wrong recorded value does not stop the recomputation; a missing one does.
        node = entry.node
        if not complete and node.kind != "observation":
            return
        if any(o.broken and o.value is None and not o.load for o in entry.operands):
            return
        try:
            derive.derive(entry)
            if isinstance(node, nodes.Series):
                entry.load = partial(self._samples, entry.id)
                if isinstance(node.samples, bytes):
                    entry.load()
            elif isinstance(node, nodes.Reduction) and node.op == "witness" and not entry.broken:
                replay(entry.inputs[0], self._read_blob)
        except StorageError:
            raise
        except EvidenceError as error:
            entry.load = None
            yield error
            return
        if isinstance(node, nodes.Reduction) and node.op not in ops.OPS:
            yield UnreadableError("this release does not know that op: upgrade it", "unknown-op")
        elif isinstance(node, nodes.Facts) and entry.unknown:
            yield UnreadableError(f"{entry.unknown}: upgrade evidence", "unknown-op")
        yield from derive.lies(entry)

    def _check_blobs(self, entry: Entry) -> None:
        node = entry.node
        blobs = list(node.blobs.values()) if isinstance(node, nodes.Facts) else []
        if isinstance(node, nodes.Series) and isinstance(node.samples, nodes.Blob) and entry.load:
            blobs = [node.samples]
        for blob in blobs:
            try:
                if entry.load:
                    entry.load()
                elif blob not in self.blobs:
                    deque(files.read_blob(self._store, blob), maxlen=0)
                self.blobs.add(blob)
            except StorageError:
                raise
            except EvidenceError as error:
                entry.load = None
                self.report(entry, error, blob_path(blob.hash))

    def _read_samples(self, node_id: bytes) -> Samples:
        node = self.entries[node_id].node
        assert isinstance(node, nodes.Series)
        if isinstance(node.samples, bytes):
            return Samples.from_bytes(node.samples)
        return Samples.from_bytes(self._read_blob(node.samples))

    def _read_blob(self, blob: nodes.Blob) -> bytes:
        return b"".join(files.read_blob(self._store, blob))
