"""Finding the commit that changed a benchmark's speed, by paired comparisons.

Every comparison is claimed under a name that says what was asked. So a search that was interrupted
finds its earlier answers in the ledger, and no benchmark's own figures are touched.
"""

import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from evidence.ledger.write import environment
from evidence.ledger.write.session import Session
from evidence.measurement.plan import Plan
from evidence.measurement.revisions.choice import commit_of
from evidence.measurement.workload import Failure
from evidence.runs.comparison import Comparison
from evidence.runs.suite import Suite
from evidence.system import git
from evidence.text import changes
from evidence.text.answers import Answer
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import counted

# Compares a baseline commit with a candidate under a name, or raises Failure. It is given the plan.
Compare = Callable[[str, str, str, Plan], None]
Outcome = Literal["found", "spread", "unconfirmed", "no-difference", "undecided"]

SMALLEST = Fraction(1, 100)  # difference between the ends, unless the caller gives a limit
_MOST = 0.6  # of the whole difference, which one commit must make to be its cause
_SEARCHES = 2  # since one wrong answer sends a search astray
_OF_THE_PLAN = (
    "warmup", "runs", "max_time", "path", "data", "affinity", "backends", "max_load", "max_drift",
    "precision", "aa_band", "fail_if_slower", "clock", "together", "same_output", "runner",
    "min_time",
)  # fmt: skip
_log = logging.getLogger("evidence")


class Step(NamedTuple):
    """One comparison of two commits. To prove a speed-up, the newer one is its baseline."""

    older: str
    newer: str
    comparison: Comparison
    is_turned: bool

    @property
    def ratio(self) -> float:
        """As the comparison has it, so above 1 if it shows the change that is being looked for."""
        assert self.comparison.ratio
        return self.comparison.ratio

    @property
    def interval(self) -> tuple[float, float]:
        assert self.comparison.interval
        return self.comparison.interval

    @property
    def change(self) -> tuple[float, changes.Interval]:
        """The newer commit's time over the older one's, as every change is told."""
        low, high = self.interval
        if not self.is_turned:
            return self.ratio, (low, high)
        return 1 / self.ratio, (1 / high, 1 / low) if low else None

    def __str__(self) -> str:
        return changes.signed(*self.change)

    def to_json(self) -> dict[str, Any]:
        baseline, candidate = (self.newer, self.older) if self.is_turned else self[:2]
        return {
            "name": self.comparison.name,
            "baseline": baseline,
            "candidate": candidate,
            "ratio": self.ratio,
            "interval": self.interval,
            "change": self.change[0] - 1,
        }


@dataclass(frozen=True, kw_only=True)
class Bisection(Answer):
    """`suspects` is the commit, after any just before it that could not be built.

    `ends` compares the good end with the bad, and `step` the two sides of the commit.
    """

    outcome: Outcome
    commit: str | None = None
    title: str = ""  # of the commit
    inside: tuple[str, str] | None = None  # if it is a merge: the good and bad end of its branch
    suspects: Sequence[str] = ()
    faster: bool = False  # the change is a speed-up
    ends: Step | None = None
    step: Step | None = None
    skipped: Sequence[str] = ()
    comparisons: Sequence[Step] = ()
    benchmark: str | None = None  # of a suite: the one that was followed
    root: str | None = None
    context: Sequence[str] = ()

    @property
    def exit_code(self) -> int:
        return 0 if self.commit else 4

    @property
    def answer(self) -> str:
        if self.commit and self.step:
            did = f"{self.commit:.12} ({self.title}) made it {changes.in_words(*self.step.change)}"
            if self.outcome == "spread":
                return f"The {self._change} is spread over several commits, of which {did}."
            return f"{did}."
        if self.outcome == "no-difference":
            return f"There is nothing to find: the ends differ by only {self.ends}."
        if self.outcome == "undecided":
            return f"It is not certain that the ends differ: {self.ends or 'there was no result'}."
        return f"The ends differ by {self.ends}, but no single commit could be shown to differ."

    def details(self) -> Iterator[str]:
        longer = "Raise --max-time, or try --together."
        match self.outcome:
            case "no-difference":
                yield "If a trend showed a change here, that came from the machine, not the code."
            case "undecided":
                yield longer
            case "unconfirmed":
                yield f"The {self._change} is probably spread over many commits. {longer}"
                yield f"Half of it is there by {self.suspects[-1]:.12}."
            case _:
                yield from self._about_the_commit()
        if self.benchmark:
            yield f"The benchmark is {self.benchmark}."

    def to_json(self) -> dict[str, Any]:
        return {
            "answer": self.answer,
            "exit_code": self.exit_code,
            "outcome": self.outcome,
            "commit": self.commit,
            "suspects": list(self.suspects),
            "skipped": list(self.skipped),
            "faster": self.faster,
            "benchmark": self.benchmark,
            "root": self.root,
            "ends": self.ends and self.ends.to_json(),
            "step": self.step and self.step.to_json(),
            "comparisons": [one.to_json() for one in self.comparisons],
        }

    @property
    def _change(self) -> str:
        return "speed-up" if self.faster else "slowdown"

    def _about_the_commit(self) -> Iterator[str]:
        yield f"From the good end to the bad, the time changed by {self.ends}."
        if self.outcome == "spread":
            yield "To find the rest, bisect again on each side of that commit."
        if others := [f"{commit:.12}" for commit in self.suspects[:-1]]:
            yield f"It could also lie in {', '.join(others)}, which could not be measured."
        elif self.skipped:
            skipped = counted(len(self.skipped), "commit")
            yield f"{skipped} could not be measured, and did not matter."
        if self.inside:
            good, bad = self.inside
            yield f"It is a merge. To look inside it, give --good {good:.12} --bad {bad:.12}."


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


