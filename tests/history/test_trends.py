import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import evidence
from evidence.ledger.read import access
from evidence.ledger.write import environment
from evidence.reports.histories import Histories
from tests.forger import Forger, facts, series

STEP = [10] * 8 + [13] * 4


def only(*names, **options):
    (found,) = evidence.trend(*names, **options)
    return found


def commits_of(trend):
    return [point.commit for point in trend.points]


def test_twelve_runs_name_the_commit(runs, cli):
    commits = runs(STEP)
    (trend,) = cli("trend", "--json").json["trends"]
    assert (trend["name"], trend["unit"], trend["drifts"], trend["breaks"]) == (
        "sort",
        "ms",
        [],
        [],
    )
    assert [point["commit"] for point in trend["points"]] == commits
    assert [point["value"] for point in trend["points"]] == pytest.approx(STEP, rel=0.02)
    (change,) = trend["changes"]
    assert {change[key] for key in ("commit", "first", "last")} == {commits[8]}
    assert (change["change"], change["direction"]) == (pytest.approx(0.3, abs=0.02), "worse")
    first, *rest = cli("trend").out.splitlines()
    assert "1 suspected regression" in first and commits[8][:8] in first and "▁│█" in rest[1]
    assert all(commit[:12] in cli("trend", "sort").out for commit in commits)
    assert cli("trend", "sort/median", "-o", "t.svg").code == 0
    plot = ElementTree.parse("t.svg")
    assert len(plot.findall(".//{*}path[@fill='#0072b2']")) == 12 + 1  # and the legend's
    labels = [text.text for text in plot.findall(".//{*}text")]
    assert f"{change['change'] * 100:+.1f} % {commits[8][:8]}" in labels


def test_unmeasured_commits_are_suspects_too(runs, commit):
    runs(STEP[:8])
    skipped, measured = commit(), runs(STEP[8:])
    (change,) = only().changes
    assert (change.first, change.commit, change.last) == (skipped, measured[0], measured[0])


@pytest.mark.parametrize(
    ("unit", "code"), [("ms", 3), ("B", 3), ("ns/op", 3), ("tokens/s", 0), ("Hz", 4), ("", 4)]
)
def test_better_and_worse_follow_the_unit(runs, cli, unit, code):
    runs(STEP, unit=unit)
    assert cli("trend", "--fail-if-slower").code == code


def test_the_gate_until_a_note_accepts_the_regression(runs, cli):
    commits = runs(STEP)
    gate = lambda *limit: cli("trend", "--fail-if-slower", *limit).code  # noqa: E731
    assert (cli("trend").code, gate(), gate("5%"), gate("50%"), gate("sort")) == (0, 3, 3, 0, 3)
    assert (cli("trend", "--fail-if-slower=50%").code, gate("5")) == (0, 2)
    assert cli("trend", "--fail-if-slower", "--json").json["exit_code"] == 3
    cli("note", "another commit", "--accept", commits[2])
    cli("note", "another benchmark", "--about", "other", "--accept", commits[8])
    assert gate() == 3
    noted = cli("note", "a safer sort", "--about", "sort", "--accept", "HEAD~3", "--json").json
    assert (gate(), only().changes[0].accepted) == (0, "a safer sort")
    cli("discard", noted["id"], "--reason", "it is not safer")
    assert gate() == 3


def test_a_regression_that_was_fixed_passes_and_a_drift_does_not(runs, cli):
    runs([*STEP, 13, 13, *[10] * 6])
    assert [change.undone for change in only().changes] == [True, False]
    assert cli("trend", "--fail-if-slower", "5%").code == 0
    runs([10 + i / 10 for i in range(30)], name="slow")
    assert (len(only("slow").drifts), only("slow").changes) == (1, [])
    assert cli("trend", "--fail-if-slower", "5%").code == 3
    assert [trend.name for trend in evidence.trend()] == ["slow", "sort"]


def test_without_any_commit_the_gate_cannot_decide(ledger, cli):
    ledger.record("x", [1, 2], unit="s")
    ledger.seal()
    ran = cli("trend", "--fail-if-slower")
    assert ran.code == 4 and "--commit" in ran.out
    assert "did you mean" in cli("trend", "x/y/z").err or cli("trend", "y").code == 2


