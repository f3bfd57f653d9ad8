"""A side's profile by the project's own functions, from the slices that a profiler gave.

A slice has the `calls` of the benchmark in it, the seconds that it `waited` for a core, its
`frames` (file, line, name, calls, own seconds) and its `edges` (caller, callee, calls, seconds).
Its `pace` is the time of some fixed work. A sampling profiler counts no calls, and has a `tick`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from evidence.measurement.sources import Function, Sources, library_name
from evidence.measurement.worker.probes import HARNESS, LOOP
from evidence_verify.ops.exact import Array

Slice = Mapping[str, Any]
_Frame = tuple[str, int, str]
_ALONE = 0.1  # the error of a time that was taken once or twice, as a share
_SMALLEST = 0.002  # share of the time, that a stack of its own is worth
_DEEPEST = 64
_CROWDED = 0.1  # the share of waits in most slices, above which the usual times have them too


class Edge(NamedTuple):
    calls: float = 0.0
    seconds: float = 0.0


@dataclass
class Cost:
    """Of a function, in one call of the benchmark. Its `own` time takes in its `libraries`."""

    line: int = 0
    calls: float = 0.0
    own: float = 0.0
    error: float = 0.0
    waits: float = 0.0  # that may still be in its own time
    is_root: bool = False
    callees: dict[Function, Edge] = field(default_factory=dict)
    libraries: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


class _Graph:
    """All the slices together, frame by frame."""

    def __init__(self, slices: Sequence[Slice], sources: Sources) -> None:
        self.calls = defaultdict[_Frame, int](int)
        self.own = defaultdict[_Frame, Array](lambda: np.zeros(len(slices)))
        self.edges = defaultdict[_Frame, dict[_Frame, Array]](dict)  # calls and seconds, by slice
        for number, one in enumerate(slices):
            frames = [(file, line, name) for file, line, name, _, _ in one["frames"]]
            for frame, (*_, calls, seconds) in zip(frames, one["frames"], strict=True):
                self.calls[frame] += calls
                self.own[frame][number] += seconds
            for caller, callee, calls, seconds in one["edges"]:
                known = self.edges[frames[caller]]
                if (edge := known.get(frames[callee])) is None:
                    edge = known[frames[callee]] = np.zeros((2, len(slices)))
                edge[0, number] += calls
                edge[1, number] += seconds
        self.functions = {
            frame: function
            for frame in self.calls
            if frame[0] not in (LOOP, HARNESS) and (function := sources.function_at(*frame))
        }
        self._kept: dict[_Frame, float] = {}

    def roots(self) -> Iterator[tuple[_Frame, Array]]:
        """What our loop has called, and its seconds. Another harness's stacks have no loop."""
        loops = [frame for frame in self.calls if frame[0] == LOOP]
        for loop in loops:
            for callee, edge in self.edges[loop].items():
                if callee[0] not in (LOOP, HARNESS):
                    yield callee, edge[1]
        called = {callee for callees in self.edges.values() for callee in callees}
        for frame in (one for one in self.calls if not (loops or one in called)):
            yield frame, sum((edge[1] for edge in self.edges[frame].values()), self.own[frame])

    def kept(self, entry: _Frame) -> float:
        """The share of a library function's time that is not spent in calls back to the project."""
        if entry not in self._kept:
            seen, waiting, own, back = {entry}, [entry], 0.0, 0.0
            while waiting:
                own += float(self.own[frame := waiting.pop()].sum())
                for callee, edge in self.edges[frame].items():
                    if callee in self.functions:
                        back += float(edge[1].sum())
                    elif callee not in seen:
                        seen.add(callee)
                        waiting.append(callee)
            self._kept[entry] = own / (own + back) if back else 1.0
        return self._kept[entry]


