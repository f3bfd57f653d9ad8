"""From workloads to nodes: the policy before the run, and the samples and claims after it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import Any, Literal

from evidence.ledger.write import rates
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import code, earlier, engine, first_calls
from evidence.measurement.functions import size_batches
from evidence.measurement.outputs import Outputs
from evidence.measurement.plan import Plan
from evidence.measurement.queues import Poller
from evidence.measurement.rounds import Rounds
from evidence.measurement.schedule import Schedule
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Failure, Workload
from evidence.runs.inference import SUMMARY
from evidence.runs.measurement import Recording
from evidence.runs.record import Record
from evidence.runs.run import Run
from evidence.system import progress, sensors
from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.exact import Array
from evidence_verify.ops.timing import outputs

Fixture = AbstractContextManager[object]  # sets up on entry, and cleans up on exit
EXTREMES = ("min", "max")
_BATCHES = "each sample is the mean of many calls, which says nothing of the extremes of one"


@contextmanager
def on_failure(record: Callable[[str], None]) -> Iterator[None]:
    """`record` is given the reason, before the exception goes on."""
    try:
        yield
    except InputError:
        raise  # a wrong request is no attempt
    except BaseException as error:
        # An exception's own words can hold paths and secrets, so only its type is kept.
        is_ours = isinstance(error, Failure)
        record(str(error) if is_ours else f"it ended with {type(error).__name__}")
        raise


class Sampler:
    """What a measurement and a comparison share. `support` is further inputs of their series.

    Ctrl-C during the rounds ends them early. What was measured is then recorded and returned as
    usual, with `interrupted` set, and it is for the caller to stop.
    """

    rounds: Rounds
    _outputs: Outputs
    has_failed = False
    _statistics: Sequence[str] = SUMMARY  # that are claimed of each series

    def __init__(
        self,
        session: Session,
        name: str,
        plan: Plan,
        support: Sequence[Entry] = (),
        *,
        claims: Literal["all", "values", "none"] = "all",
        within: str | None = None,
    ):
        """`within` names the suite of a member. `claims` is for runs of old commits.

        With "values", a failure is not recorded. With "none", only the series are.
        """
        self._claiming, self._within = claims, within
        self._session, self._name = session, session.name(name)
        self._plan, self._support = plan, support
        self._batch = Batch()
        self._claims: dict[str, Entry] = {}
        self._earlier = earlier.Earlier(session, name)
        self._warnings: list[str] = []
        self._records: list[Record] = []  # that it is going to make, each after its members
        self.run: Run | None = None  # once it is in the ledger, also if it failed
        self.interrupted = False

    def _parts(self, workload: Workload) -> list[str]:
        """That the claims about one workload play."""
        beside = [f"{extra}/{op}" for extra in workload.extras() for op in SUMMARY]
        rate = [] if self._plan.work is None else ["rate"]
        return [*self._statistics, *rate, *beside]

    def _announce(self, records: Sequence[Record]) -> None:
        """Before any work, which a clash of names would waste."""
        self._session.refuse_clashes(records)
        self._records = list(records)
        self._warnings += self._earlier.warnings(records)

    @contextmanager
    def _set_up(self, first: Workload, fixture: Fixture) -> Iterator[progress.Show]:
        """Within this, the work can be timed. If it fails, that is recorded."""
        plan = self._plan
        with sensors.pinned(plan.affinity):
            self._cores = sensors.usable_cores()
        with (
            on_failure(self._record_failure),
            fixture,
            sensors.pinned(plan.affinity),
            progress.bar(self._name, wanted=plan.progress) as show,
        ):
            # After the set-up, which may have started the backends.
            load = first.load(self._cores, plan.backends)
            self._watch = Watch(self._name, load, first.clock(self._cores), plan.max_load)
            yield show

    def _describe(self, guards: Sequence[Entry] | None = None) -> None:
        """Add the environment and the guards' series to the batch. A suite gives its `guards`."""
        taken, first = self.rounds, self.rounds.workloads[0]
        taken.forget_unfinished()
        runs, self.interrupted = self._plan.runs, taken.stopped == "interrupted"
        if self.interrupted:
            self._warnings.append(f"interrupted after {counted(taken.count, 'run')}")
        elif runs and taken.count < runs:
            self._warnings.append(f"the time limit ended it after {taken.count} of {runs} runs")
        self._device, self._environments = first.device, dict[object, Entry]()
        environment = self._environment(first.method().get("revision"))
        if guards is None:
            guards = self._watch.conditions(self._batch, environment)
        self._guards = guards
        witnesses = self._session.resolve_all([*dict.fromkeys(self._outputs.witnesses)])
        self._support = [*self._support, *witnesses]

    def _outputs_of(self, side: int, lead: str) -> Entry:
        """A race does not show every time, so a rejection stands against the claim `lead`."""
        facts, fault = self._outputs.facts(side), None
        if self._plan.check and not self._outputs.witnesses:
            context = [*self._environments.values(), *self._support]
            check = getattr(self._plan.check, "__code__", None)
            fingerprints = cache(partial(code.fingerprints, context, check=check))
            if outputs.REJECTED in facts["candidate"]:
                fault = self._batch.facts(code.ROLE, fingerprints(), source="measured")
            elif fault := self._earlier.fault(lead, fingerprints):
                facts["baseline"].append(outputs.ACCEPTED)
                facts["candidate"].append(outputs.REJECTED)
                self._warnings.append(
                    "the wrong output was that of an earlier run of the same code: mend the code, "
                    f"or run `evidence discard {lead} --reason TEXT`"
                )
        inputs = [fault] if fault else []
        return self._batch.facts(outputs.ROLE, facts, source="measured", inputs=inputs)

    def _environment(self, revision: object) -> Entry:
        """It names the commit that was measured: a revision's, or else that of the checkout."""
        if revision not in self._environments:
            commit = str(revision) if revision else None
            self._environments[revision] = self._session.environment(
                self._batch, self._device, commit
            )
        return self._environments[revision]

    def _record_failure(self, why: str) -> None:
        if self._claiming == "all":
            self._batch = Batch()
            for name in (name for record in self._records for name in record.claims):
                self._batch.unmeasured(name, why)
            self._commit()

    def _record_extras(
        self,
        name: str,
        workload: Workload,
        context: Sequence[Entry],
        made: Mapping[str, Entry] = {},
        *,
        discard: bool = False,
    ) -> None:
        """Some of their series may have been `made` already."""
        for part, (unit, samples, failure) in workload.extras().items():
            if failure:
                self._no_summary(f"{name}/{part}", failure)
            else:
                series = made.get(part) or self._series(f"{name}/{part}", samples, unit, context)
                self._summarise(f"{name}/{part}", series, discard=discard)

    def _series(
        self, name: str, samples: Sequence[float] | Array, unit: str, context: Sequence[Entry]
    ) -> Entry:
        said = (getattr(e.node, "facts", {}) for e in context if e.role == "method")
        environment = self._environment(next(said, {}).get("revision"))
        guards = self._guards if any(one.role == "policy" for one in context) else ()
        inputs = [environment, *context, *guards, *self._support]
        return self._batch.series(name, samples, unit=unit, source="measured", inputs=inputs)

    def _method(
        self,
        workload: Workload,
        warnings: Sequence[str] = (),
        more: Mapping[str, object] = {},
        caveats: Sequence[str] = (),
    ) -> Entry:
        """A caveat is a warning that the series may not measure what was meant.

        It is a clause that can follow "But", and goes into the answer's first line and into
        documents. A workload gives its own in its method, under "caveats".
        """
        plan = self._plan
        facts: dict[str, Any] = {"timer": workload.timer, "path": plan.path or workload.path}
        facts |= {"data": plan.data, "affinity": plan.affinity and list(plan.affinity)}
        facts |= {**workload.method(), **more}
        if counts := workload.by_process(self.rounds.count):
            facts["by_process"] = counts
        if caveats := [*dict.fromkeys([*facts.pop("caveats", ()), *caveats])]:
            facts["caveats"] = caveats
        facts["warnings"] = [
            *dict.fromkeys([*caveats, *facts.get("warnings", ()), *self._warnings, *warnings])
        ]
        if backends := len(plan.backends):
            facts["backends"] = backends
        return self._batch.facts("method", facts, source="measured")

    def _summarise(
        self, name: str, series: Entry, *, discard: bool = False, of_batches: bool = False
    ) -> None:
        """The usual claims, or none if the clock drifted. A paired series keeps its ratio."""
        drift = next(
            (
                str(entry.detail)
                for entry, _ in self._batch.nodes
                if isinstance(entry.node, nodes.Reduction)
                and (entry.node.op, entry.inputs, entry.value) == ("steady", (series,), False)
            ),
            None,
        )
        if drift is None:
            for op in self._statistics:
                if of_batches and op in EXTREMES:
                    claim = self._batch.unmeasured(f"{name}/{op}", _BATCHES, [series])
                else:
                    claim = self._batch.attempt(f"{name}/{op}", op, [series])
                self._claims[f"{name}/{op}"] = claim
            return
        reason = drift + self._watch.advice()
        if discard:
            self._batch.discard(series, reason)
        self._no_summary(name, reason, self._guards)

    def _claim_rate(self, name: str) -> None:
        if self._plan.work is not None:
            median = self._claims[f"{name}/median"]
            self._claims[f"{name}/rate"] = rates.claim(self._batch, name, self._plan.work, median)

    def _no_summary(self, name: str, reason: str, support: Sequence[Entry] = ()) -> None:
        for op in self._statistics:
            self._claims[f"{name}/{op}"] = self._batch.unmeasured(f"{name}/{op}", reason, support)

    def _finished(self) -> Batch:
        """With the run's records, and with what an earlier run left retired."""
        for record in self._records:
            self._batch.run(record)
        self._earlier.retire(self._batch)
        return self._batch

    def _commit(self) -> None:
        self._session.commit(batch := self._finished())
        (self.run,) = self._session.runs_in(batch)


