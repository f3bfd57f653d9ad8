"""One job: some clients, each sending its workload's requests in the job's mode."""

import math
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from evidence.qualification.client import calls
from evidence.qualification.client.responses import Failed, NoAnswer, Response, Sender

WARM_UP = 2
OUTSTANDING = 64  # frames of one stream; further ones are dropped
RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.001, 0.1
NEVER = -1.0
HOPELESS = 10  # requests in a row without an answer, from a server that has nothing else to do


def _sender(spec: dict[str, Any], endpoint: str) -> Sender:
    if spec["http"] is None and spec["openai"] is None:
        return (calls.command if spec["words"] else calls.call)(spec, endpoint)
    from evidence.qualification.client import completions, web

    return (completions.openai if spec["openai"] else web.http)(spec, endpoint)


class Requester:
    request: Sender

    def __init__(self, spec: dict[str, Any], job: "ClientJob") -> None:
        self.spec, self.job = spec, job
        self.arrivals: list[float] = []
        self.answers: list[Response | None] = []
        self.delays: list[float] = []  # from when a frame was due until we had dealt with it
        self.waiting: set[int] = set()
        self.heard = 0.0  # of the last answer, or the first request since
        self.turned_away = ""  # with what, if the request that waits has been
        self.non_answers: list[str] = []  # why each was none

    def guarded(self, step: Callable[[], object]) -> None:
        try:
            step()
        except BaseException as error:
            if not self.job.failure:
                if isinstance(error, Failed):
                    what, self.job.said = (
                        str(error),
                        error.said and f"The server said: {error.said}",
                    )
                else:  # its words stay out of the ledger
                    what = f"it raised {type(error).__name__}"
                    self.job.said = "".join(traceback.format_exception_only(error))
                self.job.failure = f"{self.spec['name']}: {what}"

    def load(self) -> None:
        """Clients of one workload take its bodies in turn together."""
        alike = (c for c in self.job.clients if c.spec["name"] == self.spec["name"])
        first = next(alike)
        self.request = _sender(self.spec, self.job.endpoint) if first is self else first.request

    def run(self) -> None:
        {"stream": self.stream, "burst": self.bursts}.get(self.job.mode, self.loop)()

    def loop(self) -> None:
        """One request after another, until every client has enough and none is asked to go on."""
        job = self.job
        while not job.failure and (job.goes_on or not all(c.has(1) for c in job.clients)):
            self.send(self.arrive(job.now()), insist=True)

    def bursts(self) -> None:
        for _ in range(WARM_UP + self.spec["count"]):
            self.job.together.wait()
            self.send(self.arrive(self.job.now()), insist=True)

    def has(self, share: int) -> bool:
        """Whether it is warm, and has that share of the answers that were asked for."""
        return bool(len(self.answers) - len(self.waiting) >= WARM_UP + share * self.spec["count"])

    def stream(self) -> None:
        """Frames arrive on schedule, whatever became of the earlier ones.

        It counts from when the stream began, so that no run's arrivals are a copy of another's.
        """
        senders, first = [], self.job.now() + self.spec["offset"]
        for number in range(self.spec["count"]):
            due = first + number * self.spec["period"]
            time.sleep(max(0, due - self.job.now()))
            if self.job.failure:
                return
            if len(self.waiting) < OUTSTANDING:
                senders.append(_started(self.guarded, partial(self.send, self.arrive(due))))
            else:
                self.waiting.discard(frame := self.arrive(due))
                self.delays[frame] = self.job.now() - due
        for sender in senders:
            sender.join()

    def arrive(self, when: float) -> int:
        self.heard = self.heard if self.waiting else self.job.now()
        self.arrivals.append(when)
        self.delays.append(0.0)
        self.waiting.add(frame := len(self.answers))
        self.answers.append(None)
        return frame

    def send(self, frame: int, *, insist: bool = False) -> None:
        """To a client that insists, a backend that sheds load is one that makes it wait."""
        arrival = self.arrivals[frame]
        self.delays[frame] = self.job.now() - arrival
        before = len(self.non_answers)
        while (answer := self._ask(arrival, before)) is None and insist:
            waited = self.job.now() - arrival
            time.sleep(min(max(RETRY_SECONDS, waited / 100), LONGEST_RETRY_SECONDS))
        self.heard, self.answers[frame], self.turned_away = self.job.now(), answer, ""
        self.waiting.discard(frame)

    def _ask(self, arrival: float, before: int) -> Response | None:
        """What is no answer counts as a drop. There had been so many `before` this frame."""
        job = self.job
        try:
            answer = self.request(job.start + arrival)
        except NoAnswer as error:
            self.non_answers.append(str(error))
            self.turned_away = f"empty or unfinished ones ({error})"
            is_alone = job.mode == "loop" and len(job.clients) == 1 and job.patience == math.inf
            if is_alone and len(self.non_answers) - before >= HOPELESS:
                raise
            return None
        self.turned_away = "" if answer else "busy"
        return answer

    def result(self, skip: int) -> dict[str, Any]:
        """A request that still waits was given up, and counts until the streams ended."""
        waited = [max(0.0, self.job.stopped - self.arrivals[frame]) for frame in [*self.waiting]]
        arrivals, answers = self.arrivals[skip:], self.answers[skip:]
        deliveries = [one.ended - self.job.start if one else NEVER for one in answers]
        figures, unsaid = defaultdict[str, list[float]](list), ""
        for arrival, delivery, answer in zip(arrivals, deliveries, answers, strict=True):
            if answer:
                unsaid = unsaid or answer.unsaid
                for name, values in ({"latency": [delivery - arrival]} | answer.figures).items():
                    figures[name] += values
                for compute in answer.figures.get("compute", ()):
                    seconds = compute * self.spec["compute_seconds"]
                    figures["transport"].append(delivery - arrival - seconds)
        if sum(figures.get("transport", ())) < 0:
            del figures["compute"], figures["transport"]
            unsaid = "the time that it says it computed is longer than the request: check its unit"
        times = {"arrivals": arrivals, "deliveries": deliveries, "delays": self.delays[skip:]}
        lost = {"unanswered": waited, "non_answers": self.non_answers}
        return times | {"figures": figures, "unsaid": unsaid} | lost


