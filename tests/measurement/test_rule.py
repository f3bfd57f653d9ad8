"""Seeded simulations of the rule, which stop as a real run does."""

import math
import random

import numpy as np
import pytest

from evidence.runs import resolution
from evidence_verify.ops.timing.comparison import Arms, Rule, analyse

RULE = Rule(
    baseline="a", control="a2", again="b2", precision=[1, 200], confidence=[19, 20],
    band=[1, 200], widen=True, gate=[1, 20], instrument="rig", run="run",
    clock="timer", together=False, one_core=False, builds=False, uncounted=False,
)  # fmt: skip


def arms(seed, rounds, ratio, noise, first=1.0, second=1.0):
    means = np.array([[ratio], [ratio], [first], [second]])
    return means * np.exp(np.random.default_rng(seed).normal(0, noise, (4, rounds)))


def run(times):
    count = 8
    while True:
        found = analyse(Arms(*times[:, :count]), RULE, None, False)
        if resolution.answered(found) or count >= times.shape[1]:
            return found
        count += max(1, count // 10)


@pytest.mark.parametrize("noise", [0.002, 0.05])
def test_exactly_at_the_limit_it_seldom_decides(noise):
    gates = [run(arms(seed, 300, 1.05, noise)).gate for seed in range(100)]
    assert gates.count("passed") <= 5 and gates.count("failed") <= 5


@pytest.mark.parametrize(("ratio", "gate"), [(1.0, "passed"), (1.1, "failed")])
def test_away_from_the_limit_it_decides_rightly(ratio, gate):
    assert {run(arms(seed, 1000, ratio, 0.05)).gate for seed in range(50)} == {gate}


@pytest.mark.parametrize("arm", ["first", "second"])
@pytest.mark.parametrize("bias", [0.97, 1.03])
def test_a_biased_baseline_lets_no_slowdown_pass(arm, bias):
    gates = [run(arms(seed, 300, 1.051, 0.02, **{arm: bias})).gate for seed in range(100)]
    assert gates.count("passed") <= 5


@pytest.mark.parametrize("arm", ["first", "second"])
def test_a_bias_fails_the_control_given_200_rounds(arm):
    every = (Arms(*arms(seed, 200, 1.06, 0.02, **{arm: 1.03})) for seed in range(100))
    assert {analyse(times, RULE, None, False).control_state for times in every} == {"failed"}


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_noise_alone_condemns_under_once_in_ten_thousand(noise):
    """Runs are independent, so three in a row fail with the cube of one's chance."""
    states = [run(arms(seed, 200, 1.0, noise)).control_state for seed in range(300)]
    generously = (states.count("failed") + 3) / len(states)
    assert generously**3 < 1e-4


def noisy(rig, sigma):
    rig.random = random.Random(2)
    rig.distort = lambda: math.exp(rig.random.gauss(0, sigma))


def test_a_gate_stops_when_it_is_decided_and_explains_the_verdict(rig, ledger, cli):
    noisy(rig, 0.02)
    gated = rig.compare(ledger, 1.0, max_time=100, fail_if_slower=0.05)
    assert (gated.gate, gated.verdict) == ("passed", "inconclusive")
    assert gated.answer.startswith("Passed: at most ") and gated.control_state == "unresolved"
    assert "control-held" not in gated.claims["gate"].note_codes
    ledger.seal()
    assert "  within the limit of 5 %" in cli("show").out
    assert cli("report").out.startswith(f"x: {gated.answer}")
    assert rig.compare(ledger, 1.0, max_time=100).rounds > 10 * gated.rounds


def test_an_undecided_gate_says_how_long_its_own_limit_would_take(rig, ledger):
    noisy(rig, 0.2)
    short = rig.compare(ledger, 1.0, max_time=1, fail_if_slower=0.05)
    assert short.gate == "undecided" and short.seconds < short.gate_seconds
    end = short.interval[1 if short.ratio < 1.05 else 0]  # that must come within the limit
    too_wide = (end - short.ratio) / (1.05 - short.ratio)
    assert short.gate_seconds == pytest.approx(short.seconds * too_wide**2)
    assert "Too noisy to decide the limit of 5 % in 1 s. It would take about" in str(short)
    longer = rig.compare(ledger, 1.0, max_time=5 * short.gate_seconds, fail_if_slower=0.05)
    assert longer.gate == "passed" and longer.gate_seconds is None and not longer.advice
