"""A simulated machine, so that tests of timing are exact and quick."""

import random

import pytest

from evidence.measurement import schedule, watch
from evidence.measurement.rounds import Rounds
from evidence.system import sensors
from evidence.system.hosts import linux


class Rig:
    """A clock that moves only with the work. `distort` gives a factor for each call's time."""

    def __init__(self):
        self.now, self.slot, self.round, self.order, self.copy = 0.0, None, 0, [], None
        self.random = random.Random(1)
        self.distort = lambda: 1.0

    def timer(self):
        return self.now

    def work(self, seconds):
        def function():
            self.now += seconds * self.distort()
            if self.slot is not None:
                self.slot += 1

        return function

    def shuffle(self, order):
        self.random.shuffle(order)
        if self.copy is not None:
            self.slot, self.order = 0, order

    def following(self, take_round):
        def followed(rounds, copy, *rest):
            self.copy, self.round = copy, self.round + 1
            try:
                return take_round(rounds, copy, *rest)
            finally:
                self.copy = self.slot = None

        return followed

    @property
    def arm(self):
        """Which is running: 0 and 1 are the baseline's copies. None while warming up."""
        is_timed = self.slot in range(len(self.order))
        return 2 * self.order[self.slot] + self.copy if is_timed else None

    def compare(self, ledger, ratio, name="x", **options):
        self.slot, self.round = None, 0
        first, second = self.work(2**-7), self.work(2**-7 * ratio)
        return ledger.compare(name, first, second, timer=self.timer, **options)

    def measure(self, ledger, name="x", **options):
        self.slot, self.round = None, 0
        return ledger.measure(name, self.work(2**-7), timer=self.timer, **options)


class Neighbour(sensors.Load):
    """A load sensor that sees others take a share of the machine."""

    def __init__(self, share):
        self.share, self.capacity = share, 0.0

    def read(self):
        self.capacity += 1
        return self.share * self.capacity, self.capacity


@pytest.fixture
def blind(monkeypatch, tmp_path):
    """No sensors, and no wait for them."""
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: None)
    monkeypatch.setattr(linux, "SYS", tmp_path / "sys")
    monkeypatch.setattr(watch, "LOAD_SECONDS", 0)


@pytest.fixture
def rig(blind, monkeypatch):
    made = Rig()
    monkeypatch.setattr(schedule, "shuffle", made.shuffle)
    monkeypatch.setattr(Rounds, "_round", made.following(Rounds._round))
    monkeypatch.setattr("evidence.measurement.worker.calls.resolution", lambda timer: 0.0)
    return made


@pytest.fixture
def neighbour(monkeypatch, blind):
    def move_in(share):
        monkeypatch.setattr(sensors, "foreign_load", lambda *_: Neighbour(share))

    return move_in


@pytest.fixture
def sysfs(blind):
    """Writes what Linux would show for every usable core."""

    def show(gigahertz, throttles=0, celsius=60):
        files = {"class/hwmon/h/name": "coretemp", "class/hwmon/h/temp1_input": celsius * 1000}
        for core in sensors.usable_cores():
            cpu = f"devices/system/cpu/cpu{core}"
            files[f"{cpu}/cpufreq/scaling_cur_freq"] = round(gigahertz * 1e6)
            files[f"{cpu}/thermal_throttle/core_throttle_count"] = throttles
        for name, content in files.items():
            (linux.SYS / name).parent.mkdir(parents=True, exist_ok=True)
            (linux.SYS / name).write_text(f"{content}\n")

    show(3.0)
    return show
