"""Makes the requests, as a process of its own, which can be killed if one hangs.

`python client.py IN OUT` reads jobs and writes replies, each a line of JSON. Meanwhile it says
how long the most stalled client has had no answer. It imports nothing of evidence.
"""

import importlib.util
import inspect
import json
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any

DROPPED = 75  # EX_TEMPFAIL
WARM_UP = 2
OUTSTANDING = 64  # frames of one stream; further ones are dropped
RETRY_SECONDS = 0.001
NEVER = -1.0


class Failed(Exception):
    """Its words are fit for the ledger."""


def _command(words: list[str]) -> bool:
    code = subprocess.run(words, stdout=subprocess.DEVNULL, check=False).returncode
    if code not in (0, DROPPED):
        raise Failed(f"its command failed with exit code {code}")
    return code == 0


@cache
def _from_file(path: str) -> ModuleType:
    """Under a name of its own, since two files may both be client.py."""
    spec = importlib.util.spec_from_file_location(f"_workload_{len(sys.modules)}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _request(spec: dict[str, Any], endpoint: str) -> Callable[[], object]:
    if spec["words"]:
        return partial(_command, [word.replace("{endpoint}", endpoint) for word in spec["words"]])
    sys.path.insert(0, spec["folder"])
    module = _from_file(spec["file"]) if spec["file"] else importlib.import_module(spec["module"])
    function = getattr(module, spec["function"])
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise Failed("calling its function does none of the work: wrap it in a plain one")
    return partial(function, endpoint, **spec["args"])


class Client:
    def __init__(self, spec: dict[str, Any], job: "Job") -> None:
        self.spec, self.job = spec, job
        self.arrivals: list[float] = []
        self.deliveries: list[float] = []
        self.waiting: set[int] = set()
        self.heard = 0.0  # of the last answer, or the first request since

    def guarded(self, step: Callable[[], object]) -> None:
        try:
            step()
        except BaseException as error:
            if not self.job.failure:
                said = (
                    str(error) if isinstance(error, Failed) else f"it raised {type(error).__name__}"
                )
                self.job.failure = f"{self.spec['name']}: {said}"
                if not isinstance(error, Failed):  # its words stay out of the ledger
                    print(*traceback.format_exception_only(error), end="", file=sys.stderr)

    def load(self) -> None:
        self.request = _request(self.spec, self.job.endpoint)

    def run(self) -> None:
        {"stream": self.stream, "loop": self.loop, "burst": self.bursts}[self.job.mode]()

    def loop(self) -> None:
        """One request after another, until every client has enough."""
        while not self.job.failure and not all(c.has_enough() for c in self.job.clients):
            self.send(self.arrive(self.job.now()), insist=True)

    def bursts(self) -> None:
        for _ in range(WARM_UP + self.spec["count"]):
            self.job.together.wait()
            self.send(self.arrive(self.job.now()), insist=True)

    def has_enough(self) -> bool:
        return bool(len(self.deliveries) - len(self.waiting) >= WARM_UP + self.spec["count"])

    def stream(self) -> None:
        """Frames arrive on schedule, whatever became of the earlier ones."""
        senders = []
        for frame in range(self.spec["count"]):
            due = self.spec["offset"] + frame * self.spec["period"]
            time.sleep(max(0, due - self.job.now()))
            if self.job.failure:
                return
            if len(self.waiting) < OUTSTANDING:
                senders.append(_started(self.guarded, partial(self.send, self.arrive(due))))
            else:
                self.waiting.discard(self.arrive(due))
        for sender in senders:
            sender.join()

    def arrive(self, when: float) -> int:
        self.heard = self.heard if self.waiting else self.job.now()
        self.arrivals.append(when)
        self.waiting.add(frame := len(self.deliveries))
        self.deliveries.append(NEVER)
        return frame

    def send(self, frame: int, *, insist: bool = False) -> None:
        """To a client that insists, a backend that sheds load is one that makes it wait."""
        while (answer := self.request()) is False and insist:
            time.sleep(RETRY_SECONDS)
        self.heard = now = self.job.now()
        self.deliveries[frame] = NEVER if answer is False else now
        self.waiting.discard(frame)


class Job:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.endpoint, self.failure, self.start = fields["endpoint"], "", 0.0
        self.clients = [Client(spec, self) for spec in fields["clients"]]
        self.mode, self.together = fields["mode"], threading.Barrier(len(self.clients))

    def now(self) -> float:
        return time.perf_counter() - self.start

    def run(self, say: Callable[[object], None]) -> None:
        for client in self.clients:
            client.guarded(client.load)
        self.start = time.perf_counter()
        threads = [
            _started(c.guarded, c.run)
            for c in self.clients
            if self.mode != "load" and not self.failure
        ]
        for thread in threads:
            while thread.is_alive() and not self.failure:
                stalls = [(self.now() - c.heard, c.spec["name"]) for c in self.clients if c.waiting]
                say({"stall": max(stalls, default=(0, ""))})
                thread.join(0.1)
        skip = 0 if self.mode == "stream" else WARM_UP
        times = [[c.arrivals[skip:], c.deliveries[skip:]] for c in self.clients]
        say({"failure": self.failure} if self.failure else {"times": times})


def _started(function: Callable[..., None], *arguments: object) -> threading.Thread:
    (thread := threading.Thread(target=function, args=arguments, daemon=True)).start()
    return thread


def main() -> None:
    descriptors = [int(argument) for argument in sys.argv[1:]]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    with open(descriptors[0]) as jobs, open(descriptors[1], "w", buffering=1) as replies:
        for line in jobs:
            Job(json.loads(line)).run(lambda reply: print(json.dumps(reply), file=replies))


if __name__ == "__main__":
    main()
