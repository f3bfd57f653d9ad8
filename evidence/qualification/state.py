"""A qualification in the ledger, which is its only state."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evidence.ledger.read import qualifications
from evidence.ledger.read.qualifications import facts_of, run_of
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.runs.inference import QUALIFICATION
from evidence.runs.qualification import ATTEMPT, OUTCOME
from evidence.runs.record import Record
from evidence_verify import Claim
from evidence_verify.format.encoding import parse_id
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import CITABLE

NOT_RUN = "never measured: its step was not run"
RULES = "rules for what counts as an answer"  # a part of the setting


class State:
    """Claims go by their names under the plan's. Each rests on the facts of its run."""

    def __init__(self, ledger: Recorder, name: str, setting: Mapping[str, str]) -> None:
        self.session, self._name, self._setting = session_of(ledger), name, dict(setting)
        with self.session.reading(whole=True) as reader:
            attempts = qualifications.attempts(reader, name)
            self.run = self.session.use(reader, attempts[-1].run.id) if attempts else None
        self._attempts = len(attempts)
        self.is_unfinished = bool(attempts) and attempts[-1].outcome is None
        before = facts_of(self.run).get("setting", setting) if self.run else setting
        self.changed = [part for part in setting if before.get(part) != setting[part]]

    def full(self, name: str) -> str:
        return f"{self._name}/{name}"

    def refuse_clashes(self, claims: Sequence[str]) -> None:
        parts = (*claims, ATTEMPT, OUTCOME)
        self.session.refuse_clashes([Record("qualification", self._name, parts)])

    def end(self, batch: Batch) -> None:
        """Commit the conclusion. The claims of earlier writes are known by the run's facts."""
        batch.run(Record.of_claims("qualification", self._name, batch.claims()))
        self.session.commit(batch)

    def begin(self, steps: Sequence[str], claims: Sequence[str], facts: Mapping[str, Any]) -> None:
        """`claims` is all that the plan can give. What only an earlier one gave is superseded."""
        batch, before = Batch(), facts_of(self.run).get("claims", []) if self.run else []
        if self.is_unfinished:
            self.nothing(batch, [OUTCOME], "it was abandoned for a new run")
        ours = {"setting": self._setting, "steps": list(steps), "run": secrets.token_hex(8)}
        self.run = batch.facts(
            QUALIFICATION, {**ours, "claims": claims, **facts}, source="declared"
        )
        self.nothing(batch, sorted(set(before) - set(claims)), "it is no longer in the plan")
        self._attempts, self.is_unfinished = self._attempts + 1, True
        self.claim(batch, ATTEMPT, batch.constant("attempt", self._attempts, unit=""))
        self.session.commit(batch)

    @property
    def steps(self) -> list[str]:
        return list(facts_of(self.run).get("steps", ())) if self.run else []

    def has(self, name: str) -> bool:
        """Whether this very run has attempted it."""
        _, entry = self._find(name)
        run = run_of(entry) if entry else None
        return bool(run and self.run and run.id == self.run.id)

    def current(self, name: str) -> tuple[Claim, Entry] | None:
        """From this run, or from an earlier one of the same plan, endpoint, config and machine."""
        claim, entry = self._find(name)
        run = run_of(entry) if entry else None
        return (
            (claim, entry)
            if claim and entry and run and facts_of(run).get("setting") == self._setting
            else None
        )

    def hint(self, name: str) -> float | None:
        """For an estimate, which may also learn from a run under other rules."""
        claim, entry = self._find(name)
        run = run_of(entry) if entry else None
        if not (claim and run and claim.standing in CITABLE):
            return None
        setting = facts_of(run).get("setting", {}) | {RULES: self._setting.get(RULES)}
        return float(claim.value or 0) if setting == self._setting else None

    def run_behind(self, name: str) -> bytes | None:
        found = self.current(name)
        return run.id if found and (run := run_of(found[1])) else None

    def value(self, name: str) -> Entry | None:
        """What gives a claim that stands its value."""
        found = self.current(name)
        return found[1].inputs[0] if found and found[0].standing in CITABLE else None

    def claim(self, batch: Batch, name: str, result: Entry, support: Sequence[Entry] = ()) -> Entry:
        assert self.run
        return batch.claim(self.full(name), result, [self.run, *support])

    def attempt(
        self, batch: Batch, name: str, op: str, operands: Sequence[Entry], **params: Any
    ) -> Entry:
        assert self.run
        return batch.attempt(self.full(name), op, operands, params, [self.run])

    def nothing(
        self, batch: Batch, names: Iterable[str], why: str, support: Sequence[Entry] = ()
    ) -> None:
        """With a discarded series as support, the claims are withdrawn rather than unmeasured."""
        assert self.run
        for name in names:
            batch.unmeasured(self.full(name), why, [self.run, *support])

    def _find(self, name: str) -> tuple[Claim | None, Entry | None]:
        with self.session.reading(whole=True) as reader:
            claim = reader.current(self.full(name))
            return claim, self.session.use(reader, parse_id(claim.id)) if claim else None
