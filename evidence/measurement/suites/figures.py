"""A benchmark whose figure is no time, such as a size. It is compared, and not gated."""

from collections.abc import Sequence

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement.rounds import COPIES
from evidence.measurement.workload import Workload
from evidence.runs import shift
from evidence.runs.record import Record


class Figure:
    def __init__(self, name: str, unit: str, arms: Sequence[Workload], *, within: str) -> None:
        self._name, self._unit, self._arms, self._within = name, unit, arms, within
        self.values: list[list[float]] = [[] for _ in shift.SIDES]

    @property
    def is_complete(self) -> bool:
        return len(self.values[-1]) >= shift.VALUES

    def take(self) -> None:
        """From each arm's latest process."""
        for place, arm in enumerate(self._arms):
            self.values[place // COPIES].append(arm.figure)

    def finish(self, session: Session) -> Batch:
        """It is for the suite to commit."""
        batch, medians = Batch(), []
        for side, values, arm in zip(shift.SIDES, self.values, self._arms[::COPIES], strict=True):
            name, how = f"{self._name}/{side}", arm.method()
            environment = session.environment(batch, None, how["revision"])
            inputs = [environment, batch.facts("method", how, source="measured")]
            series = batch.series(name, values, unit=self._unit, source="measured", inputs=inputs)
            claims = {op: batch.attempt(f"{name}/{op}", op, [series]) for op in shift.STATISTICS}
            medians.append(claims["median"].inputs[0])
        batch.attempt(f"{self._name}/ratio", "ratio", medians[::-1])
        batch.run(Record("comparison", self._name, shift.PARTS, within=self._within))
        return batch
