"""Two implementations over several cases, and the mean of several comparisons."""

import math
import random

import pytest

import evidence
from evidence import InputError


def kernels(noise=0.0):
    now, draw = [0.0], random.Random(0)

    def old(n, *_):
        now[0] += n / 1024 * math.exp(draw.gauss(0, noise))

    def new(n, gain):
        now[0] += n / 1024 / gain * math.exp(draw.gauss(0, noise))

    return old, new, {"timer": lambda: now[0], "max_load": 1, "max_drift": 1}


def test_speedups_their_mean_and_their_rates(ledger):
    old, new, options = kernels()
    cases = {(8, 8): (8, 2), "large": (32, 8)}
    work = lambda n, _: (2 * n**3, "FLOP")  # noqa: E731
    result = ledger.compare_cases("mm", old, new, cases, work=work, runs=20, **options)
    assert (result.speedup, result.speedup_interval, result.verdict) == (4, (4, 4), "faster")
    assert (result.control, result.comparisons["8x8"].control_state) == (1, "held")
    assert "speed-up is 4.000× (4.000 to 4.000)" in str(result) and "MFLOP/s" in str(result)
    claims = evidence.verify(ledger).claims
    assert [claims[f"mm/{n}"].value for n in ("speedup/low", "large/speedup", "ratio")] == [
        4,
        8,
        0.25,
    ]
    rate = claims["mm/large/candidate/rate"]
    assert (rate.value, rate.unit, rate.constants[0].value) == (2**16 * 256, "FLOP/s", 2**16)

    ledger.compare_cases("mm", old, new, {"large": (32, 8)}, runs=12, **options)
    for name in ("8x8/speedup", "8x8/ratio", "large/candidate/rate"):
        assert ledger.lookup(f"mm/{name}").reason.startswith("retired")
    assert ledger.lookup("mm/speedup").value == 8


def test_the_mean_has_an_interval_over_the_rounds(ledger):
    old, new, options = kernels(0.02)
    cases = {gain: (8, gain) for gain in (1, 2, 4)}
    result = ledger.compare_cases("mm", old, new, cases, runs=100, **options)
    low, high = result.speedup_interval
    assert 1.9 < low < 2 < high < 2.1 and result.to_json()["comparisons"]["2"]["rounds"] == 100


def test_prepare_takes_the_case_and_gives_the_arguments(ledger):
    seen = []
    for prepare, wanted in [(lambda x: [*x, 0], [1, 0]), (lambda x: None, [1])]:
        ledger.compare_cases("c", seen.append, seen.append, {"a": [1]}, prepare=prepare, runs=1)
        assert seen[-1] == wanted


@pytest.mark.parametrize("cases", [{}, [1], {1: 1, "1": 1}, {" ": 1}])
def test_wrong_cases(ledger, cases):
    with pytest.raises(InputError, match="label"):
        ledger.compare_cases("c", abs, abs, cases)


def test_the_cases_share_one_chance_of_a_false_alarm(rig, ledger):
    """The same rounds show a difference on their own, but not as one of a hundred."""

    def first_verdict(count):
        rig.random.seed(1)
        old, new, options = kernels(0.01)
        cases = dict.fromkeys(range(count), (8, 1.04))
        result = ledger.compare_cases(f"of {count}", old, new, cases, runs=14, **options)
        return result.comparisons["0"].interval[1] < 1, result.comparisons["0"].verdict

    assert [first_verdict(count) for count in (1, 100)] == [
        (True, "faster"),
        (True, "inconclusive"),
    ]
