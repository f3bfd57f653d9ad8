"""From workloads to nodes: the policy before the run, and the samples and claims after it."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from evidence.ledger import environment, numbers
from evidence.ledger.batch import SUMMARY, Batch
from evidence.ledger.handles import Recording
from evidence.ledger.session import Session
from evidence.measuring import earlier, rounds
from evidence.measuring.comparison import Comparison
from evidence.measuring.plan import Plan
from evidence.measuring.watch import Watch
from evidence.measuring.workload import Failure, Workload
from evidence.system import progress, sensors
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing import paired
from evidence_verify.ops.timing.paired import ControlParams

CANDIDATES = 30
Fixture = AbstractContextManager[object]  # sets up on entry, and cleans up on exit
_PAIRED: dict[str, tuple[str, dict[str, str]]] = {
    "verdict": ("verdict", {}),
    "ratio": ("paired", {"part": "ratio"}),
    "ratio/low": ("paired", {"part": "low"}),
    "ratio/high": ("paired", {"part": "high"}),
    "control": ("paired", {"part": "control"}),
    "gate": ("gate", {}),
}


class Run:
    """One measurement or comparison. `support` is further inputs of its series, such as code."""

    def __init__(self, session: Session, name: str, plan: Plan, support: Sequence[Entry] = ()):
        self._session, self._name, self._plan, self._support = (
            session,
            session.name(name),
            plan,
            support,
        )
        self._batch = Batch()
        self._claims: dict[str, Entry] = {}
        self._earlier = earlier.Earlier(session, name)
        self._warnings = list(self._earlier.warnings)

    def measure(self, workload: Workload, fixture: Fixture) -> Recording:
        name = self._name
        names = [f"{name}/{op}" for op in SUMMARY]
        names += [f"{name}/{part}/{op}" for part in workload.extras() for op in SUMMARY]
        taken = self._take([workload], fixture, None, names)
        series = self._record(name, workload, taken.samples[0], [self._policy], discard=True)
        self._commit(self._batch)
        claims = {full.removeprefix(f"{name}/"): claim for full, claim in self._claims.items()}
        return self._session.recording(series, claims)

    def compare(
        self,
        baseline: Workload,
        control: Workload,
        candidates: Mapping[Any, Workload],
        twins: Sequence[Workload],
        fixture: Fixture,
    ) -> list[Comparison]:
        """A lone candidate may have the label None: its claims stand directly under the name.

        Where the control is the baseline itself, `twins` runs each candidate a second time too.
        Otherwise the baseline would more often find the caches as it left them, and always win.
        """
        name, rule = self._name, self._rule(baseline)
        if not 1 <= len(candidates) <= CANDIDATES:
            raise InputError(f"a comparison takes 1 to {CANDIDATES} candidates")
        for label in candidates:
            if label is not None and (
                not isinstance(label, str) or label.strip() in ("", "baseline", "control")
            ):
                raise InputError(f"{label!r} cannot be a candidate's label")
        prefixes = [name if label is None else f"{name}/{label}" for label in candidates]
        arms = [f"{name}/{label or 'candidate'}" for label in candidates]
        parts = {part: how for part, how in _PAIRED.items() if rule.gate or part != "gate"}
        names = [f"{prefix}/{part}" for prefix in prefixes for part in parts]
        names += [f"{arm}/{op}" for arm in (rule.baseline, *arms) for op in SUMMARY]
        taken = self._take([baseline, control, *candidates.values()], fixture, rule, names, twins)
        again = [f"{arm}-again" for arm in arms[: len(twins)]]

        facts = {
            "arms": [rule.baseline, rule.control, *arms, *again],
            "claims": names,
            "order": bytes(taken.order),
            "seconds": taken.seconds,
            "stopped": taken.stopped,
            "run": rule.run,
        }
        shared = [self._batch.facts("rounds", facts, source="measured"), self._policy]
        first = self._record(rule.baseline, baseline, taken.samples[0], shared)
        second = self._series(rule.control, taken.samples[1], "s", [self._method(control), *shared])
        context = [shared[0], self._paired_policy, first, second]
        for arm, twin, samples in zip(again, twins, taken.samples[2 + len(arms) :], strict=True):
            self._series(arm, samples, "s", [self._method(twin), *shared])
        measured = []
        for prefix, arm, workload, samples in zip(
            prefixes, arms, candidates.values(), taken.samples[2 : 2 + len(arms)], strict=True
        ):
            measured.append(series := self._record(arm, workload, samples, shared, context))
            for part, (op, params) in parts.items():
                self._claims[f"{prefix}/{part}"] = self._batch.attempt(
                    f"{prefix}/{part}", op, [series], params
                )
        self._commit(self._batch)
        return [
            self._comparison(prefix, arm, series, taken)
            for prefix, arm, series in zip(prefixes, arms, measured, strict=True)
        ]

    def claims(self) -> list[Claim]:
        """All that the run claimed, also if it failed."""
        with self._session.reading() as reader:  # the history has the earlier controls
            return [reader.claim(claim.id) for claim in self._claims.values()]

    def _rule(self, workload: Workload) -> ControlParams:
        plan = self._plan
        machine = environment.machine_name(environment.machine() | {"device": workload.device})
        return ControlParams.model_construct(
            baseline=f"{self._name}/baseline",
            control=f"{self._name}/baseline-again",
            precision=numbers.proportion(plan.precision, "precision"),
            confidence=numbers.proportion(paired.CONFIDENCE, "confidence"),
            band=plan.share("aa_band") or numbers.proportion(paired.BAND, "band"),
            widen=plan.aa_band is None,
            gate=plan.share("fail_if_slower"),
            instrument=f"{workload.timer}; {workload.path}; {machine}",
            run=secrets.token_hex(16),
        )

    def _take(
        self,
        workloads: Sequence[Workload],
        fixture: Fixture,
        rule: ControlParams | None,
        names: Sequence[str],
        twins: Sequence[Workload] = (),
    ) -> rounds.Rounds:
        plan, first = self._plan, workloads[0]
        with sensors.pinned(plan.affinity):
            cores = sensors.usable_cores()
        with (
            self._failure_recorded(names),
            fixture,
            sensors.pinned(plan.affinity),
            progress.bar(self._name, wanted=plan.progress) as show,
        ):
            # After the set-up, which may have started the backends.
            load = sensors.foreign_load(cores, plan.backends)
            self._watch = Watch(self._name, load, first.clock(cores))
            self._commit_policies(rule)
            for i, workload in enumerate(workloads):
                workload.warm_up(plan.warmup, first if i else None)
            if rule:
                workloads[1].loops = first.loops
            for twin, candidate in zip(twins, workloads[2:], strict=False):
                twin.warm_up(plan.warmup, candidate)
                twin.loops = candidate.loops
            taken = rounds.take([*workloads, *twins], plan, self._watch, show, rule, len(twins))
        if plan.runs and (count := len(taken.samples[0])) < plan.runs:
            self._warnings.append(f"the time limit ended it after {count} of {plan.runs} runs")
        self._environment = self._session.environment(self._batch, first.device)
        self._guards = self._watch.conditions(self._batch, self._environment)
        return taken

    def _commit_policies(self, rule: ControlParams | None) -> None:
        """Thresholds come first: they are in the journal before any sample is taken."""
        batch, checks = Batch(), self._watch.checks(self._plan)
        self._policy = self._paired_policy = batch.policy(checks)
        if rule:
            self._paired_policy = batch.policy([*checks, ("aa_control", rule.model_dump())])
        self._session.commit(batch)

    @contextmanager
    def _failure_recorded(self, names: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise  # a wrong request is no attempt
        except BaseException as error:
            # An exception's own words can hold paths and secrets, so only its type is kept.
            why = (
                str(error)
                if isinstance(error, Failure)
                else f"it ended with {type(error).__name__}"
            )
            batch = Batch()
            self._claims = {name: batch.unmeasured(name, why) for name in names}
            self._commit(batch)
            raise

    def _record(
        self,
        name: str,
        workload: Workload,
        times: Sequence[float],
        context: Sequence[Entry],
        time_context: Sequence[Entry] | None = None,
        *,
        discard: bool = False,
    ) -> Entry:
        """A workload's series and their summaries. Returns that of its times."""
        method = self._method(workload)
        main = self._series(name, times, "s", [method, *(time_context or context)])
        self._summarise(name, main, discard=discard)
        for part, (unit, samples, failure) in workload.extras().items():
            if failure:
                self._name_claims(
                    f"{name}/{part}", self._batch.no_summary(f"{name}/{part}", failure)
                )
            else:
                series = self._series(f"{name}/{part}", samples, unit, [method, *context])
                self._summarise(f"{name}/{part}", series, discard=discard)
        return main

    def _series(
        self, name: str, samples: Sequence[float], unit: str, context: Sequence[Entry]
    ) -> Entry:
        inputs = [self._environment, *context, *self._guards, *self._support]
        return self._batch.series(name, samples, unit=unit, source="measured", inputs=inputs)

    def _method(self, workload: Workload) -> Entry:
        plan = self._plan
        facts: dict[str, Any] = {"timer": workload.timer, "path": plan.path or workload.path}
        facts |= {"data": plan.data, "affinity": plan.affinity and list(plan.affinity)}
        facts |= workload.method()
        facts["warnings"] = [*facts.get("warnings", ()), *self._warnings]
        if backends := len(list(plan.backends)):
            facts["backends"] = backends
        return self._batch.facts("method", facts, source="measured")

    def _summarise(self, name: str, series: Entry, *, discard: bool) -> None:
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
            self._name_claims(name, self._batch.summary(name, series))
            return
        reason = drift + self._watch.advice()
        if discard:
            self._batch.discard(series, reason)
        self._name_claims(name, self._batch.no_summary(name, reason, self._guards))

    def _name_claims(self, name: str, claims: Mapping[str, Entry]) -> None:
        self._claims |= {f"{name}/{op}": claim for op, claim in claims.items()}

    def _commit(self, batch: Batch) -> None:
        self._earlier.retire(batch, self._claims.keys())
        self._session.commit(batch)

    def _comparison(self, prefix: str, arm: str, series: Entry, taken: rounds.Rounds) -> Comparison:
        baseline = f"{self._name}/baseline/"
        ids = {}
        for full, entry in self._claims.items():
            part = full.removeprefix(f"{prefix}/")
            if part in _PAIRED:
                ids[part] = entry.id
            elif full.startswith(baseline):
                ids[f"baseline/{full.removeprefix(baseline)}"] = entry.id
            elif full.startswith(f"{arm}/"):
                ids[f"candidate/{full.removeprefix(f'{arm}/')}"] = entry.id
        with self._session.reading() as reader:  # the history has the earlier controls
            claims = {part: reader.claim(node_id) for part, node_id in ids.items()}
        found, verdict = paired.analysis_of(series), claims["verdict"]
        width, shortfall = rounds.half_width(found.effect), rounds.shortfall(found)
        sharper = shortfall if shortfall > 1 else 2  # times narrower than now
        can_tell = found.effect.interval is not None and width > 0
        return Comparison(
            name=prefix,
            verdict=found.verdict,
            ratio=found.effect.ratio,
            interval=found.effect.interval,
            control=found.control.ratio,
            band=float(found.band),
            gate=found.gate if found.rule.gate else None,
            gate_limit=found.rule.gate[0] / found.rule.gate[1] if found.rule.gate else None,
            standing=verdict.standing,
            reason=verdict.reason,
            notes=verdict.notes,
            rounds=series.samples,
            seconds=taken.seconds,
            next_precision=width / sharper if can_tell else None,
            next_seconds=taken.seconds * sharper**2 if can_tell else None,
            claims=claims,
        )
