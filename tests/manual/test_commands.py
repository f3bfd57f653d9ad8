"""Every page's code and commands run in order, in a project that has what they name."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import evidence
from tests import stand_in_uv
from tests.exchange.conftest import keygen  # noqa: F401
from tests.importers.examples import GO, SCAN, criterion
from tests.manual.pages import PAGES, TUTORIAL, Command, Shell, page_id, steps
from tests.qualification.plans import plan

# What these answer depends on the machine. A comparison of two rounds is undecided.
VERDICTS = {
    "evidence compare": (0, 4),
    "evidence bisect": (0, 4),
    "evidence judge": (0, 3),
    "evidence qualify": (0, 3),
    "evidence reproduce": (0, 3, 4),
}
ASV = {
    "version": 2,
    "commit_hash": "ab" * 20,
    "result_columns": ["result", "params"],
    "results": {"sorting.Sorting.time_sort": [[1e-6], [["100"]]]},
}
ACTION_RUN = {
    "commit": {"id": "ab" * 20, "timestamp": "2021-06-01T14:00:00Z"},
    "date": 1_700_000_000_000,
    "tool": "go",
    "benches": [{"name": "fib", "value": 10, "unit": "ns/op"}],
}
FILES = {
    "results/laptop/abababab.json": json.dumps(ASV),
    "dev/bench/data.js": f"window.BENCHMARK_DATA = {json.dumps({'entries': {'B': [ACTION_RUN]}})}",
    ".gitignore": "ledger\n__pycache__\n",
    "service.yaml": "sort: {p50_us: 1}\npose: {p50_us: 1}\n",
    "README.md": "It takes <!-- evidence: sort/median -->.\n",
    "times.csv": "tool,size,duration\na,1,2\n",
    "big.tar": "data",
    "Makefile": "all:\n",
    "tests/bench/test_sum.py": (
        "def test_sum(benchmark):\n    benchmark.pedantic(sum, ([1, 2],), rounds=5)\n"
    ),
    "bench.py": "print('BenchmarkSum 1 5 ns/op')\n",
    "asv.conf.json": "{}",
    "benchmarks/__init__.py": "def time_sum():\n    sum([1, 2])\n",
    "measure.py": "import evidence\nevidence.Ledger().record('sort', [15, 16], unit='us')\n",
}
PROGRAMS = {
    # Measuring stops after two runs, unless the page asks for a number itself.
    "bin/evidence": (
        'case $1 in run|compare|bisect) job=$1; shift; set -- $job --runs 2 "$@";; esac\n'
        f"exec '{sys.executable}' -m evidence \"$@\""
    ),
    # These stand in for other tools, with output that the real ones wrote.
    "bin/go": f"cat '{GO}'",
    "bin/hyperfine": f"""until [ "$1" = --export-json ]; do shift; done; cp '{SCAN}' "$2" """,
    "my-service": "",
}


def script(path, text):
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


def two_commits(git):
    git("init", "-q", "-b", "work")
    for program, wait in (("old", "sleep 0.05"), ("new", "")):
        script(program, wait), script("bench", wait)
        git("add", "-A")
        git("commit", "-qm", program)
        with evidence.Ledger() as ledger:
            code = ledger.attach("measure.py")
            for benchmark in ("sort", "pose"):
                ledger.record(benchmark, [12, 13, 14], unit="us", attachments=[code])
    git("tag", "v1.2", "HEAD~")
    git("branch", "main", "HEAD~")
    git("init", "-q", "--bare", ".git/origin")
    git("remote", "add", "origin", Path(".git/origin").resolve())
    git("push", "-q", "origin", "HEAD~:refs/heads/main", "HEAD:refs/heads/gh-pages")


@pytest.fixture
def project(page, git, keygen):  # noqa: F811
    for folder in (
        "target",
        "bin",
        ".ssh",
    ):
        Path(folder).mkdir(parents=True)
    for path, text in FILES.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    for path, text in PROGRAMS.items():
        script(path, text)
    stand_in_uv.install("bin")
    shutil.copy(SCAN, "results.json")
    shutil.move(criterion(), "target")
    Path(".ssh/allowed_signers").write_text(keygen(".ssh/id_ed25519"))
    two_commits(git)
    if page.name == "papers.md":
        Path("evidence.toml").write_text('docs = ["README.md"]\n')
    if page.name == "publishing.md":  # it commits the ledger
        Path(".gitignore").unlink()
    if page.name == "configs.md":
        evidence.freeze("service.yaml", values={"sort.p50_us": "sort/median"})


@pytest.mark.parametrize("page", [p for p in PAGES if steps(p) and p != TUTORIAL], ids=page_id)
def test_its_commands_and_programs_run(page, project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{Path(sys.executable).parent}", prepend=":")
    shell = Shell(
        HOME=str(Path.cwd()),
        PYTEST_ADDOPTS="-p no:hypothesispytest",  # it only slows each start down
    )
    for step in steps(page):
        line = step.line if isinstance(step, Command) else ""
        if line.startswith("make "):  # `make test` runs this test, and another one runs the demo
            continue
        shell.do(step, VERDICTS.get(" ".join(line.split()[:2]), (0,)))
        if "qualify --init" in line:
            plan("a")
    assert evidence.verify().ok
