"""The poller against a stand-in for macOS's libproc, with the structures of Apple's headers."""

import ctypes
import os
from types import SimpleNamespace

import pytest

from evidence.measurement import queue_poller, queues
from evidence.measurement.workload import Sample
from evidence.system import sensors
from evidence.system.hosts import macos

V4 = """user_time system_time pkg_idle_wkups interrupt_wkups pageins wired_size resident_size
phys_footprint proc_start_abstime proc_exit_abstime child_user_time child_system_time
child_pkg_idle_wkups child_interrupt_wkups child_pageins child_elapsed_abstime diskio_bytesread
diskio_byteswritten cpu_time_qos_default cpu_time_qos_maintenance cpu_time_qos_background
cpu_time_qos_utility cpu_time_qos_legacy cpu_time_qos_user_initiated cpu_time_qos_user_interactive
billed_system_time serviced_system_time logical_writes lifetime_max_phys_footprint instructions
cycles billed_energy serviced_energy interval_max_phys_footprint runnable_time"""
WIDE = "virtual_size resident_size total_user total_system threads_user threads_system"
NARROW = """policy faults pageins cow_faults messages_sent messages_received syscalls_mach
syscalls_unix csw threadnum numrunning priority"""


def fields(names, kind):
    return [(name, kind) for name in names.split()]


class Usage(ctypes.Structure):
    _fields_ = [("uuid", ctypes.c_uint8 * 16), *fields(V4, ctypes.c_uint64)]


class Task(ctypes.Structure):
    _fields_ = fields(WIDE, ctypes.c_uint64) + fields(NARROW, ctypes.c_int32)


class Mac:
    """Process 1 has the children 2 and the poller. Each thread gets a core a third of the time."""

    def __init__(self, timebase):
        self.timebase = timebase
        pids = 1, 2, os.getpid()
        self.processes = {pid: SimpleNamespace(threads=0, runnable=100.0) for pid in pids}

    def live(self, phases):
        """Each is its milliseconds, and the runnable threads of processes 1 and 2."""
        for milliseconds, *threads in phases:
            for _ in range(milliseconds // 2):
                for process, count in zip(self.processes.values(), [*threads, 1], strict=True):
                    process.threads, process.runnable = count, process.runnable + 0.002 * count
                yield 0.002

    def mach_timebase_info(self, base):
        base[:] = self.timebase

    def proc_pid_rusage(self, pid, flavor, buffer):
        assert (flavor, ctypes.sizeof(buffer)) == (4, ctypes.sizeof(Usage))
        ticks = round(self.processes[pid].runnable * 1e9 * self.timebase[1] / self.timebase[0])
        usage = Usage.from_buffer(buffer)
        usage.runnable_time, usage.user_time, usage.system_time = ticks, ticks // 4, ticks // 12
        return 0

    def proc_pidinfo(self, pid, flavor, argument, buffer, size):
        assert (flavor, size) == (4, ctypes.sizeof(Task))
        Task.from_buffer(buffer).numrunning = self.processes[pid].threads
        return size

    def proc_listchildpids(self, pid, buffer, size):
        children = [2, os.getpid()] if pid == 1 else []
        buffer[: len(children)] = children
        return len(children)


@pytest.fixture(params=[(1, 1), (125, 3)], ids=["Intel", "Apple"])
def mac(request, monkeypatch):
    made = Mac(request.param)
    monkeypatch.setattr(queue_poller, "_libsystem", lambda: made)
    return made


@pytest.mark.parametrize(
    ("main", "phases", "cpu", "quiet"),
    [
        (1, [(120, 1, 0)], 40, 40),
        (1, [(60, 2, 0)], 40, 20),
        (1, [(60, 2, 0), (10, 0, 0)], 40, 30),
        (1, [(60, 1, 1)], 40, 20),
        (1, [(120, 0, 1)], 1, 40),
        (None, [(30, 1, 4)], 40, 10),
    ],
    ids=["one thread", "two", "and a sleep", "a child", "an unknown child", "a command"],
)
def test_the_time_on_a_quiet_machine_is_found_under_load(mac, main, phases, cpu, quiet):
    seen = queue_poller.Libproc(1, main).follow(mac.live(phases))
    wall = sum(phase[0] for phase in phases) / 1000
    found = queues.by_runnable(Sample(wall, cpu=cpu / 1000), seen)
    assert (found.cpu, found.unqueued, found.unseen) == pytest.approx((0.04, quiet / 1000, 0))


def test_the_kernels_count_stands_in_for_looks_that_came_too_late(mac):
    def starved():
        yield sum(mac.live([(58, 4, 0), (2, 1, 0)]))

    seen = queue_poller.Libproc(1, 1).follow(starved())
    assert (seen["runnable"], seen["beside"]) == pytest.approx((0.234, 0.172))


def test_the_ended_children_of_a_worker_are_ours_and_no_load(mac, monkeypatch):
    def proc_pid_rusage(pid, flavor, buffer):
        assert (flavor, ctypes.sizeof(buffer)) == (1, Usage.diskio_bytesread.offset)
        ticks = round(1e9 * mac.timebase[1] / mac.timebase[0])
        ctypes.memmove(
            buffer, bytes(Usage(child_user_time=3 * ticks, child_system_time=ticks)), 144
        )
        return 0

    mac.proc_pid_rusage = proc_pid_rusage
    monkeypatch.setattr(macos, "_libsystem", lambda: mac)
    monkeypatch.setattr(sensors, "HOST", macos.MacOS())
    worker = SimpleNamespace(pid=1, cpu_times=lambda: SimpleNamespace(user=0.25, system=0.25))
    assert sensors.LoadSensor([0], [])._cpu_seconds(worker) == pytest.approx(4.5)
