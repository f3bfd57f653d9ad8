import json
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence.history.changes import Point, findings
from evidence.history.commits import Line
from evidence.history.company import Company
from evidence.history.verdicts import judge
from evidence.ledger.read.pairings import Pairing
from evidence.ledger.read.results import Setting
from evidence.runs.points import reach_of
from tests.dashboard.script import assert_agrees, examined

GATE = ("trend", "--fail-if-slower", "3%")
LINE, ALIKE = Line(), Setting(None, "", "s", None, "", "", "sound")


def shape(name="sort"):
    """Its points as multiples of the first."""
    (trend,) = evidence.trend(name)
    return pytest.approx([point.value / trend.points[0].value for point in trend.points], rel=0.02)


def anchors(name):
    return [point.anchor for point in evidence.trend(name)[0].points]


def test_the_newest_commit_is_judged_whichever_runners_measured(runners, cli):
    first = runners.push(sort=10, parse=3)
    assert cli(*GATE).code == 4
    for _ in range(3):
        runners.push(sort=10, parse=3)
    assert cli(*GATE).code == 0
    slow = runners.push(sort=10.5, parse=3)
    assert shape() == [1, 1, 1, 1, 1.05]
    said = cli(*GATE)
    assert said.code == 3 and said.out.startswith(
        "1 regression of over 3 %. The largest is in sort"
    )
    assert f"anchor {first[:8]} took" in said.out and "suspicion" not in said.out
    trend = json.loads(cli("trend", "sort", "--json").out)["trends"][0]
    assert [(c["first"], c["last"]) for c in trend["changes"]] == [(slow, slow)]
    assert (trend["unit"], trend["scale"]["commit"]) == ("s", first)
    assert all(p["interval"][0] < p["value"] < p["interval"][1] for p in trend["points"])
    assert {p["anchor"] for p in trend["points"]} == {first}
    cli("note", "worth it", "--about", "sort", "--accept", "HEAD")
    assert cli(*GATE).code == 0
    row = next(line for line in cli("show").out.splitlines() if line.startswith("sort"))
    assert slow[:8] in row and row.rstrip().endswith("paired")


@pytest.mark.parametrize("salt", range(4))
def test_a_new_benchmark_and_one_that_has_moved_far_take_newer_anchors(runners, salt):
    Path("salt").write_text(str(salt))  # the order of the commits' ids must not matter
    a = runners.push(sort=10, parse=3)
    b = runners.push(sort=10, parse=3, new=5)
    c = runners.push(sort=20, parse=3, new=5)
    del runners.jobs[:]
    runners.push(sort=20, parse=3, new=6)
    assert anchors("new")[:2] == [b, b] and anchors("sort") == [a, a, a, c]
    assert runners.jobs == [(a, ["parse"]), (c, ["sort", "new"])]  # not one for each of three
    assert shape() == [1, 1, 2, 2] and shape("new") == [1, 1, 1.2] and shape("parse") == [1] * 4


def test_a_point_with_a_wide_interval_becomes_no_anchor(runners):
    first = runners.push(sort=10)
    runners.push(sort=10)
    runners.noise = 0.3
    runners.push(sort=20)
    runners.noise = 0.01
    runners.push(sort=10)
    points = evidence.trend()[0].points
    assert anchors("sort") == [first] * 4
    assert points[-1].value == pytest.approx(points[0].value, rel=0.02)


def test_a_rough_join_is_a_break_and_hides_no_other_step():
    values = [1] * 5 + [1.05] * 5 + [1.12] * 6 + [1.07] * 5
    points = [Point(str(i), value, None, 1, False, False) for i, value in enumerate(values)]
    usual = Pairing("a", 0.01, 0, "a", "", b"", False, "", "")
    pairings = [usual] * 10 + [usual._replace(reach=0.15)] + [usual._replace(joins=0.15**2)] * 10
    found = findings(points, [ALIKE] * len(points), "lower", LINE, (), pairings)
    assert [one.commit for one in found.changes] == ["5", "16"]
    assert [(one.kind, one.commit) for one in found.breaks] == [("anchor", "10")]


