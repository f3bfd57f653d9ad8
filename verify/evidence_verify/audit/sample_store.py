"""The samples and blobs of an archive. Few samples are in memory; the rest are read again.

Whatever is read again is hashed again, since the file may have changed meanwhile.
"""

from collections import OrderedDict

from evidence_verify.audit.effort import Effort
from evidence_verify.format import files, limits, nodes
from evidence_verify.format.encoding import decode
from evidence_verify.format.files import Span
from evidence_verify.format.store import Store
from evidence_verify.ops.samples import Samples

_BOOKKEEPING = 1024  # bytes for each series in memory


class SampleStore:
    def __init__(self, store: Store, effort: Effort) -> None:
        self._store, self._effort = store, effort
        self._recent: OrderedDict[bytes, Samples] = OrderedDict()
        self._size = 0
        self._read: set[bytes] = set()  # the ids of nodes, and the hashes of blobs

    def samples(self, node_id: bytes, where: bytes | nodes.Blob | Span) -> Samples:
        if found := self._recent.get(node_id):
            self._recent.move_to_end(node_id)
            return found
        size = len(where) if isinstance(where, bytes) else where.size
        self._reading(where.hash if isinstance(where, nodes.Blob) else node_id, size, True)
        while self._recent and self._size + size > limits.CACHED_SAMPLE_BYTES:
            self._size -= self._recent.popitem(last=False)[1].values.nbytes + _BOOKKEEPING
        if isinstance(where, Span):
            where = decode(files.read_again(self._store, node_id, where))["samples"]
        found = Samples.from_bytes(self.blob(where) if isinstance(where, nodes.Blob) else where)
        self._recent[node_id] = found
        self._size += found.values.nbytes + _BOOKKEEPING
        return found

    def blob(self, blob: nodes.Blob) -> memoryview:
        data = bytearray()
        for piece in files.read_blob(self._store, blob):
            data += piece
        return memoryview(data).toreadonly()

    def check_blob(self, blob: nodes.Blob) -> None:
        self._reading(blob.hash, blob.size, False)
        files.check_blob(self._store, blob)

    def _reading(self, key: bytes, size: int, as_samples: bool) -> None:
        if key in self._read:
            self._effort.pay_for_reading_again(size, sorted_too=as_samples)
        self._read.add(key)
