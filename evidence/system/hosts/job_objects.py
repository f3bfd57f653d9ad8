"""Windows' Job Objects, which count, and end, a process with all that it starts.

A process cannot leave its job, and the system ends a job's processes once we have gone.
"""

# ruff: noqa: E402
import ctypes
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from ctypes import byref, c_int64, c_size_t, c_uint32, c_uint64, c_void_p, sizeof
from functools import cache
from typing import Any, NamedTuple

import psutil

assert sys.platform == "win32"  # elsewhere, mypy reads no further

import _winapi

KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
KERNEL.CreateJobObjectW.restype = c_void_p
_NT = ctypes.WinDLL("ntdll")
_SUSPENDED = 0x4
_MAY_BREAK_AWAY, _KILL_ON_CLOSE = 0x800, 0x2000
_ACCOUNTING, _MEMBERS, _LIMITS = 1, 3, 9  # the numbers of the three structures below
_MORE_DATA, _LISTED = 234, 1024
_SECONDS = 1e-7  # its unit of time
_DYING_SECONDS = 2
_CONSOLE = "conhost.exe"  # which Windows starts beside a program that has no console yet


class _Accounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION"""

    _fields_ = (
        ("user", c_int64),
        ("kernel", c_int64),
        ("this_period", c_int64 * 2),
        ("faults", c_uint32),
        ("total", c_uint32),
        ("active", c_uint32),
        ("terminated", c_uint32),
    )


class _Members(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("ids", c_size_t * _LISTED))


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    _fields_ = (
        ("time_limits", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set_limits", c_size_t * 2),
        ("process_limit", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
        ("transfers", c_uint64 * 6),
        ("memory_limits", c_size_t * 2),
        ("process_peak", c_size_t),
        ("job_peak", c_size_t),
    )


class Usage(NamedTuple):
    """Of a job's processes, living or ended. Wine counts nothing, and gives zeros."""

    user: float
    system: float
    faults: int
    peak: int  # the most bytes that they had committed at one time


class Job:
    def __init__(self, flags: int = _KILL_ON_CLOSE) -> None:
        self._handle = c_void_p(checked(KERNEL.CreateJobObjectW(None, None)))
        self._limit(flags)

    def start(
        self, line: str, cores: Sequence[int] | None = None, **options: Any
    ) -> "subprocess.Popen[bytes]":
        """It is held until it is in the job and on its cores, so nothing that it starts escapes."""
        ours()
        flags = options.pop("creationflags", 0) | _SUSPENDED
        process = subprocess.Popen(line, creationflags=flags, **options)
        try:
            handle = c_void_p(handle_of(process))
            self.add(handle)
            if cores:
                checked(KERNEL.SetProcessAffinityMask(handle, mask_of(cores)))
            if _NT.NtResumeProcess(handle):  # Popen has closed the handle of its thread
                raise OSError(0, "it could not be resumed")
        except BaseException:
            with process:
                process.kill()
            raise
        return process

    def add(self, process: c_void_p) -> None:
        checked(KERNEL.AssignProcessToJobObject(self._handle, process))

    def usage(self) -> Usage:
        self._read(_ACCOUNTING, used := _Accounting())
        self._read(_LIMITS, limits := _Limits())
        return Usage(used.user * _SECONDS, used.kernel * _SECONDS, used.faults, limits.job_peak)

    def members(self) -> list[int]:
        self._read(_MEMBERS, found := _Members())
        return list(found.ids[: found.listed])

    def is_at_work(self) -> bool:
        """A process stays in the list for a moment after it has exited."""
        for pid in filter(psutil.pid_exists, self.members()):
            with suppress(psutil.NoSuchProcess):
                with suppress(OSError, psutil.AccessDenied):
                    if psutil.Process(pid).name().lower() == _CONSOLE:
                        continue
                return True
        return False

    def kill(self) -> None:
        KERNEL.TerminateJobObject(self._handle, 1)

    def end(self) -> None:
        """It waits for them, since no file can be removed while one of them has it open."""
        self.kill()
        deadline = time.monotonic() + _DYING_SECONDS
        while self.members() and time.monotonic() < deadline:
            time.sleep(0.001)
        self._close()

    def release(self) -> None:
        """Leave running whatever still does."""
        self._limit(_MAY_BREAK_AWAY)
        self._close()

    def _close(self) -> None:
        handle, self._handle = self._handle, c_void_p()
        KERNEL.CloseHandle(handle)

    def _limit(self, flags: int) -> None:
        limits = _Limits(flags=flags)
        checked(
            KERNEL.SetInformationJobObject(self._handle, _LIMITS, byref(limits), sizeof(limits))
        )

    def _read(self, kind: int, into: ctypes.Structure) -> None:
        done = KERNEL.QueryInformationJobObject(self._handle, kind, byref(into), sizeof(into), None)
        checked(done or ctypes.get_last_error() == _MORE_DATA)


@cache
def ours() -> Job:
    """The job of this process and of all that it starts from now on. It only counts."""
    job = Job(_MAY_BREAK_AWAY)
    with suppress(OSError):  # then it counts nothing
        job.add(c_void_p(_winapi.GetCurrentProcess()))
    return job


def handle_of(process: "subprocess.Popen[bytes]") -> int:
    return int(vars(process)["_handle"])


def mask_of(cores: Sequence[int]) -> c_size_t:
    return c_size_t(sum(1 << core for core in set(cores)))


def checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