def test_another_machine_is_another_trend(runs, cli, monkeypatch):
    runs(STEP[:8])
    other = environment.machine() | {"cpu": {"model": "Other", "cores": 64}}
    monkeypatch.setattr(environment, "machine", lambda: other)
    commits = runs(STEP[8:])
    old, new = sorted(evidence.trend(), key=lambda trend: -len(trend.points))
    assert (old.changes, new.changes, commits_of(new)) == ([], [], commits)
    assert [(one.kind, one.before) for one in new.breaks] == [("machine", old.machine)]
    assert (old.verdict(), new.verdict(0.05).doubt) == (None, "break")
    ran = cli("trend", "--fail-if-slower", "5%")
    assert ran.code == 4 and "but the machine changed" in ran.out.splitlines()[0]
    assert cli("trend", "--fail-if-slower", "50%").code == 0
    cli("note", "before the move", "--about", "sort", "--accept", old.points[2].commit)
    assert cli("trend", "--fail-if-slower", "5%").code == 4
    cli("note", "a cheaper runner", "--accept", commits[0])
    assert cli("trend", "--fail-if-slower", "5%").code == 0


def test_a_slowdown_that_only_the_old_machines_last_run_saw_is_not_forgotten(runs, monkeypatch):
    old = environment.machine()
    new = old | {"cpu": {"model": "Other", "cores": 64}}
    for machine, levels in ((old, [10] * 6), (new, [30]), (old, [30]), (new, [30] * 3)):
        monkeypatch.setattr(environment, "machine", lambda machine=machine: machine)
        runs(levels)
    verdicts = {len(one.points): one.verdict(0.05) for one in evidence.trend()}
    assert (verdicts[7].doubt, verdicts[4].outcome) == ("new", "passed")


def imported(commit, figures, unit):
    for figure in figures:
        Path("ledger.json").write_text(json.dumps([{"name": "f", "value": figure, "unit": unit}]))
        evidence.import_results("ledger", "ledger.json", commit=commit())


def test_the_only_benchmark_does_not_pass_once_it_fails_to_run(commit):
    imported(commit, [10, 10.1, 10.2, None], "ms")
    assert only().verdict(0.05).doubt == "unmeasured"


@pytest.mark.parametrize("unit", ["bytes", "cycles", "instructions"])
def test_a_count_that_repeats_exactly_is_a_point_at_each_commit(commit, unit):
    imported(commit, [200, 100, 100, 100, 200], unit)
    assert [point.value for point in only().points] == [200, 100, 100, 100, 200]
    assert only().verdict(0.05).outcome == "undecided"
    assert evidence.verify().claims["f/value"].value == 200
    assert not evidence.import_results("ledger", "ledger.json", commit="HEAD")[0].new


def test_a_file_of_times_that_was_left_over_is_no_new_point(commit):
    imported(commit, [10, 10], "ms")
    assert len(only().points) == 1


def test_a_benchmark_that_is_no_longer_measured_is_undecided(runs, cli, commit):
    runs([10] * 3, name="gone"), runs([10] * 3)
    ran = cli("trend", "--fail-if-slower", "5%", "--json")
    assert ran.json["answer"] == "Undecided for gone: it was not measured in the last 3 commits."
    verdicts = {one["name"]: one["verdict"]["outcome"] for one in ran.json["trends"]}
    assert (ran.code, verdicts) == (4, {"gone": "undecided", "sort": "passed"})
    cli("retire", "gone", "--reason", "deleted")
    for _ in range(10):
        commit()
    assert cli("trend", "--fail-if-slower", "5%").code == 0
    commit()
    assert cli("trend", "--fail-if-slower", "5%").code == 4


def test_a_benchmark_may_be_measured_less_often_than_others(runs):
    for _ in range(3):
        runs([10], name="nightly"), runs([10] * 2)
    assert only("nightly").verdict(0.05).outcome == "passed"


def test_what_is_left_of_a_regression_counts_until_the_level_is_accepted(runs, cli, commit):
    commits = runs([10] * 4 + [100] * 4 + [15] * 4)
    ran = cli("trend", "--fail-if-slower", "5%")
    assert ran.code == 3 and "on its accepted level, after +" in ran.out and "undone" not in ran.out
    assert [change.commit for change in only().regressions(0.05)] == [commits[4]]
    commit()
    cli("note", "for something else", "--accept", "HEAD")
    assert cli("trend", "--fail-if-slower", "5%").code == 3
    cli("note", "as good as it gets", "--about", "sort", "--accept", "HEAD")
    assert cli("trend", "--fail-if-slower", "5%").code == 0


@pytest.mark.parametrize("kind", ["method", "code"])
def test_a_step_that_came_with_another_benchmark_is_undecided(commit, cli, kind):
    commits = []
    for level in STEP:
        commits.append(commit(**{"bench.py": level}))
        with evidence.Ledger() as ledger:
            how = (
                {"attachments": [ledger.attach("bench.py")]}
                if kind == "code"
                else {"data": f"{level} rows"}
            )
            ledger.record("sort", [level], unit="ms", **how)
    (one,) = only().breaks
    assert (one.kind, one.commit, one.change) == (kind, commits[8], pytest.approx(0.3))
    ran = cli("trend", "--fail-if-slower")
    assert (only().changes, ran.code) == ([], 4)
    assert ran.out.startswith("Undecided for sort: it is +30.0 % (10 ms → 13 ms) on its accepted")
    cli("note", "more rows", "--accept", commits[8])
    assert cli("trend", "--fail-if-slower").code == 0


