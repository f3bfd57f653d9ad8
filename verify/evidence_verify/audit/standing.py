"""The standing of a claim: what speaks against it anywhere under the root.

Discards and checks are found from the side of what they judge. So it makes no difference whether
a claim mentions them, or whether they were recorded before it or after.
"""

from collections.abc import Sequence, Set
from functools import cache
from typing import NamedTuple

from evidence_verify import ops
from evidence_verify.audit.judgements import Judgements
from evidence_verify.audit.lineage import Lineages
from evidence_verify.audit.repeats import Repeats
from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.ops.entry import Entry
from evidence_verify.report.notes import Note, note
from evidence_verify.report.results import Claim, Standing


class _Marks(NamedTuple):
    """The first reason found for each bad standing, and whether a policy asked for a check."""

    unverifiable: Note | None = None
    withdrawn: Note | None = None
    refused: Note | None = None
    guard_failed: Note | None = None  # refused too, unless the value is a paired one
    checked: bool = False

    def join(self, other: "_Marks") -> "_Marks":
        if other is _CLEAN or self is _CLEAN:
            return other if self is _CLEAN else self
        return _Marks._make(mine or theirs for mine, theirs in zip(self, other, strict=True))


_CLEAN = _Marks()


class Standings:
    """`judgements` gives the discards and checks of any node, from all of the archive.

    Without `repeats`, the notes that depend on other series are left out.
    """

    def __init__(
        self, judgements: Judgements, condemned: Set[str], repeats: Repeats | None = None
    ) -> None:
        self._judgements = judgements
        self._marks: dict[bytes, _Marks] = {}
        self._words = cache(str)  # so that many claims share one long reason
        self.lineages = Lineages(judgements, condemned, repeats, self.standing)

    def reconsider(self, node_id: bytes) -> None:
        """For a writer, after it has recorded a discard or a check of this node."""
        if node_id in self._marks:
            self._marks.clear()
            self.lineages.forget()

    def claim(self, entry: Entry, *, conflicted: bool = False) -> Claim:
        node = entry.node
        assert isinstance(node, nodes.Claim | nodes.Unmeasured)
        standing, reason = self.standing(entry, conflicted=conflicted)
        lineage = self.lineages.of(entry)
        said = self.lineages.notes_of(entry, node.name, lineage)
        notes = {self._words(one): one.code for one in said}
        return Claim(
            id=format_id(entry.id),
            name=node.name,
            value=entry.value,
            unit=entry.unit,
            samples=entry.samples,
            source=entry.source or "declared",
            standing=standing,
            reason=reason,
            constants=tuple(lineage.constants.values()),
            notes=tuple(notes),
            note_codes=tuple(notes.values()),
        )

    def current(self, rivals: Sequence[Entry]) -> Claim:
        """The claim reported for a name, given those that nothing supersedes."""
        if len(rivals) == 1:
            return self.claim(rivals[0])
        first = min(rivals, key=lambda entry: (bool(self._gather(entry).withdrawn), entry.id))
        return self.claim(first, conflicted=True)

    def standing(self, entry: Entry, *, conflicted: bool = False) -> tuple[Standing, str | None]:
        marks = self._gather(entry)
        if marks.unverifiable:
            return "unverifiable", self._words(marks.unverifiable)
        if marks.withdrawn:
            return "withdrawn", self._words(marks.withdrawn)
        if conflicted:
            return "conflicted", self._words(note("conflicted"))
        if isinstance(entry.node, nodes.Unmeasured):
            return "unmeasured", entry.node.reason
        if why := marks.refused or marks.guard_failed:
            return "refused", self._words(why)
        return "open" if marks.checked else "unchecked", None

    def _gather(self, entry: Entry) -> _Marks:
        """The marks of an entry and of all that it rests on."""
        stack = [entry]
        while entry.id not in self._marks:
            top = stack[-1]
            if waiting := [given for given in top.inputs if given.id not in self._marks]:
                stack.extend(waiting)
                continue
            if stack.pop().id in self._marks:
                continue
            marks, operands = self._own(top), len(top.operands)
            for position, given in enumerate(top.inputs):
                if (inherited := self._marks[given.id]) is _CLEAN:
                    continue
                if inherited.checked and position >= operands:  # support vouches for nothing
                    inherited = inherited._replace(checked=False)
                if inherited.guard_failed and given.load and ops.is_paired(top.node):
                    inherited = inherited._replace(guard_failed=None)
                marks = marks.join(inherited)
            self._marks[top.id] = marks
        return self._marks[entry.id]

    def _own(self, entry: Entry) -> _Marks:
        marks = _Marks(unverifiable=entry.unknown) if entry.unknown else _CLEAN
        discarded, checks = self._judgements(entry)
        if discarded:
            marks = marks.join(_Marks(withdrawn=note("discarded", entry.label, discarded)))
        for check in checks:
            if check.passed is None:
                why = note("unknown-check", check.op, entry.label)
                marks = marks.join(_Marks(unverifiable=why))
            elif not check.passed:
                why = note("check-failed", entry.label, str(check))
                guard = ops.OPS[check.op].guard
                marks = marks.join(_Marks(guard_failed=why) if guard else _Marks(refused=why))
        if type(entry.node) is nodes.Series:
            for wanted in (r for given in entry.inputs for r in given.requirements):
                marks = marks.join(_Marks(checked=True))
                ran = any(check[:3] == (wanted.op, wanted.params, True) for check in checks)
                if not ran and wanted.op in ops.OPS:
                    why = note("check-missing", entry.label, ops.demand(wanted.op, wanted.params))
                    marks = marks.join(_Marks(refused=why))
        return marks
