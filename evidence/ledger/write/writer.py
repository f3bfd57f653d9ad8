"""One process's pending work: journalled as it comes, sealed when asked or when it grows large."""

import os
import threading
from collections.abc import Mapping
from typing import Any

from evidence.ledger.read.reader import Unsealed
from evidence.ledger.write import journal as record
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.budget import nothing_spent
from evidence.ledger.write.folder import LedgerFolder, framed
from evidence.ledger.write.journal import Journal
from evidence.ledger.write.standings import OwnStandings
from evidence.runs.record import ROLE
from evidence.system import workflows
from evidence_verify.format import limits
from evidence_verify.ops.entry import Entry

_FRAME = 5  # the most bytes that framing adds to a node
_ROOM = limits.SEAL_TARGET_BYTES - 64 * limits.KIB  # the rest is for the root


class Writer:
    """Hold `mutex` around every call."""

    def __init__(self, folder: LedgerFolder) -> None:
        self.folder = folder
        self.pid = os.getpid()
        self.mutex = threading.RLock()
        self.unsealed, self.size = Unsealed(), 0  # what the journal holds, and its bytes
        self.effort = nothing_spent()  # what those nodes earn and cost in an audit
        self.standings = OwnStandings()
        self.sealed: bytes | None = None  # the head after this writer's last seal
        self._journal: Journal | None = None
        self._needs: set[bytes] = set()

    def need(self, root_id: bytes) -> None:
        """Make the next seal descend from this root."""
        if self._journal and root_id not in self._needs:
            self._journal.append(record.NEEDS, root_id)
        self._needs.add(root_id)

    def append(self, batch: Batch) -> None:
        """The batch's blobs must be on disk already."""
        # One record for the batch, so that a kill leaves all of it or none, unless it is too large
        # for any one seal.
        if self.size and self.size + sum(map(_size, batch.nodes)) > _ROOM:
            self.seal({})
        run: list[tuple[Entry, bytes]] = []
        size, seen = 0, set()
        for node in batch.nodes:
            entry = node[0]
            # A claim that recurs becomes the current one again, and a record lists it anew.
            says_more = entry.node.kind == "claim" or entry.role == ROLE
            if not says_more and (entry.id in seen or entry.id in self.unsealed.data):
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
            head = self.folder.seal(journal, {**meta, **workflows.stamp()})
            assert head is not None
            self._journal, self._needs = None, {head}
            self.unsealed, self.size, self.effort = Unsealed(), 0, nothing_spent()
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
        self.size += len(body)
        for entry, data in run:
            self.unsealed.add(entry, data)
            self.standings.notice(entry)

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
