"""A ledger's folder as writers see it: the lock, the head, and turning a journal into a seal."""

import json
import logging
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import cbor2
from filelock import FileLock

from evidence.ledger.write import journal as record
from evidence.ledger.write.batch import now
from evidence.ledger.write.journal import Journal
from evidence.system import durable
from evidence.system.settings import has_unsealed, is_scratch
from evidence.text.places import about
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import decode, digest, encode, format_id
from evidence_verify.format.errors import REPAIR, StorageError, UnreadableError, VerificationError
from evidence_verify.format.store import POINTER, Folder, blob_path, seal_path, storage_errors

GITATTRIBUTES = b"""\
# These files are named by their hashes, so git must not convert their line ends.
* -text
seals/** binary
blobs/** binary
"""
_BLOB_KEY = encode("hash")  # every node that names a blob has these bytes
_log = logging.getLogger("evidence")


def framed(node: bytes) -> bytes:
    """A node as it stands in a seal."""
    return cbor2.dumps(node)


class LedgerFolder(Folder):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.work = path / ".work"
        self.journals = self.work / "journals"
        self._ignored = [self.work]
        if is_scratch(path):  # its owner may not exist yet
            self._ignored.insert(0, path.parent)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with storage_errors("write to", self.path):
            durable.make_folder(self.journals)
            for folder in self._ignored:  # before the lock's file is there for git to take
                durable.create(folder / ".gitignore", b"*\n")
            with FileLock(self.work / "lock", poll_interval=0.005):
                durable.create(self.path / ".gitattributes", GITATTRIBUTES)
                yield

    def wait_for_writer(self) -> None:
        """Returns once no seal is half published. It leaves a folder that has no writer alone."""
        if self.journals.is_dir():
            with suppress(OSError), FileLock(self.work / "lock", poll_interval=0.005):
                pass

    def has_orphans(self) -> bool:
        """Whether a writer has ended without sealing. If no lock can tell, it is taken to have."""
        if not has_unsealed(self.path):
            return False
        with suppress(OSError, StorageError), FileLock(self.work / "lock", poll_interval=0.005):
            for orphan in Journal.orphans(self.journals):
                orphan.close()
                return True
            return False
        return True

    def orphaned_nodes(self) -> list[files.Item]:
        """What the writers that have ended left in their journals. It seals nothing."""
        bodies: list[bytes] = []
        with storage_errors("read", self.journals), FileLock(self.work / "lock"):
            for orphan in Journal.orphans(self.journals):
                with closing(orphan):
                    bodies += (body for kind, body in orphan.records() if kind == record.NODES)
        return list(_items(b"".join(bodies)))

    def head(self) -> bytes | None:
        with about(self.path / POINTER):
            return files.read_pointer(self, POINTER)

    def root(self, root_id: bytes) -> nodes.Root:
        with about(self.path / seal_path(root_id)):
            return files.read_root(self, root_id)

    def sound_head(self) -> bytes | None:
        """The head, if there is nothing plainly wrong with building on it. Reads one node."""
        head = self.head()
        if head is None:
            self._refuse_lost_pointer(set())
            return None
        file = self.path / seal_path(head)
        root = self.root(head)
        with about(file), storage_errors("read", file):
            after_root = file.stat().st_size - len(framed(encode(root.model_dump())))
            if isinstance(length := root.meta.get("bytes"), int) and after_root < length:
                raise files.truncated()
        return head

    def write_blobs(self, blobs: Mapping[bytes, bytes]) -> None:
        for blob, data in blobs.items():
            self._write(blob_path(blob), data)

    def recover(self) -> None:
        """Seal what dead writers left. Call under the lock."""
        for orphan in Journal.orphans(self.journals):
            try:
                self.seal(orphan, {"recovered": True}, orphaned=True)
                orphan.delete()
            except VerificationError as error:
                _log.warning("The work in %s stays unsealed for now: %s", orphan.path, error)
            finally:
                orphan.close()

    def seal(
        self, journal: Journal, meta: Mapping[str, Any], *, orphaned: bool = False
    ) -> bytes | None:
        """Bring a journal's nodes under the head, and return the head. Call under the lock.

        Cut off at any point, it can be called again, and no node is sealed twice.
        """
        bodies: list[bytes] = []
        needs: set[bytes] = set()
        for kind, body in journal.records():
            if kind == record.NODES:
                bodies.append(body)
            elif kind == record.NEEDS:
                needs.add(body)
            elif (self.path / seal_path(body)).exists():
                bodies, needs = [], {body}
        head = self.head()
        if head is None:
            self._refuse_lost_pointer(needs)
        parents = self._parents(head, needs)
        body = self._with_its_blobs(journal, b"".join(bodies), orphaned)
        if body or len(parents) > 1 or not (orphaned or parents):
            root_id, data = seal_bytes(parents, body, meta)
            journal.append(record.SEALING, root_id)
            journal.sync()
            self._write(seal_path(root_id), data)
        elif parents:
            (root_id,) = parents
        else:
            return None
        if root_id != head or needs - {head}:
            self._write(POINTER, pointer_bytes(root_id))
        return root_id

    def _with_its_blobs(self, journal: Journal, body: bytes, orphaned: bool) -> bytes:
        """`git clean` takes new blobs and leaves the journal. A seal without them could never pass.

        A live writer may still build on such a node, so only an orphan's can be left out.
        """
        blobs = blobs_named(_items(body)) if _BLOB_KEY in body else {}
        if not (lost := {blob: ids for blob, ids in blobs.items() if not self._has_blob(blob)}):
            return body
        file = self.path / blob_path(next(iter(lost)).hash)
        if not orphaned:
            raise VerificationError(
                f"{file} was removed or changed after it was recorded, so nothing was sealed: put "
                "it back and seal again, or the next writer will seal all that does not need it"
            )
        gone, kept, names = set[bytes]().union(*lost.values()), [], {}
        for item in _items(body):
            node = nodes.parse(decode(item.data))
            if item.id in gone or not gone.isdisjoint(node.inputs):
                gone.add(item.id)
                names[getattr(node, "name", "")] = node.kind == "observation"
            else:
                kept.append(framed(item.data))
        _log.warning(
            "warning: %s is gone, as after `git clean`, so an ended writer's %s cannot be sealed: "
            "record that again. Its other work is sealed, and its journal is kept as %s",
            file,
            ", ".join(repr(name) for name, observed in names.items() if observed),
            journal.keep_aside(),
        )
        return b"".join(kept)

    def _has_blob(self, blob: nodes.Blob) -> bool:
        try:
            files.check_blob(self, blob)
        except (VerificationError, UnreadableError):
            return False
        return True

    def _parents(self, head: bytes | None, needs: set[bytes]) -> list[bytes]:
        """The head, and what the new nodes need that it does not reach, as after a git checkout."""
        apart = needs - {head} if head else needs
        if head and apart:
            for root_id in self.ancestors(head):
                apart.discard(root_id)
                if not apart:
                    break
        # Reading to the end proves that the whole history of each is still here.
        covered = {older for root_id in apart for older in list(self.ancestors(root_id))[1:]}
        return sorted(({head} if head else set()).union(apart) - covered)

    def ancestors(self, start: bytes) -> Iterator[bytes]:
        """`start` and its ancestors, nearest first, each read only when the next is asked for."""
        waiting, seen = deque([start]), {start}
        while waiting:
            yield (root_id := waiting.popleft())
            parents = self.root(root_id).inputs
            waiting.extend(parent for parent in parents if parent not in seen)
            seen.update(parents)

    def _refuse_lost_pointer(self, own: set[bytes]) -> None:
        if any(root_id not in own for root_id in self.seals()):
            raise VerificationError(
                f"{self.path} has seals but no {POINTER}: run `evidence merge`, "
                f"since a new one would leave them all out of the history{REPAIR}"
            )

    def _write(self, path: str, data: bytes) -> None:
        durable.write(self.path / path, [data], scratch=self.work)


