"""The evidence that a page carries, from which its script builds what it shows."""

import base64
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from evidence.ledger.read.reader import Reader
from evidence.reports.content import Content
from evidence.reports.rows import worst_first
from evidence.runs.record import Kind
from evidence.runs.run import Run
from evidence.runs.suite import Suite
from evidence.text.names import under
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.encoding import digest, format_id
from evidence_verify.format.errors import UnreadableError
from evidence_verify.format.store import POINTER, blob_path
from evidence_verify.ops.entry import Entry

_NOTES = 50


class Enclosed(NamedTuple):
    """Stands for the record of a run, which only its seal ties to its claims. Those go by id."""

    kind: Kind
    name: str
    claims: list[str]
    members: list[str]


@dataclass
class Enclosures:
    """A whole archive's `files`; or else the `nodes` that some `runs` need, with their blobs."""

    whole: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    nodes: list[bytes] = field(default_factory=list)
    runs: list[Enclosed] = field(default_factory=list)
    claims: set[Claim] = field(default_factory=set)

    def has(self, claims: Iterable[Claim]) -> bool:
        return self.whole or self.claims.issuperset(claims)

    @property
    def size(self) -> int:
        """It takes at least so many bytes of a page, in base64."""
        return sum(map(len, [*self.nodes, *self.files.values()])) * 4 // 3

    @property
    def digest(self) -> str:
        """No seal covers loose nodes, so without this a changed note or discard would pass."""
        runs = (x for run in self.runs for x in (run.kind, run.name, *run.claims, *run.members))
        encoded = (base64.b64encode(node).decode() for node in self.nodes)
        return format_id(digest("\n".join([*runs, *encoded]).encode()))


def pointer(head: bytes) -> bytes:
    """For the root that was audited, wherever the ledger's own has moved since."""
    return f"{json.dumps({'format': 1, 'root': format_id(head)})}\n".encode()


def whole(reader: Reader, most: int) -> Enclosures | None:
    """None if the seals and blobs have more than `most` bytes."""
    if reader.head is None:
        return None
    files = {POINTER: pointer(reader.head)}
    for path in (path for path in reader.every_file() if not path.startswith("signatures/")):
        try:
            with reader.store.open(path) as stream:
                if stream:
                    files[path] = stream.read(most + 1)
                    most -= len(files[path])
        except UnreadableError:  # a link, which the audit has reported
            return None
        if most < 0:
            return None
    return Enclosures(whole=True, files=files)


def current(content: Content, most: int) -> Enclosures:
    """The notes, and each run that fits whole in what is left of `most` bytes; the worst first."""
    reader, found, known = content.reader, Enclosures(), set[Entry]()
    full = most // 100  # with so little left, it is not worth loading every other run to try it

    def take(entries: Iterable[Entry]) -> bool:
        nonlocal most
        grounds = dict.fromkeys(one for entry in entries for one in reader.grounds(entry, known))
        blobs = {blob_path(b.hash): b.size for e in grounds for b in nodes.blobs_of(e.node)}
        blobs = {path: size for path, size in blobs.items() if path not in found.files}
        if sum(blobs.values()) + sum(8 * e.samples for e in grounds if e.load) > most:
            return False
        encoded = [*map(reader.encoding, grounds)]
        if (size := sum(map(len, encoded)) + sum(blobs.values())) > most:
            return False
        most -= size
        known.update(grounds)
        found.nodes += encoded
        found.files.update(_read(reader, blobs))
        return True

    def take_run(run: Run) -> None:
        if most < full:
            return
        claims = run.all_claims().values()
        if _stand_alone(reader, claims) and take(reader.entry(claim.id) for claim in claims):
            found.claims.update(claims)
        elif isinstance(run, Suite):
            for member in run.members.values():
                take_run(member)

    for note in content.noted[-_NOTES:]:
        take([note])
    for run in sorted(content.runs, key=worst_first):
        take_run(run)
    found.runs = _records(content, found.claims)
    return found


def _stand_alone(reader: Reader, claims: Collection[Claim]) -> bool:
    """Only the history shows a conflict, or which earlier attempt a suite rests on."""
    return all(
        reader.claims.get(one.name) == one and one.standing != "conflicted" for one in claims
    )


def _records(content: Content, claims: Iterable[Claim]) -> list[Enclosed]:
    members = {(run.kind, run.name): [*run.members] for run in content.runs}
    found: dict[tuple[Kind, str], Enclosed] = {}
    for claim in sorted(claims, key=lambda claim: claim.name):
        role = content.reader.role_of(claim.name)
        key: tuple[Kind, str] = ("claim", claim.name)
        if role and under(role.name, content.prefix):
            key = role.kind, role.name
        found.setdefault(key, Enclosed(*key, [], members.get(key, []))).claims.append(claim.id)
    return [*found.values()]


def _read(reader: Reader, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with reader.store.open(path) as stream:
            if stream:
                yield path, stream.read()
