import itertools
import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import evidence
from evidence.ledger.read import access
from evidence.system import progress
from evidence_verify.ops.timing.pairs import rank
from tests.conftest import codes
from tests.forger import Forger


def noisy(rig, sigma=0.02):
    rig.distort = lambda: math.exp(rig.random.gauss(0, sigma))


def with_control(rig, ledger, control, ratio=1.066, **options):
    rig.distort = lambda: control if rig.arm == 1 else 1.0
    return rig.compare(ledger, ratio, **{"runs": 20} | options)


@pytest.mark.parametrize(
    ("ratio", "verdict"), [(1.0, "equivalent"), (1.05, "slower"), (0.98, "faster"), (0.7, "faster")]
)
def test_the_verdict_is_the_auditors(rig, ledger, ratio, verdict):
    noisy(rig)
    result = rig.compare(ledger, ratio, max_time=100)
    assert (result.verdict, result.standing) == (verdict, "open")
    assert result.interval[0] < ratio < result.interval[1]
    claims = evidence.verify(ledger).claims
    found = [claims[f"x/{part}"].value for part in ("verdict", "ratio", "ratio/low", "control")]
    assert found == [verdict, result.ratio, result.interval[0], result.control]


def test_how_it_is_printed(rig, ledger):
    def first_line(control, ratio, **options):
        return str(with_control(rig, ledger, control, ratio, **options)).splitlines()[0]

    assert first_line(1.0004, 1.0122) == "Slower by 1.20 % (1.15 to 1.25)."
    gated = {"fail_if_slower": 0.05}
    assert first_line(1.01, 1.1055, **gated) == (
        "Failed: 10.0 % slower (8.6 to 11.5), over the limit of 5 %."
    )
    assert first_line(1.01, 0.804, **gated) == (
        "Passed: 20.0 % faster (18.9 to 21.1), within the limit of 5 %."
    )
    assert first_line(1.1, 1, **gated) == (
        "Baseline unsteady: two runs of the same code differ: their ratio is 1.1000 "
        "(limit ±1.25 %)."
    )
    noisy(rig, 0.1)
    unsure = rig.compare(ledger, 1.0, max_time=1)
    assert unsure.verdict == "inconclusive" and "Too noisy to resolve ±0.5 %" in str(unsure)
    assert "It would take about" in unsure.advice[0]


def test_a_large_win_takes_few_rounds(rig, ledger):
    noisy(rig)
    large, none = (rig.compare(ledger, ratio, max_time=100) for ratio in (0.7, 1.0))
    assert large.band == pytest.approx(0.03, abs=0.003) and none.band == 0.005
    assert large.rounds == 92 < none.rounds / 2  # the first look, after half a second of each side


DISTORTIONS = {
    "drift": lambda rig: 1 + rig.round / 500 + (rig.slot or 0) / 1500,
    "heavy tails": lambda rig: rig.random.paretovariate(2.5) if rig.random.random() < 0.2 else 1,
}


@pytest.mark.parametrize("ratio", [1.0, 1.02])
def test_times_that_have_no_mean_get_no_verdict(rig, ledger, ratio):
    rig.distort = lambda: rig.random.paretovariate(0.7) if rig.random.random() < 0.2 else 1
    assert rig.compare(ledger, ratio, runs=2000).verdict == "inconclusive"


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize(("ratio", "verdict"), [(1.0, "equivalent"), (1.02, "slower")])
def test_a_bad_machine_does_not_move_the_verdict(rig, ledger, distortion, ratio, verdict):
    rig.distort = lambda: DISTORTIONS[distortion](rig) * math.exp(rig.random.gauss(0, 0.002))
    result = rig.compare(ledger, ratio, max_time=1e6, precision=0.003)
    assert result.verdict == verdict and result.ratio == pytest.approx(ratio, abs=0.004)


@pytest.mark.parametrize(("ratio", "gate"), [(1.0, "passed"), (1.2, "failed")])
def test_a_slow_place_in_the_order_widens_the_interval_and_misleads_nobody(
    rig, ledger, ratio, gate
):
    """It falls on one side or the other in every round, so the ratios form two clusters."""
    rig.distort = lambda: (1.08 if rig.slot == 1 else 1) * math.exp(rig.random.gauss(0, 0.002))
    result = rig.compare(ledger, ratio, runs=200, fail_if_slower=0.05)
    assert result.gate == gate and result.interval[0] < ratio < result.interval[1]


