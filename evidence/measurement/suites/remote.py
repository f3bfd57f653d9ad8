"""A benchmark in a worker, as a workload; and its test's way through one round's four workers."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from evidence.measurement.first_calls import IN_A_TEST
from evidence.measurement.functions import Batched
from evidence.measurement.revisions import proof
from evidence.measurement.sources import Sources
from evidence.measurement.suites.benchmarks import Test
from evidence.measurement.suites.endings import TIMED, Ended, Ending, by_side
from evidence.measurement.suites.workers import Worker
from evidence.measurement.worker.calls import Counts
from evidence.measurement.worker.first_call import FirstCall
from evidence.measurement.worker.resident_size import Reading
from evidence.measurement.workload import Dose, Failure, Measure, Sample, Trial
from evidence.system import sensors
from evidence.system.children import kill
from evidence.system.hosts import HOST

TURNS = 16  # at most, where the test has fixed the number of calls
_PROBED = 50  # times its time limit, for calls that are traced or profiled


class Remote(Batched):
    """What the first round finds out holds for the fresh processes of the later ones."""

    path = "in process"
    is_process = is_fresh = True
    prepare_option = IN_A_TEST
    memory: Measure | None = "traced"
    can_profile = True
    batch_seconds = 0.001  # longer, since each costs an exchange with another process

    def __init__(
        self,
        name: str,
        test: Test,
        worker: Worker,
        facts: Mapping[str, object],
        find_doubt: Callable[[], str] | None,
    ) -> None:
        """`find_doubt` is called after its first trial."""
        super().__init__(self.sample)  # the function itself is in the worker
        self.worker, self.timer = worker, ""
        self.is_running = self.was_ready = False  # its test, in this round
        self.ending: Ending | None = None
        self._output: str | None = None  # a hash of what its first call returned
        self.test, self._facts, self._find_doubt = test, dict(facts), find_doubt
        self.order = {"test": name, "is_figure": test.unit is not None, **test.order}
        self.timeout = test.timeout or worker.timeout
        self._pid = 0  # of the process that makes its calls

    # A round's test

    def send(self, do: str, timeout: float, **content: object) -> None:
        """Have it run, in the way that `do` says."""
        self.is_running, self.was_ready, self.ending = True, False, None
        if self.worker.pid is None:  # an earlier benchmark of this round took the process with it
            self.worker.start()
            self._receive()
        self.worker.timeout = timeout
        self.worker.send(do, **self.order, **content)

    def start(self, following: str | None, warmup: int) -> None:
        self._warmup = max(warmup, 1)
        self.send("run", self.timeout, next=following, warmup=warmup, loops=self.loops)

    def wait_until_ready(self) -> None:
        ready, self.was_ready = self._receive(), True
        if "figure" in ready:
            self.figure = ready["figure"]
            self._look_for_doubt()
            return
        self._pid = ready["pid"]
        self.counts = Counts(*ready["counts"]) if ready["counts"] else None
        if not ready["can_probe"]:
            self.memory, self.can_profile = None, False
        if self.counts:
            self.spare_calls = 0
            self.loops, self._warmup = self.counts.iterations, self.counts.warmup_rounds
            self._rounds_left, self.turns_left = self.counts.rounds, min(self.counts.rounds, TURNS)
        if not self.timer:
            self.timer, self.timer_is_wall = ready["timer"], ready["is_wall"]
            self.path, self.device = ready["path"], ready["device"]
            self._facts |= ready["method"]
            self.resolution, self._facts["function"] = ready["resolution"], ready["function"]
            self.may_overlap = not sensors.uses_gpu(self._pid)
            self.single_calls = [] if self.counts else [ready["first_call"][0]]
        self._has_children = ready["has_children"]
        if self._has_children:
            self._start_meter()

    def go_on(self) -> None:
        self.worker.send("go on")

    def wait_until_ended(self) -> None:
        self._receive()

    # Its turns

    def warm_up(self, times: int) -> None:
        """The worker has done that before it is ready."""

    def trial(self) -> Trial:
        found = self._trial()
        self._look_for_doubt()
        return found

    def _look_for_doubt(self) -> None:
        if self._find_doubt:
            self.doubt, self._find_doubt = self._find_doubt(), None

    def _trial(self) -> Trial:
        if self.counts:  # no call is to spare, so all of this round's are the trial
            if self.turns_left:
                self.turns_left, self._tried = 1, None
            self._tried = self._tried or self.sample()
            return Trial(self._tried, self._output)
        self._start_meter()
        sample = self._sample(self._ask("batch", loops=1), 1)
        self.single_calls.append(sample.on("own"))
        return Trial(sample, self._output)

    def batch(self, loops: int) -> float:
        return float(self._ask("batch", loops=loops)["seconds"])

    def sample(self) -> Sample:
        return self.sample_with(())[0]

    def sample_with(self, others: Sequence[Any]) -> list[Sample]:
        sizes = {one: one._next_size() for one in (self, *others)}
        for one, loops in sizes.items():
            one.worker.send("batch", loops=loops)
        samples = []
        for one, loops in sizes.items():  # every answer is read, whatever became of the others
            with suppress(Ended):
                samples.append(one._sample(one._receive(), loops))
        if ending := next((one.ending for one in sizes if one.ending), None):
            raise Ended(ending)
        return samples

    def spare_all(self) -> None:
        """None of this process's calls will be timed."""
        self.spare_calls = self.counts.rounds * self.counts.iterations if self.counts else math.inf

    def peak(self, loops: int) -> int:
        return int(self._probed("peak", loops=loops))

    def watch_size(self) -> None:
        self.order["trims"] = True

    def resident(self, loops: int) -> Reading | None:
        found = self._ask("resident")["found"]
        return Reading(*found) if found else None

    def profile(self, dose: Dose) -> list[dict[str, Any]]:
        return [*self._probed("profile", calls=dose.calls)]

    def sources(self) -> Sources:
        return Sources(self.worker.checkout.tree, self.worker.checkout.layout.files)

    def threads(self) -> tuple[int, int | None]:
        return self._pid, self._pid

    def move_to(self, cores: Sequence[int]) -> None:
        if self.is_running:
            with suppress(OSError):
                HOST.pin(cores, self._pid)

    def abandon(self) -> None:
        self.worker.abandon()
        if self.is_running and self._pid:  # which may be a child of the worker
            kill(self._pid)

    def method(self) -> dict[str, Any]:
        if self.test.unit is not None:
            return proof.facts(self.doubt, self._facts)
        return proof.facts(self.doubt, super().method() | self._facts)

    def _next_size(self) -> int:
        """The calls that a test has fixed are shared out among the turns."""
        if not (self.counts and self.turns_left):
            return self.loops
        rounds = self._rounds_left // self.turns_left
        self._rounds_left, self.turns_left = self._rounds_left - rounds, self.turns_left - 1
        return rounds * self.loops

    def _probe(self, loops: int) -> tuple[float, float]:
        """Without waits for a core, which would leave one side with smaller, slower batches."""
        answer = self._ask("batch", loops=loops)
        seconds = (answer["clocks"].get("own") or 0) * loops or answer["seconds"]
        return seconds, max(seconds, answer["cpu"])

    def _sample(self, answer: Mapping[str, Any], loops: int) -> Sample:
        try:
            return Sample(self._per_call(answer["seconds"], loops), **answer["clocks"], calls=loops)
        except Failure as failure:
            self.ending = Ending("failing", str(failure))
            raise Ended(self.ending) from None

    def _probed(self, do: str, **content: object) -> Any:
        self.worker.timeout = _PROBED * self.timeout
        try:
            answer = self._ask(do, **content)
        finally:
            self.worker.timeout = self.timeout
        self.spare_calls = math.inf if answer["left"] is None else answer["left"]
        return answer["found"]

    def _start_meter(self) -> None:
        children = sensors.descendants(self._pid) if self._has_children else []
        self._ask("meter", children=[child.pid for child in children])

    def _ask(self, do: str, **content: object) -> dict[str, Any]:
        self.worker.send(do, **content)
        return self._receive()

    def _receive(self) -> dict[str, Any]:
        try:
            answer = self.worker.receive()
        except Ended as ended:
            self.is_running, self.ending = False, self.ending or ended.ending
            raise
        if answer.get("first_call") and not self.first_call:
            self.first_call, self._output = FirstCall(*answer["first_call"]), answer["output"]
        return answer


def run_test(
    arms: Mapping[int, Remote],
    following: Mapping[int, str | None],
    warmup: int,
    measure: Callable[[], None],
) -> dict[int, Ending]:
    """How it ended on each side. Arms 0 and 1 are the baseline's, and not all need take part.

    `measure` is called once every arm is ready. If one ends early, the others go on to their ends.
    """

    def each(step: Callable[[Remote], None]) -> None:
        for one in (one for one in arms.values() if one.is_running):
            with suppress(Ended):
                step(one)

    for arm, one in arms.items():
        with suppress(Ended):
            one.start(following[arm], warmup)
    each(Remote.wait_until_ready)
    if all(one.is_running for one in arms.values()):
        with suppress(Ended):
            measure()
    each(Remote.go_on)
    each(Remote.wait_until_ended)
    endings: dict[int, Ending] = {}
    for arm, one in arms.items():
        assert one.ending
        endings[arm] = TIMED if one.was_ready and one.ending.status == "passed" else one.ending
    return by_side(endings)
