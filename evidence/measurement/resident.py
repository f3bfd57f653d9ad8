"""A second look at the memory of Python's calls: how far they raise the resident size.

Tracing is exact, but it sees only a few repeated calls, and only Python's allocators. This also
sees a cache that fills once, a leak, a rare buffer, a C library and a child process. It is coarse,
so it stands in for the traced figure only where it finds something worse.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from evidence.measurement import memory
from evidence.measurement.rounds import COPIES, Rounds
from evidence.measurement.worker.resident_size import Reading
from evidence_verify.ops.timing import sizes

_SHARED_FLOOR = 4 << 20  # bytes; sides in one process have their luck only once


def rule(traced: sizes.Rule, baseline: str, *, is_fresh: bool) -> sizes.Rule:
    floor = memory.RESIDENT_FLOOR if is_fresh else _SHARED_FLOOR
    return traced.model_copy(update={"baseline": baseline, "floor": floor})


class Resident:
    """`rules` go by candidate."""

    def __init__(self, rounds: Rounds, rules: Sequence[sizes.Rule]) -> None:
        self._rounds, self._rules = rounds, rules
        self._readings: list[list[Reading]] = [[] for _ in range(rounds.sides)]

    def read(self) -> None:
        """After the rounds of fresh processes, each of which gives a value."""
        for copy in range(COPIES):
            self._add([one.resident(0) for one in self._rounds.workloads[copy::COPIES]])

    def probe(self) -> None:
        """After the last round of sides in this process: long turns, for a leak or a rare cost."""
        rounds, candidates = self._rounds, range(1, self._rounds.sides)
        if not self._rules[0].gate:
            return
        calls = min(sum(one.calls for one in side) for side in rounds.samples)
        arms, loops = rounds.workloads[::COPIES], math.ceil(calls / sizes.VALUES)
        for count in range(1, memory.MOST_VALUES + 1):
            self._add([one.resident(loops) for one in arms])
            is_in_doubt = self.growth if count < sizes.VALUES else self.is_open
            if not any(map(is_in_doubt, candidates)):
                return

    def samples(self, side: int) -> list[float]:
        """What the baseline holds before its calls, a candidate may take during them."""
        pairs = zip(self._readings[0], self._readings[side], strict=True)
        found = []
        for theirs, ours in pairs:
            added = ours.peak if self._calls_alike() else ours.first
            child = min(ours.child, theirs.child) if ours.is_bound else ours.child
            saved = max(theirs.start - ours.start, 0) if self._rounds.workloads[0].is_fresh else 0
            found.append(float(max(added - saved, 0) + child))
        return found

    def is_bound(self, side: int) -> bool:
        return any(one.is_bound for one in self._readings[side])

    def growth(self, side: int) -> sizes.Sizes | None:
        """None unless the candidate has more than its limit allows, or clearly more."""
        if not self._readings[0]:
            return None
        ranges = (sizes.Range.of(np.sort(self.samples(one))) for one in (0, side))
        found = sizes.Sizes(self._rules[side - 1], *ranges)
        if not found.rule.gate:
            return found if found.direction == "higher" else None
        is_higher = found.after.middle > found.before.middle
        return found if is_higher and found.differ_by(Fraction(*found.rule.gate)) else None

    def is_open(self, side: int) -> bool:
        found = self.growth(side)
        return bool(
            found and memory.is_undecided(found) and found.after.values < memory.MOST_VALUES
        )

    def leads(self, side: int, traced: sizes.Sizes | None) -> bool:
        if not (found := self.growth(side)):
            return False
        if traced is None:
            return True
        return traced.gate != "failed" if found.rule.gate else traced.direction != "higher"

    def _calls_alike(self) -> bool:
        """Or else a leak that both sides have would count against the quicker one."""
        baseline, *others = self._rounds.workloads[::COPIES]
        return not baseline.is_fresh or all(one.loops <= baseline.loops for one in others)

    def _add(self, readings: Sequence[Reading | None]) -> None:
        if all(readings):
            for own, one in zip(self._readings, filter(None, readings), strict=True):
                own.append(one)
