"""Recognising a file that was imported before, by its hash and the options that it was read with.

The ids of its nodes cannot tell: they change with --commit, and when a release mends an importer.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from evidence.ledger.read.reader import Reader
from evidence.ledger.write.batch import Batch
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry, behind


class Original:
    """A file, by its hash. `source` is the node that results rest on."""

    def __init__(self, source: Entry, options: Mapping[str, Any]) -> None:
        self.source, self._hash, self._marks = source, _hash_in(source), Batch()
        given = {key: value for key, value in options.items() if value}
        self._any, self._same = (
            self._marks.facts("import", {"original": self._hash} | more, source="imported")
            for more in ({}, {"options": given})
        )

    def mark(self, batch: Batch) -> None:
        """After its results, so that an import which was cut short is not taken for a whole one."""
        batch.nodes += self._marks.nodes

    def is_in(self, reader: Reader, names: Iterable[str], whole: Entry) -> bool:
        """Release 0.1 left no mark. Its imports are known by a claim that rests on the file.

        `whole` is the node of the file if that is kept, as it was by default.
        """
        if reader.has(self._same.id):
            return True
        seen = reader.has(self.source.id) or reader.has(whole.id)
        unmarked = seen and not reader.has(self._any.id)
        return unmarked and any(self.claim_in(reader, name) for name in names)

    def claim_in(self, reader: Reader, name: str) -> Claim | None:
        """The last attempt at a name that came from this original."""
        attempts = map(reader.entry, reversed(reader.attempt_ids(name)))
        return next((reader.claim(one.id) for one in attempts if self._hash in _hashes(one)), None)


def carry_discards(reader: Reader, batch: Batch, originals: Iterable[Original]) -> int:
    """Discard again what was discarded of these originals. Returns how many matched no new node."""
    wanted, lost = {_hash_in(original.source) for original in originals}, 0
    discards = [one for one in reader.discards() if not wanted.isdisjoint(_hashes(one))]
    heirs = {_key(entry): entry for entry, _ in batch.nodes if discards}
    for discard in discards:
        assert isinstance(discard.node, nodes.Discard)
        (target,) = discard.inputs
        if (heir := heirs.get(_key(target))) is None:
            lost += 1
        elif heir.id != target.id:
            batch.discard(heir, discard.node.reason)
    return lost


def _key(entry: Entry) -> tuple[object, ...]:
    return entry.node.kind, entry.role, getattr(entry.node, "name", None), *_hashes(entry)


def _hashes(entry: Entry) -> list[bytes]:
    """Of the originals that it rests on."""
    files = (one for one in behind([entry]) if one.role == "file")
    return [found for found in map(_hash_in, files) if found]


def _hash_in(source: Entry) -> bytes:
    node = source.node
    if not isinstance(node, nodes.Facts) or node.source != "imported":
        return b""
    found = node.blobs["content"].hash if "content" in node.blobs else node.facts.get("content")
    return found if isinstance(found, bytes) else b""
