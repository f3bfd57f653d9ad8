"""`compare --pytest`, with real workers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import evidence
from evidence.ledger.read import access
from evidence.ledger.read.reader import method
from evidence.measurement import engine
from evidence.measurement.suites import benchmarks, pytest_driver, remote, sweeps

GATE = ("--fail-if-slower", "5%")
ONE = "def test_a(benchmark): benchmark(work, 'a')\n"


def by_test(ran, key):
    return {one["benchmark"].rpartition("::")[2]: one[key] for one in ran.json["comparisons"]}


def test_a_suite_is_judged_benchmark_by_benchmark(project, compare, cli):
    tests = """
        @pytest.fixture
        def name():
            return "fixture"

        @pytest.mark.parametrize("which", ["slower", "faster"])
        def test_call(benchmark, which):
            assert benchmark(work, name=which) == which

        def test_decorator(benchmark, name):
            @benchmark
            def result():
                return work(name)
            assert result == "fixture" and benchmark.stats.stats.mean == 1 / 128

        def test_pedantic(benchmark):
            made, ended = [], []
            setup = lambda: made.append(1) or ((work("untimed"),), {})
            benchmark.pedantic(work, setup=setup, teardown=ended.append, rounds=30, warmup_rounds=2)
            assert len(made) == len(ended) == 32

        def test_ours(evidence_bench):
            assert evidence_bench.measure(work, prepare=lambda: "ours", timer=clock).series

        @pytest.mark.evidence(fail_if_slower="OWN")
        def test_own_limit(benchmark):
            benchmark(work, "lenient")

        @pytest.mark.evidence(fail_if_slower=RAISED)
        def test_raised_limit(benchmark):
            benchmark(work, "raised")

        def test_no_benchmark():
            assert False
    """
    files = {
        "pytest.ini": "[pytest]\naddopts = --strict-markers --benchmark-sort=name --benchmark-skip",
        "bench/conftest.py": "def pytest_benchmark_update_json(output_json): pass",
    }
    project.commit(tests.replace("OWN", "30%").replace("RAISED", "0.05"), files=files)
    costs = {"slower": 2, "faster": 0.5, "lenient": 1.25, "raised": 1.25}
    project.commit(tests.replace("OWN", "1%").replace("RAISED", "0.9") + "    # a comment", costs)
    ran = compare(*GATE, "--json", "--markdown", "comment.md")
    assert ran.code == 3, ran.err
    ratios = {"test_call[slower]": 2, "test_call[faster]": 0.5, "test_own_limit": 1.25}
    ratios |= {"test_raised_limit": 1.25, "test_decorator": 1, "test_pedantic": 1, "test_ours": 1}
    assert by_test(ran, "ratio") == ratios
    failed = {name for name, gate in by_test(ran, "gate").items() if gate != "passed"}
    assert failed == {"test_call[slower]", "test_raised_limit"}
    suite, audit = ran.json["suite"], evidence.verify()
    assert suite["ratio"] == pytest.approx(1.25 ** (2 / 7)) == suite["interval"][0]
    assert audit.ok and audit.claims["pr/ratio"].value == suite["ratio"]
    assert (
        audit.claims["pr/gate"].value == "failed"
        and ran.json["claims"].keys() == audit.claims.keys()
    )
    comment = Path("comment.md").read_text()
    assert comment.startswith("### Failed: 2 of 7 benchmarks are slower") and len(comment) < 4000
    assert cli("comment", "pr").out.strip() == comment.strip()
    assert project.git("status", "--porcelain") == "" and "\n" not in project.git(
        "worktree", "list"
    )


def test_what_cannot_be_compared_is_listed_and_the_rest_go_on(project, compare):
    both = """
        def test_failing(benchmark): assert benchmark(work, "a") and not COSTS
        def test_hanging(benchmark): benchmark(lambda: time.sleep(999 * len(COSTS)) or work("a"))
        def test_crashing(benchmark): benchmark(lambda: os._exit(7) if COSTS else work("a"))
        def test_fixed(benchmark): benchmark(lambda: COSTS["x"] and work("a"))
        def test_fine(benchmark): benchmark(work, "a")
        @pytest.mark.skipif(bool(COSTS), reason="")
        def test_newly_skipped(benchmark): benchmark(work, "a")
        @pytest.mark.skip
        def test_skipped(benchmark): benchmark(work, "a")
        def test_changed(benchmark): benchmark(work, NAME)
    """
    start, other = "\n        from shop import COSTS\n        NAME = ", "bench/test_other.py"
    old = f"{start}'a'{both}    def test_removed(benchmark): benchmark(work, 'a')"
    project.commit(old, files={other: "def test_lost(benchmark): benchmark(int)"})
    new = f"{start}'b'{both}    def test_new(benchmark): benchmark(work, 'a')"
    project.commit(new, {"x": 1}, {other: "import absent"})
    # The hang is given no time at all, and everything else as long as it needs.
    wait = remote.Remote.wait_until_ready

    def impatient(self):
        hangs = (
            self.method()["benchmark"].endswith("hanging") and self.worker.checkout.commit == head
        )
        self.worker._allowed = 0.01 if hangs else 300
        wait(self)

    head = project.git("rev-parse", "HEAD")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(remote.Remote, "wait_until_ready", impatient)
        ran = compare(*GATE, "--json", "--allow-changed")
    statuses = by_test(ran, "status")
    assert (statuses.pop("test_fine"), statuses.pop("test_lost")) == ("compared", "failing")
    assert len(statuses) == 9
    assert all(name == f"test_{status}".replace(" ", "_") for name, status in statuses.items())
    assert ran.code == 3 and by_test(ran, "gate")["test_fine"] == "passed"
    assert "exited with code 7" in by_test(ran, "reason")["test_crashing"]
    assert len({frozenset(one) for one in ran.json["comparisons"]}) == 1
    assert evidence.verify().claims["pr/gate"].value == "failed"


def test_a_removed_benchmark_needs_leave_and_its_claims_are_retired(project, compare):
    first = project.commit(ONE + "def test_b(benchmark): benchmark(work, 'b')")
    assert compare(*GATE, revisions=[first, first]).code == 0
    project.commit(ONE)
    both = "bench/test_it.py::test_a bench/test_it.py::test_b"
    ran = compare(*GATE, pytest=both)
    assert ran.code == 4 and ran.out.startswith("Undecided: 1 benchmark is removed")
    assert "--allow-changed" in ran.out
    claims = evidence.verify().claims
    assert claims["pr/bench/test_it.py::test_b/ratio"].reason.startswith("retired")
    assert claims["pr/bench/test_it.py::test_a/ratio"].value == 1


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="there is no /proc")
def test_each_process_loads_a_new_copy_of_the_checkouts_libraries(project, compare, tmp_path):
    log = tmp_path / "log.md"
    tests = f"""
        import ctypes, _ctypes, shutil

        def test_it(benchmark):
            if not os.path.exists("own.so"):
                shutil.copy(_ctypes.__file__, "own.so")
            ctypes.CDLL("./own.so")
            with open({str(log)!r}, "a") as file:
                print(os.getcwd(), os.stat("own.so").st_ctime_ns, file=file)
            benchmark(work, "it")
    """
    project.commit(tests), project.commit()
    assert compare("--runs", 4).code == 0
    lines = log.read_text().splitlines()
    assert len(set(lines)) == len(lines) == 8


def test_a_decided_benchmark_stops_and_every_round_has_a_fresh_pair(project, compare, tmp_path):
    log = tmp_path / "log.md"
    tests = f"""
        @pytest.mark.parametrize("name", ["clear", "close"])
        def test_it(benchmark, name):
            with open({str(log)!r}, "a") as file:
                print(name, os.getpid(), os.environ["PYTHONHASHSEED"], file=file)
            is_first = name == "close" and len(open({str(log)!r}).readlines()) <= 8
            benchmark(work, "first" if is_first else name)
    """
    project.commit(tests)
    project.commit(tests, {"first": 1.1})
    ran = compare(*GATE, "--json")
    rounds = by_test(ran, "rounds")
    assert (ran.code, ran.json["suite"]["rounds"]) == (0, 6)
    assert rounds["test_it[clear]"] == 6 < rounds["test_it[close]"]
    runs = [line.split() for line in log.read_text().splitlines()]
    for name in ("clear", "close"):
        processes, seeds = ({run[i] for run in runs if run[0] == name} for i in (1, 2))
        assert len(processes) == 2 * len(seeds) == 2 * rounds[f"test_it[{name}]"]


def test_a_rare_slow_call_fails_the_gate_and_is_named(project, compare):
    tests = """
        import itertools
        def test_a(benchmark):
            count = itertools.count(1)
            benchmark(lambda: work("a" if next(count) % 50 else "rebuild"))
    """
    project.commit(tests)
    project.commit(tests, {"rebuild": 26})
    ran = compare(*GATE)
    assert ran.code == 3 and ran.out.startswith("Failed: bench/test_it.py::test_a is ")
    assert "The typical call is unchanged, but about once in 64 calls" in ran.out.splitlines()[0]


def test_after_a_failure_the_others_get_only_a_grace(project, compare, monkeypatch):
    monkeypatch.setattr(engine, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(engine, "_GRACE_SHARE", 0)
    tests = ONE + "def test_b(benchmark): benchmark(work, 'b' if os.getcwd()[-1] == '0' else '')"
    project.commit(tests)
    project.commit(tests, {"a": 2, "b": 1.1})
    ran = compare(*GATE, "--json")
    assert by_test(ran, "gate") == {"test_a": "failed", "test_b": "undecided"}
    assert (ran.code, by_test(ran, "rounds")) == (3, {"test_a": 6, "test_b": 8})


@pytest.mark.parametrize("where", ["time.sleep(999)", "def test_b(benchmark): time.sleep(999)"])
def test_the_time_limit_covers_collection_and_set_up(project, compare, where):
    project.commit(f"{where}\n{ONE}")
    ran = compare(*GATE, "--max-time=3", "--allow-changed", "--json", revisions=["HEAD", "HEAD"])
    assert (ran.code, set(by_test(ran, "status").values())) == (4, {"unfinished"})
    assert evidence.verify().claims["pr/gate"].value == "undecided"


def test_a_build_that_is_not_reproducible_fails_the_control(project, compare):
    project.commit("def test_a(benchmark): benchmark(work, os.getcwd()[-1])")
    project.commit(costs={"0": 1.25})
    ran = compare(*GATE, "--json", "--runs=16")
    assert (ran.code, by_test(ran, "control_state")) == (4, {"test_a": "failed"})


def test_each_side_has_its_own_code_despite_an_editable_install(project, compare, monkeypatch):
    project.commit(ONE, files={"pytest.ini": ""})
    project.commit(ONE, {"a": 2})
    monkeypatch.setenv("PYTHONPATH", str(Path("src").absolute()), prepend=os.pathsep)
    ran = compare("--runs", "1", "--json", pytest=str(Path("bench").absolute()))
    assert (ran.code, by_test(ran, "ratio")) == (0, {"test_a": 2})


def test_the_setup_builds_and_gives_a_side_its_python(project, compare):
    """That Python has pytest, and neither evidence nor its libraries."""
    build = f"""
        import pathlib, sysconfig, venv
        venv.create(".venv")
        site = pathlib.Path(sysconfig.get_path("purelib", "venv", {{"base": ".venv"}}))
        ours = pathlib.Path({pytest.__path__[0]!r}).parent
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"):
            (site / name).symlink_to(ours / name)
        for metadata in [*ours.glob("pluggy-*"), *ours.glob("pytest-*")]:
            (site / metadata.name).symlink_to(metadata)
        (site / "built.py").write_text(pathlib.Path("src/shop.py").read_text())
    """
    tests = """
        import built, importlib.util
        @pytest.mark.benchmark(timer=built.clock)
        def test_a(benchmark):
            assert not importlib.util.find_spec("psutil")
            benchmark(built.work, "a")
    """
    project.commit(tests, files={"build.py": build})
    project.commit(tests, {"a": 3})
    ran = compare("--runs", "1", "--json", "--setup", f"{sys.executable} build.py")
    assert by_test(ran, "ratio") == {"test_a": 3}, ran.err
    ran = compare(*GATE, "--setup", "false")
    assert ran.code == 3 and "'false' failed with exit code 1" in ran.out
    assert ran.out.startswith("Failed: --setup did not succeed") and "in the base" in ran.out


def test_real_clocks_see_a_sleep_and_a_thread(project, compare):
    tests = """
        from shop import COSTS
        from concurrent.futures import ThreadPoolExecutor
        del pytestmark
        async def nap():
            time.sleep(0.001 + 0.11 * len(COSTS))
        def test_sleep(benchmark): benchmark(nap)
        def test_thread(benchmark):
            with ThreadPoolExecutor() as pool:
                benchmark.pedantic(lambda: pool.submit(sum, range(10**6)).result())
    """
    project.commit(tests)
    project.commit(tests, {"a": 1})
    ran = compare("--runs", "1", "--json")
    assert by_test(ran, "clock")["test_thread"] == "wall"
    with evidence.Ledger() as ledger:
        (series,) = ledger.series("pr/bench/test_it.py::test_sleep/candidate")
    assert series.values.min() > 0.11 and by_test(ran, "status")["test_sleep"] == "compared"


def test_an_interrupt_keeps_what_was_measured(project, compare, monkeypatch):
    sweep, calls = sweeps.Sweeps.sweep, []

    def interrupted(*given):
        calls.append(sweep(*given))
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(sweeps.Sweeps, "sweep", interrupted)
    commit = project.commit(ONE)
    ran = compare(*GATE, "--json", revisions=[commit, commit])
    assert (ran.code, by_test(ran, "rounds")) == (130, {"test_a": 4})
    assert by_test(ran, "interrupted") == {"test_a": True}


def test_the_first_benchmarks_are_new_and_a_broken_candidate_fails(project, compare):
    project.commit()
    project.commit(ONE)
    ran = compare(*GATE, "--json")
    assert (ran.code, by_test(ran, "status"), ran.json["suite"]["ratio"]) == (
        0,
        {"test_a": "new"},
        None,
    )
    project.commit(files={"bench/conftest.py": "import absent"})
    ran = compare(*GATE)
    assert ran.code == 3 and "pytest did not start" in ran.out
    ran = compare(*GATE, revisions=["HEAD", "HEAD"])
    assert ran.code == 2 and "No module named 'absent'" in ran.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pytest", "bench"], "two revisions"),
        (["--pytest", "bench", "-k", "a"], "No such option"),
        (["--pytest", "bench", "more"], "one string"),
        (["--pytest", "'bench"], "cannot split"),
        (["--pytest", "bench", "--together"], "--together is for commands"),
        (["true", "true", "--allow-changed"], "goes with --pytest"),
        ([], "or a suite with --pytest"),
        (["--pytest", "typo", "--rev", "HEAD", "--rev", "HEAD"], "neither revision has typo"),
        (["--pytest", "", "--python", "no/python", "--rev", "HEAD", "--rev", "HEAD"], "no program"),
    ],
)
def test_a_wrong_request(project, cli, options, message):
    project.commit(ONE)
    ran = cli("compare", *options)
    assert ran.code == 2 and message in ran.err


def test_a_generated_module_is_named_and_copied(project, compare):
    files = {".gitignore": "ledger\n*.md\n_made.py", "src/_made.py": "", "<b>": ""}
    project.commit("import _made\n" + ONE, files=files)
    Path("<b>").write_text("edited")
    ran = compare(*GATE, "--markdown", "comment.md", revisions=["main", "HEAD"])
    answer, same, edited, hint = ran.out.splitlines()[:4]
    assert (ran.code, answer) == (3, "Failed: 1 benchmark is failing.")
    assert "the same commit" in same and "not measured (<b>)" in edited
    assert "fails in the base too" in hint and hint.endswith("add --copy src/_made.py")
    assert "not measured (&lt;b&gt;)" in Path("comment.md").read_text()
    ran = compare("--runs=1", "--copy=src/_made.py", "--json", revisions=["main", "HEAD"])
    assert by_test(ran, "ratio") == {"test_a": 1} and "the same commit" in ran.err
    (series,) = access.sound(None).series("pr/bench/test_it.py::test_a/candidate")
    assert list(method(series)["copy"]) == ["src/_made.py"]


def test_a_missing_path_gets_the_advice_that_fits(project, monkeypatch):
    project.commit(ONE)
    Path("new").mkdir()

    def refusal(argument):
        side = benchmarks.Collected(missing=[argument])
        with pytest.raises(evidence.InputError) as raised:
            pytest_driver.refuse_missing(side, side)
        return str(raised.value)

    assert refusal("new").endswith("commit it first")
    assert refusal("bnech").endswith("did you mean 'bench'?")
    assert "check the test's name" in refusal("bench/test_it.py::test_z")
    monkeypatch.chdir("src")
    assert refusal("bench").endswith("write ../bench")


def test_bisect_follows_one_benchmark(project, cli, caplog):
    tests = ONE + "def test_b(benchmark): benchmark(work, 'b')"
    good = project.commit(tests)
    first, _ = project.commit(costs={"b": 2}), project.commit(costs={"a": 1.25, "b": 2})
    ran = cli("bisect", "--pytest", "bench", "--good", good, "--json")
    assert (ran.code, ran.json["commit"]) == (0, first), ran.err
    assert ran.json["benchmark"] == "bench/test_it.py::test_b" and "differs most" in caplog.text
    ran = cli(
        "bisect", "--pytest", "bench", "--good", first, "--name", "x/bench/test_it.py::test_a"
    )
    assert ran.code == 0 and "test_a: --name ends with it" in caplog.text
    assert "made it 25.00 % slower" in ran.out
    assert evidence.verify().ok


def test_the_worker_imports_nothing_of_ours_by_name():
    """It is copied under another name, to where evidence may be another version, or absent."""
    folder = Path(evidence.__file__).parent / "measurement"
    code = "import sys, worker.plugin, worker.main; assert 'evidence' not in sys.modules"
    start = f"import sys; sys.path.append({str(folder)!r}); "
    subprocess.run([sys.executable, "-c", start + code], check=True)