def test_a_step_that_comes_with_an_edit_is_a_break(runners, cli):
    a = runners.push(sort=10)
    b = runners.push(edited="longer", sort=30)
    runners.push(edited="longer", sort=30)
    (trend,) = evidence.trend()
    assert anchors("sort") == [a, a, b] and shape() == [1, 3, 3] and not trend.changes
    assert [(one.kind, one.commit) for one in trend.breaks] == [("code", b)]
    assert cli(*GATE).code == 4


def test_an_anchor_that_no_longer_builds_hands_on_its_scale_or_else_leaves_a_break(runners):
    a, b = runners.push(sort=10), runners.push(sort=10.5)
    runners.costs[a] = {}
    c = runners.push(sort=11)
    assert anchors("sort") == [a, a, b] and shape() == [1, 1.05, 1.1]
    runners.costs[b] = runners.costs[c] = {}
    d = runners.push(sort=11)
    (trend,) = evidence.trend()
    assert [(one.kind, one.commit) for one in trend.breaks] == [("scale", d)]
    assert trend.scale.commit == d


def test_filling_in_the_past_keeps_the_scale_and_the_current_figure(runners, cli):
    start = runners.commit()
    broken, old = runners.commit(), runners.commit(sort=20)
    head = runners.push(sort=10)
    current = cli("show", "sort").out.splitlines()[0]
    said = cli("run", "--pytest", "bench", "--commits", f"{start}..HEAD")
    assert said.code == 0 and f"failed at {broken[:12]}: make failed; 1 commit had been" in said.out
    assert shape() == [1, 0.5] and anchors("sort") == [head, head]
    assert cli("show", "sort").out.splitlines()[0] == current
    assert "sort/estimate" in cli("diff", old, head, "--json").out
    again = cli("run", "--pytest", "bench", "--commits", f"{broken}..HEAD")
    assert again.code == 0 and again.out.startswith("Nothing was measured, since each commit had")


@pytest.mark.parametrize("costs", [{"sort": "it raised", "parse": 3}, {}])
def test_a_benchmark_that_fails_does_not_pass_on_its_last_figure(runners, cli, costs):
    runners.push(sort=10, parse=3), runners.push(sort=10, parse=3)
    runners.commit(**costs)
    assert cli("run", "--pytest", "bench").code == 1
    said = cli(*GATE)
    assert said.code == 4 and "sort: it was not measured in the last 1 commit" in said.out
    runners.push(sort=10, parse=3)
    assert cli(*GATE).code == 0 and shape() == [1, 1, 1]


def test_a_point_in_doubt_passes_nothing_and_anchors_nothing(runners, cli):
    first = runners.push(sort=10)
    runners.doubt = "its work is on no clock"
    runners.push(sort=5)
    said = cli(*GATE)
    assert said.code == 4 and "since its work is on no clock" in said.out
    runners.doubt = ""
    runners.push(sort=10)
    assert anchors("sort") == [first] * 3


def test_a_discarded_point_leaves_its_anchor_standing(runners, cli):
    runners.push(sort=10), runners.push(sort=10), runners.push(sort=30)
    assert cli("discard", "sort/estimate", "--reason", "a mistake").code == 0
    assert shape() == [1, 1]
    runners.push(sort=10)
    assert shape() == [1, 1, 1]


def test_a_shallow_clone_is_refused_and_begins_no_new_scale(runners, git, cli, monkeypatch):
    runners.push(sort=10), runners.commit(sort=10)
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "cut")
    monkeypatch.chdir("cut")
    said = cli("run", "--pytest", "bench", "--ledger", "../ledger")
    assert said.code == 2 and "git fetch --unshallow" in said.err


def test_paired_points_overrule_unpaired_ones_only_where_they_cover_them(runners, cli):
    commits = []
    for value in [10] * 4 + [20] * 4:
        commits.append(runners.commit(sort=10))
        with evidence.Ledger() as ledger:
            ledger.record("sort", [value / 1000], unit="s")
    cli("run", "--pytest", "bench", "--commits", f"{commits[4]}..HEAD")
    said = cli(*GATE)
    assert said.code == 3 and "1 suspected regression" in said.out and "unpaired" in said.out
    cli("run", "--pytest", "bench", "--commits", f"{commits[2]}..HEAD")
    said = cli(*GATE)
    assert said.code == 0 and "its unpaired points are not judged" in said.out
    assert sorted(len(one.points) for one in evidence.trend()) == [5, 8]


