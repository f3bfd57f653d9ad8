"""The contracts: declaring them, by how much each path kept them, and up to which load."""

from fractions import Fraction
from itertools import product, takewhile
from typing import NamedTuple

from evidence.ledger.write.batch import Batch
from evidence.qualification import remedies
from evidence.qualification.derivation import NO_RESULT, Derivation
from evidence.qualification.plan import FULL, Plan
from evidence.qualification.state import State
from evidence.qualification.tasks import LENGTH, level, margin_parts, shifts
from evidence.runs.qualification import DIRECT, candidate_name
from evidence.text.amounts import enough, enough_percent
from evidence.text.display import quantity
from evidence_verify.format.text import percent
from evidence_verify.ops.entry import Entry

# Of each margin, the run that counts and the term that it is held to. That is the worst run, but
# for the backlog the best: one run's may be a hiccup.
_RULES = {
    "misses": ("max", "max_misses", True),
    "coverage": ("min", "min_coverage", False),
    "backlog": ("min", "period", True),
}


class Margin(NamedTuple):
    workload: str
    claim: Entry
    says: str  # what it means if it is broken

    @property
    def is_broken(self) -> bool:
        return float(self.claim.value or 0) < 0


def declare(plan: Plan, state: State) -> None:
    batch = Batch()
    for share, name in product(plan.shares, plan.streams):
        for term, (value, unit) in plan.terms(name, share).items():
            if state.value(full := f"{level(share)}contract/{name}/{term}") is None:
                constant = batch.constant(f"{name}'s {term}", float(value), unit=unit)
                state.claim(batch, full, constant)
    state.session.commit(batch)


def through(path: str) -> str:
    return DIRECT if path == DIRECT else f"through {candidate_name(path)}"


