"""The tasks that a plan asks for, and the names of all that they and the conclusion claim."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import combinations, cycle, islice, permutations
from typing import Any

from evidence.qualification.fields import amount
from evidence.qualification.plan import FULL, Plan
from evidence.qualification.workloads import STATISTICS, STREAM_PARTS, Workload
from evidence.runs.qualification import DIRECT
from evidence_verify.format.errors import InputError

STEPS = ("solo", "concurrency", "interference", "fit")
RANGE = ("median", "min", "max")
MARGINS = ("misses", "coverage", "backlog")
LENGTH = "tokens/mean"  # of the answers
_TOKEN_PARTS = ("first_token/p50", "first_token/p95", "tokens_per_second/p50", LENGTH)
_OVERHEAD_SECONDS = 0.5  # the least that a series is watched for

Latencies = Mapping[str, float]


@dataclass(frozen=True)
class Task:
    """It is recorded whole or not at all, and its claims are under its name.

    It has a result if it gives the `required` parts. The `others` may lack a value, as where a
    server does not say how long it computed. `seconds` estimates it from the solo latencies.
    """

    step: str
    name: str
    required: Sequence[str]
    others: Sequence[str]
    seconds: Callable[[Latencies], float]
    workloads: Sequence[str]
    path: str = DIRECT
    share: Fraction = FULL

    @property
    def claims(self) -> list[str]:
        return [f"{self.name}/{part}" for part in (*self.required, *self.others)]

    @property
    def needed(self) -> list[str]:
        return self.claims[: len(self.required)]


def steps_of(given: Iterable[str]) -> list[str]:
    """In the order in which they are measured."""
    chosen = {given} if isinstance(given, str) else set(given)
    if unknown := chosen - set(STEPS):
        raise InputError(f"there is no step {min(unknown)!r}; the steps are {', '.join(STEPS)}")
    return [step for step in STEPS if step in chosen]


def outline(plan: Plan) -> Iterator[Task]:
    for name, workload in plan.workloads.items():
        cost = partial(_closed_loop, [name], solo_samples(plan, name))
        yield Task("solo", f"solo/{name}", STATISTICS, _solo_parts(workload), cost, [name])
    for label, clients in groups(plan).items():
        cost = partial(_closed_loop, clients, few(plan) + bursts(plan) + 2)
        yield Task("concurrency", f"concurrency/{label}", ("overlap", "slots"), (), cost, clients)
    for victim, cotenant in permutations(plan.streams, 2):
        name = f"interference/{victim}/{cotenant}"
        cost = partial(_closed_loop, [victim] * 2, few(plan))
        yield Task(
            "interference", name, ("ratio", "added"), ("low", "high"), cost, [victim, cotenant]
        )
    seconds = float(amount(plan.measure.run_time) + amount(plan.measure.cool_down))
    required, others = list[str](), list[str]()
    for name in (*plan.streams, *plan.neighbours):
        for part, is_required in fit_parts(plan.workloads[name]).items():
            (required if is_required else others).append(f"{name}/{part}")
    # Overload comes last, since a server may not recover from it.
    for share in sorted(plan.shares, key=lambda share: share != FULL):
        for number in range(1, plan.measure.runs + 1):
            # The order is reversed each time, so that a steady drift favours no path.
            for path in plan.paths[:: 1 if number % 2 else -1]:
                name = f"{level(share)}fit/{path}/run-{number}"
                yield Task(
                    "fit", name, required, others, lambda _: seconds, plan.streams, path, share
                )


def level(share: Fraction) -> str:
    """What the claims at a share of the contracts' rates start with."""
    return "" if share == FULL else f"load/{share_name(share)}/"


def share_name(share: Fraction) -> str:
    return f"{float(share * 100):.15g}%"


def _solo_parts(workload: Workload) -> list[str]:
    parts = [f"{figure}/{statistic}" for figure in workload.units() for statistic in STATISTICS]
    parts += [bound.part for bound in workload.bounds() if not bound.part.startswith("latency/")]
    if workload.neighbour:
        parts.append("throughput")
    return [*dict.fromkeys(parts)]


