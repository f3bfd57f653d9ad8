"""What each command and public function costs on a small input, a large one, and ten times that.

    python benchmarks/growth.py LEDGER [SMALL LARGE]

A size is a number of benchmarks, each with 30 samples, and the other inputs grow with it. The steps
run in order in a new git project, each as a process of its own. It needs Linux and ssh-keygen.
"""

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SMALL, LARGE = 10, 500
SAMPLES_IN_A_FILE = 100  # for each benchmark of the size
FILES = {"Go's text": "go.txt", "JSON": "hyperfine.json", "CSV": "table.csv"}
RECORD = """
import evidence, random
with evidence.Ledger({ledger!r}) as ledger:
    for i in range(SIZE):
        ledger.{method}(f"suite/b{{i}}", [random.gauss(9, 0.1) for _ in range(30)], unit="ms")
"""
MANY_RUNS = """
import evidence, os, random
os.fsync = lambda descriptor: None
with evidence.Ledger("runs") as ledger:
    for _ in range(SIZE // 2):
        ledger.record("b", [random.gauss(9, 0.1) for _ in range(5)], unit="ms")
        ledger.seal()
"""
LOOKUP = """
import evidence
ledger = evidence.Ledger()
assert all(ledger.lookup(f"suite/b{i}/median") for i in range(SIZE))
"""
# Each is Python, or a command line. The cache is empty at the first step that reads a ledger.
STEPS = {
    "Ledger.observe": RECORD.format(ledger="other", method="observe"),
    "Ledger.record": RECORD.format(ledger="ledger", method="record"),
    "verify": "evidence verify",
    "log": "evidence log -n 3",
    "show": "evidence show",
    "show NAME": "evidence show suite/b1",
    "Ledger.lookup": LOOKUP,
    "export": "evidence export samples -o samples.csv",
    "trend": "evidence trend",
    "report": "evidence report -o page.html",
    "render": "evidence render r.md",
    "freeze": "evidence freeze c.yaml KEYS",
    "load_config": "import evidence; evidence.load_config('c.yaml')",
    "check": "evidence check",
    "bundle": "evidence bundle -o bundle.zip",
    "sign": "evidence sign --key ../key",
    "run": "evidence run true --runs 10 --name r",
    "compare": "evidence compare true true --runs 10 --name c",
    "diff": "evidence diff",
    "note": "evidence note hot",
    "discard": "evidence discard suite/b1 --reason hot",
    "rename": "evidence rename suite/b2 other",
    "retire": "evidence retire suite/b3 --reason gone",
    "repair": "evidence repair",
    "extract": "evidence extract smaller --last 1 --reason space",
    "merge": "evidence merge other",
    "push": "evidence push",
    "pull": "evidence pull",
    "import of Go's text": "evidence import ../go.txt --ledger go",
    "import of JSON": "evidence import ../hyperfine.json --ledger json",
    "import of CSV": "evidence import ../table.csv --value time --by tool --ledger csv",
    "Ledger.seal of many runs": MANY_RUNS,
    "trend of many runs": "evidence trend --ledger runs",
    "report of many runs": "evidence report --ledger runs -o runs.html",
}


def times(count):
    return (random.gauss(1000, 10) for _ in range(count))


def write_results(folder, count):
    """Files of other tools, each with this many samples."""
    with (folder / "go.txt").open("w") as go, (folder / "table.csv").open("w") as table:
        go.write("pkg: p\n")
        table.write("tool,time (s)\n")
        for i, value in enumerate(times(count)):
            go.write(f"BenchmarkA{i % 20}-2 \t 100\t {value:.1f} ns/op\t 16 B/op\n")
            table.write(f"tool{i % 20},{value!r}\n")
    with (folder / "hyperfine.json").open("w") as file:
        json.dump({"results": [{"command": "x", "times": [*times(count)]}]}, file, indent=2)


def project_in(folder, size):
    (project := folder / "project").mkdir()
    write_results(folder, size * SAMPLES_IN_A_FILE)
    markers = (f"It takes <!-- evidence: suite/b{i}/med* -->.\n\n" for i in range(size // 2))
    (project / "r.md").write_text("".join(markers))
    (project / "c.yaml").write_text("name: service\n")
    (project / "evidence.toml").write_text('docs = ["r.md"]\nconfigs = ["c.yaml"]\n')
    (project / ".gitignore").write_text("/*\n!/.gitignore\n")
    for command in (
        "git init -q --bare ../origin",
        "git init -q",
        "git remote add origin ../origin",
        "git add -A",
        "git commit -qm start",
        "ssh-keygen -q -t ed25519 -N '' -f ../key",
    ):
        subprocess.run(shlex.split(command), cwd=project, check=True)
    return project


def cost(project, step, size):
    """Seconds of CPU time, and the peak memory in MB of the largest process."""
    arguments = ["-c", step.replace("SIZE", str(size))]
    if step.startswith("evidence"):
        keys = " ".join(f"--set=b{i}_ms=suite/b{i}/median" for i in range(size // 2))
        arguments = ["-m", *step.replace("KEYS", keys).split()]
    child = subprocess.Popen([sys.executable, *arguments], cwd=project, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, step
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def costs(size):
    """Those of each step, and the MB of each file that is imported."""
    with tempfile.TemporaryDirectory() as name:
        os.environ["EVIDENCE_CACHE"] = str(Path(name, "cache"))
        project = project_in(Path(name), size)
        found = {name: cost(project, step, size) for name, step in STEPS.items()}
        return found, {kind: Path(name, file).stat().st_size / 1e6 for kind, file in FILES.items()}


def main():
    for role in ("AUTHOR", "COMMITTER"):
        os.environ[f"GIT_{role}_NAME"] = "benchmark"
        os.environ[f"GIT_{role}_EMAIL"] = "benchmark@example.invalid"
    small, large = [*map(int, sys.argv[2:])] or (SMALL, LARGE)
    (few, _), (many, _), (most, megabytes) = map(costs, (small, large, 10 * large))
    figures = {}
    for step in STEPS:
        for size, found in (("small", few), ("large", many), ("tenfold", most)):
            figures[f"growth/{step}/{size}"] = found[step][0], "s"
        figures[f"growth/{step}/memory"] = most[step][1], "MB"
    for kind, size in megabytes.items():
        more = most[f"import of {kind}"][1] - few[f"import of {kind}"][1]
        figures[f"import/memory/{kind}"] = more / size, ""

    import evidence  # only now, since a child's peak memory starts at its parent's

    with evidence.Ledger(sys.argv[1]) as ledger:
        code = [ledger.attach(__file__)]
        for name, (value, unit) in figures.items():
            series = ledger.observe(name, [value], unit=unit, attachments=code)
            ledger.claim(f"{name}/median", ledger.reduce("median", series))
            print(f"{name}: {value:.3g} {unit}")


if __name__ == "__main__":
    main()
