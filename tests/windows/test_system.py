"""Jobs, cores, clocks and files."""

import io
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import evidence
from evidence.system import sensors
from evidence.system.children import Child, Died, Peer, Silent
from evidence.system.hosts import HOST, job_objects
from evidence.system.hosts.job_objects import Job, Usage
from evidence.text.answers import Answer
from tests.windows.conftest import IS_WINE

SLEEPER = "import subprocess, sys; c = subprocess.Popen([sys.executable, '-Sc', 'import time; time.sleep(600)'])"  # noqa: E501
SAYS = "import json; print(json.dumps({'evidence': c.pid}), flush=True)"
BURNS = "import time; x = b'1' * 50_000_000\nwhile time.process_time() < 0.3: pass"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_silent_child_is_ended_with_what_it_started():
    child = Peer([sys.executable, "-Sc", f"{SLEEPER}; {SAYS}; c.wait()"])
    grandchild = child.receive()
    with pytest.raises(Silent):
        child.receive(0.01)
    eventually(lambda: not psutil.pid_exists(grandchild))


def test_a_death_is_seen_and_its_orphan_ended():
    child = Peer([sys.executable, "-Sc", f"{SLEEPER}; {SAYS}; sys.exit(7)"])
    grandchild = child.receive()
    with pytest.raises(Died, match="code 7"):
        child.receive()
    eventually(lambda: not psutil.pid_exists(grandchild))


def test_a_hook_may_leave_a_server():
    hook = f"{SLEEPER}; open('pid', 'w').write(str(c.pid))"
    assert Child([sys._base_executable, "-Sc", hook], start_new_session=False).end(60) == 0
    server = psutil.Process(int(Path("pid").read_text()))
    with pytest.raises(psutil.TimeoutExpired):
        server.wait(0.2)
    server.kill()


def test_nothing_outlives_evidence_when_that_is_killed():
    started = [sys.executable, "-Sc", f"{SLEEPER}; {SAYS}; c.wait()"]
    code = (
        f"from evidence.system.children import Peer; child = Peer({started!r})\n"
        "print(child.pid, child.receive(), flush=True); child.receive()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        pids = [*map(int, parent.stdout.readline().split())]
        parent.kill()
    assert len(pids) == 2
    eventually(lambda: not any(map(psutil.pid_exists, pids)))


@pytest.mark.skipif(IS_WINE, reason="Wine's jobs count nothing")
def test_a_job_counts_a_grandchild_that_has_ended(cli):
    Path("burn.py").write_text(BURNS)
    before = HOST.ended_children_cpu()
    claims = cli("run", "--shell", "python burn.py", "--name", "b", "--runs", 2, "--json").json
    user, system, memory = (
        claims["claims"][f"b/{part}/median"]["value"] for part in ("user", "system", "memory")
    )
    assert user + system > 0.25 and 50e6 < memory < 200e6
    assert HOST.counts_children() and HOST.ended_children_cpu() - before > 0.5


@pytest.mark.skipif(not IS_WINE, reason="Windows' jobs do count")
def test_load_is_not_watched_where_a_job_counts_nothing():
    assert sensors.foreign_load(sensors.usable_cores(), []) is None


def test_workers_that_have_ended_are_no_load(monkeypatch):
    """Ten seconds on one core: 4 s idle, and 5 s in our job, whose processes have all ended."""
    now, real = [0], psutil.cpu_times(percpu=True)[0]
    monkeypatch.setattr(psutil, "cpu_times", lambda **_: [real._replace(idle=1 + 0.4 * now[0])])
    monkeypatch.setattr(Job, "usage", lambda _: Usage(0.3 * now[0], 0.2 * now[0], 0, 1))
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    load = sensors.LoadSensor([0], [])
    before, now[0] = load.read(), 10
    assert [b - a for a, b in zip(before, load.read(), strict=True)] == pytest.approx([1, 10], 0.1)
    assert psutil.Process().pid in job_objects.ours().members()


def test_a_run_that_is_shorter_than_a_tick_has_a_load(monkeypatch, ledger):
    monkeypatch.setattr(sensors, "foreign_load", sensors.LoadSensor)
    load = sensors.LoadSensor([0], [])
    with monkeypatch.context() as frozen:
        frozen.setattr(time, "monotonic", lambda: 1.0)
        assert load.read()[1] < load.read()[1]
    assert ledger.measure("short", int, runs=2, max_load=1).exit_code == 0


def test_a_thread_pins_itself_and_what_it_starts():
    before, seen = sensors.usable_cores(), []
    asks = "import json, psutil; print(json.dumps({'evidence': psutil.Process().cpu_affinity()}))"

    def pinned():
        with sensors.pinned(before[-1:]):
            child = Peer([sys.executable, "-c", asks])
            seen.extend([child.receive(), psutil.Process().cpu_affinity()])
            child.end()

    (thread := threading.Thread(target=pinned)).start()
    thread.join()
    assert seen == [before[-1:], before]
    with pytest.raises(evidence.InputError, match="usable cores"), sensors.pinned([4000]):
        pass


def test_a_seal_waits_for_a_reader_of_root_json():
    with evidence.Ledger("ledger") as ledger:
        ledger.record("a", [1], unit="s")
    reader = open("ledger/root.json")  # noqa: SIM115
    old = json.load(reader)
    with evidence.Ledger("ledger") as ledger:
        ledger.record("b", [2], unit="s")
        threading.Timer(0.5, reader.close).start()
    assert reader.closed and json.loads(Path("ledger/root.json").read_text()) != old
    assert evidence.verify("ledger").claims["b/median"].value == 2


def test_a_bundle_is_written_audited_and_replaced():
    for value in (1, 2):
        with evidence.Ledger("ledger") as ledger:
            ledger.record("a", [value], unit="s")
        evidence.bundle("b.zip", ledger="ledger")
        assert evidence.verify("b.zip").claims["a/median"].value == value


def test_a_result_can_be_printed_to_a_pipe(monkeypatch):
    class Slower(Answer):
        answer = "π takes 45 µs → 81 µs."

    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(Slower(), flush=True)
    assert pipe.buffer.getvalue().decode("cp1252") == "\\u03c0 takes 45 µs -> 81 µs.\r\n"
