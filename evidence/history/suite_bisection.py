"""Bisecting with a suite: one of its benchmarks is followed through the commits."""

import logging
import math
from dataclasses import replace
from fractions import Fraction

from evidence.history.bisection import question
from evidence.ledger.write.session import Session
from evidence.measurement.plan import Plan
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.suites.request import Request
from evidence.measurement.suites.runner import SuiteRun, benchmarks_in
from evidence.measurement.workload import Failure
from evidence.runs.suite import Suite
from evidence.text.display import change
from evidence_verify.format.text import printable

_ROUGHLY = Fraction(1, 20)  # is enough to tell which benchmark moved most
_log = logging.getLogger("evidence")


class Suites:
    def __init__(self, session: Session, request: Request, builds: Builds) -> None:
        # A change to the benchmark itself may be what is being looked for.
        self._request = replace(request, compares_changed=True)
        self._session, self._builds = session, builds

    def choose(self, plan: Plan, good: str, bad: str, name: str | None) -> str:
        """The benchmark to follow."""
        benchmark, why = self._choice(plan, good, bad, name)
        _log.warning("Following %s: %s.", printable(benchmark), why)
        return benchmark

    def compare(self, only: str, baseline: str, candidate: str, name: str, plan: Plan) -> None:
        """A step of the search, which is a suite of one benchmark."""
        suite = self._compare(only, baseline, candidate, name, plan)
        if only not in suite.compared:
            why = next((one.result for one in suite.members.values()), "neither has it")
            raise Failure(f"{only} cannot be compared: {why}")

    def _choice(self, plan: Plan, good: str, bad: str, name: str | None) -> tuple[str, str]:
        every, ending = benchmarks_in(self._request, self._builds, bad, plan), f"/{name or ''}"
        if named := [one for one in every if ending.endswith(f"/{one}")]:
            return max(named, key=len), "--name ends with it"
        short = [one for one in every if ending.endswith(f"/{one.rpartition('::')[2]}")]
        if len(short) == 1:
            return short[0], "--name ends with it"
        if len(every) == 1:
            return every[0], "it is the only one selected"
        plan = replace(plan, fail_if_slower=None, precision=_ROUGHLY)
        asked = question(self._request.key(), plan)
        full = f"bisect/{self._request.kind}/{asked}/{good:.12}..{bad:.12}/all"
        if not (rows := _recorded(self._session, full)):
            self._compare(None, good, bad, full, plan)
            self._session.seal({})
            rows = _recorded(self._session, full)
        if not rows:
            raise Failure("no benchmark runs at both ends: see why above, or select others")
        most = max(rows, key=lambda one: abs(math.log(rows[one])))
        return most, f"of {len(rows)}, it differs most between the ends, by {change(rows[most])}"

    def _compare(
        self, only: str | None, baseline: str, candidate: str, name: str, plan: Plan
    ) -> Suite:
        run = SuiteRun(self._session, name, plan, replace(self._request, only=only))
        suite = run.compare(self._builds, baseline, candidate)
        for hint in run.hints:
            _log.warning("%s", printable(hint))
        if run.interrupted:
            raise KeyboardInterrupt
        return suite


def _recorded(session: Session, name: str) -> dict[str, float]:
    """Each benchmark's ratio, if a whole run of this name is in the ledger."""
    with session.reading() as reader:
        whole = [r for r in reader.runs_named(name) if isinstance(r, Suite) and not r.interrupted]
    return {k: one.ratio for suite in whole for k, one in suite.compared.items() if one.ratio}
