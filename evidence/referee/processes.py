"""A worker as the referee sees it: stopped but for its turns, and timed by the kernel's counts."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import psutil

from evidence.measurement.worker.thread_time import ThreadTime, descendants, process_cpu
from evidence.measurement.workload import Sample
from evidence.referee import wire
from evidence.referee.worker import COUNT
from evidence.system.children import Child
from evidence.text.display import duration
from evidence_verify.format.errors import InputError

_HELP_SECONDS, _HELP_SHARE = 20e-6, 0.005  # of CPU time, that other threads may use and be idle
_STOPPING_SECONDS = 1
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}


class NoOutputError(Exception):
    """`how` is a predicate that is fit for the ledger. `words` are the code's own, and are not."""

    def __init__(self, how: str, words: str = "") -> None:
        super().__init__(how)
        self.how, self.words = how, words


class Turn(NamedTuple):
    """The `sample` is of all its calls together."""

    sample: Sample
    outputs: list[Any]
    unfit: str  # why what it gave is no output, if it is none
    size: int  # of the outputs, in bytes
    inner: float  # the CPU time of the calls alone, if the worker can be believed
    changed_arguments: bool  # that are arrays
    saw_new_process: bool  # anywhere on the machine

    @property
    def toll(self) -> float:
        """The time for waking the worker and handing data over, by its own word."""
        return max(self.sample.ran - self.inner, 0)


class Nursery:
    """It forks the workers, and adopts the processes that they orphan."""

    def __init__(self, libraries: Iterable[str], *, show_output: bool = False) -> None:
        self._requests, theirs = socket.socketpair()
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        command = [sys.executable, "-P", "-m", "evidence.referee.worker", str(theirs.fileno())]
        output = 2 if show_output else subprocess.DEVNULL
        with theirs:
            self._child = Child(
                [*command, *libraries],
                pass_fds=[theirs.fileno()],
                env=os.environ | _NO_GPU | {"PYTHONPATH": paths},
                stdout=output,
                stderr=output,
            )
        self.workers: list[Worker] = []
        self.clock = ThreadTime()  # the referee's own

    def fork(self, files: Sequence[int]) -> int:
        with suppress(OSError):
            os.kill(self._child.pid, signal.SIGCONT)  # a worker may have stopped its parent
            socket.send_fds(self._requests, [b"."], files)
            if answer := self._requests.recv(COUNT.size):
                return int(*COUNT.unpack(answer))
        raise NoOutputError("ended the process that starts the workers")

    def orphans(self) -> set[int]:
        """That no worker has been charged with yet."""
        listed = _text(f"/proc/{self._child.pid}/task/{self._child.pid}/children")
        new = set(map(int, listed.split())).difference(*(one.family for one in self.workers))
        return {pid for pid in new if _stat(pid)[:1] not in ([], [b"Z"])}

    def close(self) -> None:
        for worker in [*self.workers]:
            worker.end()
        self._requests.close()
        self._child.end()


