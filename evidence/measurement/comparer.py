"""A comparison, from its workloads to its claims. The rule that judges it is the auditor's."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from evidence.measurement import engine, first_calls, lockstep, memory, pauses, queues
from evidence.measurement import schedule as scheduling
from evidence.measurement.functions import Batched, size_batches
from evidence.measurement.outputs import Outputs
from evidence.measurement.resident import Resident
from evidence.measurement.rounds import COPIES, Rounds
from evidence.measurement.sampler import Fixture, Sampler
from evidence.measurement.schedule import Schedule
from evidence.measurement.terms import Terms
from evidence.measurement.why import inquiry
from evidence.measurement.workload import Measure, Side, Workload
from evidence.runs import resolution, why
from evidence.runs.candidates import Candidates
from evidence.runs.comparison import Comparison
from evidence.runs.inference import PAIRED, SIZED
from evidence.runs.record import Record
from evidence.system import sensors
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import totals
from evidence_verify.ops.timing.analysis import Analysis

CANDIDATES = 30
_CLAIMS: dict[str, tuple[str, dict[str, str]]] = {
    "verdict": ("totals_verdict", {}),
    "ratio": ("totals", {"part": "ratio"}),
    "ratio/low": ("totals", {"part": "low"}),
    "ratio/high": ("totals", {"part": "high"}),
    "control": ("totals", {"part": "control"}),
    "gate": (totals.GATE, {}),
    "speedup": ("totals_suite", {"part": "speedup"}),
    "speedup/low": ("totals_suite", {"part": "speedup_low"}),
    "speedup/high": ("totals_suite", {"part": "speedup_high"}),
}
_NO_MEMORY = "its memory could not be measured"
_SHARED_CORE = "the runs shared one core, so their wall times say nothing of a run on its own"


class Comparer(Sampler):
    """Sides are numbered from the baseline, 0. Side s has the workloads 2s and 2s + 1."""

    paired_parts: Sequence[str] = PAIRED
    judged: Sequence[Entry] = ()  # afterwards, the series that the ops take, for each candidate
    sized: Sequence[Entry] = ()  # likewise, of their memory
    _memory: memory.Memory | None = None
    _resident: Resident | None = None

    def compare(
        self,
        baseline: Side,
        candidates: Mapping[Any, Side],
        fixture: Fixture,
        *,
        builds: bool = False,
    ) -> Comparison | Candidates:
        """A lone candidate may have the label None: its claims stand directly under the name.

        `builds` says that the two copies of a side come from separate builds.
        """
        self._arrange(baseline, candidates, builds=builds)
        self._bystanders = sensors.descendants()
        with self._set_up(baseline.first, fixture) as show:
            began = time.monotonic()
            self.begin()
            self._threads = set() if baseline.first.is_process else sensors.threads()
            try:
                engine.run([self], self._plan, self._watch, show, began=began)
            finally:
                self._unpin_newcomers()
            try:
                if self.rounds.stopped != "interrupted":
                    self._look_closer()
            except KeyboardInterrupt:
                self.rounds.stopped = "interrupted"
        self._describe()
        self._claim()
        self._commit()
        assert isinstance(self.run, Comparison | Candidates)
        return _with_hint(self.run, self.rounds) if baseline.first.is_process else self.run

    def _look_closer(self) -> None:
        if self._outputs.must_agree:
            self._outputs.try_all()  # a cache may have spoilt the later calls
        for step in (self._probe_size, self.trace, self.explain):
            with suppress(Exception):  # the times stand, whatever an extra call does
                step()

    def _arrange(self, baseline: Side, candidates: Mapping[Any, Side], *, builds: bool) -> None:
        name, plan = self._name, self._plan
        _check_labels(list(candidates))
        labels = ["baseline", *(label or "candidate" for label in candidates)]
        prefixes = [name if label is None else f"{name}/{label}" for label in candidates]
        self._names = [f"{name}/{label}" for label in labels]
        self._sides = [baseline, *candidates.values()]
        self._workloads = [copy for side in self._sides for copy in side]
        self.rounds = Rounds(self._workloads, Schedule(), COPIES)
        self._outputs = Outputs(self._workloads, plan.same_output, plan.check)
        self._builds = builds
        self._bystanders = []
        self._doubts: dict[int, str] = {}  # that the first calls have raised, by side
        is_gated = plan.fail_if_slower is not None
        paired = [part for part in self.paired_parts if part != "gate" or is_gated]
        self._prefixes, self._paired, own = prefixes, paired, self._parts(baseline.first)
        self._sized: Sequence[str] = SIZED
        if plan.fail_if_larger is None:
            self._sized = SIZED[:1] if baseline.first.memory and not plan.times_only else ()
        else:
            for workload in self._workloads:
                workload.watch_size()
        paired = [*paired, *self._sized]
        self._whys: dict[int, dict[str, Any]] = {}  # by side
        of_baseline = [f"baseline/{part}" for part in own]
        if None in candidates:
            parts = (*paired, *of_baseline, *(f"candidate/{part}" for part in own))
            self._announce([Record("comparison", name, parts, within=self._within)])
        else:
            members = [Record("comparison", one, (*paired, *own), within=name) for one in prefixes]
            self._announce([*members, Record("comparison", name, (*of_baseline,), (*candidates,))])

    # Before the samples

    def begin(self) -> None:
        """Warm every side up alike, and choose how their turns are run."""
        plan, workloads = self._plan, self._workloads
        for workload in workloads:
            # The trial is the warm-up's last call. A function's first may start its helpers.
            workload.warm_up(max(plan.warmup - 1, 1 if isinstance(workload, Batched) else 0))
        trials = self._outputs.try_all()
        size_batches(self._sides)
        if any(one.loops > 1 and one.turns_left is None for one in workloads):
            trials = [one.sample() for one in workloads]  # a short call is too little to tell by
        self._restart(scheduling.choose(workloads, trials, plan))
        self._outputs.watch()

    def _restart(self, schedule: Schedule) -> None:
        if schedule.polling == "now":
            self._lengthen_batches()
        if schedule.clock == "wall":  # there, the load decides what can pass
            self._watch.disown_busy(self._bystanders)
        for workload in self._workloads:
            workload.keep(0)
        self._terms = Terms(
            self._sides,
            self._names,
            self._plan,
            schedule,
            builds=self._builds,
            one_core=len(self._cores) == 1,
            doubted=self._doubts,
        )
        self._terms.commit(self._session, self._watch.checks(self._plan))
        self.rounds = Rounds(self._workloads, schedule, COPIES)
        measure, rules = self._terms.measure, self._terms.size_rules
        self._memory = memory.Memory(self.rounds, measure, rules) if measure else None
        rules = self._terms.resident_rules
        self._resident = Resident(self.rounds, rules) if rules else None

    def _lengthen_batches(self) -> None:
        """All by one factor, so that the sides still make the same calls."""
        shortest = min(side[-1].wall * side[-1].calls for side in self.rounds.samples)
        for one in self._workloads:
            if isinstance(one, Batched) and not one.counts:
                one.loops *= math.ceil(queues.BATCH_SECONDS / shortest)

    # The rounds

    def advance(self, poller: queues.Poller) -> None:
        rounds, plan = self.rounds, self._plan
        rounds.take(poller, plan.runs, self._span())
        if self._resident and self._workloads[0].is_fresh:
            self._resident.read()
        is_busy = self._watch.is_busy() and not self._has_clear_gains()
        schedule = scheduling.revised(rounds.schedule, rounds.samples, plan, is_busy=is_busy)
        if schedule or self._finds_doubt():
            self._unpin_newcomers()
            self._restart(schedule or rounds.schedule)
        elif not plan.runs and all(map(self._is_wrong, range(1, rounds.sides))):
            rounds.stopped = "resolved"

    def _has_clear_gains(self) -> bool:
        """Then wall time answers under load too, and no other clock need stand in for it."""
        baseline, *others = (sum(one.wall for one in side) for side in self.rounds.samples)
        held_up = max(map(self._held_up, range(1, self.rounds.sides)))
        load = max(self._watch.overload() or Fraction(0), Fraction(held_up))
        return resolution.is_clear(max(others) / baseline, load)

    def _held_up(self, side: int) -> float:
        """The other clocks, and one core, ask a question that is not about threads."""
        load, samples = self._watch.overload(), self.rounds.samples
        if not (load and self.rounds.schedule.clock == "wall" and self._cores[1:]):
            return 0.0
        return lockstep.held_up(samples[0], samples[side], float(load), len(self._cores))

    def _finds_doubt(self) -> bool:
        """A doubt is part of a gate's rule, which comes before its samples, so they begin again."""
        if self._plan.fail_if_slower is None or not 0 < self.rounds.count <= engine.FEWEST_PAIRS:
            return False
        known = len(self._doubts)
        for side in range(1, len(self._sides)):
            if doubt := first_calls.doubt(self._sides, self.rounds, side):
                self._doubts.setdefault(side, doubt)
        return len(self._doubts) > known

    def _unpin_newcomers(self) -> None:
        """A thread or process that a function started in a pinned round has inherited the pin."""
        if self.rounds.schedule.cores and not self._workloads[0].is_process:
            sensors.unpin(sensors.threads() - self._threads)

    def _span(self) -> float:
        """The seconds of each side's turns in the next round. With 0, it has one turn."""
        return 0.0

    def look(self, budget: float) -> float:
        rounds, watch, needed = self.rounds, self._watch, 0.0
        failed = []
        may_ease = watch.load_may_ease(rounds.seconds, budget)
        for side, rule in enumerate(self._terms.rules, 1):
            found, size = self._analysis(side), self._memory and self._memory.compared(side)
            failed.append(bool(rule.gate) and found.gate == "failed")
            if size and size.rule.gate:
                failed.append(size.gate == "failed")
                if self._terms.measure != "traced" and memory.is_undecided(size):
                    needed = max(needed, 2 * rounds.seconds)
            if self._resident and (grown := self._resident.growth(side)) and grown.rule.gate:
                failed.append(grown.gate == "failed")
                if self._resident.is_open(side):
                    needed = max(needed, 2 * rounds.seconds)
            if self._plan.is_gated and not rule.gate:  # only its memory was asked about
                continue
            if not self._plan.max_time and resolution.shows_nothing(found, rounds.seconds):
                continue
            if not resolution.answered(
                found, condemned=self._terms.is_condemned, load_may_ease=may_ease
            ):
                needed = max(needed, resolution.soonest(found, rounds.seconds))
        self.has_failed = any(failed)
        return needed

    def _analysis(self, side: int) -> Analysis:
        times, *further = (self._times(side, clock) for clock in self._terms.clocks)
        rule, overload = self._terms.rules[side - 1], self._watch.overload()
        found = totals.analyse(rule, times, further, overload, self._is_wrong(side)).bounded()
        held_up = self._held_up(side)
        return replace(found, in_lockstep=held_up > 0 and lockstep.could_turn(found, held_up))

    def _in_lockstep(self, side: int) -> bool:
        return side > 0 and self._held_up(side) > 0 and self._analysis(side).in_lockstep

    def _is_wrong(self, side: int) -> bool:
        return self._outputs.required and self._outputs.differ(side)

    def _times(self, side: int, clock: str) -> totals.Times:
        typical = self.rounds.typical(side, clock) if self._workloads[0].is_fresh else None
        return totals.Times(self.rounds.times(side, clock), self.rounds.times(0, clock), typical)

    # Untimed calls

    @property
    def wants_calls(self) -> bool:
        """For `trace` or `explain`."""
        return bool((self._memory and self._memory.wants_calls) or self._unexplained())

    def _probe_size(self) -> None:
        if self._resident and self.rounds.count:
            self._resident.probe()

    def trace(self) -> None:
        if self._memory:
            self._memory.trace()

    def explain(self) -> None:
        for side, ratio in self._unexplained().items():
            if all(one.first.spare_calls for one in self._sides):
                self._whys[side] = {}  # one that breaks off is not tried again
                self._whys[side] = inquiry.of(self.rounds, side, ratio)

    def _unexplained(self) -> dict[int, float]:
        """The ratios of the candidates that are slower, by side."""
        if self._plan.times_only or not self.rounds.count:
            return {}
        sides = (side for side in range(1, len(self._sides)) if side not in self._whys)
        return {side: ratio for side in sides if (ratio := self._ratio_if_slower(side))}

    def _ratio_if_slower(self, side: int) -> float | None:
        found = self._analysis(side)
        is_slower = found.verdict == "slower" or (found.rule.gate and found.gate == "failed")
        if is_slower and found.effect.ratio > 1 and not found.wrong_output:
            return found.effect.ratio
        return None

    # After the samples

    def _claim(self) -> None:
        rounds = self.rounds
        facts = {
            "order": bytes(rounds.order),
            "seconds": rounds.seconds,
            "stopped": rounds.stopped,
            "run": self._terms.run,
        }
        if not self._workloads[0].is_fresh:
            facts["arms"] = [name for name in self._names for _ in range(COPIES)]
        self._shared = self._batch.facts("rounds", facts, source="measured")
        self._warnings += rounds.schedule.warnings
        for first, second in self._sides:
            first.absorb(second)
        checks = [self._terms.guard_policy]
        if self._plan.check:
            checks = [self._outputs_of(0, f"{self._names[0]}/median"), self._terms.candidate_policy]
        self._peaks: dict[int, Entry] = {}  # the series of memory, by side
        baseline = self._record_side(0, [], [], checks)
        # A claim shows only what the candidate's series says, so that must speak for both sides.
        said = _if_left_running(self._sides[0].first)
        of_baseline = self._sides[0].first.method().get("caveats", ())
        self.judged, sized = [], []
        for side, prefix in enumerate(self._prefixes, 1):
            context = [self._terms.candidate_policy]
            if self._outputs.required:
                context.insert(0, self._outputs_of(side, f"{prefix}/ratio"))
            ruled = [*context[:-1], self._terms.policies[side - 1], *baseline]
            warnings = [*said, *self._outputs.warnings(side)]
            caveats = [*of_baseline, *self._outputs.caveats(side)]
            if doubt := self._doubts.get(side) or first_calls.doubt(self._sides, rounds, side):
                caveats.insert(0, doubt)
            else:
                caveats += first_calls.of_comparison(self._sides, rounds, side)
            self.judged.append(self._record_side(side, warnings, caveats, context, ruled)[0])
            for part in self._paired:
                op, params = _CLAIMS[part]
                support = []
                found = self._whys.get(side)  # perhaps from before the last rounds
                if part == "verdict" and found and self._ratio_if_slower(side):
                    support.append(self._batch.facts(why.ROLE, found, source="measured"))
                self._batch.attempt(f"{prefix}/{part}", op, self.judged[-1:], params, support)
            if size := self._record_resident(side, context) or self._peaks.get(side):
                sized.append(size)
            for op in self._sized:
                if size:
                    self._batch.attempt(f"{prefix}/{op}", op, [size])
                else:
                    self._batch.unmeasured(f"{prefix}/{op}", _NO_MEMORY)
        self.sized = sized

    def _record_side(
        self,
        side: int,
        warnings: Sequence[str],
        caveats: Sequence[str],
        context: Sequence[Entry],
        ruled: Sequence[Entry] | None = None,
    ) -> list[Entry]:
        """Returns its series on each clock. A candidate's first is judged, and rests on `ruled`."""
        name, workload, rounds = self._names[side], self._sides[side].first, self.rounds
        more = self._calls(side) | self._outputs.checked(side)
        if self._in_lockstep(side):
            more[totals.LOCKSTEP], caveats = True, [*caveats, lockstep.CAVEAT]
        shared = [self._method(workload, warnings, more, caveats), self._shared]
        (clock, *further), conditions = self._terms.clocks, list[Entry]()
        for one in further:
            named = self._terms.series_names(side, one).candidate
            conditions.append(self._series(named, rounds.times(side, one), "s", shared))
        for one in (clock, *further) if side else ():
            if typical := self._terms.series_names(side, one).typical:
                conditions.append(self._series(typical, rounds.typical(side, one), "", shared[1:]))
        timed_name, inputs = (
            self._terms.series_names(side, clock).candidate,
            [*shared, *(ruled or context)],
        )
        if side:
            inputs += conditions
        if timed_name == name:
            timed = plain = self._series(name, rounds.times(side, clock), "s", inputs)
        else:
            how = shared[0]
            if rounds.schedule.together:
                how = self._method(workload, [*warnings, _SHARED_CORE], caveats=caveats)
            plain = self._series(
                name, rounds.times(side, "wall"), "s", [how, self._shared, *context]
            )
            # It rests on the wall times, so that a discard of those withdraws the result.
            timed = self._series(timed_name, rounds.times(side, clock), "s", [*inputs, plain])
        if rounds.schedule.together and timed_name != name:
            self._no_summary(name, _SHARED_CORE)
        else:
            self._summarise(name, plain, of_batches=rounds.are_means(side))
        self._claim_rate(name)
        made = self._record_memory(side, context)
        self._record_extras(name, workload, [*shared, *context], made)
        return [timed, *conditions]

    def _record_memory(self, side: int, context: Sequence[Entry]) -> dict[str, Entry]:
        found = self._memory
        if not (found and found.samples(side) and (not side or 0 in self._peaks)):
            return {}
        inputs = self._behind_size(side, found.measure, context, is_bound=found.is_bound(side))
        if side:
            inputs += [self._terms.size_facts[side - 1], self._peaks[0]]
        name = f"{self._names[side]}/memory"
        self._peaks[side] = self._series(name, found.samples(side), "B", inputs)
        return {"memory": self._peaks[side]}

    def _record_resident(self, side: int, context: Sequence[Entry]) -> Entry | None:
        """Only if it is worse than the traced figure."""
        found = self._resident
        if not (found and self._memory and found.leads(side, self._memory.compared(side))):
            return None

        def series(of: int, context: Sequence[Entry], *more: Entry) -> Entry:
            inputs = self._behind_size(of, "resident", context, is_bound=found.is_bound(of))
            name = f"{self._names[of]}/resident"
            return self._series(name, found.samples(of), "B", [*inputs, *more])

        return series(side, context, self._terms.resident_facts[side - 1], series(0, []))

    def _behind_size(
        self, side: int, measure: Measure, context: Sequence[Entry], *, is_bound: bool
    ) -> list[Entry]:
        workload = self._sides[side].first
        how = self._method(workload, more={"memory": measure, "is_bound": is_bound})
        if workload.extras() or self._outputs.required:  # load is nothing to a size otherwise
            return [how, self._shared, *context]
        return [how, self._shared]

    def _calls(self, side: int) -> dict[str, object]:
        """What a candidate's figure rests on, and what it leaves out."""
        if not side:
            return {}
        rounds = self.rounds
        facts: dict[str, object] = {"calls": sum(s.calls for s in rounds.samples[side])}
        firsts = [self._sides[one].first.first_call for one in (0, side)]
        if all(firsts):
            facts["first_calls"] = [first.seconds for first in firsts if first]
        if side in self._doubts and not self._sides[side].first.doubt:
            facts["doubt"] = self._doubts[side]
        return facts | {"pauses": pauses.described(rounds, side)}


def _with_hint(found: Comparison | Candidates, rounds: Rounds) -> Comparison | Candidates:
    """The ledger does not say whether the runs could have shared a core."""
    is_noisy = isinstance(found, Comparison) and found.stands and found.interval and found.advice
    long_enough = all((side[0].cpu or 0) >= scheduling.SHORTEST_TOGETHER for side in rounds.samples)
    if is_noisy and rounds.schedule.alone and not rounds.schedule.together and long_enough:
        assert isinstance(found, Comparison)
        hint = "--together is usually much faster, if the runs need no port or file to themselves."
        return replace(found, advice=(*found.advice, hint))
    return found


def _if_left_running(workload: Workload) -> list[str]:
    """Its warnings."""
    return [*workload.method().get("warnings", ())] if workload.left_running else []


def _check_labels(labels: Sequence[object]) -> None:
    if not 1 <= len(labels) <= CANDIDATES:
        raise InputError(f"a comparison takes 1 to {CANDIDATES} candidates")
    reserved = {"", "baseline", "control"}
    for label in labels:
        if label is not None and (not isinstance(label, str) or label.strip() in reserved):
            raise InputError(f"{label!r} cannot be a candidate's label")
