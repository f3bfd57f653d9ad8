"""What follows from the tasks' results. It measures nothing, so it can always be done again."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from evidence.display import quantity
from evidence.ledger.batch import Batch, requirement
from evidence.ledger.handles import Limit
from evidence.qualifying.plan import CONTRACT, Plan, amount
from evidence.qualifying.record import OUTCOME, Record
from evidence.qualifying.tasks import ONE_SLOT, PARTS, Task, groups, paths
from evidence_verify.entry import Entry
from evidence_verify.report import CITABLE
from evidence_verify.text import percent

ALLOWANCES = ("max_misses", "min_coverage")
NO_CANDIDATE = "the plan names no candidate, so whether one would help is an open question"
_NOT_RUN = "never measured: its step was not run"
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
    return found + [f"{stem}/{op}" for stem in stems for op in ("median", "min", "max")]


class Conclusion:
    def __init__(self, plan: Plan, record: Record, tasks: Iterable[Task]) -> None:
        self._plan, self._record, self._batch = plan, record, Batch()
        self._grounds: list[Entry] = []  # whatever later withdraws one withdraws the outcome
        self.reasons: list[str] = []
        self.remarks: list[str] = []

        obtained = [self._obtained(task) for task in tasks]
        self._slots()
        self._pairs()
        self._fit()
        self._contracts()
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
        self._derive("slots", "max", [f"concurrency/{label}/slots" for label in labels])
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
        self._record.attempt(self._batch, "fit/verdict", "benefit", shifts)

    def _margins(self, batch: Batch, path: str) -> dict[str, tuple[Entry, str]] | None:
        """By how much each stream's worst run kept each promise, and words for a broken one."""
        found = {}
        for name in self._plan.workloads:
            misses, coverage = (
                self._ranges[path, name, "misses", "max"],
                self._ranges[path, name, "coverage", "min"],
            )
            deadline, age, allowed, needed = (
                self._record.value(f"contract/{name}/{term}")
                for term in (*CONTRACT[1:], *ALLOWANCES)
            )
            if not (misses and coverage and deadline and age and allowed and needed):
                return None
            late, fresh, most, least = (
                percent(float(x.value or 0)) for x in (misses, coverage, allowed, needed)
            )
            within, young = (quantity(x.value, "s") for x in (deadline, age))
            where = f"{name}, {'direct' if path == 'direct' else 'through the candidate'}"
            found[f"margin/{name}/deadline"] = (
                batch.reduce("difference", [allowed, misses]),
                f"{where}: {late} of frames missed the deadline of {within} ({most} may)",
            )
            found[f"margin/{name}/max_age"] = (
                batch.reduce("difference", [coverage, needed]),
                f"{where}: results were under {young} old for {fresh} of the time ({least} needed)",
            )
        return found

    def _contracts(self) -> None:
        """They are judged on the direct path, unless they hold only through the candidate."""

        def hold(path: str) -> bool:
            margins = self._margins(Batch(), path)
            return margins is not None and all(
                float(m.value or 0) >= 0 for m, _ in margins.values()
            )

        path = next(filter(hold, paths(self._plan)), "direct")
        if path != "direct":
            self.remarks.append("The contracts held only through the candidate")
        if (margins := self._margins(self._batch, path)) is None:
            names = [
                f"margin/{name}/{term}" for name in self._plan.workloads for term in CONTRACT[1:]
            ]
            self._record.nothing(self._batch, names, "not every run gave a result")
            return
        for name, (margin, says) in margins.items():
            if self._batch.reduce("nonnegative", [margin], {"says": says}).value is False:
                self.reasons.append(says)
            self._grounds.append(self._record.claim(self._batch, name, margin))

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