class Profile:
    def __init__(self, slices: Sequence[Slice], sources: Sources) -> None:
        self.sources, self.costs = sources, defaultdict[Function, Cost](Cost)
        self._sizes = np.array([float(one["calls"]) for one in slices])
        self.calls, self._tick = float(self._sizes.sum()), float(slices[0].get("tick", 0))
        self._own = defaultdict[Function, Array](lambda: np.zeros(len(slices)))
        self.pace = median(float(one.get("pace", 1)) for one in slices)
        graph = _Graph(slices, sources)
        for frame, function in graph.functions.items():
            self._add(graph, frame, function)
        for frame, seconds in [*graph.roots()]:
            function = graph.functions.get(frame) or Function("", library_name(frame[0], frame[2]))
            self.costs[function].is_root = True
            if frame not in graph.functions:  # no function of the project's has called it
                self.costs[function].calls += graph.calls[frame] / self.calls
                self._own[function] += seconds * graph.kept(frame)
        if self._own:
            self._settle(np.array([one["waited"] for one in slices]))
        self.costs.default_factory = None

    @property
    def counts_calls(self) -> bool:
        return not self._tick

    def _add(self, graph: _Graph, frame: _Frame, function: Function) -> None:
        cost = self.costs[function]
        cost.line = self.sources.line_of(function) or frame[1]
        if not frame[2].endswith(">") or function.name.endswith(">"):
            cost.calls += graph.calls[frame] / self.calls
        self._own[function] += graph.own[frame]
        for callee, (calls, seconds) in graph.edges[frame].items():
            if (called := graph.functions.get(callee)) is None:
                self._own[function] += (kept := seconds * graph.kept(callee))
                cost.libraries[library_name(callee[0], callee[2])] += kept.sum() / self.calls
            elif called != function:
                total = seconds.sum()
                if calls.any():  # a wait for a core may have fallen into any one slice
                    total = median((seconds[calls > 0] / calls[calls > 0]).tolist()) * calls.sum()
                so_far = cost.callees.get(called, Edge())
                cost.callees[called] = Edge(
                    so_far.calls + calls.sum() / self.calls, so_far.seconds + total / self.calls
                )

    def _settle(self, waits: Array) -> None:
        """A slice's wait for a core is taken from the functions that were slower there than usual.

        A median would lose it too, and a rare cost with it. So would this, if most slices wait
        much: there, all functions give up the same share. A function that waited in most slices
        is not slower than usual there, so what is left over may be any one's.
        """
        seconds = np.array([*self._own.values()])
        usual = np.quantile(seconds / self._sizes, 0.25, axis=1, method="lower")
        unusual = np.maximum(seconds - np.outer(usual, self._sizes), 0)
        if np.mean(waits > _CROWDED * seconds.sum(axis=0)) > 3 / 4:
            unusual[:] = 0
        left_over = np.maximum(waits - unusual.sum(axis=0), 0).sum() / self.calls
        for among in (unusual, seconds):
            taken = np.minimum(waits, among.sum(axis=0))
            seconds -= among * (taken / np.maximum(among.sum(axis=0), 1e-12))
            waits = waits - taken
        own, count = seconds.sum(axis=1) / self.calls, len(self._sizes)
        errors = (seconds / self._sizes).std(axis=1) / count**0.5 if count > 2 else _ALONE * own
        if self._tick:
            errors = np.sqrt(own * self._tick / self.calls)
        whole = max(own.sum(), 1e-12)
        for function, mean, error in zip(self._own, own.tolist(), errors.tolist(), strict=True):
            cost = self.costs[function]
            cost.own, cost.error = mean, error
            cost.waits = float(left_over * (1 - mean / whole))

    def stacks(self) -> dict[tuple[Function, ...], float]:
        """Seconds by stack. Only callers are known, so each gets its part of a function's time."""
        callers = defaultdict[Function, dict[Function, float]](dict)
        for function, cost in self.costs.items():
            for callee, edge in cost.callees.items():
                callers[callee][function] = edge.seconds
        smallest = _SMALLEST * sum(cost.own for cost in self.costs.values())
        waiting: list[tuple[tuple[Function, ...], float]] = []
        for function, cost in self.costs.items():
            whole = max(sum(cost.libraries.values()), cost.own, 1e-18)
            parts = {name: cost.own * x / whole for name, x in cost.libraries.items()}
            parts = {name: seconds for name, seconds in parts.items() if seconds > smallest}
            waiting += [((function, Function("", name)), x) for name, x in parts.items()]
            waiting.append(((function,), cost.own - sum(parts.values())))
        found = defaultdict[tuple[Function, ...], float](float)
        while waiting:
            stack, seconds = waiting.pop()
            above = {k: x for k, x in callers[stack[0]].items() if x > 0 and k not in stack}
            if not above or len(stack) >= _DEEPEST:
                found[stack] += seconds
                continue
            least = min(smallest * sum(above.values()) / max(seconds, 1e-18), max(above.values()))
            above = {caller: x for caller, x in above.items() if x >= least}
            whole = sum(above.values())
            waiting += [((caller, *stack), seconds * x / whole) for caller, x in above.items()]
        return {stack: seconds for stack, seconds in found.items() if seconds > smallest / 100}
