import io
import time

import pytest

import evidence
from evidence import InputError
from evidence.system import progress


def test_a_short_call_is_batched_and_reported_per_call(rig, ledger):
    run = ledger.measure("x", rig.work(2**-20), timer=rig.timer, runs=5)
    assert (run.claims["median"].value, run.claims["median"].unit) == (2**-20, "s")
    assert rig.now > 5 * 0.0005 and run.series.samples == 5
    assert set(evidence.verify(ledger).claims) == {f"x/{op}" for op in run.claims}


def test_a_coarse_timer_gets_batches_long_enough_for_it(blind, ledger):
    now = [0.0]

    def timer():  # ticks every millisecond, and takes a while to read
        now[0] += 1e-4
        return now[0] // 0.001 * 0.001

    def work():
        now[0] += 1e-4

    run = ledger.measure("x", work, timer=timer, runs=3)
    assert run.claims["median"].value == pytest.approx(1e-4, rel=0.002)


def test_warm_up_and_hooks_are_not_timed(rig, ledger):
    calls = []

    def step(name, seconds):
        def function():
            calls.append(name)
            rig.now += 9 if calls.count("work") == 1 else seconds

        return function

    hooks = {name: step(name, 1) for name in ("setup", "prepare", "cleanup")}
    run = ledger.measure("x", step("work", 0.25), timer=rig.timer, runs=4, **hooks)
    assert run.series.values.tolist() == [0.25] * 4
    assert calls == ["setup", *["prepare", "work"] * calls.count("work"), "cleanup"]


def test_slow_preparation_does_not_make_endless_batches(blind, ledger):
    prepared = []
    ledger.measure("x", int, prepare=lambda: prepared.append(time.sleep(0.001)), runs=2)
    assert len(prepared) < 1000


def test_a_run_cut_short_says_so(rig, ledger):
    assert "after 128 of 500 runs" in str(rig.measure(ledger, runs=500, max_time=1))


def test_an_exception_is_a_failure_and_never_a_time(rig, ledger):
    rig.measure(ledger, runs=3)
    cleaned = []

    def fails():
        raise KeyError("a secret")

    with pytest.raises(KeyError):
        ledger.measure("x", fails, cleanup=lambda: cleaned.append(True))
    claim = ledger.lookup("x/median")
    assert (claim.value, claim.reason, cleaned) == (None, "it ended with KeyError", [True])
    with pytest.raises(KeyError):
        ledger.compare("y", rig.work(1), fails, timer=rig.timer)
    assert ledger.lookup("y/verdict").standing == "unmeasured"


async def stream():
    yield


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (5, {}, "not its result"),
        (stream, {}, "runs through it"),
        (int, {"timer": time.perf_counter_ns}, "as a float"),
        (int, {"runs": 0}, "runs should be greater than or equal to 1, not 0"),
        (int, {"max_time": 0}, "max_time should be greater than 0"),
        (int, {"repeat": 3}, "no option 'repeat'"),
        (int, {"max_load": 20}, "from 0 to 1"),
        (int, {"affinity": [9999]}, "usable cores"),
        (int, {"backends": "no such program"}, "'no such program' is not"),
        (int, {"data": [1, 2]}, "data should be a valid string"),
    ],
)
def test_a_wrong_request_is_no_attempt(ledger, function, options, message):
    with pytest.raises(InputError, match=message):
        ledger.measure("x", function, **options)
    assert ledger.lookup("x/median") is None


def test_a_ratio_across_paths_or_inputs_carries_a_warning(rig, ledger):
    inner = rig.measure(ledger, "inner", runs=3, data="zeros")
    outer = ledger.record("outer", [1], unit="s", path="end to end", data="real")
    ratio = ledger.reduce("ratio", outer.claims["median"], inner.claims["median"])
    notes = ledger.claim("r", ratio).notes
    assert "it mixes different paths: end to end, in process" in notes
    assert "it mixes different input data: real, zeros" in notes


def test_progress_shows_the_time_left_on_a_terminal_only(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for terminal in (True, False):
        monkeypatch.setattr("sys.stderr", screen := io.StringIO())
        screen.isatty = lambda terminal=terminal: terminal
        with progress.bar("[x]", wanted=True) as show:
            show(3, 10)
        assert ("ETA 7 s" in screen.getvalue() and "[x]" in screen.getvalue()) is terminal


def test_ctrl_c_keeps_the_whole_rounds_and_goes_on_to_the_caller(rig, ledger):
    def interrupt():
        if (rig.round, rig.slot) == (14, 1):
            raise KeyboardInterrupt
        return 1.0

    rig.distort = interrupt
    with pytest.raises(KeyboardInterrupt) as raised:
        rig.compare(ledger, 2, runs=50)
    verdict = evidence.verify(ledger).claims["x/verdict"]
    assert (verdict.value, verdict.samples) == ("slower", 12)
    assert "interrupted after 12 runs" in verdict.notes and "Slower" in raised.value.__notes__[0]
