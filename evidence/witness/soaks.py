"""`evidence witness soak`: checks without a pause, on every core or device at once."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from threadpoolctl import threadpool_limits

from evidence.ledger.write.batch import Batch, requirement
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.runs.handles import Limit, entry_of
from evidence.runs.screening import Soak
from evidence.system import progress, sensors
from evidence.witness import calibration, faults
from evidence.witness.arrays import float_type, from_seed, tensor
from evidence.witness.cases import LARGEST
from evidence.witness.decisions import Request, decide
from evidence.witness.devices import Call, Device, open_device
from evidence.witness.journal import Journal
from evidence.witness.stages import Stages, Subject
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.kernel import bounded
from evidence_verify.ops.witness.tensors import Tensor
from evidence_verify.ops.witness.transcript import Commitment
from evidence_verify.ops.witness.verdicts import verdict_on

LOADS = ("steady", "bursty")
SIZES = {"cpu": 256, "cuda": 2048}
BURST_SECONDS = 0.02  # of products on one pair of operands
PERIOD_SECONDS = 0.1  # under bursty load every device starts on this beat, and rests until the next
FLOOR_MOVES_BY = [1, 4]
DISTINCT = 4  # outputs of one pair of operands, after which it is checked at once
QUEUED = 32  # products at most, on a GPU
TRANSCRIPTS = 3  # of failures on each device; further ones are counted


def on_this_machine(
    ledger: Recorder,
    name: str,
    stopped: Callable[[], bool],
    *,
    worker: str | None = None,
    names: list[str],
    library: str | None,
    seconds: float,
    dtype: Any,
    size: int | None,
    kernel: Callable[[Any, Any], Any] | None,
) -> Soak:
    each = dict(pair for given in names for pair in _devices(given, library))
    if (
        not each
        or seconds <= 0
        or not (size is None or (type(size) is int and 16 <= size <= LARGEST))
    ):
        raise InputError(f"a soak needs a device, a time above zero, and a size of 16 to {LARGEST}")

    of_type, stop, start = float_type(dtype), threading.Event(), time.monotonic()
    if worker:
        each = {f"{worker}/{label}": device for label, device in each.items()}
    parts = [f"{label}/{part}" for label in each for part in Soak.COLUMNS]
    journal = Journal(session_of(ledger), name, parts)
    soakers = [
        _Soaker(
            ledger, journal, f"{name}/{label}", one, of_type, size or SIZES[one.kind], kernel, stop
        )
        for label, one in each.items()
    ]
    # Each thread does its own arithmetic, so that a fault is known by its core.
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(len(each)) as pool,
        progress.bar(name, wanted=True) as show,
    ):
        running = [pool.submit(soaker.run, start, seconds) for soaker in soakers]
        try:
            while wait(running, timeout=0.2).not_done and not stopped():
                show(time.monotonic() - start, seconds)
        finally:
            stop.set()  # after Ctrl-C, what was seen so far is recorded
    for future in running:
        future.result()
    found = journal.read(Soak)
    return Soak.of(name, {}, {label: found.members[label] for label in each})  # in the given order


def _devices(given: str, library: str | None) -> Iterator[tuple[str, Device]]:
    """`cpu` is each core. Where threads cannot be pinned, it is as many threads."""
    if given != "cpu":
        yield (device := open_device(given, library)).name, device
        return
    for number, core in enumerate(sensors.usable_cores()):
        if sensors.CAN_PIN:
            yield f"cpu:{core}", open_device(f"cpu:{core}", library)
        else:
            yield f"cpu:unpinned-{number}", open_device("cpu", library)


@dataclass
class _Soaker:
    ledger: Recorder
    journal: Journal
    name: str
    device: Device
    type: str
    size: int
    kernel: Callable[[Any, Any], Any] | None
    stop: threading.Event
    ratios: dict[str, list[float]] = field(default_factory=dict)  # by load, one for each check
    floors: dict[str, list[float]] = field(default_factory=dict)
    celsius: list[float] = field(default_factory=list)
    failures: list[Entry] = field(default_factory=list)  # wrong or uninformative
    subject: Subject | None = None  # of the latest check

    def run(self, start: float, seconds: float) -> None:
        session, seed = self.journal.session, secrets.token_hex(8)
        with self.device.claimed():
            shape = [self.size] * 3
            runs = calibration.seeded_runs(
                self.device, self.kernel, shape, self.type, "normal", seed
            )
            floor = calibration.record(self.journal, f"{self.name}/calibration", runs, keep=False)
            g = floor.factor if floor.standing == "open" else None
            context = [calibration.calibration_entry(self.ledger, floor)] if g else []
            support = [session.resolve(floor.claims["verdict"])]
            began = time.monotonic()
            for load, end in zip(
                LOADS, ((began + start + seconds) / 2, start + seconds), strict=True
            ):
                self.ratios[load], self.floors[load] = [], []
                check = partial(self._check, load, g or 1.0, context)
                self._keep_busy(load, f"{seed}/{load}", end, check)
        self._record(seed, support)

    def _keep_busy(self, load: str, seed: str, end: float, check: Callable[..., None]) -> None:
        """A GPU multiplies on, while the host checks the last operands and makes the next."""
        with ThreadPoolExecutor(1) as host:  # its thread is held to the same core as this one
            coming, checks = host.submit(self._operands, f"{seed}/0"), []
            for number in count(1):
                a, b, call = coming.result()
                coming = host.submit(self._operands, f"{seed}/{number}")
                if self.device.kind == "cpu":
                    coming.result()
                outputs = self._multiply(load, call, coming.done)
                checks.append(host.submit(check, a, b, outputs))
                while checks[1:]:
                    checks.pop(0).result()
                if time.monotonic() >= end or self.stop.is_set():
                    break
            checks.pop().result()

    def _operands(self, seed: str) -> tuple[Tensor, Tensor, Call]:
        device, shape = self.device, (self.size, self.size)
        a, b = (from_seed(f"{seed}/{label}", shape, self.type, "normal") for label in "ab")
        if self.kernel:
            return a, b, partial(self.kernel, device.put(a), device.put(b))
        return a, b, device.product(a, b)

    def _multiply(self, load: str, call: Call, may_end: Callable[[], bool]) -> list[Any]:
        """One pair of operands, again and again. Returns the distinct outputs."""
        device, outputs, queued = self.device, list[Any](), 1
        while not outputs or not (may_end() or len(outputs) >= DISTINCT):
            if load == "bursty":
                self.stop.wait(-time.monotonic() % PERIOD_SECONDS)
            until = time.monotonic() + BURST_SECONDS
            outputs = outputs or [device.copy(call())]
            while (began := time.monotonic()) < until and len(outputs) < DISTINCT:
                outputs += device.others(call, outputs[0], queued)[:DISTINCT]
                if device.kind != "cpu" and time.monotonic() - began < BURST_SECONDS / 4:
                    queued = min(2 * queued, QUEUED)
        if (celsius := device.temperature()) is not None:
            self.celsius.append(celsius)
        return outputs

    def _check(
        self, load: str, g: float, context: list[Entry], a: Tensor, b: Tensor, outputs: list[Any]
    ) -> None:
        device = self.device
        accumulator, found = None if self.kernel else device.accumulator(self.type), []
        for output in outputs:
            self.subject = subject = calibration.product(a, b, output, False, accumulator)
            commitment = Commitment(subject.acquired, g)
            columns = commitment.observe(subject.tensors)
            relative = columns["residual"].max() / max(columns["size"].max(), 2.0**-100)
            found.append((float(commitment.ratios(columns).max()), float(bounded(relative))))
            if verdict_on(commitment, columns) != "consistent" and len(self.failures) < TRANSCRIPTS:
                request = Request(
                    name=f"{self.name}/failure/{len(self.failures) + 1}",
                    subject=subject,
                    original=tensor(output, "the output"),
                    context=context,
                    device=device.facts,
                )
                self.failures.append(entry_of(decide(self.journal, request)))
        self.ratios[load].append(max(found)[0])
        self.floors[load].append(max(found)[1])

    def _record(self, seed: str, support: list[Entry]) -> None:
        session, name, batch = self.journal.session, self.name, Batch()
        stages = Stages(batch, session.environment(batch, self.device.facts))
        how = {"device": self.device.name, "library": self.device.library, "seed": seed}
        given = batch.facts(
            "conditions", how | {"type": self.type, "size": self.size}, source="declared"
        )
        word = {"warnings": ["each check's outcome is taken as recorded, as a sample is"]}
        if self.device.name == "cpu":
            word["warnings"].append("this system cannot pin threads, so the core is not known")
        support = [*support, batch.facts("method", word, source="measured")]
        assert self.subject
        worst = next((one for one in self.failures if one.value == "wrong"), None)
        around = [stages.environment]
        against = faults.against(session, batch, f"{name}/errors", worst, self.subject, around)
        against += self.failures
        within = batch.policy([requirement(Limit("max", at_most=1))])
        ratios = [
            stages.series(f"{name}/{load}/ratios", x, given, within, *support)
            for load, x in self.ratios.items()
        ]
        floors = [
            stages.series(f"{name}/{load}/floors", x, given) for load, x in self.floors.items()
        ]
        batch.attempt(f"{name}/checks", "count", ratios)
        batch.attempt(f"{name}/errors", "errors", ratios, support=against)
        batch.attempt(f"{name}/bound", "errors", ratios, {"part": "bound"}, against)
        batch.attempt(f"{name}/floor", "moved", floors, {"by": FLOOR_MOVES_BY})
        if self.celsius:
            heat = stages.series(f"{name}/temperatures", self.celsius, unit="°C")
            batch.attempt(f"{name}/temperature", "max", [heat])
        else:
            batch.unmeasured(f"{name}/temperature", "not observable")
        self.journal.commit(batch)
