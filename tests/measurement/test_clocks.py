"""Real work on real clocks. No test here needs a quiet machine."""

import gc
import hashlib
import json
import multiprocessing
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path

import pytest

import evidence
from evidence.measurement.worker import thread_time
from evidence.system import sensors

pytestmark = pytest.mark.skipif(
    thread_time.ThreadTime().read().own is None or len(sensors.usable_cores()) < 2,
    reason="this needs two cores, and a system that tells the waits for them",
)
DATA = bytes(4 << 20)
PROGRAM = """
import os, sys, time

def burn(seconds=0.012):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def in_child(work, wait=True):
    if not (pid := os.fork()):
        work()
        os._exit(0)
    return os.waitpid(pid, 0) if wait else pid

def digest():
    import zlib
    zlib.compress(bytes(4 << 20))

def in_two_threads():
    import _thread
    (done := _thread.allocate_lock()).acquire()
    _thread.start_new_thread(lambda: (digest(), done.release()), ())
    digest()
    done.acquire()

exec(sys.argv[1])
"""


@pytest.fixture
def gate(cli):
    """Compares two snippets, each run after PROGRAM."""
    Path("p.py").write_text(PROGRAM)

    def compare(baseline, candidate, *options, limit="5%", runs=8):
        commands = (f"{sys.executable} -S p.py '{code}'" for code in (baseline, candidate))
        options += ("-r", runs) if runs else ()
        ran = cli("compare", *commands, "--fail-if-slower", limit, "--json", *options)
        (result,) = ran.json["comparisons"]
        assert ran.code == {"passed": 0, "failed": 3, "undecided": 4}[result["gate"]]
        return result | {"said": " ".join([*result["notes"], *result["advice"]])}

    return compare


@pytest.fixture(params=[False, True], ids=["as it is", "under load"])
def machine(request, neighbour):
    """The load guard sees a busy machine either way, so that the threads are watched."""
    neighbour(0.5)
    spin = f"import os\nwhile os.path.exists('/proc/{os.getpid()}'): pass"
    line = f"{shlex.join([sys.executable, '-S', '-c', spin])} & "
    count = len(sensors.usable_cores()) if request.param else 0
    with subprocess.Popen(f"{line * count}true", shell=True, process_group=0) as shell:
        pass
    yield
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)


def unqueued_ratio(ledger):
    """What shows a lost thread or a sleep, whatever the load. A gate must pass by it too."""
    old, new = (ledger.series(f"x/{side}/unqueued")[0].values for side in ("baseline", "candidate"))
    return new.sum() / old.sum()


def burn(seconds=0.002):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def digest():
    hashlib.sha512(DATA)


def in_a_fork(test):
    """The test runner's threads may wake and count as helpers. A fork has none of them."""

    @pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
    @wraps(test)
    def run(**fixtures):
        child = multiprocessing.get_context("fork").Process(target=test, kwargs=fixtures)
        child.start()
        child.join()
        assert child.exitcode == 0, "its traceback is in the captured output"

    return run


@in_a_fork
def test_own_time_leaves_out_the_wait_for_a_core_and_wall_time_is_kept(blind, ledger):
    core = sensors.usable_cores()[:1]
    with sensors.pinned(core):
        spinner = subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"])
    with spinner:
        try:
            work = lambda: burn(0.01)  # noqa: E731
            result = ledger.compare("x", work, work, runs=8, affinity=core)
        finally:
            spinner.kill()
    own, wall = (ledger.series(f"x/candidate{clock}")[0].values for clock in ("/own", ""))
    assert result.clock == "own" and own.min() >= 0.0099 and own.sum() < 0.8 * wall.sum()
    assert result.claims["candidate/min"].value == wall.min()
    ledger.discard(ledger.series("x/baseline")[0], reason="a backup ran")
    assert ledger.lookup("x/verdict").standing == "withdrawn"


