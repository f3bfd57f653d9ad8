"""What a comparison is judged by. Its thresholds and clock are in the journal before any sample."""

import logging
import secrets
from collections.abc import Collection, Sequence
from typing import Any

from evidence.ledger.read.subjects import machine_name
from evidence.ledger.write import environment, numbers
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement import memory, resident
from evidence.measurement.plan import Plan
from evidence.measurement.schedule import Schedule
from evidence.measurement.workload import Side
from evidence.system.settings import is_scratch
from evidence_verify.ops.timing import outputs, pairs, sizes, totals

_CLOCK_NAMES = {"own": "own time", "cpu": "CPU time"}
_log = logging.getLogger("evidence")


class Terms:
    """The sides begin with the baseline, and `names` has that of each. `rules` go by candidate."""

    def __init__(
        self,
        sides: Sequence[Side],
        names: Sequence[str],
        plan: Plan,
        schedule: Schedule,
        *,
        builds: bool,
        one_core: bool,
        doubted: Collection[int],
    ) -> None:
        """`doubted` has the sides whose timed calls may not do their work."""
        self._sides, self._names, self._plan, self._schedule = sides, names, plan, schedule
        self._builds, self._one_core, self._first = builds, one_core, sides[0].first
        self._doubted = doubted
        self.clocks: list[str] = [schedule.clock]
        if schedule.polling == "now":
            self.clocks += ["cpu", "unqueued"]
        self.run = secrets.token_hex(8)
        self.rules = [self._rule(side) for side in range(1, len(sides))]
        workloads = [one for side in sides for one in side]
        self.measure = None if plan.times_only else memory.measure_of(workloads)
        self.size_rules = [
            memory.rule(self.measure, plan, f"{names[0]}/memory", uncounted=rule.uncounted)
            for rule in self.rules
            if self.measure
        ]
        self.resident_rules = [
            resident.rule(one, f"{names[0]}/resident", is_fresh=self._first.is_fresh)
            for one in self.size_rules
            if self.measure == "traced"
        ]

    def commit(self, session: Session, guards: Sequence[tuple[str, dict[str, Any]]]) -> None:
        batch, checks = Batch(), list(guards)
        if self._plan.same_output is not False or self._plan.check:
            checks.append((outputs.CHECK, {}))
        self.guard_policy, self.candidate_policy = batch.policy(guards), batch.policy(checks)
        self.policies = [
            batch.policy([*checks, (totals.CONTROL, rule.model_dump())]) for rule in self.rules
        ]
        self.size_facts, self.resident_facts = (
            [batch.facts(sizes.ROLE, rule.model_dump(), source="declared") for rule in rules]
            for rules in (self.size_rules, self.resident_rules)
        )
        with session.reading() as reader:
            self.is_condemned = not self._builds and self.rules[0].instrument in reader.condemned
            latest, is_new = reader.latest("facts", "auditor"), not reader.root
        needs = {"needs": totals.FIRST_VERSION}
        if not (is_announced := any(getattr(one.node, "facts", None) == needs for one in latest)):
            batch.facts("auditor", needs, source="declared")
        session.commit(batch)
        if not (is_announced or is_new or is_scratch(session.folder.path)):
            _log.warning(
                "note: from now on, auditing this ledger needs evidence %s or later",
                totals.FIRST_VERSION,
            )

    def series_names(self, side: int, clock: str) -> totals.Names:
        """A side's own name is for the times that its medians are of.

        Those are wall times. Only fresh processes, which may overlap, give their own times there.
        """
        is_fresh = self._first.is_fresh
        is_plain = clock in ("wall", "timer") or (is_fresh and clock == "own")
        baseline, candidate = (
            self._names[one] if is_plain else f"{self._names[one]}/{clock}" for one in (0, side)
        )
        typical = f"{candidate}/typical" if is_fresh else None
        return totals.Names(candidate=candidate, baseline=baseline, typical=typical)

    def _rule(self, side: int) -> totals.Rule:
        plan, schedule, first = self._plan, self._schedule, self._first
        machine = machine_name(environment.machine() | {"device": first.device})
        timer = _CLOCK_NAMES.get(schedule.clock, first.timer)
        if schedule.together:
            timer += ", together"
        # What did not run is on no clock.
        is_unproved = side in self._doubted or bool(self._sides[side].first.doubt)
        own, *further = (self.series_names(side, clock) for clock in self.clocks)
        return totals.Rule.model_construct(
            baseline=own.baseline,
            typical=own.typical,
            under_load=totals.UnderLoad(cpu=further[0], unqueued=further[1]) if further else None,
            precision=plan.share("precision"),
            confidence=numbers.proportion(plan.confidence, "confidence"),
            among=plan.among,
            band=plan.share("aa_band") or numbers.proportion(pairs.BAND, "band"),
            widen=plan.aa_band is None,
            gate=plan.share("fail_if_slower"),
            instrument="; ".join(filter(None, [timer, first.path, machine, plan.runner])),
            run=self.run,
            clock=schedule.clock,
            together=schedule.together,
            one_core=self._one_core and schedule.clock != "timer",
            builds=self._builds,
            distinct=self._builds or not first.is_process,
            uncounted=is_unproved or (self._escapes(side) and not self._escapes(0)),
        )

    def _escapes(self, side: int) -> bool:
        """Whether some of its work is on none of the clocks."""
        counts_cpu = "cpu" in self.clocks
        return any(
            one.left_running or (counts_cpu and one.hid_children) for one in self._sides[side]
        )
