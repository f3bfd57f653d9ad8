"""A call that returns before its work is done. The work is a sleep, which never ends early."""

import _thread
import asyncio
import itertools
import multiprocessing.pool
import queue
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from evidence import InputError
from evidence.measurement.worker import results, threads
from tests.conftest import python

pytestmark = pytest.mark.usefixtures("blind")
WORK = 0.01


def work():
    time.sleep(WORK)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as opened:
        yield opened


@pytest.fixture
def least(ledger):
    def of(function):
        return ledger.measure("x", function, runs=6).series.values.min()

    return of


@pytest.mark.parametrize(
    "wrapped", [lambda x: x, lambda x: [1, x], lambda x: {"a": (None, {x})}, lambda x: None]
)
def test_work_in_a_pool_is_waited_for(least, pool, wrapped):
    assert least(lambda: wrapped(pool.submit(time.sleep, WORK))) > WORK / 2


def test_other_kinds_of_promise_are_waited_for(least):
    with multiprocessing.pool.ThreadPool(1) as workers:
        assert least(lambda: workers.apply_async(work)) >= WORK
    sleeper = [sys.executable, "-S", "-c", f"import time; time.sleep({5 * WORK})"]
    assert least(lambda: subprocess.Popen(sleeper)) >= 5 * WORK


def test_a_future_that_comes_only_from_later_calls_is_waited_for(least, pool):
    calls = itertools.count()
    assert least(lambda: pool.submit(work) if next(calls) else None) >= WORK


def test_a_future_that_fails_gives_no_time(least, pool):
    with pytest.raises(ZeroDivisionError):
        least(lambda: pool.submit(divmod, 1, 0))


def test_a_future_that_never_ends_is_refused(least, monkeypatch):
    monkeypatch.setattr(results, "PATIENCE", 0.01)
    with pytest.raises(InputError, match="returns before its work is done"):
        least(Future)


@pytest.mark.parametrize("returned", [True, False])
def test_a_task_that_a_coroutine_starts_is_waited_for(least, returned):
    tasks = []

    async def start():
        tasks.append(asyncio.create_task(asyncio.sleep(2 * WORK)))
        return tasks[-1] if returned else None

    assert least(start) >= WORK


def test_a_thread_that_is_left_working_is_waited_for(least, monkeypatch):
    monkeypatch.setattr(threads, "LASTING_SECONDS", 0.1)
    assert least(lambda: threading.Thread(target=work).start()) > WORK / 2
    jobs, done = queue.SimpleQueue(), threading.Event()

    def serve():
        while jobs.get() and not done.is_set():
            time.sleep(4 * WORK)  # longer than a busy machine keeps us from looking

    (server := threading.Thread(target=serve)).start()
    try:
        assert least(lambda: jobs.put(True)) > 2 * WORK
    finally:
        done.set(), jobs.put(False), server.join()


def test_work_that_moves_no_thread_is_waited_for(least, pool):
    def wait():
        threading.Event().wait(2 * WORK)

    assert least(lambda: pool.submit(wait) and None) > WORK / 2
    assert least(lambda: threading.Timer(2 * WORK, int).start()) > WORK / 2
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as others:
        others.submit(int).result()
        assert least(lambda: others.submit(time.sleep, 2 * WORK) and None) > WORK / 2


@pytest.mark.filterwarnings("ignore:subprocess .* is still running")
@pytest.mark.skipif(sys.platform == "win32", reason="it keeps no list of those")
def test_a_child_process_that_was_let_go_of_is_waited_for(least):
    assert least(lambda: subprocess.Popen(["sleep", "0.05"]) and None) > WORK


def test_a_callback_that_a_coroutine_leaves_is_waited_for(least):
    async def leave():
        asyncio.get_running_loop().call_soon(work)

    assert least(leave) >= WORK


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a thread's CPU time")
def test_a_thread_that_is_always_busy_is_no_part_of_a_call():
    def spin():
        while not done.is_set():
            sum(range(100))

    watcher, done, late = threads.Threads(), threading.Event(), []
    (spinner := threading.Thread(target=spin)).start()
    try:
        for calls in range(1, 5):
            watcher.mark(calls)
            late.append(watcher.wait())
    finally:
        done.set(), spinner.join()
    assert late == [0] * 4


