"""A pytest suite in two revisions: from the checkouts, through the engine, into the ledger."""

import os
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import engine
from evidence.measurement.commands import Command, Recipe
from evidence.measurement.earlier import Earlier
from evidence.measurement.plan import Plan
from evidence.measurement.revisions import footprints, proof, working_tree
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.revisions.checkouts import Checkout, in_checkout
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.rounds import COPIES
from evidence.measurement.suites import benchmarks, crew, members, workers
from evidence.measurement.suites.benchmarks import Benchmark, Collected
from evidence.measurement.suites.members import Member
from evidence.measurement.suites.remote import Remote
from evidence.measurement.suites.workers import OutOfTime, Worker
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Failure, Trial
from evidence.runs.record import Record
from evidence.runs.suite import SETUP, WHOLE_SUITE, Suite
from evidence.system import git, progress, sensors
from evidence.text.redaction import public_names
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing import suites

# Seconds for each side, in a benchmark's first two rounds together. The benchmarks share the first
# figure, within these bounds: a small suite's time goes into starting pytest anyway.
_LONG_ROUNDS, _LEAST, _MOST = 5, 0.3, 2


@dataclass(frozen=True, kw_only=True)
class Request:
    arguments: Sequence[str]  # pytest's
    python: str | None = None
    setup: str | None = None
    cleanup: str | None = None
    timeout: float = 60.0  # for any one step of a test
    allow_changed: bool = False
    compares_changed: bool = False
    only: str | None = None  # the one benchmark to run
    show_output: bool = False
    copy: tuple[str, ...] = ()  # as in a command's Recipe

    @classmethod
    def of(cls, arguments: str | Sequence[str], options: Mapping[str, Any]) -> Self:
        """From `checked` options. Arguments in one string are split as a shell would."""
        try:
            words = shlex.split(arguments) if isinstance(arguments, str) else list(arguments)
        except ValueError as error:
            raise InputError(f"cannot split --pytest {arguments!r} into words: {error}") from None
        chosen = {
            k: options[k] for k in ("timeout", "allow_changed", "show_output") if k in options
        }
        for hook in ("setup", "cleanup"):
            chosen[hook], *more = numbers.several(options.get(hook) or None)
            if more:
                raise InputError(f"give --{hook} once: it runs in every checkout")
        if "python" in options:
            chosen["python"] = os.fspath(options["python"])
        return cls(arguments=words, copy=working_tree.to_copy(options.get("copy", ())), **chosen)

    def key(self) -> dict[str, object]:
        """All that decides what is timed."""
        names = ("arguments", "python", "setup", "cleanup", "timeout", "only", "copy")
        return {name: getattr(self, name) for name in names} | {"folder": Path.cwd()}

    def builds(self, left_out: Sequence[str] = ()) -> Builds:
        hooks: dict[str, Any] = {name: getattr(self, name) for name in ("setup", "cleanup", "copy")}
        return Builds(Recipe(command="pytest", show_output=self.show_output, **hooks), left_out)


@contextmanager
def _workers(
    request: Request, builds: Builds, checkouts: Sequence[Checkout], plan: Plan
) -> Iterator[list[Worker]]:
    options = {"timeout": request.timeout, "show_output": request.show_output}
    setups = [Command(in_checkout(builds.recipe, one)) for one in checkouts]
    with (
        builds.built(checkouts, setups, partial(workers.python_of, given=request.python)),
        sensors.pinned(plan.affinity),
        workers.for_checkouts(checkouts, request.arguments, request.python, **options) as found,
    ):
        yield found


def benchmarks_in(request: Request, builds: Builds, commit: str, plan: Plan) -> list[str]:
    with _workers(request, builds, builds.checkouts([commit])[:1], plan) as one:
        crew.start(one, describe=True)
        tests = Collected.by(one).tests
        crew.dismiss(one)
    labels = public_names(tests)
    return [labels[name] for name in tests]


class _Loads:
    """What the first round's workers have loaded so far, for all their benchmarks together."""

    def __init__(self, base: Checkout, candidate: Checkout, builds: Builds) -> None:
        self._sides, self._builds = (base, candidate), builds
        self._doubts: dict[tuple[int, ...], str] = {}

    def doubt(self) -> str:
        if (sizes := tuple(map(footprints.size, self._sides))) not in self._doubts:
            base, candidate = map(Footprint, self._sides)
            builds = self._builds
            self._doubts[sizes] = proof.doubt(base, candidate, builds.recipe, builds.left_out)
        return self._doubts[sizes]


class _Candidate(Remote):
    """Its first trial comes after the baseline's, and speaks for both."""

    def __init__(
        self, benchmark: str, worker: Worker, facts: Mapping[str, object], loads: _Loads
    ) -> None:
        super().__init__(benchmark, worker, facts)
        self._loads: _Loads | None = loads

    def trial(self) -> Trial:
        found = super().trial()
        if self._loads:
            self.doubt, self._loads = self._loads.doubt(), None
        return found

    def method(self) -> dict[str, Any]:
        return proof.facts(self.doubt, super().method())


