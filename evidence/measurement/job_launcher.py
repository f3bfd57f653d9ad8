"""Starts and times commands on Windows, where it takes the place of `launcher_client.Launcher`.

Each run has a Job Object, which counts only what is in it, so no process need stand in between.
"""

# ruff: noqa: E402
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Literal

assert sys.platform == "win32"  # elsewhere, mypy reads no further

import _winapi
import msvcrt

from evidence.measurement.launcher_client import Exit, Launch
from evidence.system import sensors
from evidence.system.children import Silent
from evidence.system.hosts.interface import PIPE_BYTES
from evidence.system.hosts.job_objects import Job, handle_of
from evidence.system.hosts.windows_commands import line_of
from evidence_verify.format.errors import InputError

_LONGEST_SECONDS, _MOST_HANDLES = 1e6, 60  # of one wait
Capture = Callable[[bytes], object]


class JobLauncher:
    """In the role `hooks`, what a command leaves running is left alone."""

    busy = False  # a run leaves nothing behind, however it ends
    reaped = 0.0  # our own job has counted that

    def __init__(self, role: Literal["timed", "hooks"]) -> None:
        self._is_timed, self._environment, self.pid = role == "timed", {**os.environ}, os.getpid()
        self._running: list[_Run] = []

    def run(
        self,
        jobs: Sequence[Launch],
        cores: Sequence[int] | None = None,
        capture: Capture | None = None,
        timeout: float = math.inf,
    ) -> list[Exit]:
        deadline, cores = time.perf_counter() + timeout, cores or sensors.usable_cores()
        with ExitStack() as stack:
            stack.callback(self._running.clear)
            for job in jobs:
                try:
                    self._running.append(run := self._start(job, cores, capture, stack))
                except OSError as error:
                    raise InputError(f"cannot run {job.words[0]!r}: {error.strerror}") from None
                stack.callback(run.end, may_leave=not self._is_timed)
            while waiting := [run for run in self._running if run.seconds is None]:
                _wait_for_one(waiting[:_MOST_HANDLES], deadline)
            return [run.exit(is_timed=self._is_timed) for run in self._running]

    def abandon(self) -> None:
        for run in [*self._running]:
            run.job.kill()

    def close(self) -> None:
        """Nothing is open between runs."""

    def _start(
        self, job: Launch, cores: Sequence[int], capture: Capture | None, stack: ExitStack
    ) -> "_Run":
        shown = None if job.show_output else subprocess.DEVNULL
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": shown, "stderr": shown}
        if job.input:
            options["stdin"] = stack.enter_context(open(job.input, "rb"))  # noqa: SIM115
        if capture:
            options["stdout"] = _pipe_to(capture, stack)
        for stream, file in zip(("stdout", "stderr"), job.kept or (), strict=False):
            options[stream] = stack.enter_context(open(file, "wb"))  # noqa: SIM115
        if self._is_timed:  # out of reach of Ctrl-C, which would make it a run that failed
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        given = {name.upper(): value for name, value in job.environment.items()}
        options |= {"cwd": job.folder, "env": self._environment | given}
        return _Run(line_of([job.program, *job.words[1:]]), cores, options)


class _Run:
    seconds: float | None = None

    def __init__(self, line: str, cores: Sequence[int], options: dict[str, Any]) -> None:
        self.job = Job()
        try:
            self.began = time.perf_counter()
            self.process = self.job.start(line, cores, **options)
        except BaseException:
            self.job.end()
            raise

    def exit(self, *, is_timed: bool) -> Exit:
        assert self.seconds is not None
        usage = self.job.usage()
        return Exit(
            code=self.process.wait(),
            seconds=self.seconds,
            user=usage.user,
            system=usage.system,
            orphans=0.0,
            peak=usage.peak,
            faults=usage.faults,
            launcher_peak=0,
            ran=0.0,
            own=None,
            alone=False,
            slept=True,
            ignores_children=False,
            left_running=is_timed and self.job.is_at_work(),
        )

    def end(self, *, may_leave: bool) -> None:
        if may_leave and self.seconds is not None:
            self.job.release()
        else:
            self.job.end()
        self.process.wait()


def _wait_for_one(runs: Sequence[_Run], deadline: float) -> None:
    """Unlike Popen's own wait, this one ends at Ctrl-C."""
    if (left := min(deadline - time.perf_counter(), _LONGEST_SECONDS)) <= 0:
        raise Silent
    handles = [handle_of(run.process) for run in runs]
    index = _winapi.WaitForMultipleObjects(handles, False, math.ceil(left * 1000))
    now = time.perf_counter()
    if index != _winapi.WAIT_TIMEOUT:
        runs[index].seconds = now - runs[index].began


def _pipe_to(capture: Capture, stack: ExitStack) -> int:
    """Once `stack` is closed, `capture` has had all that was written to it."""
    ours, theirs = (msvcrt.open_osfhandle(end, 0) for end in _winapi.CreatePipe(None, PIPE_BYTES))

    def drain() -> None:
        with open(ours, "rb", buffering=0) as stream:
            while chunk := stream.read(PIPE_BYTES):
                capture(chunk)

    (reader := threading.Thread(target=drain, daemon=True)).start()
    stack.callback(reader.join)
    stack.callback(os.close, theirs)
    return theirs
