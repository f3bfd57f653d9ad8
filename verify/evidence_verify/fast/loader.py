"""The entries of an audited archive, made only when they are asked for.

Each node is read and hashed again, and its value is derived again, before it is handed out.
"""

from collections.abc import Mapping, Sequence, Set
from functools import cache

import cbor2

from evidence_verify.audit.catalog import ID_BYTES, IdIndex, Place, unpack
from evidence_verify.audit.effort import Effort, MeteredStandings
from evidence_verify.audit.graph import Graph
from evidence_verify.audit.judgements import Judgement, judgement_by
from evidence_verify.audit.repeats import Repeats
from evidence_verify.audit.steps import Archive
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import digest, format_id
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.format.store import seal_path
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import raise_faults

_NEARBY = 1024  # nodes; an input nearly always stands shortly before the node that names it
_MARGIN = 16 << 10  # bytes that are read on each side of a node, for its neighbours' sake


class Loader(Graph):
    """A writer's nodes that are in no seal yet come as `unsealed`, with its `judges` by subject."""

    def __init__(
        self,
        archive: Archive,
        effort: Effort,
        unsealed: Mapping[bytes, bytes] | None = None,
        judges: Mapping[bytes, Sequence[bytes]] | None = None,
    ) -> None:
        super().__init__(archive.store, effort, [])
        # What is derived a second time depends on the cache, so it has a limit of its own.
        self._again = effort.renewed()
        self.blobs.update(archive.blobs)
        self._archive, self._catalog = archive, archive.catalog
        self._unsealed, self._unsealed_judges = unsealed or {}, judges or {}
        self._window = b"", 0, b""  # a root, an offset in its seal, and the bytes from there

    def has(self, node_id: bytes) -> bool:
        return node_id in self._unsealed or bool(self._catalog.any_place(node_id))

    def at(self, place: Place) -> Entry:
        return self.entry(self._catalog.id_at(place), place)

    def entry(self, node_id: bytes, place: Place | None = None) -> Entry:
        """With all that it rests on. It raises if any of that has a fault."""
        if node_id in self.entries:
            return self.entries[node_id]
        read: dict[bytes, tuple[nodes.Node, files.Span | None]] = {}
        stack = [(node_id, place or self._find(node_id))]
        while stack:
            top, where = stack[-1]
            if top in self.entries:
                stack.pop()
            elif top in read:
                self._restore(top, *read.pop(top))
            else:
                read[top] = node, _ = self._read(top, where)
                missing = (given for given in node.inputs if given not in self.entries)
                stack += [(given, self._find(given, where)) for given in missing]
        return self.entries[node_id]

    def check(self, place: Place) -> Entry:
        """Steps 5 and 7 for a canonical node whose inputs are sound. Faults become findings."""
        if (node_id := self._catalog.id_at(place)) not in self.entries:
            node, span = self._read(node_id, place)
            assert span
            for given in node.inputs:
                if given not in self.entries:
                    self.entry(given, self._find(given, place))
            self._admit(node_id, node, span)
        else:  # so that a seal's price is the same whatever was audited with it
            self._effort.pay_for_node(self.entries[node_id])
        return self.entries[node_id]

    def forget_since(self, count: int) -> None:
        """Keep the first `count` entries, and such facts as recur from seal to seal."""
        newer = [self.entries.popitem()[1] for _ in range(len(self.entries) - count)]
        self.entries.update((e.id, e) for e in newer if e.role and not e.inputs)

    def node(self, place: Place) -> nodes.Node:
        """As it was recorded, with nothing derived."""
        return self._read(self._catalog.id_at(place), place)[0]

    def item(self, place: Place) -> files.Item:
        start, end = unpack(self._catalog.seals[place.root].ends)[place.position :][:2]
        root, offset, data = self._window
        if root != place.root or start < offset or end > offset + len(data):
            with self._archive.store.open(seal_path(place.root)) as stream:
                offset = stream.seek(max(0, start - _MARGIN)) if stream else 0
                data = stream.read(end + _MARGIN - offset) if stream else b""
            self._window = place.root, offset, data
        framed = data[start - offset : end - offset]
        node = framed[files.frame_size(end - start) :]
        if (node_id := digest(node)) != self._catalog.id_at(place):
            why = f"{seal_path(place.root)}: the seal has changed or is missing"
            raise VerificationError(why, "seal-hash")
        return files.Item(node_id, node, end - len(node))

    def judgement(self, entry: Entry, within: Set[bytes] | None = None) -> Judgement:
        """From all of the archive, or only from the seals of the roots `within`."""
        places = self._catalog.judges(entry.id)
        judges = [self.at(place) for place in places if within is None or place.root in within]
        judges += map(self.entry, self._unsealed_judges.get(entry.id, ()))
        return judgement_by(list(dict.fromkeys(judges)))

    def maybe_judged(self, ids: bytes) -> list[bool]:
        """For each id, whether a discard or check concerns it. It errs only by saying yes."""
        unsealed = IdIndex([b""], lambda _: b"".join(self._unsealed_judges))
        found: list[bool] = (self._catalog.subjects.may_hold(ids) | unsealed.may_hold(ids)).tolist()
        return found

    def standings(
        self, condemned: Set[str], repeats: Repeats | None = None, within: Set[bytes] | None = None
    ) -> MeteredStandings:
        judgements = cache(lambda entry: self.judgement(entry, within))
        return MeteredStandings(judgements, condemned, repeats, self._effort)

    def _inputs(self, node: nodes.Node) -> tuple[Entry, ...]:
        return tuple(map(self.entry, node.inputs))

    def _find(self, node_id: bytes, before: Place | None = None) -> Place | None:
        """None for a node that is not sealed yet."""
        if before and (place := nearby(self._catalog.seals[before.root].ids, node_id, before)):
            return place
        if node_id in self._unsealed:
            return None
        if place := self._catalog.any_place(node_id):
            return place
        raise InputError(
            f"{format_id(node_id)} is not in this ledger: it belongs to another, "
            "or to a writer that has not sealed it yet"
        )

    def _read(self, node_id: bytes, place: Place | None) -> tuple[nodes.Node, files.Span | None]:
        if node_id in self._archive.broken:
            its_own = [f for f in self._archive.findings if f.node == format_id(node_id)]
            raise_faults(its_own, but="unknown-op")
            raise_faults(self._archive.findings, but="unknown-op")
        if place is None:
            return nodes.parse(cbor2.loads(self._unsealed[node_id])), None
        _, data, offset = self.item(place)
        return nodes.parse(cbor2.loads(data)), files.Span(seal_path(place.root), offset, len(data))

    def _restore(self, node_id: bytes, node: nodes.Node, span: files.Span | None) -> None:
        entry = Entry.linked(node_id, node, self._inputs(node))
        self._again.pay_for_node(entry)
        self._derive(entry)
        self._check_blobs(entry)
        if entry.broken:
            raise_faults([self.findings.pop()])
        if span:
            self._release_samples(entry, span)
        self.entries[node_id] = entry


def nearby(ids: bytes, node_id: bytes, before: Place) -> Place | None:
    """Where a node stands, if that is shortly before a place in the seal that has these ids."""
    end = ID_BYTES * before.position
    position, askew = divmod(ids.rfind(node_id, max(0, end - ID_BYTES * _NEARBY), end), ID_BYTES)
    return None if askew else Place(before.root, position)
