"""A benchmark whose figure is no time. One that is in bytes is held to the limit on memory."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import memory
from evidence.measurement.plan import Plan
from evidence.measurement.rounds import COPIES
from evidence.measurement.workload import Workload
from evidence.runs import shift
from evidence.runs.inference import SIZED
from evidence.runs.record import Record
from evidence_verify.format import units
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import sizes

_OF_A_PROCESS = ".peakmem_"  # in the names of ASV's benchmarks that give its peak


class Figure:
    sized: Sequence[Entry] = ()  # afterwards, the candidate's series, if it is gated

    def __init__(
        self, name: str, unit: str, arms: Sequence[Workload], plan: Plan, *, within: str
    ) -> None:
        self._name, self._unit, self._arms, self._within = name, unit, arms, within
        self.values: list[list[float]] = [[] for _ in shift.SIDES]
        self._factor, baseline = Fraction(1), f"{name}/{shift.SIDES[0]}"
        self._rule = sizes.Rule(
            baseline=baseline, floor=0, precision=[0, 1], gate=None, uncounted=False
        )
        if plan.fail_if_larger is not None and units.convertible(unit, "B"):
            self._unit, self._factor = "B", units.factor(unit, "B")
            is_resident = _OF_A_PROCESS in name
            self._rule = memory.rule(
                "resident" if is_resident else "traced", plan, baseline, uncounted=False
            )

    @property
    def is_complete(self) -> bool:
        if (count := len(self.values[-1])) < sizes.VALUES:
            return False
        found = sizes.Sizes(self._rule, *(sizes.Range.of(np.sort(one)) for one in self.values))
        return count >= memory.MOST_VALUES or not memory.is_undecided(found)

    def take(self) -> None:
        """From each arm's latest process."""
        for place, arm in enumerate(self._arms):
            self.values[place // COPIES].append(arm.figure * float(self._factor))

    def finish(self, session: Session) -> Batch:
        """It is for the suite to commit."""
        batch, medians, ruled = Batch(), [], list[Entry]()
        rule = self._rule.model_dump() | {"uncounted": any(arm.doubt for arm in self._arms)}
        for side, values, arm in zip(shift.SIDES, self.values, self._arms[::COPIES], strict=True):
            name, how = f"{self._name}/{side}", arm.method()
            environment = session.environment(batch, None, how["revision"])
            inputs = [environment, batch.facts("method", how, source="measured"), *ruled]
            series = batch.series(name, values, unit=self._unit, source="measured", inputs=inputs)
            claims = {op: batch.attempt(f"{name}/{op}", op, [series]) for op in shift.STATISTICS}
            medians.append(claims["median"].inputs[0])
            ruled = ruled or [batch.facts(sizes.ROLE, rule, source="declared"), series]
        batch.attempt(f"{self._name}/ratio", "ratio", medians[::-1])
        for op in SIZED if self._rule.gate else SIZED[:1]:
            batch.attempt(f"{self._name}/{op}", op, [series])
        self.sized = [series] if self._rule.gate else []
        parts = (*shift.PARTS, *(SIZED[1:] if self._rule.gate else ()))
        batch.run(Record("comparison", self._name, parts, within=self._within))
        return batch
