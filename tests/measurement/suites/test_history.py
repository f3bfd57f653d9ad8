import json
from pathlib import Path

import pytest

import evidence

TESTS = """
def test_sort(benchmark):
    benchmark(lambda: [work("sort") for _ in range(int(os.environ["SLOWNESS"]))])
"""
NEW = """
def test_new(benchmark):
    benchmark(work, "new")
"""


def test_a_history_shows_the_code_and_not_the_runner(project, cli, git, monkeypatch):
    first = project.commit(TESTS, {"sort": 20})
    slower = project.commit(TESTS + NEW, {"sort": 21})
    Path("src/shop.py").write_text("an edit that is not committed")
    for slowness, commits in (("1", ["--commits", first]), ("2", [])):
        monkeypatch.setenv("SLOWNESS", slowness)
        said = cli("run", "--pytest", "bench", "--runs", "2", *commits, "--json")
        assert said.code == 0, said
    assert [one["anchor"] for one in json.loads(said.out)["commits"]] == [first, slower]
    assert git("status", "--porcelain") == "M src/shop.py"
    assert git("rev-parse", "HEAD") == slower
    sort, new = evidence.trend()
    assert [point.value * 128 for point in sort.points] == pytest.approx([20, 21])
    assert [one.commit for one in sort.changes] == [slower] and sort.unit == "s"
    assert [point.value * 128 for point in new.points] == pytest.approx([1])


def test_a_harness_is_paired_until_its_points_are_precise(project, cli):
    for cost in (100, 150):
        project.commit(files={"bench.sh": f"echo 'BenchmarkSort 10 {cost} ns/op'"})
        assert cli("run", "--suite", "sh bench.sh", "--name", "go").code == 0
    said = cli("trend", "--fail-if-slower", "5%")
    assert said.code == 3 and "The largest is in go/BenchmarkSort: +50.0 %" in said.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pytest", "bench", "--runs", "1"], "give --runs 2 or more"),
        (["--pytest", "bench", "true"], "takes one string"),
        (["--pytest", "bench", "--markdown", "a.md"], "leave out --markdown"),
        (["true", "--min-time", "1s"], "go with a suite"),
        ([], "give the commands to time"),
    ],
)
def test_what_makes_no_history_is_refused(project, cli, words, message):
    project.commit(TESTS)
    said = cli("run", *words)
    assert said.code == 2 and message in said.err
