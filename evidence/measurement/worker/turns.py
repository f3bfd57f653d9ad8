"""A worker's side of one benchmark: it warms up, and times the batches that it is told to.

Each message to a worker gets one answer:

    (start)                    collected: the benchmarks, and the files that could not be collected
    run a benchmark            ready, once it has reached its calls and warmed up; or else ended
      batch, meter             while it is ready; a call that raises makes the answer `ended`
      peak, profile            likewise, for untimed calls
      resident                 likewise, for what its calls so far have added to its size
      go on                    ended, after any calls that the benchmark still counts on
    quit
"""

import gc
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from . import digest
from .calls import Counts, EventLoop, Job, calls_of, name_of
from .channel import Channel
from .first_call import Opening
from .probes import Probes
from .resident_size import ResidentSize
from .thread_time import Meter, may_have_children

PYTHON = "{} {}.{}.{}".format(sys.implementation.name, *sys.version_info)
SHOWN_CHARS = 3000  # of a traceback


class Timing(NamedTuple):
    result: object  # of the last call
    seconds: Sequence[float]  # for one call, in each round
    iterations: int  # calls in a round


def take(channel: Channel, job: Job, order: dict[str, Any], *, is_first: bool) -> Timing:
    """From the answer `ready` to the message `go on`. `order` is the message `run`."""
    # Garbage that earlier benchmarks left would be collected at this one's expense.
    gc.collect(2 if gc.get_count()[2] else 0)
    with closing(EventLoop()) as loop:
        size = ResidentSize(trims=order.get("trims", False))
        batches = _Batches(job, loop, size)
        calls, is_wall = batches.calls, batches.calls.is_wall
        batches.warm_up(job.counts, order["warmup"], order["loops"])
        if is_wall:
            calls.meter = Meter(())
        order = channel.ask(
            pid=os.getpid(),
            function=name_of(job.target),
            timer=calls.timer,
            path=calls.path,
            device=calls.device,
            method=calls.method(),
            is_wall=is_wall,
            resolution=calls.resolution if is_first else 0,
            counts=job.counts,
            can_probe=not (calls.device or job.is_elsewhere),
            has_children=may_have_children(),
            **batches.first(),
        )
        while order["do"] != "go on":
            if order["do"] == "batch":
                order = channel.ask(**batches.run(order["loops"]))
                continue
            if order["do"] in ("peak", "profile"):
                order = channel.ask(**batches.probe(order))
                continue
            if order["do"] == "resident":
                order = channel.ask(found=size.read())
                continue
            calls.meter = Meter(order["children"]) if is_wall else None
            order = channel.ask()
        if batches.owed > 0:
            batches.run(batches.owed)
    return Timing(batches.result, batches.times, batches.iterations)


class _Batches:
    """What a test sees of its benchmark: the last result, and each round's seconds for one call."""

    def __init__(self, job: Job, loop: EventLoop, size: ResidentSize) -> None:
        self.calls, self.owed = calls_of(job, loop), 0
        self._opening = Opening(self.calls, job, self._keep_digest)
        self._opening.size = size
        self._output: str | None = None
        self.result: object = None
        self.times: list[float] = []
        self._counts, self.iterations = job.counts, 1

    def warm_up(self, counts: Counts | None, single_calls: int, loops: int) -> None:
        if counts:
            if counts.warmup_rounds:
                self.run(counts.warmup_rounds * counts.iterations)
            self.times, self.owed = [], counts.rounds * counts.iterations
            return
        for _ in range(max(single_calls, 1)):
            self.run(1)
        if loops > 1:
            self.run(loops)

    def run(self, loops: int) -> dict[str, object]:
        self.result, began, meter = None, time.thread_time(), self.calls.meter
        seconds, self.result = self._opening.batch(loops)
        self.iterations = self._counts.iterations if self._counts else loops
        self.times += [seconds / loops] * (loops // self.iterations)
        self.owed -= loops
        cpu = time.thread_time() - began  # with any preparation
        clocks = meter.take(loops) if meter else {}
        return {"seconds": seconds, "clocks": clocks, "cpu": cpu, **self.first()}

    def probe(self, order: dict[str, Any]) -> dict[str, object]:
        """It says how many calls are left, where the test has fixed their number."""
        self.result, probes = None, Probes(self.calls)
        found: object
        if order["do"] == "peak":
            found = probes.peak(self._counts.iterations if self._counts else order["loops"])
        elif self._counts:
            span = self._counts.iterations
            found = probes.profile(min(-(-order["calls"] // span) * span, self.owed), span)
        else:
            found = probes.profile(order["calls"])
        self.result, self.owed = probes.result, self.owed - probes.made
        return {"found": found, "left": self.owed if self._counts else None}

    def first(self) -> dict[str, object]:
        """What is known of the first call, which is a timed one if the test fixes the calls."""
        return {"first_call": self._opening.first_call, "output": self._output}

    def _keep_digest(self, result: object) -> None:
        self._output = digest.of(result)


@contextmanager
def undisturbed(*, no_gc: bool) -> Iterator[None]:
    """Without the tracer of a coverage tool, which would be most of the time."""
    tracer, collecting = sys.gettrace(), gc.isenabled()
    if tracer:
        sys.settrace(None)
    if no_gc:
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
        if tracer:
            sys.settrace(tracer)
