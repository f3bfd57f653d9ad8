"""Finding the commit that changed a benchmark's speed, by paired comparisons.

Every comparison is claimed under a name that says what was asked. So a search that was interrupted
finds its earlier answers in the ledger, and no benchmark's own figures are touched.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, NamedTuple

from evidence.ledger.write import environment
from evidence.ledger.write.session import Session
from evidence.measurement.plan import Plan
from evidence.measurement.revisions import commit_of
from evidence.measurement.workload import Failure
from evidence.system import git
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError
from evidence_verify.report.results import CITABLE

# Compares a baseline commit with a candidate under a name, or raises Failure. It is given the plan.
Comparer = Callable[[str, str, str, Plan], None]
Outcome = Literal["found", "spread", "unconfirmed", "no-difference", "undecided"]

SMALLEST = Fraction(1, 100)  # difference between the ends, unless the caller gives a limit
_MOST = 0.6  # of the whole difference, which one commit must make to be its cause
_SEARCHES = 2  # since one wrong answer sends a search astray
_log = logging.getLogger("evidence")


class Paired(NamedTuple):
    """One comparison, as the ledger has it under `name`."""

    name: str
    baseline: str
    candidate: str
    ratio: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        size, low, high = (f"{(ratio - 1) * 100:+.1f}" for ratio in (self.ratio, *self.interval))
        return f"{size} % ({low} to {high})"


@dataclass(frozen=True, kw_only=True)
class Bisection:
    """`suspects` is the commit, after any just before it that could not be built.

    `ends` compares the faster end with the slower, and `step` the two sides of the commit.
    """

    outcome: Outcome
    commit: str | None = None
    suspects: Sequence[str] = ()
    faster: bool = False  # the change is a speed-up
    ends: Paired | None = None
    step: Paired | None = None
    skipped: Sequence[str] = ()
    comparisons: Sequence[Paired] = ()


def candidates(good: str, bad: str) -> list[str]:
    """The good commit, and then the bad one's first-parent history since that."""
    first, last = commit_of(good), commit_of(bad)
    if first == last:
        raise InputError(
            f"--good {good} and --bad {bad} are the same commit, and uncommitted changes are not "
            "measured: give an older commit as --good"
        )
    if git.descent(last, first) != 1:
        raise InputError(
            f"--bad {bad} must descend from --good {good}: give the older commit as --good, "
            "and in a shallow clone run `git fetch --unshallow` first"
        )
    between = "--first-parent", "--reverse", f"{first}..{last}", "--"
    return [first, *git.ask("rev-list", *between).split()]


def question(work: object, plan: Plan, copy: Sequence[str] = ()) -> str:
    """A few digits that differ if other work is timed, in another way or on another machine."""
    asked = work, replace(plan, progress=False), environment.machine(), *copy
    return digest(repr(asked).encode()).hex()[:6]


class Search:
    def __init__(self, session: Session, name: str, plan: Plan, compare: Comparer) -> None:
        self._session, self._name, self._plan, self._compare = session, name, plan, compare
        self._made: list[Paired] = []
        self._skipped: list[str] = []
        self._faster = False

    def run(self, commits: Sequence[str]) -> Bisection:
        found = self._search(commits)
        return replace(found, faster=self._faster, skipped=self._skipped, comparisons=self._made)

    def _search(self, commits: Sequence[str]) -> Bisection:
        limit = Fraction(self._plan.fail_if_slower or SMALLEST)
        ends = self._ask(commits[0], commits[-1], "ends", gate=limit)
        if ends and ends.interval[1] < 1 + limit and ends.ratio * (1 + limit) < 1:
            self._faster = True
            ends = self._ask(commits[0], commits[-1], "ends", gate=limit)
        if not ends or ends.interval[0] <= 1 + limit:
            same = ends and ends.interval[1] <= 1 + limit
            return Bisection(outcome="no-difference" if same else "undecided", ends=ends)
        if ends.interval[1] - ends.interval[0] > (ends.ratio - 1) / 2:  # too rough to halve
            precision = _share((ends.ratio - 1) / 6)
            ends = self._ask(commits[0], commits[-1], "size", precision=precision) or ends
        size = max(ends.ratio - 1, float(limit))
        for attempt in range(1, _SEARCHES + 1):
            before, after = self._narrowed(commits, size, attempt)
            step: Paired | None = ends
            if (before, after) != (0, len(commits) - 1):
                gate = _share(_MOST * size)
                step = self._ask(commits[before], commits[after], f"step-{attempt}", gate=gate)
            if step and step.interval[0] > 1:
                return Bisection(
                    outcome="found" if step.ratio - 1 >= _MOST * size else "spread",
                    commit=commits[after],
                    suspects=commits[before + 1 : after + 1],
                    ends=ends,
                    step=step,
                )
        suspects = commits[before + 1 : after + 1]
        return Bisection(outcome="unconfirmed", suspects=suspects, ends=ends, step=step)

    def _narrowed(self, commits: Sequence[str], size: float, attempt: int) -> tuple[int, int]:
        """The neighbours between which half of the difference is reached."""
        before, after, half = 0, len(commits) - 1, math.sqrt(1 + size)
        while inside := [i for i in range(before + 1, after) if commits[i] not in self._skipped]:
            middle = min(inside, key=lambda i: abs(2 * i - before - after))
            try:
                found = self._ask(commits[0], commits[middle], f"half-{attempt}", _share(half - 1))
            except Failure as failure:
                _log.warning("%.12s is passed over: %s", commits[middle], failure)
                found = None
            if found is None:
                self._skipped.append(commits[middle])
            elif found.ratio > half:
                after = middle
            else:
                before = middle
        return before, after

    def _ask(
        self,
        older: str,
        newer: str,
        purpose: str,
        gate: Fraction | None = None,
        precision: Fraction | None = None,
    ) -> Paired | None:
        """None if the comparison gave no result that stands."""
        baseline, candidate = (newer, older) if self._faster else (older, newer)
        name = f"{self._name}/{baseline:.12}..{candidate:.12}/{purpose}"
        if not (found := self._recorded(name, baseline, candidate)):
            plan = replace(self._plan, fail_if_slower=gate)
            self._compare(
                baseline, candidate, name, replace(plan, precision=precision or plan.precision)
            )
            self._session.seal({})
            found = self._recorded(name, baseline, candidate)
        _log.warning("%.12s against %.12s: %s", candidate, baseline, found or "no result")
        self._made += [found] if found else []
        return found

    def _recorded(self, name: str, baseline: str, candidate: str) -> Paired | None:
        with self._session.reading() as reader:
            claims = [reader.current(f"{name}/ratio{part}") for part in ("", "/low", "/high")]
            values = [c.value for c in claims if c and c.standing in CITABLE]
            context = (
                [g.node for s in reader.sources(claims[0]) for g in s.inputs] if claims[0] else []
            )
        cut_short = any(getattr(n, "facts", {}).get("stopped") == "interrupted" for n in context)
        match values:
            case [float(ratio), float(low), float(high)] if not cut_short:
                return Paired(name, baseline, candidate, ratio, (low, high))
        return None


def _share(share: float) -> Fraction:
    """In hundredths of a percent, so that a rule reads well."""
    return Fraction(min(10_000, max(1, round(share * 10_000))), 10_000)
