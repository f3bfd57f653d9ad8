"""A suite's points at one commit: measured beside their anchors, and recorded in one write."""

import secrets
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from evidence.history import anchors
from evidence.history.anchors import Anchor, Anchors
from evidence.history.commits import Line
from evidence.ledger.read import pairings
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.results import Result
from evidence.ledger.read.subjects import Subject, may_replace
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.measurement.earlier import Earlier
from evidence.measurement.plan import Plan
from evidence.measurement.suites.pairs import Pair, PairedRun
from evidence.measurement.suites.request import Request
from evidence.runs import points
from evidence.runs.record import Record
from evidence.runs.suite import SETUP
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.timing.suites import FAILING

_TIMES = 2.2  # a gate's time, for all anchors together; new benchmarks may bring it to three
_FOR_A_SCALE = 6  # rounds
_LEADS = ("estimate", "median")  # of a paired point, and of a figure that is no time


class Measured(NamedTuple):
    """One benchmark at the commit. `claim` is its figure, if that became the name's current one."""

    name: str
    failure: str | None = None
    value: float | None = None
    unit: str = ""
    pairing: pairings.Pairing | None = None
    claim: Entry | None = None

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.pairing and self.value:
            return points.around(self.value, self.pairing.reach)
        return None


class PairedSuite:
    """`hints` are sentences on what failed, and on how the revisions were built."""

    def __init__(
        self, session: Session, name: str | None, request: Request, plan: Plan, newest: str
    ) -> None:
        if plan.runs == 1:
            raise InputError("a point needs an interval, so give --runs 2 or more")
        self._session, self._request, self._plan = session, request, plan
        self._prefix = "" if name is None else f"{session.name(name)}/"
        is_on_head = newest in (line := Line()).rank
        self._line = line if is_on_head else Line(newest)
        self.hints: dict[str, None] = {}

    def measured(self) -> set[str | None]:
        """The commits at which this very suite has points."""
        with self._session.reading() as reader:
            return {
                one.run.subject.commit
                for some in self._points(reader).values()
                for one in some
                if self._is_own(one)
            }

    def measure(self, commit: str) -> list[Measured]:
        with self._session.reading() as reader:
            known = self._points(reader)
        own = {label for label, some in known.items() if any(map(self._is_own, some))}
        chosen = Anchors(known, commit, self._line, own)
        pairs = self._pairs(commit, chosen)
        found = self._record(commit, pairs, chosen, own)
        self._session.seal({})  # the next commit's anchors are read from the seals
        return found

    def _points(self, reader: Reader) -> dict[str, list[Result]]:
        return anchors.by_label(reader.results(), self._prefix)

    def _is_own(self, result: Result) -> bool:
        return bool(result.run.pairing and result.run.pairing.suite == self._request.described())

    def _pairs(self, commit: str, chosen: Anchors) -> dict[str, Pair]:
        """A run for each anchor. Only the first tells which benchmarks the commit has."""
        found: dict[str, Pair] = {}
        labels: dict[str, None] = {}
        due: str | None = chosen.main
        with (
            tempfile.TemporaryDirectory(prefix="evidence-") as folder,
            closing(self._request.builds()) as builds,
        ):
            scratch = Session(Path(folder))
            try:
                while anchor := due:

                    def wanted(label: str, anchor: str = anchor) -> bool:
                        return label not in found and chosen.commit_of(label) == anchor

                    run = self._run(scratch, commit, anchor, chosen, wanted)
                    pairs = run.pair(builds, anchor, commit)
                    labels |= dict.fromkeys(run.labels)
                    self.hints |= dict.fromkeys(run.hints if anchor == commit else ())
                    if SETUP in pairs and not run.labels:
                        if run.failed_commit in (commit, None) or anchor == commit:
                            self.hints |= dict.fromkeys(run.hints)
                            return pairs
                        due = chosen.abandon(anchor)
                        continue
                    for label, pair in pairs.items():
                        if not (pair.is_the_anchors_fault and chosen.give_up(label)):
                            found[label] = pair
                    left = [chosen.commit_of(label) for label in labels if label not in found]
                    due = min(left, key=lambda one: one == commit, default=None)
            finally:
                scratch.close({})
                self.hints |= dict.fromkeys(builds.remarks)
        return found

    def _run(
        self,
        scratch: Session,
        commit: str,
        anchor: str,
        chosen: Anchors,
        wanted: Callable[[str], bool],
    ) -> PairedRun:
        plan, times = self._plan, _TIMES if chosen.are_one else _TIMES / 2
        if anchor == commit and not chosen.is_used(commit):
            plan = replace(plan, runs=plan.runs or _FOR_A_SCALE)
        return PairedRun(scratch, commit[:12], plan, self._request, wanted, times=times)

    def _record(
        self, commit: str, pairs: Mapping[str, Pair], chosen: Anchors, own: set[str]
    ) -> list[Measured]:
        writer, found = _Writer(self._session, commit, self._request.described()), []
        for label, pair in pairs.items():
            name = f"{self._prefix}{label}"
            if pair.status == "compared":
                found.append(writer.point(self._session.name(name), pair, chosen.of(label)))
            elif pair.status in FAILING or pair.status == "unfinished":
                why = pair.why or "the time ran out before it had two rounds"
                found.append(Measured(name, why))
        if failures := {one.name: one.failure for one in found if one.failure}:
            # Where nothing ran, the first failure is that of a file or of the whole suite.
            of_all = next(iter(failures.values())) if len(failures) == len(found) else ""
            for name in sorted(f"{self._prefix}{label}" for label in own):
                if why := failures.get(name, of_all):
                    writer.failure(name, why)
        if not found:
            raise InputError(
                f"no benchmark was timed at {commit:.12}: each is skipped there, or not selected"
            )
        self._session.commit(writer.finished())
        return found


