"""The gate's one question: where does a benchmark stand now, against its last accepted level?

It knows levels only by their values and errors, and not how they were found.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from evidence.history.company import Company
from evidence.history.levels import HIDDEN, Level, Levels, rise
from evidence.history.paired_steps import PLAIN
from evidence.history.steps import FEWEST, SMALLEST
from evidence.text.direction import Better

Outcome = Literal["passed", "failed", "undecided"]
Doubt = Literal["short", "new", "faint", "break", "noise", "unmeasured", "unproved"]

_SURE = 2.5  # standard errors
_NEWS, _PROVED = 3.2, 3.8  # standard errors, in a benchmark that is judged with others
_ALONE = Company()
_SETTLED = 12  # points
_LUCKY = 3.0  # times a point's error, by which a runner's good spell may be better
_LARGEST = 50.0  # logarithm of a slowdown, so that one from zero has a place in JSON


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """`slowdown` is a share of the accepted time, also for a rate. `doubt` says why undecided."""

    outcome: Outcome
    doubt: Doubt | None
    slowdown: float
    accepted: Level
    now: Level


def judge(
    levels: Levels,
    values: Sequence[float],
    better: Better,
    limit: float,
    company: Company = _ALONE,
    *,
    is_paired: bool = False,
) -> Verdict:
    """It passes or fails only if no other fair reading of the history says the opposite."""
    found = _alone(levels, values, better, limit := max(limit, SMALLEST), is_paired=is_paired)
    if company.among == 1 or found.slowdown <= limit or found.doubt in ("short", "break"):
        return found
    if is_paired and found.doubt != "new":  # its steps are sure in any company
        return found
    ends = found.accepted, found.now
    error = math.hypot(*(one.error if is_paired else company.error(one, values) for one in ends))
    loss = math.log1p(found.slowdown)
    if found.outcome == "failed" and loss > company.bar(_PROVED) * error:
        return found
    # What chance gives some benchmark of so many is no news, unless it is too large to let go.
    most = PLAIN if is_paired else math.log1p(limit) + HIDDEN - 2 * error
    if loss > min(company.bar(_NEWS) * error, most):
        return found if found.doubt else _undecided(found, "noise")
    if found.doubt == "new":
        settled = replace(levels, newest=[one for one in levels.newest if one != found.now])
        return judge(settled, values, better, limit, company, is_paired=is_paired)
    return replace(found, outcome="passed", doubt=None)


def _alone(
    levels: Levels, values: Sequence[float], better: Better, limit: float, *, is_paired: bool
) -> Verdict:
    found = _against_accepted(levels.held, better, limit)
    if is_paired and len(values) == 1 and not found.accepted.accepted:
        found = _undecided(found, "short")
    elif not is_paired and len(values) < 2 * FEWEST:
        found = _of_few(found, values, better, limit)
    if found.doubt == "short":
        return found
    for tail in levels.newest:
        fresh = _compared(found.accepted, tail, better, limit, is_sure=True)
        if (fresh.outcome == "failed") != (found.outcome == "failed"):
            return _undecided(fresh, "new")
    if found.doubt:
        return found
    if any(level.after_break for level in levels.held):
        own = _against_accepted(_without_breaks(levels.held), better, limit)
        if (own.outcome == "failed") != (found.outcome == "failed"):
            return _undecided(found, "break")
    if found.outcome == "passed":
        finer = _against_accepted(levels.finer, better, limit)
        if finer.outcome == "failed":
            return _undecided(finer, "faint")
    return found


def last_accepted(levels: Sequence[Level], better: Better) -> Level:
    """The first level, until a note accepts another or it has settled at a better one."""
    accepted = levels[0]
    for previous, level in pairwise(levels):
        gain = -_loss(accepted.value, level.value, better)
        needed = 0 if previous is accepted else _SURE * math.hypot(accepted.error, level.error)
        if (points := level.end - level.start) < _SETTLED:
            needed = max(needed, _LUCKY * level.error * math.sqrt(points))
        if level.accepted or gain > needed:
            accepted = level
    return accepted


def _against_accepted(levels: Sequence[Level], better: Better, limit: float) -> Verdict:
    accepted = last_accepted(levels, better)
    since = levels[levels.index(accepted) :]
    # Each move was tested when it was found. Only what a recovery leaves can be mere noise.
    is_sure = all(_loss(old.value, new.value, better) >= 0 for old, new in pairwise(since))
    return _compared(accepted, levels[-1], better, limit, is_sure=is_sure)


def _compared(
    accepted: Level, now: Level, better: Better, limit: float, *, is_sure: bool
) -> Verdict:
    loss, error = _loss(accepted.value, now.value, better), math.hypot(accepted.error, now.error)
    slowdown = math.expm1(min(loss, _LARGEST))
    found = Verdict(outcome="passed", doubt=None, slowdown=slowdown, accepted=accepted, now=now)
    if slowdown > limit and (is_sure or loss > _SURE * error):
        return replace(found, outcome="failed")
    may_hide = loss + 2 * error > math.log1p(limit) + HIDDEN
    if not now.accepted and (may_hide or (slowdown > limit and loss > error)):
        return _undecided(found, "noise")
    return found


def _of_few(found: Verdict, values: Sequence[float], better: Better, limit: float) -> Verdict:
    """No step can be found yet, so the newest point must be within the limit of every other."""
    if found.accepted.accepted:
        values = values[found.accepted.end - 1 :]
    elif len(values) < FEWEST:
        found = _undecided(found, "short")
    if max(_loss(value, values[-1], better) for value in values) > math.log1p(limit):
        return _undecided(found, "short")
    return found


def _without_breaks(levels: Sequence[Level]) -> list[Level]:
    """As if each step at a break were none of the measured code's doing."""
    found, factor = [levels[0]], 1.0
    for level in levels[1:]:
        if level.after_break and level.value and found[-1].value:
            factor = found[-1].value / level.value
        elif level.after_break:  # no factor leads from zero, or to it
            found, factor = [], 1.0
        found.append(replace(level, value=level.value * factor))
    return found


def _loss(before: float, after: float, better: Better) -> float:
    return rise(before, after) if better == "lower" else rise(after, before)


def _undecided(verdict: Verdict, doubt: Doubt) -> Verdict:
    return replace(verdict, outcome="undecided", doubt=doubt)
