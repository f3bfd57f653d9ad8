"""Trends and imports of a long history, and bisection on a busy machine.

    python benchmarks/history.py LEDGER speed
    python benchmarks/history.py LEDGER bisect TRIALS

It needs Linux and awk.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from busy_gate import machine
from years import git, one_run, timed

import evidence

COMMITS, BENCHMARKS = 1000, 100
STEP, BISECTED = 1.15, 16
LOOPS = 600_000
OURS = ["-m", "evidence"]


def data_js(file):
    runs = [
        {
            "commit": {"id": f"{i:040x}"[::-1], "timestamp": f"{2000 + i}-01-01T00:00:00Z"},
            "date": i,
            "tool": "cargo",
            "benches": [
                {"name": f"b{b}", "value": random.gauss(100, 2), "unit": "ns/iter"}
                for b in range(BENCHMARKS)
            ],
        }
        for i in range(COMMITS)
    ]
    file.write_text(f"window.BENCHMARK_DATA = {json.dumps({'entries': {'suite': runs}})}")


def speed(project):
    os.chdir(project)
    (project / ".gitignore").write_text("ledger\n")
    git(project, "init", "-q")
    git(project, "add", "-A")
    for _ in range(COMMITS):
        git(project, "commit", "-qm", "change", "--allow-empty")
        one_run(project / "ledger")
    show, trend = [*OURS, "show"], [*OURS, "trend"]
    timed(project, show)
    yield "trend/first", [timed(project, trend)[0] / timed(project, show)[0]], ""
    yield "trend", [timed(project, trend)[0] / timed(project, show)[0] for _ in range(5)], ""
    data_js(project / "data.js")
    imports = ([*OURS, "import", "data.js", "--ledger", f"imported{i}"] for i in range(3))
    yield "import", [timed(project, one)[0] for one in imports], "s"


def one_bisection(project):
    """Whether the commit was found, and the seconds that it took."""
    culprit = random.randint(1, BISECTED)
    git(project, "init", "-q")
    for i in range(BISECTED + 1):
        loops = round(LOOPS * (STEP if i >= culprit else 1))
        (project / "work.awk").write_text(
            f"BEGIN {{ for (i = 0; i < {loops}; i++) s += i }} # {i:02}"
        )
        git(project, "add", "-A")
        git(project, "commit", "-qm", str(i))
    command = ["bisect", "awk -f work.awk", "--good", f"HEAD~{BISECTED}", "--name", "w", "--json"]
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *OURS, *command], cwd=project, capture_output=True)
    seconds = time.perf_counter() - start
    wanted = subprocess.check_output(
        ["git", "rev-parse", f"HEAD~{BISECTED - culprit}"], cwd=project
    )
    return json.loads(done.stdout)["commit"] == wanted.decode().strip(), seconds


def bisecting(folder, trials):
    with machine("busy"):
        found = [one_bisection(Path(tempfile.mkdtemp(dir=folder))) for _ in range(trials)]
    yield "bisect/found", [float(right) for right, _ in found], ""
    yield "bisect/time", [seconds for _, seconds in found], "s"


def main():
    ledger, what, *trials = Path(sys.argv[1]).absolute(), *sys.argv[2:]
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
        os.environ["EVIDENCE_CACHE"], here = cache, Path.cwd()
        found = list(speed(Path(folder)) if what == "speed" else bisecting(folder, int(*trials)))
        os.chdir(here)
        with evidence.Ledger(ledger) as opened:
            code = [opened.attach(__file__)]
            for name, values, unit in found:
                series = opened.observe(f"history/{name}", values, unit=unit, attachments=code)
                op = "sum" if name.endswith("found") else "median"
                claim = opened.claim(f"history/{name}/{op}", opened.reduce(op, series))
                print(f"{name}: {claim.value:.3g} {unit} of {claim.samples}")


if __name__ == "__main__":
    main()
