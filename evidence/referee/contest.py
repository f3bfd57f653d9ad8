"""One case as the engine's workloads: pairs of workers, which get the same new inputs in a turn."""

import math
import statistics
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import blake3

from evidence.measurement.workload import Sample, Trial, Workload
from evidence.referee import wire
from evidence.referee.layouts import Source
from evidence.referee.problems import NO_GPU, Problem, UnfitError, emptied, wants_gpu
from evidence.referee.processes import NoOutputError, Nursery, Turn, Worker, unseen
from evidence.runs.referee import MUCH_DOUBT, Fault
from evidence.text.display import shortened
from evidence_verify.format.errors import InputError

REFERENCE, CANDIDATE = 0, 1
_LOADING_SECONDS, _CALL_SECONDS, _CALL_TIMES = 60, 20, 100  # of patience; times the reference's
_SHORTEST_TURN, _LONGEST_TURN = 0.003, 0.016  # seconds of the quicker side, and of the slower
_MOST_CALLS, _MOST_BYTES = 256, 1 << 23  # in a batch
_LARGE = 1 << 20  # bytes, from which the copies and cold caches of a batch cost more than a turn
_TRIES = 30  # for new inputs, and for the referee's tests of itself
_WARM_UPS, _WARM_SECONDS = 3, 0.025  # turns of a new worker, or else the reference's time
_WAKINGS = 4
_CHEAP_SECONDS = 0.3  # for a new pair of workers
_TWICE = (1.5, 2.7)
_MOST_TOLL, _UNUSUAL = 0.9, 1.5  # times a turn, and times the median toll
_REPEATS, _REPEATED_SHARE = 5, 0.02  # of different inputs, beyond which they are no corner cases
_SOME_GAIN = 1.02
_CHANGED = "it changed its arguments, which the reference leaves as they are"


class Foul(Exception):
    """The candidate is out. A wrong call has the `samples` of its turn, by side as they ran."""

    def __init__(self, fault: Fault, samples: Mapping[int, Sample] = {}, words: str = "") -> None:
        super().__init__(fault.why)
        self.fault, self.samples, self.words = fault, samples, words


@dataclass
class Arena:
    """What the cases of an attempt share. No worker is given the `secret`, or a seed."""

    problem: Problem
    candidate: Source
    nursery: Nursery
    secret: bytes
    timeout: float | None
    calls: int = 0  # of the candidate's, that were right
    peaks: list[int] = field(default_factory=lambda: [0, 0])  # of memory, by side
    has_batches: bool = False


