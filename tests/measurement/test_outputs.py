import itertools
import math
import random
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence.measurement import functions
from evidence.measurement.outputs import equal


@pytest.fixture
def compare(rig, ledger):
    """The candidate takes half the time, and each side returns what its function does."""

    def run(baseline, candidate, **options):
        def side(seconds, result):
            return lambda: rig.work(seconds)() or result()

        sides = side(0.02, baseline), side(0.01, candidate)
        return ledger.compare("x", *sides, timer=rig.timer, runs=8, fail_if_slower=0.05, **options)

    return run


def test_a_fast_wrong_result_does_not_win(compare, ledger):
    wrong = compare(lambda: 1, lambda: 2, same_output=True)
    assert (wrong.gate, wrong.verdict, wrong.same_output) == ("failed", "inconclusive", False)
    claims = evidence.verify(ledger).claims
    assert {claims[f"x/{part}"].standing for part in ("ratio", "candidate/median")} == {"refused"}
    right = compare(lambda: 1, lambda: 1, same_output=True)
    assert (right.gate, right.standing, right.same_output) == ("passed", "open", True)


def test_a_function_may_say_what_agrees(compare):
    assert compare(lambda: 0.3, lambda: 0.1 + 0.2, same_output=math.isclose).same_output
    assert compare(lambda: 0.3, lambda: 0.4, same_output=math.isclose).same_output is False


def test_a_result_that_goes_wrong_later_or_shares_a_buffer_is_caught(compare):
    calls, buffer = itertools.count(), np.zeros(2)
    assert compare(lambda: True, lambda: next(calls) < 12, same_output=True).same_output is False
    fill = lambda x: lambda: (buffer.fill(x), buffer)[1]  # noqa: E731
    assert compare(fill(1), fill(2), same_output=True).same_output is False


def test_the_same_output_is_asked_of_timed_calls_too(compare):
    calls = itertools.count()
    assert compare(lambda: True, lambda: next(calls) != 7, same_output=True).same_output is False


def test_a_check_holds_both_sides(compare):
    right = compare(lambda: 1, lambda: 2, check=lambda output: output > 0)
    assert (right.gate, right.checked, right.caveats) == ("passed", 8, [])
    wrong = compare(lambda: 1, lambda: 0, check=lambda output: output > 0)
    assert (wrong.gate, wrong.exit_code, wrong.claims["ratio"].standing) == ("failed", 3, "refused")
    assert wrong.answer == "Wrong output: the check rejected the output of a timed call."
    assert wrong.claims["baseline/median"].standing == "open"
    wrong = compare(lambda: 0, lambda: 1, check=lambda output: output > 0)
    assert (wrong.exit_code, wrong.claims["baseline/median"].standing) == (3, "refused")
    assert "rejected an output of the baseline" in str(wrong)


@pytest.fixture
def measure(rig, ledger):
    def run(result, seconds=0.02, **options):
        work = rig.work(seconds)
        function = options.pop("function", lambda: work() or result())
        return ledger.measure("x", function, timer=rig.timer, **{"runs": 8} | options)

    return run


def test_a_measurement_says_how_many_calls_were_checked(measure, ledger):
    right = measure(lambda: 1, check=lambda output: output == 1)
    assert (right.standing, right.checked, right.to_json()["checked"]) == ("open", 8, 8)
    assert "The output was checked in 8 timed calls." in str(right)
    calls = itertools.count()
    wrong = measure(lambda: next(calls) < 6, check=bool)
    assert (wrong.result, wrong.exit_code, bool(wrong)) == ("wrong output", 3, False)
    assert evidence.verify(ledger).claims["x/median"].standing == "refused"


def test_a_rejection_stands_against_a_rerun_of_the_same_code(measure, ledger):
    for output in (0, 1, 1):
        again = measure(lambda output=output: output, check=bool)
    assert (again.result, again.exit_code) == ("wrong output", 3)
    assert "evidence discard x/median" in str(again)
    ledger.discard("x/median", reason="a loose cable")
    assert measure(lambda: 1, check=bool)


def test_a_rejection_stands_against_a_comparison_until_the_code_changes(compare, ledger):
    def run(output):
        return compare(lambda: 1, lambda: output, check=bool, attachments=[ledger.attach("k.txt")])

    Path("k.txt").write_text("racy")
    run(0)
    again = run(1)
    assert (again.gate, again.claims["baseline/median"].standing) == ("failed", "open")
    assert "evidence discard x/ratio" in str(again)
    Path("k.txt").write_text("mended")
    assert run(1).gate == "passed"