class _Writer:
    """A push of many benchmarks must stay small, so they share all the nodes that they can."""

    def __init__(self, session: Session, commit: str, suite: str) -> None:
        self._session, self._batch = session, Batch()
        self._environment = session.environment(self._batch, None, commit)
        self._facts = {"suite": suite, "run": secrets.token_hex(8)}
        self._method, self._history = cache(self._new_method), cache(self._batch.history)
        self._is_newest = cache(lambda subject: may_replace(Subject(commit), [subject]))
        self._commit = commit
        self._records: list[Record] = []

    def point(self, name: str, pair: Pair, anchor: Anchor | None) -> Measured:
        batch, is_claimed = self._batch, self._may_claim(name)
        samples, unit, is_paired = pair.values, pair.unit, pair.ratios is not None
        paired_with = (anchor.commit if anchor else self._commit) if is_paired else None
        inputs = [self._environment, self._method(paired_with, pair.doubt, (*pair.caveats,))]
        if not is_claimed:
            inputs.append(self._history())
        factors = []
        if anchor and pair.ratios is not None:
            samples, unit, factors = pair.ratios, "", [self._value_of(anchor)]
        series = batch.series(
            name,
            samples,
            unit=unit,
            source="measured",
            inputs=[*inputs, *factors],
            meta={"code": pair.code},
        )
        value = batch.point(series) if is_paired else batch.reduce("median", [series])
        claim = self._claim(name, _LEADS[not is_paired], value) if is_claimed else None
        pairing = pairings.read(series)[2] if is_paired else None
        return Measured(name, None, float(value.value or 0), value.unit, pairing, claim)

    def failure(self, name: str, why: str) -> None:
        """Or else its last figure would pass for that of this commit."""
        if self._may_claim(name):
            self._batch.unmeasured(f"{name}/{_LEADS[0]}", why, [self._environment])

    def finished(self) -> Batch:
        self._session.refuse_clashes(self._records)
        return self._batch

    def _claim(self, name: str, part: str, value: Entry) -> Entry:
        claim = self._batch.claim(f"{name}/{part}", value)
        self._records.append(Record("measurement", name, (part,)))
        Earlier(self._session, name).retire(ended := Batch(), [f"{name}/{part}"])
        self._batch.extend(ended)
        return claim

    def _may_claim(self, name: str) -> bool:
        with self._session.reading() as reader:
            claims = filter(None, (reader.current(f"{name}/{part}") for part in _LEADS))
            subjects = [s for c in claims if not reader.is_retired(c) for s in reader.subjects(c)]
        return all(self._is_newest(one) for one in subjects if one.commit)

    def _new_method(self, anchor: str | None, doubt: str, caveats: tuple[str, ...]) -> Entry:
        said = [*dict.fromkeys(filter(None, [doubt, *caveats]))]
        facts = {"anchor": anchor, "doubt": doubt, "caveats": said, "warnings": said}
        given = {key: value for key, value in facts.items() if value}
        return self._batch.facts("method", self._facts | given, source="measured")

    def _value_of(self, anchor: Anchor) -> Entry:
        """The node is in the ledger already, and is worked out again only for its id."""
        with self._session.reading() as reader:
            value = (again := Batch()).point(reader.entry_of(anchor.point))
            if reader.has(value.id):
                return self._session.use(reader, value.id)
            self._session.use(reader, reader.entry_of(anchor.point).id)
        self._batch.extend(again)
        return value
