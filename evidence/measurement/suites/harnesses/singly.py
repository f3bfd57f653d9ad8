"""The driver of a harness that can list its benchmarks, and run one of them for a short time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from evidence.importers.harnesses import Report
from evidence.measurement import schedule as scheduling
from evidence.measurement.launcher_client import Launch
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.rounds import COPIES
from evidence.measurement.schedule import Schedule
from evidence.measurement.sources import Sources
from evidence.measurement.suites import placement
from evidence.measurement.suites.benchmarks import Benchmark, Collected, Test
from evidence.measurement.suites.driver import Driver, Site
from evidence.measurement.suites.endings import TIMED, Ended, Ending, by_side
from evidence.measurement.suites.harnesses import reports
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.harnesses.reports import Reported, Reporting
from evidence.measurement.workload import Dose, Sample, Trial, Workload

_MOST_CALLS, _GROWTH = 10**9, 1000
_SLOW_SECONDS = 0.25  # a first call that takes longer is taken at its word
_SHORT_SECONDS, _OVERHEADS = 0.03, 5  # a launch is timed for this long, and for so many starts
_FEWEST_SHORT = 4  # rounds, to tell by
_DIFFERENT = 0.025
_UNTIMED = 3  # times their timed part, that the calls of a launch may take in all
_SAMPLED_SECONDS = 0.6  # at least, for a profiler that looks a hundred times a second
_ONE_THREAD = "because of the load, it ran on one thread, with its garbage collector's work"


class Harness(ABC):
    """A test's `order` may say that it is `counted`, in `loops`, or has its `own_clock`."""

    tool: str
    none_found: str  # what to check
    tells_cpu = False  # so that its launches can share a core
    can_profile = False

    @abstractmethod
    def listed(self, place: Place, timeout: float) -> Collected:
        """It may raise Ended."""

    @abstractmethod
    def job(self, place: Place, test: Test, loops: int, seconds: float) -> Launch:
        """That makes this many calls, or else calls it for this long."""

    @abstractmethod
    def report(self, place: Place, test: Test) -> Report | None:
        """Of the launch that has just ended."""

    def doubt(self, base: Footprint, candidate: Footprint) -> str:
        """Whether each side has run its own revision, by what only this harness can tell."""
        return ""

    def is_serial(self, place: Place, job: Launch, test: Test, timeout: float) -> bool:
        """Whether all threads of this job but one are its runtime's, and it can do without them."""
        return False

    def on_one_thread(self, job: Launch) -> Launch:
        raise NotImplementedError

    def profile(
        self, place: Place, job: Launch, calls: int, timeout: float
    ) -> list[dict[str, Any]]:
        """Launch this job of so many calls under the harness's own profiler."""
        raise NotImplementedError