def test_any_call_of_a_batch_and_of_a_long_run_may_be_checked(measure, monkeypatch):
    monkeypatch.setattr(functions, "_lots", random.Random(0))
    calls, seen = itertools.count(), []
    found = measure(calls.__next__, 1e-4, runs=200, check=lambda n: seen.append(n) is None)
    assert found.checked == len(seen) < 60 and max(seen) > next(calls) / 2
    assert {n % 8 for n in seen} == set(range(8))
    assert found.claims["median"].value == pytest.approx(1e-4)


def test_a_check_gets_what_was_prepared(measure, rig):
    work, numbers = rig.work(0.02), itertools.count()
    options = {"prepare": lambda: (next(numbers), 2), "check": lambda c, a, b: c == a * b}
    assert measure(None, function=lambda a, b: work() or a * b, **options)
    assert not measure(None, function=lambda a, b: work() or 0, **options)


def test_a_check_may_assert_but_not_answer_vaguely(measure):
    assert measure(lambda: 1, check=lambda output: np.testing.assert_equal(output, 1))
    assert not measure(lambda: 2, check=lambda output: np.testing.assert_equal(output, 1))
    assert not measure(lambda: np.arange(2), check=lambda output: output == 0)
    for answer in (None, 0.5, (False, "why")):
        with pytest.raises(evidence.InputError, match="have it return True, False or a witness"):
            measure(lambda: 1, check=lambda _, answer=answer: answer)


def test_a_check_goes_along_into_fresh_processes(blind, ledger):
    found = ledger.measure("x", int, check=bool, processes=1, runs=2)
    assert (found.result, found.checked) == ("wrong output", 1)


@pytest.mark.parametrize(
    ("scale", "error", "result"),
    [(1, 0, "checks passed"), (1, 1, "wrong output"), (0, 0, "uninformative")],
)
def test_a_witness_is_a_check(measure, ledger, scale, error, result):
    a = scale * np.eye(4, dtype="f4")
    check = lambda c: evidence.witness.matmul(ledger, "w", a, a, c)  # noqa: E731
    found = measure(lambda: a @ a + error, runs=2, check=check)
    assert found.result == result and "operands were not kept" in str(found.lead.notes)


def test_unasked_a_difference_is_a_caveat_unless_the_baseline_varies(compare):
    warned = compare(lambda: 1, lambda: 2)
    assert (warned.gate, warned.same_output) == ("passed", None)
    assert warned.answer.endswith(
        "5 %. But the two sides give different output; same_output=True would refuse that."
    )
    assert str(warned).count("different output") == 1
    buffer = np.zeros(2)
    fill = lambda x: lambda: (buffer.fill(x), buffer)[1]  # noqa: E731
    assert compare(fill(1), fill(2)).caveats == warned.caveats
    assert "output" not in str(compare(itertools.count().__next__, lambda: 2))
    assert "output" not in str(compare(lambda: 1, lambda: 1))


def test_results_that_cannot_be_compared_need_a_function(compare):
    class Awkward:
        def __eq__(self, other):
            raise TypeError

    assert compare(Awkward, Awkward).gate == "passed"
    with pytest.raises(evidence.InputError, match="a function that takes two results"):
        compare(Awkward, Awkward, same_output=True)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ({"k": [np.array([[1, np.nan]])]}, {"k": [np.array([[1, np.nan]])]}, True),
        (np.ones(3), np.ones(1), False),
        (np.ones(3), 1, False),
        (np.arange(3), np.array([0, 1, 3]), False),
        (math.nan, float("nan"), True),
        ([1], [1, 2], False),
        ("a", "b", False),
        (None, None, True),
    ],
)
def test_what_counts_as_equal(a, b, same):
    assert equal(a, b) is same


def test_commands_are_held_to_what_they_print_and_their_exit_code(blind, cli):
    def compare(*words):
        return cli("compare", *words, "-r", 2)

    wrong = compare("seq 100000", "seq 100001", "--same-output")
    assert wrong.code == 3 and wrong.out.startswith("Wrong output")
    assert compare("seq 100000", "seq 1 100000", "--same-output").code == 0
    assert compare("true", "false", "-i", "--same-output").code == 3
    assert "own two runs differ" in compare("echo $$", "echo 1", "--shell", "--same-output").out
    unasked = compare("echo a", "echo b")
    assert unasked.code == 0 and "--same-output would refuse" in unasked.out
