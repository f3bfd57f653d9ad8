"""Does a config that verifies still apply, on this machine and today?

Everything is learnt from the audited runs behind its values. The sidecar only says which claims to
look at, and the check of the config has held it to the ledger.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from evidence.citations.configs import dependencies, keys
from evidence.citations.configs.dependencies import Dependency
from evidence.citations.configs.sidecar import Sidecar
from evidence.ledger.read import qualifications
from evidence.ledger.read.qualifications import facts_of
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import machine_name, utc
from evidence.ledger.write import environment
from evidence.runs.qualification import OUTCOME
from evidence.system import sensors
from evidence.text import amounts
from evidence.text.places import Place
from evidence_verify import Claim, Finding
from evidence_verify.format.encoding import parse_id
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.report.results import Severity

# The name by which each check is waived, and the code of its findings.
CODES = {
    "refused": "here-refused",
    "machine": "here-machine",
    "depends_on": "here-depends-on",
    "max_age": "here-max-age",
}
Age = timedelta | float | str
_DEPENDENCIES = TypeAdapter(list[Dependency])


@dataclass(frozen=True)
class Demands:
    max_age: float | None  # in seconds
    waived: frozenset[str]

    @classmethod
    def of(cls, max_age: Age | None, waive: Iterable[str]) -> Self:
        names = frozenset([waive] if isinstance(waive, str) else waive)
        if unknown := names - CODES.keys():
            raise InputError(
                f"{min(map(str, unknown))!r} cannot be waived, only {', '.join(CODES)}"
            )
        if isinstance(max_age, str):
            max_age = amounts.seconds(max_age, "max_age")
        elif isinstance(max_age, timedelta):
            max_age = max_age.total_seconds()
        if max_age is not None and (type(max_age) not in (int, float) or not max_age >= 0):
            raise InputError("max_age is a timedelta, a number of seconds, or text such as '30d'")
        return cls(max_age, names)

    def __str__(self) -> str:
        asked = [name for name in CODES if name != "max_age" or self.max_age is not None]
        return ", ".join(f"{name} (waived)" if name in self.waived else name for name in asked)


def check(reader: Reader, config: Path, pins: Sidecar, demands: Demands) -> list[Finding]:
    """One finding for each fault, with the first key that it concerns."""
    judge, faults = _Judge(reader, pins, config.parent, demands), dict[tuple[str, str], str]()
    for pointer, binding in pins.bindings.items():
        for fault in judge.faults(reader.entry(binding.id)):
            faults.setdefault(fault, keys.dotted(keys.from_pointer(pointer)))
    if age := judge.too_old():
        faults["max_age", age] = ""
    findings = []
    for (name, what), key in faults.items():
        is_waived = name in demands.waived
        message = f"{key}: {what}" if key else what
        message += " (waived)" if is_waived else f"; measure again, or waive {name!r}"
        severity: Severity = "warning" if is_waived else "error"
        findings.append(Place(config).finding(severity, CODES[name], message))
    if not judge.files:
        what = "no run behind it lists depends_on, so a changed model or server goes unnoticed"
        findings.append(Place(config).finding("note", "here-unlisted", what))
    return findings


class _Judge:
    def __init__(self, reader: Reader, pins: Sidecar, folder: Path, demands: Demands) -> None:
        self._reader, self._pinned = reader, reader.at(parse_id(pins.root))
        self._folder, self._demands = folder, demands
        self._kind = _kind(environment.machine())
        self._times: set[str | None] = set()
        self._outcomes: dict[str, list[tuple[Claim, set[bytes]]]] = {}
        self.files: dict[tuple[str, bool, str], str | None] = {}  # each is hashed once

    def faults(self, bound: Entry) -> Iterator[tuple[str, str]]:
        for name, claim, run in qualifications.qualified_behind(bound):
            if refusal := self._refusal(name, claim, run):
                yield "refused", refusal
            yield from (("depends_on", change) for change in self._changes(run))
            then, now = facts_of(run).get("accelerators"), sensors.accelerators()
            if isinstance(then, list) and then != now:
                had, has = (", ".join(map(str, some)) or "no GPU" for some in (then, now))
                yield "machine", f"it was measured with {had}, and this machine has {has}"
        for source in behind([bound]):
            is_measurement = source.load or getattr(source.node, "summary", False)
            if is_measurement:
                self._times.add(utc(getattr(source.node, "meta", {}).get("time")))
                facts = (facts_of(given) for given in source.inputs if given.role == "environment")
                if (kind := _kind(next(facts, {}))) != self._kind:
                    where = kind or "a machine that is not recorded"
                    yield "machine", f"it was measured on {where}, and this is {self._kind}"

    def too_old(self) -> str | None:
        """By the oldest measurement behind any of the values that were looked at."""
        if (allowed := self._demands.max_age) is None:
            return None
        if None in self._times or not self._times:
            return "the ledger does not say when all of it was measured"
        oldest = min(filter(None, self._times))
        if (age := time.time() - datetime.fromisoformat(oldest).timestamp()) > allowed:
            return f"it was measured at {oldest}, {_span(age)} ago ({_span(allowed)} allowed)"
        return None

    def _refusal(self, name: str, claim: Entry, run: Entry) -> str | None:
        """Two outcomes count: the one at which it was frozen, and the last to judge this value.

        The latter is that of its own run, unless a later one took the value over, as with --step.
        """
        outcomes = {f"the qualification {name}": self._pinned.current(f"{name}/{OUTCOME}")}
        if claim.value is not None:
            marks = {run.id, claim.inputs[0].id}
            judging = [one for one, known in self._judgements(name) if marks & known]
            subject = f"the run that measured it, of the qualification {name},"
            outcomes[subject] = judging[-1] if judging else None
        for subject, outcome in outcomes.items():
            if outcome is None or outcome.value is None:
                return f"{subject} never finished"
            if outcome.standing != "open":
                why = qualifications.first_reason(self._reader, outcome)
                return f"{subject} was {outcome.standing} ({why})"
        return None

    def _judgements(self, name: str) -> list[tuple[Claim, set[bytes]]]:
        """Each outcome, oldest first, with its own run and all the results that it rests on."""
        if name not in self._outcomes:
            self._outcomes[name] = []
            for run, outcome in qualifications.attempts(self._reader, name):
                if outcome:
                    grounds = behind([self._reader.entry(outcome.id)])
                    known = {run.id, *(one.id for one in grounds if one.role is None)}
                    self._outcomes[name].append((outcome, known))
        return self._outcomes[name]

    def _changes(self, run: Entry) -> Iterator[str]:
        try:
            listed = _DEPENDENCIES.validate_python(facts_of(run).get(dependencies.FACT, []))
        except ValidationError:
            yield "its run lists what it depends on in a form that this version cannot read"
            return
        for one in listed:
            if (key := (one.path, one.on_path, one.hash)) not in self.files:
                try:
                    self.files[key] = one.change(self._folder)
                except EvidenceError as error:
                    self.files[key] = str(error)
            yield from filter(None, [self.files[key]])


def _kind(facts: Mapping[str, Any]) -> str:
    """A runner's name and a timed device cannot be told from here."""
    cpu = facts.get("cpu")
    name = machine_name({"cpu": cpu, "os": facts.get("os")})
    architecture = cpu.get("architecture") if isinstance(cpu, Mapping) else None
    return f"{name} on {architecture}" if name and architecture else name


def _span(seconds: float) -> str:
    units = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
    noun, size = next((unit for unit in units if seconds >= 2 * unit[1]), units[-1])
    return counted(int(seconds / size), noun)