def test_a_round_runs_on_one_core_and_rounds_change_cores(blind, gate):
    where = 'print(len(cores := os.sched_getaffinity(0)), *cores, file=open("cores", "a")); burn()'
    hook = f"{sys.executable} -S -c 'import os; print(len(os.sched_getaffinity(0)))' >> hooks"
    before = sensors.usable_cores()
    assert gate(where, where, "--prepare", hook, runs=16)["clock"] == "own"
    lines = Path("cores").read_text().splitlines()
    rounds = [set(lines[i : i + 2]) for i in range(len(lines) - 32, len(lines), 2)]
    assert lines[0].startswith(f"{len(before)} ") and sensors.usable_cores() == before
    assert all(len(one) == 1 and min(one).startswith("1 ") for one in rounds)
    assert len(set.union(*rounds)) > 1 and set(Path("hooks").read_text().split()) == {
        str(len(before))
    }


@pytest.mark.parametrize("options", [[], ["--together"]])
def test_an_added_sleep_fails(blind, gate, options):
    result = gate("burn()", "burn(); time.sleep(0.01)", *options, runs=None)
    assert (result["clock"], result["together"]) == ("own", False) and result["gate"] == "failed"
    assert ("waits for something" in result["said"]) is bool(options)


@in_a_fork
def test_a_sleep_added_to_a_function_fails(blind, ledger):
    result = ledger.compare("x", burn, lambda: (burn(), time.sleep(0.001)), fail_if_slower=0.05)
    assert (result.clock, result.gate) == ("own", "failed")


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        ("in_two_threads()", "digest(); digest()"),
        ("p = in_child(lambda: burn(0.04), False); burn(0.04); os.waitpid(p, 0)", "burn(0.08)"),
    ],
    ids=["thread", "process"],
)
def test_a_command_that_lost_its_helper_is_seen_under_load(machine, gate, baseline, candidate):
    result = gate(baseline, candidate, "--name", "x", runs=12)
    with evidence.Ledger() as ledger:
        assert result["interval"][1] >= unqueued_ratio(ledger) > 1.15


def stretch():
    hashlib.pbkdf2_hmac("sha256", b"", b"", 10_000)


def is_seen(ledger, before, after=lambda: (stretch(), stretch())):
    result = ledger.compare("x", before, after, runs=12, warmup=5, fail_if_slower=0.05)
    return result.interval[1] >= unqueued_ratio(ledger) > 1.15


@pytest.mark.parametrize("change", ["a lost thread", "an added sleep"])
def test_what_a_threaded_function_lost_is_seen_under_load(machine, ledger, change):
    with ThreadPoolExecutor(2) as pool:

        def both():
            return [*pool.map(lambda _: stretch(), range(2))]

        after = {"after": lambda: (both(), time.sleep(0.005))} if "sleep" in change else {}
        assert is_seen(ledger, both, **after)


def test_unchanged_threads_pass_under_load(machine, ledger):
    with ThreadPoolExecutor(2) as pool:

        def both():
            return [*pool.map(lambda _: stretch(), range(2))]

        result = ledger.compare("x", both, both, fail_if_slower=0.3)
    assert result.gate == "passed" and "clock-threads" in result.claims["gate"].note_codes


def test_a_function_that_lost_its_processes_is_seen_under_load(machine, ledger):
    serve = (
        "import hashlib, os\n"
        "while os.read(0, 1): os.write(1, hashlib.pbkdf2_hmac('sha256', b'', b'', 10_000)[:1])"
    )
    command = [sys.executable, "-S", "-c", serve]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:

        def both():
            for worker in (one, two):
                worker.stdin.write(b".")
            return [worker.stdout.read(1) for worker in (one, two)]

        assert is_seen(ledger, both)


@in_a_fork
def test_idle_threads_do_no_harm(blind, ledger):
    with ThreadPoolExecutor(2) as pool:
        pool.submit(digest).result()
        assert ledger.compare("x", burn, burn, runs=8).clock == "own"