class Launched(Reporting):
    seconds = 0.001  # of its next launch, if the calls cannot be counted
    has_one_thread = False  # by our doing
    overhead = 0.0  # the CPU time of a launch, beside its calls
    first = 0.0  # the seconds of its first call

    def __init__(
        self,
        place: Place,
        harness: Harness,
        test: Test,
        facts: Mapping[str, object],
        timeout: float,
    ) -> None:
        super().__init__(place, harness.tool, facts)
        self._harness, self._test, self._timeout = harness, test, timeout
        self.is_counted = bool(test.order.get("counted"))
        self.timer_is_wall = not test.order.get("own_clock")
        self.may_overlap, self.can_profile = harness.tells_cpu, harness.can_profile
        self._tried: Sample | None = None

    def trial(self) -> Trial:
        self._tried = self._tried or self.launch()
        return Trial(self._tried, None)

    def sample(self) -> Sample:
        self.turns_left = 0
        return self.launch()

    def sample_with(self, others: Sequence[Workload]) -> list[Sample]:
        """A new thread is on the core of this one, and so is what it launches."""
        with ThreadPoolExecutor() as threads:
            theirs = [threads.submit(one.sample) for one in others]
            try:
                return [self.sample(), *(one.result() for one in theirs)]
            except KeyboardInterrupt:
                for one in others:
                    one.abandon()
                raise

    def profile(self, dose: Dose) -> list[dict[str, Any]]:
        calls = max(math.ceil(max(dose.seconds, _SAMPLED_SECONDS) / dose.each), dose.least)
        job = self._harness.job(self.place, self._test, min(calls, _MOST_CALLS), self.seconds)
        return self._harness.profile(self.place, job, min(calls, _MOST_CALLS), self._timeout)

    def sources(self) -> Sources:
        return Sources(self.place.checkout.tree, self.place.checkout.layout.files)

    def is_serial(self) -> bool:
        return self._harness.is_serial(self.place, self._job(), self._test, self._timeout)

    def keep_to_one_thread(self) -> None:
        self.has_one_thread = self.may_overlap = True
        self._tried = None

    def renew(self) -> None:
        """Its program, unless that belongs to somebody else."""
        program = Path(self._job().program).resolve()
        homes = (self.place.checkout.tree, self.place.folder)
        if any(program.is_relative_to(home.resolve()) for home in homes):
            placement.renew([program])

    def open(self) -> None:
        """Its first launch, of one call."""
        sample, process = self._launched(polled=False)
        self.first = sample.on("own")
        if self.is_counted:
            self.overhead = max(process.on("cpu") - sample.on("cpu"), 0)
        else:
            self._tried = sample

    def probe(self) -> tuple[float, float]:
        """Launch it. Returns the seconds that it gives for a call, and that its calls are worth.

        A wait for a core must not pass for work, and what the harness does not time is not free.
        """
        sample, process = self._launched(polled=True)
        timed, worked = sample.on("own") * sample.calls, process.on("cpu") - self.overhead
        if process.own is not None:
            timed = min(timed, worked + process.asleep)
        return sample.on("own"), max(timed, (worked - self.overhead) / _UNTIMED)

    def launch(self) -> Sample:
        return self._launched(polled=self.is_polled or self.has_one_thread)[0]

    def _launched(self, *, polled: bool) -> tuple[Sample, Sample]:
        """Its sample, and that of its whole process."""
        try:
            process = self.place.launch(self._job(), self._timeout, polled=polled)
        except Ended as ended:
            self.ending = ended.ending
            raise
        if self.has_one_thread:
            own = process.on("cpu") + process.asleep
            process = process._replace(own=own, alone=True, slept=bool(process.asleep))
        return self._sample(process), process

    def abandon(self) -> None:
        self.place.abandon()

    def _job(self) -> Launch:
        job = self._harness.job(self.place, self._test, self.loops, self.seconds)
        return self._harness.on_one_thread(job) if self.has_one_thread else job

    def _sample(self, process: Sample) -> Sample:
        report = self._harness.report(self.place, self._test)
        if self.place.code or (report and report.has_failed):
            self.ending = self.place.failure()
        elif report and report.is_skipped:
            self.ending = Ending("skipped")
        elif report and report.seconds:
            calls = self.loops if self.is_counted else 1
            sample = reports.sample_of(report.seconds, process, report.cpu, calls)
            return self.with_memory(sample, report.allocated)
        else:
            self.ending = reports.NO_TIME
        raise Ended(self.ending)


