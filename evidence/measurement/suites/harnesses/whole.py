"""The driver of any harness whose results an importer reads. A launch runs all its benchmarks."""

import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evidence.importers import harnesses
from evidence.importers.harnesses import Report
from evidence.measurement.rounds import COPIES
from evidence.measurement.schedule import shuffle
from evidence.measurement.suites.benchmarks import Benchmark, Collected, Test
from evidence.measurement.suites.driver import Driver, Site
from evidence.measurement.suites.endings import TIMED, Ended, Ending, by_side
from evidence.measurement.suites.harnesses import reports
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.harnesses.reports import Reported, Reporting
from evidence.measurement.workload import Sample, Trial
from evidence.system.hosts import HOST
from evidence.text.names import distinct
from evidence_verify.format.errors import InputError

_PATIENCE = 10  # times the first launch, after which another one hangs
_SUFFIXES = {".json", ".jsonl", ".csv", ".xml", ".txt", ".log", ".out", ".gz"}
_NOT_SEARCHED = {".git", "node_modules", "__pycache__", ".fingerprint"}


class _Launch:
    """The latest in one checkout."""

    def __init__(self, place: Place) -> None:
        self.place, self.began, self.process = place, 0.0, Sample(1.0)
        self.reports: dict[str, Report] = {}
        self.failure: Ending | None = None  # of the whole

    def run(self, timeout: float, *, polled: bool = False) -> None:
        place, self.began, self.reports = self.place, time.perf_counter(), {}
        before, pipe = {*self._files()}, place.folder / "results.json"
        try:
            # Google Benchmark takes its options from these too.
            # In a plain file, each program of the command would write over the one before.
            with HOST.gathering(pipe, heard := bytearray()) as name:
                job = place.job(BENCHMARK_OUT=name, BENCHMARK_OUT_FORMAT="json")
                self.process = place.launch(job, timeout, polled=polled)
        except Ended as ended:
            self.failure = ended.ending
            return
        self.failure = place.failure() if place.code else None
        written = sorted(file for file, _ in {*self._files()} - before)
        try:
            self.reports = self._read([*_documents(bytes(heard), pipe), *written])
            self.reports = self._printed() | self.reports
            self.reports = self.reports or self._read([place.errors])
        except InputError as error:
            why = "its results cannot be read"
            self.failure = self.failure or Ending("failing", why, f"{why}: {error}")

    def ending_of(self, name: str) -> Ending:
        """A harness that fails takes all with it, unless it says which benchmarks are to blame."""
        report = self.reports.get(name)
        if report and report.has_failed:
            return Ending("failing", "it reported a failure", self.place.shown())
        if self.failure and not (report and any(x.has_failed for x in self.reports.values())):
            return self.failure
        if report is None:
            return Ending("failing", "it is not in the results of every launch")
        if report.is_skipped:
            return Ending("skipped")
        return TIMED if report.seconds or report.figure is not None else reports.NO_TIME

    def _printed(self) -> dict[str, Report]:
        """One program of the command may print its results, while another writes its own."""
        try:
            return harnesses.reports_in(self.place.output)
        except InputError:
            if not self.reports:
                raise
            return {}

    def _read(self, files: Sequence[Path]) -> dict[str, Report]:
        """A name in two files of one kind is two benchmarks. In another kind, it is a repeat.

        What it wrote is taken away, since some harnesses add to a file, or refuse to run.
        """
        kinds: dict[str, str] = {}
        found: list[tuple[str, Report]] = []
        for file, own in {file: harnesses.reports_in(file) for file in files}.items():
            found += (x for x in own.items() if kinds.setdefault(x[0], file.suffix) == file.suffix)
            if own and file.is_relative_to(self.place.checkout.tree):
                file.unlink()
        return dict(zip(distinct(x[0] for x in found), (x[1] for x in found), strict=True))

    def _files(self) -> Iterator[tuple[Path, tuple[int, int]]]:
        """That could hold results, each with what tells whether it has been written to."""
        checkout, command = self.place.checkout, self.place.recipe.command
        named = (part for word in command.split() for part in word.strip("'\"<>").split("="))
        files = [checkout.folder / os.path.expanduser(one.strip("'\"")) for one in named]
        for folder, folders, names in os.walk(checkout.tree):
            folders[:] = [one for one in folders if one not in _NOT_SEARCHED]
            files += (Path(folder, one) for one in names if os.path.splitext(one)[1] in _SUFFIXES)
        for file in files:
            with suppress(OSError):
                if file.is_file():
                    yield file, (file.stat().st_mtime_ns, file.stat().st_size)


