"""The audit. Its steps are numbered as in docs/format.md.

It reads an archive through a Store, runs none of the producer's code, and goes on after a fault so
as to report every one that it can.
"""

import gc
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat

from evidence_verify import files, instruments, limits, nodes, trust
from evidence_verify.effort import Effort
from evidence_verify.encoding import format_id, parse_id
from evidence_verify.errors import (
    EvidenceError,
    InputError,
    StorageError,
    UnreadableError,
    VerificationError,
)
from evidence_verify.graph import Graph, Settled
from evidence_verify.history import History
from evidence_verify.report import (
    NOT_CHECKED,
    UNANCHORED,
    UNSIGNED,
    Audit,
    Claim,
    Finding,
    finding_of,
)
from evidence_verify.shelf import Place
from evidence_verify.store import POINTER, Store, locate, read_file, seal_path
from evidence_verify.text import counted

StrPath = str | os.PathLike[str]
Examined = list[files.Item | Settled]


def verify(
    ledger: StrPath,
    *,
    since: StrPath | None = None,
    trust: StrPath | None = None,
    effort: float = 1,
) -> Audit:
    """Audit the archive at `ledger`, a root.json or its folder.

    `since` is an earlier root, or its root.json, that must be an ancestor. `trust` is an
    allowed_signers file, one of whose keys must have signed the head. `effort` scales the limit on
    work.

    Whatever is wrong with the archive is a finding. A failure to read raises.
    """
    earlier, allowed = brought(since, trust)
    return Archive(*locate(ledger), effort=effort).audit(earlier, allowed)


def brought(since: StrPath | None, signers: StrPath | None) -> tuple[list[bytes], bytes | None]:
    """What the auditor brings: earlier roots, and the text of its allowed signers."""
    earlier = None
    if isinstance(since, str) and re.fullmatch(r"blake3:.*|[0-9a-fA-F]{8,}", since.strip()):
        earlier = parse_id(f"blake3:{since.strip().removeprefix('blake3:').lower()}")
    elif since is not None:
        try:
            earlier = files.read_pointer(*locate(since))
        except UnreadableError as error:
            raise InputError(f"{since} is no root's id, and no root.json: {error}") from None
    allowed = None if signers is None else read_file(signers, limits.SIGNERS_BYTES)
    return [earlier] if earlier else [], allowed


def examine(store: Store, root_id: bytes, effort: float) -> Examined | None:
    """What one seal shows by itself, which is most of an audit's work. It can run anywhere.

    Whatever has a fault or needs another seal comes back as it is, or as None if that is the whole
    seal, or the seal is costly. So every finding is made by the Archive, in its own order.
    """
    graph, file, found = Graph(store, Effort(effort, start=0)), seal_path(root_id), Examined()
    try:
        items = files.read_items(store, root_id, root := files.read_root(store, root_id))
        files.check_items(root, items)
        for item in items:
            entry = graph.add(item.id, item.data, file, item.offset)
            if entry and not entry.broken and not entry.unknown:
                found.append(Settled.of(entry, Place(file, item.offset, len(item.data))))
            else:
                found.append(item)
    except EvidenceError:
        return None
    return found


