"""The evidence that a page carries, so that its script can check what it says."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from evidence.ledger.read.reader import Reader
from evidence.reports.rows import Row
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import UnreadableError
from evidence_verify.format.store import POINTER, blob_path
from evidence_verify.ops.entry import Entry


@dataclass
class Enclosures:
    """A whole archive's `files`; or else the `nodes` that some `claims` need, with their blobs."""

    whole: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    nodes: list[bytes] = field(default_factory=list)
    claims: set[str] = field(default_factory=set)


def pointer(head: bytes) -> bytes:
    """For the root that was audited, wherever the ledger's own has moved since."""
    return f"{json.dumps({'format': 1, 'root': format_id(head)})}\n".encode()


def whole(reader: Reader, most: int) -> Enclosures | None:
    """None if the seals and blobs have more than `most` bytes."""
    if reader.head is None:
        return None
    files = {POINTER: pointer(reader.head)}
    for path in (path for path in reader.every_file() if not path.endswith(".sig")):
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


def current(reader: Reader, rows: Iterable[Row], most: int) -> Enclosures:
    """What the rows' claims rest on, as far as it fits in `most` bytes. Leads come first."""
    found, known, rows = Enclosures(), set[Entry](), list(rows)
    for claim in [*(row.lead for row in rows), *(c for row in rows for c in row.claims)]:
        grounds = reader.grounds(reader.entry(claim.id), known)
        blobs = {blob_path(b.hash): b.size for e in grounds for b in nodes.blobs_of(e.node)}
        blobs = {path: size for path, size in blobs.items() if path not in found.files}
        if sum(blobs.values()) + sum(8 * e.samples for e in grounds if e.load) > most:
            continue
        encoded = [*map(reader.encoding, grounds)]
        if (size := sum(map(len, encoded)) + sum(blobs.values())) <= most:
            most -= size
            known.update(grounds)
            found.nodes += encoded
            found.claims.add(claim.name)
            found.files.update(_read(reader, blobs))
    return found


def _read(reader: Reader, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with reader.store.open(path) as stream:
            if stream:
                yield path, stream.read()
