"""Where each node is, so that a look-up need not read the history.

The index is a cache in .work/. It can be deleted at any time, and nothing read through it is
believed: nodes are hashed again and recomputed.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from evidence.ledger.folder import LedgerFolder, about
from evidence.ledger.writer import name_key
from evidence_verify import files, nodes
from evidence_verify.encoding import decode, digest
from evidence_verify.errors import StorageError, VerificationError
from evidence_verify.history import History
from evidence_verify.standing import subject
from evidence_verify.store import seal_path

_SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS seals (id BLOB UNIQUE, parents BLOB);
CREATE TABLE IF NOT EXISTS nodes (id BLOB UNIQUE, seal INTEGER, offset INTEGER, length INTEGER);
CREATE TABLE IF NOT EXISTS names (kind TEXT, name TEXT, seal INTEGER, id BLOB);
CREATE TABLE IF NOT EXISTS about (subject BLOB, id BLOB);
CREATE INDEX IF NOT EXISTS by_name ON names (name, kind);
CREATE INDEX IF NOT EXISTS by_subject ON about (subject);
"""
_TABLES = ("seals", "nodes", "names", "about")


@contextmanager
def opened(folder: LedgerFolder, head: bytes | None) -> Iterator["Index"]:
    """The index of exactly what `head` reaches. Call under the ledger's lock."""
    file = folder.work / "index-1.sqlite"
    for damaged in (False, True):
        if damaged:
            file.unlink(missing_ok=True)
        ready = False
        try:
            with closing(sqlite3.connect(file)) as database:
                index = Index(folder, database, head)
                ready = True
                yield index
                return
        except sqlite3.Error as error:
            if damaged or ready:
                file.unlink(missing_ok=True)
                raise StorageError(f"cannot use the index {file}: {error}") from error


class Index:
    def __init__(self, folder: LedgerFolder, database: sqlite3.Connection, head: bytes | None):
        self._folder, self._db, self.head = folder, database, head
        database.executescript(_SCHEMA)
        with database:
            if not self._catch_up():  # the head moved elsewhere, as by a git checkout
                for table in _TABLES:
                    database.execute(f"DELETE FROM {table}")
                self._catch_up()

    def named(self, kind: str, name: str) -> list[tuple[bytes, bytes]]:
        """Each (root, node) with this name, ancestors first."""
        return self._db.execute(
            "SELECT seals.id, names.id FROM names JOIN seals ON seals.rowid = seal "
            "WHERE name = ? AND kind = ? ORDER BY names.rowid",
            (name, kind),
        ).fetchall()

    def about(self, node_id: bytes) -> list[bytes]:
        rows = self._db.execute("SELECT id FROM about WHERE subject = ? ORDER BY rowid", (node_id,))
        return [row[0] for row in rows]

    def between(self, low: bytes, high: bytes) -> list[bytes]:
        rows = self._db.execute("SELECT id FROM nodes WHERE id BETWEEN ? AND ?", (low, high))
        return [row[0] for row in rows]

    def history(self) -> History:
        rows = self._db.execute("SELECT id, parents FROM seals")
        return History({i: [p[k : k + 32] for k in range(0, len(p), 32)] for i, p in rows})

    def read(self, node_id: bytes) -> tuple[int, bytes] | None:
        """A node's rank, which is above those of its inputs, and its bytes."""
        row = self._db.execute(
            "SELECT nodes.rowid, seals.id, offset, length FROM nodes "
            "JOIN seals ON seals.rowid = seal WHERE nodes.id = ?",
            (node_id,),
        ).fetchone()
        if row is None:
            return None
        rank, root_id, offset, length = row
        data = b""
        with about(self._folder.path / seal_path(root_id)):
            with self._folder.open(seal_path(root_id)) as stream:
                if stream:
                    stream.seek(offset)
                    data = stream.read(length)
            if digest(data) != node_id:
                raise VerificationError("the seal has changed or is missing", "seal-hash")
        return rank, data

    def _catch_up(self) -> bool:
        """Add the seals since the indexed head; False if the head does not descend from that."""
        last = self._db.execute("SELECT id FROM seals ORDER BY rowid DESC LIMIT 1").fetchone()
        new: dict[bytes, nodes.Root] = {}
        waiting, reached = [self.head] if self.head else [], last is None
        while waiting:
            root_id = waiting.pop()
            if self._db.execute("SELECT 1 FROM seals WHERE id = ?", (root_id,)).fetchone():
                reached |= root_id == last[0]
            elif root_id not in new:
                new[root_id] = self._folder.root(root_id)
                waiting.extend(new[root_id].inputs)
        if reached and self.head:
            for root_id in History({i: root.inputs for i, root in new.items()}).order(self.head):
                with about(self._folder.path / seal_path(root_id)):
                    self._add(root_id, new[root_id])
        return reached

    def _add(self, root_id: bytes, root: nodes.Root) -> None:
        items = files.read_items(self._folder, root_id, root)
        files.check_items(root, items)
        run = self._db.execute
        seal = run("INSERT INTO seals VALUES (?, ?)", (root_id, b"".join(root.inputs))).lastrowid
        for node_id, data, offset in items:
            node = nodes.parse(decode(data))
            run("INSERT OR IGNORE INTO nodes VALUES (?,?,?,?)", (node_id, seal, offset, len(data)))
            if key := name_key(node):
                run("INSERT INTO names VALUES (?, ?, ?, ?)", (*key, seal, node_id))
            if judged := subject(node):
                run("INSERT INTO about VALUES (?, ?)", (judged, node_id))
