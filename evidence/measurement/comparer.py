"""A comparison, from its workloads to its claims. The rule that judges it is the auditor's."""

import logging
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evidence.ledger.read.subjects import machine_name
from evidence.ledger.write import environment, numbers
from evidence.ledger.write.batch import Batch
from evidence.measurement import rounds, watch
from evidence.measurement import schedule as scheduling
from evidence.measurement.outputs import Outputs
from evidence.measurement.sampler import Fixture, Sampler
from evidence.measurement.schedule import Schedule
from evidence.measurement.workload import Workload
from evidence.runs import resolution
from evidence.runs.candidates import Candidates
from evidence.runs.comparison import Comparison
from evidence.runs.inference import PAIRED
from evidence.runs.record import Record
from evidence.system import sensors
from evidence.system.progress import Show
from evidence.system.settings import is_scratch
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import comparison, outputs, pairs

CANDIDATES = 30
_log = logging.getLogger("evidence")
_CLAIMS: dict[str, tuple[str, dict[str, str]]] = {
    "verdict": ("comparison_verdict", {}),
    "ratio": ("comparison", {"part": "ratio"}),
    "ratio/low": ("comparison", {"part": "low"}),
    "ratio/high": ("comparison", {"part": "high"}),
    "control": ("comparison", {"part": "control"}),
    "gate": ("comparison_gate", {}),
    "speedup": ("suite", {"part": "speedup"}),
    "speedup/low": ("suite", {"part": "speedup_low"}),
    "speedup/high": ("suite", {"part": "speedup_high"}),
}
_SHARED_CORE = "the runs shared one core, so their wall times say nothing of a run on its own"
_CLOCK_NAMES = {"own": "own time", "cpu": "CPU time"}


class Side(NamedTuple):
    """The baseline or a candidate, as the two runs that it has in each round."""

    first: Workload
    again: Workload


