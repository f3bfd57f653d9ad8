from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import change_points, trend_gate
from evidence.history.changes import Point, findings
from evidence.history.commits import Line
from evidence.history.remarks import Acceptance
from evidence.history.verdicts import judge
from tests.conftest import shared

NOISE = (0, 0.003, -0.002, 0.001, -0.003, 0.002)
SLOPE = np.linspace(100, 130, 60).tolist()


def held(*levels, each=8):
    return [level for level in levels for _ in range(each)]


def verdict(levels, *, better="lower", limit=0.05, edits=(), accept=(), named=True):
    """The outcome, or the doubt. The benchmark's code was edited at the points in `edits`."""
    values = [level * (1 + NOISE[i % 6]) for i, level in enumerate(levels)]
    points = [Point(f"{i:04}", value, None, 1, False, False) for i, value in enumerate(values)]
    codes = [sum(i >= at for at in edits) for i in range(len(values))]
    runs = [SimpleNamespace(method="", code=str(code)) for code in codes]
    notes = [Acceptance(f"{at:04}", "worth it", named) for at in accept]
    found = judge(findings(points, runs, better, Line(), notes).levels, values, better, limit)
    return found.doubt or found.outcome


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (held(100, 1000, 300), "failed"),
        (held(100, 1000, 110), "failed"),
        (held(100, 1000, 103), "passed"),
        (held(100, 104), "passed"),
        (held(100, 104, 108, 112), "failed"),
        (held(100, 104, 108, 112, each=3), "failed"),
        (held(100, 104, 108, 112, each=1), "short"),
        (held(100, 104, 100, 104, 100, 104), "passed"),
        (held(100, 50, 90), "failed"),
        (held(100, 200, 50, 51), "passed"),
        (SLOPE, "failed"),
        (SLOPE + held(101), "passed"),
        (SLOPE + held(115), "failed"),
        (SLOPE[::-1], "passed"),
        (SLOPE[::8], "faint"),
        ([*held(100), 1000], "new"),
        ([*held(100), 110, 110], "new"),
        ([*held(100), 103, 103], "passed"),
        ([*held(100), 10, 10], "passed"),
        ([*held(100), 1000, 1000, 1000], "failed"),
        ([*held(100), 1000, 100], "passed"),
        ([*held(100), 9000, *held(100), 1000], "new"),
        ([*held(100, 104), 108], "new"),
        ([*held(100, 200), 100], "new"),
        ([*held(100, 200), 150], "failed"),
        ([*SLOPE[::-1], 200], "new"),
        ([*held(130, each=40), *SLOPE[::-1], 140, 140], "new"),
        ([100], "short"),
        ([100, 100], "short"),
        ([100, 100, 100], "passed"),
        ([100, 300, 300, 300], "short"),
        ([100, *held(300)], "faint"),
        ([100, 100, *held(300)], "faint"),
        ([100, *held(130), 102, *held(130)], "passed"),
        ([100, *held(130), 122, *held(130)], "faint"),
        ([100, 100, *held(130), 102, *held(130)], "faint"),
        ([300, *held(100)], "passed"),
        (np.linspace(100, 150, 10).tolist() * 3, "faint"),
        ([*held(100), 112, *held(100), 110, *held(100), 113], "passed"),
        ([*held(100), 112, *held(100), 110, *held(100), 113, 113], "new"),
        ([*held(100), 112, *held(100), 110, *held(100), 124], "new"),
        ([*held(100), 150, *held(100), 150, *held(100), 150], "new"),
        ([*held(100), 112, *held(100), 113], "new"),
        ([100, 300, 40, 150, 60, 250, 90, 120], "noise"),
    ],
)
@pytest.mark.parametrize("better", ["lower", "higher"])
def test_where_it_stands_against_its_accepted_level(levels, expected, better):
    figures = levels if better == "lower" else [1 / level for level in levels]
    assert verdict(figures, better=better) == expected


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (held(0, 0), "passed"),
        (held(0, 3), "failed"),
        (held(3, 0), "passed"),
        (held(0, 3, 0), "passed"),
        ([*held(0), 3], "new"),
        (held(-10, -5), "failed"),
        (held(1e-300, 1e300), "failed"),
    ],
)
def test_zero_and_other_extremes(levels, expected):
    assert verdict(levels) == expected


