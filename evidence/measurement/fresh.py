"""Timing a function in several fresh processes, one after another.

A process has its own luck of memory layout and hash seed, which more samples from it cannot show.
"""

import io
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import IO, Any

from evidence.measurement.workload import Extra, Failure, Sample, Trial, Workload
from evidence_verify.format.errors import InputError

RUNS_EACH = 10
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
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

    def __init__(self, opener: Opener, processes: int, runs: int, *, memory: bool) -> None:
        try:
            _Pickler(pickled := io.BytesIO()).dump(opener)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(
                f"with processes=, another process must be able to import the function and its "
                f"hooks ({error}): {_REMEDY}"
            ) from None
        self._opener, self._processes, self._runs = pickled.getvalue(), processes, runs
        self._child: subprocess.Popen[bytes] | None = None
        self._counts: list[int] = []  # of samples, for each process so far
        self._facts: dict[str, Any] = {}
        self._peaks: list[float] | None = [] if memory else None

    def warm_up(self, times: int, like: Workload | None) -> None:
        self._warmup = times
        self._start()

    def trial(self) -> Trial:
        raise NotImplementedError("only a comparison makes trials")

    def sample(self) -> Sample:
        if sum(self._counts) * self._processes >= self._runs * len(self._counts):
            self._start()
        try:
            sample: Sample = self._ask("sample")
        except KeyboardInterrupt:  # the process has had it too, or is in the middle of an answer
            self.close(abruptly=True)
            raise
        self._counts[-1] += 1
        return sample

    def method(self) -> dict[str, Any]:
        return self._facts | {"processes": [count for count in self._counts if count]}

    def extras(self) -> dict[str, Extra]:
        return {} if self._peaks is None else {"memory": Extra("B", self._peaks)}

    def close(self, *, abruptly: bool = False) -> None:
        """The process cleans up first, unless it is ended `abruptly`."""
        if self._child:
            try:
                self._child.kill() if abruptly else self._ask("close")
            finally:
                child, self._child = self._child, None
                with suppress(OSError), child:  # leaving it closes the pipes, and waits
                    pass

    def _start(self) -> None:
        self.close()
        command = [sys.executable, "-c", _START]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._send(sys.path)
        self.timer, self.loops, self._facts, extras = self._ask((self._opener, self._warmup))
        self._counts.append(0)
        if self._peaks is not None:
            self._peaks += extras["memory"].samples

    def _send(self, message: object) -> None:
        assert self._child and self._child.stdin
        with suppress(OSError):  # reading finds out that it has ended
            _write(self._child.stdin, message)

    def _ask(self, message: object) -> Any:
        assert self._child and self._child.stdout
        self._send(message)
        try:
            answer = pickle.load(self._child.stdout)
        except EOFError:
            raise Failure(f"its process ended with exit code {self._child.wait()}") from None
        if isinstance(answer, BaseException):
            raise answer
        return answer


def _write(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve() -> None:
    """The other process' side. What the function prints goes to standard error."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        with ExitStack() as stack:
            pickled, warmup = pickle.load(sys.stdin.buffer)
            try:
                opener: Opener = pickle.loads(pickled)
            except (ImportError, AttributeError) as error:
                raise InputError(f"a fresh process cannot import it ({error}): {_REMEDY}") from None
            workload = stack.enter_context(opener())
            workload.warm_up(warmup, None)
            extras: Mapping[str, Extra] = workload.extras()
            _write(answers, (workload.timer, workload.loops, workload.method(), extras))
            while pickle.load(sys.stdin.buffer) == "sample":
                _write(answers, workload.sample())
        _write(answers, None)
    except KeyboardInterrupt:
        pass  # the caller has had it too
    except Exception as error:
        try:
            _write(answers, pickle.loads(pickle.dumps(error)))
        except Exception:
            _write(answers, Failure(f"it ended with {type(error).__name__}"))
