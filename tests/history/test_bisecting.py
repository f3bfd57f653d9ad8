"""The search, with a timer that is made up; and the commands, with sleeps that no load can hide."""

import re
from collections import Counter
from dataclasses import make_dataclass
from fractions import Fraction
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest

import evidence
from evidence.history import bisection
from evidence.ledger.write.recorder import session_of
from evidence.measurement.commands import Recipe
from evidence.measurement.plan import Plan
from evidence.measurement.workload import Failure

LENIENT = ["--max-load", "100%", "--max-drift", "100%"]


@pytest.fixture
def search(ledger, monkeypatch):
    """Commit i takes times[i], or does not build if that is None."""
    git = SimpleNamespace(ask=lambda *words: "a title", parents=lambda commit: [])
    monkeypatch.setattr(bisection, "git", git)
    clock = SimpleNamespace(now=0.0)

    def run(times, *, lies=(), stop_after=None, asked=None, limit=None):
        asked = [] if asked is None else asked

        def compare(baseline, candidate, name, plan):
            if len(asked) == stop_after:
                raise KeyboardInterrupt
            asked.append(name)
            if times[int(candidate)] is None:
                raise Failure("the set-up failed")
            ratio = 1.0 if len(asked) in lies else times[int(candidate)] / times[int(baseline)]
            errors = cycle([1.008, 1.008, 0.992, 0.992])  # a candidate runs twice in each round

            def take(factor):
                clock.now += factor / 128

            sides = (lambda: take(1)), (lambda: take(ratio * next(errors)))
            ledger.compare(name, *sides, timer=lambda: clock.now, runs=10, max_load=1)

        plan = Plan(warmup=0, default_time=1, fail_if_slower=limit)
        commits = [*map(str, range(len(times)))]
        return bisection.Search(session_of(ledger), "b", plan, compare).run(commits)

    return run


@pytest.mark.parametrize("at", [1, 2, 9, 16])
@pytest.mark.parametrize("factor", [1.15, 0.8])
def test_a_step_is_found_in_either_direction(search, at, factor):
    found = search([1] * at + [factor] * (17 - at))
    assert (found.outcome, found.commit, found.faster) == ("found", str(at), factor < 1)
    assert {found.step.older, found.step.newer} == {str(at - 1), str(at)}
    assert len(found.comparisons) <= 7


def test_a_speed_up_is_told_as_faster_and_never_with_a_plus(search):
    found = search([1, 1, 0.8, 0.8])
    assert re.search(r"made it (19\.\d|20(\.\d)?) % faster", found.answer)
    assert "+" not in str(found) and "-" in str(found.ends)
    assert found.to_json()["step"]["change"] == pytest.approx(-0.2, abs=0.01)


def test_a_new_field_does_not_change_the_key_in_stored_names():
    def key(recipe=Recipe, plan=Plan, command="a", runs=3):
        return bisection.question(recipe(command=command).key(), plan(default_time=1, runs=runs))

    def grown(base):
        return make_dataclass("Grown", [("new", int, 1)], bases=(base,), frozen=True, kw_only=True)

    assert key() == key(recipe=grown(Recipe)) == key(plan=grown(Plan))
    assert len({key(), key(command="b"), key(runs=4)}) == 3


def test_ends_that_do_not_differ_enough(search):
    found = search([1, 1.5, 1.02], limit=Fraction(1, 20))
    assert (found.outcome, found.commit, len(found.comparisons)) == ("no-difference", None, 1)


def test_commits_that_do_not_build_are_passed_over(search):
    found = search([1, 1, None, None, 1, 1, 1.2, 1.2])
    assert (found.commit, found.suspects, sorted(found.skipped)) == ("6", ["6"], ["3"])


def test_a_step_behind_one_that_does_not_build_names_both(search):
    assert search([1, 1, None, 1.2, 1.2]).suspects == ["2", "3"]


@pytest.mark.parametrize(
    ("times", "outcome"),
    [([1, 1.05, 1.05, 1.1, 1.15], "spread"), ([1 + i / 1000 for i in range(60)], "unconfirmed")],
)
def test_a_slowdown_over_several_commits(search, times, outcome):
    assert search(times).outcome == outcome


def test_one_wrong_answer_is_caught_by_the_last_comparison(search):
    assert search([1] * 3 + [1.2] * 14, lies=[2]).commit == "3"


