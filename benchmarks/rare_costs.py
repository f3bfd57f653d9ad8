"""Whether a gate at 5 % counts costs that come only now and then, in functions and in a suite.

    python benchmarks/rare_costs.py LEDGER KIND STATE TRIALS

KIND is `functions` or `suites`, and STATE is `quiet` or `busy`. In a suite, each trial is one
benchmark, and the trials of a workload run as one suite.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import workloads
from busy_gate import LIMIT, empty_folder, machine, record, timed

import evidence

SUITE = """
import pytest, side, workloads

@pytest.mark.parametrize("trial", range({trials}))
def test_it(benchmark, trial):
    benchmark(workloads.RARE[{name!r}][side.NUMBER]({calls}))
"""


def calls_between():
    """So many calls last 0.1 s at the slowest speed that the machine shows in a second."""
    work, slowest, end = workloads.function(workloads.STEPS), 0.0, time.monotonic() + 1
    while time.monotonic() < end:
        start = time.thread_time()
        for _ in range(1000):
            work()
        slowest = max(slowest, time.thread_time() - start)
    return round(0.1 / slowest * 1000)


def functions(name, calls, trials):
    for _ in range(trials):
        with empty_folder(), evidence.Ledger("ledger") as ledger:
            start, sides = time.perf_counter(), [make(calls) for make in workloads.RARE[name]]
            result = ledger.compare("x", *sides, fail_if_slower=LIMIT, progress=False)
            yield result.gate, time.perf_counter() - start


def suites(name, calls, trials):
    with empty_folder():
        shutil.copy(workloads.__file__, ".")
        Path("test_it.py").write_text(SUITE.format(name=name, calls=calls, trials=trials))
        subprocess.run(["git", "init", "-q"], check=True)
        for number in (0, 1):
            Path("side.py").write_text(f"NUMBER = {number}\n")
            subprocess.run(["git", "add", "."], check=True)
            author = "-c", "user.name=evidence", "-c", "user.email=evidence@example.org"
            subprocess.run(["git", *author, "commit", "-qm", "A side"], check=True)
        options = "--rev", "HEAD~", "--rev", "HEAD", "--fail-if-slower", f"{LIMIT:.0%}", "--json"
        command = sys.executable, "-m", "evidence", "compare", "--pytest", "test_it.py", *options
        out, seconds = timed(*command, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    return [(one["gate"], seconds / trials) for one in json.loads(out)["comparisons"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ledger", type=Path)
    parser.add_argument("kind", choices=("functions", "suites"))
    parser.add_argument("state", choices=("quiet", "busy"))
    parser.add_argument("trials", type=int)
    parser.add_argument("--only", choices=workloads.RARE, action="append")
    given = parser.parse_args()
    run, calls = functions if given.kind == "functions" else suites, calls_between()
    for name in given.only or workloads.RARE:
        with machine(given.state):
            outcomes = [
                {"passed": gate == "passed", "failed": gate == "failed", "time": seconds}
                for gate, seconds in run(name, calls, given.trials)
            ]
        with evidence.Ledger(given.ledger) as ledger:
            row = f"rare/{given.kind}/{given.state}/{name}"
            record(ledger, row, outcomes, __file__, workloads.__file__)


if __name__ == "__main__":
    main()