class SuiteRun:
    """After Ctrl-C, what was measured is recorded as usual, and `interrupted` is set.

    `hints` are sentences on what failed. They are about this working tree, and are not recorded.
    """

    def __init__(self, session: Session, name: str, plan: Plan, request: Request) -> None:
        self._session, self._name = session, session.name(name)
        self._plan, self._request = plan, request
        self._listed = [Benchmark(WHOLE_SUITE, [])]  # until pytest has collected
        self._members: dict[str, Member] = {}  # of the benchmarks that both revisions have
        self.hints: list[str] = []
        self.interrupted = False

    def compare(self, builds: Builds, baseline: str, candidate: str) -> Suite:
        self._session.refuse_clashes([Record("suite", self._name, (*members.MEAN, "verdict"))])
        self._commits, self._builds = (git.commit(baseline), git.commit(candidate)), builds
        with ExitStack() as stack:
            try:
                places = _workers(
                    self._request, builds, builds.checkouts(self._commits), self._plan
                )
                found = stack.enter_context(places)
            except Failure as failure:
                why = f"{failure}; --show-output shows why"
                self._listed = [Benchmark(SETUP, [], status="failing", why=why)]
                self.hints = [working_tree.explained(failure, self._commits[0])]
            else:
                show = stack.enter_context(progress.bar(self._name, wanted=self._plan.progress))
                with suppress(OutOfTime):  # while pytest was still collecting
                    self._measure(found, show)
                self.hints = benchmarks.on_the_base(self._listed)
        return self._record()

    def _measure(self, places: Sequence[Worker], show: progress.Show) -> None:
        plan, began, cores = self._plan, time.monotonic(), sensors.usable_cores()
        if plan.max_time:
            for worker in places:
                worker.deadline = began + plan.max_time
        arms = self._collect(places)
        load = sensors.foreign_load(cores, plan.backends)
        self._watch = Watch(self._name, load, sensors.cpu_clock(cores), plan.max_load)
        both = [one for one in self._listed if len(one.arms) == len(places)]
        for one in both:
            name, own = f"{self._name}/{one.label}", self._plan_for(one, len(both))
            self._members[one.name] = member = Member(self._session, name, own, within=self._name)
            member.arrange([*arms[one.name].values()], self._watch, cores)
        stage = crew.Crew(
            places,
            self._listed,
            arms,
            self._members,
            warmup=plan.warmup,
            compares_changed=self._request.compares_changed,
            is_gated=plan.fail_if_slower is not None,
        )
        questions = [*self._members.values()]
        engine.run(questions, plan, self._watch, show, began=began, stage=stage)
        self.interrupted = any(one.rounds.stopped == "interrupted" for one in questions)

    def _collect(self, places: Sequence[Worker]) -> dict[str, dict[int, Remote]]:
        """Returns each benchmark's workloads, by their places."""
        request, arms = self._request, dict[str, dict[int, Remote]]()
        loads = _Loads(places[0].checkout, places[COPIES].checkout, self._builds)
        crew.start(places, describe=True)
        sides = Collected.by(places[:COPIES]), Collected.by(places[COPIES:])
        found = benchmarks.matched(*sides, compares_changed=request.compares_changed)
        self._listed = [one for one in found if request.only in (None, one.label)]
        if not self._listed and not request.only:
            raise InputError(
                "pytest found no benchmark in either revision: a benchmark is a committed test "
                "that uses the fixture `benchmark`, `codspeed_benchmark` or `evidence_bench`, or "
                "has the mark `benchmark`"
            )
        for one in self._listed:
            members.check_name(self._session, self._name, one.label)
            changed = {"warnings": ["the benchmark's own code differs between the revisions"]}
            own = {"benchmark": one.label, **(changed if one.changed else {})}
            facts = [{"python": side.python, **own} for side in sides]
            if request.copy:
                facts = [side | {"copy": list(request.copy)} for side in facts]
            arms[one.name] = {a: Remote(one.name, places[a], facts[a // COPIES]) for a in one.arms}
            if len(one.arms) == len(places):
                arms[one.name][COPIES] = _Candidate(one.name, places[COPIES], facts[1], loads)
        return arms

    def _plan_for(self, benchmark: Benchmark, among: int) -> Plan:
        plan = self._plan
        plan = replace(
            plan, min_time=plan.min_time or min(max(_LONG_ROUNDS / among, _LEAST), _MOST)
        )
        is_own = plan.fail_if_slower is not None and not self._request.only
        if is_own and benchmark.limit is not None:
            plan = replace(plan, fail_if_slower=benchmark.limit)
        return replace(plan, among=among)

    def _compared(self) -> list[tuple[str, Member]]:
        """The run can end before one has any round."""
        for one in self._listed:
            if one.status == "compared" and not self._members[one.name].rounds.count:
                one.status = "unfinished"
        return [(b.label, self._members[b.name]) for b in self._listed if b.status == "compared"]

    def _record(self) -> Suite:
        """In one write, so that the ledger has the whole suite or none of it."""
        session, name, (baseline, candidate) = self._session, self._name, self._commits
        batch = Batch()
        if compared := self._compared():
            guards = self._watch.conditions(batch, session.environment(batch, None, candidate))
            for _, member in compared:
                batch.extend(member.finish(guards))
        listing = suites.Listing(
            benchmarks=[
                suites.Listed(benchmark=one.label, status=one.status, why=one.why)
                for one in self._listed
            ],
            gate=self._plan.share("fail_if_slower"),
            allow_changed=self._request.allow_changed,
            baseline=baseline,
            candidate=candidate,
            parents=git.parents(candidate),
        )
        series = [member.judged[0] for _, member in compared]
        facts = batch.facts(suites.ROLE, listing.model_dump(), source="measured")
        parts = members.claim_mean(batch, name, series, members.MEAN, [facts])
        if listing.gate is not None:
            batch.attempt(f"{name}/gate", "totals_suite_gate", [facts, *series])
            parts.append("gate")
        batch.run(Record("suite", name, tuple(parts), tuple(label for label, _ in compared)))
        Earlier(session, name).retire(batch)
        session.commit(batch)
        (suite,) = session.runs_in(batch)
        assert isinstance(suite, Suite)
        return suite
