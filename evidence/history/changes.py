"""From the steps in a row of values to what they mean, in commits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from evidence.history.commits import Line
from evidence.history.drift import Drift, steps_and_drifts
from evidence.history.levels import Course, Level, Levels, rise
from evidence.history.paired_steps import PairedCourse
from evidence.history.remarks import Acceptance
from evidence.history.steps import FEWEST, SMALLEST, Step
from evidence.ledger.read.pairings import Pairing
from evidence.ledger.read.results import Setting
from evidence.text.direction import Better, Direction, direction

# A change is undone if what is left of it is a small share, which also is lost in the noise.
_BACK = 0.25
_UNSEEN = 3.0  # standard errors


class Point(NamedTuple):
    """The median of a commit's best runs. `refused` and `dirty` say that it had no better ones.

    A paired point has the `anchor` that it was measured beside, and a 95 % `interval`.
    """

    commit: str
    value: float
    date: str | None
    runs: int
    refused: bool
    dirty: bool
    interval: tuple[float, float] | None = None
    anchor: str | None = None


@dataclass(frozen=True, kw_only=True)
class Change:
    """A step at `commit`, which could be any from `first` to `last`; or a drift over that range.

    `change` is after over before, less 1. `accepted` is the reason that somebody gave for it.
    """

    commit: str
    first: str
    last: str
    change: float | None
    before: float
    after: float
    direction: Direction | None
    accepted: str | None
    undone: bool

    @property
    def slowdown(self) -> float:
        """As a share of the time before, also for a rate. It is negative for an improvement."""
        low, high = sorted([abs(self.before), abs(self.after)])
        size = high / low - 1 if low else float("inf")
        return {"worse": size, "better": -size, None: 0.0}[self.direction]


@dataclass(frozen=True, kw_only=True)
class Break:
    """Something other than the measured code changed. `change` is the step that came with it."""

    kind: Literal["machine", "unit", "method", "code", "scale", "anchor"]
    commit: str
    before: str
    after: str
    change: float | None = None


class Findings(NamedTuple):
    changes: list[Change]
    drifts: list[Change]
    breaks: list[Break]
    levels: Levels


def findings(
    points: Sequence[Point],
    runs: Sequence[Setting],
    wanted: Better | None,
    line: Line,
    acceptances: Sequence[Acceptance],
    pairings: Sequence[Pairing] = (),
) -> Findings:
    """A step at a break belongs to that, and is no change."""
    if not points:
        return Findings([], [], [], Levels([], [], []))
    values = np.array([point.value for point in points])
    commits, breaks = [point.commit for point in points], _breaks(points, runs, pairings)
    course: Course
    if pairings:
        course = PairedCourse(values, pairings)
        steps, drifts = course.steps, list[Drift]()
        for step in filter(course.is_of_a_join, steps):
            old, new = (f"{pairings[i].anchor:.8}" for i in (step.first - 1, step.last))
            join = Break(kind="anchor", commit=commits[step.at], before=old, after=new)
            breaks.setdefault(step.at, [join])
    else:
        steps, drifts = steps_and_drifts(values)
        course = Course(values, steps, drifts)
    broken = set()
    for step in steps:
        if at := [i for i in breaks if step.first <= i <= step.last]:
            breaks[at[0]] = [replace(one, change=_share(step)) for one in breaks[at[0]]]
            broken.add(step.at)
    newest, slopes = course.newest(), [*drifts, *course.leanings()]
    accepted = dict(sorted(_accepted_points(acceptances, commits, line, steps, slopes, newest)))
    held = finer = course.levels(accepted, broken, newest)
    if slopes != drifts:
        finer = Course(values, steps, slopes).levels(accepted, broken, newest)
    now = held[-1]

    def described(move: Step | Drift) -> Change:
        first, last = commits[move.first], commits[move.last]
        if isinstance(move, Step) and first in line.rank:
            first = line.after(commits[move.first - 1]) or first  # those between were not measured
        at = move.at if isinstance(move, Step) else move.last
        way = direction(wanted, move.after - move.before)
        reasons = (why for i, why in accepted.items() if i == at or (i > at and way == "worse"))
        size, left = rise(move.before, move.after), rise(move.before, now.value)
        if size < 0:
            size, left = -size, -left
        return Change(
            commit=commits[at],
            first=first,
            last=last,
            change=_share(move),
            before=move.before,
            after=move.after,
            direction=way,
            accepted=next(reasons, None),
            undone=left < min(_BACK * size, max(SMALLEST, _UNSEEN * now.error)),
        )

    return Findings(
        [described(step) for step in steps if step.at not in broken],
        [described(drift) for drift in drifts],
        [one for _, some in sorted(breaks.items()) for one in some],
        Levels(held, [*course.oldest(), *finer], [] if len(points) - 1 in accepted else newest),
    )


def _accepted_points(
    acceptances: Sequence[Acceptance],
    commits: Sequence[str],
    line: Line,
    steps: Sequence[Step],
    drifts: Sequence[Drift],
    newest: Sequence[Level],
) -> Iterator[tuple[int, str]]:
    """The points whose levels were accepted, each with the reason.

    A note that names no benchmark accepts only what changed at its commit. Otherwise it would
    also accept whatever older regression any other benchmark has.
    """
    for commit, reason, is_named in acceptances:
        if (place := line.place(commit, commits)) is None:
            continue
        before, after = place
        if stepped := [step.at for step in steps if step.first <= after <= step.last]:
            yield max(stepped[0], before), reason
        elif after == 0 or any(0 <= after - t.start < min(FEWEST, t.end - t.start) for t in newest):
            yield after, reason
        elif is_named or any(0 <= d.last - before < (d.last - d.first) / 4 for d in drifts):
            yield before, reason


def _share(move: Step | Drift) -> float | None:
    return (move.after - move.before) / abs(move.before) if move.before else None


def _breaks(
    points: Sequence[Point], runs: Sequence[Setting], pairings: Sequence[Pairing]
) -> dict[int, list[Break]]:
    """By the number of the first point after them."""
    found: dict[int, list[Break]] = {}
    for i, (old, new) in enumerate(pairwise(runs), 1):
        if old.method != new.method:
            one = Break(kind="method", commit=points[i].commit, before=old.method, after=new.method)
            found.setdefault(i, []).append(one)
        if old.code != new.code:
            one = Break(kind="code", commit=points[i].commit, before=old.code, after=new.code)
            found.setdefault(i, []).append(one)
    for i, (was, now) in enumerate(pairwise(pairings), 1):
        if was.origin != now.origin:
            before, after = was.scale[:8], now.scale[:8]
            one = Break(kind="scale", commit=points[i].commit, before=before, after=after)
            found.setdefault(i, []).append(one)
    return found