def test_warm_caches_favour_nobody(rig, ledger):
    last = [None]

    def work(data):
        def function():
            rig.now += 0.01 * (1 if last[0] == data else 1.5) * math.exp(rig.random.gauss(0, 0.01))
            last[0] = data

        return function

    result = ledger.compare("x", work("one copy"), work("another"), timer=rig.timer, runs=20000)
    assert result.verdict == "equivalent"


def test_the_interval_holds_however_often_one_looks():
    """The exact chance that the count of ratios below the median ever leaves the interval."""
    alive = np.ones(1)
    for pairs in range(1, 1500):
        alive = np.convolve(alive, [0.5, 0.5])
        if (k := rank(pairs, Fraction(19, 20))) is not None:
            alive[: k + 1] = alive[pairs - k :] = 0
    assert 0.02 < 1 - alive.sum() <= 0.05


def test_pairing_and_order_are_recorded(rig, ledger):
    rig.distort = lambda: 1 + (rig.slot or 0)
    rig.compare(ledger, 1.0, runs=120)
    ledger.seal()
    (rounds,) = access.sound(ledger.path).facts("rounds")
    order = np.frombuffer(rounds.node.facts["order"], np.uint8).reshape(60, 4)
    assert len({tuple(row) for row in order}) == 8 and (order[:, 0] % 2 == order[:, 1] % 2).all()
    for arm, name in enumerate(rounds.node.facts["arms"]):
        slots = np.argsort(order)[:, arm] % 2
        assert (ledger.series(name)[0].values[arm % 2 :: 2] == 2**-7 * (1 + slots)).all()


def test_both_sides_make_the_same_calls_and_a_slow_first_one_is_told_apart(rig, ledger):
    calls = {"old": 0, "new": 0}

    def work(side, seconds, first):
        def function():
            calls[side] += 1
            rig.now += seconds if calls[side] > 1 else first

        return function

    sides = work("old", 2**-16, 2**-16), work("new", 2**-15, 2)
    result = ledger.compare("x", *sides, timer=rig.timer)
    assert (result.ratio, calls["old"]) == (2, calls["new"])
    assert "But the candidate's first call took 2 s (the baseline's 15 µs)" in result.answer
    assert result.to_json()["calls"] == 32 * result.rounds


def test_a_rare_cost_counts_and_is_named(rig, ledger):
    calls = itertools.count(1)

    def rebuilding():
        rig.now += 2**-10 if next(calls) % 200 else 2**-10 + 0.2

    result = ledger.compare("x", rig.work(2**-10), rebuilding, timer=rig.timer, fail_if_slower=0.05)
    assert result.gate == "failed" and result.ratio == pytest.approx(2, abs=0.1)
    assert result.answer.endswith(
        "The typical call is unchanged, but about once in 220 calls the candidate takes 200 ms "
        "longer."
    )


def test_slow_preparation_does_not_cut_the_first_look_short(rig, ledger, monkeypatch):
    monkeypatch.setattr("evidence.measurement.rounds.time", SimpleNamespace(monotonic=rig.timer))
    calls = itertools.count(1)

    def rebuilding():
        rig.now += 2**-10 if next(calls) % 100 else 0.1

    options = {"timer": rig.timer, "prepare": rig.work(0.05), "fail_if_slower": 0.05}
    assert ledger.compare("x", rig.work(2**-10), rebuilding, **options).gate == "failed"


def test_without_a_sign_of_a_difference_only_a_given_time_limit_makes_it_go_on(rig, ledger):
    noisy(rig, 0.04)
    quick, patient = (rig.compare(ledger, 1.0, **given) for given in ({}, {"max_time": 1000}))
    assert (quick.verdict, patient.verdict) == ("inconclusive", "equivalent")
    assert quick.seconds < patient.seconds / 4
    assert 0.98 <= quick.interval[0] < 1 < quick.interval[1] <= 1.02


