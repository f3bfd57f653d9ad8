"""What follows from the tasks' results. It measures nothing, so it can always be done again."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from evidence.ledger.batch import Batch, requirement
from evidence.ledger.handles import Limit
from evidence.qualifying.plan import CONTRACT, Plan, amount
from evidence.qualifying.record import OUTCOME, Record
from evidence.qualifying.tasks import ONE_SLOT, PARTS, STEPS, Task, groups, paths
from evidence.text.display import quantity
from evidence_verify.format.text import percent
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import CITABLE

ALLOWANCES = ("max_misses", "min_coverage")
NO_CANDIDATE = "the plan names no candidate, so whether one would help is an open question"
_NOT_RUN = "never measured: its step was not run"
_MARGINS = ("misses", "coverage", "backlog")
_SHIFTS: dict[str, dict[str, Any]] = {
    "coverage": {"better": "higher", "margin": [1, 50], "relative": False},
    "misses": {"better": "lower", "margin": [1, 50], "relative": False},
    "age": {"better": "lower", "margin": [1, 5], "relative": True},
}


def declare_contracts(plan: Plan, record: Record) -> None:
    batch = Batch()
    for name, workload in plan.workloads.items():
        for term in (*CONTRACT, *ALLOWANCES):
            if record.value(full := f"contract/{name}/{term}") is None:
                value, unit = float(amount(getattr(workload, term))), "s" * (term in CONTRACT)
                record.claim(batch, full, batch.constant(f"{name}'s {term}", value, unit=unit))
    record.session.commit(batch)


def derived_claims(plan: Plan) -> list[str]:
    names = list(plan.workloads)
    found = ["slots", "fit/verdict", *(f"slots/{name}" for name in names)]
    found += [f"contract/{name}/{term}" for name in names for term in (*CONTRACT, *ALLOWANCES)]
    found += [f"pair/{a}/{b}" for a, b in combinations(names, 2)]
    stems = [
        f"fit/{path}/{name}/{part}" for path in paths(plan) for name in names for part in PARTS
    ]
    found += [f"fit/shift/{name}/{part}" for name in names for part in _SHIFTS if plan.candidate]
    found += [claim for path in paths(plan) for claim in _margin_claims(plan, path)]
    return found + [f"{stem}/{op}" for stem in stems for op in ("median", "min", "max")]


def _margin_claims(plan: Plan, path: str) -> list[str]:
    return [f"margin/{path}/{name}/{part}" for name in plan.workloads for part in _MARGINS]


class Conclusion:
    def __init__(self, plan: Plan, record: Record, tasks: Sequence[Task]) -> None:
        self._plan, self._record, self._batch = plan, record, Batch()
        self._grounds: list[Entry] = []  # whatever later withdraws one withdraws the outcome
        self.reasons: list[str] = []
        self.remarks: list[str] = []

        obtained = [self._obtained(task) for task in tasks]
        for step in STEPS:
            runs = {record.run_of(task.claims[0]) for task in tasks if task.step == step}
            if len(runs - {None}) > 1:
                self.reasons.append(
                    f"{step}: its results are from different runs; measure it again"
                )
                obtained.append(False)
        self._slots()
        self._pairs()
        self._fit()
        self._verdict(self._contracts())
        self._outcome(obtained)
        record.session.commit(self._batch)

    def _obtained(self, task: Task) -> bool:
        found = [self._record.current(name) for name in task.claims]
        if None in found:  # a step that was left out, with nothing that still holds in its place
            self._record.nothing(self._batch, task.claims, _NOT_RUN)
            self.reasons.append(f"{task.name}: {_NOT_RUN}")
            return False
        present = list(filter(None, found))
        reasons = [claim.reason for claim, _ in present if claim.standing not in CITABLE]
        if not reasons:
            self._grounds += [entry for _, entry in present]
        elif reasons[0] != ONE_SLOT:
            self.reasons.append(f"{task.name}: {reasons[0]}")
            return False
        return True

    def _derive(
        self, name: str, op: str, sources: Sequence[str], *, partial: bool = False, **params: Any
    ) -> Entry | None:
        """Claim a reduction of other claims, or that it is as missing as they are."""
        values = list(filter(None, map(self._record.value, sources)))
        distinct = list({value.id: value for value in values}.values())
        if len(values) == len(sources) or (partial and values):
            claim = self._record.attempt(self._batch, name, op, distinct, **params)
            if claim.value is not None or len(values) == len(sources):
                return claim
        lacking = next(source for source in sources if self._record.value(source) is None)
        found = self._record.current(lacking)
        why = found[0].reason if found else _NOT_RUN
        self._record.nothing(self._batch, [name], str(why), [found[1]] if found else [])
        return None

    def _slots(self) -> None:
        labels = list(groups(self._plan))
        most = self._derive("slots", "max", [f"concurrency/{label}/slots" for label in labels])
        if most and most.value == (tried := self._plan.measure.max_slots):
            self.remarks.append(f"There may be more than {tried} slots: no more clients were tried")
        for name in self._plan.workloads:
            own = [f"concurrency/{label}/slots" for label in labels if label.startswith(f"{name}/")]
            self._derive(f"slots/{name}", "max", own)

    def _pairs(self) -> None:
        for a, b in combinations(self._plan.workloads, 2):
            ratios = [f"interference/{a}/{b}/ratio", f"interference/{b}/{a}/ratio"]
            claim = self._derive(f"pair/{a}/{b}", "separation", ratios, partial=True)
            if claim and claim.value == "apart":
                self.remarks.append(f"Proposal: do not run {a} and {b} together")

    def _runs(self, path: str, name: str, part: str) -> list[str]:
        return [f"fit/{path}/run-{n}/{name}/{part}" for n in range(1, self._plan.measure.runs + 1)]

    def _fit(self) -> None:
        self._ranges: dict[tuple[str, ...], Entry | None] = {
            (path, name, part, op): self._derive(
                f"fit/{path}/{name}/{part}/{op}", op, self._runs(path, name, part)
            )
            for path in paths(self._plan)
            for name in self._plan.workloads
            for part in PARTS
            for op in ("median", "min", "max")
        }

    def _verdict(self, broken: list[Entry]) -> None:
        if not self._plan.candidate or None in self._ranges.values():
            why = "not every run gave a result" if self._plan.candidate else NO_CANDIDATE
            self._record.nothing(self._batch, ["fit/verdict"], why)
            return
        shifts = []
        for name in self._plan.workloads:
            for part, how in _SHIFTS.items():
                runs = [run for path in paths(self._plan) for run in self._runs(path, name, part)]
                values = list(filter(None, map(self._record.value, runs)))
                shifts.append(
                    self._record.attempt(
                        self._batch, f"fit/shift/{name}/{part}", "shift", values, **how
                    )
                )
        self._record.attempt(self._batch, "fit/verdict", "benefit", [*shifts, *broken])

    def _margins(self, path: str) -> dict[str, tuple[Entry, str]] | None:
        """By how much each stream kept each promise, and words for a broken one."""
        found = {}
        for name in self._plan.workloads:
            # The worst run, but for the backlog the best: one run's may be a hiccup.
            seen = [
                self._ranges[path, name, *x]
                for x in zip(_MARGINS, ("max", "min", "min"), strict=True)
            ]
            terms = [
                self._record.value(f"contract/{name}/{term}") for term in (*CONTRACT, *ALLOWANCES)
            ]
            if not all(entry and entry.value is not None for entry in (*seen, *terms)):
                return None
            misses, coverage, backlog, period, deadline, age, allowed, needed = filter(
                None, (*seen, *terms)
            )
            late, fresh, most, least = (
                percent(float(x.value or 0)) for x in (misses, coverage, allowed, needed)
            )
            within, young, grew = (quantity(x.value, "s") for x in (deadline, age, backlog))
            margins = [
                (allowed, misses, f"{late} of frames missed the deadline of {within} ({most} may)"),
                (
                    coverage,
                    needed,
                    f"results were under {young} old for {fresh} of the time ({least} needed)",
                ),
                (period, backlog, f"it falls behind: latency grew by {grew} within each run"),
            ]
            where = f"{name}, {'direct' if path == 'direct' else 'through the candidate'}"
            for part, (more, less, says) in zip(_MARGINS, margins, strict=True):
                margin = self._batch.reduce("difference", [more, less])
                found[f"margin/{path}/{name}/{part}"] = margin, f"{where}: {says}"
        return found

    def _contracts(self) -> list[Entry]:
        """They are judged on the direct path, unless they hold only through the candidate.

        Returns the margins that only the candidate breaks.
        """
        margins = {path: self._margins(path) for path in paths(self._plan)}
        broken = {
            path: [pair for pair in found.values() if float(pair[0].value or 0) < 0]
            for path, found in margins.items()
            if found
        }
        judged = next((path for path in broken if not broken[path]), "direct")
        for path, found in margins.items():
            if found is None:
                names = _margin_claims(self._plan, path)
                self._record.nothing(self._batch, names, "not every run gave a result")
            for name, (margin, says) in (found or {}).items():
                claim = self._record.claim(self._batch, name, margin)
                if path == judged:
                    self._batch.reduce("nonnegative", [margin], {"says": says})
                    self._grounds.append(claim)
        self.reasons += [says for _, says in broken.get(judged, ())]
        if judged != "direct":
            self.remarks.append("The contracts held only through the candidate")
        spoilt = broken.get("candidate", []) if broken.get("direct") == [] else []
        self.remarks += [f"The candidate breaks a contract: {says}" for _, says in spoilt]
        return [margin for margin, _ in spoilt]

    def _outcome(self, obtained: list[bool]) -> None:
        """Its value is the share of tasks that gave a result. Its standing is the outcome."""
        batch, record = self._batch, self._record
        inputs = [
            record.session.environment(batch),
            batch.policy([requirement(Limit("min", at_least=1))]),
        ]
        tally = batch.series(
            record.full("tasks"), [*map(int, obtained)], unit="", source="measured", inputs=inputs
        )
        facts = batch.facts(
            "conclusion", {"reasons": self.reasons, "remarks": self.remarks}, source="declared"
        )
        record.claim(batch, OUTCOME, batch.reduce("mean", [tally]), [facts, *self._grounds])
