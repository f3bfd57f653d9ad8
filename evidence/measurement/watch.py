"""The guards of one run. Sensors are read between samples, never during one."""

import time
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import psutil

from evidence.ledger.write.batch import Batch
from evidence.measurement.plan import Plan, Share
from evidence.measurement.workload import Failure
from evidence.system.hosts import HOST
from evidence.system.sensors import Clock, Load, Reading
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import guards

# The kernel counts idle time in ticks, so a short window can be wrong by a tick on each core.
LOAD_SECONDS = 0.5
_TICK_SECONDS = HOST.tick
CLOCK_SECONDS = 0.05


class Watch:
    def __init__(
        self, name: str, load: Load | None, clock: Clock | None, max_load: Share = guards.LOAD
    ) -> None:
        self._max_load = float(max_load)
        self._prefix, self._load, self.clock = f"{name}/guard", load, clock
        self._loads: list[tuple[float, float]] = []
        self._withheld: list[float] = []
        self._readings: list[Reading] = []
        self._started = self._load_due = self._clock_due = 0.0

    def checks(self, plan: Plan) -> list[tuple[str, dict[str, Any]]]:
        """What the policy requires: a guard for everything that can be watched."""
        checks: list[tuple[str, dict[str, Any]]] = []
        load_limit, drift_limit = plan.share("max_load"), plan.share("max_drift")
        if self._load:
            names = {part: f"{self._prefix}/{part}" for part in ("foreign", "capacity")}
            checks.append(("quiet", {**names, "at_most": load_limit}))
        if self.clock:
            throttled = f"{self._prefix}/throttled" if self.clock.sees_throttling else None
            clock = f"{self._prefix}/clock"
            checks.append(
                ("steady", {"clock": clock, "throttled": throttled, "at_most": drift_limit})
            )
        return checks

    def start(self) -> None:
        if self.clock:
            self.clock.read()  # throttling before the series is not held against it
        self._loads, self._withheld, self._readings, self._clock_due = [], [], [], 0.0
        self._read_load()
        self._started = time.monotonic()

    def look(self, elapsed: float) -> None:
        """Call after each sample, when the clock is still as the work left it."""
        if self.clock and elapsed >= self._clock_due:
            self._clock_due = elapsed + CLOCK_SECONDS
            if (reading := self.clock.read()).hertz > 0:
                self._readings.append(reading)
        if time.monotonic() >= self._load_due:
            self._read_load()
        elif self._load:
            self._load.glance()

    def stop(self) -> None:
        """A short run is watched on, until its load is plainly within the limit or past it."""
        if self.clock and self._clock_due and not self._readings:
            raise Failure("the processor's clock rate could no longer be read, so it had no guard")
        while self._load:
            self._read_load()
            window = time.monotonic() - self._started
            if (
                window >= LOAD_SECONDS
                or abs(self._share() - self._max_load) * window > _TICK_SECONDS
            ):
                return
            time.sleep(min(5 * _TICK_SECONDS, LOAD_SECONDS - window))

    def overload(self) -> Fraction | None:
        """The foreign load so far, if it is past the limit."""
        return Fraction(share) if (share := self._share()) > self._max_load else None

    def disown_busy(self, processes: Sequence[psutil.Process]) -> None:
        if self._load:
            self._load.disown_busy(processes)

    def is_busy(self) -> bool:
        """Whether the load is past its limit, and comes from no process of ours."""
        return bool(self._load and self.overload() and not self._load.has_disowned)

    def load_may_ease(self, elapsed: float, budget: float) -> bool:
        """Whether the load would come within its limit, if all were quiet for the time left."""
        return self._share() * elapsed <= self._max_load * budget

    def conditions(self, batch: Batch, environment: Entry) -> list[Entry]:
        windows, readings = list(pairwise(self._loads)), self._readings
        seen = self.clock is not None and self.clock.sees_throttling
        withheld = [after - before for before, after in pairwise(self._withheld)]
        series = {
            "foreign": ("s", [after[0] - before[0] for before, after in windows]),
            f"foreign/{guards.QUOTA}": ("s", withheld if any(withheld) else []),
            "capacity": ("s", [after[1] - before[1] for before, after in windows]),
            "clock": ("Hz", [reading.hertz for reading in readings]),
            "throttled": ("", [float(reading.throttled) for reading in readings if seen]),
            "temperature": ("°C", [r.celsius for r in readings if r.celsius is not None]),
        }
        return [
            batch.series(
                f"{self._prefix}/{part}", values, unit=unit, source="measured", inputs=[environment]
            )
            for part, (unit, values) in series.items()
            if values
        ]

    def advice(self) -> str:
        """For a series whose clock drifted: how hot it was, and what to do."""
        assert self.clock
        heat = [reading.celsius for reading in self._readings if reading.celsius is not None]
        return f"{f' at {min(heat):g} to {max(heat):g} °C' if heat else ''}; {self.clock.remedy}"

    def _share(self) -> float:
        if len(self._loads) < 2:
            return 0.0
        foreign, capacity = (b - a for a, b in zip(self._loads[0], self._loads[-1], strict=True))
        return max(foreign / capacity, 0.0)

    def _read_load(self) -> None:
        if self._load:
            self._loads.append(self._load.read())
            self._withheld.append(self._load.withheld)
        self._load_due = time.monotonic() + LOAD_SECONDS
