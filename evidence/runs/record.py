"""The record of a run: which claims it made, and which other runs are its members.

It says only where to look. Every value, verdict and standing comes from the audit.
"""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self, get_args

from evidence_verify.format import nodes

ROLE = "run"
Kind = Literal["measurement", "import", "comparison", "suite", "qualification", "witness", "claim"]


class Record(NamedTuple):
    """The claim that plays the part P is named NAME/P, and so is the member with the label P.

    A "claim" is a run that nobody recorded: one claim on its own, which plays the part "".
    A member says which run it was made `within`, since that run may later be gone.
    """

    kind: Kind
    name: str
    parts: tuple[str, ...]
    members: tuple[str, ...] = ()
    within: str | None = None

    @classmethod
    def of_claims(
        cls, kind: Kind, name: str, claims: Iterable[str], members: Iterable[str] = ()
    ) -> Self:
        """From the whole names of its claims."""
        parts = dict.fromkeys(claim.removeprefix(f"{name}/") for claim in claims)
        return cls(kind, name, tuple(parts), tuple(members))

    @classmethod
    def of_node(cls, node: nodes.Node) -> Self | None:
        """None for any other node, and for a record that this release cannot read."""
        if not (isinstance(node, nodes.Facts) and node.role == ROLE):
            return None
        kind, parts = node.facts.get("kind"), node.facts.get("parts")
        members, within = node.facts.get("members", []), node.facts.get("within")
        if kind in get_args(Kind)[:-1] and _are_labels(parts) and _are_labels(members):
            own = cls(node.facts["kind"], node.name, tuple(node.facts["parts"]), tuple(members))
            return own._replace(within=within) if isinstance(within, str) else own
        return None

    def facts(self) -> dict[str, Any]:
        """The name is the node's own."""
        facts: dict[str, Any] = {"kind": self.kind, "parts": list(self.parts)}
        if self.members:
            facts["members"] = list(self.members)
        if self.within:
            facts["within"] = self.within
        return facts

    def name_of(self, part: str) -> str:
        """Of a claim, or of a member."""
        return f"{self.name}/{part}" if part else self.name

    @property
    def claims(self) -> list[str]:
        return [self.name_of(part) for part in self.parts]


def _are_labels(given: object) -> bool:
    return isinstance(given, list) and all(isinstance(one, str) and one for one in given)
