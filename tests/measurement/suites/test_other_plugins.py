"""Suites that were written for pytest-benchmark and pytest-codspeed run whole and unchanged."""

import random
from types import SimpleNamespace

import pytest

import evidence
from evidence.measurement.suites import remote
from evidence.measurement.worker.stats import Metadata
from tests.measurement.test_pytest_plugin import pytest_run

TESTS = """
import asyncio, unittest, pytest
from shop import clock, work

timed = pytest.mark.benchmark(timer=clock)
NAME = "codspeed_benchmark"

@pytest.fixture
def name():
    return work("untimed") and "a"

@timed
def test_marked(name):
    work(name)

@pytest.mark.codspeed_benchmark(timer=clock)
class TestOnlyOptions:
    def test_not_marked_itself(self):
        assert False

    def test_codspeed(self, codspeed_benchmark):
        assert codspeed_benchmark(work, "a") == "a"

    def test_looked_up(self, request):
        request.getfixturevalue("benchmark")(work, "a")

    def helper(self, request):
        return request.getfixturevalue(NAME)

    def test_looked_up_by_a_helper(self, request):
        self.helper(request)(work, "a")

    @pytest.mark.parametrize("which", ["benchmark"])
    def test_looked_up_by_a_parameter(self, request, which):
        request.getfixturevalue(which)(work, "a")

    def test_looked_up_by_a_computed_name(self, request):
        request.getfixturevalue("kramhcneb"[::-1])(work, "a")

    @pytest.fixture
    def bench(self, benchmark):
        return benchmark

    def test_looked_up_through_a_fixture(self, request):
        request.getfixturevalue("bench")(work, "a")

    def test_another_name_is_computed(self, request):
        assert request.getfixturevalue("TMP_PATH".lower())

    def test_another_is_looked_up(self, request):
        assert not request.getfixturevalue("name")

    def test_setup_takes_the_arguments(self, benchmark):
        benchmark.pedantic(work, ["a"], setup=lambda name: None, rounds=20, warmup_rounds=2)
        assert (benchmark.stats["rounds"], benchmark.stats.iterations) == (20, 1)
        assert benchmark.stats.as_dict()["stats"]["iqr"] == 0

class TestCase(unittest.TestCase):
    @timed
    def test_unit(self):
        work("a")

def test_plain():
    assert False
"""
BENCHMARKS = {
    "test_marked", "test_codspeed", "test_looked_up", "test_looked_up_by_a_helper",
    "test_looked_up_by_a_parameter[benchmark]", "test_setup_takes_the_arguments", "test_unit",
    "test_looked_up_by_a_computed_name", "test_looked_up_through_a_fixture",
}  # fmt: skip


def test_no_kind_of_benchmark_is_left_out_of_a_gate(project, compare):
    project.commit(files={"bench/test_it.py": TESTS})
    project.commit(costs={"a": 4})
    options = "bench --codspeed --codspeed-mode walltime --strict-markers"
    found = compare("--fail-if-slower", "5%", "--json", pytest=options).json["comparisons"]
    ratios = {one["benchmark"].rpartition("::")[2]: one["ratio"] for one in found}
    assert ratios == dict.fromkeys(BENCHMARKS, 4)


def test_nor_out_of_an_ordinary_run(project, monkeypatch):
    project.commit()
    monkeypatch.setenv("PYTHONPATH", "src")
    options = ["-p", "evidence.pytest_plugin", "--evidence", "--evidence-max-time", "10ms"]
    whole = "@pytest.mark.benchmark()\nclass TestWhole:\n    def test_inherits(self): pass\n"
    out = pytest_run(TESTS + whole, *options, "--codspeed", "--strict-markers")
    assert "11 passed, 3 deselected" in out
    medians = {
        name.removesuffix("/median").rpartition("::")[2]: claim.value
        for name, claim in evidence.verify().claims.items()
        if name.endswith("/median")
    }
    assert medians.pop("test_inherits") > 0 and medians == dict.fromkeys(BENCHMARKS, 1 / 128)