def test_it_resumes_after_an_interruption(search):
    times, asked = [1] * 5 + [1.2] * 12, []
    with pytest.raises(KeyboardInterrupt):
        search(times, stop_after=3, asked=asked)
    assert search(times, asked=asked).commit == "5" and len(asked) == len(set(asked)) == 6


def history(commit, sleeps):
    commits = []
    for sleep in sleeps:
        Path("bench").write_text(f"#!/bin/sh\nexec sleep {sleep}\n"), Path("bench").chmod(0o755)
        commits.append(commit())
    return commits


def test_back_fill_and_then_bisect_by_name_alone(commit, cli, git, caplog):
    commits = history(commit, ["0.002"] * 6 + ["broken"] + ["0.002"] + ["0.1"] * 5)
    fill = ["run", "./bench", "--name", "b", "--runs", 5, *LENIENT, "--json", "--commits"]
    assert cli(*fill, "HEAD~5..HEAD~2").json["claims"]
    ran = cli(*fill, f"{commits[0]}..HEAD").json
    assert [one["commit"] for one in ran["commits"] if one["failure"]] == [commits[6]]
    assert sum(one["value"] is not None for one in ran["commits"]) == 8
    assert len(cli("show", "b/median", "--json").json["attempts"]) == 2
    assert f"{commits[-1]:.8}" in cli("show", "b").out
    assert cli("show", commits[2], "--json").json["claims"]["b/median"]["value"] < 0.1
    assert evidence.trend("b")[0].changes[-1].commit == commits[8]

    Path("bench").write_text("work in progress")
    before = evidence.verify().claims
    built = Path("built").absolute()
    options = "--aa-band", "90%", "--setup", f"git rev-parse HEAD >> {built}", *LENIENT, "--json"
    ran = cli("bisect", "--name", "b", "--runs", 24, *options)
    assert set(Counter(built.read_text().split()).values()) == {2}  # once for each copy
    assert (ran.code, ran.json["commit"]) == (
        0,
        commits[8],
    ) and "as recorded: ./bench" in caplog.text
    assert before.items() <= evidence.verify().claims.items()
    assert Path("bench").read_text() == "work in progress"
    assert len(git("worktree", "list").splitlines()) == 1
    assert [trend.name for trend in evidence.trend()] == ["b"]


def test_python_back_fills_and_bisects(commit, ledger):
    commits = history(commit, ["0.002", "0.002", "0.1"])
    lenient = {"max_load": 1, "max_drift": 1}
    filled = ledger.time_commits("b", "HEAD~2..HEAD", "./bench", runs=2, **lenient)
    assert filled and [one.commit for one in filled.commits] == commits[:0:-1]
    found = evidence.bisect(name="b", good="HEAD~2", ledger=ledger, runs=12, aa_band=0.9, **lenient)
    assert isinstance(found, evidence.Bisection) and found and found.commit == commits[2]
    assert found.root == evidence.verify(ledger.path).root


def test_each_side_of_a_comparison_names_its_own_commit(commit, cli):
    old, new, _ = history(commit, ["0", "0.0", "0.00"])
    cli("compare", "./bench", "--rev", old, "--rev", new, "--name", "pr", "--runs", 2, *LENIENT)
    for side, wanted in (("baseline", old), ("candidate", new)):
        with evidence.Ledger() as ledger:
            (series,) = ledger.series(f"pr/{side}")
        assert series._entry.inputs[0].node.facts["git"]["commit"] == wanted


def test_a_run_and_a_comparison_of_one_name_retire_each_other(cli):
    def standing():
        claims = evidence.verify().claims
        return [claims[f"n/{part}"].value is not None for part in ("median", "user/max", "ratio")]

    options = ["--name", "n", "--runs", 2, *LENIENT]
    cli("run", "true", *options), cli("compare", "true", "true", *options)
    assert standing() == [False, False, True]
    cli("run", "true", *options)
    assert standing() == [True, True, False]


def test_wrong_requests_say_what_to_give(commit, cli):
    commit(), commit()
    assert "older commit as --good" in cli("bisect", "true", "--good", "HEAD", "--bad", "HEAD~").err
    assert "--good" in cli("bisect", "true").err
    assert "--name" in cli("run", "true", "--commits", "HEAD~..HEAD").err
    for flag in ("--markdown", "--csv"):
        ran = cli("run", "true", "--name", "t", "--commits", "HEAD~..HEAD", flag, "table")
        assert ran.code == 2 and "leave out --markdown and --csv" in ran.err