def question(work: Mapping[str, object], plan: Plan) -> str:
    """A few digits that differ if other work is timed, in another way or on another machine.

    They are part of stored names, by which a search goes on, so they rest on named keys alone.
    """
    how = {option: getattr(plan, option) for option in _OF_THE_PLAN}
    asked = {"work": work, "plan": how, "machine": environment.machine()}
    return digest(json.dumps(asked, sort_keys=True, default=str).encode()).hex()[:6]


class Search:
    def __init__(self, session: Session, name: str, plan: Plan, compare: Compare) -> None:
        self._session, self._name, self._plan, self._compare = session, name, plan, compare
        self._made: list[Step] = []
        self._skipped: list[str] = []
        self._faster = False

    def run(self, commits: Sequence[str]) -> Bisection:
        found = self._search(commits)
        found = replace(found, faster=self._faster, skipped=self._skipped, comparisons=self._made)
        if found.commit is None:
            return found
        title = git.ask("show", "-s", "--format=%s", found.commit, "--")
        parents = git.parents(found.commit)
        inside = (git.ask("merge-base", *parents), parents[1]) if parents[1:] else None
        return replace(found, title=title, inside=inside)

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
            step: Step | None = ends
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
    ) -> Step | None:
        """None if the comparison gave no result that stands."""
        baseline, candidate = (newer, older) if self._faster else (older, newer)
        name = f"{self._name}/{baseline:.12}..{candidate:.12}/{purpose}"
        found = self._recorded(name, older, newer)
        if not found or found.comparison.doubt:  # its remedy may have been followed since
            plan = replace(self._plan, fail_if_slower=gate)
            self._compare(
                baseline, candidate, name, replace(plan, precision=precision or plan.precision)
            )
            self._session.seal({})
            found = self._recorded(name, older, newer)
        if found and found.comparison.doubt:
            raise Failure(found.comparison.doubt)
        _log.warning("%.12s against %.12s: %s", newer, older, found or "no result")
        self._made += [found] if found else []
        return found

    def _recorded(self, name: str, older: str, newer: str) -> Step | None:
        with self._session.reading() as reader:
            runs = reader.runs_named(name)
        for run in runs:
            for one in run.members.values() if isinstance(run, Suite) else [run]:
                if not isinstance(one, Comparison) or one.interrupted:
                    continue
                if one.stands and one.interval:
                    return Step(older, newer, one, self._faster)
        return None


def _share(share: float) -> Fraction:
    """In hundredths of a percent, so that a rule reads well."""
    return Fraction(min(10_000, max(1, round(share * 10_000))), 10_000)
