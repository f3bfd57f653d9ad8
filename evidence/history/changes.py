"""From the steps in a row of values to what they mean, in commits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from evidence.history.commits import Line
from evidence.history.drift import Drift, steps_and_drifts
from evidence.history.steps import Step
from evidence.ledger.read.results import Setting
from evidence.text.direction import Better, Direction, direction

_BACK = 0.25  # of a change; a later level that is no further from the old one has undone it


class Point(NamedTuple):
    """The median of a commit's best runs. `refused` and `dirty` say that it had no better ones."""

    commit: str
    value: float
    date: str | None
    runs: int
    refused: bool
    dirty: bool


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

    kind: Literal["machine", "unit", "method", "code"]
    commit: str
    before: str
    after: str
    change: float | None = None


def findings(
    points: Sequence[Point],
    runs: Sequence[Setting],
    wanted: Better | None,
    line: Line,
    acceptances: Mapping[str, str],
) -> tuple[list[Change], list[Change], list[Break]]:
    """The steps, the drifts and the breaks. A step at a break belongs to that, and is no change."""
    steps, drifts = steps_and_drifts(np.array([point.value for point in points]))
    commits, breaks = [point.commit for point in points], _breaks(points, runs)
    moves: list[Step | Drift] = [*steps, *drifts]
    own = []
    for move in sorted(moves, key=lambda move: move.last):
        at = [i for i in breaks if move.first <= i <= move.last] if isinstance(move, Step) else []
        if at:
            breaks[at[0]] = [replace(one, change=_share(move)) for one in breaks[at[0]]]
        else:
            own.append(move)

    def described(number: int, move: Step | Drift) -> Change:
        first, last = commits[move.first], commits[move.last]
        if isinstance(move, Step) and first in line.rank:
            first = line.after(commits[move.first - 1]) or first  # those between were not measured
        suspects = commits[move.first : move.last + 1]
        if first in line.rank and last in line.rank:
            suspects = line.commits[line.rank[first] : line.rank[last] + 1]
        if isinstance(move, Drift):  # it is accepted up to a commit, and not for ever
            suspects = suspects[-max(1, int(_BACK * len(suspects))) :]
        reasons = (why for c, why in acceptances.items() if any(s.startswith(c) for s in suspects))
        rise = move.after - move.before
        left = rise + sum(later.after - later.before for later in own[number + 1 :])
        return Change(
            commit=commits[move.at] if isinstance(move, Step) else last,
            first=first,
            last=last,
            change=_share(move),
            before=move.before,
            after=move.after,
            direction=direction(wanted, rise),
            accepted=next(reasons, None),
            undone=left / rise < _BACK,
        )

    found = {move: described(number, move) for number, move in enumerate(own)}
    return (
        [change for move, change in found.items() if isinstance(move, Step)],
        [change for move, change in found.items() if isinstance(move, Drift)],
        [one for some in breaks.values() for one in some],
    )


def _share(move: Step | Drift) -> float | None:
    return (move.after - move.before) / abs(move.before) if move.before else None


def _breaks(points: Sequence[Point], runs: Sequence[Setting]) -> dict[int, list[Break]]:
    """By the number of the first point after them."""
    found: dict[int, list[Break]] = {}
    for i, (old, new) in enumerate(pairwise(runs), 1):
        if old.method != new.method:
            one = Break(kind="method", commit=points[i].commit, before=old.method, after=new.method)
            found.setdefault(i, []).append(one)
        if old.code != new.code:
            one = Break(kind="code", commit=points[i].commit, before=old.code, after=new.code)
            found.setdefault(i, []).append(one)
    return found