@contextmanager
def _uncollected() -> Iterator[None]:
    """Entries form no cycles, and looking for some again and again takes much of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Archive:
    """An archive, examined in full when it is made."""

    def __init__(
        self,
        store: Store,
        pointer: str = POINTER,
        *,
        effort: float = 1,
        examined: Callable[[Sequence[bytes]], Iterator[Examined | None]] | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        """`examined` may have `examine` done elsewhere, for these roots in order."""
        self._effort = Effort(effort)
        self.graph = Graph(store, self._effort)
        self.head: bytes | None = None
        self.roots: dict[bytes, nodes.Root] = {}
        self.contents: dict[bytes, list[bytes]] = {}  # root -> the ids of its seal's nodes
        self.named: dict[bytes, list[tuple[str, bytes]]] = {}  # root -> its claims
        self.history = History({})
        self.claims: dict[str, Claim] = {}
        self.sound = False
        self.store = store
        self._findings = self.graph.findings
        self._places: dict[bytes, list[bytes]] = defaultdict(list)  # node -> the seals it is in
        self._controls: dict[bytes, list[instruments.Control]] = defaultdict(list)
        self._whole = True  # every seal's nodes could be listed

        with self._reading(pointer):  # Step 1
            self.head = files.read_pointer(store, pointer)
            if self.head is None:
                raise StorageError(f"there is no ledger here: {pointer} does not exist")
        if self.head is None:
            return
        with _uncollected():
            self._read_roots(self.head)  # Step 2
            self._find_strays()  # Step 3
            ready = examined(self.history.order(self.head)) if examined else repeat(None)
            total, done = 1 + sum(root.size for root in self.roots.values()), 0
            for root_id, descends_from in self.history.walk(self.head):
                self._read_seal(root_id, descends_from, next(ready))  # Steps 4 to 7
                progress((done := done + self.roots[root_id].size) / total)
            self._judge(self.head)  # Step 8

    def audit(self, earlier: Sequence[bytes] = (), allowed: bytes | None = None) -> Audit:
        findings, signers = list(self._findings), list[str]()
        if self.head is None:
            return Audit(root=None, claims={}, findings=(*findings,), not_checked=("everything",))
        sizes = (
            counted(len(self.roots), "seal"),
            counted(len(self.graph.entries), "node"),
            counted(len(self.graph.blobs), "blob"),
        )
        checked = ["every hash and value under the root, in {}, {} and {}".format(*sizes)]
        skipped = ["what lies in or behind the seals that could not be read"] * (not self._whole)
        for root_id in earlier if self._whole else ():  # Step 9
            findings += trust.ancestry(self.roots, root_id)
            checked.append(f"whether history grew from {format_id(root_id)}")
        if allowed is not None:  # Step 10
            signers, found = trust.authorship(self.store, self.head, allowed)
            findings += found
            checked.append(f"who signed the head: {', '.join(signers) or 'no trusted key'}")
        skipped += [*NOT_CHECKED, *[UNSIGNED] * (allowed is None), *[UNANCHORED] * (not earlier)]
        return Audit(
            root=format_id(self.head),
            claims=self.claims,
            findings=(*findings,),
            checked=(*checked,),
            not_checked=(*skipped,),
            signers=(*signers,),
        )

    @contextmanager
    def _reading(self, file: str) -> Iterator[None]:
        try:
            yield
        except StorageError:
            raise
        except EvidenceError as error:
            self._findings.append(finding_of(error, file))
            self._whole = False

    def _read_roots(self, head: bytes) -> None:
        waiting, seen = [head], {head}
        while waiting:
            root_id = waiting.pop()
            with self._reading(seal_path(root_id)):
                root = self.roots[root_id] = files.read_root(self.store, root_id)
                self._effort.earn(64 + 32 * len(root.inputs))
                waiting.extend(parent for parent in root.inputs if parent not in seen)
                seen.update(root.inputs)
        self.history = History(
            {root_id: root.inputs for root_id, root in self.roots.items()}, self._effort
        )

    def _find_strays(self) -> None:
        if not self._whole:  # the seals behind a lost one would all look stray
            return
        message = "the root does not reach this seal, so it was not audited; it may hide a discard"
        self._findings.extend(
            Finding(code="seal-unreachable", severity="warning", message=message, file=seal_path(s))
            for s in self.store.seals()
            if s not in self.roots
        )

    def _read_seal(
        self, root_id: bytes, descends_from: Callable[[bytes], bool], examined: Examined | None
    ) -> None:
        file, graph, places = seal_path(root_id), self.graph, self._places
        items, authentic = (examined, True) if examined is not None else self._split(root_id)
        contents, named = self.contents.setdefault(root_id, []), self.named.setdefault(root_id, [])
        here: set[bytes] = set()
        for item in items:  # Steps 5 and 7
            if isinstance(item, Settled):
                node_id, entry = item.entry.id, graph.adopt(item)
            else:
                node_id, entry = item.id, graph.add(item.id, item.data, file, item.offset)
            if entry:
                node, entry.broken = entry.node, entry.broken or not authentic
                for given in node.inputs:  # Step 6
                    if given not in here and not any(map(descends_from, reversed(places[given]))):
                        entry.broken = True
                        if self._whole:
                            graph.report(entry, _missing(given), file)
                if type(node) is nodes.Claim or type(node) is nodes.Unmeasured:
                    named.append((node.name, node_id))
                elif control := instruments.control_in(node, entry.samples):
                    self._controls[root_id].append(control)
            contents.append(node_id)
            here.add(node_id)
        for node_id in here:
            places[node_id].append(root_id)

    def _split(self, root_id: bytes) -> tuple[Sequence[files.Item], bool]:
        """Step 4: a seal's nodes, and whether they are those that its root covers."""
        file, root, items = seal_path(root_id), self.roots[root_id], list[files.Item]()
        with self._reading(file):
            items = files.read_items(self.store, root_id, root)
        try:
            files.check_items(root, items)
        except VerificationError as error:
            # The nodes are read all the same, because their faults point at what was changed.
            if len(items) == root.size:
                self._findings.append(finding_of(error, file))
            return items, False
        return items, True

    def _judge(self, head: bytes) -> None:
        self.graph.standings.condemned = instruments.condemned(self.history, head, self._controls)
        self._findings.extend(
            Finding(
                code="instrument-condemned", severity="warning", message=instruments.sentence(i)
            )
            for i in sorted(self.graph.standings.condemned)
        )
        # After a fault any standing could be wrong: what was lost may have been a discard.
        faults = {f.code for f in self._findings if f.severity in ("error", "unjudged")}
        self.sound = faults <= {"unknown-op"}
        lost = []
        for name, ids in sorted(self.history.latest(head, self.named).items()):
            rivals = [self.graph.entries[node_id] for node_id in ids]
            if any(rival.broken for rival in rivals):
                lost.append(name)
            elif self.sound:
                self.claims[name] = self.graph.standings.current(rivals)
        if lost:
            names = ", ".join(map(repr, lost[:10])) + (", ..." if len(lost) > 10 else "")
            message = f"the faults spoil {counted(len(lost), 'claim')}: {names}"
            self._findings.append(Finding(code="claims-lost", severity="note", message=message))


def _missing(given: bytes) -> VerificationError:
    return VerificationError(
        f"its input {format_id(given)} is neither earlier in its seal nor in an ancestor",
        "missing-input",
    )
