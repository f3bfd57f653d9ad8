"""Which claim a config may cite for a name, as of a root. Standing is always judged at the head."""

from functools import cached_property

from evidence_verify import Claim
from evidence_verify.audit import Archive
from evidence_verify.report import CITABLE

GAVE_NONE = frozenset({"unmeasured", "withdrawn", "refused"})


class Citations:
    def __init__(self, archive: Archive, root: bytes) -> None:
        self._archive, self._root = archive, root

    @property
    def names(self) -> list[str]:
        return list(self._current)

    def current(self, name: str) -> Claim | None:
        return self._judged(self._current.get(name, []))

    def to_carry(self, name: str) -> Claim | None:
        """The last measurement of a name that still stands, if the newest attempt gave none."""
        current = self.current(name)
        if current is None or current.standing not in GAVE_NONE:
            return None
        standing = {
            root: [(name, i) for n, i in claims if n == name and self._is_measurement(i)]
            for root, claims in self._archive.named.items()
        }
        last = self._archive.history.latest(self._root, standing).get(name, [])
        return self._judged(last) if len(last) == 1 else None

    def by_id(self, name: str, node_id: bytes) -> Claim | None:
        return self._judged([node_id]) if (name, node_id) in self._claims else None

    @cached_property
    def _current(self) -> dict[str, list[bytes]]:
        return self._archive.history.latest(self._root, self._archive.named)

    @cached_property
    def _claims(self) -> set[tuple[str, bytes]]:
        roots = self._archive.history.order(self._root)
        return {claim for root in roots for claim in self._archive.named[root]}

    def _is_measurement(self, node_id: bytes) -> bool:
        claim = self._judged([node_id])
        return claim is not None and claim.standing in CITABLE and claim.source != "declared"

    def _judged(self, ids: list[bytes]) -> Claim | None:
        rivals = [self._archive.graph.entries[node_id] for node_id in ids]
        if not rivals or any(rival.broken for rival in rivals):
            return None
        return self._archive.graph.judge.current(rivals)