class ClientJob:
    """Its mode is `load` (no requests), `loop`, `burst`, `stream`, or `flat out`.

    With `patience`, a request that waits for longer is given up, and that is no failure.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self.endpoint, self.failure, self.start = fields["endpoint"], "", 0.0
        self.said = ""  # of the failure, for the terminal alone
        self.clients = [Requester(spec, self) for spec in fields["clients"]]
        self.mode, self.together = fields["mode"], threading.Barrier(len(self.clients))
        self.goes_on = self.mode == "flat out"
        self.patience, self.stopped = fields["patience"] or math.inf, 0.0

    def now(self) -> float:
        return time.perf_counter() - self.start

    def run(self, say: Callable[[object], None], told_to_stop: Callable[[], object]) -> None:
        for client in self.clients:
            client.guarded(client.load)
        self.start = time.perf_counter()
        threads = [
            _started(c.guarded, c.run)
            for c in self.clients
            if self.mode != "load" and not self.failure
        ]
        while self.goes_on and not self.failure:
            is_starved = not self._waits(say)
            if is_starved or all(client.has(0) for client in self.clients):
                say({"running": True})
                told_to_stop()
                self.goes_on, self.stopped = False, self.now()
                for client in self.clients:  # to be starved by the streams is a result
                    if client.has(0) or not is_starved:
                        client.heard = self.now()
            time.sleep(5 * RETRY_SECONDS)
        for thread in threads:
            while thread.is_alive() and not self.failure and self._waits(say):
                thread.join(0.1)
        skip = 0 if self.mode == "stream" else WARM_UP
        if self.failure:
            say({"failure": self.failure, "said": self.said})
        else:
            say({"times": [client.result(skip) for client in self.clients]})

    def _waits(self, say: Callable[[object], None]) -> bool:
        """Whether it has patience left. If so, it says which client has waited longest."""
        waiting = (client for client in self.clients if client.waiting)
        stalls = [(self.now() - c.heard, c.spec["name"], c.turned_away) for c in waiting]
        stall = max(stalls, default=(0, "", ""))
        if stall[0] > self.patience:
            return False
        say({"stall": stall})
        return True


def _started(function: Callable[..., None], *arguments: object) -> threading.Thread:
    (thread := threading.Thread(target=function, args=arguments, daemon=True)).start()
    return thread
