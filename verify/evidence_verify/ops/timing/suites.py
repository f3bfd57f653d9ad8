"""The ops of a suite: the mean of its comparisons, and its gate."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from evidence_verify.format import nodes
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import NoParams, Op, Outcome, as_series, fewest, undefined
from evidence_verify.ops.entry import Entry, method
from evidence_verify.ops.statistics import Proportion
from evidence_verify.ops.timing import comparison, means, pairs, totals
from evidence_verify.ops.timing.analysis import Analysis
from evidence_verify.ops.timing.pairs import Gate

ROLE, GATE = "suite", "bounded_suite_gate"
Status = Literal[
    "compared", "new", "fixed", "skipped", "removed", "newly skipped", "changed", "failing",
    "hanging", "crashing", "unfinished",
]  # fmt: skip
FAILING: frozenset[Status] = frozenset({"failing", "hanging", "crashing"})
CHANGED: frozenset[Status] = frozenset({"removed", "newly skipped", "changed"})
_SPEEDUPS = {"speedup": "ratio", "speedup_low": "high", "speedup_high": "low"}


class PartParams(nodes.Model):
    part: Literal[
        "ratio", "low", "high", "control", "control_low", "control_high", "speedup", "speedup_low",
        "speedup_high",
    ] = "ratio"  # fmt: skip


class Listed(nodes.Model):
    benchmark: nodes.Name
    status: Status
    why: str


class Listing(nodes.Model):
    """The facts of a run of a suite: every benchmark that either revision has."""

    benchmarks: list[Listed]
    gate: Proportion | None  # the limit of a benchmark that has none of its own
    allow_changed: bool
    baseline: str  # commits
    candidate: str
    parents: list[str]  # of the candidate


def listing_of(facts: Entry) -> Listing:
    if facts.role != ROLE or not isinstance(facts.node, nodes.Facts):
        raise InputError(f"its first input must have the role {ROLE!r}", "bad-inputs")
    try:
        return nodes.validate(Listing, facts.node.facts, ROLE)
    except EvidenceError as error:
        raise InputError(str(error), "bad-inputs") from None


def compared_in(listing: Listing, candidates: Sequence[Entry]) -> dict[str, Entry]:
    """Each compared benchmark's series. None can be left out, and no other put in its place."""
    names = [one.benchmark for one in listing.benchmarks if one.status == "compared"]
    stated = [method(as_series(one)).get("benchmark") for one in candidates]
    distinct = {one.benchmark for one in listing.benchmarks}
    if names != stated or len(distinct) < len(listing.benchmarks):
        raise InputError("the series are not those of the benchmarks listed", "bad-inputs")
    return dict(zip(names, candidates, strict=True))


def gate_without_times(status: Status, listing: Listing) -> Gate | None:
    """What a benchmark that was not compared does to the gate. None: nothing."""
    if status in FAILING:
        return "failed"
    is_open = status == "unfinished" or (status in CHANGED and not listing.allow_changed)
    return "undecided" if is_open else None


class Reading(NamedTuple):
    """How the suites under one rule are read. `name` is that of the op for their mean."""

    name: str
    analysis_of: Callable[[Entry], Analysis]
    mean_of: Callable[[Sequence[Entry]], means.Mean]

    def gate_of(self, listing: Listing, candidates: Sequence[Entry]) -> Gate:
        compared = compared_in(listing, candidates)
        statuses = {one.status for one in listing.benchmarks}
        if "unfinished" in statuses and self is _SECOND:
            raise InputError("under this rule, no benchmark can be unfinished", "bad-inputs")
        if listing.gate is None:
            raise undefined("the suite has no gate")
        gates = {self.analysis_of(one).gate for one in compared.values()}
        gates.update(filter(None, (gate_without_times(status, listing) for status in statuses)))
        if not compared and statuses != {"new"} and not listing.allow_changed:
            gates.add("undecided")  # a gate that looked at nothing has not passed
        return "failed" if "failed" in gates else "undecided" if "undecided" in gates else "passed"

    def ops(self) -> dict[str, Op]:
        return {
            self.name: Op(self._part, PartParams, paired=True, weight=24),
            f"{self.name}_verdict": Op(self._verdict, paired=True, weight=24),
            f"{self.name}_gate": Op(self._gate, paired=True, weight=20),
        }

    def _part(self, operands: Sequence[Entry], params: PartParams) -> Outcome:
        found = self.mean_of(operands)
        parts = pairs.parts(found.effect, found.control)
        if (value := parts.get(_SPEEDUPS.get(params.part, params.part))) is None:
            raise undefined(f"{found.rounds} rounds are too few for an interval")
        if params.part in _SPEEDUPS:
            if not value:
                raise undefined("the interval reaches zero, so the speed-up has no upper end")
            value = exact.rounded(*reversed(value.as_integer_ratio()))
        return Outcome(value, "", found.rounds)

    def _verdict(self, operands: Sequence[Entry], _: NoParams) -> Outcome:
        found = self.mean_of(operands)
        return Outcome(found.verdict, "", found.rounds)

    def _gate(self, operands: Sequence[Entry], _: NoParams) -> Outcome:
        facts, *candidates = operands
        return Outcome(self.gate_of(listing_of(facts), candidates), "", fewest(candidates))


_SECOND = Reading("suite", comparison.analysis_of, means.of_rounds)
_THIRD = Reading("totals_suite", totals.analysis_of, means.of_totals)
_BOUNDED = Reading("bounded_suite", lambda one: totals.analysis_of(one).bounded(), means.of_totals)
SUITES = _SECOND.ops() | _THIRD.ops() | {GATE: _BOUNDED.ops()[GATE]}


def reading_of(candidates: Sequence[Entry]) -> Reading:
    """For those who only want to read a suite, whichever rule it is under."""
    is_second = candidates and pairs.required(candidates[0], comparison.CONTROL)
    return _SECOND if is_second else _THIRD