def rough(level, count, noise=0.08):
    swings = (0, 1, -1, 0.5, -1.5, -0.5, 1.5, 0.2)
    return [level * (1 + noise * swings[i % 8]) for i in range(count)]


@pytest.mark.parametrize("first", [[58], [68, 90, 69]])
def test_a_slowdown_soon_after_the_start_does_not_pass_in_noise(first):
    assert verdict([*first, *rough(100, 30)]) == "faint"


@pytest.mark.parametrize(
    ("spell", "expected"),
    [(rough(94.5, 8, 0.01), "passed"), (rough(94.5, 16, 0.01), "failed"), (held(80), "failed")],
)
def test_a_brief_good_spell_within_the_noise_is_no_level_to_keep(spell, expected):
    assert verdict([*rough(100, 40, 0.025), *spell, *rough(100, 40, 0.025)]) == expected


@pytest.mark.parametrize(
    ("levels", "edits", "expected"),
    [
        (held(100, 300), [8], "break"),
        (held(100, 300), range(16), "break"),
        (held(100, 300), [3], "failed"),
        (held(100, 50), [8], "passed"),
        (held(100, 300, 100), [8, 16], "passed"),
        (held(100, 50, 60), [8], "failed"),
        (held(100, 300, 400), [8], "failed"),
        (held(100, 200, 50), [16], "break"),
        (held(0, 3), [8], "break"),
    ],
)
def test_a_step_that_came_with_other_code_decides_nothing(levels, edits, expected):
    assert verdict(levels, edits=edits) == expected


@pytest.mark.parametrize(
    ("levels", "at", "named", "for_all"),
    [
        (held(100, 200), 8, "passed", "passed"),
        (held(100, 200), 15, "passed", "failed"),
        (held(100, 200), 7, "failed", "failed"),
        (held(100, 200, 220), 8, "failed", "failed"),
        (held(100, 200, 150, 170), 8, "failed", "failed"),
        (held(100, 104, 108, 112), 24, "passed", "passed"),
        (SLOPE, 59, "passed", "passed"),
        (SLOPE, 30, "failed", "failed"),
        (SLOPE[::8], 7, "passed", "passed"),
        ([*held(100), 200], 8, "passed", "passed"),
        ([*held(100), 200, 200], 8, "passed", "passed"),
        ([*held(100), 200, 400], 8, "new", "new"),
        ([*held(100), 200], 7, "new", "new"),
        ([*held(100), 1000, *held(1300)], 8, "failed", "failed"),
        ([100, *held(300)], 8, "passed", "faint"),
        ([100], 0, "passed", "passed"),
        ([100, 200], 0, "new", "new"),
    ],
)
def test_a_note_accepts_the_level_at_its_commit_and_no_later_one(levels, at, named, for_all):
    assert verdict(levels, accept=[at]) == named
    assert verdict(levels, accept=[at], named=False) == for_all


def test_noisy_histories_without_a_change_get_an_answer():
    shuffled, line = change_points.load(Path(shared("histories/steps-shuffled.json.gz"))), Line()
    found = Counter(trend_gate.outcome(one["values"], "lower", line) for one in shuffled)
    assert found["failed"] == 0 and found["undecided"] <= 0.05 * len(shuffled)


def test_a_suite_on_runners_with_spells_fails_only_for_a_real_step():
    dice, line, found = np.random.default_rng(0), Line(), Counter()
    for _ in range(6):
        suite = trend_gate.with_spells(dice, 50)
        found.update(trend_gate.outcomes(suite.tolist(), line).items())
        suite[0, -8:] *= 1.4
        assert trend_gate.outcomes(suite.tolist(), line)["together"] == "failed"
    assert found["alone", "failed"] >= 3  # which is why they are judged together
    assert found["together", "failed"] == 0 and found["together", "passed"] >= 5
