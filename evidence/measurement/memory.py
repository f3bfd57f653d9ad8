"""The memory of a comparison's sides. The rule that judges it is the auditor's.

A process tells its own with every sample. Python's calls have to be traced, which makes them slow,
so each side has one untimed turn, and more only if the two differ or there is a limit.
"""

from collections.abc import Sequence
from fractions import Fraction
from operator import methodcaller

import numpy as np

from evidence.ledger.write import numbers
from evidence.measurement.plan import Plan
from evidence.measurement.rounds import COPIES, Rounds
from evidence.measurement.workload import Measure, Workload
from evidence_verify.ops.timing import sizes

CLEAR = Fraction(1, 20)  # a change that is told unasked
FLOOR, RESIDENT_FLOOR = 16 << 10, 1 << 20  # bytes
MOST_VALUES = 24  # of each side, for a gate that fewer leave open
_FEWEST_GATED = 3  # so that a gate does not pass on one lean call
_ALLOCATION = 64  # bytes for each call; a harness counts them exactly
_TRACED_CALLS = 32  # in one turn, at most


def measure_of(workloads: Sequence[Workload]) -> Measure | None:
    """A harness's own figure is used if it gives one for both sides."""
    found = {one.memory for one in workloads}
    if None in found:
        return None
    return "resident" if "resident" in found else found.pop()


def rule(measure: Measure, plan: Plan, baseline: str, *, uncounted: bool) -> sizes.Rule:
    limit = plan.fail_if_larger
    floor = RESIDENT_FLOOR if measure == "resident" else FLOOR
    return sizes.Rule.model_construct(
        baseline=baseline,
        floor=_ALLOCATION if measure == "allocated" and limit is None else floor,
        precision=numbers.proportion(CLEAR if limit is None else min(CLEAR, limit), "precision"),
        gate=plan.share("fail_if_larger"),
        uncounted=uncounted,
    )


class Memory:
    """`rules` go by candidate."""

    def __init__(self, rounds: Rounds, measure: Measure, rules: Sequence[sizes.Rule]) -> None:
        self._rounds, self.measure, self._rules = rounds, measure, rules
        self._arms = rounds.workloads[::COPIES]
        asked = (one.extras().get("memory") if measure == "traced" else None for one in self._arms)
        self._traced = [[*one.samples] if one else [] for one in asked]

    def samples(self, side: int) -> list[float]:
        if self.measure == "traced":
            return self._traced[side]
        taken = self._rounds.samples[side]
        if self.measure == "allocated":
            return [one.allocated for one in taken if one.allocated is not None]
        return [one.usage.peak for one in taken if one.usage]

    def is_bound(self, side: int) -> bool:
        """Whether its figure is only that of the process which started it, and its own is less."""
        usages = (one.usage for one in self._rounds.samples[side])
        return self.measure == "resident" and any(one and one.is_hidden for one in usages)

    def compared(self, side: int) -> sizes.Sizes | None:
        before, after = self.samples(0), self.samples(side)
        if not (before and after):
            return None
        return sizes.Sizes(
            self._rules[side - 1], *(sizes.Range.of(np.sort(x)) for x in (before, after))
        )

    @property
    def wants_calls(self) -> bool:
        return self.measure == "traced" and any(map(self._is_open, range(1, len(self._arms))))

    def trace(self) -> None:
        """For as long as that may change the answer, and the work has calls to spare."""
        loops = min(_TRACED_CALLS, *(one.loops for one in self._arms))
        while self.wants_calls and all(one.spare_calls for one in self._arms):
            peaks = self._rounds.for_each(self._arms, methodcaller("peak", loops))
            for own, peak in zip(self._traced, peaks, strict=True):
                own.append(peak)

    def _is_open(self, side: int) -> bool:
        if (found := self.compared(side)) is None:
            return True
        if found.rule.gate and found.after.values < _FEWEST_GATED:
            return True
        if is_undecided(found):
            return found.after.values < MOST_VALUES
        is_unclear = found.differ_by(Fraction(*found.rule.precision)) and not found.are_apart
        return is_unclear and found.after.values < sizes.VALUES


def is_undecided(found: sizes.Sizes) -> bool:
    """Whether it has a gate that more samples could decide."""
    if found.rule.gate is None:
        return False
    return (
        found._replace(rule=found.rule.model_copy(update={"uncounted": False})).gate == "undecided"
    )
