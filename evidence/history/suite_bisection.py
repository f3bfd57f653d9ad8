"""Bisecting with a pytest suite: one of its benchmarks is followed through the commits."""

import logging
import math
from dataclasses import replace
from fractions import Fraction

from evidence.history.bisection import question
from evidence.ledger.write.session import Session
from evidence.measurement.plan import Plan
from evidence.measurement.suites.runner import Request, SuiteRun, benchmarks_in
from evidence.measurement.workload import Failure
from evidence.runs.suite import Suite
from evidence.text.display import change
from evidence_verify.format.text import printable

_ROUGHLY = Fraction(1, 20)  # is enough to tell which benchmark moved most
_log = logging.getLogger("evidence")


def choose(
    session: Session, request: Request, plan: Plan, good: str, bad: str, name: str | None
) -> str:
    """The benchmark to follow."""
    benchmark, why = _choice(session, request, plan, good, bad, name)
    _log.warning("Following %s: %s.", printable(benchmark), why)
    return benchmark


def _choice(
    session: Session, request: Request, plan: Plan, good: str, bad: str, name: str | None
) -> tuple[str, str]:
    every = benchmarks_in(request, bad, plan)
    if named := [one for one in every if name and f"/{name}".endswith(f"/{one}")]:
        return max(named, key=len), "--name ends with it"
    short = [one for one in every if name and f"/{name}".endswith(f"/{one.rpartition('::')[2]}")]
    if len(short) == 1:
        return short[0], "--name ends with it"
    if len(every) == 1:
        return every[0], "it is the only one selected"
    plan = replace(plan, fail_if_slower=None, precision=_ROUGHLY)
    full = f"bisect/pytest/{question(request.key(), plan)}/{good:.12}..{bad:.12}/all"
    if not (rows := _recorded(session, full)):
        _compare(session, request, good, bad, full, plan)
        session.seal({})
        rows = _recorded(session, full)
    if not rows:
        raise Failure("no benchmark runs at both ends: see why above, or select others")
    most = max(rows, key=lambda one: abs(math.log(rows[one])))
    return most, f"of {len(rows)}, it differs most between the ends, by {change(rows[most])}"


def compare(
    session: Session, request: Request, baseline: str, candidate: str, name: str, plan: Plan
) -> None:
    """A step of the search, which is a suite of the request's `only` benchmark."""
    suite = _compare(session, request, baseline, candidate, name, plan)
    if request.only not in suite.compared:
        why = next((one.result for one in suite.members.values()), "neither has it")
        raise Failure(f"{request.only} cannot be compared: {why}")


def _compare(
    session: Session, request: Request, baseline: str, candidate: str, name: str, plan: Plan
) -> Suite:
    # A change to the benchmark itself may be what is being looked for.
    run = SuiteRun(session, name, plan, replace(request, compares_changed=True))
    suite = run.compare(baseline, candidate)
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