def test_a_push_of_250_benchmarks_adds_under_200_kb(runners):
    costs = {f"tests/bench/test_parser.py::test_parse_document[case-{i}]": 1 for i in range(250)}
    sizes = []
    for _ in range(2):
        runners.push(**costs)
        files = (one for one in Path("ledger").rglob("*") if ".work" not in one.parts)
        sizes.append(sum(one.stat().st_size for one in files if one.is_file()))
    assert max(sizes[0], sizes[1] - sizes[0]) < 200_000


@pytest.mark.parametrize("is_whole", [True, False])
def test_the_page_has_the_points_and_sizes_of_the_terminal(runners, cli, monkeypatch, is_whole):
    runners.commit(sort=10)
    with evidence.Ledger() as ledger:
        ledger.record("sort", [7.0], unit="ms")
    for number, cost in enumerate([10, 10, 10, 13, 13, 13, 13, 13, 13, 13]):
        runners.noise = 0.05 if number == 5 else 0.01
        runners.push(sort=cost, parse=3)
    cli("run", "--pytest", "bench")
    if not is_whole:
        monkeypatch.setattr("evidence.reports.enclosures.whole", lambda *_: None)
    evidence.report("page.html")
    assert_agrees(found := examined())
    trend = next(one for one in evidence.trend("sort") if one.scale)
    row = next(one for one in found["results"]["rows"] if one["name"] == "sort")
    paired, unpaired = row["past"]["histories"]
    assert paired["basis"] == ("checked" if is_whole else "stated") and "pairing" not in unpaired
    assert paired["values"] == pytest.approx([point.value for point in trend.points], rel=1e-5)
    reaches = [np.log(point.interval[1] / point.value) for point in trend.points]
    assert paired["pairing"]["reaches"] == pytest.approx(reaches, rel=0.01)
    assert paired["pairing"]["anchors"] == [point.anchor[:8] for point in trend.points]
    assert paired["pairing"]["scale"] == trend.scale.commit
    assert row["interval"][0] < row["lead"]["value"] < row["interval"][1]
    (change,) = trend.changes
    assert row["past"]["shift"]["slowdown"] == pytest.approx(change.change, rel=1e-3)
    headline = f"One benchmark got worse, sort: +{change.change * 100:.1f} % at {change.commit:.8}"
    assert found["results"]["news"][0]["text"].startswith(headline)
    assert headline in Path("page.html").read_text().replace("\N{NO-BREAK SPACE}", " ")


def judged(levels, dice, among=50):
    """Ten blocks a point, with a long tail, and each build has luck that they do not show.

    As in a run, a point with a wide interval gets twice the rounds.
    """
    first, more = np.exp(0.012 * dice.standard_t(4, (2, len(levels), 10)))
    both = np.sqrt(first * more)
    blocks = np.where([[reach_of(one) > 0.014] for one in first], both, first)
    values = np.array(levels) * np.exp(np.log(blocks).mean(1) + dice.normal(0, 0.003, len(levels)))
    points = [Point(str(i), value, None, 1, False, False) for i, value in enumerate(values)]
    pairings = [Pairing("0", reach_of(one), 0, "0", "", b"", False, "", "") for one in blocks]
    found = findings(points, [ALIKE] * len(points), "lower", LINE, (), pairings)
    verdict = judge(found.levels, values, "lower", 0.03, Company(among), is_paired=True)
    return [int(change.commit) for change in found.changes], verdict.outcome


def test_a_step_of_5_percent_is_put_on_its_commit_and_none_is_made_up():
    dice = np.random.default_rng(0)
    assert [judged([1] * 40, dice) for _ in range(100)] == [([], "passed")] * 100
    for at in (20, 39):
        found = [judged([1] * at + [1.05] * (40 - at), dice) for _ in range(40)]
        assert found.count(([at], "failed")) >= 38
        assert "passed" not in (outcome for _, outcome in found)