def pointer_bytes(head: bytes) -> bytes:
    return (json.dumps({"format": nodes.FORMAT, "root": format_id(head)}) + "\n").encode()


def seal_bytes(parents: list[bytes], body: bytes, meta: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """A key of `meta` whose value is None is left out."""
    ids = [item.id for item in _items(body)]
    fields: dict[str, Any] = {
        "kind": "root",
        "format": nodes.FORMAT,
        "inputs": parents,
        "size": len(ids),
        "nodes": digest(b"".join(ids)),
    }
    if ids:  # without a time, the same heads join in the same root anywhere
        given = {"time": now(), "bytes": len(body), **meta}
        fields["meta"] = {key: value for key, value in given.items() if value is not None}
    root = encode(fields)
    return digest(root), framed(root) + body


def blobs_named(items: Iterable[files.Item]) -> dict[nodes.Blob, set[bytes]]:
    """Each blob that these nodes name, with the ids of those that do."""
    found: dict[nodes.Blob, set[bytes]] = {}
    for item in items:
        for blob in (
            nodes.blobs_of(nodes.parse(decode(item.data))) if _BLOB_KEY in item.data else ()
        ):
            found.setdefault(blob, set()).add(item.id)
    return found


def _items(body: bytes) -> Iterator[files.Item]:
    position = 0
    while position < len(body):
        yield (item := files.item_at(body, position))
        position = item.offset + len(item.data)
