"""Windows. It has no signals and no process groups, and counts CPU time in long ticks."""

# ruff: noqa: E402
import errno
import os
import queue
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from ctypes import c_void_p
from pathlib import Path
from typing import Any

import psutil

assert sys.platform == "win32"  # elsewhere, mypy reads no further

import _winapi

from evidence.system.hosts import job_objects, windows_commands
from evidence.system.hosts.interface import PIPE_BYTES, Host, Reader
from evidence.system.hosts.job_objects import KERNEL, Job

_THIS_THREAD = c_void_p(-2)
_LOCAL_ONLY = 0x8  # PIPE_REJECT_REMOTE_CLIENTS
_BUSY_SECONDS = 10


class Windows(Host):
    can_pin = True
    tick = 1 / 64
    has_cpu_clock = False
    shell_syntax = windows_commands.SHELL_SYNTAX

    def __init__(self) -> None:
        self._thread = threading.local()

    def usable_cores(self) -> list[int]:
        own = getattr(self._thread, "cores", None)
        return [*(own or psutil.Process().cpu_affinity() or super().usable_cores())]

    def pin(self, cores: Sequence[int], pid: int = 0) -> None:
        """A new thread follows its process, so the main thread pins all of ours."""
        if pid or threading.current_thread() is threading.main_thread():
            try:
                psutil.Process(pid or None).cpu_affinity([*cores])
            except psutil.Error as error:
                raise OSError(str(error)) from None
        else:
            job_objects.checked(
                KERNEL.SetThreadAffinityMask(_THIS_THREAD, job_objects.mask_of(cores))
            )
            self._thread.cores = sorted(set(cores))

    def ended_children_cpu(self) -> float:
        """What our job has used, less those in it that are still among our descendants."""
        job, we, living = job_objects.ours(), psutil.Process(), 0.0
        members = set(job.members())
        for process in (we, *we.children(recursive=True)):
            with suppress(psutil.Error):
                if process.pid in members:
                    living += sum(process.cpu_times()[:2])
        return sum(job.usage()[:2]) - living

    def counts_children(self) -> bool:
        return job_objects.ours().usage().peak > 0

    def as_posix(self, command: str) -> str:
        return windows_commands.as_posix(command)

    def quoted(self, word: str) -> str:
        return windows_commands.quoted(word)

    def in_shell(self, command: str) -> list[str]:
        return windows_commands.in_shell(command)

    def find(self, program: str, folder: Path, path: str | None = None) -> str | None:
        return windows_commands.find(program, folder, path)

    def start(
        self, command: Sequence[str | Path], options: dict[str, Any], ending: ExitStack
    ) -> "subprocess.Popen[bytes]":
        first, *words = map(os.fspath, command)
        if not (program := self.find(first, Path(options.get("cwd") or ""))):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), first)
        is_apart = options.pop("start_new_session")
        if is_apart:  # out of reach of Ctrl-C
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        job, line = Job(), windows_commands.line_of([program, *words])
        try:
            process = job.start(line, getattr(self._thread, "cores", None), **options)
        except BaseException:
            job.end()
            raise
        ending.callback(lambda: job.end() if is_apart or process.poll() is None else job.release())
        return process

    def reader(self, pipe: int) -> Reader:
        """Windows cannot wait for a pipe with a time limit, so a thread does the waiting."""
        chunks, own = queue.SimpleQueue[bytes](), os.dup(pipe)

        def listen() -> None:
            with suppress(OSError), open(own, "rb", buffering=0) as stream:
                while chunk := stream.read(PIPE_BYTES):
                    chunks.put(chunk)
            chunks.put(b"")

        def read(seconds: float) -> bytes | None:
            with suppress(queue.Empty):
                return chunks.get(timeout=seconds)
            return None

        threading.Thread(target=listen, daemon=True).start()
        return read

    @contextmanager
    def gathering(self, file: Path, heard: bytearray) -> Iterator[str]:
        name = rf"\\.\pipe\evidence-{secrets.token_hex(8)}-{file.name}"

        def opened() -> int:
            inbound, many = _winapi.PIPE_ACCESS_INBOUND, _winapi.PIPE_UNLIMITED_INSTANCES
            return _winapi.CreateNamedPipe(name, inbound, _LOCAL_ONLY, many, 0, PIPE_BYTES, 0, 0)

        def listen(pipe: int) -> None:
            while not heard.endswith(b"\0"):
                with suppress(OSError):  # a writer has come already
                    _winapi.ConnectNamedPipe(pipe)
                following = opened()  # each writer needs one of its own
                with suppress(OSError):  # it has closed its end
                    while True:
                        heard.extend(_winapi.ReadFile(pipe, PIPE_BYTES)[0])
                _winapi.CloseHandle(pipe)
                pipe = following
            _winapi.CloseHandle(pipe)
            heard.pop()

        (listener := threading.Thread(target=listen, args=[opened()], daemon=True)).start()
        try:
            yield name
        finally:
            _winapi.WaitNamedPipe(name, _BUSY_SECONDS * 1000)
            with open(name, "wb") as last:
                last.write(b"\0")
            listener.join()

    def replace(self, file: Path, target: Path) -> None:
        """It is refused for as long as anyone has the target open, as a reader or scanner may."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while time.monotonic() < deadline and os.access(target, os.W_OK) and target.is_file():
            with suppress(PermissionError):
                return super().replace(file, target)
            time.sleep(0.005)
        return super().replace(file, target)
