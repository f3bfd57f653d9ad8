"""A call that returns before its work is done. The work is a sleep, which never ends early."""

import asyncio
import itertools
import multiprocessing.pool
import queue
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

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
            work()

    (server := threading.Thread(target=serve)).start()
    try:
        assert least(lambda: jobs.put(True)) > WORK / 2
    finally:
        done.set(), jobs.put(False), server.join()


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