def test_a_log_gets_a_line_of_progress_now_and_then(rig, ledger, monkeypatch, caplog):
    rig.compare(ledger, 1.0, runs=4)
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    rig.compare(ledger, 1.0, runs=4, progress=False)
    assert not caplog.messages
    rig.compare(ledger, 1.0, runs=4)
    assert [line.partition(" after ")[0] for line in caplog.messages] == [
        "x: 2 rounds",
        "x: 4 rounds",
    ]


def test_three_failed_controls_condemn_the_instrument(rig, ledger):
    for count, control in enumerate((0.9217, 1.0671, 1.0081), 1):
        result = with_control(rig, ledger, control)
        assert (result.verdict, result.standing) == ("inconclusive", "refused")
        assert (result.ratio, result.control) == pytest.approx((2.132 / (1 + control), control))
        assert result.control_state == "failed" and ("is unreliable" in str(result)) is (count == 3)
    ledger.close()
    with evidence.Ledger("ledger") as later:
        lucky = with_control(rig, later, 1.0, name="y")
        relabelled = with_control(rig, later, 1.0, name="y", path="in-process")
        other = later.compare("z", rig.work(1), rig.work(1), timer=lambda: rig.now, runs=8)
    assert lucky.verdict == "slower" and "is unreliable" in str(lucky)
    assert "is unreliable" in str(relabelled) and "is unreliable" not in str(other)
    audit = evidence.verify()
    assert audit.ok and codes(audit) == ["instrument-condemned"]
    assert "is unreliable" in "".join(audit.claims["y/ratio"].notes)


def test_a_condemned_instrument_samples_on_and_is_restored(rig, ledger):
    noisy(rig, 0.01)
    quick = rig.compare(ledger, 1.0, fail_if_slower=0.05)
    assert (quick.gate, quick.control_state) == ("passed", "unresolved")
    for _ in range(3):
        with_control(rig, ledger, 1.2)
    assert "is unreliable" not in str(with_control(rig, ledger, 1.0, runner="another"))
    noisy(rig, 0.01)
    for count in (1, 2, 3):
        result = rig.compare(ledger, 1.0, fail_if_slower=0.05)
        assert result.control_state == "held" and ("is unreliable" in str(result)) is (count < 3)
    assert not codes(evidence.verify(ledger))


def test_a_ledger_says_once_that_it_needs_a_newer_auditor(rig, ledger, caplog):
    with evidence.Ledger("new") as new:  # which nobody can have audited before
        rig.compare(new, 1.0, runs=8)
    rig.measure(ledger, runs=3)
    ledger.seal()
    assert not caplog.text
    for _ in range(2):
        rig.compare(ledger, 1.0, runs=8)
    ledger.close()
    with evidence.Ledger("ledger") as later:
        rig.compare(later, 1.0, runs=8)
    assert caplog.text.count("needs evidence 0.3.0 or later") == 1


def test_only_telling_controls_count_towards_condemnation(rig, ledger):
    for options in [{"runs": 3}] * 3 + [{}, {}, {"aa_band": 0.1}]:
        assert "is unreliable" not in str(with_control(rig, ledger, 1.0671, **options))
    assert not codes(evidence.verify(ledger))
    assert "is unreliable" in str(with_control(rig, ledger, 1.0671))
    assert codes(evidence.verify(ledger)) == ["instrument-condemned"]


def test_nothing_of_an_earlier_run_passes_for_the_latest(rig, ledger):
    def standing():
        return {n for n, c in evidence.verify(ledger).claims.items() if c.value is not None}

    with_control(rig, ledger, 1.0, fail_if_slower=0.5)
    ledger.judge("x", 0.95, spread=0.01, by="the lab")
    for _ in range(2):
        results = ledger.compare("x", rig.work(1), {"a": rig.work(1)}, timer=rig.timer, runs=8)
        assert "an outside judge disagreed with an earlier run" in str(results["a"])
    assert {name.split("/")[1] for name in standing()} == {"a", "baseline"}
    with pytest.raises(ZeroDivisionError):
        ledger.compare("x", rig.work(1), lambda: 1 / 0, timer=rig.timer)
    assert not standing()