def test_a_whole_test_that_is_too_long_in_both_revisions_is_left_out(project, compare, monkeypatch):
    project.commit("""
        def test_fine(benchmark): benchmark(work, "a")
        @pytest.mark.benchmark
        def test_long(): time.sleep(999)
    """)
    project.commit()
    wait = remote.Remote.wait_until_ready

    def impatient(self):
        self.worker._allowed = 0.01 if self.method()["benchmark"].endswith("long") else 300
        wait(self)

    monkeypatch.setattr(remote.Remote, "wait_until_ready", impatient)
    found = compare("--fail-if-slower", "5%", "--json").json
    assert found["answer"] == (
        "Passed: 1 benchmark within the limit of 5 %. But bench/test_it.py::test_long was left "
        "out, for taking longer than --timeout in both revisions."
    )


ASYNC = """
import asyncio, pytest
from shop import clock, work

pytestmark = pytest.mark.benchmark(timer=clock)

async def fetch(loop=None):
    await asyncio.sleep(0)
    assert loop in (None, asyncio.get_running_loop())
    return work("a")

async def test_result(benchmark):
    assert benchmark(fetch, asyncio.get_running_loop()) == "a"
    await asyncio.sleep(0)

async def test_awaited(benchmark):
    assert await benchmark(fetch) == "a"

async def test_pedantic(benchmark):
    assert await benchmark.pedantic(fetch, rounds=20, iterations=2) == "a"

@pytest.mark.benchmark(timer=clock)
@pytest.mark.parametrize("plugin", [pytest.param("asyncio", marks=pytest.mark.asyncio), "another"])
async def test_marked(plugin):
    await fetch()
"""
RUNS_ASYNC_TESTS = """
import asyncio, shop

def pytest_pyfunc_call(pyfuncitem):
    shop.work("untimed")
    names = pyfuncitem._fixtureinfo.argnames
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True
"""


def test_a_coroutine_is_timed_in_the_loop_of_its_test(project, compare):
    project.commit(files={"bench/test_it.py": ASYNC, "bench/conftest.py": RUNS_ASYNC_TESTS})
    project.commit(costs={"a": 4})
    found = compare("--fail-if-slower", "5%", "--json").json["comparisons"]
    assert [one["ratio"] for one in found] == [4] * 5


@pytest.mark.parametrize("rounds", [1, 2, 3, 4, 5, 6, 7, 41])
def test_the_statistics_are_pytest_benchmarks(rounds):
    stats = pytest.importorskip("pytest_benchmark.stats")
    about = {"name": "t", "fullname": "f::t", "group": "g", "param": None, "params": None}
    fixture = SimpleNamespace(**about, extra_info={"n": 1}, cprofile_stats=None, has_error=False)
    draw, theirs = random.Random(rounds), stats.Metadata(fixture, 4, {"timer": max})
    for _ in range(rounds):
        theirs.update(draw.paretovariate(1))
    ours = Metadata(fixture, theirs.stats.data, 4, {"timer": max})
    expected = theirs.as_dict()
    for key in ("mean", "stddev"):
        expected["stats"][key] = pytest.approx(expected["stats"][key], rel=1e-12)
    assert ours.as_dict() == expected
    for form in ({"flat": True, "include_data": False}, {"stats": False}):
        assert ours.as_dict(**form).keys() == theirs.as_dict(**form).keys()
    for mine, other in ((ours, theirs), (ours.stats, theirs.stats)):
        missing = {name for name in dir(other) if name[0] != "_" and not hasattr(mine, name)}
        assert missing == {"update"}


def test_coverage_is_switched_off_before_its_plugin_starts(project, compare):
    plugin = """
        import pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_load_initial_conftests(early_config):
            assert early_config.known_args_namespace.no_cov
    """
    files = {"src/covering.py": plugin, "pytest.ini": "[pytest]\naddopts = -p covering\n"}
    project.commit("def test_it(benchmark): benchmark(work, 'it')", files=files), project.commit()
    assert compare("--runs", 2).code == 0