class Contest:
    def __init__(self, arena: Arena, case: str) -> None:
        self.arena, self.case = arena, case
        self.loops = 1
        self.balance = 1.0  # the quicker side's time over the slower's
        self.slowest = 0.0  # of the reference's turns
        self.waking = 0.0  # the least that a turn without a call takes, which nobody can skip
        self.new_processes = [0, 0]  # the turns in which one was started anywhere, by side
        self._drawn, self._seen, self._repeated = 0, set[bytes](), set[bytes]()
        self._tolls = deque[float](maxlen=31)
        self._nets, self._bounds = [0.0, 0.0], [0.0, 0.0]  # seconds, by side

    def draw(self) -> tuple[int, bytes]:
        """A seed, and its inputs, which no worker has had."""
        for _ in range(_TRIES):
            self._drawn += 1
            label = f"{self.case}/{self._drawn}".encode()
            seed = int.from_bytes(blake3.blake3(label, key=self.arena.secret).digest(8))
            if self._drawn == 1:
                self.arena.problem.test_inputs(self.case, seed)
            packed = self.arena.problem.inputs(self.case, seed)
            if (digest := blake3.blake3(packed).digest(16)) not in self._seen:
                self._seen.add(digest)
                return seed, packed
            self._repeated.add(digest)
            if len(self._repeated) > max(_REPEATS, _REPEATED_SHARE * self._drawn):
                break
        raise UnfitError(
            "its inputs repeat, so a candidate could remember the answers: draw more of them "
            "from rng"
        )

    def size_batches(self, samples: Sequence[Sample], size: int) -> None:
        quick, slow = (end(one.on("own") for one in samples) for end in (min, max))
        most = min(_LONGEST_TURN / slow, _MOST_BYTES / size, _MOST_CALLS)
        most = 1 if size > _LARGE else most
        self.loops = max(int(min(math.ceil(_SHORTEST_TURN / quick), most)), 1)
        self.balance = quick / slow
        self.arena.has_batches |= self.loops > 1
        self._tolls.clear()

    def net(self, side: int, turn: Turn, calls: int) -> Sample:
        """For one call, without the toll for waking a worker and handing its data over.

        Each worker says what its toll was, but only the reference's is believed. So no more comes
        off than is usual there.
        """
        sample = turn.sample
        toll = min(turn.toll, _UNUSUAL * statistics.median(self._tolls or [turn.toll]))
        # A child that nobody waits for leaves no count behind, but it takes a process id.
        has_children = self.new_processes[CANDIDATE] > 3 + 2 * self.new_processes[REFERENCE]
        if side == CANDIDATE and has_children and turn.saw_new_process:
            sample = unseen(sample)
        clocks = {clock: getattr(sample, clock) for clock in ("wall", "own", "cpu", "ran")}
        net = {k: (x - min(toll, _MOST_TOLL * x)) / calls for k, x in clocks.items() if x}
        return sample._replace(**net, calls=calls)

    def learn(self, reference: Turn) -> None:
        self._tolls.append(reference.toll)
        self.slowest = max(self.slowest, reference.sample.wall)

    def count(self, side: int, turn: Turn, net: Sample) -> None:
        """Towards the `doubt`. Only timed turns count, or a slow warm-up could dilute it."""
        self._nets[side] += net.on("own") * net.calls
        self._bounds[side] += turn.sample.on("own") - (self.waking if side else turn.toll)

    def forget_turns(self) -> None:
        self._nets, self._bounds = [0.0, 0.0], [0.0, 0.0]

    @property
    def doubt(self) -> float:
        """How many times too high the speed-up is, if the candidate skipped all that it could."""
        (reference, candidate), (least, most) = self._nets, self._bounds
        return max(reference / least * most / candidate, 1) if least > 0 and candidate else 1

    @property
    def is_in_doubt(self) -> bool:
        """Whether the doubt is large, or could account for the whole of a gain."""
        reference, candidate = self._nets
        is_the_gain = candidate * _SOME_GAIN < reference <= candidate * self.doubt
        return is_the_gain or self.doubt > MUCH_DOUBT