def test_a_judge_cannot_dispute_what_was_not_resolved(rig, ledger):
    with_control(rig, ledger, 1.0, runs=3)
    with pytest.raises(evidence.InputError, match="is a ratio"):
        ledger.judge("x", -0.05, spread=0.01, by="the lab")
    assert ledger.judge("x", 0.95, spread=0.01, by="the lab").value == "unresolved"


def test_the_band_can_be_fixed_and_a_loose_one_is_shown(rig, ledger):
    assert with_control(rig, ledger, 1.02, 0.7).verdict == "faster"
    assert with_control(rig, ledger, 1.02, 0.7, aa_band=0.01).standing == "refused"
    loose = with_control(rig, ledger, 1.02, aa_band=0.05, precision=0.02)
    assert loose.verdict == "slower"
    assert sum("looser than the default" in note for note in loose.claims["ratio"].notes) == 2


def test_a_failed_control_cannot_be_left_off(rig, ledger):
    with_control(rig, ledger, 1.0671)
    ledger.seal()
    forger = Forger.load(ledger.path)
    (seal,) = forger.seals.values()
    seal["nodes"] = [n for n in seal["nodes"] if forger.nodes[n].get("op") != "totals_control"]
    claim = evidence.verify(forger.write("forged")).claims["x/ratio"]
    assert claim.standing == "refused" and "lacks its check" in claim.reason


def test_several_candidates_share_the_rounds(rig, ledger):
    candidates = {"same": rig.work(0.01), "double": rig.work(0.02)}
    results = ledger.compare("x", rig.work(0.01), candidates, timer=rig.timer, runs=12)
    assert {label: r.verdict for label, r in results.items()} == {
        "same": "equivalent",
        "double": "slower",
    }
    assert ledger.lookup("x/double/ratio").value == pytest.approx(2)


@pytest.mark.parametrize(
    ("ratio", "control", "runs", "gate"),
    [
        (1.03, 1, 20, "failed"),
        (1.01, 1, 20, "passed"),
        (1.01, 1, 3, "undecided"),
        (1, 2, 20, "undecided"),
    ],
)
def test_the_gate(rig, ledger, ratio, control, runs, gate):
    assert with_control(rig, ledger, control, ratio, runs=runs, fail_if_slower=0.02).gate == gate
    with_control(rig, ledger, 1.0)
    assert ledger.lookup("x/gate").standing == "unmeasured"


@pytest.mark.parametrize(
    ("figure", "spread", "agreement", "standing"),
    [
        (1.06, 0.01, "agrees", "open"),
        (0.95, 0.01, "disagrees", "refused"),
        (1, 0.1, "unresolved", "open"),
    ],
)
def test_an_outside_judge(rig, ledger, figure, spread, agreement, standing):
    with_control(rig, ledger, 1.0)
    assert ledger.judge("x", figure, spread=spread, by="the lab").value == agreement
    verdict = evidence.verify(ledger).claims["x/verdict"]
    assert verdict.standing == standing
    assert ("suspect our instrument" in str(verdict.reason)) is (agreement == "disagrees")
    assert ("not resolved" in "".join(verdict.notes)) is (agreement == "unresolved")


def test_a_judge_of_an_absolute_figure_may_use_another_unit(ledger, cli):
    ledger.record("t", [0.010, 0.011, 0.012], unit="s")
    ledger.seal()
    said = ("judge", "t/median", "--by", "the lab", "--unit", "ms", "--spread", "0.5", "--figure")
    assert cli(*said, "11.2").code == 0 and ledger.lookup("t/median").standing == "unchecked"
    assert cli(*said, "13").code == 3 and ledger.lookup("t/median").standing == "refused"
    assert cli(*said, "5%").code == 2


def test_a_result_has_no_claims_of_a_candidate_whose_label_starts_with_its_own(rig, ledger):
    work = {label: rig.work(2**-7) for label in ("other", "src", "src/cli", "baseline/old")}
    results = ledger.compare("x", rig.work(2**-7), work, timer=rig.timer, runs=2)
    for label, result in results.items():
        assert result.claims["candidate/median"].name == f"x/{label}/median"
        assert result.claims.keys() == results["other"].claims.keys()
        assert not any("old" in part for part in result.claims)