def test_units_are_converted_or_kept_apart(runs):
    runs([1000] * 3, unit="us"), runs([1] * 3, unit="ms")
    assert [point.value for point in only().points] == pytest.approx([1] * 6, rel=0.02)
    runs([5], unit="op/s")
    assert [[one.kind for one in trend.breaks] for trend in evidence.trend()] == [[], ["unit"]]


def test_runs_keep_their_order_when_their_unit_is_converted(ledger):
    for value, unit in [(1000, "us"), (2, "ms"), (3000, "us"), (4, "ms")]:
        claim = ledger.record("sort", [value], unit=unit).claims["median"]
        ledger.seal()
    (history,) = Histories(access.sound(ledger.path)).of_all([claim])[claim.id]
    assert [point.value for point in history.trend.points] == [1, 2, 3, 4]
    assert history.shift(claim).text == "+33.3 % on the run before"


def test_discarded_refused_dirty_and_repeated_runs(commit, cli):
    def run(value, **options):
        with evidence.Ledger() as ledger:
            return ledger.record("x", [value], unit="s", **options)

    refused = {"checks": [evidence.Limit("max", at_most=0)]}
    commit(), run(1), run(2), run(9), run(50, **refused)
    commit(), run(3, **refused)
    commit(), run(4), Path("edit").touch(), run(60)
    commit(), Path("edit").write_text("more"), run(5)
    commit()
    series, claimed = run(70).series, run(80).claims["median"]
    assert only().points[-1].value == 75  # and so it is in the cache
    with evidence.Ledger() as ledger:
        ledger.discard(series, reason="hot"), ledger.discard(claimed, reason="hot")
    marks = [(point.value, point.runs, point.refused, point.dirty) for point in only().points]
    assert marks == [
        (2, 3, False, False),
        (3, 1, True, False),
        (4, 1, False, False),
        (5, 1, False, True),
    ]
    assert only().left_out["discarded"] == 2
    out = cli("trend", "x").out  # in the words of `evidence show`
    assert "3 s  failed a check" in out and "x: 2 runs withdrawn, and left out" in out
    assert "refused" not in out and "guard" not in out


def test_a_discarded_attachment_of_an_earlier_seal_reaches_cached_runs(commit):
    commit(**{"bench.py": ""})
    with evidence.Ledger() as ledger:
        code = ledger.attach("bench.py")
        ledger.seal()
        ledger.record("x", [1], unit="s", attachments=[code])
        assert len(only(ledger=ledger).points) == 1
        ledger.discard(code, reason="a bug")
    assert (only().points, only().left_out["discarded"]) == ([], 1)


def test_order_is_gits_and_else_that_of_dates(runs, git, monkeypatch):
    commits = runs([1, 2, 3])
    git("checkout", "-qb", "side", "HEAD~1")
    (side,) = runs([4])
    git("checkout", "-q", commits[0])
    with evidence.Ledger() as ledger:
        ledger.record("sort", [1], unit="ms")
    git("checkout", "-q", "main")
    assert (commits_of(only()), only().left_out["off_the_line"]) == (commits, 1)
    assert commits_of(only(rev="side")) == [*commits[:2], side]
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "shallow")
    with monkeypatch.context() as patch:
        patch.chdir("shallow")
        assert commits_of(only(ledger="../ledger")) == commits
    shutil.rmtree(".git")
    assert (commits_of(only()), only().order) == ([*commits, side], "date")


def test_an_open_ledger_follows_checkouts_and_edits(commit, git):
    first, second = commit(file=1), commit(file=2)
    with evidence.Ledger() as ledger:
        for i in range(300):  # which uses up the time for asking git
            ledger.observe("many", [i], unit="s")
        git("checkout", "-q", first)
        ledger.record("checked out", [1], unit="s")
    with evidence.Ledger() as ledger:
        ledger.record("before", [1], unit="s")
        Path("file").write_text("3")
        ledger.record("edited", [1], unit="s")
    points = {trend.name: trend.points[0] for trend in evidence.trend(rev="main")}
    assert {name: (point.commit, point.dirty) for name, point in points.items()} == {
        "many": (second, False),
        "checked out": (first, False),
        "before": (first, False),
        "edited": (first, True),
    }


