"""Timing threaded work under load, by what its threads would have taken had they never queued.

The kernel counts, for each thread, its time on a core and its time in the queue for one. The counts
end with the thread, so a process of its own reads them every few milliseconds: `queue_poller.py`.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from evidence.measurement.workload import Failure, Sample, Workload
from evidence.system.children import Died, Peer

BATCH_SECONDS = 0.02  # at least, for the poller to see what happens within a batch


class Poller:
    """Its process starts when it is first needed."""

    def __init__(self) -> None:
        self._child: Peer | None = None

    def sample(self, workload: Workload) -> Sample:
        return self.watched(workload.threads(), workload.sample)

    def watched(self, threads: tuple[int, int | None], turn: Callable[[], Sample]) -> Sample:
        """With its time on the clock `unqueued`: as it is while all sleep, and else scaled down."""
        self._ask(threads)
        try:
            sample = turn()
        finally:
            counted = self._ask(None)
        others_ran, others_waited, asleep = (one / sample.calls for one in counted)
        own = sample.on("own")
        ran, waited = sample.ran + others_ran, sample.wall - own + others_waited
        asleep = min(asleep, max(own - sample.ran, 0))
        unqueued = asleep + (sample.wall - asleep) * (ran / (ran + waited) if ran else 1)
        cpu = max(sample.on("cpu"), ran)  # the workload may not know of every child
        return sample._replace(cpu=cpu, unqueued=unqueued, unseen=cpu - ran, asleep=asleep)

    def close(self) -> None:
        if self._child:
            self._child.end()

    def _ask(self, message: object) -> list[float]:
        script = Path(__file__).with_name("queue_poller.py")
        self._child = self._child or Peer([sys.executable, "-I", "-S", script])
        self._child.send(message)
        try:
            return list(self._child.receive())
        except Died as how:
            raise Failure(f"the process that watched its threads {how}") from None
