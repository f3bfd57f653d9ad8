"""One process's pending work: journalled as it comes, sealed when asked or when it grows large."""

import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from evidence.ledger import journal as record
from evidence.ledger.batch import Batch
from evidence.ledger.folder import LedgerFolder, framed
from evidence.ledger.journal import Journal
from evidence_verify import instruments, limits, nodes
from evidence_verify.entry import Entry
from evidence_verify.standing import Standings, subject

_FRAME = 5  # the most bytes that framing adds to a node
_ROOM = limits.SEAL_TARGET_BYTES - 64 * limits.KIB  # the rest is for the root


class Pending:
    """The journal's nodes, arranged for look-ups as the index arranges the sealed ones."""

    def __init__(self) -> None:
        self.size = 0
        self.data: dict[bytes, tuple[int, bytes]] = {}  # with a rank above all sealed nodes
        self.named: dict[tuple[str, str], list[bytes]] = defaultdict(list)
        self.about: dict[bytes, list[bytes]] = defaultdict(list)

    def add(self, node_id: bytes, node: nodes.Node, data: bytes) -> None:
        self.data.setdefault(node_id, ((1 << 63) + len(self.data), data))
        if key := name_key(node):
            self.named[key].append(node_id)
        if about := subject(node):
            self.about[about].append(node_id)


def name_key(node: nodes.Node) -> tuple[str, str] | None:
    if isinstance(node, nodes.Series | nodes.Claim | nodes.Unmeasured):
        return "series" if isinstance(node, nodes.Series) else "claim", node.name
    instrument = instruments.instrument_of(node)
    return ("control", instrument) if instrument else None


class Writer:
    """Hold `mutex` around every call."""

    def __init__(self, folder: LedgerFolder) -> None:
        self.folder = folder
        self.pid = os.getpid()
        self.mutex = threading.RLock()
        self.pending = Pending()
        self.standings = Standings()
        self.sealed: bytes | None = None  # the head after this writer's last seal
        self._journal: Journal | None = None
        self._needs: set[bytes] = set()

    def need(self, root_id: bytes) -> None:
        """Make the next seal descend from this root."""
        if self._journal and root_id not in self._needs:
            self._journal.append(record.NEEDS, root_id)
        self._needs.add(root_id)

    def append(self, batch: Batch) -> None:
        self.folder.write_blobs(batch.blobs)
        # One record for the batch, so that a kill leaves all of it or none, unless it is too large
        # for any one seal.
        if self.pending.size and self.pending.size + sum(map(_size, batch.nodes)) > _ROOM:
            self.seal({})
        run: list[tuple[Entry, bytes]] = []
        size, seen = 0, set()
        for node in batch.nodes:
            entry = node[0]
            # Only a claim says something new by recurring: it becomes the current one again.
            if entry.node.kind != "claim" and (entry.id in seen or entry.id in self.pending.data):
                continue
            if size + _size(node) > _ROOM:
                self._journal_run(run)
                self.seal({})
                run, size = [], 0
            run.append(node)
            seen.add(entry.id)
            size += _size(node)
        self._journal_run(run)

    def seal(self, meta: Mapping[str, Any]) -> bytes:
        journal = self._open_journal()
        with self.folder.locked():
            self.folder.recover()
            head = self.folder.seal(journal, meta, even_if_empty=True)
            assert head is not None
            self._journal, self._needs, self.pending = None, {head}, Pending()
            self.sealed = head
            journal.delete()
        return head

    def abandon(self) -> None:
        """Let go of the journal, for the next writer to recover."""
        if self._journal:
            self._journal.close()
            self._journal = None

    def _journal_run(self, run: list[tuple[Entry, bytes]]) -> None:
        if not run:
            return
        body = b"".join(framed(data) for _, data in run)
        self._open_journal().append(record.NODES, body)
        self.pending.size += len(body)
        for entry, data in run:
            self.pending.add(entry.id, entry.node, data)
            self.standings.hear(entry)

    def _open_journal(self) -> Journal:
        if self._journal is None:
            with self.folder.locked():
                journal = Journal.create(self.folder.journals)
            try:
                for root_id in self._needs:
                    journal.append(record.NEEDS, root_id)
            except BaseException:
                journal.close()
                raise
            self._journal = journal
        return self._journal


def _size(node: tuple[Entry, bytes]) -> int:
    return len(node[1]) + _FRAME
