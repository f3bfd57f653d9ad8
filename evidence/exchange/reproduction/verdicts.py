"""Whether one claim of the author's came out the same on the reader's machine."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evidence.citations.refutation import UNPAIRED
from evidence.ledger.read.intervals import Interval
from evidence.ledger.read.reader import Reader
from evidence_verify import Claim
from evidence_verify.format import nodes, units
from evidence_verify.ops.entry import behind
from evidence_verify.ops.timing import rules
from evidence_verify.ops.witness.verdicts import WITNESS
from evidence_verify.report.results import CITABLE

Outcome = Literal["reproduced", "differs", "not comparable"]
Judged = tuple[Outcome, str]  # with the reason

_OF_THE_RUN = "it describes the run, and is no result"
_SPREADS = ("mad", "mean", "stdev", "min", "max")
# Figures that no two runs share, with the claim that speaks for them.
_SPOKEN_FOR = dict.fromkeys(("mad", "stdev", "min", "max"), "median") | {"divergence": "class"}
_UNDECIDED = frozenset({"inconclusive", "undecided", "unresolved", "uninformative"})
_RUN_PARTS = ("low", "high", "control", "band")  # how the name of such a part ends
_RATIOS = frozenset({"ratio", *rules.RATIOS, *rules.MEANS})
_FLOORS_WITHIN = 2  # a factor. A floor has no interval, and rounding differs between devices.
_WIDER, _WIDE = 4, 0.5  # than the author's interval; as a share of the author's value


@dataclass(frozen=True, kw_only=True)
class Reproduced:
    """One claim. `carries_over` is false for one that is never judged, such as a time.

    It `is_minor` if it describes the run, or is a spread beside a median.
    """

    outcome: Outcome
    reason: str
    carries_over: bool
    is_minor: bool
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
        found = behind([self.reader.entry(self.claim.id)], values_only=True)
        return [entry.node for entry in found if isinstance(entry.node, nodes.Reduction)]

    def beside(self, ending: str, other: str) -> "Side | None":
        """The claim of the same run whose part has the `other` ending in the place of this one."""
        role = self.reader.role_of(self.claim.name)
        if not (role and role.part.endswith(ending)):
            return None
        claim = self.reader.current(f"{role.name}/{role.part.removesuffix(ending)}{other}")
        return Side(self.reader, claim) if claim else None


def of(author: Reader, claim: Claim, reader: Reader | None, tolerance: float) -> Reproduced:
    """`tolerance` widens the author's interval, by a share of the value at each end."""
    theirs, ours = Side(author, claim), _own(reader, claim.name, author) if reader else None
    outcome, reason = _judge(theirs, ours, tolerance)
    return Reproduced(
        outcome=outcome,
        reason=reason,
        carries_over=_why_local(theirs) is None,
        is_minor=reason == _OF_THE_RUN or any(theirs.beside(one, "median") for one in _SPREADS),
        theirs=claim,
        ours=ours.claim if ours else None,
        their_interval=theirs.interval,
        our_interval=ours.interval if ours else None,
    )


def _why_local(theirs: Side) -> str | None:
    """Why a claim says nothing about another machine; None if it does."""
    claim = theirs.claim
    if claim.value is not None and claim.source == "declared":
        return "it was declared, and not measured"
    if isinstance(claim.value, float) and not units.convertible(claim.unit, ""):
        return "it belongs to the machine"
    last = next(iter(theirs.steps), None)
    parts = [str(step.params["part"]) for step in theirs.steps if "part" in step.params]
    if (last and last.op == "count") or (parts and all(x.endswith(_RUN_PARTS) for x in parts)):
        return _OF_THE_RUN
    is_residual = last and last.op in (*WITNESS, "moved") and last.params.get("part") != "floor"
    if is_residual and isinstance(claim.value, float):
        return _OF_THE_RUN
    if any(theirs.beside(part, lead) for part, lead in _SPOKEN_FOR.items()):
        return _OF_THE_RUN
    if claim.value in _UNDECIDED:
        return f"the author's is {claim.value}"
    return None if _stands(claim) else f"the author's is {claim.standing}"


def _judge(theirs: Side, ours: Side | None, tolerance: float) -> Judged:
    if why := _why_local(theirs) or _unfit(theirs, ours):
        return "not comparable", why
    assert ours
    if isinstance(theirs.claim.value, float):
        return _numbers(theirs, ours, tolerance)
    if ours.claim.value in _UNDECIDED:
        return "not comparable", f"yours is {ours.claim.value}; measure for longer"
    if theirs.claim.value == ours.claim.value:
        return "reproduced", "it is the same"
    for word in ("verdict", "gate", "agreement"):
        one, other = theirs.beside(word, "ratio"), ours.beside(word, "ratio")
        if one and one.interval and _judge(one, other, 0)[0] == "reproduced":
            return "not comparable", "the words differ, but the intervals of the ratios overlap"
    return "differs", "it is not the same"


def _own(reader: Reader, name: str, author: Reader) -> Side | None:
    """A reader's ledger may have begun as a copy of the author's."""
    if not (claim := reader.current(name)):
        return None
    entries = [reader.entry(claim.id), *reader.sources(claim)]
    return None if any(author.has(entry.id) for entry in entries) else Side(reader, claim)


def _stands(claim: Claim) -> bool:
    """A witness that finds a wrong result refuses its own verdict, which is a result even so."""
    return claim.standing in CITABLE or (claim.standing, claim.value) == ("refused", "wrong")


def _unfit(theirs: Side, ours: Side | None) -> str | None:
    if ours is None:
        return "you have not measured it"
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
    is_ratio = any(step.op in _RATIOS for step in steps)
    if steps and (steps[0].op, steps[0].params.get("part")) == ("witnessed", "floor"):
        if max(value, own) <= (_FLOORS_WITHIN + tolerance) * min(value, own):
            return "reproduced", f"the floors are within a factor of {_FLOORS_WITHIN + tolerance:g}"
        return "differs", f"the floors are over a factor of {_FLOORS_WITHIN + tolerance:g} apart"
    if not ends or not own_ends:
        if abs(own - value) <= room:
            return "reproduced", "it is within the tolerance" if room else "it is the same"
        if tolerance:
            return "differs", "it is outside the tolerance, and has no interval"
        if is_ratio and max(value, own) > UNPAIRED * min(value, own) > 0:
            return "differs", f"the ratios are over a factor of {UNPAIRED:g} apart"
        return "not comparable", "it has no interval; give --tolerance to judge it"
    (low, high), (own_low, own_high) = ends, own_ends
    if own_high < low - room or high + room < own_low:
        return "differs", "the intervals are apart"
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
