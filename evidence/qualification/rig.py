"""The servers and clients of a qualification. None outlives it, however it ends."""

import logging
import sys
import time
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

from evidence.ledger.write import privacy
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Failure
from evidence.qualification import requests
from evidence.qualification.fields import amount, cores_of
from evidence.qualification.plan import Plan
from evidence.qualification.servers import Servers
from evidence.runs.qualification import DIRECT
from evidence.system import sensors
from evidence.system.children import Died, Peer, Silent
from evidence.text.job_log import inert
from evidence.text.redaction import redact
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

_STREAMS = ""  # they share one client process, and each neighbour has its own
_CLIENT = (sys.executable, "-P", "-m", f"{__package__}.client")
_SHOWN_CHARS = 2000
_log = logging.getLogger("evidence")


class Load(NamedTuple):
    """One client: so many requests in a row at least, or frames of a stream."""

    workload: str
    requests: int
    period: Fraction = Fraction(0)


class Times(NamedTuple):
    """What one client saw. `figures` has those of the delivered frames, with their `latency`."""

    arrivals: list[float]
    deliveries: list[float]
    delays: list[float]
    figures: dict[str, list[float]]
    unsaid: str
    unanswered: list[float]  # how long each request waited that a candidate never answered
    non_answers: list[str]  # for each request that was left empty or unfinished, how


class Rig:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder.absolute()
        self.servers, self._clients = Servers(plan, self._folder), dict[str, Peer]()
        self._specs = {
            name: requests.spec_of(name, workload, self._folder)
            for name, workload in plan.workloads.items()
        }
        self.code = requests.code_of([*self._specs.values()])
        self.bodies = [Path(file) for spec in self._specs.values() for file in spec["files"]]
        self._client_cores = {
            name: cores_of(plan.workloads[name].cores) for name in plan.neighbours
        }
        self._client_cores[_STREAMS] = cores_of(plan.client.cores if plan.client else None)
        pins = [*self._client_cores.values(), *(cores_of(s.cores) for s in plan.services.values())]
        usable = sensors.usable_cores()
        if any(pins) and not sensors.CAN_PIN:
            raise InputError("this system cannot pin a process: take cores out of the plan")
        if unusable := {core for cores in pins for core in cores or ()} - set(usable):
            raise InputError(f"cores: core {min(unusable)} cannot be used here, but {usable} can")
        # Load on a core where nothing of ours may run is not held against us.
        self.cores = sorted({core for cores in pins for core in cores or usable})
        self.backends = [one for service in plan.services.values() for one in service.processes]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """The next run starts what it needs afresh."""
        try:
            while self._clients:
                self._clients.popitem()[1].end()
        finally:
            self.servers.stop()

    def check(self) -> None:
        """A workload that cannot be loaded is a mistake in the plan, and no result."""
        for file in self.code:  # it will be attached
            privacy.refuse_attachment(file.name, file.read_bytes())
        try:
            for name in self._plan.workloads:
                client = self._begin([Load(name, 0)], "", "load")
                self._await(client, self._plan.measure.start_timeout)
        except Failure as error:
            raise InputError(f"cannot load the workload {error}") from None

    def watch(self, name: str) -> Watch:
        load = sensors.foreign_load(self.cores, self.backends)
        return Watch(name, load, sensors.cpu_clock(self.cores))

    def run(
        self, loads: Sequence[Load], watch: Watch, mode: str, path: str = DIRECT
    ) -> list[Times]:
        """What each load saw. Streams have the neighbours beside them, whose times come last."""
        effort = self._plan.measure
        with self.servers.serving(path, self._warm_up) as endpoint:
            neighbours = [
                self._begin([Load(name, 1)], endpoint, "flat out", path)
                for name in (self._plan.neighbours if mode == "stream" else ())
            ]
            for neighbour in neighbours:
                self._await(neighbour, effort.timeout)
            times = self._await(self._begin(loads, endpoint, mode), effort.timeout, watch)
            for neighbour in neighbours:
                neighbour.send("stop")
            watch.stop()
            return times + [one for each in neighbours for one in self._await(each, effort.timeout)]

    def _warm_up(self, endpoint: str, path: str) -> None:
        """A model server listens, and answers that it is busy, long before its model is loaded."""
        for name, workload in self._plan.workloads.items():
            if workload.http or workload.openai:
                client = self._begin([Load(name, 0)], endpoint, "loop", path)
                effort = self._plan.measure
                may_starve = workload.neighbour and path != DIRECT
                limits = [effort.start_timeout, *([effort.timeout] if may_starve else [])]
                self._await(client, max(limits, key=amount))

    def _begin(self, loads: Sequence[Load], endpoint: str, mode: str, path: str = DIRECT) -> Peer:
        """A candidate is free to starve a neighbour, which is then what it costs."""
        owner = name if (name := loads[0].workload) in self._plan.neighbours else _STREAMS
        if owner not in self._clients:
            with sensors.pinned(self._client_cores[owner]):
                self._clients[owner] = Peer(_CLIENT, cwd=self._folder)
        clients = [
            # Streams are not in step with each other.
            self._specs[name]
            | {"count": count, "period": float(period), "offset": float(period * i / len(loads))}
            for i, (name, count, period) in enumerate(loads)
        ]
        may_starve = owner != _STREAMS and path != DIRECT
        patience = float(amount(self._plan.measure.timeout)) if may_starve else None
        job = {"endpoint": endpoint, "clients": clients, "mode": mode, "patience": patience}
        self._clients[owner].send(job)
        return self._clients[owner]

    def _await(self, client: Peer, limit: str, watch: Watch | None = None) -> list[Times]:
        watch = watch or Watch("", None, None)
        reply = _reply(client, self._plan.measure.start_timeout)  # after its imports
        watch.start()
        start = time.monotonic()
        while "stall" in reply:
            self.servers.require_alive()
            seconds, name, turned_away = reply["stall"]
            if seconds > amount(limit):
                what = f"no answer but {turned_away}" if turned_away else "no answer"
                raise Failure(f"{name}: {what} within {limit}")
            reply = _reply(client, limit)
            watch.look(time.monotonic() - start)
        if "failure" in reply:
            time.sleep(0.1)  # a death is the better explanation, and takes a moment to show
            self.servers.require_alive()
            for line in redact(reply["said"])[:_SHOWN_CHARS].splitlines():
                _log.warning("%s", inert(printable(line)))
            raise Failure(reply["failure"])
        watch.look(time.monotonic() - start)
        times = [Times(**one) for one in reply.get("times", ())]
        if any(one.unanswered for one in times):  # its request must not reach into the next run
            self._clients = {name: x for name, x in self._clients.items() if x is not client}
            client.end()
        return times


def _reply(client: Peer, limit: str) -> Any:
    """It gets a second more than its requests, so that it can say which of them has stalled."""
    try:
        return client.receive(float(amount(limit)) + 1)
    except Silent:
        raise Failure(f"the client process was silent for {limit}") from None
    except Died:
        raise Failure("the client process has died") from None
