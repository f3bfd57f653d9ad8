"""Whatever stops a writer, nothing acknowledged is lost, and the archive audits."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

import evidence
from evidence import Ledger, StorageError
from tests.ledger.killing import at_step, in_child, reopened

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_three_writers_killed_300_times_at_random():
    rng, labels = random.Random(0), count()
    Ledger("ledger").close()
    receipts = os.open("receipts", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def start():
        label = next(labels)
        if pid := os.fork():
            return pid
        try:
            ledger = Ledger("ledger")
            for i in count():
                name = f"{label}/{i}"
                series = ledger.observe(name, [i], unit="s", source="imported")
                ledger.claim(name, ledger.reduce("max", series))
                os.write(receipts, f"{name}\n".encode())
                if (label + i) % 3 == 0:
                    ledger.seal()
        finally:
            os._exit(1)

    def kill(pid):
        os.kill(pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    writers = [start() for _ in range(3)]
    try:
        for turn in range(300):
            size = os.fstat(receipts).st_size
            deadline = time.monotonic() + 60
            while turn % 3 == 0 and os.fstat(receipts).st_size == size:  # however slow the machine
                assert time.monotonic() < deadline, "no writer makes progress"
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.02))
            assert kill(writers.pop(rng.randrange(3))) == -signal.SIGKILL
            writers.append(start())
            assert turn % 100 or evidence.verify("ledger").ok
    finally:
        ends = [*map(kill, writers)]
        os.close(receipts)
    assert set(ends) == {-signal.SIGKILL} and evidence.verify("ledger").ok
    acknowledged, claims = Path("receipts").read_text().split(), reopened()
    assert len(acknowledged) >= 100
    assert all(claims[name].value == int(name.split("/")[1]) for name in acknowledged)


def session(acknowledged, survive):
    """A program that goes on after each failed call."""
    ledger = None
    while ledger is None:
        with suppress(survive):
            ledger = Ledger("ledger")
    for name in "abc":
        with suppress(survive):
            files = [ledger.attach(__file__)] if name == "b" else []
            series = ledger.observe(name, [1], unit="s", source="imported", attachments=files)
            ledger.claim(name, ledger.reduce("max", series))
            acknowledged.append(name)
        with suppress(survive):
            name == "a" and ledger.seal()
    for _ in range(2):
        with suppress(survive):
            ledger.close()


def nothing_is_lost(acknowledged):
    assert not Path("ledger/root.json").exists() or evidence.verify("ledger").ok
    assert len(acknowledged) >= 2 and reopened().keys() >= set(acknowledged)
    shutil.rmtree("ledger")


def test_a_failure_at_each_fsync_rename_and_unlink(monkeypatch):
    def fail():
        raise OSError(errno.EIO, "Input/output error")

    for step in count():
        with monkeypatch.context() as patch:
            calls = at_step(step, fail, patch.setattr)
            session(acknowledged := [], StorageError)
        nothing_is_lost(acknowledged)
        if next(calls) <= step:
            break
    assert step > 30


def test_a_failure_half_way_through_each_write(monkeypatch):
    real = Path.open

    class Failing:
        def __init__(self, stream):
            self.stream = stream

        def __getattr__(self, name):
            return getattr(self.stream, name)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.stream.close()

        def writelines(self, pieces):
            self.write(b"".join(pieces))

        def write(self, data):
            if next(writes) != step:
                return self.stream.write(data)
            self.stream.write(data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")

    for step in count():
        writes = count()
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", lambda *a, **k: Failing(real(*a, **k)))
            session(acknowledged := [], StorageError)
        nothing_is_lost(acknowledged)
        if next(writes) <= step:
            break
    assert step > 15


def test_ctrl_c_at_each_line_that_writes():
    writing = tuple(f"write/{name}.py" for name in ("writer", "journal", "folder", "session"))

    def run(target):
        """Interrupt the first time that the program comes to this line."""

        def trace(frame, event, _):
            if not frame.f_code.co_filename.endswith((*writing, "durable.py")):
                return None
            if event == "line":
                lines[place := (frame.f_code.co_filename, frame.f_lineno)] = None
                if place == target:
                    raise KeyboardInterrupt  # which also ends the tracing
            return trace

        sys.settrace(trace)
        try:
            session(acknowledged := [], KeyboardInterrupt)
        finally:
            sys.settrace(None)
        Path("receipts").write_text("".join(acknowledged))

    lines = {}
    run(None)
    shutil.rmtree("ledger")
    assert len(lines) > 150
    for line in list(lines):
        assert in_child(lambda line=line: run(line)), line
        nothing_is_lost(Path("receipts").read_text())


def test_a_dead_parents_work_is_recovered_while_its_fork_lives():
    hold, release = os.pipe()

    def parent():
        Ledger("ledger").record("x", [1], unit="s")
        ready, tell = os.pipe()
        if not os.fork():
            os.close(release)
            os.write(tell, b".")
            os.read(hold, 1)
            os._exit(0)
        os.read(ready, 1)

    try:
        assert in_child(parent)
        assert reopened()["x/min"].value == 1
    finally:
        os.close(hold)
        os.close(release)


def on_a_small_disk(code):
    """Run with a real 256 KiB file system at ./disk, which only that process sees."""
    Path("disk").mkdir()
    mount = 'mount -t tmpfs -o size=256k none disk && "$@"'
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or subprocess.run([*start, "true"]).returncode:
        pytest.skip("unshare cannot mount a file system here")
    done = subprocess.run([*start, sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_full_disk():
    on_a_small_disk("""
import evidence, os, pytest
with open("disk/ballast", "wb") as ballast:
    ballast.write(bytes(150_000))
ledger, acknowledged = evidence.Ledger("disk/ledger"), []
root = ledger.seal()
with pytest.raises(evidence.StorageError, match="No space left"):
    while True:
        acknowledged += ledger.record(f"s{len(acknowledged)}", range(500), unit="s").claims.values()
with pytest.raises(evidence.StorageError, match="No space left"):
    ledger.close()
audit = evidence.verify("disk/ledger")
assert audit.ok and audit.root == root
os.remove("disk/ballast")
evidence.Ledger("disk/ledger").close()
assert acknowledged and set(evidence.verify("disk/ledger").claims.values()) == set(acknowledged)
""")


def test_a_read_only_folder_can_be_audited_and_refuses_writers():
    on_a_small_disk("""
import evidence, pytest, subprocess
with evidence.Ledger("disk/ledger") as ledger:
    ledger.record("x", [1], unit="s")
subprocess.run("mount -o remount,bind,ro disk".split(), check=True)
assert evidence.verify("disk/ledger").ok and evidence.report("page.html", ledger="disk/ledger")
for folder in ("disk/ledger", "disk/new"):
    with pytest.raises(evidence.StorageError, match="Read-only"):
        evidence.Ledger(folder)
""")
