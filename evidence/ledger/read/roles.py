"""Which run each claim belongs to: by the record that was written with it, or else by inference."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from evidence.ledger.read.unsealed import Unsealed
from evidence.runs.inference import Inference, Role
from evidence.runs.record import ROLE, Kind, Record
from evidence_verify.audit.catalog import Catalog, Place, unpack
from evidence_verify.fast.loader import Loader
from evidence_verify.ops.entry import Entry

# A seal's records, by the name of each claim that they list: in order, with their positions.
Listed = Mapping[str, list[tuple[int, Record]]]


class Roles:
    def __init__(
        self,
        catalog: Catalog,
        loader: Loader,
        unsealed: Unsealed,
        place_of: Callable[[str], Place | None],
        current: Callable[[str], Entry | None],
        listed: dict[bytes, Listed],
    ) -> None:
        """`place_of` and `current` give a name's current claim. `listed` is a cache, by root."""
        self._catalog, self._loader, self._unsealed = catalog, loader, unsealed
        self._place_of, self._current, self._listed = place_of, current, listed
        self._inference = Inference(current)

    def of(self, name: str) -> Role | None:
        """None if the name has no claim, or is retired."""
        if record := self._record_of(name):
            return Role(record.kind, record.name, name.removeprefix(f"{record.name}/"))
        return self._inference.role_of(name) if self._current(name) else None

    def was_within(self, kind: Kind, name: str, run: str) -> bool:
        if kind == "claim":
            record = self._record_of(name)
            return bool(record and run in (record.name, record.within))
        if kind != "comparison":
            return False
        record = self._record_of(f"{name}/verdict")
        return record.within == run if record else self._inference.could_be_a_member(name)

    def records(self, names: Iterable[str], wanted: Callable[[str], bool]) -> list[Record]:
        """The runs of these current claims. Those of a run that is not `wanted` stand alone."""
        roles = {name: role for name in names if (role := self.of(name))}
        alone = (name for name, role in roles.items() if not wanted(role.name))
        roles |= {name: Role("claim", name, "") for name in alone}
        return [
            record._replace(members=self._members(record)) for record in gathered(roles.values())
        ]

    def _members(self, record: Record) -> tuple[str, ...]:
        has_candidates = record.kind == "comparison" and "verdict" not in record.parts
        if not (has_candidates or record.kind == "suite"):
            return ()
        written = self._record_of(record.claims[0])
        return written.members if written else self._inference.candidates_of(record)

    def _record_of(self, name: str) -> Record | None:
        """The first that lists a claim after it, in its seal."""
        if ("claims", name) in self._unsealed.named:
            return self._unsealed.records.get(name)
        if (place := self._place_of(name)) is None:
            return None
        records = self._in_seal(place.root).get(name, [])
        after = bisect(records, place.position, key=lambda one: one[0])
        return records[after][1] if after < len(records) else None

    def _in_seal(self, root: bytes) -> Listed:
        if root not in self._listed:
            listed = defaultdict(list)
            positions = unpack(self._catalog.seals[root].facts.positions)
            for row in self._catalog.names("facts", root).rows(ROLE):
                if record := Record.of_node(self._loader.node(Place(root, positions[row]))):
                    for name in record.claims:
                        listed[name].append((positions[row], record))
            self._listed[root] = dict(listed)
        return self._listed[root]


def gathered(roles: Iterable[Role]) -> list[Record]:
    parts = defaultdict[tuple[Kind, str], list[str]](list)
    for kind, name, part in roles:
        parts[kind, name].append(part)
    return [Record(kind, name, tuple(own)) for (kind, name), own in parts.items()]
