"""The guards of one run. Sensors are read between samples, never during one."""

import time
from itertools import pairwise
from typing import Any

from evidence.ledger.batch import Batch
from evidence.measuring.plan import Plan
from evidence.system.sensors import Clock, Load, Reading
from evidence_verify.ops.entry import Entry

# The kernel counts CPU time in steps of 10 ms, so a shorter window would say little.
LOAD_SECONDS = 0.5
CLOCK_SECONDS = 0.05


class Watch:
    def __init__(self, name: str, load: Load | None, clock: Clock | None) -> None:
        self._prefix, self._load, self.clock = f"{name}/guard", load, clock
        self._loads: list[tuple[float, float]] = []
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

    def sees(self) -> str:
        sensors = {"load": self._load, "clock": self.clock}
        return ", ".join(f"{k} {'watched' if v else 'not observable'}" for k, v in sensors.items())

    def start(self) -> None:
        if self.clock:
            self.clock.read()  # throttling before the series is not held against it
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

    def stop(self) -> None:
        if self._load:
            time.sleep(max(0, self._started + LOAD_SECONDS - time.monotonic()))
            self._read_load()

    def conditions(self, batch: Batch, environment: Entry) -> list[Entry]:
        windows, readings = list(pairwise(self._loads)), self._readings
        seen = self.clock is not None and self.clock.sees_throttling
        series = {
            "foreign": ("s", [after[0] - before[0] for before, after in windows]),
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

    def _read_load(self) -> None:
        if self._load:
            self._loads.append(self._load.read())
        self._load_due = time.monotonic() + LOAD_SECONDS
