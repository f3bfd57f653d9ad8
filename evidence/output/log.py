"""The log of seals."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from evidence.archive.reader import Reader
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.format.text import counted, printable

_WIDTH = 88


@dataclass(frozen=True, kw_only=True)
class Discarded:
    id: str
    what: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Seal:
    root: str
    parents: list[str]
    time: str | None
    commits: list[str]
    aborted: bool
    recovered: bool
    nodes: int
    series: list[str]
    claims: list[str]
    discards: list[Discarded]

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield f"root {self.root}"
        yield "  " + ", ".join(filter(None, [self.time, counted(self.nodes, "node")]))
        if self.commits:
            more = f" to {self.commits[-1]:.12}, {len(self.commits)} commits"
            yield f"  measures {self.commits[0]:.12}" + more * (len(self.commits) > 1)
        if len(self.parents) > 1:
            yield "  merges " + " ".join(parent[7:19] for parent in self.parents)
        if self.aborted:
            yield "  aborted: the program ended with an exception"
        if self.recovered:
            yield "  recovered: its writer ended without sealing"
        for noun, names in (("series", self.series), ("claim", self.claims)):
            if names:
                line = f"  {counted(len(names), noun)}: {', '.join(names)}"
                yield line if len(line) <= _WIDTH else f"{line[:_WIDTH]}..."
        for discard in self.discards:
            yield f"  discards {discard.what} ({discard.id[7:19]}): {discard.reason}"


def seals(reader: Reader, count: int | None) -> list[Seal]:
    return list(islice(_newest_first(reader), count))


def _newest_first(reader: Reader) -> Iterator[Seal]:
    """By time, but never before a seal that builds on it. A merge has no time."""
    children = Counter(parent for root in reader.roots for parent in reader.parents(root))
    ready = {reader.root: _seal(reader, reader.root)}
    while ready:
        root = max(reversed(ready), key=lambda one: ready[one].time or "never")
        yield ready.pop(root)
        children.subtract(reader.parents(root))
        ready |= {one: _seal(reader, one) for one in reader.parents(root) if not children[one]}


def _seal(reader: Reader, root_id: bytes) -> Seal:
    root, series, claims, discards, subjects = reader.seal(root_id)
    return Seal(
        root=format_id(root_id),
        parents=[format_id(parent) for parent in root.inputs],
        time=str(root.meta["time"]) if "time" in root.meta else None,
        commits=list(dict.fromkeys(one.commit for one in subjects if one.commit)),
        aborted=bool(root.meta.get("aborted")),
        recovered=bool(root.meta.get("recovered")),
        nodes=root.size,
        series=series,
        claims=claims,
        discards=[
            Discarded(id=format_id(e.inputs[0].id), what=e.inputs[0].label, reason=e.node.reason)
            for e in discards
            if isinstance(e.node, nodes.Discard)
        ],
    )
