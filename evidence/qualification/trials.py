"""How each kind of task is measured, and what it claims."""

import math
import time
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache

from evidence.ledger.write.batch import Batch
from evidence.qualification import tasks
from evidence.qualification.fields import amount
from evidence.qualification.guards import DELAY_QUANTILE, Guards
from evidence.qualification.plan import Plan
from evidence.qualification.rig import Load, Rig, Times
from evidence.qualification.state import State
from evidence.qualification.tasks import Task
from evidence.qualification.workloads import STATISTICS, STREAM_PARTS
from evidence.text.amounts import enough
from evidence_verify.format.text import counted
from evidence_verify.ops.entry import Entry

ONE_SLOT = "never measured: the backend has one slot, so a co-tenant only queues"
INTERVAL_SAMPLES = 16  # with fewer, the ends of a median's interval are among the outermost three
_TAIL = Fraction(1, 80)  # on each side of each of two medians, which leaves 95 %
_NEIGHBOUR_REQUESTS = 5  # in a run, or its last one, which outlasts the streams, counts for much
_TOO_FEW = (
    f"too few samples for an interval: it takes {INTERVAL_SAMPLES}, so a measure.samples of "
    f"{3 * INTERVAL_SAMPLES} would do"
)
_UNTOLD = "the server does not say how long it computed"


class Skipped(Exception):
    """A task was not attempted. Its words are the reason."""


