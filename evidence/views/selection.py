"""What `show` was asked for: a name, a prefix, a pattern, a revision, or any printed id."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from evidence.ledger.read.reader import Reader
from evidence.runs.run import Run
from evidence.system import git
from evidence.text.names import matching, under, with_prefixes
from evidence.views import revisions
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry


class Selection(NamedTuple):
    """`claim` is the one that was named, and `entry` a series or any other node."""

    reader: Reader
    claims: Mapping[str, Claim]
    claim: Claim | None = None
    entry: Entry | None = None
    name: str | None = None  # the prefix of the claims, if they have one
    is_root: bool = False
    patterned: Set[str] = frozenset()  # the names and prefixes under what a pattern matched

    def runs(self) -> list[Run]:
        if len(self.claims) == len(self.reader.claims) and not self.name:
            return self.reader.runs()
        names = {*self.claims, *self.patterned}
        return self.reader.runs(lambda n: n in names or bool(self.name and under(n, self.name)))


def select(reader: Reader, given: str | None, rev: str | None) -> Selection:
    """A name goes before a revision, and that before an id."""
    if given and not rev and not reader.mentions(given):
        commit = given.removesuffix("+dirty")
        if git.knows(commit) or revisions.was_measured(reader, commit):
            given, rev = None, commit
    reader = revisions.figures_at(reader, rev) if rev else reader
    if given is None:
        return Selection(reader, reader.claims)
    if "*" in given and not reader.mentions(given):
        found = matching(given, reader.names) or matching(given, with_prefixes(reader.names))
        if len(found) > 1:
            wanted = set(found)
            names = with_prefixes(reader.claims)
            below = {name for name in names if not wanted.isdisjoint(with_prefixes([name]))}
            claims = {name: one for name, one in reader.claims.items() if name in below}
            return Selection(reader, claims, patterned=below)
        given = found[0] if found else given
    if claim := reader.current(given):
        return Selection(reader, {given: claim}, claim)
    claims = {name: one for name, one in reader.claims.items() if given and under(name, given)}
    if (series := reader.series(given, last=1)) or claims:
        return Selection(reader, claims, None, next(iter(series), None), given.rstrip("/"))
    if root := reader.root_named(given):
        return Selection(then := reader.at(root), then.claims, is_root=True)
    entry = reader.find(given)
    if isinstance(entry.node, nodes.Claim | nodes.Unmeasured):
        claim = reader.claim(entry.id)
        return Selection(reader, {claim.name: claim}, claim)
    return Selection(reader, {}, entry=entry)
