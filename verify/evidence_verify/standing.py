"""The standing of a claim: what speaks against it anywhere under the root.

Discards and checks are found from the side of what they judge. So it makes no difference whether
a claim mentions them, or whether they were recorded before it or after.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from evidence_verify import nodes, ops
from evidence_verify.effort import LETTER, STEP, Effort
from evidence_verify.encoding import format_id
from evidence_verify.entry import Entry, behind
from evidence_verify.notes import notes
from evidence_verify.report import Claim, Constant, Standing


class Check(NamedTuple):
    op: str
    params: dict[str, Any]
    alone: bool  # the subject is its only input
    passed: bool | None  # None: this release cannot recompute it
    detail: str
    cautions: tuple[str, ...]

    def __str__(self) -> str:
        return self.detail or ops.demand(self.op, self.params)


class _Marks(NamedTuple):
    """The first reason found for each bad standing, and whether a policy asked for a check."""

    unverifiable: str | None = None
    withdrawn: str | None = None
    refused: str | None = None
    spoilt: str | None = None  # refused too, unless the value is a paired one
    checked: bool = False

    def join(self, other: "_Marks") -> "_Marks":
        if other is _CLEAN or self is _CLEAN:
            return other if self is _CLEAN else self
        return _Marks._make(mine or theirs for mine, theirs in zip(self, other, strict=True))


_CLEAN = _Marks()


def subject(node: nodes.Node) -> bytes | None:
    """The node that this one passes judgement on, if it is a discard or a check."""
    is_check = type(node) is nodes.Reduction and type(node.value) is bool
    return node.inputs[0] if (is_check or type(node) is nodes.Discard) and node.inputs else None


class Standings:
    def __init__(self, effort: Effort | None = None) -> None:
        self._effort = effort or Effort(math.inf)
        self.discards: dict[bytes, str] = {}
        self.checks: dict[bytes, dict[bytes, Check]] = {}
        self.condemned: set[str] = set()
        self._marks: dict[bytes, _Marks] = {}

    def hear(self, entry: Entry) -> None:
        """Take note of an entry, if it is a discard or a check."""
        node = entry.node
        if (about := subject(node)) is None:
            return
        if about in self._marks:
            self._marks.clear()
        if isinstance(node, nodes.Discard):
            self.discards.setdefault(about, node.reason)
        elif isinstance(node, nodes.Reduction):
            passed = entry.value if isinstance(entry.value, bool) else None
            check = Check(
                node.op, node.params, len(node.inputs) == 1, passed, entry.detail, entry.cautions
            )
            self.checks.setdefault(about, {})[entry.id] = check

    def claim(self, entry: Entry, *, conflicted: bool = False) -> Claim:
        node = entry.node
        assert isinstance(node, nodes.Claim | nodes.Unmeasured)
        standing, reason = self.standing(entry, conflicted=conflicted)
        sources = list(behind([entry], values_only=True))
        context = sum([len(one.inputs) + len(self.checks.get(one.id, ())) for one in sources])
        constants = [
            Constant(given.node.name, given.node.value, given.node.unit)
            for given in sources
            if type(given.node) is nodes.Constant
        ]
        # One long text may be repeated beside any number of claims.
        self._effort.spend(STEP * context + LETTER * len(reason or ""))
        self._effort.spend(LETTER * sum(len(constant.name) for constant in constants))
        said = dict[str, None]()
        for note in notes(sources, self.checks, self.condemned):
            self._effort.spend(STEP + LETTER * len(note))
            said[note] = None
        return Claim(
            id=format_id(entry.id),
            name=node.name,
            value=entry.value,
            unit=entry.unit,
            samples=entry.samples,
            source=entry.source or "declared",
            standing=standing,
            reason=reason,
            constants=tuple(constants),
            notes=tuple(said),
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
            return "unverifiable", marks.unverifiable
        if marks.withdrawn:
            return "withdrawn", marks.withdrawn
        if conflicted:
            return "conflicted", "merged branches hold different claims; claim the name again"
        if isinstance(entry.node, nodes.Unmeasured):
            return "unmeasured", entry.node.reason
        if why := marks.refused or marks.spoilt:
            return "refused", why
        return "open" if marks.checked else "unchecked", None

    def _gather(self, entry: Entry) -> _Marks:
        """The marks of an entry and of all that it rests on."""
        stack = [entry]
        while entry.id not in self._marks:
            top = stack[-1]
            if waiting := [given for given in top.inputs if given.id not in self._marks]:
                stack.extend(waiting)
                continue
            marks = self._own(stack.pop())
            operands = len(top.operands)
            for position, given in enumerate(top.inputs):
                if (inherited := self._marks[given.id]) is _CLEAN:
                    continue
                if inherited.checked and position >= operands:  # support vouches for nothing
                    inherited = inherited._replace(checked=False)
                if inherited.spoilt and given.load and ops.is_paired(top.node):
                    inherited = inherited._replace(spoilt=None)
                marks = marks.join(inherited)
            self._marks[top.id] = marks
        return self._marks[entry.id]

    def _own(self, entry: Entry) -> _Marks:
        marks = _Marks(unverifiable=entry.unknown) if entry.unknown else _CLEAN
        if reason := self.discards.get(entry.id):
            marks = marks.join(_Marks(withdrawn=f"{entry.label} was discarded: {reason}"))
        checks = self.checks.get(entry.id, {}).values()
        for check in checks:
            if check.passed is None:
                why = f"the check {check.op!r} on {entry.label} cannot be recomputed"
                marks = marks.join(_Marks(unverifiable=why))
            elif not check.passed:
                why = f"{entry.label} failed its check: {check}"
                guard = ops.OPS[check.op].guard
                marks = marks.join(_Marks(spoilt=why) if guard else _Marks(refused=why))
        if type(entry.node) is nodes.Series:
            for wanted in (r for given in entry.inputs for r in given.requirements):
                self._effort.spend(STEP * (1 + len(checks)))
                marks = marks.join(_Marks(checked=True))
                ran = any(check[:3] == (wanted.op, wanted.params, True) for check in checks)
                if not ran and wanted.op in ops.OPS:
                    why = f"{entry.label} lacks its check: {ops.demand(wanted.op, wanted.params)}"
                    marks = marks.join(_Marks(refused=why))
        return marks