def _documents(heard: bytes, file: Path) -> Iterator[Path]:
    """A file beside that one for each document of JSON."""
    for number, document in enumerate(filter(None, re.split(rb"(?<=\n})\r?\n", heard))):
        (own := file.with_stem(f"results-{number}")).write_bytes(document)
        yield own


class _Heard(Reporting):
    """Its turn has been run by the time that it is asked for, with those of all the others."""

    def __init__(self, launch: _Launch, name: str, facts: Mapping[str, object]) -> None:
        super().__init__(launch.place, "the harness", facts)
        self._launch, self._name = launch, name

    def hear(self, *, counts: bool) -> Ending:
        self.ran_at, self.turns_left = self._launch.began, int(counts)
        if (ending := self._launch.ending_of(self._name)) == TIMED:
            report = self._launch.reports[self._name]
            self.figure = report.figure or 0.0
            if report.caveats:
                self._facts["caveats"] = [*report.caveats]
        return ending

    def trial(self) -> Trial:
        report = self._launch.reports[self._name]
        assert report.seconds
        sample = reports.sample_of(report.seconds, self._launch.process)
        return Trial(self.with_memory(sample, report.allocated), None)

    def sample(self) -> Sample:
        self.turns_left = 0
        return self.trial().sample


class Whole(Driver):
    member_type = Reported

    def __init__(self, site: Site, places: Sequence[Place]) -> None:
        super().__init__(site)
        self._launches = [*map(_Launch, places)]
        self._timeout, self._is_first = math.inf, True

    def collect(self) -> list[Collected]:
        """Nothing tells how long the first launch should take, unless the user has."""
        request, firsts = self.site.request, self._launches[::COPIES]
        if request.has_own_timeout:
            self._timeout = request.timeout
        for number, launch in enumerate(self._launches):
            launch.place.deadline = self.deadline
            if number % COPIES and not self._launches[number - 1].reports:
                continue
            with launch.place.noting():
                launch.run(self._timeout)
            if not (number or request.has_own_timeout):
                self._timeout = request.timeout + _PATIENCE * launch.process.wall
        return [_collected(launch, firsts) for launch in firsts]

    def refuse_neither(self, base: Collected, head: Collected) -> None:
        place = self._launches[-COPIES].place
        remedy = "" if head.uncollected else harnesses.how_to_report(place.text())
        raise reports.refusal(head, f"it printed and wrote no results that can be read: {remedy}")

    def workload(self, benchmark: Benchmark, place: int, facts: Mapping[str, object]) -> _Heard:
        arm = _Heard(self._launches[place], benchmark.name, facts)
        # Load hides no lost thread where there is only one, so its figures can stand as they are.
        is_alone = all(one.process.alone for one in self._launches)
        arm.timer_is_wall = not is_alone or self.site.plan.clock != "own"
        if place == COPIES:
            arm.doubt = self._doubt
        return arm

    def begin_sweep(self, due: Sequence[Benchmark]) -> None:
        polled = any(arm.is_polled for one in due for arm in _arms(one).values())
        self._is_first, copies, sides = False, [*range(COPIES)], [0, COPIES]
        shuffle(copies)
        for copy in copies:
            shuffle(sides)
            for side in sides:
                self._launches[side + copy].run(self._timeout, polled=polled)

    def run(
        self, benchmark: Benchmark, later: Sequence[Benchmark], measure: Callable[[], None]
    ) -> dict[int, Ending]:
        """The first launches came before the rule was recorded, so they are only the trials."""
        endings = {k: arm.hear(counts=not self._is_first) for k, arm in _arms(benchmark).items()}
        if all(ending == TIMED for ending in endings.values()):
            measure()
        return by_side(endings)

    @cached_property
    def _doubt(self) -> str:
        return reports.doubt_of(self.site, [one.place for one in self._launches[::COPIES]])


def _arms(benchmark: Benchmark) -> dict[int, _Heard]:
    return {place: arm for place, arm in benchmark.workloads.items() if isinstance(arm, _Heard)}


def _collected(launch: _Launch, others: Sequence[_Launch]) -> Collected:
    """A failure is told with each benchmark that has a report, and else stands for what is lost."""
    tests = {name: Test(unit=one.unit, work=one.work) for name, one in launch.reports.items()}
    has_all = tests and all(one.reports.keys() <= tests.keys() for one in others)
    return Collected(tests, {"": launch.failure} if launch.failure and not has_all else {})
