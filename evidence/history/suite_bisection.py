"""Bisecting with a pytest suite: one of its benchmarks is followed through the commits."""

import logging
import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from evidence.history.bisection import Comparer, question
from evidence.ledger.write.session import Session
from evidence.measurement.plan import Plan
from evidence.measurement.suites import results
from evidence.measurement.suites.runner import Request, SuiteRun, benchmarks_in
from evidence.measurement.workload import Failure
from evidence.text.display import change
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

_ROUGHLY = Fraction(1, 20)  # is enough to tell which benchmark moved most
_log = logging.getLogger("evidence")


class Followed(NamedTuple):
    benchmark: str
    why: str


def choose(
    session: Session, request: Request, plan: Plan, good: str, bad: str, name: str | None
) -> Followed:
    every = benchmarks_in(request, bad, plan)
    if named := [one for one in every if name and f"/{name}".endswith(f"/{one}")]:
        return Followed(max(named, key=len), "--name ends with it")
    short = [one for one in every if name and f"/{name}".endswith(f"/{one.rpartition('::')[2]}")]
    if len(short) == 1:
        return Followed(short[0], "--name ends with it")
    if len(every) == 1:
        return Followed(every[0], "it is the only one selected")
    plan = replace(plan, fail_if_slower=None, precision=_ROUGHLY)
    full = f"bisect/pytest/{question(request, plan, request.copy)}/{good:.12}..{bad:.12}/all"
    if not (rows := _recorded(session, full)):
        _compare(session, request, good, bad, full, plan)
        session.seal({})
        rows = _recorded(session, full)
    if not rows:
        raise Failure("no benchmark runs at both ends: see why above, or select others")
    most = max(rows, key=lambda one: abs(math.log(rows[one])))
    size = change(rows[most])
    return Followed(most, f"of {len(rows)}, it differs most between the ends, by {size}")


def comparer(session: Session, request: Request, benchmark: str) -> Comparer:
    """The mean of a suite of one is that one's ratio, under the name that the search reads."""

    def compare(baseline: str, candidate: str, name: str, plan: Plan) -> None:
        run = _compare(session, replace(request, only=benchmark), baseline, candidate, name, plan)
        if benchmark not in run.comparisons:
            with session.reading() as reader:
                said = [f"{r.status} {r.why}".strip() for r in results.read(reader, name).rows]
            raise Failure(f"{benchmark} cannot be compared: {(*said, 'neither has it')[0]}")

    return compare


def _compare(
    session: Session, request: Request, baseline: str, candidate: str, name: str, plan: Plan
) -> SuiteRun:
    # A change to the benchmark itself may be what is being looked for.
    run = SuiteRun(session, name, plan, replace(request, compares_changed=True))
    run.compare(baseline, candidate)
    for hint in run.hints:
        _log.warning("%s", printable(hint))
    if run.interrupted:
        raise KeyboardInterrupt
    return run


def _recorded(session: Session, name: str) -> dict[str, float]:
    """Each benchmark's ratio, if a whole run of this name is in the ledger."""
    with session.reading() as reader:
        try:
            rows = results.read(reader, name).rows
        except InputError:
            return {}
    if any(row.interrupted for row in rows):
        return {}
    return {row.benchmark: row.analysis.effect.ratio for row in rows if row.analysis}
