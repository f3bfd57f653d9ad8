"""Whether the repeated calls, which are what is timed, do the work that the first one did.

A function that keeps its result, or that sorts its input in place, does it only once. One that
returns something lazy does not do it at all.

A first call is far slower if it takes over `_FAR` times a repeat, plus an allowance for a cold
start. In a comparison its delay must also be over twice the other side's, unless the repeat is
`_VAST` times as fast. That is a caveat. It leaves a gate undecided if the candidate seems to keep
its result, and its first call took over twice as long as the baseline's first call and repeats.
"""

import math
from collections.abc import Sequence
from statistics import median

from evidence.measurement.rounds import Rounds
from evidence.measurement.worker.first_call import COLD_SECONDS, FirstCall
from evidence.measurement.workload import Side, Workload
from evidence.text.display import quantity

IN_A_TEST = "prepare=, or with the setup= of benchmark.pedantic"
_FAR = 5  # times a repeat
_LEAST_SECONDS = 20e-6
# A repeat runs through the code and memory that a cold start had to fetch, so it cannot be much
# quicker than this.
_COLDEST = 1000
_LOOK_UP_SECONDS = 0.3e-6
_LAUNCH_SECONDS = 2.5e-6  # a quicker call has started no kernel
_VAST = 200  # a repeat that is so many times quicker than the other side's is like a look-up
_ALIKE = 2  # single calls can be this far apart by chance


def of_measurement(workload: Workload, rounds: Rounds) -> list[str]:
    """Its caveat, if it has one."""
    first, repeat = workload.first_call, _repeat(rounds, 0)
    if first and _is_far_slower(first, repeat):
        return [_caveat(f"the first call took {_time(first.seconds)}", repeat, workload)]
    return []


def of_comparison(sides: Sequence[Side], rounds: Rounds, side: int) -> list[str]:
    """A slow start that both sides have sets neither apart."""
    baseline, candidate = (_Start(sides[one], _repeat(rounds, one)) for one in (0, side))
    if not (baseline.firsts and candidate.firsts):
        return []
    # The baseline's two calls come first. If it got quick only afterwards, and the candidate at
    # once, then the candidate has changed their common input.
    was_changed = baseline.stays_slow() and not candidate.stays_slow()
    for label, own, other_label, other, excuse in (
        ("candidate", candidate, "baseline", baseline, 0 if was_changed else baseline.excess()),
        ("baseline", baseline, "candidate", candidate, candidate.excess()),
    ):
        # If a mere look-up takes the place of the other's work, its first call must be quicker too.
        is_look_up = own.repeat < _LOOK_UP_SECONDS and other.repeat > _LEAST_SECONDS / 2
        is_vast = other.repeat > _VAST * own.repeat
        ceiling = other.repeat * 3 / 4 if is_look_up or is_vast else math.inf
        if own.is_slow(0 if is_vast else _ALIKE * excuse, ceiling):
            return [_caveat(own.beside(other, label, other_label), own.repeat, sides[side].first)]
    return []


def doubt(sides: Sequence[Side], rounds: Rounds, side: int) -> str:
    """Why the candidate may be slower for all its quick repeats, or "". It is a caveat."""
    baseline, candidate = (_Start(sides[one], _repeat(rounds, one)) for one in (0, side))
    if not (baseline.firsts and candidate.firsts):
        return ""
    if (lazy := candidate.firsts[0].lazy) and not baseline.firsts[0].lazy:
        return (
            f"only the candidate's result holds a lazy {lazy}, whose work is not timed: run "
            "through it in the function"
        )
    is_kept = _FAR * candidate.repeat < baseline.repeat or (
        candidate.repeat < _LOOK_UP_SECONDS and baseline.is_slow()
    )
    slowest = max(baseline.repeat, *(one.seconds - one.aside for one in baseline.firsts))
    if not (is_kept and candidate.is_slow(max(_ALIKE * slowest, COLD_SECONDS))):
        return ""
    took = candidate.beside(baseline, "candidate", "baseline")
    caveat = _caveat(took, candidate.repeat, sides[side].first)
    return f"{caveat}; if it only warms up, call it once beforehand"


class _Start:
    """A side's `firsts`: one for each of its copies that has a process of its own."""

    def __init__(self, side: Side, repeat: float) -> None:
        calls = [one.first_call for one in side if one.first_call]
        apart = len(calls) if side.first.is_fresh else 1
        self.firsts, self._later, self.repeat = calls[:apart], calls[apart:], repeat

    def beside(self, other: "_Start", label: str, other_label: str) -> str:
        ours, theirs = (_time(min(x.seconds for x in one.firsts)) for one in (self, other))
        return f"the {label}'s first call took {ours} (the {other_label}'s {theirs})"

    def is_slow(self, excuse: float = 0.0, ceiling: float = math.inf) -> bool:
        return all(_is_far_slower(one, self.repeat, excuse, ceiling) for one in self.firsts)

    def excess(self) -> float:
        return max(0, *(x.seconds - x.aside - x.calls * self.repeat for x in self.firsts))

    def stays_slow(self) -> bool:
        return any(_is_far_slower(call, self.repeat) for call in self._later)


def _is_far_slower(
    first: FirstCall, repeat: float, excuse: float = 0.0, ceiling: float = math.inf
) -> bool:
    """A cold start is not taken to cost more than `ceiling`."""
    if first.cold == math.inf and repeat > _LAUNCH_SECONDS:
        return False
    cold = min(_LEAST_SECONDS + min(first.cold, _COLDEST * repeat), ceiling)
    return first.seconds - first.aside > _FAR * first.calls * repeat + max(cold, excuse)


def _repeat(rounds: Rounds, side: int) -> float:
    return median(turn.on("own") for one in rounds.taken for turn in one.turns[side])


def _caveat(took: str, repeat: float, workload: Workload) -> str:
    return (
        f"{took} and a repeat only {_time(repeat)}: if it keeps its result or changes its input, "
        f"undo that with {workload.prepare_option}"
    )


def _time(seconds: float) -> str:
    return quantity(float(f"{seconds:.2g}"), "s")