class _Launches(Reported):
    """The first launches are long, to meet a garbage collector and other costs that come late.

    Later ones are short, as long as they tell the same story. Both sides make the same calls.
    """

    def begin(self) -> None:
        self._arms = [one for one in self._workloads if isinstance(one, Launched)]
        self._long = self._plan.first_look / COPIES
        overhead = max(one.overhead for one in self._arms)
        self._short = min(max(_SHORT_SECONDS, _OVERHEADS * overhead), self._long)
        self._cost = self._calibrated([one for one in self._arms[::COPIES] if one.is_counted])
        self._are_long: list[bool] = []  # by round
        self._size(self._short)
        super().begin()

    def _restart(self, schedule: Schedule) -> None:
        """Under load, a runtime's threads blur every clock. One thread has its own time."""
        if schedule.polling == "now" and self._are_serial():
            for one in self._arms:
                one.keep_to_one_thread()
            trials = [one.trial().sample for one in self._arms[::COPIES]]
            chosen = scheduling.choose(self._arms, trials, self._plan)
            schedule = replace(chosen, warnings=(_ONE_THREAD,))
        super()._restart(schedule)

    def _are_serial(self) -> bool:
        self._size(self._short)
        return all(one.is_serial() for one in self._arms[::COPIES])

    def _calibrated(self, arms: Sequence[Launched]) -> float:
        """What a call costs on the slower side. Each has had a launch of one call."""
        loops, each = 1, max((one.first for one in arms), default=math.inf)
        if each >= _SLOW_SECONDS:
            return each
        while loops < _MOST_CALLS:
            wanted = max(math.ceil(self._short / each), 2 * loops)
            loops = min(wanted, _GROWTH * loops, _MOST_CALLS)
            for one in arms:
                one.loops = loops
            each, worth = map(max, zip(*(one.probe() for one in arms), strict=True))
            if worth >= self._short / 2:
                return float(worth / loops)
        return self._short / loops

    def _size(self, seconds: float) -> None:
        for one in self._arms:
            one.seconds, one.loops = seconds, min(max(round(seconds / self._cost), 1), _MOST_CALLS)

    def _span(self) -> float:
        del self._are_long[self.rounds.count :]  # they may have begun again
        is_long = self.rounds.count < COPIES or self._lengths_differ()
        self._are_long += [is_long] * COPIES
        self._size(seconds := self._long if is_long else self._short)
        return seconds

    def _lengths_differ(self) -> bool:
        if self._are_long.count(False) < _FEWEST_SHORT:
            return False
        schedule = self.rounds.schedule
        clock = "cpu" if schedule.polling == "now" else schedule.clock
        ratios = self.rounds.times(1, clock) / self.rounds.times(0, clock)
        long, short = (ratios[[one == kind for one in self._are_long]] for kind in (True, False))
        return bool(abs(long.mean() / short.mean() - 1) > _DIFFERENT)


class Singly(Driver):
    member_type = _Launches

    def __init__(self, site: Site, places: Sequence[Place], harness: Harness) -> None:
        super().__init__(site)
        self._places, self._harness = places, harness
        self._is_first = True

    def collect(self) -> list[Collected]:
        for place in self._places:
            place.deadline = self.deadline
        return [*map(self._listed, self._places[::COPIES])]

    def refuse_neither(self, base: Collected, head: Collected) -> None:
        raise reports.refusal(head, f"{self._harness.tool} lists none: {self._harness.none_found}")

    def workload(self, benchmark: Benchmark, place: int, facts: Mapping[str, object]) -> Launched:
        test = benchmark.tests[place // COPIES]
        assert test
        arm = Launched(self._places[place], self._harness, test, facts, self.site.request.timeout)
        if place == COPIES:
            arm.doubt = self._doubt
        return arm

    def begin_sweep(self, due: Sequence[Benchmark]) -> None:
        self._is_first = False

    def run(
        self, benchmark: Benchmark, later: Sequence[Benchmark], measure: Callable[[], None]
    ) -> dict[int, Ending]:
        arms = {k: arm for k, arm in benchmark.workloads.items() if isinstance(arm, Launched)}
        for place, arm in arms.items():
            arm.turns_left = 1
            arm.renew()
            if self._is_first and place % COPIES == 0:
                with suppress(Ended):
                    arm.open()
        if not any(arm.ending for arm in arms.values()):
            with suppress(Ended):
                measure()
        return by_side({place: arm.ending or TIMED for place, arm in arms.items()})

    def _listed(self, place: Place) -> Collected:
        with place.noting():
            try:
                return self._harness.listed(place, self.site.request.timeout)
            except Ended as ended:
                return Collected(uncollected={"": ended.ending})

    @cached_property
    def _doubt(self) -> str:
        base, candidate = firsts = self._places[::COPIES]
        assert base.footprint and candidate.footprint
        general = reports.doubt_of(self.site, firsts)
        return general or self._harness.doubt(base.footprint, candidate.footprint)
