"""A process that works beside evidence: starting it, exchanging messages with it, and ending it.

No child outlives evidence, however evidence ends. A message is a line of JSON, and the child's
end of the channel is `measurement.worker.channel`.
"""

import json
import math
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

from evidence.system.hosts import HOST

_MESSAGE = b'{"evidence": '  # other lines are what the child printed before it took the channel
_LOOK_SECONDS, _LAST_SECONDS = 0.2, 0.05


class Silent(Exception):
    """The child gave no answer in time, and has been ended."""


class Died(Exception):
    """The words say how, as in "exited with code 7"."""


class Child:
    """`options` are those of Popen. By default it has a session of its own, and no input."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        usual: dict[str, Any] = {"stdin": subprocess.DEVNULL, "start_new_session": True}
        with ExitStack() as stack:
            self._process = HOST.start(command, usual | options, stack)
            self._ending = stack.pop_all()
        self.pid = self._process.pid

    @property
    def has_died(self) -> bool:
        return self._process.poll() is not None

    def end(self, patience: float = 0) -> int | None:
        """End it and all that it started. Its exit code, if it ends by itself within `patience`."""
        try:
            with self._ending, suppress(subprocess.TimeoutExpired):
                return self._process.wait(patience)
            return None
        finally:
            with suppress(OSError), self._process:  # leaving it closes the pipes, and waits
                pass


class Peer(Child):
    """A child whose standard input and output are a channel of messages."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self._unread, self._latest = bytearray(), time.monotonic()
        assert self._process.stdout
        self._next = HOST.reader(self._process.stdout.fileno())

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # `receive` finds out how it ended
            self._process.stdin.write(f"{json.dumps(message)}\n".encode())
            self._process.stdin.flush()
        self._latest = time.monotonic()

    def receive(self, within: float = math.inf, by: float = math.inf) -> Any:
        """The seconds count from the latest message in either direction, or from the start.

        `by` is a further deadline, on the clock `time.monotonic`.
        """
        while True:
            while (end := self._unread.find(b"\n")) < 0:
                self._unread += self._read(min(self._latest + within, by))
            line, self._unread = self._unread[:end], self._unread[end + 1 :]
            if line.startswith(_MESSAGE):
                self._latest = time.monotonic()
                return json.loads(line)["evidence"]

    def _read(self, deadline: float) -> bytes:
        assert self._process.stdout and not self._process.stdout.closed
        while (data := self._next(_LOOK_SECONDS)) is None:
            if self.has_died:  # a child of its own holds the pipe
                data = self._next(_LAST_SECONDS)
                break
            if time.monotonic() > deadline:
                self.end()
                raise Silent
        if data:
            return data
        if (code := self.end(patience=1)) is None:
            raise Died("closed its channel")
        raise Died(f"was killed by signal {-code}" if code < 0 else f"exited with code {code}")


def kill(pid: int) -> None:
    """That one process, at once. Any thread may call this."""
    with suppress(psutil.Error):
        psutil.Process(pid).kill()
