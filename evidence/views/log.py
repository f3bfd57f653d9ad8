"""The log of seals."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from evidence.ledger.read.reader import RETIREMENT, Reader
from evidence.runs.inference import stems
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id, parse_id
from evidence_verify.format.text import listed, printable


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


def lines(reader: Reader, seal: Seal) -> list[str]:
    return [f"root {seal.root}", *(printable(f"  {line}") for line in _lines(reader, seal))]


def _lines(reader: Reader, seal: Seal) -> Iterator[str]:
    root, when = parse_id(seal.root), [seal.time] if seal.time else []
    if len(commits := seal.commits) > 1:
        when.append(f"at commit {commits[0]:.12} to {commits[-1]:.12}, {len(commits)} commits")
    elif commits:
        when.append(f"at commit {commits[0]:.12}")
    if when:
        yield ", ".join(when)
    if len(seal.parents) > 1:
        yield "merges " + " ".join(parent[7:19] for parent in seal.parents)
    if seal.aborted:
        yield "aborted: the program ended with an exception"
    if seal.recovered:
        yield "recovered: the program was stopped, and a later one saved its results"
    # Only a retirement is worth loading a seal's claims for: a long log has very many.
    claims = reader.claims_in(root) if reader.facts_in(root, RETIREMENT) else []
    retired = {claim.name for claim in claims if reader.is_retired(claim)}
    for verb, is_retired in (("records", False), ("retires", True)):
        if names := stems(name for name in seal.claims if (name in retired) == is_retired):
            yield f"{verb} {listed(names)}"
    if seal.series and not seal.claims:
        yield f"keeps the samples of {listed(list(dict.fromkeys(seal.series)))}"
    for discard in seal.discards:
        yield f"discards {discard.what} ({discard.id[7:19]}): {discard.reason}"
    if not (seal.claims or seal.series or seal.discards or len(seal.parents) > 1):
        yield "adds no result, only a note or other facts" if seal.nodes else "adds nothing"


def seals(reader: Reader, count: int | None) -> list[Seal]:
    """The newest first, but never before a seal that builds on it. A merge has no time."""
    children = Counter(parent for root in reader.roots for parent in reader.parents(root))
    ready, found = {reader.root: _seal(reader, reader.root)}, list[Seal]()
    while ready and len(found) != count:
        root = max(reversed(ready), key=lambda one: ready[one].time or "never")
        found.append(ready.pop(root))
        children.subtract(reader.parents(root))
        ready |= {one: _seal(reader, one) for one in reader.parents(root) if not children[one]}
    return found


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
