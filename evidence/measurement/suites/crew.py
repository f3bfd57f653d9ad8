"""The driver of a suite in Python: fresh workers for every sweep, which time it by our own loop."""

import secrets
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from evidence.measurement.revisions import footprints, proof
from evidence.measurement.revisions.checkouts import Checkout
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.rounds import COPIES
from evidence.measurement.suites import workers
from evidence.measurement.suites.benchmarks import Benchmark, Collected, Test
from evidence.measurement.suites.driver import Driver, Site
from evidence.measurement.suites.endings import Ended, Ending
from evidence.measurement.suites.remote import Remote, run_test
from evidence.measurement.suites.workers import Worker
from evidence.text.redaction import learn


class Crew(Driver):
    tool: ClassVar[str]
    libraries: ClassVar[Sequence[str]] = ()  # of ours, that the workers need

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        workers.install(site.folder, self.libraries)
        self.workers = [
            Worker(checkout, site.request, site.folder, place, self.setting(checkout))
            for place, checkout in enumerate(site.checkouts)
        ]
        for worker in self.workers:
            site.stack.callback(worker.stop)
        self._doubts: dict[tuple[int, ...], str] = {}

    @abstractmethod
    def setting(self, checkout: Checkout) -> dict[str, Any]:
        """What a worker is told at its start. `framework` names its module that does the work."""

    def collect(self) -> list[Collected]:
        self._start(self.workers, describe=True)
        places = range(0, len(self.workers), COPIES)
        return [self._collected(self.workers[first : first + COPIES]) for first in places]

    def workload(self, benchmark: Benchmark, place: int, facts: Mapping[str, object]) -> Remote:
        is_speaker = place == COPIES and benchmark.is_in_both  # its trial follows the baseline's
        test = benchmark.tests[place // COPIES]
        assert test
        doubt = self._doubt if is_speaker else None
        return Remote(benchmark.name, test, self.workers[place], facts, doubt)

    def begin_sweep(self, due: Sequence[Benchmark]) -> None:
        began = time.monotonic()
        self._start_for(due, self.workers)
        # The calls may take half as long as starting their processes did.
        self.spare = (time.monotonic() - began) / (4 * len(due))

    def run(
        self, benchmark: Benchmark, later: Sequence[Benchmark], measure: Callable[[], None]
    ) -> dict[int, Ending]:
        arms = remotes_of(benchmark)

        def measure_if_alike() -> None:
            benchmark.changed |= len({(arm.counts, arm.timer) for arm in arms.values()}) > 1
            measure()

        following = {
            place: next((one.name for one in later if place in one.workloads), None)
            for place in arms
        }
        return run_test(arms, following, self.site.plan.warmup, measure_if_alike)

    def revisit(self, due: Sequence[Benchmark], visit: Callable[[Benchmark], None]) -> None:
        def untimed(one: Benchmark, arms: Mapping[int, Remote]) -> None:
            for arm in arms.values():
                arm.spare_all()
            visit(one)

        self._start_for(due, self.workers[::COPIES])
        for one, following in zip(due, [*(one.name for one in due[1:]), None], strict=True):
            arms = {place: arm for place, arm in remotes_of(one).items() if place % COPIES == 0}
            measure = partial(untimed, one, arms)
            run_test(arms, dict.fromkeys(arms, following), self.site.plan.warmup, measure)
        self.end_sweep()

    def end_sweep(self) -> None:
        alive = [worker for worker in self.workers if worker.pid]
        for worker in alive:
            worker.quit()
        for worker in alive:
            worker.wait()

    def _start_for(self, due: Sequence[Benchmark], chosen: Sequence[Worker]) -> None:
        self._start(chosen)
        for worker in chosen:
            with suppress(Ended):  # it is started once more for the first benchmark
                worker.receive()

    def _start(self, chosen: Sequence[Worker], *, describe: bool = False) -> None:
        """The two sides of a pair share the luck that can be shared."""
        seeds = [secrets.randbelow(2**31) + 2**31 for _ in range(COPIES)]
        for place, worker in enumerate(self.workers):
            worker.hash_seed, worker.deadline = seeds[place % COPIES], self.deadline
            if worker in chosen:
                worker.start(describe=describe)

    def _collected(self, side: Sequence[Worker]) -> Collected:
        answers, failure = [], None
        for worker in side:
            try:
                answers.append(worker.receive())
            except Ended as ended:
                why = f"{self.tool} did not start: {ended.ending.why}"
                failure = Ending("failing", why, ended.ending.shown)
        if failure:
            return Collected(uncollected={"": failure})
        first, *others = answers
        for name, test in first["tests"].items():
            if any(other["tests"].get(name, test) != test for other in others):
                test["parameters"] = None  # they are drawn at random, so they tell nothing
            learn(test.pop("in_id"))
        tests = {name: Test(**test) for name, test in first["tests"].items()}
        uncollected = {name: Ending(**ending) for name, ending in first["uncollected"].items()}
        return Collected(tests, uncollected, first["missing"], {"python": first["python"]})

    def _doubt(self) -> str:
        """Of what the first round's workers have loaded so far, for all benchmarks together."""
        sides, builds = self.site.checkouts[::COPIES], self.site.builds
        if (sizes := tuple(map(footprints.size, sides))) not in self._doubts:
            base, candidate = map(Footprint, sides)
            self._doubts[sizes] = proof.doubt(base, candidate, builds.recipe, builds.left_out)
        return self._doubts[sizes]


def remotes_of(benchmark: Benchmark) -> dict[int, Remote]:
    return {place: arm for place, arm in benchmark.workloads.items() if isinstance(arm, Remote)}
