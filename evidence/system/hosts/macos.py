"""macOS, which cannot pin a process to a core."""

import ctypes
from functools import cache

import psutil

from evidence.system.hosts.posix import Posix

# `rusage_info_v1` of <sys/resource.h>, in words of 64 bits.
_RUSAGE_V1, _WORDS, _CHILD_USER, _CHILD_SYSTEM = 1, 18, 12, 13


class MacOS(Posix):
    runnable_threads = "libproc"

    def children_cpu_of(self, process: psutil.Process) -> float:
        """psutil gives zeros here. The system counts in ticks of Mach's clock."""
        system, usage = _libsystem(), (ctypes.c_uint64 * _WORDS)()
        if system.proc_pid_rusage(process.pid, _RUSAGE_V1, usage):
            return 0.0
        system.mach_timebase_info(base := (ctypes.c_uint32 * 2)())
        return float((usage[_CHILD_USER] + usage[_CHILD_SYSTEM]) * base[0] / base[1] / 1e9)


@cache
def _libsystem() -> ctypes.CDLL:
    return ctypes.CDLL("/usr/lib/libSystem.B.dylib")