class Worker:
    def __init__(self, nursery: Nursery) -> None:
        self._nursery, self._files = nursery, ExitStack()
        self._channel, theirs = socket.socketpair()
        self._files.enter_context(self._channel)
        self._memory = os.memfd_create("arguments")
        self._files.callback(os.close, self._memory)
        os.ftruncate(self._memory, wire.REGION)
        with theirs, ExitStack() as on_failure:
            on_failure.push(self._files)
            self.pid = nursery.fork([theirs.fileno(), self._memory])
            theirs.close()
            if not (files := socket.recv_fds(self._channel, 1, 1)[1]):
                raise InputError("the referee needs /proc/self/mem, which this system lacks")
            on_failure.pop_all()
        self._outputs, self._fetched = files[0], 0
        self._files.callback(os.close, self._outputs)
        self.family = {self.pid}  # with all that it has started
        nursery.workers.append(self)
        self._counts = os.open(f"/proc/{self.pid}/schedstat", os.O_RDONLY)
        self._files.callback(os.close, self._counts)
        self._answers = select.poll()
        self._answers.register(self._channel, select.POLLIN)
        self._cpu, self._reaped = dict[int, float](), b"0"
        self._searched = b""

    def turn(self, packed: bytes, count: int, patience: float) -> Turn:
        """It is given these arguments while it is stopped, and wakes after the clock has begun."""
        written = 0
        while written < len(packed):
            written += os.pwrite(self._memory, memoryview(packed)[written:], written)
        with suppress(OSError):  # the wait finds out how it ended
            self._channel.send(COUNT.pack(count))
        newest, (ran, waited), ours = _newest_process(), self._schedule(), self._nursery.clock
        stolen = self._cpu_since()  # by a timer that woke it, or a process that was out of reach
        our_wait, our_cpu, began = ours.waited(), time.thread_time(), time.perf_counter()
        self._signal(signal.SIGCONT)
        is_in_time = self._answers.poll(min(patience, 2e6) * 1000)
        waited = self._schedule()[1] - waited
        self._signal(signal.SIGSTOP)
        wall = time.perf_counter() - began
        waited += (ours.waited() - our_wait) / 1e9 + time.thread_time() - our_cpu
        if not is_in_time:
            raise NoOutputError(f"gave no answer in {duration(patience)}")
        if self._stop_strays():
            wall = time.perf_counter() - began
        cpu, ran = self._cpu_since() + stolen, self._schedule()[0] - ran
        outputs, unfit, inner = self._answer()
        late = self._cpu_since()  # it may have woken itself to finish what was being read
        wall, cpu = wall + stolen + late, cpu + late
        reaped, self._reaped = self._reaped, b"".join(_stat(self.pid)[8:9])
        if reaped != self._reaped:  # a child has come and gone, whose work is on no other clock
            sample = unseen(Sample(wall, cpu=cpu))
        else:
            is_alone = cpu - ran <= _HELP_SECONDS + _HELP_SHARE * ran
            own = max(wall - waited, ran) if ran else None  # some kernels show only zeros
            sample = Sample(wall, own, cpu, is_alone and bool(ran), ran=ran)
        has_changed = _read(self._memory, 0, len(packed)) != packed
        is_new = self._searched != newest
        return Turn(sample, outputs, unfit, self._fetched, inner, has_changed, is_new)

    def move_to(self, cores: Sequence[int]) -> None:
        for _, thread in self._threads():
            with suppress(OSError):
                os.sched_setaffinity(thread, cores)

    def peak_memory(self) -> int:
        """In bytes, with that of the interpreter."""
        lines = (line for pid in self.family for line in _text(f"/proc/{pid}/status").splitlines())
        return sum(1024 * int(line.split()[1]) for line in lines if line.startswith(b"VmHWM:"))

    def end(self) -> None:
        self._signal(signal.SIGSTOP)
        self._stop_strays()
        self._signal(signal.SIGKILL)
        self._nursery.workers.remove(self)
        self._files.close()

    def _answer(self) -> tuple[list[Any], str, float]:
        message = b""
        with suppress(OSError):
            message = self._channel.recv(4096)
        if not message:
            raise NoOutputError(self._ending())
        try:
            has_succeeded, address, size, inner = wire.ANSWER.unpack(message)
            self._fetched = 0
            outputs = wire.read(self._fetch, address, size)
            kind, words = ("", "") if has_succeeded else map(str, outputs[0])
        except Exception:
            return [], "it sent something that is not an output", 0
        if kind == wire.NotPlainError.__name__:
            return [], f"it returned {_name(words)}, which is not plain data", 0
        if not has_succeeded:
            raise NoOutputError(f"raised {_name(kind)}", words)
        return outputs, "", inner if inner > 0 else 0  # nor NaN

    def _ending(self) -> str:
        self._signal(signal.SIGCONT)
        deadline = time.monotonic() + _STOPPING_SECONDS
        while (fields := _stat(self.pid))[:1] != [b"Z"]:
            if not fields or time.monotonic() > deadline:
                return "closed its channel"
            time.sleep(0.001)
        code = os.waitstatus_to_exitcode(int(fields[-1]))
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    def _fetch(self, address: int, size: int) -> bytearray:
        self._fetched += size
        if self._fetched > 1 << 28 and size > psutil.virtual_memory().available / 2:
            raise MemoryError
        return _read(self._outputs, address, size)

    def _signal(self, number: int) -> None:
        for pid in self.family:
            with suppress(OSError):
                os.kill(pid, number)

    def _stop_strays(self) -> bool:
        """Whether it had processes that we did not know. It returns once all have stopped."""
        had_strays, deadline = False, time.monotonic() + _STOPPING_SECONDS
        while True:
            states = (_stat(f"{pid}/task/{thread}")[:1] for pid, thread in self._threads())
            is_still = [b"R"] not in states
            new = self._search() if is_still else set()
            if new:
                had_strays, self.family = True, self.family | new
            elif is_still or time.monotonic() > deadline:
                # The id of a process that has gone may become another's.
                self.family = {pid for pid in self.family if pid == self.pid or _stat(pid)}
                return had_strays
            self._signal(signal.SIGSTOP)
            time.sleep(20e-6)

    def _search(self) -> set[int]:
        """For new processes, unless the machine has started none since a search found none."""
        newest = _newest_process()
        if newest == self._searched and newest.strip(b"0\n"):
            return set()
        # A process that is orphaned meanwhile moves from the first list to the second.
        found = set[int]().union(*map(descendants, self.family))
        new = (found | self._nursery.orphans()) - self.family
        if not new:  # those that were still running may have started more
            self._searched = newest
        return new

    def _threads(self) -> Iterable[tuple[int, int]]:
        for pid in self.family:
            with suppress(OSError):
                yield from ((pid, int(thread)) for thread in os.listdir(f"/proc/{pid}/task"))

    def _schedule(self) -> tuple[float, float]:
        """The seconds that its main thread has run, and has waited for a core."""
        try:
            ran, waited, _ = map(int, os.pread(self._counts, 128, 0).split())
        except OSError:
            return 0, 0
        return ran / 1e9, waited / 1e9

    def _cpu_since(self) -> float:
        """Of all its processes, since this was last asked."""
        before, self._cpu = self._cpu, {pid: process_cpu(pid) for pid in self.family}
        return sum(max(seconds - before.get(pid, 0), 0) for pid, seconds in self._cpu.items())


def unseen(sample: Sample) -> Sample:
    """For work partly out of sight, where a wait cannot be told from a helper's work."""
    wall = sample.wall
    return Sample(wall, wall, max(sample.on("cpu"), wall), ran=wall)


def _read(file: int, at: int, size: int) -> bytearray:
    """Shorter if the file ends."""
    data, done = bytearray(size), 0
    while done < size and (more := os.preadv(file, [memoryview(data)[done:]], at + done)):
        done += more
    return data if done == size else data[:done]


def _text(path: str) -> bytes:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.readall()
    return b""


def _stat(process: int | str) -> list[bytes]:
    """The fields from its state on. There are none if it has gone."""
    return _text(f"/proc/{process}/stat").rpartition(b")")[2].split()


def _newest_process() -> bytes:
    return _text("/proc/loadavg").rpartition(b" ")[2]


def _name(given: str) -> str:
    """The candidate chooses the names of its types, and must not write our answer with them."""
    return given if given.isidentifier() and len(given) <= 60 else "an object"