def fit_parts(workload: Workload) -> dict[str, bool]:
    """What each run claims of it, and whether the run counts only with that."""
    if workload.neighbour:
        return {"throughput": True, "loss": False}
    shown = ("delivered", "delay", "latency/p50", "latency/p95")
    return (
        dict.fromkeys(STREAM_PARTS, True)
        | dict.fromkeys((*shown, *(_TOKEN_PARTS if workload.openai else ())), False)
        | {bound.part: True for bound in workload.bounds()}
    )


def shifts(workload: Workload) -> dict[str, dict[str, Any]]:
    """What a candidate is judged by, with the params of `shift`."""

    def rule(better: str, parts: int, relative: bool) -> dict[str, Any]:
        return {"better": better, "margin": [1, parts], "relative": relative}

    if workload.neighbour:
        return {"throughput": rule("higher", 10, True)}
    length = {LENGTH: rule("higher", 2, True)} if workload.openai else {}
    return (
        length
        | {
            "coverage": rule("higher", 50, False),
            "misses": rule("lower", 50, False),
            "age": rule("lower", 5, True),
        }
        | {b.part: rule("lower" if b.is_upper else "higher", 5, True) for b in workload.bounds()}
    )


def margin_parts(workload: Workload) -> list[str]:
    return [*MARGINS, *(bound.part for bound in workload.bounds())]


def verdict_name(plan: Plan, path: str) -> str:
    return f"fit/{path}/verdict" if plan.candidates else "fit/verdict"


def shift_name(plan: Plan, path: str, workload: str, part: str) -> str:
    stem = f"fit/shift/{path}" if plan.candidates else "fit/shift"
    return f"{stem}/{workload}/{part}"


def claims_of(plan: Plan) -> list[str]:
    """All that it can give."""
    return [*(name for task in outline(plan) for name in task.claims), *_derived_claims(plan)]


def _derived_claims(plan: Plan) -> Iterator[str]:
    yield from ("slots", "utilisation")
    yield from (f"{what}/{name}" for what in ("slots", "utilisation") for name in plan.streams)
    yield from (f"pair/{a}/{b}" for a, b in combinations(plan.streams, 2))
    yield from (verdict_name(plan, path) for path in plan.rivals or [DIRECT])
    for name, workload in plan.workloads.items():
        yield from (
            shift_name(plan, path, name, x) for path in plan.rivals for x in shifts(workload)
        )
        for at in map(level, plan.shares):
            stems = (
                f"{at}fit/{path}/{name}/{x}" for path in plan.paths for x in fit_parts(workload)
            )
            yield from (f"{stem}/{op}" for stem in stems for op in RANGE)
            if not workload.neighbour:
                yield from (f"{at}contract/{name}/{term}" for term in plan.terms(name))
                parts = margin_parts(workload)
                yield from (f"{at}margin/{path}/{name}/{x}" for path in plan.paths for x in parts)
    if plan.load:
        yield from ("load/highest", *(f"load/{path}/highest" for path in plan.paths))


def few(plan: Plan) -> int:
    return max(5, plan.measure.samples // 3)


def bursts(plan: Plan) -> int:
    return max(5, few(plan) // 3)


def solo_samples(plan: Plan, workload: str) -> int:
    return few(plan) if plan.workloads[workload].neighbour else plan.measure.samples


def groups(plan: Plan) -> dict[str, list[str]]:
    """Clients that run at once: of each stream by itself, and of them all in turn."""
    most, names = plan.measure.max_slots, plan.streams
    found = {f"{name}/{n}": [name] * n for name in names for n in sorted({2, most})}
    if len(names) > 1:
        found |= {
            f"@mixed/{n}": list(islice(cycle(names), n)) for n in sorted({2, min(most, len(names))})
        }
    return found


def _closed_loop(clients: Sequence[str], count: int, latencies: Latencies) -> float:
    """At worst they queue, and all go at the pace of their sum."""
    return max(_OVERHEAD_SECONDS, (count + 2) * sum(latencies[name] for name in clients))
