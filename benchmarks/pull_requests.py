"""Whether a whole suite judges a pull request rightly, and how soon, beside pytest-benchmark.

    python benchmarks/pull_requests.py LEDGER ROW STATE PROJECT 'ARGS' BASE CANDIDATE

PROJECT is a git repository with a pytest-benchmark suite, and ARGS selects from it. CANDIDATE does
the work of BASE, except that the benchmark named by --slower takes a tenth longer. STATE is `quiet`
or `busy`. Both tools have their defaults. --python needs pytest-benchmark, and what the project
imports.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from busy_gate import machine, record

import evidence

LIMIT = "5%"


def ours(given, folder):
    options = ["--pytest", given.args, "--python", given.python, "--fail-if-slower", LIMIT]
    options += ["--rev", given.base, "--rev", given.candidate, "--name", "pr", "--json"]
    options += ["--setup", given.setup] if given.setup else []
    command = [sys.executable, "-m", "evidence", "compare", *options, "--ledger", folder / "ledger"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=given.project, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 3, 4):
        sys.exit(done.stderr)
    report = json.loads(done.stdout)
    print(f"{seconds:.0f} s: {report['suite']['answer']}", flush=True)
    found = {one["benchmark"]: one for one in report["comparisons"]}
    if any(one["status"] != "compared" for one in found.values()):
        sys.exit(f"not every benchmark was compared:\n{done.stderr}")
    moved = {name for name, one in found.items() if one["verdict"] in ("slower", "faster")}
    expected = (3, {given.slower}) if given.slower else (0, set())
    size = sum(file.stat().st_size for file in (folder / "ledger/seals").rglob("*.cbor"))
    return {"right": (done.returncode, moved) == expected, "time": seconds, "megabytes": size / 1e6}


def theirs(given, folder):
    """The seconds of one run of the base, with its build."""
    archive = subprocess.check_output(["git", "archive", given.base], cwd=given.project)
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    command = [given.python, "-m", "pytest", *shlex.split(given.args), "--benchmark-enable"]
    environment, start = os.environ | {"PYTHONPATH": str(folder / "src")}, time.perf_counter()
    for step in (["sh", "-c", given.setup or ":"], command):
        subprocess.run(step, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def in_folder(tool, given):
    with tempfile.TemporaryDirectory() as folder:
        return tool(given, Path(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for argument in ("ledger", "row", "state", "project", "args", "base", "candidate"):
        parser.add_argument(argument)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--setup", help="builds a revision")
    parser.add_argument("--slower", metavar="BENCHMARK")
    parser.add_argument("--trials", type=int, default=20)
    given = parser.parse_args()
    with machine(given.state):
        both_sides = 2 * in_folder(theirs, given)  # it takes as long for either
        outcomes = [in_folder(ours, given) for _ in range(given.trials)]
    outcomes = [one | {"relative": one["time"] / both_sides} for one in outcomes]
    with evidence.Ledger(given.ledger) as ledger:
        record(ledger, f"suites/{given.row}/{given.state}", outcomes, __file__)


if __name__ == "__main__":
    main()
