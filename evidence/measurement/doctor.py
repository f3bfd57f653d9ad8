"""`evidence doctor`: what this machine can observe, how noisy it is, and what to change."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median, quantiles

import psutil

from evidence.ledger.read.subjects import machine_name
from evidence.ledger.write import environment
from evidence.measurement.worker.thread_time import ThreadTime
from evidence.system import sensors
from evidence.text.amounts import enough_percent
from evidence.text.answers import Answer
from evidence.text.display import quantity
from evidence.text.table import Table
from evidence_verify.format.text import percent
from evidence_verify.ops.timing import guards

SECONDS = 3.0
_NOISY, _STOLEN, _HOT, _LATE = 0.05, 0.02, 85, 0.002
_NAP_SECONDS, _TURN_SECONDS = 0.002, 0.01
_LEAST_SAMPLES = 5
_BUSY = 0.05  # of a core, for a program to be named


@dataclass(frozen=True, kw_only=True)
class Checkup(Answer):
    """None is what cannot be observed. Shares go from 0 to 1."""

    machine: str
    load: float | None  # the share of the cores that other programs used
    steal: float | None  # and that a hypervisor withheld
    clock: float | None  # in Hz
    temperature: float | None  # in °C
    own_time: bool
    noise: float  # of a fixed loop's wall time: from its 10th to its 90th percentile, by its median
    own_noise: float | None
    wake_up: float  # how many seconds late the 95th percentile of short sleeps ended
    advice: tuple[str, ...]

    @property
    def answer(self) -> str:
        return self.advice[0] if self.advice else "Nothing needs changing."

    def details(self) -> list[str]:
        readings = {**self.readings(), "noise": self.noise_words()}
        table = Table(("machine", self.machine), [*readings.items()])
        return [*self.advice[1:], *self.blind_spots(), *table.lines()]

    def blind_spots(self) -> Iterator[str]:
        """They hold for every result from this machine, so a result tells them only if asked."""
        if self.load is None:
            yield "No result from here is checked for load, since that cannot be observed."
        if self.clock is None:
            yield "No result from here is checked for throttling, since its clock is hidden."

    def readings(self) -> dict[str, str]:
        found = {
            "load": self.load is not None and f"{percent(self.load)} by other programs",
            "hypervisor steal": self.steal is not None and percent(self.steal),
            "clock": self.clock and quantity(self.clock, "Hz"),
            "temperature": self.temperature is not None and f"{self.temperature:g} °C",
            "own time": self.own_time and "observable",
        }
        return {what: str(reading or "not observable") for what, reading in found.items()}

    def noise_words(self) -> str:
        own = "" if self.own_noise is None else f" ({percent(self.own_noise)} in own time)"
        return (
            f"a fixed loop varies by {percent(self.noise)}{own}, and a sleep ends up to "
            f"{quantity(float(f'{self.wake_up:.2g}'), 's')} late"
        )


def examine(
    seconds: float = SECONDS,
    cores: Sequence[int] | None = None,
    backends: Sequence[int | str] = (),
) -> Checkup:
    """For half of the time it watches, and for half it works. `backends` are not foreign."""
    cores = cores or sensors.usable_cores()
    sensor, clock = sensors.foreign_load(cores, backends), sensors.cpu_clock(cores)
    programs = _programs(backends) if sensor else {}
    before, stolen, start = (
        sensor and sensor.read(),
        sensors.stolen_seconds(cores),
        time.monotonic(),
    )
    wake_up = quantiles(_naps(seconds / 2), n=20, method="inclusive")[-1]
    load, watched = None, time.monotonic() - start
    if sensor and before:
        foreign, capacity = (b - a for a, b in zip(before, sensor.read(), strict=True))
        load = min(max(foreign / capacity, 0.0), 1.0)
    used = {p: (sensors.cpu_seconds(p.pid) - then) / watched for p, then in programs.items()}
    busy = [p.info["name"] for p in sorted(used, key=lambda p: -used[p]) if used[p] > _BUSY]

    wall, own = _turns(seconds / 2)
    capacity = (time.monotonic() - start) * len(cores)
    steal = stolen and ((sensors.stolen_seconds(cores) or stolen) - stolen) / capacity
    noise, temperature = _spread(wall), sensors.cpu_temperature()
    advice = [
        *_load_advice(load, steal, busy),
        *_machine_advice(cores, temperature),
        *_noise_advice(noise, wake_up, bool(own)),
    ]
    return Checkup(
        machine=machine_name(environment.machine()),
        load=load,
        steal=steal,
        clock=clock.read().hertz if clock else None,
        temperature=temperature,
        own_time=bool(own),
        noise=noise,
        own_noise=_spread(own) if own else None,
        wake_up=wake_up,
        advice=tuple(advice),
    )


def _programs(backends: Sequence[int | str]) -> dict[psutil.Process, float]:
    others = (p for p in psutil.process_iter(["pid", "name"]) if p.pid != os.getpid())
    return {p: sensors.cpu_seconds(p.pid) for p in others if not {*p.info.values()} & {*backends}}


def _naps(seconds: float) -> list[float]:
    late, end = list[float](), time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(late) < _LEAST_SAMPLES:
        time.sleep(_NAP_SECONDS)
        late.append(max(0.0, time.perf_counter() - start - _NAP_SECONDS))
    return late


def _turns(seconds: float) -> tuple[list[float], list[float]]:
    """The wall times and own times of a loop that is long enough to be preempted."""

    def turn(steps: int) -> tuple[float, float | None]:
        before, start = clocks.read().own, time.perf_counter()
        sum(range(steps))
        wall, after = time.perf_counter() - start, clocks.read().own
        return wall, None if before is None or after is None else after - before

    clocks, trial, turns = ThreadTime(), 20_000, list[tuple[float, float | None]]()
    steps = int(trial * _TURN_SECONDS / min(turn(trial)[0] for _ in range(_LEAST_SAMPLES)))
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(turns) < _LEAST_SAMPLES:
        turns.append(turn(steps))
    return [wall for wall, _ in turns], [own for _, own in turns if own is not None]


def _spread(times: Sequence[float]) -> float:
    low, *_, high = quantiles(times, n=10, method="inclusive")
    return (high - low) / median(times)


def _load_advice(load: float | None, steal: float | None, busy: list[str]) -> Iterator[str]:
    if load is None:
        yield "Load cannot be observed here, so make sure yourself that nothing else runs."
    elif load > guards.LOAD:
        most = f", most of all {', '.join([*dict.fromkeys(busy)][:3])}" if busy else ""
        yield (
            f"Other programs use {percent(load)} of the CPU{most}. By default, over "
            f"{percent(guards.LOAD)} refuses a time. Stop them, pin to idle cores, or raise the "
            f"limit on load to {enough_percent(min(1, load * 1.25))}, which is shown as loosened."
        )
    if steal and steal > _STOLEN:
        yield (
            f"The hypervisor withholds {percent(steal)} of the CPU, which counts as load. "
            "Use an instance with dedicated cores."
        )


def _machine_advice(cores: Sequence[int], temperature: float | None) -> Iterator[str]:
    if scaling := sensors.governors(cores) - {"performance"}:
        yield (
            f"The clock follows the {min(scaling)} governor. Unless production does too, fix it: "
            "cpupower frequency-set -g performance"
        )
    if temperature and temperature >= _HOT:
        yield f"The CPU is at {temperature:g} °C, and may throttle. Let it cool."
    if (quota := sensors.cpu_quota()) and quota < len(cores):
        yield (
            f"This container may use {quota:g} of its {len(cores)} cores, and is paused when it "
            "has. Raise its CPU limit, or use fewer threads."
        )


def _noise_advice(noise: float, wake_up: float, has_own_time: bool) -> Iterator[str]:
    if noise > _NOISY:
        way = "pairs its runs and leaves out waits for a core" if has_own_time else "pairs its runs"
        yield (
            "Single times will scatter. Take more samples, and for a small difference use "
            f"`evidence compare`, which {way}."
        )
    if wake_up > _LATE:
        yield "A client may not keep a short period. Give it a core of its own (client.cores)."
