"""Which nodes go into an extract. A name keeps its current claim and its standing, or is absent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from evidence.ledger.read.reader import is_retirement
from evidence.ledger.read.salvage import Salvage
from evidence.runs.record import ROLE, Record
from evidence.text.names import no_such_name, under
from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import CITABLE

_SHORTEST_ID = 8  # digits


def choose(source: Salvage, without: Sequence[str], last: int | None) -> set[bytes]:
    """The ids to copy. With each node go its inputs, its discards and its checks."""
    unwanted = [node_id for text in without for node_id in _meant_by(source, text)]
    dropped = _dropped(source, unwanted)
    kept: set[bytes] = set()
    waiting = [entry for entry in _wanted(source, dropped, last) if entry.id not in dropped]
    while waiting:
        if (entry := waiting.pop()).id not in kept:
            kept.add(entry.id)
            waiting += [*entry.inputs, *source.judges.get(entry.id, ())]
    return kept | _records(source, kept)


def _records(source: Salvage, kept: set[bytes]) -> set[bytes]:
    """The record of a run names its claims and members, so it stays only if all those names do."""
    left = (source.entries[one].node for one in kept)
    claims = {node.name for node in left if isinstance(node, nodes.Claim | nodes.Unmeasured)}
    records = {i: r for i, entry in source.entries.items() if (r := Record.of_node(entry.node))}
    whole = {i: record for i, record in records.items() if claims.issuperset(record.claims)}
    names = {record.name for record in whole.values()}
    return {i for i, one in whole.items() if names.issuperset(map(one.name_of, one.members))}


def _meant_by(source: Salvage, text: str) -> list[bytes]:
    """Everything under a name, with the notes about it; or else the node with this id."""

    def is_named(node: nodes.Node) -> bool:
        about = node.facts.get("about") if isinstance(node, nodes.Facts) else None
        name = about if getattr(node, "role", "") == "note" else getattr(node, "name", None)
        return isinstance(name, str) and under(name, text)

    if not text.strip("/ "):
        raise InputError("--without takes a name or an id")
    found = [node_id for node_id, entry in source.entries.items() if is_named(entry.node)]
    if found or any(under(name, text) for name in source.attempts()):
        return found
    digits = text.removeprefix("blake3:")
    known = (*source.entries, *source.broken) if len(digits) >= _SHORTEST_ID else ()
    found = [node_id for node_id in known if node_id.hex().startswith(digits)]
    if not found:
        hint = no_such_name(text, source.attempts())
        raise InputError(f"{text!r} is no name or id in the ledger{hint}")
    if found[1:]:
        raise InputError(f"{text!r} is the start of several ids: give more of its digits")
    return found


def _dropped(source: Salvage, unwanted: Iterable[bytes]) -> set[bytes]:
    """These, the damaged ones, and all that would stand better or be current without them."""
    goes_with: dict[bytes, list[bytes]] = defaultdict(list)
    for entry in source.entries.values():
        for given in entry.node.inputs:
            goes_with[given].append(entry.id)
    for judged, judges in source.judges.items():
        for judge in judges:
            goes_with[judge.id].append(judged)
    attempts, waiting = source.attempts(), [*unwanted, *source.doubted]
    for name, rivals in source.rivals().items():
        for rival in rivals:
            goes_with[rival] += attempts[name]
        waiting += (rival for rival in rivals if rival not in source.entries)
    dropped: set[bytes] = set()
    while waiting:
        if (node_id := waiting.pop()) not in dropped:
            dropped.add(node_id)
            waiting += goes_with.get(node_id, ())
    return dropped


def _wanted(source: Salvage, dropped: set[bytes], last: int | None) -> Iterator[Entry]:
    """What is kept for its own sake. A method or an attachment stays only with a user of it."""
    entries, standings = source.entries, source.standings()
    context: set[bytes] = set()
    for entry in entries.values():
        if not isinstance(entry.node, nodes.Discard):
            context.update(entry.node.inputs[len(entry.operands) :])
    judges = {judge.id for judges in source.judges.values() for judge in judges}
    runs: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries.values():
        if entry.id in context or entry.id in dropped or entry.id in judges:
            continue
        if isinstance(entry.node, nodes.Series | nodes.Constant):
            runs[entry.node.name].append(entry)
        elif entry.role not in (None, ROLE) or (entry.node.kind == "reduction" and last is None):
            yield entry
    for series in runs.values():
        yield from series[-last if last else None :]

    rivals = source.rivals()
    for name, ids in source.attempts().items():
        claims = [entries[one] for one in ids if one in entries and one not in dropped]
        start = max(0, len(claims) - last) if last else 0
        # A config may carry the last figure that stands, so the attempts since then stay too.
        for position in reversed(range(len(claims)) if start else ()):
            if is_retirement(claims[position]):
                break
            if standings.standing(claims[position])[0] in CITABLE:
                start = min(start, position)
                break
        yield from claims[start:]
        yield from (entries[rival] for rival in rivals[name] if rival in entries)
