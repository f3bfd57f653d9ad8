"""Recording what a run saw, under thresholds that were recorded before it."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from evidence.ledger.write.batch import Batch, requirement
from evidence.measurement import plan as options
from evidence.measurement.watch import Watch
from evidence.qualification.fields import amount, cores_of
from evidence.qualification.plan import Plan
from evidence.qualification.state import State
from evidence.qualification.tasks import Task
from evidence.runs.handles import Limit
from evidence.text.amounts import enough, enough_percent
from evidence.text.display import quantity
from evidence_verify.format import nodes
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import guards

CONTAMINATION = "contamination"  # the role of facts on why a task was discarded
DELAY_QUANTILE = Fraction(19, 20)
_DEADLINE_PARTS = 4  # of which the client may take one


class Contaminated(Exception):
    """`support` is the discarded series, and facts on the cause."""

    def __init__(self, reason: str, support: Sequence[Entry]) -> None:
        super().__init__(reason)
        self.support = support


class Guards:
    """Of one run: make it before the run, then record through it, and `judge` at the end."""

    def __init__(
        self, plan: Plan, state: State, task: Task, watch: Watch, code: Sequence[Entry]
    ) -> None:
        self._plan, self._state, self._task, self._watch = plan, state, task, watch
        limits = options.Plan(
            warmup=0,
            default_time=0,
            max_load=amount(plan.measure.max_load),
            max_drift=amount(plan.measure.max_drift),
        )
        first, streams = Batch(), task.workloads if task.step == "fit" else ()
        self._context = [first.policy(watch.checks(limits)), *code]
        self._schedules = {
            name: first.policy([requirement(Limit("quantile", q=DELAY_QUANTILE, at_most=most))])
            for name in streams
            if (most := float(self._allowed_delay(name)))
        }
        state.session.commit(first)
        self._series: list[Entry] = []
        self.delays: dict[str, Entry] = {}
        self.warnings: dict[str, str] = {}  # for all series of a workload

    def open(self, batch: Batch, delays: Mapping[str, Sequence[float]]) -> None:
        """Record the run's conditions, which every series of it rests on."""
        self._batch, environment = batch, self._state.session.environment(batch)
        self.delays = {
            name: batch.series(
                self._state.full(f"{self._task.name}/{name}/delay"),
                delays[name],
                unit="s",
                source="measured",
                inputs=[environment, policy],
            )
            for name, policy in self._schedules.items()
        }
        conditions = [*self._watch.conditions(batch, environment), *self.delays.values()]
        self._context = [environment, *self._context, *conditions]

    def series(
        self, name: str, workload: str, values: Sequence[float], unit: str = "s", warning: str = ""
    ) -> Entry:
        plan, own = self._plan, self._plan.workloads[workload]
        client = own.cores if own.neighbour else plan.client.cores if plan.client else None
        pins = {"server": plan.services[self._task.path].cores, "client": client}
        warnings = [*filter(None, [warning, self.warnings.get(workload)])]
        if own.may_be_cached:
            warnings.append(
                f"{workload} repeats its requests, and the plan lets a cache answer them"
            )
        method = self._batch.method(
            "measured",
            timer="perf_counter",
            path="end to end",
            data=own.data,
            cores={role: cores_of(x) for role, x in pins.items() if x is not None} or None,
            warnings=warnings or None,
        )
        entry = self._batch.series(
            self._state.full(name),
            values,
            unit=unit,
            source="measured",
            inputs=[*self._context, *method],
        )
        self._series.append(entry)
        return entry

    def judge(self) -> None:
        """If a check has failed, the series are discarded. Load explains a late client."""
        failed = (
            e for e, _ in self._batch.nodes if type(e.node) is nodes.Reduction and e.value is False
        )
        if check := min(failed, key=lambda e: e.inputs[0] in self.delays.values(), default=None):
            cause, size, reason = self._cause(check)
            for one in self._series:
                self._batch.discard(one, reason)
            facts = {"cause": cause, "size": float(size), "reason": reason}
            why = self._batch.facts(CONTAMINATION, facts, source="declared")
            raise Contaminated(reason, [*self._series, why])

    def _cause(self, check: Entry) -> tuple[str, Fraction, str]:
        """What it is, how large, and the reason in words."""
        assert isinstance(check.node, nodes.Reduction)
        if check.node.op == "steady":
            levels = guards.levels(check.inputs[0].values)
            drift = 1 - min(levels) / (max(levels) or 1)
            return "drift", drift, f"{check.detail}{self._watch.advice()}"
        if check.node.op == "quiet":
            params = guards.QuietParams(**check.node.params)
            load = guards.foreign_load(check.inputs[0], params)
            if guards.is_mostly_quota(check.inputs[0], params):
                return "load", load, f"{check.detail}; raise the container's CPU limit"
            reason = (
                f"{check.detail}; stop other work, or name it in `processes`. On a VM it may be "
                f"the host's. A measure.max_load of {enough_percent(min(load, Fraction(1)))} "
                "would do, and be shown as loosened"
            )
            return "load", load, reason
        name = next(name for name, series in self.delays.items() if series is check.inputs[0])
        late = Batch().reduce("quantile", check.inputs, {"q": DELAY_QUANTILE}).value
        assert isinstance(late, float)
        terms = self._plan.terms(name, self._task.share)
        needs = {
            "period": (late > terms["period"][0], Fraction(late) * self._task.share),
            "deadline": (
                Fraction(late) * _DEADLINE_PARTS > terms["deadline"][0],
                Fraction(late) * _DEADLINE_PARTS,
            ),
        }
        remedies = (f"a {term} of {enough(x)}" for term, (is_short, x) in needs.items() if is_short)
        reason = (
            f"the client could not keep {name}'s schedule: one frame in 20 left "
            f"{quantity(late, 's')} late or more (limit "
            f"{quantity(float(self._allowed_delay(name)), 's')}). Give it a free core with "
            f"client.cores; or {' and '.join(remedies)} would do"
        )
        return f"the schedule of {name}", Fraction(late), reason

    def _allowed_delay(self, stream: str) -> Fraction:
        terms = self._plan.terms(stream, self._task.share)
        return min(terms["period"][0], terms["deadline"][0] / _DEADLINE_PARTS)