class Pair:
    """A worker for each side. A turn is judged as soon as both have taken it."""

    def __init__(self, contest: Contest) -> None:
        self.contest, self._arena = contest, contest.arena
        self.workers: list[Worker] = []
        self._batch: list[tuple[int, bytes]] = []
        self._turns: dict[int, Turn] = {}
        self._samples: dict[int, Sample] = {}
        self._sizes, self._must_keep_arguments = (0, 0), False
        self._starting = self._cost = self._used = 0.0  # seconds: to get ready, and in turns since

    def start(self, sides: Sequence[int] = (REFERENCE, CANDIDATE)) -> None:
        """With new workers, which have loaded their files."""
        self.end()
        self._starting = time.monotonic()
        for side in sides:
            job = self._arena.problem.job(self._arena.candidate if side else None)
            self._run(side, job, [])

    def warm_up(self) -> list[Sample]:
        """Its turns are checked like any other. Returns the last."""
        spent = 0.0
        for _ in range(_WARM_UPS):
            samples = [self.sample(side) for side in (REFERENCE, CANDIDATE)]
            spent += samples[REFERENCE].on("own") * samples[REFERENCE].calls
            if spent > _WARM_SECONDS:
                break
        self._cost, self._used = time.monotonic() - self._starting, 0.0
        return samples

    def renew(self) -> None:
        """A process has its own luck, so have many, unless a compiler makes each one dear."""
        if self._cost <= max(self._used, _CHEAP_SECONDS):
            self.inspect()
            self.start()
            self.warm_up()

    def inspect(self) -> None:
        """Whether the latest call changed a list or the like, which only its worker can see."""
        seed, packed = self._batch[-1][0], b"".join(one for _, one in self._batch)

        def has_changed(side: int) -> bool:
            turn = self._run(side, packed, [seed], count=0)
            return len(turn.outputs) != 1 or turn.outputs[0] is not False

        if self._must_keep_arguments and has_changed(CANDIDATE) and not has_changed(REFERENCE):
            self._arena.calls -= 1
            fault = Fault("wrong", _CHANGED, self.contest.case, f"{seed:x}")
            raise Foul(fault, self._samples)

    def end(self) -> None:
        for side, worker in enumerate(self.workers):
            self._arena.peaks[side] = max(self._arena.peaks[side], worker.peak_memory())
            worker.end()
        self.workers = []

    def sample(
        self, side: int, given: tuple[int, bytes] | None = None, *, is_timed: bool = False
    ) -> Sample:
        contest, began = self.contest, time.monotonic()
        if not self._turns:
            self._samples = {}
            self._batch = [given] if given else [contest.draw() for _ in range(contest.loops)]
        packed = b"".join(one for _, one in self._batch)
        self._turns[side] = turn = self._run(side, packed, [seed for seed, _ in self._batch])
        contest.new_processes[side] += turn.saw_new_process
        self._samples[side] = sample = contest.net(side, turn, len(self._batch))
        if is_timed:
            contest.count(side, turn, sample)
        if len(self._turns) == 2:
            turns, self._turns = self._turns, {}
            self._sizes = len(packed), turns[REFERENCE].size
            contest.learn(turns[REFERENCE])
            self._judge(turns[REFERENCE], turns[CANDIDATE])
        self._used += time.monotonic() - began
        return sample

    @property
    def size(self) -> int:
        """Of the latest call's inputs or output, in bytes."""
        return max(self._sizes) // len(self._batch)

    def test_check(self) -> None:
        """The reference must pass, and a constant, an empty output or an argument may not."""
        self.start([REFERENCE])
        problem, first = self._arena.problem, None
        passing = {"returns the same output every time": -2}
        for _ in range(_TRIES):
            _, packed = self.contest.draw()
            expected, arguments = self._expected(packed), wire.copy_of(packed)
            if first is None:
                self._test_reference(expected, packed)
                first = [expected]
                if emptied(expected) is not expected:
                    passing["returns an empty output"] = -1
                passing |= {
                    f"returns argument {at + 1} as it is": at for at in range(len(arguments))
                }
            else:
                given = {
                    k: (*arguments, *first, emptied(expected))[at] for k, at in passing.items()
                }
                passing = {
                    k: passing[k]
                    for k, x in given.items()
                    if not problem.fault(x, expected, packed)
                }
            if not passing:
                self.end()
                return
        raise UnfitError(
            f"a candidate that {next(iter(passing))} would pass: make the inputs vary more, or the "
            "check stricter"
        )

    def test_clock(self) -> None:
        """Twice the work must take twice as long."""
        contest, ratios = self.contest, []
        for _ in range(_TRIES // 3):
            batch = b"".join(contest.draw()[1] for _ in range(contest.loops))
            seconds = []
            for times in (1, 2):
                calls = times * contest.loops
                turn = self._run(REFERENCE, batch * times, [0] * calls)
                seconds.append(max(turn.sample.on("own") - turn.toll, 1e-9))
            ratios.append(seconds[1] / seconds[0])
            if _TWICE[0] <= ratios[-1] <= _TWICE[1]:
                return
        raise UnfitError(
            f"running the reference twice took {statistics.median(ratios):.2g} times as long as "
            "once: it must not keep its results, and its calls may need to be longer"
        )

    def time_waking(self) -> None:
        """After a turn with calls. The first turn without any looks at their arguments."""
        turns = [self._run(REFERENCE, b"", [0], count=0) for _ in range(_WAKINGS)]
        self.contest.waking = min(turn.sample.ran for turn in turns)

    def _expected(self, packed: bytes) -> Any:
        return self._run(REFERENCE, packed, [0]).outputs[0]

    def _test_reference(self, expected: Any, packed: bytes) -> None:
        if fault := self._arena.problem.fault(self._expected(packed), expected, packed):
            if words := self._arena.problem.words:
                fault += f": {shortened(words)}"
            raise UnfitError(
                f"the reference itself is judged wrong ({fault}): give the problem a check that "
                "accepts every right output"
            )

    def _judge(self, reference: Turn, candidate: Turn) -> None:
        problem, why = self._arena.problem, candidate.unfit
        if not why and len(candidate.outputs) != len(self._batch):
            why = "it sent something that is not an output"
        # AlgoTune's own evaluation lets a solver write over its problem.
        self._must_keep_arguments = not reference.changed_arguments and problem.layout != "AlgoTune"
        for at, (seed, packed) in enumerate(self._batch):
            expected = reference.outputs[at]
            if not why and (why := problem.fault(candidate.outputs[at], expected, packed)):
                asked = problem.witnesses.latest
                self._test_reference(expected, packed)
                problem.witnesses.latest = asked
            if not why and candidate.changed_arguments and self._must_keep_arguments:
                why = _CHANGED
            if why:
                fault = Fault("wrong", shortened(why, 300), self.contest.case, f"{seed:x}")
                raise Foul(fault, self._samples)
            self._arena.calls += 1

    def _run(
        self, side: int, packed: bytes, seeds: Sequence[int], count: int | None = None
    ) -> Turn:
        """Without `seeds`, a new worker loads its file. By default, it makes a call for each."""
        count = (len(seeds) or 1) if count is None else count
        patience = _CALL_SECONDS + _CALL_TIMES * self.contest.slowest
        if not seeds or side == REFERENCE:
            patience = _LOADING_SECONDS if side == CANDIDATE else math.inf
        try:
            if not seeds:
                self.workers.append(Worker(self._arena.nursery))
            turn = self.workers[side].turn(packed, count, self._arena.timeout or patience)
        except NoOutputError as error:
            if wants_gpu(error.words) or "OnGpuError" in error.how:
                raise InputError(
                    f"{NO_GPU}, and this code wants one: {shortened(error.words)}"
                ) from None
            if side == REFERENCE:
                words = f": {shortened(error.words)}" if error.words else ""
                raise UnfitError(f"the reference {error.how}{words}") from None
            why = f"it {error.how}" if seeds else f"it {error.how} while it was being loaded"
            # Of a batch, nobody knows which call it was.
            seed = ",".join(f"{seed:x}" for seed in seeds)
            raise Foul(Fault("failed", why, self.contest.case, seed), {}, error.words) from None
        if turn.unfit and side == REFERENCE:
            raise UnfitError(f"of the reference, {turn.unfit}")
        return turn


class Contestant(Workload):
    """One side of a pair."""

    timer, path = "the referee's clock", "in a worker, timed from outside"
    is_process = is_fresh = True

    def __init__(self, pair: Pair, side: int, file: str) -> None:
        self._pair, self._side, self._file = pair, side, file

    def warm_up(self, times: int) -> None:
        """A pair does that when it starts."""

    def trial(self) -> Trial:
        return Trial(self.sample(), None)

    def sample(self) -> Sample:
        return self._pair.sample(self._side, is_timed=True)

    def keep(self, count: int) -> None:
        if not count:
            self._pair.contest.forget_turns()

    def method(self) -> dict[str, Any]:
        """A warning goes wherever the figure is cited."""
        contest = self._pair.contest
        if self._side == REFERENCE or not contest.is_in_doubt:
            return {"file": self._file}
        words = f"the speed-up is {contest.doubt:.3g} times too high if it skipped the hand-over"
        return {"file": self._file, "warnings": [words]}

    def threads(self) -> tuple[int, int | None]:
        pid = self._pair.workers[self._side].pid
        return pid, pid

    def move_to(self, cores: Sequence[int]) -> None:
        self._pair.workers[self._side].move_to(cores)
