"""A suite in two revisions: from the checkouts, through the engine, into the ledger."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import engine
from evidence.measurement.commands import Command
from evidence.measurement.earlier import Earlier
from evidence.measurement.plan import Plan
from evidence.measurement.revisions import working_tree
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.revisions.checkouts import Checkout, in_checkouts
from evidence.measurement.rounds import COPIES
from evidence.measurement.suites import benchmarks, harnesses, members, workers
from evidence.measurement.suites.asv_driver import Asv
from evidence.measurement.suites.benchmarks import Benchmark, Collected
from evidence.measurement.suites.driver import Driver, Site
from evidence.measurement.suites.endings import OutOfTime
from evidence.measurement.suites.figures import Figure
from evidence.measurement.suites.members import Member
from evidence.measurement.suites.pytest_driver import Pytest
from evidence.measurement.suites.request import Request
from evidence.measurement.suites.sweeps import Sweeps
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Failure
from evidence.runs.record import Record
from evidence.runs.suite import SETUP, WHOLE_SUITES, Suite
from evidence.system import git, progress, sensors
from evidence.text.redaction import public_names
from evidence.text.units import understood
from evidence_verify.ops.timing import suites

# Seconds for each side, in a benchmark's first two rounds together. The benchmarks share the first
# figure, within these bounds: a small suite's time goes into starting its processes anyway.
_LONG_ROUNDS, _LEAST, _MOST = 5, 0.3, 2
_CHANGED = "the benchmark's own code differs between the revisions"


@contextmanager
def driver_in(
    request: Request, builds: Builds, checkouts: Sequence[Checkout], plan: Plan
) -> Iterator[Driver]:
    setups = [Command(recipe) for recipe in in_checkouts(builds.recipe, checkouts)]
    python = None if request.kind == "suite" else partial(workers.python_of, request=request)
    with builds.built(checkouts, setups, python), ExitStack() as stack:
        beside = checkouts[0].tree.parent  # so that it goes with them, if we are killed
        made = tempfile.TemporaryDirectory(dir=beside, ignore_cleanup_errors=True)
        site = Site(request, builds, checkouts, Path(stack.enter_context(made)), stack, plan)
        driver = {"pytest": Pytest, "asv": Asv, "suite": harnesses.driver}[request.kind](site)
        with sensors.pinned(plan.affinity):
            yield driver


def benchmarks_in(request: Request, builds: Builds, commit: str, plan: Plan) -> list[str]:
    """The labels of those that are timed."""
    with driver_in(request, builds, builds.checkouts([commit])[:1], plan) as driver:
        tests = driver.collect()[0].tests
        driver.end_sweep()
    labels = public_names(tests)
    return [labels[name] for name, test in tests.items() if test.unit is None]


class SuiteRun:
    """After Ctrl-C, what was measured is recorded as usual, and `interrupted` is set.

    `hints` are sentences on what failed. They are about this working tree, and are not recorded.
    """

    _stage: Callable[..., Sweeps] = Sweeps

    def __init__(self, session: Session, name: str, plan: Plan, request: Request) -> None:
        self._session, self._name = session, session.name(name)
        self._plan, self._request = plan, request
        self._listed = [Benchmark(WHOLE_SUITES[request.kind], [])]  # until they are collected
        self._members: dict[str, Member] = {}  # of the benchmarks that both revisions have
        self._figures: dict[str, Figure] = {}  # likewise, of those that give no time
        self.hints: list[str] = []
        self.interrupted = False
        self.failed_commit: str | None = None  # whose set-up failed

    def compare(self, builds: Builds, baseline: str, candidate: str) -> Suite:
        self._session.refuse_clashes([Record("suite", self._name, (*members.MEAN, "verdict"))])
        self._run(builds, baseline, candidate)
        return self._record()

    def _run(self, builds: Builds, baseline: str, candidate: str) -> None:
        self._commits = git.commit(baseline), git.commit(candidate)
        with ExitStack() as stack:
            try:
                checkouts = builds.checkouts(self._commits)
                driver = stack.enter_context(
                    driver_in(self._request, builds, checkouts, self._plan)
                )
            except Failure as failure:
                why = f"{failure}; {working_tree.where_to_look(failure)}"
                self._listed = [Benchmark(SETUP, [], status="failing", why=why)]
                self.hints = [working_tree.explained(failure, self._commits[0])]
                self.failed_commit = failure.commit
            else:
                show = stack.enter_context(progress.bar(self._name, wanted=self._plan.progress))
                with suppress(OutOfTime):  # while it was still collecting
                    self._measure(driver, show)
                self.hints = benchmarks.on_the_base(self._listed)

    def _measure(self, driver: Driver, show: progress.Show) -> None:
        plan, began, cores = self._plan, time.monotonic(), sensors.usable_cores()
        if plan.max_time:
            driver.deadline = began + plan.max_time
        self._collect(driver)
        load = sensors.foreign_load(cores, plan.backends)
        self._watch = Watch(self._name, load, sensors.cpu_clock(cores), plan.max_load)
        both = [(one, one.tests[0]) for one in self._listed if one.is_in_both and one.tests[0]]
        among = sum(test.unit is None for _, test in both)
        for one, test in both:
            name, arms = f"{self._name}/{one.label}", [*one.workloads.values()]
            if test.unit is None:
                own = replace(self._plan_for(one, among), work=test.work)
                member = driver.member_type(self._session, name, own, within=self._name)
                member.arrange(arms, self._watch, cores)
                self._members[one.name] = member
            else:
                unit = understood(test.unit)
                self._figures[one.name] = Figure(name, unit, arms, plan, within=self._name)
        is_gated, questions = plan.is_gated, [*self._members.values()]
        stage = self._stage(driver, self._listed, self._members, self._figures, is_gated=is_gated)
        engine.run(questions, plan, self._watch, show, began=began, stage=stage)
        self.interrupted = any(one.rounds.stopped == "interrupted" for one in questions)
        try:
            if not self.interrupted:
                stage.look_closer()
        except KeyboardInterrupt:
            self.interrupted = True

    def _chosen(self, found: Sequence[Benchmark]) -> list[Benchmark]:
        return [one for one in found if self._request.only in (None, one.label)]

    def _collect(self, driver: Driver) -> None:
        request, (base, head) = self._request, driver.collect()
        whole = WHOLE_SUITES[request.kind]
        found = [*benchmarks.matched(base, head, whole, compares_changed=request.compares_changed)]
        starts_in_neither = all("" in one.uncollected and not one.tests for one in (base, head))
        if starts_in_neither or not (found or request.only):
            driver.refuse_neither(base, head)
        self._listed = self._chosen(found)
        for one in self._listed:
            members.check_name(self._session, self._name, one.label)
            for place in one.places:
                facts = self._facts(one, (base, head)[place // COPIES], place // COPIES)
                one.workloads[place] = driver.workload(one, place, facts)

    def _facts(self, benchmark: Benchmark, collected: Collected, side: int) -> dict[str, object]:
        facts = {"revision": self._commits[side], **collected.facts, "benchmark": benchmark.label}
        if benchmark.changed:
            facts["warnings"] = [_CHANGED]
        if self._request.copy:
            facts["copy"] = list(self._request.copy)
        return facts

    def _plan_for(self, benchmark: Benchmark, among: int) -> Plan:
        plan = self._plan
        plan = replace(
            plan, min_time=plan.min_time or min(max(_LONG_ROUNDS / among, _LEAST), _MOST)
        )
        is_own = plan.fail_if_slower is not None and not self._request.only
        if is_own and benchmark.limit is not None:
            plan = replace(plan, fail_if_slower=benchmark.limit)
        return replace(plan, among=among)

    def _compared(self) -> list[Benchmark]:
        """The run can end before one has any round."""
        for one in self._listed:
            member = self._members.get(one.name)
            if one.status == "compared" and member and not member.rounds.count:
                one.status = "unfinished"
        return [one for one in self._listed if one.status == "compared"]

    def _finished(self, compared: Sequence[Benchmark]) -> tuple[Batch, list[Member]]:
        """The comparisons of those that are timed, which are not committed yet."""
        batch = Batch()
        timed = [self._members[one.name] for one in compared if one.name in self._members]
        if timed:
            environment = self._session.environment(batch, None, self._commits[1])
            guards = self._watch.conditions(batch, environment)
            for member in timed:
                batch.extend(member.finish(guards))
        return batch, timed

    def _record(self) -> Suite:
        """In one write, so that the ledger has the whole suite or none of it."""
        session, name, (baseline, candidate) = self._session, self._name, self._commits
        batch, timed = self._finished(compared := self._compared())
        figures = {one.name for one in compared if one.name in self._figures}
        for one in compared:
            if one.name in figures:
                batch.extend(self._figures[one.name].finish(session))
        listing = suites.Listing(
            benchmarks=[
                suites.Listed(benchmark=one.label, status=one.status, why=one.why)
                for one in self._listed
                if one.name not in figures  # the gate rests on the others
            ],
            gate=self._plan.share("fail_if_slower"),
            allow_changed=self._request.allow_changed,
            baseline=baseline,
            candidate=candidate,
            parents=git.parents(candidate),
        )
        series = [member.judged[0] for member in timed]
        facts = batch.facts(suites.ROLE, listing.model_dump(), source="measured")
        parts = members.claim_mean(batch, name, series, members.MEAN, [facts])
        if self._plan.fail_if_larger is not None:
            sized = [series for one in timed for series in one.sized]
            sized += (series for one in self._figures.values() for series in one.sized)
            batch.attempt(f"{name}/gate", "size_suite_gate", [facts, *series, *sized])
        elif listing.gate is not None:
            batch.attempt(f"{name}/gate", suites.GATE, [facts, *series])
        if self._plan.is_gated:
            parts.append("gate")
        batch.run(Record("suite", name, tuple(parts), tuple(one.label for one in compared)))
        Earlier(session, name).retire(batch)
        session.commit(batch)
        (suite,) = session.runs_in(batch)
        assert isinstance(suite, Suite)
        return suite