def test_under_load_wall_time_alone_cannot_pass_and_offers_narrower_questions(neighbour, gate):
    slow, quick = "in_child(lambda: burn(0.05))", "in_child(int)"
    neighbour(0.98)  # which could hide even this gain
    wall = gate(slow, quick, "--clock", "wall", limit="100%")
    assert (wall["clock"], wall["gate"]) == ("wall", "undecided")
    assert "--clock cpu" in wall["said"] and "--affinity CORE" in wall["said"]
    cpu = gate(slow, quick, "--clock", "cpu", limit="100%")
    assert cpu["gate"] == "passed" and "cannot see a sleep" in cpu["said"]
    one = gate(slow, quick, "--affinity", sensors.usable_cores()[0], limit="100%")
    assert one["gate"] == "passed" and "a lost thread or process cannot be seen" in one["said"]


def test_a_clear_gain_passes_under_load_although_it_takes_more_cpu_time(neighbour, ledger):
    neighbour(0.15)
    with ThreadPoolExecutor(1) as pool:
        old = lambda: (pool.submit(burn, 0.001).result(), time.sleep(0.1))  # noqa: E731
        new = lambda: pool.submit(burn, 0.004).result()  # noqa: E731
        result = ledger.compare("x", old, new, fail_if_slower=0.05, runs=10)
    assert (result.clock, result.gate, result.verdict) == ("wall", "passed", "faster")
    assert evidence.verify(ledger).ok


@pytest.mark.parametrize(
    ("extra", "options"),
    [
        ("in_child(burn)", []),
        ("in_child(burn)", ["--clock", "cpu", "--together"]),
        ("in_child(lambda: burn(9), False)", []),
        (
            "import _signal; _signal.signal(17, 1); in_child(burn, False); time.sleep(0.05)",
            ["--clock", "cpu"],
        ),
    ],
    ids=["waited for", "in CPU time", "left running", "with SIGCHLD ignored"],
)
def test_extra_work_in_a_child_never_passes(gate, extra, options):
    escapes = "False" in extra
    result = gate(
        "burn()", f"burn(); {extra}", *options, limit="100%" if escapes else "5%", runs=None
    )
    assert result["clock"] == ("cpu" if options else "wall")
    assert result["gate"] == ("undecided" if escapes else "failed")
    assert ("may not have been timed" in result["said"]) is escapes


@pytest.mark.parametrize(("clock", "used"), [("own", "wall"), ("cpu", "cpu")])
def test_extra_work_in_a_functions_child_fails(ledger, clock, used):
    def candidate():
        burn()
        subprocess.run([sys.executable, "-S", "-c", "pass"], check=True)

    result = ledger.compare("x", burn, candidate, clock=clock, fail_if_slower=0.05)
    assert (result.clock, result.gate) == (used, "failed") and result.ratio > 1.5


def test_a_thread_that_comes_late_starts_the_rounds_again_on_one_clock(blind, ledger):
    calls = []

    def candidate():
        calls.append(burn())
        if len(calls) > 10:
            (thread := threading.Thread(target=burn)).start()
            thread.join()

    result = ledger.compare("x", burn, candidate, runs=12)
    assert (result.clock, result.rounds) == ("wall", 12) and "began again" in str(result)
    assert not ledger.series("x/candidate/own")


def test_rounds_that_begin_again_when_the_time_is_up_still_give_a_result(blind, ledger):
    calls = []

    def candidate():
        calls.append(burn())
        if len(calls) > 4:
            (thread := threading.Thread(target=burn)).start()
            thread.join()

    result = ledger.compare("x", burn, candidate, max_time=1e-9, fail_if_slower=0.05)
    assert (result.clock, result.rounds, result.gate) == ("wall", 2, "undecided")


def test_a_helper_that_comes_late_and_stays_is_noticed_and_unpinned(blind, ledger):
    serve = "import os\nwhile os.read(0, 1): sum(range(10**5)); os.write(1, b'.')"
    calls, helpers = [], []

    def candidate():
        calls.append(burn())
        if len(calls) == 8:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            helpers.append(subprocess.Popen([sys.executable, "-S", "-c", serve], **pipes))
        for helper in helpers:
            helper.stdin.write(b".")
            helper.stdout.read(1)

    result = ledger.compare("x", burn, candidate, runs=12)
    with helpers[0] as helper:
        assert sorted(os.sched_getaffinity(helper.pid)) == sensors.usable_cores()
    assert result.clock == "wall"


