"""Timing threaded work under load, by what its threads would have taken had they never queued.

The kernel counts, for each thread, its time on a core and its time in the queue for one. The counts
end with the thread, so a process of its own reads them every few milliseconds: `queue_poller.py`.
Where the kernel keeps no such counts, it finds the mean number of runnable threads instead.
"""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from evidence.measurement.worker.thread_time import ThreadTime
from evidence.measurement.workload import Failure, Sample, Workload
from evidence.system.children import Died, Peer
from evidence.system.hosts import HOST

BATCH_SECONDS = 0.02  # at least, for the poller to see what happens within a batch


class Poller:
    """Its process starts when it is first needed."""

    def __init__(self) -> None:
        self._child: Peer | None = None
        self._source = ""

    def sample(self, workload: Workload) -> Sample:
        return self.watched(workload.threads(), workload.sample)

    def watched(self, threads: tuple[int, int | None], turn: Callable[[], Sample]) -> Sample:
        """With its time on the clock `unqueued`: as it is while all sleep, and else scaled down."""
        self._ask(threads)
        try:
            sample = turn()
        finally:
            counted = self._ask(None)
        seen = {what: seconds / sample.calls for what, seconds in counted.items()}
        return (_by_counts if self._source == "schedstat" else by_runnable)(sample, seen)

    def close(self) -> None:
        if self._child:
            self._child.end()

    def _ask(self, message: object) -> dict[str, float]:
        script = Path(__file__).with_name("queue_poller.py")
        if not self._child:
            has_counts = ThreadTime().read().own is not None
            self._source = "schedstat" if has_counts else HOST.runnable_threads
            self._child = Peer([sys.executable, "-I", "-S", script, self._source])
        self._child.send(message)
        try:
            return dict(self._child.receive())
        except Died as how:
            raise Failure(f"the process that watched its threads {how}") from None


def _by_counts(sample: Sample, seen: Mapping[str, float]) -> Sample:
    own = sample.on("own")
    ran, waited = sample.ran + seen["ran"], sample.wall - own + seen["waited"]
    asleep = min(seen["asleep"], max(own - sample.ran, 0))
    unqueued = asleep + (sample.wall - asleep) * (ran / (ran + waited) if ran else 1)
    cpu = max(sample.on("cpu"), ran)  # the workload may not know of every child
    return sample._replace(cpu=cpu, unqueued=unqueued, unseen=cpu - ran, asleep=asleep)


def by_runnable(sample: Sample, seen: Mapping[str, float]) -> Sample:
    """While it is awake, it takes its CPU time over the mean number of runnable threads."""
    cpu = max(sample.on("cpu"), sample.ran + seen["ran"])
    asleep = min(seen["asleep"], max(sample.wall - sample.ran, 0))
    awake = sample.wall - asleep
    threads = 1 + seen["beside"] / awake if awake > 0 else 1
    unqueued, unseen = asleep + min(cpu / threads, awake), max(cpu - seen["runnable"], 0)
    return sample._replace(cpu=cpu, unqueued=unqueued, unseen=unseen, asleep=asleep)
