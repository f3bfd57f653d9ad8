"""Real child processes: their channel, and that none is left behind."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from evidence.system.children import Child, Died, Peer, Silent

START = """
import os, signal, subprocess, sys, time
print("noise without a line end", end="", flush=True)
from evidence.measurement.worker.channel import Channel
channel = Channel()
"""
# Neither it nor its children end when asked, and one of them has left its process group.
STUBBORN = f"""{START}
signal.signal(signal.SIGTERM, signal.SIG_IGN)
pids = [subprocess.Popen(["sleep", "600"], start_new_session=own).pid for own in (False, True)]
channel.send([os.getpid(), *pids])
time.sleep(600)
"""


def peer(code):
    return Peer([sys.executable, "-c", code])


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def are_gone(pids):
    running = (p for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie")
    return not {process.pid for process in running} & set(pids)


def test_messages_arrive_whole_whatever_else_is_printed():
    child = peer(f"{START}while True: print('more noise'); channel.send(channel.receive())")
    messages = [None, {"a": [1.5, "é\n"]}, "x" * 1_000_000]
    for message in messages:
        child.send(message)
        assert child.receive() == message
    assert child.end() is None and child.has_died


def test_a_silent_child_is_ended_with_all_that_it_started():
    before, child = psutil.Process().children(), peer(STUBBORN)
    pids = child.receive()
    with pytest.raises(Silent):
        child.receive(0.01)
    assert psutil.Process().children() == before
    eventually(lambda: are_gone(pids))


def test_a_death_is_seen_although_a_grandchild_holds_the_pipe():
    child = peer(f"{START}if pid := os.fork(): channel.send(pid); os._exit(7)\ntime.sleep(600)")
    grandchild = child.receive()
    with pytest.raises(Died, match="code 7"):
        child.receive()
    eventually(lambda: are_gone([grandchild]))


def test_a_child_may_clean_up_before_it_is_killed():
    handler = "signal.signal(signal.SIGTERM, lambda *_: (open('cleaned', 'w'), os._exit(0)))"
    child = peer(f"{START}{handler}\nchannel.send('ready')\ntime.sleep(600)")
    child.receive()
    child.end()
    assert Path("cleaned").exists()


def test_a_program_that_cannot_start_leaves_no_keeper():
    before = psutil.Process().children()
    with pytest.raises(FileNotFoundError):
        Child(["./absent"])
    assert psutil.Process().children() == before


HANGS = "import os, time; open('pids', 'w').write(str(os.getpid())); time.sleep(600)"
PARENTS = {
    "a stubborn tree": f"""
from evidence.system.children import Peer
child = Peer([sys.executable, "-c", {STUBBORN!r}])
open("pids", "w").write(" ".join(map(str, child.receive())))
child.receive()
""",
    "a timed command": f"""
from evidence.__main__ import main
sys.argv[1:] = ["run", shlex.join([sys.executable, "-c", {HANGS!r}])]
main()
""",
    "a fresh process": f"""
import evidence, functools
evidence.Ledger("ledger").measure("f", functools.partial(exec, {HANGS!r}), processes=2)
""",
    "a pool that proves seals": """
import multiprocessing, os, time
from evidence.ledger.read import cores
pool = cores.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cores._follow_parent)
open("pids", "w").write(str(pool.submit(os.getpid).result()))
time.sleep(600)
""",
}


@pytest.mark.parametrize("case", PARENTS)
def test_nothing_outlives_kill_9(case):
    file = Path("pids")
    with subprocess.Popen([sys.executable, "-c", f"import shlex, sys{PARENTS[case]}"]) as parent:
        try:
            eventually(lambda: file.exists() and file.read_text())
            started = [one.pid for one in psutil.Process(parent.pid).children(recursive=True)]
        finally:
            parent.send_signal(signal.SIGKILL)
    assert set(map(int, file.read_text().split())) <= set(started)
    eventually(lambda: are_gone(started))