def test_a_thread_that_a_later_call_leaves_waiting_for_good_is_no_part_of_it(monkeypatch):
    monkeypatch.setattr(threads, "LASTING_SECONDS", 0.05)
    watcher, watchdog, late = threads.Threads(), threading.Timer(999, int), []
    try:
        for calls, call in enumerate((int, watchdog.start, int), 1):
            watcher.mark(calls), call()
            late.append(watcher.wait())
    finally:
        watchdog.cancel(), watchdog.join()
    assert late == [0, 0, 0]


@pytest.mark.parametrize("in_a_pool", [True, False])
def test_a_thread_that_moves_on_by_itself_is_no_part_of_a_call(monkeypatch, pool, in_a_pool):
    monkeypatch.setattr(threads, "LASTING_SECONDS", 0.05)
    monkeypatch.setattr(results, "PATIENCE", 5)
    watcher, started, moved, late = threads.Threads(), threading.Event(), threading.Event(), []
    gate = threading.Lock()

    def wander():
        started.set(), moved.wait(), gate.acquire()

    with gate:
        pool.submit(wander) if in_a_pool else threading.Thread(target=wander).start()
        started.wait()
        for calls, call in enumerate((int, moved.set, int), 1):
            watcher.mark(calls), call()
            late.append(watcher.wait())
    assert late == [0, 0, 0]


def test_a_thread_that_threading_does_not_know_is_no_part_of_a_call(monkeypatch, pool):
    """xdist has one."""
    monkeypatch.setattr(results, "PATIENCE", 1)
    watcher, started, gate = threads.Threads(), threading.Event(), threading.Lock()
    with gate:
        _thread.start_new_thread(lambda: (started.set(), gate.acquire()), ())
        started.wait()
        watcher.mark(1), watcher.wait()
        watcher.mark(2), pool.submit(int).result()
        assert watcher.wait() < 1


def test_a_side_that_leaves_its_work_to_a_thread_is_not_faster(ledger, pool):
    def leaves():
        pool.submit(time.sleep, 2 * WORK)

    assert ledger.compare("x", work, leaves, runs=20).verdict == "slower"


def test_a_thread_that_runs_for_good_is_no_part_of_a_call(monkeypatch):
    monkeypatch.setattr(threads, "LASTING_SECONDS", 0.05)
    watcher, gate, late = threads.Threads(), threading.Lock(), []
    helper = threading.Thread(target=lambda: gate.acquire())
    with gate:
        for call in (helper.start, int, int):
            watcher.mark(1), call()
            late.append(watcher.wait())
    helper.join()
    assert late == [0, 0, 0]


@pytest.mark.parametrize(
    "function",
    [
        lambda: map(str, range(9)),
        lambda: zip("ab", "cd", strict=True),
        lambda: itertools.chain([1]),
        lambda: itertools.tee([1]),
        lambda: re.finditer("a", "aa"),
        lambda: (x for x in "ab"),
        lambda: {"rows": [map(str, "ab")]},
    ],
)
def test_a_lazy_result_is_refused(least, function):
    with pytest.raises(InputError, match=r"lazy.*list\(\.\.\.\)"):
        least(function)


def test_what_has_done_its_work_is_not_lazy():
    ring = []
    ring.append(ring)
    for result in (iter([1]), range(9), {}.items(), sys.stdin, (), (1, map(str, "")), ring):
        assert not results.is_lazy(result) and not results.is_pending(result)


def test_jax_is_waited_for():
    """In a process of its own, since JAX's threads would stay in this one."""
    ran = python("""if True:
        import jax, evidence
        a, f = jax.numpy.ones((500, 500)), jax.jit(lambda a: a @ a @ a @ a)
        with evidence.Ledger("ledger") as ledger:
            for use in (jax.block_until_ready, lambda y: {"y": [y]}, len):
                run = ledger.measure("x", lambda: use(f(a)), runs=5, max_load=1, max_drift=1)
                print(run.series.values.min())
    """)
    waited, *others = map(float, ran.stdout.split())
    assert len(others) == 2 and min(others) > waited / 10, ran.stderr


def test_jax_may_compile_and_leaves_plain_python_alone():
    ran = python("""if True:
        import jax
        from evidence.measurement.worker.calls import Calls, EventLoop, Job
        from evidence.measurement.worker.first_call import Opening
        a, f = jax.numpy.ones(4), jax.jit(lambda a: a.sum())
        for function in (lambda: float(f(a)), int):
            calls = Calls(job := Job(function, function), EventLoop())
            (opening := Opening(calls, job)).batch(3)
            print(opening.first_call.cold == float("inf"))
        print(calls._backlog.resolution)
    """)
    assert ran.stdout.split() == ["True", "False", "0.0"], ran.stderr
