"""An attempt, from two files to a suite of cases in the ledger."""

import math
import os
import secrets
import statistics
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import blake3
from threadpoolctl import threadpool_limits

from evidence.ledger.write import environment
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import engine
from evidence.measurement.earlier import Earlier
from evidence.measurement.outputs import Outputs
from evidence.measurement.plan import Plan
from evidence.measurement.queues import Poller
from evidence.measurement.rounds import COPIES, Round
from evidence.measurement.sampler import on_failure
from evidence.measurement.schedule import Schedule
from evidence.measurement.suites import members
from evidence.measurement.watch import Watch
from evidence.referee import worker
from evidence.referee.contest import CANDIDATE, REFERENCE, Arena, Contest, Contestant, Foul, Pair
from evidence.referee.layouts import Source
from evidence.referee.problems import Problem, libraries_of
from evidence.referee.processes import Nursery
from evidence.runs import referee
from evidence.runs.inference import PAIRED, SPEEDUPS
from evidence.runs.record import Record
from evidence.runs.referee import Fault, Refereed, Report, Terms
from evidence.system import progress, sensors
from evidence.system.settings import StrPath
from evidence.text.answers import Answer
from evidence_verify.format.errors import InputError
from evidence_verify.format.store import storage_errors
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import outputs, pairs, totals

_USUAL_SECONDS, _MOST_SECONDS = 1.2, 15  # for each case; the second is for an open --at-least
_FIRST_SPAN, _SPAN = 0.08, 0.012  # seconds of the slower side's calls in a round
_FAR_AHEAD, _LITTLE = 4, 1.25  # a case's speed-up over the middle case's; and that one's own
_MEAN = {**members.MEAN, **members.SPEEDUP}
_MARGINS = {"margin/low": "speedup_low", "margin/high": "speedup_high"}
_WITNESSES = "witnesses.zip"


@dataclass(frozen=True)
class Repeat(Answer):
    """Some calls of an earlier attempt, made again. They are not timed, and not recorded."""

    outcome: str
    why: str

    @property
    def answer(self) -> str:
        return f"{self.outcome.capitalize()}: {self.why}."

    @property
    def exit_code(self) -> int:
        return 0 if self.outcome == "correct" else 3


def repeat(
    files: tuple[StrPath, StrPath],
    seeds: str,
    case: str | None,
    settings: Mapping[str, Any],
    timeout: float | None,
) -> Repeat:
    """What the two sides print is shown."""
    try:
        numbers = [abs(int(seed, 16)) for seed in seeds.split(",")]
    except ValueError:
        raise InputError("--repeat takes the seed that an attempt printed") from None
    with _arena(files, settings, timeout, show_output=True) as arena:
        cases = arena.problem.cases
        if (case := case or next(iter(cases))) not in cases:
            raise InputError(f"the problem has no case {case!r}; it has {', '.join(cases)}")
        pair = Pair(Contest(arena, case))
        arena.problem.test_inputs(case, numbers[0])
        try:
            pair.start()
            for seed in numbers:
                for side in (REFERENCE, CANDIDATE):
                    pair.sample(side, (seed, arena.problem.inputs(case, seed)))
                pair.inspect()
        except Foul as foul:
            return Repeat(foul.fault.ruling, foul.fault.why)
    return Repeat(
        "correct", "this time it was right, so the fault depends on earlier calls or on chance"
    )


def judge(
    session: Session,
    name: str,
    files: tuple[StrPath, StrPath],
    *,
    at_least: float | None,
    settings: Mapping[str, Any],
    max_time: float | None,
    timeout: float | None,
) -> Refereed:
    _require_positive(at_least=at_least, max_time=max_time)
    with _arena(files, settings, timeout) as arena:
        attempt = _Attempt(session, session.name(name), arena, at_least)
        words = attempt.run(max_time)
    session.seal({})  # the next attempt counts the sealed ones
    with session.reading() as reader:
        found = next(run for run in reader.runs_named(name) if isinstance(run, Refereed))
    return referee.as_called(found, (os.fspath(files[0]), os.fspath(files[1])), words)