class Trial:
    """One task. What it records goes into `batch`."""

    def __init__(
        self, plan: Plan, state: State, rig: Rig, code: Sequence[Entry], task: Task
    ) -> None:
        self._plan, self._state, self._rig, self._code, self._task = plan, state, rig, code, task
        self._name, self.batch = task.name, Batch()

    def run(self) -> None:
        steps = (self._solo, self._slots, self._interference, self._fit)
        steps[tasks.STEPS.index(self._task.step)]()

    def _measure(self, name: str, loads: Sequence[Load], mode: str) -> tuple[list[Times], Guards]:
        watch = self._rig.watch(self._state.full(name))
        guards = Guards(self._plan, self._state, self._task, watch, self._code)
        times = self._rig.run(loads, watch, mode, self._task.path)
        delays = {load.workload: one.delays for load, one in zip(loads, times, strict=False)}
        guards.open(self.batch, delays)
        names = [*(load.workload for load in loads), *self._plan.neighbours]
        for workload, one in zip(names, times, strict=False):
            if one.non_answers:
                how = "were sent again" if mode != "stream" else "count as not delivered"
                guards.warnings[workload] = (
                    f"some requests of {workload} got no answer, and {how}: {min(one.non_answers)}"
                )
        return times, guards

    def _claim(self, part: str, op: str, operands: Sequence[Entry], /, **params: object) -> Entry:
        return self._state.attempt(self.batch, f"{self._name}/{part}", op, operands, **params)

    def _nothing(self, parts: Iterable[str], why: str) -> None:
        self._state.nothing(self.batch, [f"{self._name}/{part}" for part in parts], why)

    def _statistic(self, part: str, series: Entry) -> None:
        if (statistic := part.rpartition("/")[2]).startswith("p"):
            self._claim(part, "quantile", [series], q=Fraction(statistic[1:]) / 100)
        else:
            self._claim(part, statistic, [series])

    def _figures(
        self, guards: Guards, stem: str, workload: str, times: Times, parts: Iterable[str]
    ) -> dict[str, Entry]:
        """A series for each figure that the parts are statistics of, and that any answer gave."""
        units = {"latency": "s"} | self._plan.workloads[workload].units()
        return {
            figure: guards.series(f"{stem}/{figure}", workload, values, units[figure])
            for figure in dict.fromkeys(part.partition("/")[0] for part in parts)
            if (values := times.figures.get(figure))
        }

    def _claim_figures(
        self, prefix: str, parts: Iterable[str], series: dict[str, Entry], times: Times
    ) -> None:
        for part in parts:
            if (figure := part.partition("/")[0]) in series:
                self._statistic(prefix + part, series[figure])
            elif not times.figures:
                self._nothing([prefix + part], "every frame was dropped")
            elif figure in ("compute", "transport", "server_first_token"):
                self._nothing([prefix + part], times.unsaid or _UNTOLD)
            else:
                self._nothing([prefix + part], f"no answer gave the figure {figure}")

    def _throughput(self, part: str, waits: Entry, answered: Entry | None = None) -> Entry:
        """Of a client that sends each request as the last is answered. By default, all were."""
        count = (
            self.batch.reduce("sum", [answered])
            if answered
            else self.batch.reduce("count", [waits])
        )
        return self._claim(part, "ratio", [count, self.batch.reduce("sum", [waits])])

    def _alone(self, workload: str) -> Entry:
        if (found := self._state.value(f"solo/{workload}/p50")) is None:
            raise Skipped(f"never measured: {workload} has no solo profile to compare with")
        return found

    def _solo(self) -> None:
        (workload,) = self._task.workloads
        load = Load(workload, tasks.solo_samples(self._plan, workload))
        (times,), guards = self._measure(self._name, [load], "loop")
        latencies = guards.series(self._name, workload, times.figures["latency"])
        parts = [part for part in self._task.others if "/" in part]
        figures = self._figures(guards, self._name, workload, times, parts)
        guards.judge()
        for part in STATISTICS:
            self._statistic(part, latencies)
        self._claim_figures("", parts, figures, times)
        if self._plan.workloads[workload].neighbour:
            self._throughput("throughput", latencies)

    def _slots(self) -> None:
        clients, batch = self._task.workloads, self.batch
        alone = [*map(self._alone, clients)]

        def together(mode: str, count: int) -> list[Entry]:
            name = f"{self._name}/{mode}"
            times, guards = self._measure(name, [Load(one, count) for one in clients], mode)
            series = [
                guards.series(f"{name}/{i}", workload, one.figures["latency"])
                for i, (workload, one) in enumerate(zip(clients, times, strict=True), 1)
            ]
            guards.judge()
            return series

        def paired(others: Iterable[Entry]) -> list[Entry]:
            return [x for pair in zip(alone, others, strict=True) for x in pair]

        looping = paired(batch.reduce("mean", [x]) for x in together("loop", tasks.few(self._plan)))
        bursting = paired(together("burst", tasks.bursts(self._plan)))
        counts = [batch.reduce("slots", looping), batch.reduce("unqueued", bursting)]
        self._claim("overlap", "slots", looping, part="overlap")
        self._claim("slots", "min", counts)

    def _interference(self) -> None:
        victim, cotenant = self._task.workloads
        alone = self._alone(victim)
        slots = [self._state.value(f"concurrency/{x}/slots") for x in tasks.groups(self._plan)]
        if all(found and found.value == 1 for found in slots):
            raise Skipped(ONE_SLOT)
        loads = [Load(cotenant, 1), Load(victim, tasks.few(self._plan))]
        (_, times), guards = self._measure(self._name, loads, "loop")
        count = min(len(times.arrivals), alone.samples)
        too_few = _TOO_FEW if count < INTERVAL_SAMPLES else ""
        series = guards.series(self._name, victim, times.figures["latency"], warning=too_few)
        guards.judge()
        together = self.batch.reduce("median", [series])
        for part in ("ratio", "added"):
            self._claim(part, part, [together, alone])
        if too_few:
            self._nothing(self._task.others, too_few)
            return
        (low, high), (least, most) = map(self._median_interval, (series, alone.inputs[0]))
        self._claim("low", "ratio", [low, most])
        self._claim("high", "ratio", [high, least])

    def _median_interval(self, series: Entry) -> list[Entry]:
        n, k = series.samples, median_rank(series.samples)
        rules = ({"q": Fraction(rank, n), "method": "nearest_rank"} for rank in (k, n + 1 - k))
        return [self.batch.reduce("quantile", [series], rule) for rule in rules]

    def _fit(self) -> None:
        plan, share = self._plan, self._task.share
        time.sleep(float(amount(plan.measure.cool_down)))
        loads = [
            Load(one, plan.frames(one, share), plan.period(one, share)) for one in plan.streams
        ]
        seen, guards = self._measure(self._name, loads, "stream")
        times = dict(zip([*plan.streams, *plan.neighbours], seen, strict=True))
        streams = {name: self._stream_series(guards, name, times[name]) for name in plan.streams}
        beside = {
            name: self._neighbour_series(guards, name, times[name]) for name in plan.neighbours
        }
        guards.judge()
        for name, series in streams.items():
            contract = f"{tasks.level(share)}contract/{name}"
            terms = [self._state.value(f"{contract}/{x}") for x in ("deadline", "max_age")]
            operands = [series["arrivals"], series["deliveries"], *filter(None, terms)]
            for part in STREAM_PARTS:
                self._claim(f"{name}/{part}", "stream", operands, part=part)
            self._claim(f"{name}/delivered", "mean", [series["delivered"]])
            self._claim(f"{name}/delay", "quantile", [guards.delays[name]], q=DELAY_QUANTILE)
            self._claim_figures(f"{name}/", self._figure_parts(name), series, times[name])
        for name, waits in beside.items():
            throughput = self._throughput(f"{name}/throughput", *waits)
            if alone := self._state.value(f"solo/{name}/throughput"):
                lost = self.batch.reduce("difference", [alone, throughput.inputs[0]])
                self._claim(f"{name}/loss", "ratio", [lost, alone])
            else:
                self._nothing([f"{name}/loss"], f"{name} has no solo profile to compare with")

    def _figure_parts(self, stream: str) -> list[str]:
        return [part for part in tasks.fit_parts(self._plan.workloads[stream]) if "/" in part]

    def _stream_series(self, guards: Guards, name: str, times: Times) -> dict[str, Entry]:
        stem, frames = f"{self._name}/{name}", zip(times.arrivals, times.deliveries, strict=True)
        delivered = [float(arrival <= delivery) for arrival, delivery in frames]
        return {
            "arrivals": guards.series(f"{stem}/arrivals", name, times.arrivals),
            "deliveries": guards.series(f"{stem}/deliveries", name, times.deliveries),
            "delivered": guards.series(f"{stem}/delivered", name, delivered, ""),
            **self._figures(guards, stem, name, times, self._figure_parts(name)),
        }

    def _neighbour_series(self, guards: Guards, name: str, times: Times) -> list[Entry]:
        usual, warning = self._state.value(f"solo/{name}/mean"), ""
        needed = _NEIGHBOUR_REQUESTS * float(usual.value or 0) if usual else 0
        if needed > amount(self._plan.measure.run_time):
            warning = (
                f"a run has room for fewer than {counted(_NEIGHBOUR_REQUESTS, 'request')} of "
                f"{name}, which hides some of its loss: a run_time of {enough(needed)} would do"
            )
        stem, latencies = f"{self._name}/{name}", times.figures.get("latency", [])
        if not times.unanswered:
            return [guards.series(f"{stem}/latency", name, latencies, warning=warning)]
        answered = [1.0] * len(latencies) + [0.0] * len(times.unanswered)
        return [
            guards.series(f"{stem}/waits", name, latencies + times.unanswered),
            guards.series(f"{stem}/answered", name, answered, ""),
        ]


@cache
def median_rank(n: int) -> int:
    """The greatest k for which the k-th of n samples lies above the true median only rarely."""
    allowed, ways = math.floor(_TAIL * 2**n), 1
    k = below = 0
    while (below := below + ways) <= allowed:
        ways, k = ways * (n - k) // (k + 1), k + 1
    return k
