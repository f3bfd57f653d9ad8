"""The samples of an archive's series. Few are in memory at a time; the rest are read again."""

from collections import OrderedDict
from typing import NamedTuple, final

from evidence_verify import files, limits, nodes
from evidence_verify.effort import Effort
from evidence_verify.encoding import decode, digest
from evidence_verify.errors import StorageError
from evidence_verify.samples import Samples
from evidence_verify.store import Store

_BOOKKEEPING = 1024  # bytes for each series in the cache


@final
class Place(NamedTuple):
    """Of a node's bytes."""

    file: str
    offset: int
    length: int


class Shelf:
    def __init__(self, store: Store, effort: Effort) -> None:
        self._store, self._effort = store, effort
        self._cache: OrderedDict[bytes, Samples] = OrderedDict()
        self._cached = 0

    def samples(self, node_id: bytes, where: bytes | nodes.Blob | Place) -> Samples:
        if found := self._cache.get(node_id):
            self._cache.move_to_end(node_id)
            return found
        if isinstance(where, bytes):
            size = len(where)
        else:
            size = where.length if type(where) is Place else where.size
        self._effort.spend(size)
        while self._cache and self._cached + size > limits.CACHED_SAMPLE_BYTES:
            self._cached -= self._cache.popitem(last=False)[1].values.nbytes + _BOOKKEEPING
        data = decode(self.node(node_id, where))["samples"] if type(where) is Place else where
        found = Samples.from_bytes(data if isinstance(data, bytes) else self.blob(data))
        self._cache[node_id] = found
        self._cached += found.values.nbytes + _BOOKKEEPING
        return found

    def blob(self, blob: nodes.Blob) -> memoryview:
        data = bytearray()
        for piece in files.read_blob(self._store, blob):
            data += piece
        return memoryview(data).toreadonly()

    def node(self, node_id: bytes, place: Place) -> bytes:
        with self._store.open(place.file) as stream:
            if stream:
                stream.seek(place.offset)
                if digest(data := stream.read(place.length)) == node_id:
                    return data
        raise StorageError(f"{place.file} changed while it was being read")