@contextmanager
def _arena(
    files: tuple[StrPath, StrPath],
    settings: Mapping[str, Any],
    timeout: float | None,
    *,
    show_output: bool = False,
) -> Iterator[Arena]:
    _require_positive(timeout=timeout)
    if sys.platform != "linux":
        raise InputError("the referee needs Linux to watch a candidate: run it in a container")
    problem, candidate = map(_source, files)
    with ExitStack() as stack:
        nursery = Nursery(libraries_of(problem), show_output=show_output)
        stack.callback(nursery.close)
        stack.callback(worker.set_readable, worker.set_readable(False))
        loaded = Problem(problem, settings, stack)
        # The threads of BLAS or OpenMP would spin on after a check, during the next timed call.
        stack.enter_context(threadpool_limits(limits=1))
        yield Arena(loaded, candidate, nursery, secrets.token_bytes(32), timeout)


def _source(file: StrPath) -> Source:
    with storage_errors("read", Path(file)):
        return Source(os.path.abspath(file), Path(file).read_bytes())


def _require_positive(**options: object) -> None:
    for option, value in options.items():
        is_fit = isinstance(value, int | float) and 0 < value < math.inf
        if value is not None and not is_fit:
            raise InputError(f"{option} must be a number above zero, not {value!r:.60}")


