"""The stage of a suite: each sweep runs every benchmark that is still open, in all four checkouts.

A process has its own luck of memory layout and hash seed, so a round is a fresh pair of them. A
sweep has two pairs, one from each copy of the revisions. The first also finds out which benchmarks
can be compared, and how.
"""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from evidence.measurement.engine import Question, Stage
from evidence.measurement.suites.benchmarks import Benchmark
from evidence.measurement.suites.driver import Driver
from evidence.measurement.suites.endings import OutOfTime
from evidence.measurement.suites.figures import Figure
from evidence.measurement.suites.members import Member
from evidence.text.job_log import inert
from evidence.text.redaction import Odds, redact
from evidence_verify.format.text import printable
from evidence_verify.ops.timing.suites import FAILING

_VISITS = 8  # a test that fixes its calls may have only one to spare in a process
_LAST_SWEEPS = 3  # before a time limit, in which the untimed calls are made first
_log = logging.getLogger("evidence")


class Sweeps(Stage):
    """The driver has collected. `members` and `figures` go by their benchmarks' names."""

    def __init__(
        self,
        driver: Driver,
        listed: Sequence[Benchmark],
        members: Mapping[str, Member],
        figures: Mapping[str, Figure],
        *,
        is_gated: bool,
    ) -> None:
        self._driver, self._listed, self._members, self._figures = driver, listed, members, figures
        self._compares_changed, self._is_gated = driver.site.request.compares_changed, is_gated
        self._is_first, self._is_over = True, False
        self._shown: set[str] = set()
        self._longest = 0.0  # seconds of a sweep

    @property
    def wants_more(self) -> bool:
        return not self._is_over and any(map(self._lacks_values, self._listed))

    def sweep(self, going: Sequence[Question], advance: Callable[[Question], None]) -> None:
        self._is_over = True
        with suppress(OutOfTime):
            left = self._driver.deadline - time.monotonic()
            if not self._is_first and left < _LAST_SWEEPS * self._longest:
                self._make_untimed_calls()
            due, began = self._listed, time.monotonic()
            if not self._is_first:
                still = {*going}
                due = [
                    b for b in due if self._members.get(b.name) in still or self._lacks_values(b)
                ]
                self._driver.begin_sweep(due)
            for position, one in enumerate(due):
                self._run(one, due[position + 1 :], advance)
            self._is_first = self._is_over = False
            self._driver.end_sweep()
            self._longest = max(self._longest, time.monotonic() - began)

    def look_closer(self) -> None:
        """After the last sweep: the untimed calls that those had no room or no reason for."""
        with suppress(OutOfTime):
            self._make_untimed_calls()

    def _make_untimed_calls(self) -> None:
        def visit(one: Benchmark) -> None:
            self._members[one.name].trace()
            self._members[one.name].explain()

        due = [
            one for one in self._listed if one.status == "compared" and one.name in self._members
        ]
        for _ in range(_VISITS):
            if not (due := [one for one in due if self._members[one.name].wants_calls]):
                return
            self._driver.revisit(due, visit)

    def _lacks_values(self, one: Benchmark) -> bool:
        figure = self._figures.get(one.name)
        return figure is not None and one.status == "compared" and not figure.is_complete

    def _run(
        self, one: Benchmark, later: Sequence[Benchmark], advance: Callable[[Question], None]
    ) -> None:
        endings = self._driver.run(one, later, partial(self._measure, one, advance))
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
        if one.changed and not self._compares_changed:
            return
        if figure := self._figures.get(one.name):
            figure.take()
        elif member := self._members.get(one.name):
            if self._is_first:
                member.begin()
            arms = one.workloads.values()
            if all(arm.turns_left != 0 for arm in arms):  # or else the trial took all there were
                member.spare = self._driver.spare
                advance(member)
            member.trace()
