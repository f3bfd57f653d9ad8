"""The audit, in plain steps that are numbered as in docs/format.md.

It reads an archive through a Store, runs none of the producer's code, and goes on after a fault so
as to report every one that it can.

    1. Read root.json.
    2. Read each root that the head reaches.
    3. Warn of seals that it does not reach.
    4. Split each seal, parents first, and compare it with its root.
    5. Decode each node, and check its shape, samples and blobs.
    6. Check that its inputs stand earlier, or in an ancestor.
    7. Derive its values, and compare them with those that it records.
    8. Find each name's current claim and its standing, and warn of the archive's past.
    9. Check that history grew from the roots that the auditor knows.
    10. Check that a key which the auditor trusts has signed the head.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from evidence_verify.audit import instruments, provenance, repeats
from evidence_verify.audit.catalog import Catalog, Contents, Listing, Place
from evidence_verify.audit.effort import Effort, MeteredHistory, MeteredStandings
from evidence_verify.audit.graph import Graph
from evidence_verify.audit.history import History, Step
from evidence_verify.audit.judgements import Judgement, judgement_by
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import EvidenceError, StorageError, VerificationError
from evidence_verify.format.store import Store, seal_path
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry
from evidence_verify.report import results
from evidence_verify.report.notes import note
from evidence_verify.report.results import Audit, Claim, Finding, finding_of, remark
from evidence_verify.signatures import trust

Progress = Callable[[float], None]  # is told the share that is done


@dataclass(kw_only=True)
class Archive:
    """What steps 1 to 7 have found out."""

    store: Store
    effort: Effort
    head: bytes | None = None
    catalog: Catalog = field(default_factory=lambda: Catalog(History({}), {}))
    controls: dict[bytes, list[instruments.Control]] = field(default_factory=dict)  # by root
    fingerprints: dict[bytes, bytes] = field(default_factory=dict)  # of each seal's series
    condemned: Set[str] = frozenset()
    extracts: Sequence[provenance.Extract] = ()
    blobs: Set[nodes.Blob] = frozenset()
    broken: Set[bytes] = frozenset()  # nodes that have a fault, or rest on one
    findings: list[Finding] = field(default_factory=list)
    complete: bool = True  # every seal's nodes could be listed

    @property
    def sound(self) -> bool:
        """If not, any standing could be wrong: what was lost may have been a discard."""
        return not results.faults(self.findings, but="unknown-op")


def audit(
    store: Store, pointer: str, effort: Effort, progress: Progress
) -> tuple[Archive, dict[str, Claim]]:
    """Steps 1 to 8."""
    archive = Archive(store=store, effort=effort)
    present = list(store.seals())  # first, since a writer may add a seal and move the head
    with _reading(archive, pointer):
        archive.head = read_head(store, pointer)  # Step 1
    if archive.head is None:
        return archive, {}
    roots = _read_roots(archive, archive.head)  # Step 2
    if archive.complete:  # the seals behind a lost one would all look stray
        archive.findings += strays(present, roots)  # Step 3

    graph, seals = Graph(store, effort, archive.findings), dict[bytes, Contents]()
    history = MeteredHistory({root_id: root.inputs for root_id, root in roots.items()}, effort)
    holders: dict[bytes, list[bytes]] = defaultdict(list)  # node -> the roots of its seals
    total, done = 1 + sum(root.size for root in roots.values()), 0
    for step in history.walk(archive.head):  # Steps 4 to 7
        seals[step.root] = _check_seal(archive, graph, step, roots[step.root], holders)
        progress((done := done + roots[step.root].size) / total)
    archive.catalog, archive.blobs = Catalog(history, seals), graph.blobs
    archive.broken = {entry.id for entry in graph.entries.values() if entry.broken}

    times = {root_id: provenance.time_of(roots[root_id]) for root_id in seals}
    warn_of_the_past(archive, times, lambda at: graph.entries[archive.catalog.id_at(at)].node)
    condemn_instruments(archive)  # Step 8
    return archive, _current_claims(archive, archive.head, graph.entries)


def conclude(
    archive: Archive, claims: Mapping[str, Claim], earlier: Sequence[bytes], allowed: bytes | None
) -> Audit:
    """Steps 9 and 10. `earlier` roots and the text of the `allowed` signers are the auditor's."""
    findings, signers = list(archive.findings), list[str]()
    if archive.head is None:
        return Audit(root=None, claims={}, findings=(*findings,))
    checked = ["every hash and value in the ledger"]
    for root_id in earlier if archive.complete else ():  # Step 9
        findings += trust.ancestry(archive.catalog.seals, root_id)
        checked.append(f"whether history grew from {format_id(root_id)}")
    if allowed is not None:  # Step 10
        signers, found = trust.authorship(archive.store, archive.head, allowed)
        findings += found
        checked.append(f"who signed the head: {', '.join(signers) or 'no trusted key'}")
    is_unchecked = {
        "unread": not archive.complete,
        "bundled": bool(archive.catalog.named("facts", provenance.BUNDLE)),
        "host": True,
        "omitted": True,
        "unsigned": allowed is None,
        "unanchored": not earlier,
    }
    return Audit(
        root=format_id(archive.head),
        claims=claims,
        findings=(*findings,),
        checked=(*checked,),
        gaps=tuple(code for code, holds in is_unchecked.items() if holds),
        signers=(*signers,),
    )


def read_head(store: Store, pointer: str) -> bytes:
    if (head := files.read_pointer(store, pointer)) is None:
        raise StorageError(f"there is no ledger here: {pointer} does not exist")
    return head