class _Attempt:
    def __init__(self, session: Session, name: str, arena: Arena, at_least: float | None) -> None:
        self._session, self._name, self.arena, self.at_least = session, name, arena, at_least
        self._record = Record("suite", name, (*_MEAN, "verdict"))
        self.cases: dict[str, _Case] = {}
        self.foul: Foul | None = None

    def run(self, max_time: float | None) -> str:
        """Returns the words of the candidate's exception, if it raised one."""
        session, name, labels = self._session, self._name, self.arena.problem.cases
        for label in labels:
            members.check_name(session, name, label)
        foreseen = (Record("comparison", f"{name}/{x}", ("verdict",), within=name) for x in labels)
        session.refuse_clashes([self._record, *foreseen])
        self._earlier = Earlier(session, name)
        contests = {label: Contest(self.arena, label) for label in labels}
        for contest in contests.values():
            Pair(contest).test_check()
        support = self._open()
        # However many attempts there are, their shares add up to one chance of a false alarm.
        share = Fraction(1, self._terms.number * (self._terms.number + 1))
        plan = Plan(
            default_time=_MOST_SECONDS * len(labels),
            max_time=max_time,
            among=len(labels),
            confidence=1 - (1 - pairs.CONFIDENCE) * share,
            check=self.arena.problem.fault,
        )
        with on_failure(lambda why: self._close(Batch(), Fault("failed", why))):
            for label, contest in contests.items():
                self.cases[label] = _Case(session, f"{name}/{label}", plan, support, within=name)
                self.cases[label].enter(self, contest, self._terms.files)
            watch = self._measure(plan)
        batch = Batch()
        if not self.foul or self.foul.samples:
            guards = watch.conditions(batch, session.environment(batch))
            for case in self.cases.values():
                if case.rounds.count:
                    batch.extend(case.finish(guards))
        self._close(batch, self.foul.fault if self.foul else None)
        return self.foul.words if self.foul else ""

    def _open(self) -> list[Entry]:
        """Another name for a problem, or another problem for a name, starts no new count."""
        problem, batch = self.arena.problem, Batch()
        digest = blake3.blake3(problem.source.text).hexdigest()
        with self._session.reading() as reader:
            every = [getattr(one.node, "facts", {}) for one in reader.facts(referee.TERMS)]
        earlier = [x for x in every if digest == x.get("problem") or self._name == x.get("name")]
        self._names = [*dict.fromkeys([*(str(x.get("name")) for x in earlier), self._name])]
        sources = problem.source, self.arena.candidate
        first, second = (environment.public_name(Path(one.path)) for one in sources)
        self._terms = Terms(
            name=self._name,
            number=len(earlier) + 1,
            problem=digest,
            settings=problem.settings,
            files=(first, second),
            at_least=self.at_least,
            seed_hash=blake3.blake3(self.arena.secret).hexdigest(),
        )
        self._files = [
            batch.facts("file", {}, source="declared", name=file, blobs={"content": one.text})
            for file, one in zip(self._terms.files, sources, strict=True)
        ]
        terms = batch.facts(referee.TERMS, self._terms.model_dump(), source="declared")
        self._session.commit(batch)
        return [*self._files, terms]

    def _measure(self, plan: Plan) -> Watch:
        cores, cases = sensors.usable_cores(), [*self.cases.values()]
        watch = unwatched = Watch(self._name, None, None)
        try:
            for case in cases:
                case.use(unwatched, cores)
                case.start()
            watch = Watch(self._name, sensors.foreign_load(cores, ()), sensors.cpu_clock(cores))
            for case in cases:
                case.use(watch, cores)
                case.begin()
            with progress.bar(self._name, wanted=plan.progress) as show:
                engine.run(cases, plan, watch, show)
            if all(case.rounds.stopped != "interrupted" for case in cases):
                for case in cases:
                    case.inspect()
        except Foul as foul:
            self.foul = foul
            if foul.samples:
                watch = watch if any(case.rounds.count for case in cases) else unwatched
                self.cases[foul.fault.case].add_wrong_turn(foul, watch)
                watch.stop()
        if any(case.rounds.stopped == "interrupted" for case in cases):
            raise KeyboardInterrupt
        for case in cases:
            case.end()
        return watch

    def _close(self, batch: Batch, fault: Fault | None) -> None:
        arena, record = self.arena, self._record
        judged = {label: one.judged[0] for label, one in self.cases.items() if one.judged}
        series = [*judged.values()] if fault or not judged else _counted([*judged.values()])
        doubts = [self.cases[k].contest.doubt for k, one in judged.items() if one in series]
        report = Report(
            terms=self._terms,
            seed=arena.secret.hex(),
            calls=arena.calls,
            fault=fault,
            peak_memory=(arena.peaks[REFERENCE], arena.peaks[CANDIDATE]),
            batches=arena.has_batches,
            names=self._names,
            doubt=statistics.geometric_mean(doubts or [1]),
        )
        support = [
            batch.facts(referee.REPORT, report.model_dump(), source="measured"),
            *self._files,
        ]
        if (witnesses := arena.problem.witnesses).latest:
            blobs = {"content": witnesses.transcripts()}
            support.append(batch.facts("file", {}, source="measured", name=_WITNESSES, blobs=blobs))
        if judged:
            members.claim_mean(batch, self._name, series, _MEAN, support)
            if self.at_least and not fault:
                self._claim_margins(batch, series, report.doubt)
                record = record._replace(parts=(*record.parts, *_MARGINS))
        else:
            for claim in record.claims:
                batch.unmeasured(claim, fault.why if fault else "no call was timed", support)
        batch.run(record._replace(members=tuple(judged)))
        self._earlier.retire(batch)
        self._session.commit(batch)

    def _claim_margins(self, batch: Batch, series: Sequence[Entry], doubt: float) -> None:
        """Each end of the speed-up over what it must reach, so that the auditor recomputes them."""
        wanted = batch.constant(f"{self._name}/at least", self.at_least, unit="")
        factor = batch.constant(f"{self._name}/doubt", doubt, unit="")
        limits = batch.reduce("product", [wanted, factor]), wanted
        for claim, limit in zip(_MARGINS, limits, strict=True):
            name, part = f"{self._name}/{claim}", _MARGINS[claim]
            try:
                end = batch.reduce("totals_suite", series, {"part": part})
            except InputError as error:
                batch.unmeasured(name, str(error), series)
            else:
                batch.attempt(name, "ratio", [end, limit])


def _counted(series: Sequence[Entry]) -> list[Entry]:
    """Where most cases gain little, one whose time is near zero would make the whole mean."""
    speedups = [1 / totals.analysis_of(one).effect.ratio for one in series]
    middle = statistics.median_low(speedups)
    most = _FAR_AHEAD * max(middle, 1) if middle < _LITTLE else math.inf
    return [one for one, speedup in zip(series, speedups, strict=True) if speedup <= most]


