"""The processes that run the reference and the candidate. Neither is given a seed or a clock.

This runs as `python -m evidence.referee.worker CHANNEL LIBRARY...`. That process, the nursery,
imports the problem's libraries once, and forks a worker for each request.
"""

import ctypes
import gc
import importlib
import mmap
import os
import random
import signal
import socket
import struct
import sys
import traceback
from contextlib import suppress
from time import thread_time
from typing import Any, NamedTuple

import numpy as np

from evidence.referee import layouts, wire

COUNT = struct.Struct("Q")  # of calls; 0 asks whether the last one has changed its arguments
_SET_DEATH_SIGNAL, _GET_DUMPABLE, _SET_DUMPABLE, _DROP_BOUND, _SET_SUBREAPER = 1, 3, 4, 24, 36
_TRIM_FROM, _MAP_FROM = -1, -3
_CAP_SYS_PTRACE, _CAPABILITIES_3 = 19, 0x20080522


class Job(NamedTuple):
    source: layouts.Source
    is_reference: bool
    layout: layouts.Layout
    settings: dict[str, Any]
    arguments: tuple[Any, ...]  # of a model's constructor


def set_readable(is_readable: bool) -> bool:
    """Whether other processes of this user may read our memory. Returns what held before."""
    before = _prctl(_GET_DUMPABLE, 0) == 1
    _prctl(_SET_DUMPABLE, is_readable)
    return before


def _prctl(option: int, value: int) -> int:
    return int(ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def _give_up_tracing() -> None:
    """Or else root could read the seeds and the reference's answers, whatever we set."""
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_3, 0), (ctypes.c_uint32 * 6)()
    _prctl(_DROP_BOUND, _CAP_SYS_PTRACE)
    if libc.capget(header, sets) == 0:
        for number in range(3):
            sets[number] &= ~(1 << _CAP_SYS_PTRACE)
        libc.capset(header, sets)


def _keep_freed_memory() -> None:
    """As glibc does in a process that has lived for a while. In a young one, luck decides."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_MAP_FROM, 32 << 20)
        ctypes.CDLL(None).mallopt(_TRIM_FROM, 64 << 20)


def _serve(channel: int, memory_file: int) -> None:
    given = memoryview(mmap.mmap(memory_file, wire.REGION))
    function, arguments, count = None, tuple[Any, ...](), 0
    while request := os.read(channel, COUNT.size):
        writer, spent = wire.Writer(), 0.0
        try:
            if count and request == COUNT.pack(0):
                *_, before = wire.unpack(given, count)
                writer.add(wire.contents(before) != wire.contents(arguments))
            (count,) = COUNT.unpack(request)
            for number, arguments in enumerate(wire.unpack(given, count), 1):
                if function is None:
                    function = _function(Job(*arguments))
                    continue
                began = thread_time()
                output = function(*arguments)
                spent += thread_time() - began
                writer.add(output, is_last=number == count)
                del output
            answer = wire.ANSWER.pack(True, *writer.close(), spent)
        except Exception as error:
            traceback.print_exc()
            (writer := wire.Writer()).add([type(error).__name__, str(error)[:2000]])
            answer = wire.ANSWER.pack(False, *writer.close(), 0)
        os.write(channel, answer)


def _hand_over_memory(channel: int) -> None:
    """Only the referee gets to read it. A candidate must not, or it could write to it too."""
    set_readable(True)
    with open("/proc/self/mem", "rb") as file, socket.socket(fileno=os.dup(channel)) as ours:
        set_readable(False)
        socket.send_fds(ours, [b"."], [file.fileno()])


def _function(job: Job) -> layouts.Function:
    if job.is_reference:
        return layouts.reference_of(
            layouts.load(job.source, "problem", job.settings), job.arguments
        )
    set_readable(True)
    # A KernelBench candidate has its own copy of the problem's sizes.
    settings = job.settings if job.layout == "KernelBench" else {}
    candidate = layouts.load(job.source, "candidate", settings)
    return layouts.solver_of(candidate, job.layout, job.arguments)


def main() -> None:
    requests = socket.socket(fileno=int(sys.argv[1]))
    _prctl(_SET_SUBREAPER, 1)  # what a worker's children leave behind stays in sight
    _give_up_tracing()
    set_readable(False)
    _keep_freed_memory()
    for library in sys.argv[2:]:
        with suppress(Exception):
            importlib.import_module(library)
    # What a first call would load or set up, once for all workers.
    wire.Writer().add(wire.copy_of(wire.pack((np.zeros(1), 0.0))))
    gc.freeze()  # or a collection in a worker would copy every page that it shares
    # A worker that is woken must not push the referee off its core.
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    while files := socket.recv_fds(requests, 1, 2)[1]:
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not (pid := os.fork()):
            code = 1
            try:
                requests.close()
                os.setsid()
                _prctl(_SET_DEATH_SIGNAL, signal.SIGKILL)
                # Each worker has its own luck of where its data lies.
                _padding = [bytes(random.randrange(1 << size)) for size in range(4, 17)]
                _hand_over_memory(files[0])
                _serve(*files)
            except SystemExit as stop:
                code = stop.code if isinstance(stop.code, int) else 1
            finally:
                os._exit(code)
        for file in files:
            os.close(file)
        requests.send(COUNT.pack(pid))


if __name__ == "__main__":
    main()
