import subprocess
import sys
from pathlib import Path

import evidence

TESTS = """
import pytest

@pytest.mark.parametrize("n", range(3))
def test_sum(evidence_bench, n):
    assert evidence_bench.measure(lambda: sum(range(n)), runs=5).series.samples == 5

def test_pair(evidence_bench):
    assert evidence_bench.compare(int, float, name="pair", runs=8).rounds == 8
"""


def pytest_run(source, *options):
    Path("test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_workers_record_into_one_ledger():
    out = pytest_run(TESTS, "-n", "2", "--evidence-ledger", "runs")
    audit = evidence.verify("runs")
    assert audit.ok and audit.claims["pair/verdict"].samples == 8
    for n in range(3):
        assert audit.claims[f"test_it.py::test_sum[{n}]/median"].samples == 5
        assert f"test_it.py::test_sum[{n}]: median" in out


def test_unused_it_loads_nothing_and_writes_nothing():
    pytest_run(
        "import sys\n"
        "def test_it():\n"
        "    ours = {name for name in sys.modules if name.startswith('evidence')}\n"
        "    assert ours == {'evidence', 'evidence.pytest_plugin'}\n"
    )
    assert not Path("ledger").exists()
