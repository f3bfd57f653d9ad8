"""Nodes become entries: each is parsed, linked, derived and compared with what it records."""

from collections import deque
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from evidence_verify import derive, files, limits, nodes, ops
from evidence_verify.effort import Effort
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
from evidence_verify.shelf import Place, Shelf
from evidence_verify.standing import Standings
from evidence_verify.store import Store, blob_path
from evidence_verify.witness.replay import replay


class Settled(NamedTuple):
    """A node that another Graph found to be without fault, with no links and no samples."""

    entry: Entry
    place: Place

    @classmethod
    def of(cls, entry: Entry, place: Place) -> "Settled":
        return cls(
            replace(entry, node=_lightened(entry.node), inputs=(), operands=(), load=None), place
        )


class Graph:
    """Takes nodes after their inputs. A fault is a finding, and the rest goes on."""

    def __init__(self, store: Store, effort: Effort) -> None:
        self.entries: dict[bytes, Entry] = {}
        self.standings = Standings(effort)
        self.findings: list[Finding] = []
        self.blobs: set[nodes.Blob] = set()
        self._tried: set[bytes] = set()
        self._store, self._effort, self._shelf = store, effort, Shelf(store, effort)

    def add(
        self, node_id: bytes, data: bytes, file: str, offset: int | None = None
    ) -> Entry | None:
        """The entry for these bytes, or None if they hold no node that this release can read.

        With their `offset` in the file, large samples need not stay in memory.
        """
        entries = self.entries
        if node_id in entries:
            return entries[node_id]
        self._effort.earn(len(data))
        try:
            node = nodes.parse(decode(data))
        except EvidenceError as error:
            self.findings.append(finding_of(error, file, format_id(node_id)))
            return None
        inputs = tuple([entries[given] for given in node.inputs if given in entries])
        entry = entries[node_id] = Entry.linked(node_id, node, inputs)
        complete = len(inputs) == len(node.inputs)
        entry.broken = not complete or True in [given.broken for given in inputs]
        if not entry.broken or self._derivable(entry, complete):
            for fault in self._faults(entry):
                self.report(entry, fault, file)
        if node.kind == "observation":
            self._check_blobs(entry)
            if entry.load and offset is not None and len(data) > limits.RESIDENT_SAMPLE_BYTES:
                entry.node = _lightened(node)
                self._shelve(entry, Place(file, offset, len(data)))
        elif not entry.broken or node.kind == "discard":
            self.standings.hear(entry)
        return entry

    def adopt(self, settled: Settled) -> Entry | None:
        """As `add` would do it, but without the work, unless an input has a fault here."""
        found, place = settled
        if found.id in self.entries:
            return self.entries[found.id]
        inputs = tuple(self.entries[given] for given in found.node.inputs if given in self.entries)
        if len(inputs) < len(found.node.inputs) or any(given.broken for given in inputs):
            return self.add(found.id, self._shelf.node(found.id, place), place.file, place.offset)
        operands = Entry.linked(found.id, found.node, inputs).operands
        entry = self.entries[found.id] = replace(found, inputs=inputs, operands=operands)
        self._effort.earn(place.length + sum(blob.size for blob in _blobs(entry.node)))
        self.blobs.update(_blobs(entry.node))
        self._shelve(entry, place)
        self.standings.hear(entry)
        return entry

    def report(self, entry: Entry, error: EvidenceError, file: str) -> None:
        # What the producer refuses as bad input is, once sealed, a fault of integrity.
        kind = VerificationError if isinstance(error, InputError) else type(error)
        error = kind(f"{entry.label}: {error}", error.code)
        self.findings.append(finding_of(error, file, format_id(entry.id)))
        entry.broken |= error.code != "unknown-op"

    def _derivable(self, entry: Entry, complete: bool) -> bool:
        """A wrong recorded value does not stop the recomputation; a missing one does."""
        lost = any(o.broken and o.value is None and not o.load for o in entry.operands)
        return not lost and (complete or entry.node.kind == "observation")

    def _faults(self, entry: Entry) -> list[EvidenceError]:
        node = entry.node
        try:
            if type(node) is nodes.Reduction:
                ops.pay(self._effort, node.op, entry.inputs)
            derive.derive(entry)
            if type(node) is nodes.Series:
                entry.load = partial(self._shelf.samples, entry.id, node.samples)
                if type(node.samples) is bytes:
                    entry.load()
            elif type(node) is nodes.Reduction:
                if node.op not in ops.OPS:
                    why = "this release does not know that op: upgrade it"
                    return [UnreadableError(why, "unknown-op")]
                if node.op == "witness" and not entry.broken:
                    replay(entry.inputs[0], self._shelf.blob, self._effort)
            elif entry.unknown and type(node) is nodes.Facts:
                return [UnreadableError(f"{entry.unknown}: upgrade evidence", "unknown-op")]
        except StorageError:
            raise
        except EvidenceError as error:
            entry.load = None
            return [error]
        return derive.lies(entry)

    def _check_blobs(self, entry: Entry) -> None:
        for blob in _blobs(entry.node) if entry.load or entry.role else ():
            again = blob.hash in self._tried  # so a bad blob is read free of charge only once
            self._tried.add(blob.hash)
            try:
                if entry.load:
                    self._effort.earn(blob.size // limits.EFFORT_PER_BYTE * (not again))
                    entry.load()
                elif blob not in self.blobs:
                    self._effort.spend(blob.size // 8 * again)
                    deque(files.read_blob(self._store, blob), maxlen=0)
                self._effort.earn(blob.size * (blob not in self.blobs))  # now that it is real
                self.blobs.add(blob)
            except StorageError:
                raise
            except EvidenceError as error:
                entry.load = None
                self.report(entry, error, blob_path(blob.hash))

    def _shelve(self, entry: Entry, place: Place) -> None:
        if type(entry.node) is nodes.Series:
            where = entry.node.samples
            entry.load = partial(self._shelf.samples, entry.id, where or place)


def _blobs(node: nodes.Node) -> list[nodes.Blob]:
    if type(node) is nodes.Series:
        return [] if isinstance(node.samples, bytes) else [node.samples]
    return list(node.blobs.values()) if type(node) is nodes.Facts else []


def _lightened(node: nodes.Node) -> nodes.Node:
    inline = type(node) is nodes.Series and isinstance(node.samples, bytes)
    return node.model_copy(update={"samples": b""}) if inline else node
