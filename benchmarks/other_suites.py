"""Whether a suite of ASV, Go or Google Benchmark judges a pull request rightly, and how soon.

    python benchmarks/other_suites.py LEDGER ROW STATE TOOL PROJECT 'SUITE' BASE CANDIDATE

TOOL is `asv`, `go` or `google`, and SUITE is ASV's config or the command. CANDIDATE is as fast as
BASE, except that the benchmark named by --slower takes a tenth longer. Beside it stands the tool's
own way: `asv continuous`, or ten repetitions on each side with the rank test that benchstat and
Google Benchmark's compare.py apply. That needs scipy, or asv. No time includes a build, so --setup
should copy one, and ASV's config should install by copying.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from busy_gate import machine, record
from scipy.stats import mannwhitneyu

import evidence

LIMIT = 0.05


def timed(command, folder):
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done, time.perf_counter() - start


def ours(given, folder):
    options = ["--asv" if given.tool == "asv" else "--suite", given.suite, "--json"]
    options += ["--rev", given.base, "--rev", given.candidate, "--fail-if-slower", f"{LIMIT:.0%}"]
    options += ["--setup", given.setup] if given.setup else []
    options += ["--bench", given.bench] if given.bench else []
    command = [sys.executable, "-m", "evidence", "compare", *options, "--ledger", folder / "ledger"]
    done, seconds = timed(command, given.project)
    if done.returncode not in (0, 3, 4):
        sys.exit(done.stderr)
    report = json.loads(done.stdout)
    print(f"{seconds:.0f} s: {report['answer']}", flush=True)
    found = {one["benchmark"]: one for one in report["comparisons"]}
    if any(one["status"] != "compared" for one in found.values()):
        sys.exit(f"not every benchmark was compared:\n{done.stderr}")
    moved = {name for name, one in found.items() if one["verdict"] in ("slower", "faster")}
    code = 3 if given.slower else 0
    is_right = (done.returncode, moved) == (code, {given.slower} - {None})
    outcome = {"right": is_right, "wrong": done.returncode == 3 - code, "time": seconds}
    return outcome | {"named": given.slower in moved} if given.slower else outcome


def by_asv(given, _folder):
    options = ["--config", given.suite, "--factor", str(1 + LIMIT), "--bench", given.bench or "."]
    done, seconds = timed(
        ["asv", "continuous", *options, given.base, given.candidate], given.project
    )
    if not re.search("SIGNIFICANTLY", done.stdout):
        sys.exit(done.stdout + done.stderr)
    rows = re.findall(r"^\| ([+-]) +\|.*\| (\S.*?) *\|$", done.stdout, re.MULTILINE)
    return {name: sign == "+" for sign, name in rows}, seconds


def by_repetitions(given, folder):
    sides, seconds = [], 0
    for revision in (given.base, given.candidate):
        (tree := folder / str(len(sides))).mkdir()
        archive = subprocess.check_output(["git", "archive", revision], cwd=given.project)
        subprocess.run(["tar", "-xC", tree], input=archive, check=True)
        subprocess.run(["sh", "-c", given.setup or ":"], cwd=tree, check=True)
        words = shlex.split(given.suite)
        if given.tool == "go":
            timed([*words, "-bench", "^$", "-run", "^$"], tree)  # builds it
            done, took = timed([*words, "-run", "^$", "-count", "10"], tree)
            rows = re.findall(
                r"^(Benchmark\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op", done.stdout, re.M
            )
        else:
            more = ["--benchmark_repetitions=10", "--benchmark_format=json"]
            done, took = timed([*words, *more], tree)
            runs = json.loads(done.stdout)["benchmarks"]
            rows = [(x["name"], x["real_time"]) for x in runs if x["run_type"] == "iteration"]
        sides.append(samples := defaultdict(list))
        for name, value in rows:
            samples[name].append(float(value))
        seconds += took
    moved = {}
    for name, old in sides[0].items():
        change = median(new := sides[1][name]) / median(old) - 1
        if mannwhitneyu(old, new).pvalue < 0.05 and abs(change) > LIMIT:
            moved[name] = change > 0
    return moved, seconds


def theirs(given, folder):
    """It is right if it names the planted change, and no other beyond the limit."""
    moved, seconds = (by_asv if given.tool == "asv" else by_repetitions)(given, folder)
    print(f"theirs, {seconds:.0f} s: {moved}", flush=True)
    if not given.slower:
        return {"right": not moved, "time": seconds}
    is_named = moved.get(given.slower, False)
    return {"right": is_named and len(moved) == 1, "named": is_named, "time": seconds}


def in_folder(tool, given):
    with tempfile.TemporaryDirectory() as folder:
        return tool(given, Path(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for argument in ("ledger", "row", "state", "tool", "project", "suite", "base", "candidate"):
        parser.add_argument(argument)
    parser.add_argument("--setup", help="puts a revision's build in place")
    parser.add_argument("--bench", help="selects among ASV's benchmarks")
    parser.add_argument("--slower", metavar="BENCHMARK")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--their-trials", type=int, default=20)
    given = parser.parse_args()
    with machine(given.state):
        peer = [in_folder(theirs, given) for _ in range(given.their_trials)]
        outcomes = [in_folder(ours, given) for _ in range(given.trials)]
    usual = median(one["time"] for one in peer)
    outcomes = [one | {"relative": one["time"] / usual} for one in outcomes]
    with evidence.Ledger(given.ledger) as ledger:
        name = f"other suites/{given.row}/{given.state}"
        record(ledger, name, outcomes, __file__)
        record(ledger, f"{name}/theirs", peer, __file__)


if __name__ == "__main__":
    main()
