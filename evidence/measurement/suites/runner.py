"""A pytest suite in two revisions: from the checkouts, through the rounds, into the ledger.

A round is a fresh set of four workers, two for each revision, since a process has its own luck of
memory layout and hash seed. The first round is not counted. It finds out which benchmarks can be
compared, and the batch size and the clock of each, so that the rule is recorded before any sample.
"""

import logging
import os
import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import commands, revisions, working_tree
from evidence.measurement.earlier import Earlier
from evidence.measurement.plan import Plan
from evidence.measurement.suites import benchmarks, members, workers
from evidence.measurement.suites.benchmarks import Benchmark, Collected
from evidence.measurement.suites.members import Member
from evidence.measurement.suites.turns import Remote, Turns
from evidence.measurement.suites.workers import Ended, Worker
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Failure
from evidence.runs import resolution
from evidence.runs.record import Record
from evidence.runs.suite import SETUP, Suite
from evidence.system import git, progress, sensors
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable
from evidence_verify.ops.timing import suites

_log = logging.getLogger("evidence")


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


@contextmanager
def _checked_out(request: Request, commits: Sequence[str], plan: Plan) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        checkouts = stack.enter_context(revisions.checked_out(commits, request.copy))
        hooks = commands.Recipe(
            command="pytest",
            setup=request.setup,
            cleanup=request.cleanup,
            show_output=request.show_output,
        )
        built = [commands.Command(revisions.in_checkout(hooks, one)) for one in checkouts]
        stack.enter_context(commands.fixture(built))
        stack.enter_context(sensors.pinned(plan.affinity))
        options = {"timeout": request.timeout, "show_output": request.show_output}
        yield stack.enter_context(
            workers.for_checkouts(checkouts, request.arguments, request.python, **options)
        )


def benchmarks_in(request: Request, commit: str, plan: Plan) -> list[str]:
    with _checked_out(request, [commit], plan) as one:
        one[0].start(describe=True)
        found = list(Collected.by(one).tests)
        _quit(one)
    return found


def _quit(crew: Sequence[Worker]) -> None:
    alive = [worker for worker in crew if worker.pid]
    for worker in alive:
        worker.send("quit")
    for worker in alive:
        worker.wait()


