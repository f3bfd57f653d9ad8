"""The functions that account for the difference between two profiles.

A function answers for the time that it has gained itself, and for the calls that it has added to
each of its own. So one that calls an unchanged helper twice as often comes before that helper.
"""

import math
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median

from evidence.ledger.write import environment
from evidence.measurement.sources import Function
from evidence.measurement.why.profiles import Cost, Edge, Profile
from evidence.runs.why import Cause

_MOST, _SMALLEST = 5, 0.05  # causes, and the share of one
_ALIKE = 0.7  # are the words of a function that was renamed and edited
_PAIRS = 400  # of functions, whose words are compared at most
_STEADY, _FEWEST_STEADY = 0.02, 5  # a count of calls within that share; functions that have one
_ERRORS, _GAIN = 3, 0.15  # that unchanged code must gain, in its errors and as a share
# That share, where changed code explains the time. A process's luck can cost a function much.
_GAIN_BESIDE = 1.0
_EXPLAINED = 0.3  # of the added time, by a function that was changed


class Difference:
    """`added` is the seconds that a call has gained, in the functions where that is clear."""

    def __init__(self, before: Profile, after: Profile, timed: float = math.inf) -> None:
        """`timed` is what a call has gained by the timing."""
        self._before, self._after = before, after
        self._earlier = _matched(before, after)
        self._edited: dict[Function, bool] = {}
        self._speed = self._machine_speed()
        self._gains = {one: self._gain(one) for one in after.costs if self._has_changed(one)}
        is_explained = sum(self._gains.values()) > timed / 2
        for one in (one for one in after.costs if not self._has_changed(one)):
            is_clear = self._gain(one) > self._noise(one, is_explained=is_explained)
            self._gains[one] = self._gain(one) if is_clear else 0.0
        self.added = sum(self._gains.values())

    def causes(self) -> list[Cause]:
        """The largest first. Their shares may overlap, as a caller's and its callee's do."""
        if not self.added:
            return []
        seconds = {f: gain + self._added_calls(f) for f, gain in self._gains.items()}
        least = _EXPLAINED * self.added
        if not any(x >= least and self._is_edited(f) for f, x in seconds.items()):
            # It may give unchanged code more to do in each call.
            for function in self._after.costs:
                below = self._gains[function] + self._gain_of_callees(function)
                if below >= max(least, seconds[function]) and self._is_edited(function):
                    seconds[function] = below
        shares = {f: round(min(x / self.added, 1.0), 2) for f, x in seconds.items()}
        large = [function for function, share in shares.items() if share >= _SMALLEST]
        large.sort(key=lambda f: (shares[f], self._is_edited(f), seconds[f]), reverse=True)
        return [self._cause(function, shares[function]) for function in large[:_MOST]]

    def _costs(self, function: Function) -> tuple[Cost, Cost]:
        old = self._before.costs.get(self._earlier.get(function, function), Cost())
        return old, self._after.costs[function]

    def _is_edited(self, function: Function) -> bool:
        if function not in self._edited:
            old = self._before.sources.code_of(self._earlier.get(function, function))
            is_other = not (self._after.sources.tree or function in self._before.costs)
            self._edited[function] = is_other or old != self._after.sources.code_of(function)
        return self._edited[function]

    def _machine_speed(self) -> float:
        """How much slower the machine was for the second profile, by the typical function."""
        whole = sum(cost.own for cost in self._before.costs.values())
        ratios = [
            new.own / old.own
            for old, new in map(self._costs, self._after.costs)
            if old.own > whole / 200 and new.own > 0 and _are_called_alike(old, new)
        ]
        is_told = len(ratios) >= _FEWEST_STEADY and self._after.counts_calls
        return median(ratios) if is_told else self._after.pace / self._before.pace

    def _has_changed(self, function: Function) -> bool:
        return not _are_called_alike(*self._costs(function)) or self._is_edited(function)

    def _gain(self, function: Function) -> float:
        old, new = self._costs(function)
        return max(new.own / self._speed - old.own, 0.0)

    def _noise(self, function: Function, *, is_explained: bool) -> float:
        """What unchanged code must gain: more, if changed code explains the time."""
        old, new = self._costs(function)
        error = _ERRORS * math.hypot(old.error, new.error)
        if is_explained:
            return max(error, _GAIN_BESIDE * old.own, new.waits)
        return max(error, _GAIN * old.own)

    def _added_calls(self, function: Function) -> float:
        """Their seconds, less those of the calls that it no longer makes."""
        old, new = self._costs(function)
        if not new.calls or not (old.calls or self._is_edited(function)):
            return 0.0
        times, seconds = new.calls / old.calls if old.calls else 0.0, 0.0
        names = {self._earlier.get(callee, callee): callee for callee in new.callees}
        for callee in names.keys() | old.callees.keys():
            was = old.callees.get(callee, Edge())
            edge = new.callees[names[callee]] if callee in names else Edge()
            if (more := edge.calls - was.calls * times) > 0:
                before, after = self._costs(names[callee])  # it may have taken the calls over
                more = min(more, max(after.calls - before.calls, 0))
                seconds += more * edge.seconds / edge.calls / self._speed
            elif more < 0:
                seconds += more * was.seconds / was.calls
        return seconds

    def _gain_of_callees(self, function: Function) -> float:
        old, new = (sum(x.seconds for x in one.callees.values()) for one in self._costs(function))
        return new / self._speed - old

    def _cause(self, function: Function, share: float) -> Cause:
        (old, new), earlier = self._costs(function), self._earlier.get(function, function)
        gains = {k: x / self._speed - old.libraries.get(k, 0) for k, x in new.libraries.items()}
        most = max(gains, key=gains.__getitem__, default=None)
        counts, sources = self._after.counts_calls, self._after.sources
        has_diff = sources.tree is not None and sources.code_of(function) is not None
        return Cause(
            function=function.name,
            file=shown(function.file) or None,
            line=new.line or None,
            calls_before=_rounded(old.calls) if counts else None,
            calls_after=_rounded(new.calls) if counts else None,
            share=share,
            touched=self._is_edited(function) if has_diff else None,
            new=has_diff and self._before.sources.code_of(earlier) is None,
            was=_former_name(earlier, function),
            library=most if most and gains[most] > share * self.added / 2 else None,
        )