class Comparer(Sampler):
    """Sides are numbered from the baseline, 0. Side s has the workloads 2s and 2s + 1."""

    paired_parts: Sequence[str] = PAIRED
    judged: Sequence[Entry] = ()  # afterwards, the series that the ops take, for each candidate

    def compare(
        self,
        baseline: Side,
        candidates: Mapping[Any, Side],
        fixture: Fixture,
        *,
        builds: bool = False,
    ) -> Comparison | Candidates:
        """A lone candidate may have the label None: its claims stand directly under the name.

        `builds` says that the two runs of a side come from separate builds.
        """
        self._arrange(baseline, candidates, builds=builds)
        self._bystanders = sensors.descendants()
        with self._set_up(baseline.first, fixture) as show:
            taken = self._take(show)
        self._describe(taken, baseline.first)
        self._claim(taken)
        self._commit()
        assert isinstance(self.run, Comparison | Candidates)
        return _with_hint(self.run, taken) if baseline.first.is_process else self.run

    def _arrange(self, baseline: Side, candidates: Mapping[Any, Side], *, builds: bool) -> None:
        name, plan = self._name, self._plan
        _check_labels(list(candidates))
        sides = [f"{name}/baseline", *(f"{name}/{label or 'candidate'}" for label in candidates)]
        prefixes = [name if label is None else f"{name}/{label}" for label in candidates]
        self._arms = [arm for side in sides for arm in (side, f"{side}-again")]
        self._workloads = [one for side in (baseline, *candidates.values()) for one in side]
        self._outputs, self._builds = Outputs(self._workloads, plan.same_output), builds
        is_gated = plan.fail_if_slower is not None
        paired = [part for part in self.paired_parts if part != "gate" or is_gated]
        self._prefixes, self._paired, own = prefixes, paired, self._parts(baseline.first)
        of_baseline = [f"baseline/{part}" for part in own]
        if None in candidates:
            parts = (*paired, *of_baseline, *(f"candidate/{part}" for part in own))
            self._announce([Record("comparison", name, parts, within=self._within)])
        else:
            members = [Record("comparison", one, (*paired, *own), within=name) for one in prefixes]
            self._announce([*members, Record("comparison", name, (*of_baseline,), (*candidates,))])

    def _claim(self, taken: rounds.Rounds) -> None:
        self.judged = self._record(taken)
        for prefix, series in zip(self._prefixes, self.judged, strict=True):
            for part in self._paired:
                op, params = _CLAIMS[part]
                self._batch.attempt(f"{prefix}/{part}", op, [series], params)

    # Before the samples

    def _take(self, show: Show) -> rounds.Rounds:
        plan, workloads = self._plan, self._workloads
        for i, workload in enumerate(workloads):
            # The trial is the warm-up's last call.
            workload.warm_up(max(plan.warmup - 1, 0), workloads[0] if i else None)
        for first, again in zip(workloads[::2], workloads[1::2], strict=True):
            again.loops = first.loops
        schedule = scheduling.choose(workloads, self._outputs.try_all(), plan)
        while True:
            if self._load and schedule.clock == "wall":  # there, the load decides what can pass
                self._load.disown_busy(self._bystanders)
            self._commit_rules(schedule)
            began = time.monotonic()
            taken = rounds.take(workloads, schedule, plan, self._watch, show, self._need)
            if not taken.revised:
                break
            schedule = taken.revised
            if plan.max_time:  # at least one round is taken, whatever is left
                plan = replace(plan, max_time=max(plan.max_time - time.monotonic() + began, 1e-9))
        if self._outputs.required and taken.stopped != "interrupted":
            try:
                self._outputs.try_all()  # a cache may have spoilt the later calls
            except KeyboardInterrupt:
                taken.stopped = "interrupted"
        return taken

    def _commit_rules(self, schedule: Schedule) -> None:
        """Thresholds and the clock come first: they are in the journal before any sample."""
        batch, guards = Batch(), self._watch.checks(self._plan)
        run = secrets.token_hex(16)
        self._rules = [self._rule(s, schedule, run) for s in range(1, len(self._workloads) // 2)]
        checks = [*guards, (outputs.CHECK, {})] if self._outputs.required else guards
        self._guard_policy, self._candidate_policy = batch.policy(guards), batch.policy(checks)
        self._policies = [
            batch.policy([*checks, (comparison.CONTROL, rule.model_dump())]) for rule in self._rules
        ]
        with self._session.reading() as reader:
            self._condemned = self._rules[0].instrument in reader.condemned and not self._builds
            announced, is_new = reader.latest("facts", "auditor"), not reader.root
        if not announced:
            batch.facts("auditor", {"needs": comparison.FIRST_VERSION}, source="declared")
        self._session.commit(batch)
        if not (announced or is_new or is_scratch(self._session.folder.path)):
            _log.warning(
                "note: from now on, auditing this ledger needs evidence %s or later",
                comparison.FIRST_VERSION,
            )

    def _rule(self, side: int, schedule: Schedule, run: str) -> comparison.Rule:
        plan, first = self._plan, self._workloads[0]
        machine = machine_name(environment.machine() | {"device": first.device})
        timer = _CLOCK_NAMES.get(schedule.clock, first.timer)
        if schedule.together:
            timer += ", together"

        def escapes(workloads: Sequence[Workload]) -> bool:
            hidden = schedule.clock == "cpu" and any(one.hid_children for one in workloads)
            return hidden or any(one.left_running for one in workloads)

        return comparison.Rule.model_construct(
            baseline=self._timed_name(0, schedule),
            control=self._timed_name(1, schedule),
            again=self._timed_name(2 * side + 1, schedule),
            precision=plan.share("precision"),
            confidence=plan.share("confidence"),
            band=plan.share("aa_band") or numbers.proportion(pairs.BAND, "band"),
            widen=plan.aa_band is None,
            gate=plan.share("fail_if_slower"),
            instrument="; ".join(filter(None, [timer, first.path, machine, plan.runner])),
            run=run,
            clock=schedule.clock,
            together=schedule.together,
            one_core=len(self._cores) == 1 and schedule.clock != "timer",
            builds=self._builds,
            uncounted=escapes(self._workloads[2 * side :][:2]) and not escapes(self._workloads[:2]),
        )

    def _timed_name(self, arm: int, schedule: Schedule) -> str:
        """The name of an arm's series on the comparison's clock."""
        name = self._arms[arm]
        return f"{name}/{schedule.clock}" if schedule.clock in _CLOCK_NAMES else name

    # Between the rounds

    def _need(self, taken: rounds.Rounds, budget: float) -> float:
        times = [np.array([*map(taken.schedule.seconds, arm)]) for arm in taken.samples]
        overload, may_ease = (
            self._watch.overload(),
            self._watch.load_may_ease(taken.seconds, budget),
        )
        needed = 0.0
        for side, rule in enumerate(self._rules, 1):
            arms = comparison.Arms(times[2 * side], times[2 * side + 1], times[0], times[1])
            wrong = self._outputs.required and self._outputs.differ(side)
            found = comparison.analyse(arms, rule, overload, wrong)
            if not resolution.answered(found, condemned=self._condemned, load_may_ease=may_ease):
                needed = max(needed, resolution.seconds_needed(found, taken.seconds))
        return max(needed, watch.LOAD_SECONDS) if taken.seconds < watch.LOAD_SECONDS else needed

    # After the samples

    def _record(self, taken: rounds.Rounds) -> list[Entry]:
        """Every arm's series. Returns the one that is judged for each candidate."""
        facts = {
            "arms": self._arms,
            "order": bytes(taken.order),
            "seconds": taken.seconds,
            "stopped": taken.stopped,
            "run": self._rules[0].run,
        }
        self._rounds = self._batch.facts("rounds", facts, source="measured")
        self._warnings += taken.schedule.warnings
        baseline = [self._record_arm(arm, taken, [], [self._guard_policy]) for arm in (0, 1)]
        # A claim shows only what the candidate's series says, so that must speak for all four arms.
        said = [words for one in self._workloads[:2] for words in _if_left_running(one)]
        judged = []
        for side, policy in enumerate(self._policies, 1):
            again = self._record_arm(2 * side + 1, taken, [], [self._guard_policy])
            given = []
            if self._outputs.required:
                given = [
                    self._batch.facts(outputs.ROLE, self._outputs.facts(side), source="measured")
                ]
            twin = self._workloads[2 * side + 1]
            warnings = [*said, *_if_left_running(twin), *self._outputs.warnings(side)]
            context, ruled = [*given, self._candidate_policy], [*given, policy, again, *baseline]
            judged.append(self._record_arm(2 * side, taken, warnings, context, ruled))
        return judged

    def _record_arm(
        self,
        arm: int,
        taken: rounds.Rounds,
        warnings: Sequence[str],
        context: Sequence[Entry],
        ruled: Sequence[Entry] | None = None,
    ) -> Entry:
        """Its wall times, and its times on the comparison's clock, which are returned.

        Those have `ruled` in place of `context`, where it is given.
        """
        name, workload, schedule = self._arms[arm], self._workloads[arm], taken.schedule
        shared = [self._method(workload, warnings), self._rounds]
        timed_name, timed_context = self._timed_name(arm, schedule), ruled or context
        walls = [sample.wall for sample in taken.samples[arm]]
        if timed_name == name:
            timed = wall = self._series(name, walls, "s", [*shared, *timed_context])
        else:
            how = shared[0]
            if schedule.together:
                how = self._method(workload, [*warnings, _SHARED_CORE])
            wall = self._series(name, walls, "s", [how, self._rounds, *context])
            # It rests on the wall times, so that a discard of those withdraws the result.
            seconds = [*map(schedule.seconds, taken.samples[arm])]
            timed = self._series(timed_name, seconds, "s", [*shared, *timed_context, wall])
        if arm % 2 == 0:
            if schedule.together:
                self._no_summary(name, _SHARED_CORE)
            else:
                self._summarise(name, wall, of_batches=workload.loops > 1)
            self._claim_rate(name)
            self._record_extras(name, workload, [*shared, *context])
        return timed


def _with_hint(found: Comparison | Candidates, taken: rounds.Rounds) -> Comparison | Candidates:
    """The ledger does not say whether the runs could have shared a core."""
    is_noisy = isinstance(found, Comparison) and found.stands and found.interval and found.advice
    long_enough = all((arm[0].cpu or 0) >= scheduling.SHORTEST_TOGETHER for arm in taken.samples)
    if is_noisy and taken.schedule.alone and not taken.schedule.together and long_enough:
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
