"""The main process' end of a `launcher`: it sends commands, and gets back how they ended."""

import marshal
import math
import os
import selectors
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from evidence.measurement.workload import Failure, Sample, Usage
from evidence.system import sensors
from evidence.system.children import Child, Silent
from evidence.system.hosts import HOST
from evidence.system.hosts.interface import is_readable
from evidence_verify.format.errors import InputError

_PIPE_BYTES = 1 << 20  # the most that a pipe holds
_FOREVER_SECONDS = 1e6  # the system cannot wait much longer
_EXIT_SECONDS = 10  # for an idle launcher, once its pipe is closed


class Launch(NamedTuple):
    program: str  # an absolute path, so that the search of PATH is not part of the time
    words: list[str]
    folder: str
    environment: dict[str, str]  # on top of ours
    input: str | None
    show_output: bool
    kept: tuple[str, str] | None = None  # files for its standard output and error


class Exit(NamedTuple):
    code: int  # negative: killed by that signal
    seconds: float
    user: float
    system: float
    orphans: float  # CPU seconds of the descendants that it did not wait for
    peak: int
    launcher_peak: int
    ran: float  # the CPU seconds of its first thread
    own: float | None  # `seconds` less its waits for a core, where the system tells
    alone: bool  # proved to have had no second thread and no child
    slept: bool
    ignores_children: bool
    left_running: bool
    faults: int = 0
    switches: int | None = None  # Windows does not count them

    @property
    def cpu(self) -> float:
        return self.user + self.system + self.orphans

    def sample(self) -> Sample:
        """A system that gives no peak, as Wine and some sandboxes do, has counted nothing."""
        figures = self.user, self.system, self.faults, self.switches, self.peak
        usage = Usage(*figures, is_hidden=self.peak <= self.launcher_peak) if self.peak else None
        return Sample(
            self.seconds, self.own, self.cpu, self.alone, self.slept, self.ran, usage=usage
        )


class Launcher:
    def __init__(self, role: Literal["timed", "hooks"]) -> None:
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        self._captured, their_capture = os.pipe()
        theirs = (their_in, their_out, their_capture)
        script = Path(__file__).with_name("launcher.py")
        command = [sys.executable, "-I", "-S", str(script), role, *map(str, theirs)]
        # In our session, so that a hook can ask for a password on the terminal.
        self._child = Child(command, pass_fds=theirs, start_new_session=False)
        for descriptor in theirs:
            os.close(descriptor)
        self._requests, self._replies = os.fdopen(our_out, "wb", 0), os.fdopen(our_in, "rb")
        self._requests.write(marshal.dumps(dict(os.environ)))
        self.pid, self.busy = self._child.pid, False
        self.reaped = 0.0  # CPU seconds of all that it has run

    def run(
        self,
        jobs: Sequence[Launch],
        cores: Sequence[int] | None = None,
        capture: Callable[[bytes], object] | None = None,
        timeout: float = math.inf,
    ) -> list[Exit]:
        """Start the jobs at once, on `cores` or else on ours. `capture` gets what they print.

        After the `timeout` it raises Silent, and stays busy until it is closed.
        """
        self.busy = True
        try:
            if sensors.CAN_PIN:
                HOST.pin(cores or sensors.usable_cores(), self.pid)
            request = [job._asdict() | {"capture": capture is not None} for job in jobs]
            self._requests.write(marshal.dumps(request))
            if capture:
                self._drain(capture)
            elif timeout < _FOREVER_SECONDS and not is_readable(self._replies.fileno(), timeout):
                raise Silent
            reply = marshal.load(self._replies)
        except (EOFError, BrokenPipeError, ProcessLookupError):
            name = Path(jobs[0].program).name
            raise Failure(f"the process that started {name!r} was killed") from None
        self.busy = False
        if isinstance(reply, str):
            raise InputError(f"cannot run {jobs[0].words[0]!r}: {reply}")
        ended = [Exit(**fields) for fields in reply]
        self.reaped += sum(run.cpu for run in ended)
        return ended

    def abandon(self) -> None:
        with suppress(OSError):
            os.kill(self.pid, signal.SIGTERM)

    def close(self) -> None:
        if self.busy:  # interrupted: leave nothing running
            self._child.end()
        self._requests.close()
        self._replies.close()
        os.close(self._captured)
        self._child.end(_EXIT_SECONDS)

    def _drain(self, capture: Callable[[bytes], object]) -> None:
        """Until the reply is there, and what was printed before it has been read."""
        with selectors.DefaultSelector() as waiting:
            for source in (self._captured, self._replies.fileno()):
                waiting.register(source, selectors.EVENT_READ)
            while {key.fd for key, _ in waiting.select()} == {self._captured}:
                capture(os.read(self._captured, _PIPE_BYTES))
            if any(key.fd == self._captured for key, _ in waiting.select(0)):
                capture(os.read(self._captured, _PIPE_BYTES))
