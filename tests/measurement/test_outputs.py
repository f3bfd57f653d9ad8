import itertools
import math

import numpy as np
import pytest

import evidence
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