class SuiteRun:
    """After Ctrl-C, what was measured is recorded as usual, and `interrupted` is set.

    `hints` are sentences on what failed. They are about this working tree, and are not recorded.
    """

    def __init__(self, session: Session, name: str, plan: Plan, request: Request) -> None:
        self._session, self._name = session, session.name(name)
        self._plan, self._request = plan, request
        self._listed: list[Benchmark] = []
        self._arms: dict[str, dict[int, Remote]] = {}
        self._members: dict[str, Member] = {}  # of the benchmarks that are being compared
        self._shown: set[str] = set()
        self.hints: list[str] = []
        self.interrupted = False

    def compare(self, baseline: str, candidate: str) -> Suite:
        self._session.refuse_clashes([Record("suite", self._name, (*members.MEAN, "verdict"))])
        self._commits = before, after = git.commit(baseline), git.commit(candidate)
        with ExitStack() as stack:
            try:
                places = _checked_out(self._request, [before, before, after, after], self._plan)
                self._crew = stack.enter_context(places)
            except Failure as failure:
                why = f"{failure}; --show-output shows why"
                self._listed = [Benchmark(SETUP, [], status="failing", why=why)]
                self.hints = [working_tree.explained(failure, before)]
            else:
                show = stack.enter_context(progress.bar(self._name, wanted=self._plan.progress))
                self._survey()
                self._take_rounds(show)
                self.hints = benchmarks.on_the_base(self._listed)
        return self._record()

    def _survey(self) -> None:
        request, crew = self._request, self._crew
        for worker in crew:
            worker.start(describe=True)
        sides = Collected.by(crew[:2]), Collected.by(crew[2:])
        found = benchmarks.matched(*sides, compares_changed=request.compares_changed)
        self._listed = [one for one in found if request.only in (None, one.name)]
        if not self._listed and not request.only:
            raise InputError(
                "pytest found no benchmark in either revision: a benchmark is a committed test "
                "that uses the fixture `benchmark` or `evidence_bench`"
            )
        for one in self._listed:
            members.check_name(self._session, self._name, one.name)
            changed = {"warnings": ["the benchmark's own code differs between the revisions"]}
            facts = [{"python": side.python, **(changed if one.changed else {})} for side in sides]
            if request.copy:
                facts = [side | {"copy": list(request.copy)} for side in facts]
            self._arms[one.name] = {a: Remote(one.name, crew[a], facts[a // 2]) for a in one.arms}
        for _ in self._round(self._listed, lambda _: None):
            pass

    def _round(
        self, listed: Sequence[Benchmark], core: Callable[[Benchmark], int | None]
    ) -> Iterator[tuple[Benchmark, Sequence[int]]]:
        """In workers that have collected. Yields those that were timed, with the arms' order."""
        for position, one in enumerate(listed):
            later = listed[position + 1 :]
            nexts = [next((b.name for b in later if arm in b.arms), None) for arm in range(4)]
            arms = self._arms[one.name]
            turns = Turns(arms)
            turns.take(one.name, nexts, self._plan.warmup, core(one))
            one.endings = [turns.endings.get(side, old) for side, old in enumerate(one.endings)]
            one.changed |= len({(a.counts, a.timer) for a in arms.values() if a.turns}) > 1
            one.settle(first=not self._members, compares_changed=self._request.compares_changed)
            if one.status == "compared":
                yield one, turns.order
            elif one.shown and one.shown not in self._shown:  # a file's error is all its tests'
                self._shown.add(one.shown)
                lines = [f"{one.name}: {one.why}", *one.shown.splitlines()]
                _log.warning("%s", "\n    ".join(map(printable, lines)))
        _quit(self._crew)

    def _take_rounds(self, show: progress.Show) -> None:
        plan, cores = self._plan, sensors.usable_cores()
        if not (compared := [one for one in self._listed if one.status == "compared"]):
            return
        plan = self._plan = replace(plan, confidence=members.shared_confidence(len(compared)))
        load = sensors.foreign_load(cores, plan.backends)
        self._watch = Watch(self._name, load, sensors.cpu_clock(cores), plan.max_load)
        for one in compared:
            gated = plan.fail_if_slower is not None and one.limit is not None
            own = (
                replace(plan, fail_if_slower=one.limit)
                if gated and not self._request.only
                else plan
            )
            member = Member(self._session, f"{self._name}/{one.name}", own, within=self._name)
            member.begin([*self._arms[one.name].values()], self._watch, cores)
            self._members[one.name] = member
        try:
            self._sample(show)
        except KeyboardInterrupt:
            if not all(member.taken.count for _, member in self._compared()):
                raise
            self.interrupted = True
            for _, member in self._open():
                member.taken.stopped = "interrupted"
        self._watch.stop()

    def _sample(self, show: progress.Show) -> None:
        plan, start = self._plan, time.monotonic()
        budget, fewest = (
            plan.max_time or plan.default_time,
            resolution.fewest_rounds(plan.confidence),
        )
        self._watch.start()
        for number in count():
            if not (going := dict(self._open())):
                return

            def core(one: Benchmark, number: int = number) -> int | None:
                cores = self._members[one.name].taken.schedule.cores
                return cores[number % len(cores)] if cores else None

            for worker in self._crew:
                worker.start()
            for worker in self._crew:
                with suppress(Ended):  # it is started once more for the first benchmark
                    worker.receive()
            revised = {}
            for one, order in self._round([b for b in self._listed if b.name in going], core):
                elapsed = time.monotonic() - start
                revised[one.name] = going[one.name].add(order, elapsed)
                self._watch.look(elapsed)
                show(elapsed, max(budget, elapsed))
            if any(revised.values()):
                # Clocks must never be mixed, and the mean is over rounds that all have shared.
                for name, member in self._compared():
                    member.restart(revised.get(name) or member.taken.schedule)
                continue
            late = time.monotonic() - start >= budget
            for _, member in self._open():
                taken = member.taken
                if not plan.runs and member.is_answered(budget):
                    taken.stopped = "resolved"
                elif taken.count == (plan.runs or limits.ROUNDS):
                    taken.stopped = "count"
                elif late and (plan.max_time or (not plan.runs and taken.count >= fewest)):
                    taken.stopped = "time"

    def _compared(self) -> list[tuple[str, Member]]:
        return [(b.name, self._members[b.name]) for b in self._listed if b.status == "compared"]

    def _open(self) -> list[tuple[str, Member]]:
        return [(name, member) for name, member in self._compared() if not member.taken.stopped]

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
                suites.Listed(benchmark=one.name, status=one.status, why=one.why)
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
            batch.attempt(f"{name}/gate", "suite_gate", [facts, *series])
            parts.append("gate")
        batch.run(Record("suite", name, tuple(parts), tuple(label for label, _ in compared)))
        Earlier(session, name).retire(batch)
        session.commit(batch)
        (suite,) = session.runs_in(batch)
        assert isinstance(suite, Suite)
        return suite