def shown(file: str) -> str:
    """Nobody's folders belong in a ledger."""
    return environment.public_name(Path(file)) if Path(file).is_absolute() else file


def _rounded(calls: float) -> float:
    return float(round(calls) if calls >= 100 else f"{calls:.3g}")


def _former_name(earlier: Function, now: Function) -> str | None:
    if earlier.file == now.file:
        return None if earlier == now else earlier.name
    return f"{earlier.name} in {shown(earlier.file)}" if earlier.file else earlier.name


def _are_called_alike(old: Cost, new: Cost) -> bool:
    return abs(new.calls - old.calls) <= _STEADY * old.calls


def _matched(before: Profile, after: Profile) -> dict[Function, Function]:
    """For each function that has moved or has another name, what it was."""
    gone = [one for one in before.costs if one not in after.costs]
    come = [one for one in after.costs if one not in before.costs]
    if after.sources.tree:  # there, one that is merely called on one side only is no match
        gone = [one for one in gone if after.sources.code_of(one) is None]
        come = [one for one in come if before.sources.code_of(one) is None]
    old_codes = {one: before.sources.code_of(one) or "" for one in gone}
    new_codes = {one: after.sources.code_of(one) or "" for one in come}

    def likeness(old: Function, new: Function) -> float:
        has_its_name = old.name.rpartition(".")[2] == new.name.rpartition(".")[2]
        if old_codes[old] and old_codes[old] == new_codes[new]:
            return 3 + has_its_name
        if old.name == new.name or (before.costs[old].is_root and after.costs[new].is_root):
            return 2
        if not old_codes[old] or (len(gone) * len(come) > _PAIRS and not has_its_name):
            return 0
        words = old_codes[old].split(), new_codes[new].split()
        return SequenceMatcher(None, *words).ratio() + has_its_name / 2

    pairs = sorted(((likeness(old, new), old, new) for old in gone for new in come), reverse=True)
    found: dict[Function, Function] = {}
    for alike, old, new in pairs:
        if alike >= _ALIKE and new not in found and old not in found.values():
            found[new] = old
    return found
