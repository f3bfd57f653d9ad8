"""A suite in a commit and in its anchor. Only a few figures of each benchmark are kept."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from blake3 import blake3

from evidence.ledger.write import rates
from evidence.ledger.write.session import Session
from evidence.measurement.engine import FEWEST_PAIRS, Question
from evidence.measurement.plan import Plan
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.rounds import COPIES
from evidence.measurement.suites.benchmarks import Benchmark
from evidence.measurement.suites.endings import TIMED
from evidence.measurement.suites.request import Request
from evidence.measurement.suites.runner import SuiteRun
from evidence.measurement.suites.sweeps import Sweeps
from evidence.runs import points
from evidence.text.units import understood
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.exact import Array
from evidence_verify.ops.timing import totals
from evidence_verify.ops.timing.suites import FAILING, Status
from evidence_verify.ops.timing.totals import Times

_REACH = 0.014  # of a point's interval, which puts a step of 5 % seven errors away
_MOST = 200  # rounds
_HEAVY = 0.04  # by which totals may differ from the typical turn, and be taken for chance
_LIMIT = Fraction(1, 20)  # rounds are as long as those of a gate with the usual limit
_BLIND = "other programs kept the cores busy, where wall time does not show how threads share work"


class Pair(NamedTuple):
    """One benchmark. Unless it was compared, it has no `values`.

    Those are the commit's own, and `ratios` are over the anchor's. A figure that is no time has
    no ratios, since it does not depend on the runner's speed.
    """

    status: Status
    why: str
    values: Sequence[float] | Array = ()
    ratios: Array | None = None
    unit: str = "s"
    code: str = ""
    doubt: str = ""
    caveats: Sequence[str] = ()
    is_the_anchors_fault: bool = False


class _UntilPrecise(Sweeps):
    """A point asks no question that could be answered, so it ends when its interval is narrow."""

    def __init__(self, *given: Any, times: float, **more: Any) -> None:
        """It may take so many `times` as long as the rounds that any gate needs."""
        super().__init__(*given, **more)
        self._times, self._began, self._allowed = times, time.monotonic(), math.inf

    def sweep(self, going: Sequence[Question], advance: Callable[[Question], None]) -> None:
        start = time.monotonic()
        super().sweep(going, advance)
        now = time.monotonic()
        for rounds in (one.rounds for one in going if one.rounds.count >= FEWEST_PAIRS):
            self._allowed = min(self._allowed, self._times * (now - self._began))
            clock = "cpu" if rounds.schedule.polling == "now" else rounds.schedule.clock
            typical = rounds.typical(1, clock)
            ratios = _ratios(Times(rounds.times(1, clock), rounds.times(0, clock), typical))
            if points.reach_of(ratios) <= _REACH:
                rounds.stopped = rounds.stopped or "resolved"
            elif now + (now - start) - self._began > self._allowed:
                rounds.stopped = rounds.stopped or "time"


class PairedRun(SuiteRun):
    """Its session is a scratch ledger's, which gets the comparisons' rules.

    Unless the plan fixes the rounds, it takes up to so many `times` as long as a gate.
    """

    def __init__(
        self,
        session: Session,
        name: str,
        plan: Plan,
        request: Request,
        wanted: Callable[[str], bool],
        *,
        times: float,
    ) -> None:
        # An edit to a benchmark is measured too, so that its line keeps its scale.
        request = replace(request, compares_changed=True)
        own = replace(plan, precision=_LIMIT, runs=plan.runs or _MOST, times_only=True)
        super().__init__(session, name, own, request)
        self._wanted = wanted
        if not plan.runs:
            self._stage = partial(_UntilPrecise, times=times)
        self.labels: list[str] = []  # of all that the commit has, wanted or not

    def pair(self, builds: Builds, anchor: str, commit: str) -> dict[str, Pair]:
        """By label. One that is failing may stand for a file, or for the whole suite."""
        self._run(builds, anchor, commit)
        if self.interrupted:
            raise KeyboardInterrupt
        self._finished(self._compared())
        return {one.label: self._pair_of(one) for one in self._listed}

    def _chosen(self, found: Sequence[Benchmark]) -> list[Benchmark]:
        own = [one for one in found if one.tests[1]]
        self.labels = [one.label for one in own]
        unlisted = [one for one in found if not one.tests[1] and one.endings[1]]
        return [*(one for one in own if self._wanted(one.label)), *unlisted]

    def _pair_of(self, one: Benchmark) -> Pair:
        if one.status != "compared":
            # An anchor that fails only in a later round leaves the commit's own ending as it was.
            failed_later = one.status in FAILING and one.endings[1:] == [TIMED]
            is_anchors = failed_later or one.status in ("new", "fixed", "changed")
            return Pair(one.status, one.why, is_the_anchors_fault=is_anchors)
        test = one.tests[1]
        assert test
        code = blake3(f"{test.code} {test.parameters}".encode()).hexdigest(4)
        if test.unit is not None:
            values = self._figures[one.name].values[1]
            return Pair(one.status, "", values, unit=understood(test.unit), code=code)
        judged = self._members[one.name].judged[0]
        if judged.samples < COPIES:
            return Pair("unfinished", "")
        times = _times(judged)
        ours, ratios = _blocks(times.candidate), _ratios(times)
        found = Pair(one.status, "", ours, ratios, code=code, doubt=_doubt(judged))
        if test.work is not None:
            amount, unit = rates.amount(test.work)
            found = found._replace(values=amount / ours, ratios=1 / ratios, unit=f"{unit}/s")
        return found._replace(caveats=_caveats(judged))


def _blocks(times: Array) -> Array:
    """The means of consecutive rounds. No block mixes the copies, so their difference shows."""
    count = min(len(times), points.BLOCKS) // COPIES
    copies = [np.array_split(times[copy::COPIES][::-1], count) for copy in range(COPIES)]
    return np.array([part.mean() for parts in zip(*copies, strict=True) for part in parts][::-1])


def _ratios(times: Times) -> Array:
    """Those of the typical turns, which pauses leave alone, unless the totals tell another story.

    They do where one side has a cost that comes only now and then.
    """
    total = _blocks(times.candidate) / _blocks(times.baseline)
    if times.typical is None:
        return total
    typical = np.exp(_blocks(np.log(times.typical)))
    gap = abs(float(np.log(total / typical).mean()))
    return total if gap > min(points.reach_of(total / typical), _HEAVY) else typical


def _times(judged: Entry) -> Times:
    """On the clock that a comparison would take its ratio from."""
    ratio = totals.analysis_of(judged).effect.ratio
    clocks = totals.times_of(judged)
    return min(clocks, key=lambda one: abs(one.candidate.sum() / one.baseline.sum() - ratio))


def _caveats(judged: Entry) -> list[str]:
    said = method(judged).get("caveats")
    return [*map(str, said)] if isinstance(said, list) else []


def _doubt(judged: Entry) -> str:
    """Why the point could have missed a slowdown, as it would keep a gate from passing."""
    found = totals.analysis_of(judged)
    if found.rule.uncounted:
        return next(iter(_caveats(judged)), "some of its work is on no clock")
    return _BLIND if found.hides_threads or found.in_lockstep else ""
