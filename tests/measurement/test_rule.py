"""Seeded simulations of the engine and its rule."""

import math
import random
from collections import Counter
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from evidence.runs import resolution
from evidence_verify.ops.timing import totals
from evidence_verify.ops.timing.pairs import Estimate
from tests.measurement import simulation as sim
from tests.measurement.simulation import at_random, periodic, steady

TRIALS = 40
OUT_OF_PHASE = {"in_phase": False}
kinds = pytest.mark.parametrize("is_suite", [False, True], ids=["in process", "in a suite"])


def gates(ledger, sides, is_suite, trials=TRIALS, **options):
    found = (sim.compared(ledger, *sides, s, is_suite=is_suite, **options) for s in range(trials))
    return Counter(one.gate for one in found)


ALWAYS = {
    "no change": (steady(), steady(), "passed"),
    "a tenth more": (steady(), steady(1.1), "failed"),
    "a periodic cost": (steady(), periodic(5), "failed"),
    "a growing cache": (steady(), sim.growing, "failed"),
    "a longer periodic cost": (
        periodic(12, **OUT_OF_PHASE),
        periodic(19.4, **OUT_OF_PHASE),
        "failed",
    ),
    "a periodic cost, and a hiccup of the baseline": (sim.one_hiccup, periodic(5), "failed"),
    "a pause removed at a cost to each call": (periodic(5), steady(1.1), "passed"),
    "a compiler that ends at a random time": (sim.compiled_late, sim.compiled_late, "passed"),
}


@kinds
@pytest.mark.parametrize("name", ALWAYS)
def test_what_is_always_decided_rightly(ledger, name, is_suite):
    *sides, gate = ALWAYS[name]
    assert gates(ledger, sides, is_suite, 20) == {gate: 20}


@kinds
@pytest.mark.parametrize(
    "sides",
    [(steady(), at_random(5)), (at_random(5), at_random(11)), (at_random(5), at_random(5, 11))],
    ids=["new", "longer", "more frequent"],
)
def test_random_pauses_that_add_a_fifth_seldom_pass(ledger, sides, is_suite):
    found = gates(ledger, sides, is_suite)
    assert found["passed"] <= 2 and found["failed"] >= 30


@kinds
@pytest.mark.parametrize(
    "side", [at_random(5), periodic(5, **OUT_OF_PHASE)], ids=["random", "periodic"]
)
def test_the_same_pauses_on_both_sides_pass(ledger, side, is_suite):
    assert gates(ledger, (side, side), is_suite)["passed"] >= 38


def test_a_small_rare_cost_is_not_diluted_where_it_tips_the_scales(ledger):
    def candidate(process):
        return (cost + 0.04 for cost in periodic(0.6)(process))

    assert gates(ledger, (steady(), candidate), True)["passed"] <= 2


def test_one_slow_process_in_five_seldom_passes(ledger):
    assert gates(ledger, (steady(), sim.one_process_in_five), True)["passed"] <= 2


@kinds
def test_a_longer_first_look_meets_a_later_cost(ledger, is_suite):
    late = steady(), periodic(50, 250)
    assert gates(ledger, late, is_suite, 3) == {"passed": 3}
    assert gates(ledger, late, is_suite, 3, min_time=2.5) == {"failed": 3}


@kinds
@pytest.mark.parametrize(
    ("sides", "builds"),
    [
        ((steady(), steady(1.05)), False),
        ((sim.heavy_tailed(1), sim.heavy_tailed(1.05)), False),
        ((sim.drifting(1), sim.drifting(1.05)), False),
        ((sim.first_build(1.03), steady(1.05)), True),
    ],
    ids=["plain", "heavy tails", "drift", "a biased build"],
)
def test_exactly_at_the_limit_it_seldom_decides(ledger, sides, builds, is_suite):
    trials = 100 if builds else TRIALS  # which is close enough to 5 % to need more
    found = gates(ledger, sides, is_suite, trials, builds=builds)
    assert found["passed"] <= trials / 20 and found["failed"] <= trials / 20


@pytest.mark.parametrize("bias", [0.97, 1.03])
def test_a_bias_fails_the_control_given_the_rounds(ledger, bias):
    sides = sim.first_build(bias), steady(1.06)
    found = (sim.compared(ledger, *sides, seed, is_suite=False, runs=4000) for seed in range(10))
    assert {one.control_state for one in found} == {"failed"}


def test_noise_alone_condemns_under_once_in_ten_thousand(ledger):
    """Runs are independent, so three in a row fail with the cube of one's chance."""
    found = (sim.compared(ledger, steady(), steady(), seed, is_suite=False) for seed in range(300))
    generously = (sum(one.control_state == "failed" for one in found) + 3) / 300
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
    assert gated.rounds == 64  # the first look, after half a second of each side
    assert rig.compare(ledger, 1.0, max_time=100).verdict == "equivalent"


def test_a_gate_that_is_in_reach_goes_on_past_the_default_limit_only(rig, ledger):
    noisy(rig, 0.5)
    assert rig.compare(ledger, 1.0, fail_if_slower=0.05, max_time=60).gate == "undecided"
    noisy(rig, 0.5)
    patient = rig.compare(ledger, 1.0, fail_if_slower=0.05)
    assert patient.gate == "passed" and 60 < patient.seconds < 300


@pytest.mark.parametrize(("low", "seconds"), [(0.99, 60 * 1.2**2), (1.01, math.inf)])
def test_a_gate_at_its_limit_is_in_reach_while_nothing_may_have_changed(low, seconds):
    estimate = Estimate(1.05, (low, 1.11))
    found = SimpleNamespace(rule=SimpleNamespace(gate=(1, 20)), effect=estimate, sure=estimate)
    assert resolution.soonest(found, 60) == pytest.approx(seconds)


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


@pytest.mark.parametrize(
    ("wall", "cpu", "unqueued", "quiet", "busy"),
    [
        (1, 1, 1, "passed", "passed"),
        (1, 1, 2, "passed", "undecided"),
        (1.4, 1, 2, "failed", "failed"),
        (0.6, 1.3, 0.6, "passed", "undecided"),
        (1, 1.1, 1.1, "passed", "failed"),
    ],
    ids=["no change", "a hidden loss", "a lost thread", "more work in more threads", "more work"],
)
def test_under_load_threads_pass_only_by_both_clocks(ledger, wall, cpu, unqueued, quiet, busy):
    rule = sim.compared(ledger, steady(), steady(), 0, is_suite=False, runs=2).rule
    rule = rule.model_copy(update={"clock": "wall"})
    first, *others = (totals.Times(np.full(14, x), np.ones(14)) for x in (wall, cpu, unqueued))
    found = [totals.analyse(rule, first, others, load).gate for load in (None, Fraction(1, 2))]
    assert found == [quiet, busy]


@pytest.mark.parametrize(
    ("ratio", "load", "gate"),
    [
        (0.1, 0.8, "passed"),
        (0.1, 0.85, "undecided"),
        (0.8, 0.12, "passed"),
        (0.9, 0.12, "undecided"),
        (0.001, 1, "undecided"),
        (1.2, 0.5, "failed"),
    ],
)
def test_wall_time_passes_with_room_for_what_the_load_could_hide(ledger, ratio, load, gate):
    rule = sim.compared(ledger, steady(), steady(), 0, is_suite=False, runs=2).rule
    rule = rule.model_copy(update={"clock": "wall", "one_core": False})
    found = totals.analyse(rule, totals.Times(np.full(14, ratio), np.ones(14)), (), Fraction(load))
    assert found.bounded().gate == gate
    assert found.gate == gate.replace("passed", "undecided")  # as stored ledgers are read
