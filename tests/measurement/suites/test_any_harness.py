"""--suite with a script of one's own. It reports made-up figures, so the results are exact."""

import json
import sys
from pathlib import Path

import pytest

import evidence
from tests.dashboard.script import assert_agrees, examined

GATE = ("--fail-if-slower", "5%")


def results(**figures):
    rows = [{"name": name, "value": value, "unit": unit} for name, (value, unit) in figures.items()]
    return {"r.json": json.dumps(rows)}


@pytest.fixture
def compare(project, cli):
    def run(command, old, new, *options):
        project.commit(files=old)
        project.commit(files=new)
        revisions = "--rev", "HEAD~", "--rev", "HEAD"
        return cli("compare", "--suite", command, *revisions, "--name", "pr", "--json", *options)

    return run


def by_name(ran, key):
    return {one["benchmark"]: one.get(key) for one in ran.json["comparisons"]}


@pytest.mark.parametrize(
    "command",
    [
        "cat r.json",
        "cat r.json >&2",
        "mkdir -p out && cat r.json >> out/results.json",
        "cp r.json {outside}/results",
    ],
)
def test_figures_are_paired_by_name_wherever_they_are_put(compare, command, tmp_path_factory):
    old = results(time=(2, "ms"), rate=(100, "ops/s"), gain=(60, "MB/min"), size=(5, "kB"))
    new = results(size=(6, "kB"), gain=(120, "MB/min"), rate=(80, "ops/s"), time=(2000, "us"))
    ran = compare(command.format(outside=tmp_path_factory.mktemp("outside")), old, new, *GATE)
    assert ran.code == 3 and ran.json["answer"].startswith("Failed: rate is 25.0 % slower")
    assert by_name(ran, "ratio") == pytest.approx(
        {"time": 1, "rate": 1.25, "gain": 0.5, "size": 1.2}
    )
    assert by_name(ran, "gate") == {
        "time": "passed",
        "rate": "failed",
        "gain": "passed",
        "size": None,
    }
    rate = evidence.verify().claims["pr/gain/candidate/rate"]
    assert (rate.value, rate.unit) == (pytest.approx(2), "MB/s")
    evidence.report("page.html")
    assert_agrees(examined())


def test_no_program_of_a_command_hides_the_results_of_another(compare):
    def files(cost):
        row = {"name": "sort", "run_type": "iteration", "real_time": cost, "time_unit": "s"}
        first, second = ({"benchmarks": [one]} for one in (row, row | {"real_time": 1}))
        google = {"a": json.dumps(first, indent=2), "b": json.dumps(second, indent=2)}
        own = results(draw=(cost, "ms/frame"))
        return own | {name: f"{text}\n" for name, text in google.items()}

    command = 'cat a > "$BENCHMARK_OUT" && cat b > "$BENCHMARK_OUT" && cat r.json'
    ran = compare(command, files(1), files(2), *GATE)
    assert by_name(ran, "gate") == {"sort": "failed", "sort #2": "passed", "draw": "failed"}


def test_the_recorded_order_is_the_real_one(compare, tmp_path):
    command = f"cat side >> {tmp_path}/sides.md; cat r.json"
    both = results(a=(1, "s"), b=(1, "s"))
    compare(command, both | {"side": "0"}, both | {"side": "1"}, "--runs", 20)
    real = Path("sides.md").read_text()[4:]
    with evidence.Ledger() as ledger:
        for member in ledger.runs()[0].members.values():
            (facts,) = (one.node.facts for one in member.judged.inputs if one.role == "rounds")
            assert "".join(str(place // 2) for place in facts["order"]) == real
    assert {real[at : at + 2] for at in range(0, 40, 2)} == {"01", "10"}


GO = "goos: linux\npkg: w\nBenchmarkA-2 \t 1000\t 5 ns/op\n"
B = "BenchmarkB-2 \t 1000\t 7 ns/op\nPASS\n"


@pytest.mark.parametrize(
    ("script", "code", "statuses"),
    [
        (f"echo '{GO}PASS'", 4, ("compared", "removed")),
        (f"echo '{GO}{B}'; exit 1", 3, ("failing", "failing")),
        (f"echo '{GO}--- FAIL: BenchmarkB-2\nFAIL'; exit 1", 3, ("compared", "failing")),
        (f"echo '{GO}--- SKIP: BenchmarkB-2\nPASS'", 4, ("compared", "newly skipped")),
        (f"echo '{GO}{B.replace('7 ns', '0 ns')}'", 4, ("compared", "newly skipped")),
        (
            f"test -e ran && echo '{GO}PASS' || echo '{GO}{B}'; touch ran",
            3,
            ("compared", "failing"),
        ),
        ("kill -SEGV $$", 3, ("crashing", "crashing")),
        ("sleep 60", 3, ("hanging", "hanging")),
        ("true", 4, ("removed", "removed")),
    ],
    ids=range(9),
)
def test_a_harness_that_fails_or_loses_a_benchmark_does_not_pass(compare, script, code, statuses):
    timeout = 1 if "sleep" in script else 60
    old, new = {"b.sh": f"echo '{GO}{B}'"}, {"b.sh": script}
    ran = compare("sh b.sh", old, new, *GATE, "--timeout", timeout)
    assert (ran.code, tuple(by_name(ran, "status").values())) == (code, statuses)


def test_a_committed_file_of_results_is_not_taken_for_new_ones(compare):
    ran = compare("echo done", results(a=(1, "s")), {}, *GATE)
    assert ran.code == 2 and "no results that can be read: have it print JSON such as" in ran.err


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo 'Benchmark  Mode  Cnt  Score'", "it prints JMH's table, so run JMH with -rf json"),
        ("build/bench", "there is no program 'build/bench' in "),
        ("echo oops; exit 7", "since its process exited with code 7: oops"),
    ],
)
def test_a_suite_that_runs_in_neither_revision_is_refused(compare, command, words):
    ran = compare(command, {}, {})
    assert ran.code == 2 and words in ran.err


def test_each_side_imports_its_own_code_and_an_edit_keeps_it_from_passing(project, cli):
    script = (
        "import json, shop; print(json.dumps([dict(name='a', value=shop.COSTS['a'], unit='s')]))"
    )
    project.commit(costs={"a": 1}, files={"b.py": script})
    project.commit(costs={"a": 1.01})
    Path("src/shop.py").write_text("COSTS = {'a': 9}")
    revisions = "--rev", "HEAD~", "--rev", "HEAD"
    ran = cli("compare", "--suite", f"{sys.executable} b.py", *revisions, *GATE, "--json")
    assert by_name(ran, "ratio") == {"a": pytest.approx(1.01)}
    assert ran.code == 4 and "src/shop.py has uncommitted changes" in ran.json["answer"]


def test_it_is_bisected(project):
    good = project.commit(files=results(a=(1, "s"), b=(1, "s")))
    project.commit()
    slow = project.commit(files=results(a=(1, "s"), b=(2, "s")))
    project.commit()
    found = evidence.bisect(suite="cat r.json", good=good)
    assert (found.benchmark, found.commit) == ("b", slow)


def test_options_of_another_kind_of_suite_are_refused(project, cli):
    project.commit()
    for options, words in {
        ("--suite", "x", "--asv"): "give --asv or --suite, and not both",
        ("--suite", "x", "--python", "p"): "--python goes with --pytest or --asv",
        ("--pytest", "x", "--bench", "b"): "--bench goes with --asv",
        ("--asv", "--bench", "("): "is no regular expression",
    }.items():
        assert words in cli("compare", *options, "--rev", "HEAD").err
