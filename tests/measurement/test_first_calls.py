"""A repeat that does not do the first call's work is told in the first line."""

import functools
import gc
import importlib
import itertools
import re
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from evidence.measurement.launcher_client import Launcher
from evidence.measurement.worker import backlog
from evidence.measurement.worker.calls import Calls, EventLoop, Job
from evidence.measurement.worker.first_call import Opening

REMEDY = "if it keeps its result or changes its input, undo that with prepare="
TICK = 2**-10


@pytest.fixture
def starting(rig):
    """A function whose calls take so many ticks in turn, and then as many as the last."""

    def make(*ticks):
        costs = itertools.chain(ticks, itertools.repeat(ticks[-1]))
        return lambda: rig.work(next(costs) * TICK)()

    return make


def test_a_measurement_says_that_its_first_call_was_far_slower(ledger, rig, starting):
    for warmup in (0, 1, 3):
        run = ledger.measure("x", starting(42, 1), timer=rig.timer, runs=8, warmup=warmup)
        assert run.answer.endswith(
            f". But the first call took 41 ms and a repeat only 980 µs: {REMEDY}."
        )
    assert ledger.measure("x", starting(4, 1), timer=rig.timer, runs=8).caveats == []


@pytest.mark.parametrize(
    ("baseline", "candidate", "whose"),
    [
        ((40,), (40, 1), "candidate"),
        ((40, 1), (40,), "baseline"),
        ((40, 1), (400, 1), "candidate"),
        ((540, 40), (701, 1), None),
        ((40, 40, 1), (40, 40, 1), None),
        ((40,), (3, 1), None),
        ((900, 40), (40, 1 / 8), "candidate"),
    ],
)
def test_a_comparison_says_so_if_the_sides_differ(
    ledger, rig, starting, baseline, candidate, whose
):
    run = ledger.compare("x", starting(*baseline), starting(*candidate), timer=rig.timer, runs=8)
    assert [words.partition("'s")[0] for words in run.caveats] == [f"the {whose}"] * bool(whose)
    if baseline[0] == 540:
        assert "The first call is not counted. It took 530 ms → 680 ms." in str(run)


@pytest.mark.parametrize(("first", "caveats"), [(16, 1), (4, 0)])
def test_a_look_up_in_place_of_a_short_call_is_told(ledger, rig, starting, first, caveats):
    micro = 2**-10
    sides = starting(16 * micro), starting(first * micro, micro / 16)
    assert len(ledger.compare("x", *sides, timer=rig.timer, runs=8).caveats) == caveats


@pytest.mark.parametrize(
    ("baseline", "candidate", "gate"),
    [
        ((40,), (400, 1), "undecided"),
        ((40, 2**-12), (400, 2**-12), "undecided"),
        ((40,), (40, 1), "passed"),
        ((40,), (400, 30), "passed"),
        ((500, 40), (600, 1), "passed"),
    ],
)
def test_a_gate_does_not_pass_a_kept_result_that_was_slower_to_get(
    ledger, rig, starting, baseline, candidate, gate
):
    sides = starting(*baseline), starting(*candidate)
    run = ledger.compare("x", *sides, timer=rig.timer, runs=8, fail_if_slower=0.05)
    assert (run.gate, run.claims["gate"].value, run.advice) == (gate, gate, ())
    assert run.answer.endswith("call it once beforehand.") is (gate == "undecided")


def test_nor_a_result_that_only_the_candidate_leaves_lazy(ledger, rig, starting):
    slow, quick = starting(2), starting(1)
    sides = lambda: (slow(), ["1"]), lambda: (quick(), map(str, [1]))
    run = ledger.compare("x", *sides, timer=rig.timer, runs=8, fail_if_slower=0.05)
    assert (run.exit_code, run.claims["gate"].value) == (4, "undecided")
    assert run.caveats[0].startswith("only the candidate's result holds a lazy map")


@pytest.mark.parametrize(("repeat", "caveats"), [(2**-7, 0), (2**-12, 1)])
def test_a_gpu_may_load_its_kernels_but_a_look_up_starts_none(
    ledger, rig, starting, monkeypatch, repeat, caveats
):
    monkeypatch.setattr(backlog, "_gpus", lambda: [int])
    run = ledger.measure("x", starting(900, repeat), timer=rig.timer, runs=8)
    assert len(run.caveats) == caveats


def test_a_command_that_keeps_its_result_is_told(cli, blind, monkeypatch):
    real, seconds = Launcher.run, itertools.chain([2.0], itertools.repeat(0.01))

    def run(self, jobs, **options):
        (ended,) = real(self, jobs, **options)
        return [ended._replace(seconds=next(seconds), own=None)]

    monkeypatch.setattr(Launcher, "run", run)
    answer = cli("run", "true", "--runs", 5).out.splitlines()[0]
    assert answer.endswith(
        f"2 s and a repeat only 10 ms: {REMEDY.replace('prepare=', '--prepare')}."
    )


def test_a_candidate_that_sorts_the_common_input_is_told(ledger, rig):
    def sides(data):
        def sort(into):
            rig.now += TICK if data == sorted(data) else 40 * TICK
            into[:] = sorted(data)

        return lambda: sort([]), lambda: sort(data)

    run = ledger.compare("x", *sides([2, 1]), timer=rig.timer, runs=8, fail_if_slower=0.05)
    took = "the candidate's first call took 39 ms (the baseline's 39 ms)"
    assert run.caveats == [f"{took} and a repeat only 980 µs: {REMEDY}"]


def test_prepare_is_the_remedy(ledger, rig, starting):
    cached = functools.cache(starting(40))
    options = {"timer": rig.timer, "runs": 8, "prepare": cached.cache_clear}
    run = ledger.compare("x", starting(40), cached, **options)
    assert (run.ratio, run.caveats) == (1, [])


def test_imports_compilers_and_collections_are_set_aside(tmp_path, monkeypatch):
    """By a clock that moves only in the module, the collection and the work."""
    Path(tmp_path, "slow_to_load.py").write_text("import time\ntime.passed[0] += 3\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(time, "passed", passed := [0.0], raising=False)
    monkeypatch.setattr("evidence.measurement.worker.first_call.ThreadTime.waited", lambda _: 0)

    def compiled(*_):
        passed[0] += 4
        return pattern

    pattern = re.compile("")
    monkeypatch.setattr(re, "_compile", lambda *given: re._compiler.compile(*given))
    monkeypatch.setattr(re._compiler, "compile", compiled)

    class Garbage:
        def __del__(self):
            passed[0] += 2

    def function():
        import slow_to_load  # noqa: F401

        re.compile("slow to compile")
        cycle = Garbage()
        cycle.itself = cycle
        del cycle
        gc.collect(1)
        passed[0] += 1

    before = importlib._bootstrap._find_and_load, [*gc.callbacks]
    with closing(EventLoop()) as loop, monkeypatch.context() as patch:
        patch.setattr(time, "perf_counter", clock := lambda: passed[0])
        patch.setattr("evidence.measurement.worker.first_call.WALL_TIMERS", [clock])
        job = Job(function, function, clock)
        opening = Opening(Calls(job, loop), job)
        assert opening.batch(2)[0] == 17
    del sys.modules["slow_to_load"]
    assert opening.first_call[:2] == (10, 9)
    assert (importlib._bootstrap._find_and_load, gc.callbacks) == before
