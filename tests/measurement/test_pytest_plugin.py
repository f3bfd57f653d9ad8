import re
import subprocess
import sys
from pathlib import Path

import pytest

import evidence

TESTS = """
import pytest

@pytest.mark.parametrize("n", range(3))
def test_sum(evidence_bench, n):
    assert evidence_bench.measure(lambda: sum(range(n)), runs=5).series.samples == 5

def test_pair(evidence_bench):
    assert evidence_bench.compare(int, float, name="pair", runs=8).rounds == 8
"""


def pytest_run(source, *options, code=0):
    Path("test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == code, done.stdout
    return done.stdout


def test_workers_record_into_one_ledger():
    out = pytest_run(TESTS, "-n", "2", "--evidence-ledger", "runs")
    audit = evidence.verify("runs")
    assert audit.ok and audit.claims["pair/verdict"].samples == 8
    for n in range(3):
        assert audit.claims[f"test_it.py::test_sum[{n}]/median"].samples == 5
        assert f"test_it.py::test_sum[{n}]: " in out


def test_unused_it_loads_only_the_list_of_options_and_writes_nothing():
    pytest_run(
        "import sys\n"
        "def test_it():\n"
        "    ours = {name for name in sys.modules if name.startswith('evidence')}\n"
        "    options = {'evidence.measurement', 'evidence.measurement.options'}\n"
        "    assert ours == {'evidence', 'evidence.pytest_plugin', *options}\n"
    )
    assert not Path("ledger").exists()


THEIRS = """
import pytest

@pytest.mark.benchmark(group="sums")
@pytest.mark.parametrize("n", [3])
def test_sum(benchmark, n):
    benchmark.extra_info["n"] = n
    assert benchmark(sum, range(n), start=1) == 4

def test_pedantic(benchmark):
    calls = []
    benchmark.pedantic(calls.append, args=(1,), rounds=3, iterations=2, warmup_rounds=1)
    assert len(calls) == 9

def test_wrong(benchmark):
    assert benchmark(int) == 1
"""


@pytest.mark.parametrize("installed", [True, False])
def test_a_suite_for_pytest_benchmark_is_recorded(installed, git):
    if installed:
        pytest.importorskip("pytest_benchmark")
    git("init", "-q")
    git("commit", "-qm", "first", "--allow-empty")
    options = ["--evidence", "--evidence-max-time", "10ms", "--evidence-max-load", "100%"]
    options += ["--evidence-memory", "--strict-markers", "--benchmark-only"]
    options += [] if installed else ["-p", "no:benchmark"]
    out = pytest_run(THEIRS, *options, code=1)
    assert "1 failed, 2 passed" in out and "looser than the default" in out
    assert re.search(r"^benchmark +median +spread +memory +samples +result$", out, re.M)
    assert re.search(r"^test_it.py::test_pedantic .* ±[\d.]+ % ", out, re.MULTILINE)
    assert re.search(r"^test_it.py::test_wrong .* test failed$", out, re.MULTILINE)
    claims = evidence.verify().claims
    assert claims["test_it.py::test_pedantic/median"].samples == 3
    assert claims["test_it.py::test_wrong/median"].standing == "withdrawn"
    trends = {trend.name for trend in evidence.trend() if trend.points}
    assert trends == {"test_it.py::test_sum[3]", "test_it.py::test_pedantic"}


ONCE = """
import pytest

@pytest.mark.benchmark(group="once")
def test_call(benchmark):
    calls = []
    assert benchmark(lambda: calls.append(1) or 7) == 7 and calls == [1]
    assert benchmark.disabled and benchmark.stats is None

def test_pedantic(benchmark):
    calls = []
    benchmark.pedantic(calls.append, args=(1,), rounds=3, iterations=2, warmup_rounds=1)
    assert calls == [1]
"""


def test_where_nothing_else_has_the_fixture_it_calls_once_and_records_nothing():
    Path("own").mkdir()
    Path("own/conftest.py").write_text(OTHER)
    Path("own/test_own.py").write_text(USES_OTHER)
    assert "3 passed" in pytest_run(ONCE, "-p", "no:benchmark", "--strict-markers")
    assert not Path("ledger").exists()


OTHER = "import pytest\n@pytest.fixture(name='benchmark')\ndef other(): return 'theirs'"
USES_OTHER = "def test_it(benchmark): assert benchmark == 'theirs'"


def test_the_fixture_is_not_taken_over_unasked():
    Path("other.py").write_text(OTHER)
    pytest_run(USES_OTHER, "-p", "no:benchmark", "-p", "other")
    assert not Path("ledger").exists()


GATES = """
import pytest

now = 0.0

def work(ticks):
    global now
    now += ticks / 128

GATE = {"timer": lambda: now, "runs": 20, "fail_if_slower": 0.05, "max_load": 1}

@pytest.mark.parametrize(("ticks", "runs"), [(1, 20), (2, 20), (1, 2)], ids=["same", "slow", "few"])
def test_one(evidence_bench, ticks, runs):
    evidence_bench.compare(lambda: work(1), lambda: work(ticks), **GATE | {"runs": runs})

def test_several(evidence_bench):
    evidence_bench.compare(lambda: work(1), {"a": lambda: work(1), "b": lambda: work(2)}, **GATE)

def test_cases(evidence_bench):
    evidence_bench.compare_cases(lambda _: work(1), work, {"a": 1, "b": 2}, **GATE)

def test_without_a_gate(evidence_bench):
    evidence_bench.compare(lambda: work(1), lambda: work(2), timer=lambda: now, runs=20)
"""


def test_a_gate_that_did_not_pass_fails_its_test():
    out = pytest_run(GATES, code=1)
    failed = set(re.findall(r"^FAILED test_it.py::(\S+)", out, re.MULTILINE))
    assert failed == {"test_one[slow]", "test_one[few]", "test_several", "test_cases"}
    assert "test_it.py::test_several/b: Failed: 100.00 % slower" in out
    assert evidence.verify().claims["test_it.py::test_one[slow]/gate"].value == "failed"
