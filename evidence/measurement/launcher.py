"""Starts and times commands, as a small process of its own: `python -I -S launcher.py ROLE FD...`.

Linux counts the memory of the process that starts a command in that command's peak. Started from
the main process, every command would seem to need what numpy and the ledger do. So this imports as
little as it can. `launcher_client` is the other end of its pipes.

In the role `timed`, each command gets a process group, which ends with it. In the role `hooks`,
what a command leaves running is left alone.
"""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum
import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from resource import struct_rusage
    from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_ROUNDING_SECONDS = 3e-6  # wait4 gives two times, each cut to a microsecond
_SIGIGNORE = 30  # the field of /proc/PID/stat, counted from the one after the name
_PATIENCE_SECONDS = 1
_ANEW = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


def _adopt_orphans() -> None:
    """Become the parent of what commands leave behind. The exec sheds the memory of ctypes."""
    try:
        import ctypes

        adopts = ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    except (ImportError, OSError, AttributeError):
        return
    if adopts:
        os.execv(sys.executable, [sys.executable, "-I", "-S", __file__, "adopting", *sys.argv[2:]])


def _read(file: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as stream:
            return stream.read(4096)
    except OSError:
        return b""


def _own_peak() -> int:
    found = _read("/proc/self/status").partition(b"VmHWM:")[2].split()
    return int(found[0]) * 1024 if found else 0


def _scheduled(pid: int | str) -> tuple[float, float]:
    """Seconds that a process' first thread has run, and has waited for a core. 0 if untold."""
    fields = _read(f"/proc/{pid}/schedstat").split() or [b"0", b"0"]
    return int(fields[0]) / 1e9, int(fields[1]) / 1e9


def _ignores_children(pid: int) -> bool:
    """The CPU time of such a process' children is counted nowhere."""
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    return len(fields) > _SIGIGNORE and bool(int(fields[_SIGIGNORE]) >> (_signal.SIGCHLD - 1) & 1)


def _cpu(usage: "struct_rusage") -> float:
    return usage.ru_utime + usage.ru_stime


def _end_group(leader: int) -> bool:
    """Whether anything of the group was there to end."""
    try:
        os.killpg(leader, _signal.SIGKILL)
    except OSError:
        return False
    return True


class _Launcher:
    def __init__(self, role: str, environment: dict[str, str], capture: int) -> None:
        self._timed, self._environment, self._capture = role != "hooks", environment, capture
        self._observes = role == "adopting" and _read("/proc/self/schedstat") != b""
        self._null = os.open(os.devnull, os.O_RDWR)
        self._running: dict[int, float] = {}  # when each began
        self._orphans_cpu, self._has_orphans = 0.0, False

    def run(self, jobs: "list[dict[str, Any]]") -> "list[dict[str, Any]]":
        """Start them all, and wait for them all. Returns the fields of an `Exit` for each."""
        self._orphans_cpu, had_orphans = 0.0, self._has_orphans
        pids = [self._start(job) for job in jobs]
        ended: dict[int, dict[str, Any]] = {}
        while self._running:
            ended.update(self._wait())
        self._reap()
        left = {pid: self._timed and _end_group(pid) for pid in pids}
        escaped = self._has_orphans and not had_orphans and not any(left.values())
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for pid in filter(left.get, pids):  # its dying must not disturb the next run
            while self._has_orphans and _end_group(pid) and time.monotonic() < deadline:
                time.sleep(0.001)
                self._reap()
        for pid, run in ended.items():
            run["left_running"] = left[pid] or escaped
            run["orphans"] = self._orphans_cpu / len(pids)
            run["alone"] &= not (run["left_running"] or self._has_orphans or self._orphans_cpu)
            run["launcher_peak"] = _own_peak()
        return [ended[pid] for pid in pids]

    def stop(self) -> None:
        for pid in self._running if self._timed else ():
            _end_group(pid)
        self._running.clear()

    def _start(self, job: "dict[str, Any]") -> int:
        os.chdir(job["folder"])
        given = os.open(job["input"], os.O_RDONLY) if job["input"] else os.dup(self._null)
        streams = {0: given} if job["show_output"] else {0: given, 1: self._null, 2: self._null}
        if job["capture"]:
            streams[1] = self._capture
        kept = [os.open(file, _ANEW, 0o600) for file in job["kept"] or ()]
        streams |= dict(enumerate(kept, 1))
        actions = [(os.POSIX_SPAWN_DUP2, source, fd) for fd, source in streams.items()]
        environment = self._environment | job["environment"] | {"PWD": job["folder"]}
        group: dict[str, Any] = {"setpgroup": 0} if self._timed else {}
        try:
            start = time.perf_counter()
            pid = os.posix_spawn(
                job["program"],
                job["words"],
                environment,
                file_actions=actions,
                setsigdef=(_signal.SIGPIPE, _signal.SIGXFSZ),  # which Python ignores
                **group,
            )
            self._running[pid] = start
        finally:
            for descriptor in (given, *kept):
                os.close(descriptor)
        return pid

    def _wait(self) -> "dict[int, dict[str, Any]]":
        """Wait for one process. Returns nothing if it was an orphan, or has only been stopped."""
        ran = queued = 0.0
        ignores = False
        if self._observes:
            before = _scheduled("self")[1]
            found = os.waitid(os.P_ALL, 0, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
            now = time.perf_counter()
            assert found
            # We too may have had to wait for a core, between its end and our look at the clock.
            late = _scheduled("self")[1] - before
            ignores = _ignores_children(found.si_pid)
            ran, queued = _scheduled(found.si_pid)
            queued += late
            pid, status, usage = os.wait4(found.si_pid, os.WUNTRACED)
        else:
            pid, status, usage = os.wait4(-1, os.WUNTRACED)
            now = time.perf_counter()
        if os.WIFSTOPPED(status):
            wants_terminal = os.WSTOPSIG(status) in (_signal.SIGTTIN, _signal.SIGTTOU)
            if self._timed and pid in self._running and wants_terminal:
                raise OSError(0, "it asks for the terminal: give it a password or file in advance")
            return {}
        if pid not in self._running:
            self._orphans_cpu += _cpu(usage)
            return {}
        seconds = now - self._running.pop(pid)
        run = {
            "code": os.waitstatus_to_exitcode(status),
            "seconds": seconds,
            "user": usage.ru_utime,
            "system": usage.ru_stime,
            "peak": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
            "faults": usage.ru_minflt + usage.ru_majflt,
            "switches": usage.ru_nvcsw + usage.ru_nivcsw,
            "ran": ran,
            "own": max(seconds - queued, ran) if ran else None,
            "alone": bool(ran) and _cpu(usage) - ran <= _ROUNDING_SECONDS and not ignores,
            "slept": usage.ru_nvcsw > 1,  # its exit is one
            "ignores_children": ignores,
        }
        return {pid: run}

    def _reap(self) -> None:
        """Collect the orphans that have ended, and see if any still runs."""
        try:
            while (found := os.wait4(-1, os.WNOHANG))[0]:
                self._orphans_cpu += _cpu(found[2])
            self._has_orphans = True
        except ChildProcessError:
            self._has_orphans = False


def main() -> None:
    role, descriptors = sys.argv[1], [int(argument) for argument in sys.argv[2:]]
    if role == "timed" and sys.platform == "linux":
        _adopt_orphans()
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    for number in (_signal.SIGTERM, _signal.SIGHUP, _signal.SIGQUIT):
        # They do not reach a command in a group of its own, so `stop` must get its turn.
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, _signal.default_int_handler)
    with open(descriptors[0], "rb") as requests, open(descriptors[1], "wb", buffering=0) as replies:
        launcher = _Launcher(role, marshal.load(requests), descriptors[2])
        while requests.peek(1):
            try:
                replies.write(marshal.dumps(launcher.run(marshal.load(requests))))
            except OSError as error:
                replies.write(marshal.dumps(error.strerror))
            finally:
                launcher.stop()


if __name__ == "__main__":
    try:  # noqa: SIM105 (contextlib is not worth its memory here)
        main()
    except (KeyboardInterrupt, BrokenPipeError):
        pass
