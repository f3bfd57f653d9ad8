"""Whether one claim of the author's came out the same on the reader's machine."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evidence.ledger.read.intervals import Interval
from evidence.ledger.read.reader import Reader
from evidence_verify import Claim
from evidence_verify.format import nodes, units
from evidence_verify.ops.entry import Entry, behind
from evidence_verify.report.results import CITABLE

Outcome = Literal["reproduced", "differs", "not comparable"]
Judged = tuple[Outcome, str]  # with the reason

OF_THE_MACHINE = "it belongs to the machine"
OF_THE_RUN = "it describes the run, and is no result"
NOT_MEASURED = "you have not measured it"
_UNDECIDED = frozenset({"inconclusive", "undecided", "unresolved", "uninformative"})
_RUN_PARTS = ("low", "high", "control", "band")  # how the name of such a part ends
_RATIOS = frozenset({"ratio", "comparison", "paired", "suite"})
_FLOORS_WITHIN = 2  # a factor. A floor has no interval, and rounding differs between devices.
_WIDER, _WIDE = 4, 0.5  # than the author's interval; as a share of the author's value


@dataclass(frozen=True, kw_only=True)
class Reproduced:
    """One claim. `carries_over` is false for one that is never judged, such as a time."""

    outcome: Outcome
    reason: str
    carries_over: bool
    theirs: Claim
    ours: Claim | None
    their_interval: Interval | None
    our_interval: Interval | None


class Side(NamedTuple):
    reader: Reader
    claim: Claim

    @property
    def interval(self) -> Interval | None:
        return self.reader.interval(self.claim)

    @property
    def steps(self) -> list[nodes.Reduction]:
        """From the claim down."""
        found: list[Entry] = [*behind([self.reader.entry(self.claim.id)], values_only=True)]
        return [entry.node for entry in found if isinstance(entry.node, nodes.Reduction)]


def carries_over(theirs: Side) -> str | None:
    """Why a claim says nothing about another machine; None if it does."""
    claim = theirs.claim
    if claim.value is not None and claim.source == "declared":
        return "it was declared, and not measured"
    if isinstance(claim.value, float) and not units.convertible(claim.unit, ""):
        return OF_THE_MACHINE
    last = next(iter(theirs.steps), None)
    if last and (last.op == "count" or str(last.params.get("part")).endswith(_RUN_PARTS)):
        return OF_THE_RUN
    return None if _stands(claim) else f"the author's is {claim.standing}"


def judge(theirs: Side, ours: Side | None, tolerance: float) -> Judged:
    """`tolerance` widens the author's interval, by a share of the value at each end."""
    if why := carries_over(theirs) or _unfit(theirs, ours):
        return "not comparable", why
    assert ours
    if isinstance(theirs.claim.value, float):
        return _numbers(theirs, ours, tolerance)
    if undecided := _UNDECIDED.intersection([theirs.claim.value, ours.claim.value]):
        return "not comparable", f"one run was {min(map(str, undecided))}; measure for longer"
    if theirs.claim.value == ours.claim.value:
        return "reproduced", "it is the same"
    stem = theirs.claim.name.rpartition("/")[0]
    one, other = (side.reader.current(f"{stem}/ratio") for side in (theirs, ours))
    if one and other and theirs.reader.interval(one):
        outcome, _ = judge(Side(theirs.reader, one), Side(ours.reader, other), 0)
        if outcome == "reproduced":
            return "not comparable", "the words differ, but the intervals of the ratios overlap"
    return "differs", "it is not the same"


def is_own(ours: Side, theirs: Reader) -> bool:
    """A reader's ledger may have begun as a copy of the author's."""
    entries = [ours.reader.entry(ours.claim.id), *ours.reader.sources(ours.claim)]
    return not any(theirs.has(entry.id) for entry in entries)


def _stands(claim: Claim) -> bool:
    """A witness that finds a wrong result refuses its own verdict, which is a result even so."""
    return claim.standing in CITABLE or (claim.standing, claim.value) == ("refused", "wrong")


def _unfit(theirs: Side, ours: Side | None) -> str | None:
    if ours is None:
        return NOT_MEASURED
    claim = ours.claim
    if not _stands(claim):
        return f"yours is {claim.standing}: {claim.reason}"
    if claim.source == "declared":
        return "yours was declared, and not measured"
    if _timings(ours) & _timings(theirs):
        return "your samples are the same as the author's, so they were not measured anew"
    if type(claim.value) is not type(theirs.claim.value) or not units.convertible(claim.unit, ""):
        return "yours is another kind of quantity"
    return None


def _timings(side: Side) -> set[bytes]:
    """Hashes of the times behind it. Other samples, such as residuals, may honestly repeat."""
    times = (x for x in side.reader.sources(side.claim) if units.convertible(x.unit, "s"))
    return set(filter(None, map(side.reader.fingerprint, times)))


def _numbers(theirs: Side, ours: Side, tolerance: float) -> Judged:
    (value, ends), (own, own_ends) = _unitless(theirs), _unitless(ours)
    steps, room = theirs.steps, tolerance * abs(value)
    if steps and (steps[0].op, steps[0].params.get("part")) == ("witnessed", "floor"):
        if max(value, own) <= (_FLOORS_WITHIN + tolerance) * min(value, own):
            return "reproduced", f"the floors are within a factor of {_FLOORS_WITHIN + tolerance:g}"
        return "differs", f"the floors are over a factor of {_FLOORS_WITHIN + tolerance:g} apart"
    if not ends or not own_ends:
        if abs(own - value) <= room:
            return "reproduced", "it is within the tolerance" if room else "it is the same"
        if tolerance:
            return "differs", "it is outside the tolerance, and has no interval"
        return "not comparable", "it has no interval; give --tolerance to judge it"
    (low, high), (own_low, own_high) = ends, own_ends
    if own_high < low - room or high + room < own_low:
        return "differs", "the intervals are apart"
    is_ratio = any(step.op in _RATIOS for step in steps)
    hides_the_effect = is_ratio and own_low <= 1 <= own_high and not low <= 1 <= high
    if hides_the_effect or own_high - own_low > max(_WIDER * (high - low), _WIDE * abs(value)) > 0:
        return "not comparable", "your interval is too wide to tell; measure for longer"
    if own_high < low or high < own_low:
        return "reproduced", "the intervals are within the tolerance"
    return "reproduced", "the intervals overlap"


def _unitless(side: Side) -> tuple[float, Interval | None]:
    assert isinstance(side.claim.value, float)
    factor, ends = float(units.factor(side.claim.unit, "")), side.interval
    return side.claim.value * factor, (ends[0] * factor, ends[1] * factor) if ends else None