class Measurer(Sampler):
    def measure(self, workload: Workload, fixture: Fixture) -> Recording:
        name, plan = self._name, self._plan
        self._announce([Record("measurement", name, tuple(self._parts(workload)))])
        self._outputs = Outputs([workload], check=plan.check)
        with self._set_up(workload, fixture) as show:
            # Thresholds come first: they are in the journal before any sample is taken.
            checks = [*self._watch.checks(plan)]
            if plan.check:
                checks.append((outputs.CHECK, {}))
            policy = (first := Batch()).policy(checks)
            self._session.commit(first)
            workload.warm_up(plan.warmup)
            size_batches([[workload]])
            workload.keep(0)
            self._outputs.watch()
            self.rounds = Rounds([workload], Schedule())
            engine.run([self], plan, self._watch, show)

        self._describe()
        first_call = {"first_call": workload.first_call.seconds} if workload.first_call else {}
        caveats = first_calls.of_measurement(workload, self.rounds)
        tested = [self._outputs_of(0, f"{name}/median")] if plan.check else []
        how = self._method(workload, (), first_call | self._outputs.checked(0), caveats)
        context = [how, policy, *tested]
        series = self._series(name, self.rounds.times(0, "wall"), "s", context)
        self._summarise(name, series, discard=True, of_batches=workload.loops > 1)
        self._claim_rate(name)
        self._record_extras(name, workload, context, discard=True)
        batch = self._finished()
        self._session.commit(batch.without_claims() if self._claiming == "none" else batch)
        self.run = self._session.recording(batch, series)
        return self.run

    def advance(self, poller: Poller) -> None:
        self.rounds.take(poller)

    def look(self, budget: float) -> float:
        """No number of samples is enough."""
        return math.inf
