"""What people have said about a history: that a regression is accepted, or a name is old."""

from functools import cache
from typing import NamedTuple

from evidence.ledger.read.reader import Reader
from evidence.text.names import under
from evidence_verify.format import nodes


class Acceptance(NamedTuple):
    commit: str
    reason: str
    is_named: bool  # the note is about this benchmark or its prefix, and not about all


class Remarks:
    def __init__(self, reader: Reader) -> None:
        said = [
            entry.node.facts
            for entry in reader.facts("note")
            if isinstance(entry.node, nodes.Facts) and not reader.judgement(entry).discarded
        ]
        self._renamed = [
            (str(one.get("was")), str(one.get("about")))
            for one in said
            if one.get("kind") == "renamed"
        ]
        self._accepted = [one for one in said if one.get("kind") == "accepted"]
        self._retired, self._names = reader.retired(), reader.names
        self.name_now = cache(self._name_now)

    def _name_now(self, name: str) -> str:
        """After every renaming of it or of a prefix, in order."""
        for old, new in self._renamed:
            if under(name, old) and not (under(new, old) and under(name, new)):
                name = new + name.removeprefix(old)
        return name

    def acceptances(self, name: str) -> list[Acceptance]:
        return [
            Acceptance(str(one.get("commit")), str(one.get("text")), bool(one.get("about")))
            for one in self._accepted
            if not one.get("about") or under(name, self.name_now(str(one["about"])))
        ]

    def is_retired(self, name: str) -> bool:
        """A paired run retires the claims of an unpaired one, and the other way round."""
        ends = [f"{name}{end}" for end in ("", "/median", "/mean", "/value", "/estimate")]
        if self._retired.isdisjoint(ends):
            return False
        goes_on = (one for one in (ends[1], ends[-1]) if one not in self._retired)
        is_paired = ends[-1] in self._names
        return not (is_paired and any(one in self._names for one in goes_on))
