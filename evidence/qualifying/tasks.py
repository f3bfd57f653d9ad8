"""The measurements of a qualification. Each task is recorded whole or not at all."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import cycle, islice, permutations

from evidence.ledger.batch import Batch
from evidence.measuring import plan as guards
from evidence.qualifying.plan import Plan, amount
from evidence.qualifying.record import Record, guarded
from evidence.qualifying.rig import Load, Rig, Times
from evidence_verify.ops.entry import Entry

STEPS = ("solo", "concurrency", "interference", "fit")
PERCENTILES = {"p50": Fraction(1, 2), "p95": Fraction(19, 20), "p99": Fraction(99, 100)}
PARTS = ("coverage", "gap", "age", "misses", "backlog")
ONE_SLOT = "never measured: the backend has one slot, so a co-tenant only queues"
_OVERHEAD_SECONDS = 0.5  # the least that a series is watched for

Latencies = Mapping[str, float]


class Skipped(Exception):
    """A task was not attempted. Its words are the reason."""


@dataclass(frozen=True)
class Task:
    """`claims` are under its name. `seconds` estimates it from the workloads' solo latencies."""

    step: str
    name: str
    parts: Sequence[str]
    seconds: Callable[[Latencies], float]
    run: Callable[["Tasks", Batch, str], None]

    @property
    def claims(self) -> list[str]:
        return [f"{self.name}/{part}" for part in self.parts]