def test_a_function_pays_for_the_garbage_that_it_leaves(blind, ledger):
    sides, payers = [], set()

    class Cycle:
        def __del__(self):
            payers.add(sides[-1])

    def work(side):
        sides.append(side)
        rows = [[] for _ in range(3 * gc.get_threshold()[0])]
        del rows
        burn()
        if side == "candidate" and len(sides) > 8:  # past the untimed calls
            garbage = Cycle()
            garbage.itself = garbage

    ledger.compare("x", partial(work, "baseline"), partial(work, "candidate"), runs=40)
    assert payers == {"candidate"}


def test_together_starts_a_rounds_runs_at_once_and_gives_no_wall_figures(blind, gate):
    # A file is not written here, since that can wait for the disk.
    result = gate("burn()", "burn(0.036)", "--together", "--name", "x", limit="25%")
    assert (result["together"], result["clock"], result["gate"]) == (True, "cpu", "failed")
    with evidence.Ledger() as ledger:
        cpu, wall = (ledger.series(f"x/baseline{clock}")[0].values for clock in ("/cpu", ""))
    assert wall.sum() > 1.5 * cpu.sum()  # two runs share the core
    assert result["claims"]["baseline/median"]["standing"] == "unmeasured"


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        ("end = time.time() + 0.15; burn(); time.sleep(max(0, end - time.time()))", "waits for"),
        ("in_child(burn)", "needs --clock cpu"),
    ],
    ids=["a deadline", "a child"],
)
def test_together_gives_way_where_it_would_hide_something(gate, candidate, reason):
    result = gate(
        "in_child(int)" if "child" in candidate else "burn()", candidate, "--together", runs=None
    )
    assert (result["together"], result["gate"]) == (False, "failed") and reason in result["said"]


@pytest.mark.parametrize("more", ["time.sleep(0.01)", "burn()"])
def test_a_shared_lock_hides_no_slowdown_under_together(blind, gate, more):
    locked = 'import fcntl; fcntl.flock(f := open("p.py"), fcntl.LOCK_EX); burn()'
    result = gate(locked, f"{locked}; {more}", "--together", runs=None)
    assert (result["together"], result["gate"]) == (False, "failed") and "waits for" in result[
        "said"
    ]


def test_together_gives_way_for_short_commands_and_for_functions(blind, cli, ledger):
    ran = cli("compare", "true", "true", "--together", "-r", 2, "--json")
    assert "did not run together" in json.dumps(ran.json["comparisons"][0]["notes"])
    assert "share one interpreter" in str(ledger.compare("x", int, int, together=True, runs=2))


def test_where_the_system_does_not_tell_wall_time_stands(blind, ledger, monkeypatch):
    monkeypatch.setattr(thread_time, "SCHEDSTAT", "absent")
    assert ledger.compare("x", burn, burn, runs=2).clock == "wall"


@pytest.mark.parametrize("change", ["none", "a lost thread", "an added sleep"])
def test_without_the_kernels_counts_the_threads_states_stand_in(
    neighbour, ledger, monkeypatch, change
):
    neighbour(0.5)
    monkeypatch.setattr(thread_time, "SCHEDSTAT", "absent")
    with ThreadPoolExecutor(2) as pool:

        def both():
            return [*pool.map(lambda _: (stretch(), stretch(), stretch()), range(2))]

        if change == "none":
            result = ledger.compare("x", stretch, stretch, fail_if_slower=0.3)
            assert result.gate == "passed" and "clock-threads" in result.claims["gate"].note_codes
        elif change == "a lost thread":
            assert is_seen(ledger, both, lambda: [stretch() for _ in range(6)])
        else:
            assert is_seen(ledger, both, lambda: (both(), time.sleep(0.02)))
