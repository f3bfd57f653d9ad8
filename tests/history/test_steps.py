import numpy as np
import pytest

from benchmarks import change_points
from evidence.history.drift import steps_and_drifts
from tests.conftest import shared


def noisy(levels, noise=0.01, seed=0):
    return np.asarray(levels, float) * np.random.default_rng(seed).lognormal(0, noise, len(levels))


def found(values):
    steps, drifts = steps_and_drifts(values)
    return [step.at for step in steps], len(drifts)


@pytest.mark.parametrize(("before", "after"), [(9, 3), (3, 9), (6, 6), (500, 3), (40, 40)])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_step_is_found_three_points_after_it(before, after, noise):
    assert found(noisy([1] * before + [1.2] * after, noise)) == ([before], 0)


@pytest.mark.parametrize(
    "levels",
    [
        [],
        [1],
        [1, 2],
        [1] * 50,
        [0] * 50,
        [1] * 20 + [9] + [1] * 20,
        [1] * 20 + [9, 9],
        [1e308] * 9,
    ],
)
def test_a_spike_is_no_change(levels):
    assert found(noisy(levels, 0)) == found(noisy(levels, 0.001)) == ([], 0)


def test_a_step_and_its_revert():
    assert found(noisy([1] * 30 + [1.1] * 8 + [1] * 30)) == ([30, 38], 0)


@pytest.mark.parametrize(("count", "noise"), [(30, 0.01), (60, 0), (60, 0.01), (200, 0.02)])
def test_a_slope_is_a_drift_and_no_flight_of_steps(count, noise):
    steps, (drift,) = steps_and_drifts(noisy(np.linspace(1, 1.3, count), noise))
    assert not steps and drift.after / drift.before == pytest.approx(1.27, abs=0.04)


def test_hosts_of_two_speeds_in_random_order_are_no_change():
    assert found(noisy(np.random.default_rng(1).choice([1, 1.4], 1000))) == ([], 0)


def test_real_histories():
    real, shuffled = (shared(f"histories/steps-{kind}.json.gz") for kind in ("real", "shuffled"))
    assert change_points.f1(change_points.ours, change_points.load(real)) >= 0.68
    assert change_points.false_alarms(change_points.ours, change_points.load(shuffled)) <= 1