def _read_roots(archive: Archive, head: bytes) -> dict[bytes, nodes.Root]:
    roots, waiting, seen = {}, [head], {head}
    while waiting:
        root_id = waiting.pop()
        with _reading(archive, seal_path(root_id)):
            root = roots[root_id] = files.read_root(archive.store, root_id)
            archive.effort.earn_for_root(root.inputs)
            waiting.extend(parent for parent in root.inputs if parent not in seen)
            seen.update(root.inputs)
    return roots


def strays(present: Sequence[bytes], reached: Container[bytes]) -> list[Finding]:
    return [
        remark("warning", note("seal-unreachable"), seal_path(root_id))
        for root_id in present
        if root_id not in reached
    ]


def _check_seal(
    archive: Archive, graph: Graph, step: Step, root: nodes.Root, holders: dict[bytes, list[bytes]]
) -> Contents:
    file, listing, here = seal_path(step.root), Listing(), set[bytes]()
    ends, items, authentic = _split(archive, step.root, root)  # Step 4
    archive.effort.earn(ends[-1])
    fingerprints = []
    for position, item in enumerate(items):
        if entry := graph.add(item, file):  # Steps 5 and 7
            entry.broken |= not authentic
            for given in entry.node.inputs:  # Step 6
                if given not in here and not inherited(step, holders.get(given, ())):
                    entry.broken = True
                    if archive.complete:
                        graph.report(entry, _missing(given), file)
            listing.add(position, entry.node)
            if type(entry.node) is nodes.Series:
                fingerprints.append(graph.fingerprint(entry))
            if controls := instruments.controls_in(entry):
                archive.controls.setdefault(step.root, []).extend(controls)
        here.add(item.id)
    for node_id in here:
        holders[node_id].append(step.root)
    archive.fingerprints[step.root] = repeats.column(fingerprints)
    return listing.contents([item.id for item in items], ends)


def inherited(step: Step, holders: Sequence[bytes]) -> bool:
    """Whether a node that the seals of `holders` have is in the seal of an ancestor."""
    return any(root != step.root and root in step.ancestors for root in reversed(holders))


def _split(
    archive: Archive, root_id: bytes, root: nodes.Root
) -> tuple[list[int], list[files.Item], bool]:
    """Where a seal's nodes end, the nodes, and whether they are those that its root covers."""
    file, start, items = seal_path(root_id), 0, list[files.Item]()
    with _reading(archive, file):
        start, items = files.split_seal(files.read_seal(archive.store, root_id), root)
    ends = [start, *(item.offset + len(item.data) for item in items)]
    try:
        files.check_ids(root, [item.id for item in items])
    except VerificationError as error:
        # The nodes are read all the same, because their faults point at what was changed.
        if len(items) == root.size:
            archive.findings.append(finding_of(error, file))
        return ends, items, False
    return ends, items, True


def warn_of_the_past(
    archive: Archive, times: Mapping[bytes, str], node_at: Callable[[Place], nodes.Node]
) -> None:
    """`times` has that of every root, parents first."""
    catalog = archive.catalog
    places = {catalog.id_at(at): at for at in catalog.named("facts", provenance.EXTRACT)}
    archive.extracts = [*filter(None, map(provenance.extract_in, map(node_at, places.values())))]
    archive.findings += provenance.backdated(catalog.history, times)
    archive.findings += provenance.warnings_of(archive.extracts)


def condemn_instruments(archive: Archive) -> None:
    assert archive.head
    history = archive.catalog.history
    archive.effort.pay_for_streaks(history, len(instruments.suspects(archive.controls)))
    archive.condemned = instruments.condemned(history, archive.head, archive.controls)
    archive.findings += [
        remark("warning", instruments.condemnation(name)) for name in sorted(archive.condemned)
    ]


def _current_claims(
    archive: Archive, head: bytes, entries: Mapping[bytes, Entry]
) -> dict[str, Claim]:
    catalog, sound, claims, lost = archive.catalog, archive.sound, {}, []

    @cache
    def judgement(entry: Entry) -> Judgement:
        judges = dict.fromkeys(map(catalog.id_at, catalog.judges(entry.id)))
        return judgement_by([entries[node_id] for node_id in judges])

    repeated = repeats.Repeats(
        catalog, head, archive.fingerprints, lambda place: entries[catalog.id_at(place)]
    )
    standings = MeteredStandings(judgement, archive.condemned, repeated, archive.effort)
    for name in sorted(catalog.latest("claims", head)):
        rivals = [entries[catalog.id_at(place)] for place in catalog.rivals("claims", head, name)]
        if any(rival.broken for rival in rivals):
            lost.append(name)
        elif sound:
            claims[name] = standings.current(rivals)
    if lost:
        names = ", ".join(map(repr, lost[:10])) + (", ..." if len(lost) > 10 else "")
        archive.findings.append(
            remark("note", note("claims-lost", counted(len(lost), "claim"), names))
        )
    return claims


@contextmanager
def _reading(archive: Archive, file: str) -> Iterator[None]:
    """A fault in a file is a finding. A failure to read it is not, and ends the audit."""
    try:
        yield
    except StorageError:
        raise
    except EvidenceError as error:
        archive.findings.append(finding_of(error, file))
        archive.complete = False


def _missing(given: bytes) -> VerificationError:
    return VerificationError(
        f"its input {format_id(given)} is neither earlier in its seal nor in an ancestor",
        "missing-input",
    )
