"""What is still sound in an archive that may be damaged.

An audit says nothing after a fault, since what was lost may have been a discard. Two callers must
go on all the same, and both say that they did: a writer, and `evidence extract`.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from evidence_verify.audit import instruments, steps
from evidence_verify.audit.catalog import Catalog, Listing, subject
from evidence_verify.audit.effort import Effort
from evidence_verify.audit.graph import Graph
from evidence_verify.audit.history import History, Step
from evidence_verify.audit.judgements import judgement_by
from evidence_verify.audit.provenance import time_of
from evidence_verify.audit.standing import Standings
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import decode, dumps
from evidence_verify.format.errors import EvidenceError, StorageError
from evidence_verify.format.store import Store, seal_path
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import finding_of


@dataclass(kw_only=True)
class Salvage(steps.Archive):
    """Its catalog names only sound nodes, so a Reader of it never meets a fault."""

    entries: dict[bytes, Entry] = field(default_factory=dict)  # the sound ones, inputs first
    judges: dict[bytes, list[Entry]] = field(default_factory=dict)  # sound ones, by their subject
    # The rest is also from damaged nodes, as far as they can still be made out.
    claims: dict[bytes, list[tuple[str, bytes]]] = field(default_factory=dict)  # by root, in order
    doubted: set[bytes] = field(default_factory=set)  # the subjects of judges that are not sound
    unread: list[bytes] = field(default_factory=list)  # roots of damaged seals, and of stray ones

    def attempts(self) -> dict[str, list[bytes]]:
        """The ids of each name's claims, oldest first."""
        found = defaultdict(list)
        for claims in self.claims.values():
            for name, node_id in claims:
                found[name].append(node_id)
        return found

    def rivals(self) -> dict[str, set[bytes]]:
        """The ids of each name's claims that nothing supersedes."""
        assert self.head
        last = {root: dict(claims) for root, claims in self.claims.items()}
        latest = self.catalog.history.latest(self.head, last)
        return {name: {last[root][name] for root in roots} for name, roots in latest.items()}

    def standings(self) -> Standings:
        return Standings(lambda entry: judgement_by(self.judges.get(entry.id, ())), set())


def salvage(store: Store, head: bytes) -> Salvage:
    """Its findings are the faults that it went past."""
    found = Salvage(store=store, effort=Effort(math.inf), head=head)
    history, graph = _history(store, head), Graph(store, found.effort, found.findings)
    holders: dict[bytes, list[bytes]] = defaultdict(list)  # node -> the roots of its seals
    seals = {}
    for step in history.walk(head):
        items, listing = _items(found, step.root), Listing()
        _admit(found, graph, step, items, holders, listing)
        ends = [first.offset + len(first.data) - len(dumps(first.data)) for first in items[:1]]
        ends += [item.offset + len(item.data) for item in items]
        seals[step.root] = listing.contents([item.id for item in items], ends)
    for stray in (root for root in store.seals() if root not in seals):
        found.unread.append(stray)
        found.doubted.update(filter(None, (subject(node) for _, node in _legible(store, stray))))
    found.catalog, found.blobs = Catalog(history, seals), graph.blobs
    found.broken = {entry.id for entry in graph.entries.values() if entry.broken}
    found.condemned = instruments.condemned(history, head, found.controls)
    return found


def _items(found: Salvage, root_id: bytes) -> list[files.Item]:
    """A damaged seal gives none: its nodes can only speak against others."""
    claims = found.claims[root_id] = []
    try:
        return files.intact_seal(found.store, root_id)[1]
    except StorageError:
        raise
    except EvidenceError as error:
        found.findings.append(finding_of(error, seal_path(root_id)))
    found.unread.append(root_id)
    for node_id, node in _legible(found.store, root_id):
        if isinstance(node, nodes.Claim | nodes.Unmeasured):
            claims.append((node.name, node_id))
        found.doubted.update(filter(None, [subject(node)]))
    return []


def _admit(
    found: Salvage,
    graph: Graph,
    step: Step,
    items: list[files.Item],
    holders: dict[bytes, list[bytes]],
    listing: Listing,
) -> None:
    here: set[bytes] = set()
    for position, item in enumerate(items):
        if (entry := graph.add(item, seal_path(step.root))) is None:
            if step.root not in found.unread:
                found.unread.append(step.root)
            continue
        node, judged = entry.node, subject(entry.node)
        if item.id not in found.entries:
            outside = (given for given in node.inputs if given not in here)
            entry.broken |= not all(steps.inherited(step, holders[given]) for given in outside)
        if isinstance(node, nodes.Claim | nodes.Unmeasured):
            found.claims[step.root].append((node.name, item.id))
        if entry.broken:
            found.doubted.update(filter(None, [judged]))
            continue
        if judged and item.id not in found.entries:
            found.judges.setdefault(judged, []).append(entry)
        found.entries[item.id] = entry
        found.controls.setdefault(step.root, []).extend(instruments.controls_in(entry))
        listing.add(position, node)
        here.add(item.id)
    for node_id in here:
        holders[node_id].append(step.root)


def _legible(store: Store, root_id: bytes) -> Iterator[tuple[bytes, nodes.Node]]:
    """The nodes that can be made out in a seal, although nothing vouches for them."""
    with suppress(EvidenceError):
        data, position = files.read_seal(store, root_id), 0
        while position < len(data):
            item = files.item_at(data, position)
            position = item.offset + len(item.data)
            with suppress(EvidenceError):
                yield item.id, nodes.parse(decode(item.data))


def _history(store: Store, head: bytes) -> History:
    """A lost root's parents are unknown, so the seals that nothing reaches stand in for them."""
    roots: dict[bytes, nodes.Root] = {}
    for root_id in store.seals():
        try:
            roots[root_id] = files.read_root(store, root_id)
        except StorageError:
            raise
        except EvidenceError:
            continue
    named = {head, *(parent for root in roots.values() for parent in root.inputs)}
    lost = named - roots.keys()
    parents = {root_id: root.inputs for root_id, root in roots.items()}
    history = History(parents := parents | {root_id: [] for root_id in lost})

    def recency(tip: bytes) -> tuple[str, int, bytes]:
        below = history.order(tip)
        time = max(time_of(roots[one]) for one in below if one in roots)
        return time, len(lost.intersection(below)), tip

    # The newest goes under the oldest lost root so far, and may itself lead to another.
    for tip in sorted(roots.keys() - named, key=recency, reverse=True) if lost else ():
        below = set(history.order(tip))
        if gap := next((r for r in history.order(head) if r in lost and r not in below), None):
            history = History(parents := parents | {gap: [*parents[gap], tip]})
    return history