class Contracts:
    """They are judged on the direct path, unless they hold only through a candidate."""

    def __init__(self, plan: Plan, derivation: Derivation) -> None:
        self._plan, self._made = plan, derivation
        self._margins = {
            (path, share): self._claim_margins(path, share)
            for share in plan.shares
            for path in plan.paths
        }
        holding = [path for path in plan.paths if self._holds(path, FULL)]
        holding = [path for path in holding if path == DIRECT or not self._says_less(path)]
        self.judged = holding[0] if holding else DIRECT
        for margin in self._margins[self.judged, FULL] or ():
            derivation.batch.reduce("nonnegative", margin.claim.operands, {"says": margin.says})
            derivation.grounds.append(margin.claim)
            if margin.is_broken:
                derivation.reasons.append(margin.says)
        if self.judged != DIRECT:
            ways = " or ".join(through(path) for path in holding)
            derivation.remarks.append(f"The contracts held only {ways}")
        derivation.remarks += [
            f"The candidate breaks a contract: {margin.says}"
            for path in plan.rivals
            for margin in self.broken_by(path)
        ]
        for path in plan.paths if plan.load else ():
            self._highest(path)

    def broken_by(self, path: str) -> list[Margin]:
        """The candidate's broken margins, of the streams that keep their contracts without it."""
        if (direct := self._margins[DIRECT, FULL]) is None:
            return []
        failing = {margin.workload for margin in direct if margin.is_broken}
        own = self._margins[path, FULL] or ()
        return [margin for margin in own if margin.is_broken and margin.workload not in failing]

    def _holds(self, path: str, share: Fraction) -> bool:
        margins = self._margins[path, share]
        return margins is not None and not any(margin.is_broken for margin in margins)

    def _says_less(self, path: str) -> bool:
        """To keep a deadline by cutting the answers short is not to keep it."""
        numbers = range(1, self._plan.measure.runs + 1)
        for name, workload in self._plan.workloads.items():
            runs = [f"fit/{p}/run-{n}/{name}/{LENGTH}" for p in (DIRECT, path) for n in numbers]
            rule = shifts(workload).get(LENGTH)
            lengths = self._made.values(runs) if rule else None
            if lengths and Batch().reduce("shift", lengths, rule).value == "worse":
                return True
        return False

    def _claim_margins(self, path: str, share: Fraction) -> list[Margin] | None:
        at, made, operands = level(share), self._made, {}
        for name in self._plan.streams:
            workload = self._plan.workloads[name]
            bounds = workload.bounds()
            rules = _RULES | {
                b.part: ("max" if b.is_upper else "min", b.part, b.is_upper) for b in bounds
            }
            for part in margin_parts(workload):
                run, term, is_upper = rules[part]
                both = [f"{at}fit/{path}/{name}/{part}/{run}", f"{at}contract/{name}/{term}"]
                operands[name, part] = made.values(both), is_upper
        names = {key: f"{at}margin/{path}/{'/'.join(key)}" for key in operands}
        if not all(pair for pair, _ in operands.values()):
            made.nothing([*names.values()], NO_RESULT)
            return None
        margins = []
        for (name, part), (pair, is_upper) in operands.items():
            assert pair
            result = made.batch.reduce("difference", pair[::-1] if is_upper else pair)
            says = f"{name}, {through(path)}: {self._words(name, part, *pair)}"
            if share == FULL and float(result.value or 0) < 0:
                says += f"; {self._remedy(path, name, part, pair[0], is_upper)}"
            margins.append(Margin(name, made.claim(names[name, part], result), says))
        return margins

    def _words(self, name: str, part: str, seen: Entry, term: Entry) -> str:
        found, allowed = float(seen.value or 0), float(term.value or 0)
        terms = self._plan.terms(name)
        within, young = (quantity(float(terms[x][0]), "s") for x in ("deadline", "max_age"))
        match part:
            case "misses":
                return (
                    f"{percent(found)} of frames missed the deadline of {within} "
                    f"({percent(allowed)} may)"
                )
            case "coverage":
                return (
                    f"results were under {young} old for {percent(found)} of the time "
                    f"({percent(allowed)} needed)"
                )
            case "backlog":
                return f"it falls behind: latency grew by {quantity(found, 's')} within each run"
        return (
            f"{part} was {quantity(found, seen.unit)} in the worst run, against a bound of "
            f"{quantity(allowed, term.unit)}"
        )

    def _remedy(self, path: str, name: str, part: str, seen: Entry, is_upper: bool) -> str:
        """The term that these runs would have met."""
        found, terms = float(seen.value or 0), self._plan.terms(name)
        runs = range(1, self._plan.measure.runs + 1)
        streams = self._made.values([f"fit/{path}/run-{n}/{name}/misses" for n in runs]) or []
        frames = [remedies.frames_of(stream) for stream in streams]
        if part in _RULES and remedies.fall_behind(streams, float(terms["period"][0])):
            return f"it keeps up with a period of about {enough(max(map(remedies.pace, frames)))}"
        if part == "misses":
            if deadline := remedies.deadline(frames, terms["max_misses"][0]):
                return f"a deadline of {enough(deadline)} would do"
            return f"frames were dropped, so a max_misses of {enough_percent(found)} would do"
        if part == "coverage":
            if age := remedies.oldest(frames):
                return f"a max_age of {enough(age)} would do"
            return f"a min_coverage of {enough_percent(found, up=False)} would do"
        is_time = terms[part][1] == "s"
        return f"{remedies.bound(seen, is_time=is_time, up=is_upper)} would do"

    def _highest(self, path: str) -> None:
        """Up to the first load without a result, since nothing is known to hold past that."""
        made = self._made
        names = [f"load/{path}/highest"]
        if path == self.judged:
            names.append("load/highest")
        shares = [*takewhile(lambda share: self._margins[path, share], self._plan.shares)]
        if not shares:
            made.nothing(names, NO_RESULT)
            return
        operands = []
        for share in shares:
            operands.append(made.batch.constant("load", float(share * 100), unit="%"))
            operands += map(self._unchecked, self._margins[path, share] or ())
        for name in names:
            made.attempt(name, "highest_load", operands, margins=len(operands) // len(shares) - 1)

    def _unchecked(self, margin: Margin) -> Entry:
        """The same number as another node, which a failed check of the margin does not refuse.

        That the contracts hold at half their rates is worth most where they break at the full.
        """
        batch, (more, less) = self._made.batch, margin.claim.inputs[0].inputs
        if not margin.is_broken:
            return margin.claim.inputs[0]
        return batch.reduce(
            "difference", [batch.reduce("convert", [more], {"unit": more.unit}), less]
        )
