"""Steps 5 and 7: each node is decoded, linked, derived and compared with what it records."""

from functools import partial

from evidence_verify import ops
from evidence_verify.audit import derive, repeats
from evidence_verify.audit.effort import Effort
from evidence_verify.audit.sample_store import SampleStore
from evidence_verify.format import limits, nodes
from evidence_verify.format.encoding import decode, format_id
from evidence_verify.format.errors import (
    EvidenceError,
    InputError,
    StorageError,
    UnreadableError,
    VerificationError,
)
from evidence_verify.format.files import Item, Span
from evidence_verify.format.store import Store, blob_path
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.replay import replay
from evidence_verify.report.results import Finding, finding_of


class Graph:
    """Takes nodes after their inputs. A fault is a finding, and the rest goes on."""

    def __init__(self, store: Store, effort: Effort, findings: list[Finding]) -> None:
        self.entries: dict[bytes, Entry] = {}
        self.findings = findings
        self.blobs: set[nodes.Blob] = set()  # those that were found intact
        self._newer: set[bytes] = set()  # nodes in a newer format, and all that rest on one
        self._fingerprints: dict[bytes, int] = {}
        self._effort, self._samples = effort, SampleStore(store, effort)

    def add(self, item: Item, file: str) -> Entry | None:
        """The entry for a node, or None if its bytes hold none that this release can read."""
        if item.id in self.entries:
            return self.entries[item.id]
        try:
            node = nodes.parse(decode(item.data))
        except EvidenceError as error:
            self.findings.append(finding_of(error, file, format_id(item.id)))
            if error.code == "newer-format":
                self._newer.add(item.id)
            return None
        return self._admit(item.id, node, Span(file, item.offset, len(item.data)))

    def fingerprint(self, series: Entry) -> int:
        """Remembered, since a series may recur when its samples are no longer in memory."""
        if series.id not in self._fingerprints:
            self._fingerprints[series.id] = repeats.fingerprint(series)
        return self._fingerprints[series.id]

    def _admit(self, node_id: bytes, node: nodes.Node, span: Span) -> Entry:
        inputs = self._inputs(node)
        entry = self.entries[node_id] = Entry.linked(node_id, node, inputs)
        complete = len(inputs) == len(node.inputs)
        entry.broken = not complete or True in [given.broken for given in inputs]
        if is_newer := entry.broken and not self._newer.isdisjoint(node.inputs):
            self._newer.add(node_id)
        # An op may read what surrounds a series, so it cannot be judged without the newer node.
        is_beyond = is_newer and type(node) is nodes.Reduction
        if not entry.broken or (_derivable(entry, complete) and not is_beyond):
            for fault in self._faults(entry):
                self.report(entry, fault, span.file)
        self._check_blobs(entry)
        self._release_samples(entry, span)
        return entry

    def report(self, entry: Entry, error: EvidenceError, file: str) -> None:
        # What the producer refuses as bad input is, once sealed, a fault of integrity.
        kind = VerificationError if isinstance(error, InputError) else type(error)
        error = kind(f"{entry.label}: {error}", error.code)
        self.findings.append(finding_of(error, file, format_id(entry.id)))
        entry.broken |= error.code != "unknown-op"

    def _inputs(self, node: nodes.Node) -> tuple[Entry, ...]:
        """Those that are there."""
        return tuple([self.entries[given] for given in node.inputs if given in self.entries])

    def _faults(self, entry: Entry) -> list[EvidenceError]:
        node = entry.node
        try:
            self._effort.pay_for_node(entry)
            self._derive(entry)
            if type(node) is nodes.Series and type(node.samples) is bytes:
                self._samples.samples(entry.id, node.samples)  # raises for NaN and the like
            elif type(node) is nodes.Reduction:
                if node.op not in ops.OPS:
                    why = "this release does not know that op: upgrade it"
                    return [UnreadableError(why, "unknown-op")]
                if node.op == "witness" and not entry.broken:
                    self._effort.pay_for_replay(entry.inputs[0])
                    replay(entry.inputs[0], self._samples.blob)
            elif entry.unknown and type(node) is nodes.Facts:
                return [UnreadableError(f"{entry.unknown}: upgrade evidence", "unknown-op")]
        except StorageError:
            raise
        except EvidenceError as error:
            entry.load = None
            return [error]
        return derive.mismatches(entry)

    def _derive(self, entry: Entry) -> None:
        derive.derive(entry)
        if type(entry.node) is nodes.Series:
            entry.load = partial(self._samples.samples, entry.id, entry.node.samples)

    def _check_blobs(self, entry: Entry) -> None:
        for blob in nodes.blobs_of(entry.node) if entry.load or entry.role else ():
            try:
                if entry.load:
                    entry.load()
                elif blob not in self.blobs:
                    self._samples.check_blob(blob)
            except StorageError:
                raise
            except EvidenceError as error:
                entry.load = None
                self.report(entry, error, blob_path(blob.hash))
            else:
                self._effort.earn(0 if blob in self.blobs else blob.size)
                self.blobs.add(blob)

    def _release_samples(self, entry: Entry, span: Span) -> None:
        """The samples of a large node need not stay in memory, since we know where they are."""
        large = span.size > limits.RESIDENT_SAMPLE_BYTES
        if large and entry.load and not nodes.blobs_of(entry.node):
            entry.node = entry.node.model_copy(update={"samples": b""})
            entry.load = partial(self._samples.samples, entry.id, span)


def _derivable(entry: Entry, complete: bool) -> bool:
    """A wrong recorded value does not stop the recomputation; a missing one does."""
    lost = any(o.broken and o.value is None and not o.load for o in entry.operands)
    return not lost and (complete or entry.node.kind == "observation")