class _Checked(Outputs):
    """One wrong call refuses every case. A text for each of the right ones would add nothing."""

    attempt: _Attempt

    def checked(self, side: int) -> dict[str, int]:
        return {}

    def facts(self, side: int) -> dict[str, list[str]]:
        given = outputs.REJECTED if side and self.attempt.foul else outputs.ACCEPTED
        return {"baseline": [outputs.ACCEPTED], "candidate": [given]}


class _Case(members.Member):
    paired_parts = (*PAIRED, *SPEEDUPS)
    latest = pairs.Estimate(1, None)

    def enter(self, attempt: _Attempt, contest: Contest, files: Sequence[str]) -> None:
        self._attempt, self.contest = attempt, contest
        self._pairs = [Pair(contest) for _ in range(COPIES)]
        arms = [Contestant(pair, *side) for side in enumerate(files) for pair in self._pairs]
        self.arrange(arms, Watch(self._name, None, None), ())
        self._outputs = _Checked(arms, check=self._plan.check)
        self._outputs.attempt = attempt

    def use(self, watch: Watch, cores: Sequence[int]) -> None:
        self._watch, self._cores = watch, list(cores)

    def start(self) -> None:
        for pair in self._pairs:
            pair.start()
            samples = pair.warm_up()
            pair.inspect()
        self.contest.size_batches(samples, pair.size)
        pair.warm_up()
        pair.test_clock()
        pair.time_waking()
        for pair in self._pairs:  # with batches, which need more memory
            pair.warm_up()

    def inspect(self) -> None:
        for pair in self._pairs:
            pair.inspect()

    def end(self) -> None:
        for pair in self._pairs:
            pair.end()

    def advance(self, poller: Poller) -> None:
        for pair in self._pairs if self.rounds.count else ():
            pair.renew()
        super().advance(poller)

    def look(self, budget: float) -> float:
        """A search wants its answer soon, unless that would leave a gain or `at_least` open."""
        needed, attempt = super().look(budget), self._attempt
        times, *further = (self._times(CANDIDATE, clock) for clock in self._terms.clocks)
        found = totals.analyse(self._terms.rules[0], times, further, self._watch.overload())
        self.latest = found.effect
        if not found.effect.interval:
            return math.inf
        cases = attempt.cases.values()
        every = [case.latest.interval or (0, math.inf) for case in cases]
        low, high = (math.prod(ends) ** (1 / len(every)) for ends in zip(*every, strict=True))
        doubt = statistics.geometric_mean(case.contest.doubt for case in cases)
        # More rounds narrow the interval, but do nothing about the doubt.
        wanted = [attempt.at_least, attempt.at_least * doubt] if attempt.at_least else []
        if high < 1 and math.sqrt(low * high) * doubt < 1:
            wanted.append(doubt)
        if any(low <= 1 / speedup < high for speedup in wanted):
            return math.inf
        is_due = self.rounds.seconds > _USUAL_SECONDS * len(attempt.cases)
        return 0 if is_due and not self._plan.max_time else needed

    def add_wrong_turn(self, foul: Foul, watch: Watch) -> None:
        """As a round, so that there are times for the audit to refuse."""
        if not self.rounds.count:
            self._watch = watch
            self._restart(Schedule())
        rounds = self.rounds
        rounds.forget_unfinished()
        order = [side * COPIES + rounds.count % COPIES for side in foul.samples]
        for side, sample in foul.samples.items():
            rounds.samples[side].append(sample)
        rounds.order.extend(order)
        rounds.taken.append(Round([side[-1:] for side in rounds.samples], order, 0))
        rounds.stopped = "failure"

    def _calls(self, side: int) -> dict[str, object]:
        facts = super()._calls(side)
        return facts | {"checked": facts["calls"]} if side else facts

    def _span(self) -> float:
        """The first workers live longer, for a cost or a fault that comes only after many calls."""
        return (_SPAN if self.rounds.count else _FIRST_SPAN) * max(self.contest.balance, 1 / 4)
