"""Whether a whole suite judges a pull request rightly on a busy machine, beside pytest-benchmark.

    python benchmarks/pull_requests.py LEDGER PROJECT 'ARGS' BASE SAME SLOWER BENCHMARK

PROJECT is a git repository with a pytest-benchmark suite, and ARGS selects from it. SAME is a
revision that does the work of BASE, and in SLOWER the one BENCHMARK takes a tenth longer. Each tool
tries both changes beside four bursty processes. Four of its trials run at the same time, which adds
to the load. --python needs pytest-benchmark, and what the project imports.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from busy_gate import machine, record

import evidence

LIMIT = "5%"
MAX_TIME = "200s"
# For each benchmark. At its default of 1, pytest-benchmark took over a minute for a run under load.
THEIR_TIME = 0.1


def ours(given, candidate, folder):
    options = ["--pytest", given.args, "--python", given.python, "--rev", given.base]
    options += ["--rev", candidate, "--fail-if-slower", LIMIT, "--max-time", MAX_TIME]
    command = [sys.executable, "-m", "evidence", "compare", *options, "--name", "pr", "--json"]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, "--ledger", folder / "ledger"], cwd=given.project, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 3, 4):
        sys.exit(done.stderr)
    found = {one["benchmark"]: one for one in json.loads(done.stdout)["comparisons"]}
    if any(one["status"] != "compared" for one in found.values()):
        sys.exit(f"not every benchmark was compared:\n{done.stderr}")
    moved = {name: one["verdict"] for name, one in found.items()}
    moved = {name: verdict for name, verdict in moved.items() if verdict in ("slower", "faster")}
    print(f"{candidate}: exit {done.returncode}, {moved}")
    outcome = {"undecided": done.returncode == 4, "time": seconds}
    outcome["rounds"] = max(one["rounds"] for one in found.values())
    if candidate == given.same:
        return outcome | {"right": done.returncode == 0 and not moved}
    named = done.returncode == 3 and found[given.benchmark]["gate"] == "failed"
    alone = named and moved.keys() == {given.benchmark}
    return outcome | {"named": named, "right": alone, "ratio": found[given.benchmark]["ratio"]}


def run_theirs(given, revision, folder, *options):
    """pytest-benchmark, in a checkout. Returns pytest's output, and the time."""
    tree = Path(tempfile.mkdtemp(dir=folder))
    archive = subprocess.check_output(["git", "archive", revision], cwd=given.project)
    subprocess.run(["tar", "-xC", tree], input=archive, check=True)
    command = [given.python, "-m", "pytest", *shlex.split(given.args), *options]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, f"--benchmark-storage={folder / 'saved'}", f"--benchmark-max-time={THEIR_TIME}"],
        cwd=tree,
        env=os.environ | {"PYTHONPATH": str(tree / "src")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode and "Performance has regressed" not in done.stdout:
        sys.exit(done.stdout)
    return done.stdout, time.perf_counter() - start


def theirs(given, candidate, folder):
    """One run is held to the limit both by its median and by its minimum."""
    _, base_seconds = run_theirs(given, given.base, folder, "--benchmark-save=base")
    checks = [f"--benchmark-compare-fail={field}:{LIMIT}" for field in ("median", "min")]
    out, seconds = run_theirs(given, candidate, folder, "--benchmark-compare=0001", *checks)
    outcome = {"pytest-benchmark/time": base_seconds + seconds}
    planted = {given.benchmark.rpartition("::")[2]} if candidate == given.slower else set()
    for field in ("median", "min"):
        lines = (line for line in out.splitlines() if f"Field '{field}' has failed" in line)
        blamed = {line.split()[0] for line in lines}
        outcome[f"pytest-benchmark/{field}/right"] = blamed == planted
        if planted:
            outcome[f"pytest-benchmark/{field}/named"] = planted <= blamed
    return outcome


def trial(tool, given, candidate):
    with tempfile.TemporaryDirectory() as folder:
        return tool(given, candidate, Path(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for argument in ("ledger", "project", "args", "base", "same", "slower", "benchmark"):
        parser.add_argument(argument)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--trials", type=int, default=20, help="of each change")
    given = parser.parse_args()
    changes = [given.same, given.slower] * given.trials
    with machine("busy"), ThreadPoolExecutor(4) as pool:
        found = [list(pool.map(partial(trial, tool, given), changes)) for tool in (ours, theirs)]
    outcomes = [mine | other for mine, other in zip(*found, strict=True)]
    with evidence.Ledger(given.ledger) as ledger:
        record(ledger, "pull requests/no change", outcomes[::2], __file__)
        record(ledger, "pull requests/planted", outcomes[1::2], __file__)


if __name__ == "__main__":
    main()
