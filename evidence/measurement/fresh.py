"""Timing a function in several fresh processes, one after another.

A process has its own luck of memory layout and hash seed, which more samples from it cannot show.
"""

import io
import pickle
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from evidence.measurement.functions import size_batches
from evidence.measurement.outputs import Check, Outputs
from evidence.measurement.worker.channel import Channel
from evidence.measurement.worker.first_call import FirstCall
from evidence.measurement.workload import Extra, Failure, Sample, Trial, Workload
from evidence.system.children import Died, Peer
from evidence_verify.format.errors import InputError
from evidence_verify.ops.timing.outputs import REJECTED

RUNS_EACH = 10
_EXIT_SECONDS = 10  # after its clean-up, for a process to end by itself
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from evidence.measurement.fresh import serve; serve()"
)
_REMEDY = "define it at the top level of a module, and bind its arguments with functools.partial"

# Gives the workload, set up for as long as the context lasts. It is called in each process.
Opener = Callable[[], AbstractContextManager[Workload]]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if getattr(value, "__module__", None) == "__main__":
            raise pickle.PicklingError("it is defined in the running script")
        return NotImplemented


class InFreshProcesses(Workload):
    path = "in process"

    def __init__(
        self, opener: Opener, processes: int, runs: int, *, memory: bool, check: Check | None = None
    ) -> None:
        try:
            _Pickler(pickled := io.BytesIO()).dump((opener, check))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(
                f"with processes=, another process must be able to import the function and its "
                f"hooks ({error}): {_REMEDY}"
            ) from None
        self._opener = b64encode(pickled.getvalue()).decode()
        self._processes, self._runs = processes, runs
        self._child: Peer | None = None
        self._counts: list[int] = []  # of samples, for each process so far
        self._facts: dict[str, Any] = {}
        self._peaks: list[float] | None = [] if memory else None

    def warm_up(self, times: int) -> None:
        self._warmup = times
        self._start()

    def trial(self) -> Trial:
        raise NotImplementedError("only a comparison makes trials")

    def sample(self) -> Sample:
        if sum(self._counts) * self._processes >= self._runs * len(self._counts):
            self._start()
        answer = self._ask("sample")
        self._counts[-1] += 1
        self.verdicts = [*self.verdicts, *answer["verdicts"]]
        return Sample(*answer["sample"])

    def method(self) -> dict[str, Any]:
        return self._facts

    def by_process(self, samples: int) -> list[int]:
        return [count for count in self._counts if count]

    def extras(self) -> dict[str, Extra]:
        return {} if self._peaks is None else {"memory": Extra("B", self._peaks)}

    def close(self, *, abruptly: bool = False) -> None:
        """The process cleans up first, unless it is ended `abruptly`."""
        if child := self._child:
            try:
                if not abruptly:
                    self._ask("close")
                    child.end(_EXIT_SECONDS)
            finally:
                self._child = None
                child.end()

    def _start(self) -> None:
        self.close()
        self._child = Peer([sys.executable, "-c", _START, *map(str, sys.path)])
        ready = self._ask([self._opener, self._warmup])
        self.timer, self.loops, self._facts = ready["timer"], ready["loops"], ready["facts"]
        self.first_call = self.first_call or (ready["first"] and FirstCall(*ready["first"]))
        self._counts.append(0)
        if self._peaks is not None:
            self._peaks += Extra(*ready["extras"]["memory"]).samples

    def _ask(self, message: object) -> Any:
        assert self._child
        try:
            self._child.send(message)
            answer = self._child.receive()
        except Died as how:
            self.close(abruptly=True)
            raise Failure(f"its process {how}") from None
        except KeyboardInterrupt:  # the answer that is under way would pass for the next one's
            self.close(abruptly=True)
            raise
        if "error" in answer:
            self._child.end(_EXIT_SECONDS)
            self._child = None
            raise pickle.loads(b64decode(answer["error"]))
        return answer


def serve() -> None:
    """The other process' side."""
    channel = Channel()
    pickled, warmup = channel.receive()
    try:
        try:
            opener, check = pickle.loads(b64decode(pickled))
        except (ImportError, AttributeError) as error:
            raise InputError(f"a fresh process cannot import it ({error}): {_REMEDY}") from None
        with opener() as work:
            work.warm_up(warmup)
            size_batches([[work]])
            order = channel.ask(
                first=work.first_call,
                timer=work.timer,
                loops=work.loops,
                facts=work.method(),
                extras=work.extras(),
            )
            (outputs := Outputs([work], check=check)).watch()
            while order == "sample":
                known, sample = len(work.verdicts), work.sample()
                # The times cannot rest on a witness of this process, so it has to be true.
                verdicts = work.verdicts[known:] if all(outputs.witnesses) else [REJECTED]
                order = channel.ask(sample=sample, verdicts=verdicts)
        channel.send({})
    except Exception as error:
        try:
            pickle.loads(raised := pickle.dumps(error))
        except Exception:
            raised = pickle.dumps(Failure(f"it ended with {type(error).__name__}"))
        channel.send({"error": b64encode(raised).decode()})
