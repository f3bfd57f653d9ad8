"""The stage of a pytest suite: fresh workers for every sweep, which run each open benchmark's test.

A process has its own luck of memory layout and hash seed, so a round is a fresh pair of them. A
sweep has two pairs, one from each copy of the revisions. The first also finds out which benchmarks
can be compared, and how.
"""

import logging
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from evidence.measurement.engine import Question, Stage
from evidence.measurement.rounds import COPIES
from evidence.measurement.suites.benchmarks import Benchmark
from evidence.measurement.suites.members import Member
from evidence.measurement.suites.remote import Remote, run_test
from evidence.measurement.suites.workers import Ended, OutOfTime, Worker
from evidence.text.job_log import inert
from evidence.text.redaction import Odds, redact
from evidence_verify.format.text import printable
from evidence_verify.ops.timing.suites import FAILING

_log = logging.getLogger("evidence")


def start(workers: Sequence[Worker], *, describe: bool = False) -> None:
    """The two sides of a pair share the luck that can be shared."""
    seeds = [secrets.randbelow(2**31) + 2**31 for _ in range(COPIES)]
    for arm, worker in enumerate(workers):
        worker.hash_seed = seeds[arm % COPIES]
        worker.start(describe=describe)


def dismiss(workers: Sequence[Worker]) -> None:
    alive = [worker for worker in workers if worker.pid]
    for worker in alive:
        worker.quit()
    for worker in alive:
        worker.wait()


class Crew(Stage):
    """The workers have been started for the first sweep, and have collected."""

    def __init__(
        self,
        workers: Sequence[Worker],
        listed: Sequence[Benchmark],
        arms: Mapping[str, Mapping[int, Remote]],
        members: Mapping[str, Member],
        *,
        warmup: int,
        compares_changed: bool,
        is_gated: bool,
    ) -> None:
        self._workers, self._listed, self._arms, self._members = workers, listed, arms, members
        self._warmup, self._compares_changed, self._is_gated = warmup, compares_changed, is_gated
        self._is_first, self._spare = True, 0.0
        self._shown: set[str] = set()

    def sweep(self, going: Sequence[Question], advance: Callable[[Question], None]) -> None:
        with suppress(OutOfTime):
            due = self._listed
            if not self._is_first:
                still = {*going}
                due = [one for one in due if self._members.get(one.name) in still]
                # The calls may take half as long as starting their processes did.
                self._spare = self._restart() / (4 * len(due))
            for position, one in enumerate(due):
                self._run(one, due[position + 1 :], advance)
            self._is_first = False
            dismiss(self._workers)

    def _restart(self) -> float:
        began = time.monotonic()
        start(self._workers)
        for worker in self._workers:
            with suppress(Ended):  # it is started once more for the first benchmark
                worker.receive()
        return time.monotonic() - began

    def _run(
        self, one: Benchmark, later: Sequence[Benchmark], advance: Callable[[Question], None]
    ) -> None:
        places = range(len(self._workers))
        following = [next((b.name for b in later if arm in b.arms), None) for arm in places]
        measure = partial(self._measure, one, advance)
        endings = run_test(self._arms[one.name], following, self._warmup, measure)
        one.endings = [endings.get(side, old) for side, old in enumerate(one.endings)]
        one.settle(first=self._is_first, compares_changed=self._compares_changed)
        if one.status == "compared":
            return
        if member := self._members.get(one.name):
            member.rounds.stopped = "dropped"
        self.has_failed |= self._is_gated and one.status in FAILING
        if one.shown and one.shown not in self._shown:  # a file's error is all its tests'
            self._shown.add(one.shown)
            lines = [f"{one.label}: {one.why}", *redact(one.shown, odds=Odds.LIKELY).splitlines()]
            _log.warning("%s", inert("\n    ".join(map(printable, lines))))

    def _measure(self, one: Benchmark, advance: Callable[[Question], None]) -> None:
        arms = self._arms[one.name].values()
        one.changed |= len({(arm.counts, arm.timer) for arm in arms}) > 1
        member = self._members.get(one.name)
        if member is None or (one.changed and not self._compares_changed):
            return
        if self._is_first:
            member.begin()
        if all(arm.turns_left != 0 for arm in arms):  # or else the trial took all that there were
            member.spare = self._spare
            advance(member)