class Tasks:
    def __init__(self, plan: Plan, record: Record, rig: Rig, code: Sequence[Entry]) -> None:
        self._plan, self._record, self._rig, self._code = plan, record, rig, code
        self._few = _few(plan)

    @classmethod
    def outline(cls, plan: Plan) -> Iterator[Task]:
        effort, names, few = plan.measure, list(plan.workloads), _few(plan)
        for name in names:
            cost = partial(_closed_loop, [name], effort.samples)
            yield Task(
                "solo",
                f"solo/{name}",
                (*PERCENTILES, "mean"),
                cost,
                partial(cls._solo, workload=name),
            )
        for label, clients in groups(plan).items():
            cost = partial(_closed_loop, clients, few + _bursts(few) + 2)
            yield Task(
                "concurrency",
                f"concurrency/{label}",
                ("overlap", "slots"),
                cost,
                partial(cls._slots, clients=clients),
            )
        for victim, cotenant in permutations(names, 2):
            cost, run = (
                partial(_beside, victim, few),
                partial(cls._interference, victim=victim, cotenant=cotenant),
            )
            yield Task(
                "interference", f"interference/{victim}/{cotenant}", ("ratio", "added"), cost, run
            )
        seconds = float(amount(effort.run_time) + amount(effort.cool_down))
        parts = [f"{name}/{part}" for name in names for part in PARTS]
        for number in range(1, effort.runs + 1):
            # Each path goes first in turn, so that a steady drift favours neither.
            for path in paths(plan)[:: 1 if number % 2 else -1]:
                yield Task(
                    "fit",
                    f"fit/{path}/run-{number}",
                    parts,
                    lambda _: seconds,
                    partial(cls._fit, path=path),
                )

    def _measure(
        self,
        batch: Batch,
        name: str,
        loads: Sequence[Load],
        mode: str = "loop",
        through: bool = False,
    ) -> tuple[list[Times], Callable[..., list[Entry]]]:
        """The times, and a function that records series from them under the guards."""
        effort, watch = self._plan.measure, self._rig.watch(self._record.full(name))
        limits = guards.Plan(
            warmup=0,
            default_time=0,
            max_load=amount(effort.max_load),
            max_drift=amount(effort.max_drift),
        )
        policy = (first := Batch()).policy(watch.checks(limits))
        self._record.session.commit(first)  # thresholds come first
        times = self._rig.run(loads, watch, mode, through_candidate=through)
        method = batch.method("measured", timer="perf_counter", path="end to end")
        context = [self._record.session.environment(batch), policy, *method, *self._code]
        return times, partial(guarded, batch, watch, context)

    def _solo_value(self, workload: str, part: str) -> Entry:
        if (found := self._record.value(f"solo/{workload}/{part}")) is None:
            raise Skipped(f"never measured: {workload} has no solo profile to compare with")
        return found

    def _solo(self, batch: Batch, name: str, workload: str) -> None:
        (times,), record = self._measure(batch, name, [Load(workload, self._plan.measure.samples)])
        series = record({self._record.full(name): times.latencies})
        for part, q in PERCENTILES.items():
            self._record.attempt(batch, f"{name}/{part}", "quantile", series, q=q)
        self._record.attempt(batch, f"{name}/mean", "mean", series)

    def _slots(self, batch: Batch, name: str, clients: Sequence[str]) -> None:
        alone = [self._solo_value(workload, "p50") for workload in clients]

        def paired(mode: str, count: int, reduce: Callable[[Entry], Entry]) -> list[Entry]:
            loads, full = [Load(one, count) for one in clients], self._record.full(f"{name}/{mode}")
            times, record = self._measure(batch, f"{name}/{mode}", loads, mode)
            series = record({f"{full}/{i}": one.latencies for i, one in enumerate(times, 1)})
            return [x for pair in zip(alone, map(reduce, series), strict=True) for x in pair]

        looping = paired("loop", self._few, lambda series: batch.reduce("mean", [series]))
        bursting = paired("burst", _bursts(self._few), lambda series: series)
        counts = [batch.reduce("slots", looping), batch.reduce("unqueued", bursting)]
        self._record.attempt(batch, f"{name}/overlap", "slots", looping, part="overlap")
        self._record.attempt(batch, f"{name}/slots", "min", counts)

    def _interference(self, batch: Batch, name: str, victim: str, cotenant: str) -> None:
        alone = self._solo_value(victim, "p50")
        slots = [self._record.value(f"concurrency/{label}/slots") for label in groups(self._plan)]
        if all(found and found.value == 1 for found in slots):
            raise Skipped(ONE_SLOT)
        (_, times), record = self._measure(
            batch, name, [Load(cotenant, 1), Load(victim, self._few)]
        )
        together = batch.reduce("median", record({self._record.full(name): times.latencies}))
        for part in ("ratio", "added"):
            self._record.attempt(batch, f"{name}/{part}", part, [together, alone])

    def _fit(self, batch: Batch, name: str, path: str) -> None:
        time.sleep(float(amount(self._plan.measure.cool_down)))
        loads = [Load(workload, self._plan.frames(workload)) for workload in self._plan.workloads]
        times, record = self._measure(batch, name, loads, "stream", path == "candidate")
        samples = {
            self._record.full(f"{name}/{load.workload}/{what}"): values
            for load, one in zip(loads, times, strict=True)
            for what, values in one._asdict().items()
        }
        series = record(samples)
        for i, load in enumerate(loads):
            terms = [
                self._record.value(f"contract/{load.workload}/{x}") for x in ("deadline", "max_age")
            ]
            operands = [*series[2 * i : 2 * i + 2], *filter(None, terms)]
            for part in PARTS:
                self._record.attempt(
                    batch, f"{name}/{load.workload}/{part}", "stream", operands, part=part
                )


def _few(plan: Plan) -> int:
    return max(5, plan.measure.samples // 3)


def _bursts(few: int) -> int:
    return max(5, few // 3)


def groups(plan: Plan) -> dict[str, list[str]]:
    """Clients that run at once: of each workload by itself, and of them all in turn."""
    most, names = plan.measure.max_slots, list(plan.workloads)
    found = {f"{name}/{n}": [name] * n for name in names for n in sorted({2, most})}
    if len(names) > 1:
        found |= {
            f"@mixed/{n}": list(islice(cycle(names), n)) for n in sorted({2, min(most, len(names))})
        }
    return found


def paths(plan: Plan) -> list[str]:
    return ["direct", "candidate"] if plan.candidate else ["direct"]


def _closed_loop(clients: Sequence[str], count: int, latencies: Latencies) -> float:
    """At worst they queue, and all go at the pace of their sum."""
    return max(_OVERHEAD_SECONDS, (count + 2) * sum(latencies[name] for name in clients))


def _beside(victim: str, count: int, latencies: Latencies) -> float:
    return _closed_loop([victim, victim], count, latencies)
