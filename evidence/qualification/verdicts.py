"""Whether each candidate helps, and who pays for it."""

from collections.abc import Iterable
from typing import NamedTuple

from evidence.qualification.contracts import Contracts
from evidence.qualification.derivation import NO_RESULT, Derivation
from evidence.qualification.plan import Plan
from evidence.qualification.tasks import LENGTH, shift_name, shifts, verdict_name
from evidence.runs.qualification import DIRECT, candidate_name
from evidence.text.display import quantity, share
from evidence_verify.ops.entry import Entry

NO_CANDIDATE = "the plan names no candidate, so whether one would help is an open question"
_SHARES = ("misses", "coverage", "delivered", "loss", "utilisation")


class _Change(NamedTuple):
    workload: str
    grounds: Entry  # a shift, or a margin that only the candidate breaks
    direction: str
    words: str


def judge(plan: Plan, made: Derivation, contracts: Contracts) -> dict[str, str]:
    """Claim the verdicts. Returns, by candidate, a sentence on who gained and who gave."""
    if not plan.rivals:
        made.nothing([verdict_name(plan, DIRECT)], NO_CANDIDATE)
    accounts = {}
    for path in plan.rivals:
        if (changes := _shifts(plan, made, path)) is None:
            made.nothing([verdict_name(plan, path)], NO_RESULT)
            continue
        broken = [
            _Change(
                margin.workload, margin.claim.inputs[0], "worse", f"{margin.workload}'s contract"
            )
            for margin in contracts.broken_by(path)
        ]
        protected = {name for name, workload in plan.workloads.items() if workload.protected}
        moved = any(x.workload in protected and x.direction != "same" for x in changes + broken)
        # For a protected workload's sake the others may lose, as long as their contracts hold.
        counted = [x for x in changes if x.workload in protected or not moved]
        grounds = [change.grounds for change in counted + broken]
        made.attempt(verdict_name(plan, path), "benefit", grounds)
        if account := _account(changes + broken, protected):
            accounts[path] = account
            made.remarks.append(f"Through {candidate_name(path)}, {account}")
    return accounts


def _shifts(plan: Plan, made: Derivation, path: str) -> list[_Change] | None:
    rules = {(n, part): how for n, w in plan.workloads.items() for part, how in shifts(w).items()}
    numbers = range(1, plan.measure.runs + 1)
    runs = {
        key: made.values(
            [f"fit/{p}/run-{n}/{'/'.join(key)}" for p in (DIRECT, path) for n in numbers]
        )
        for key in rules
    }
    if not all(found or part == LENGTH for (_, part), found in runs.items()):
        made.nothing([shift_name(plan, path, *key) for key in rules], NO_RESULT)
        return None
    changes = []
    for (name, part), how in rules.items():
        if not runs[name, part]:  # a run without an answer has no length
            made.nothing([shift_name(plan, path, name, part)], NO_RESULT)
            continue
        claim = made.attempt(
            shift_name(plan, path, name, part), "shift", runs[name, part] or [], **how
        )
        if part == LENGTH and claim.value != "worse":  # less work is a loss, but more is no gain
            continue
        medians = made.values([f"fit/{p}/{name}/{part}/median" for p in (DIRECT, path)]) or []
        before, after = (shown(part, float(one.value or 0), one.unit) for one in medians)
        words = f"{name}'s {part} from {before} to {after}"
        changes.append(_Change(name, claim, str(claim.value), words))
    return changes


def shown(part: str, value: float, unit: str) -> str:
    """A figure of a run or a profile, to three digits."""
    if part in _SHARES:
        return share(value)
    return quantity(float(f"{value:.3g}"), unit).replace(" 1/s", "/s")


def _account(changes: list[_Change], protected: set[str]) -> str:
    def listed(direction: str, among: Iterable[_Change]) -> str:
        return ", ".join(dict.fromkeys(x.words for x in among if x.direction == direction))

    own = [change for change in changes if change.workload in protected]
    others = [change for change in changes if change.workload not in protected]
    if harm := listed("worse", own):
        return f"a protected workload is harmed, so this does not help: {harm}"
    if gain := listed("better", own):
        cost = listed("worse", others) or "nothing that these runs can tell"
        return f"the protected gained: {gain}. For that, the others gave: {cost}"
    said = {
        "this got worse": listed("worse", changes),
        "this got better": listed("better", changes),
    }
    return "; ".join(f"{lead}: {words}" for lead, words in said.items() if words)