def test_older_spellings_of_the_commit(commit):
    commits = [commit() for _ in range(4)]
    made = {
        "e0": facts("environment", {"git": {"commit": commits[0], "dirty": False}}),
        "e1": facts("environment", {"commit_id": commits[1]}),
        "e2": facts("environment", {"build_commit": commits[2][:7]}),
        "m": facts("method", {"revision": commits[3]}),
    }
    inputs = (["e0"], ["e1"], ["e2"], ["e0", "m"])
    made |= {f"s{i}": series("x", [i], *given) for i, given in enumerate(inputs)}
    Forger().seal("only", **made).write("ledger")
    assert commits_of(only()) == commits


def test_a_command_has_one_trend_and_a_comparison_none(commit, cli):
    commit()
    cli("run", "true", "--runs", 3, "--name", "t", "--max-load", "100%", "--max-drift", "100%")
    cli("compare", "true", "true", "--runs", 3, "--name", "pair")
    assert [trend.name for trend in evidence.trend()] == ["t"]
    assert len(only("t/user").points) == 1


def test_a_renamed_benchmark_keeps_its_history(runs, cli):
    commits = runs(STEP[:8], name="old/sort") + runs(STEP[8:], name="new/sort")
    assert cli("rename", "odl", "new").code == 2 and cli("rename", "old", "new").code == 0
    cli("retire", "old", "--reason", "renamed")
    assert (only().name, commits_of(only("old/sort"))) == ("new/sort", commits)
    assert cli("trend", "--fail-if-slower").code == 3


def test_a_retired_name_is_stale_and_is_not_carried(runs, cli):
    runs(STEP)
    (
        Path("c.yaml").write_text("p50_ms: 1\n"),
        Path("r.md").write_text("<!-- evidence: sort/median -->\n"),
    )
    cli("freeze", "c.yaml", "--set", "p50_ms=sort/median"), cli("render", "r.md")
    assert len(cli("retire", "sort", "--reason", "gone", "--json").json["retired"]) == 6
    assert "doc-stale" in cli("verify", "--doc", "r.md").out
    assert (evidence.trend(), only("sort").retired) == ([], True)
    for _ in "12":
        ran = cli("freeze", "c.yaml")
        assert ran.code == 1 and "cannot take" in ran.err
        with evidence.Ledger() as ledger:
            ledger.claim("sort/median", reason="it crashed")
    runs([13])
    assert cli("freeze", "c.yaml").code == 0 and not only().retired


def test_diff_show_and_log_by_revision(runs, cli):
    commits = runs([10, 10, 20, 30])
    changes = {
        one["name"]: one for one in cli("diff", "HEAD~3", "HEAD~1", "--json").json["changes"]
    }
    assert changes["sort/median"]["change"] == pytest.approx(1, abs=0.05)
    for arguments in (["HEAD~1"], ["sort/median", "--rev", commits[2]]):
        claims = cli("show", *arguments, "--json").json["claims"]
        assert claims["sort/median"]["value"] == pytest.approx(20, rel=0.02)
    assert f"{commits[3][:8]} of 2023-11-17" in cli("show", "sort").out
    assert f" {commits[3][:8]} " in cli("show").out
    assert all(commit[:8] in cli("show", "sort/median").out for commit in commits)
    assert [seal["commits"] for seal in cli("log", "--json").json["seals"]] == [
        [c] for c in commits[::-1]
    ]


def test_a_revision_that_was_measured_dirty_means_the_ledger_that_it_holds(commit, cli):
    os.remove(".gitignore")
    commit()
    for level in (1, 2):
        Path("code").write_text(str(level))
        with evidence.Ledger() as ledger:
            ledger.record("x", [level], unit="s")
        commit()
    assert cli("show", "HEAD~1", "--json").json["claims"]["x/max"]["value"] == 1
    assert {one["change"] for one in cli("diff", "HEAD~1", "HEAD", "--json").json["changes"]} == {
        1,
        None,
    }
    assert "no file, folder or git revision" in cli("diff", "nowhere").err


def test_the_log_is_newest_first_after_a_merge(cli):
    def at(day):
        return {"meta": {"time": f"2024-01-0{day}T00:00:00Z"}}

    forger = Forger()
    for label, parents in {1: [], 2: [1], 4: [2], 3: [1], 5: [3]}.items():
        forger.seal(label, *parents).seals[label]["root"] = at(label)
    forger.seal("merge", 4, 5).write("ledger")
    times = [seal["time"] for seal in cli("log", "--json").json["seals"]]
    assert times == [None, *(at(day)["meta"]["time"] for day in (5, 4, 3, 2, 1))]


def test_a_name_that_is_like_no_other_says_where_to_look(runs, cli):
    runs([1])
    said = "error: the ledger has no benchmark 'zzz'; `evidence show` lists the names\n"
    assert cli("trend", "zzz").err == cli("bisect", "--name", "zzz").err == said
