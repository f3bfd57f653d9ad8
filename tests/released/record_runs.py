"""`python tests/released/record_runs.py FOLDER`: every kind of run, by the installed release.

FOLDER gets a packed ledger, a signed bundle of its first runs, the files that cite those, and what
the commands printed. Move it here as VERSION-runs, and never change it. test_runs.py holds every
later version to it. It needs Linux, git and ssh-keygen, and takes a few minutes.
"""

import json
import lzma
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import evidence

SUITES = ("pr-slower", "pr-same", "pr-mixed")
BENCHMARKS = """\
import work


def test_parse(benchmark):
    benchmark(work.parse)


def test_sort(benchmark):
    benchmark(work.sort)


def test_unique(benchmark):
    benchmark(work.unique)
"""
OLD_BENCHMARK = "\n\ndef test_old(benchmark):\n    benchmark(work.sort)\n"
WORK = """\
def parse():
    return sum(range(1000))


def sort():
    return sum(range(2000))


def unique():
    return sum(range(3000))
"""
PLAN = """\
name: edge
backend: {endpoint: direct}
candidate: {endpoint: proxy}
workloads:
  pose: {call: "client.py:infer", args: {ms: 2}, period: 50ms, deadline: 300ms, max_age: 400ms}
measure: {samples: 10, max_slots: 2, runs: 2, run_time: 1s, max_load: 100%, max_drift: 100%}
"""
CLIENT = "import time\n\n\ndef infer(endpoint, ms):\n    time.sleep(ms / 1000)\n"
SETTINGS = 'ledger = "ledger"\nconfigs = ["service.yaml"]\ndocs = ["results.md"]\n'
MARKDOWN = """\
# Results

A nap takes <!-- evidence: nap/median -->, and on a busy machine <!-- evidence: noisy/median -->.
A failing command takes <!-- evidence: broken/median -->.

The change is <!-- evidence: gate-failed/verdict -->, by <!-- evidence: gate-failed/ratio -->
or <!-- evidence: gate-failed/ratio field=change -->.
Its gate has <!-- evidence: gate-failed/gate -->.
After three rounds it is <!-- evidence: few-rounds/verdict -->,
and with the wrong output the ratio is <!-- evidence: wrong-output/ratio -->.

<!-- evidence table: nap/median noisy/median gate-failed/ratio wrong-output/verdict -->

<!-- evidence plot: plot.svg nap/median noisy/median alt="Two naps" -->
"""
GO = """\
goos: linux
goarch: amd64
pkg: shop
BenchmarkGet      1000  1200 ns/op  64 B/op
BenchmarkGet      1000  1210 ns/op  64 B/op
BenchmarkGet      1000  1190 ns/op  64 B/op
BenchmarkGet/user 1000  3400 ns/op  96 B/op
BenchmarkGet/user 1000  3450 ns/op  96 B/op
BenchmarkGet/user 1000  3350 ns/op  96 B/op
PASS
"""
KEPT = ("results.md", "plot.svg", "service.yaml", "service.yaml.evidence.json", "evidence.toml")
LOOSE = "--max-load 100%"
BRIEF = f"{LOOSE} --precision 20% --max-time 8s"
ANSWERS = {}


def ask(label, line, exits=0):
    """Run a command, and keep its JSON under the label."""
    arguments = shlex.split(line)
    command = [sys.executable, "-B", "-m", "evidence", *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(f"{label}: exit {done.returncode}", flush=True)
    if done.returncode != exits:  # the machine's noise decides some outcomes
        print(f"  It should be {exits}. Record again.\n{done.stderr}{done.stdout[:400]}")
    output = json.loads(done.stdout)
    ANSWERS[label] = {"arguments": arguments, "exit": done.returncode, "output": output}


def git(*arguments, day=1):
    date = f"2025-01-{day:02}T12:00:00Z"
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    author = ["-c", "user.name=Author", "-c", "user.email=author@example.org"]
    subprocess.run(["git", *author, *arguments], check=True, env=os.environ | dates)


def commit(tag, day, files):
    for name, text in files.items():
        Path(name).write_text(text)
    git("add", ".")
    git("commit", "-qm", f"Make {tag}", "--allow-empty", day=day)
    git("tag", tag)


def make_history():
    """The job gets three times as fast at c4. Three pull requests branch off at c7."""
    git("init", "-qb", "main")
    ignored = "*\n!.gitignore\n!job.sh\n!work.py\n!test_work.py\n"
    first = {".gitignore": ignored, "work.py": WORK, "job.sh": "exec sleep 0.09\n"}
    commit("c0", 1, first | {"test_work.py": BENCHMARKS + OLD_BENCHMARK})
    changes = {1: {"test_work.py": BENCHMARKS}, 4: {"job.sh": "exec sleep 0.03\n"}}
    for number in range(1, 8):
        commit(f"c{number}", number + 1, changes.get(number, {}))
    edited = BENCHMARKS.replace("(work.sort)", "(work.parse)")
    mixed = {"test_work.py": edited + OLD_BENCHMARK.replace("old", "new")}
    mixed["work.py"] = WORK.replace("sum(range(3000))", "1 / 0")
    for tag, files in {
        "slower": {"work.py": WORK.replace("3000", "13500")},
        "same": {},
        "mixed": mixed,
    }.items():
        git("checkout", "-q", "--detach", "c7")
        commit(tag, 9, files)
    git("checkout", "-q", "main")


def cited_runs():
    ask("run-nap", f"run 'sleep 0.01' --name nap -r 5 {LOOSE}")
    ask("run-broken", "run false --name broken -r 3", exits=1)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            ask("run-noisy", "run 'sleep 0.05' --name noisy -r 5")
        finally:
            neighbour.kill()
    slower = "compare 'sleep 0.01' 'sleep 0.05' --fail-if-slower 5%"
    ask("compare-gate-failed", f"{slower} --name gate-failed {BRIEF}", exits=3)
    ask("compare-few-rounds", f"{slower} --name few-rounds -r 3 {LOOSE}", exits=4)
    wrong = "compare 'echo a' 'echo b' --same-output"
    ask("compare-wrong-output", f"{wrong} --name wrong-output -r 9 {LOOSE}", exits=3)


def publish():
    Path("evidence.toml").write_text(SETTINGS)
    Path("results.md").write_text(MARKDOWN)
    Path("service.yaml").write_text("port: 80\n")
    values = {"nap_ms": "nap/median", "ratio": "gate-failed/ratio"}
    evidence.freeze("service.yaml", values=values | {"verdict": "gate-failed/verdict"})
    evidence.render("results.md")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-C", "", "-f", "key"], check=True)
    Path("allowed_signers").write_text(f"release {Path('key.pub').read_text().strip()}\n")
    ask("bundle", "bundle -o bundle.zip --key key")


def total(count):
    return sum(range(count))


def total_twice(count):
    return max(total(count), total(count))


def python_runs(ledger):
    loose = {"max_load": 1, "max_drift": 1}
    sized = {"work": (100, "kB"), "memory": True}
    ledger.measure("fill", partial(bytearray, 10**5), runs=5, **sized, **loose)
    ledger.record("api", [10, 11, 12], unit="ms")
    ledger.record("api/user", [30, 31, 32], unit="ms")
    ledger.record("shop/user", [40, 41, 42], unit="ms")
    pose = ledger.record("pose", [812, 790, 845], unit="us")
    ledger.claim("pose/p90", ledger.reduce("quantile", pose.series, q=0.9))
    ledger.claim("budget", ledger.declare("budget", 120, unit="ms"))
    ledger.claim("energy", reason="no power meter")
    ledger.record("legacy", [1, 2, 3], unit="ms")
    ledger.record("old-name", [4, 5, 6], unit="ms")
    candidates = {"less": partial(total, 500), "more": partial(total, 8000)}
    ledger.compare("functions", partial(total, 2000), candidates, runs=14, **loose)
    cases = {"small": 1000, "large": 4000}
    ledger.compare_cases("cases", total_twice, total, cases, runs=16, **loose)
    a, b = (evidence.witness.seeded(label, (4, 4)) for label in "ab")
    product = a.numpy() @ b.numpy()
    evidence.witness.matmul(ledger, "gemm-right", a, b, product)
    evidence.witness.matmul(ledger, "gemm-wrong", a, b, product + np.eye(4, dtype=product.dtype))


def command_runs():
    two = "'sleep 0.01' 'sleep 0.03' -n short -n long"
    ask("run-several", f"run {two} --name several -r 3 {LOOSE}")
    ask("run-shop", f"run true --name shop -r 3 {LOOSE}")  # takes the claims of shop/user
    ask("run-commits", f"run 'sh job.sh' --name job --commits c0..c7 -r 3 {LOOSE}")
    same = "compare 'sleep 0.03' 'sleep 0.03' -n old -n new --fail-if-slower 50%"
    ask("compare-gate-passed", f"{same} --name gate-passed {BRIEF}")
    three = "'sleep 0.03' 'sleep 0.005' 'sleep 0.08' -n base -n quick -n slow"
    ask("compare-candidates", f"compare {three} --name candidates -r 12 {LOOSE}")
    ask("compare-revisions", f"compare 'sh job.sh' --rev c0 --rev c7 --name revisions {BRIEF}")
    ask("bisect", f"bisect 'sh job.sh' --good c2 --bad c5 --name job {BRIEF}")


def suites():
    line = f"compare --pytest test_work.py --fail-if-slower 50% {LOOSE}"
    ask("compare-pr-slower", f"{line} --name pr-slower --rev c7 --rev slower", exits=3)
    ask("compare-pr-same", f"{line} --name pr-same --rev c7 --rev same")
    ask("compare-pr-mixed", f"{line} --name pr-mixed --rev c0 --rev mixed", exits=3)
    options = ["--evidence", "--evidence-max-load=100%", "--evidence-max-time=0.01s"]
    command = [sys.executable, "-m", "pytest", "-q", "test_work.py", "-k", "not unique", *options]
    subprocess.run(command, check=True)


def corrections():
    ask("judge-agrees", "judge revisions --figure=-60% --spread 30% --by 'the contest'")
    ask("judge-disagrees", "judge candidates/slow --figure=-50% --spread 1% --by 'a rival'", 3)
    for name in ("discarded", "restored", "restored"):
        ask(f"run-{name}", f"run true --name {name} -r 3 {LOOSE}")
    ask("discard", "discard discarded --reason 'a backup was running' --run")
    ask("restore", "discard restored --reason 'the fan had stopped' --run --restore")
    ask("retire", "retire legacy --reason 'It is gone.'")
    ask("rename", "rename old-name new-name")
    with evidence.Ledger("ledger") as ledger:
        ledger.record("new-name", [4, 5, 7], unit="ms")


def imports():
    times = [0.2, 0.25, 0.3]
    summary = {"mean": 0.25, "stddev": statistics.stdev(times), "median": 0.25}
    summary |= {"min": 0.2, "max": 0.3}
    command = {"command": "make", "times": times, "exit_codes": [0] * 3, "user": 0.2, "system": 0.1}
    test = {"name": "test_load", "fullname": "test_io.py::test_load"}
    test["stats"] = summary | {"data": times, "rounds": 3, "iterations": 1}
    entries = [
        {
            "commit": {"id": str(day) * 40, "timestamp": f"2024-06-0{day}T12:00:00Z"},
            "date": 1717243200000 + (day - 1) * 86400000,
            "tool": "customSmallerIsBetter",
            "benches": [{"name": "startup", "value": value, "unit": "ms"}],
        }
        for day, value in enumerate([50, 51, 49, 50.5, 80, 81, 79, 80.5], 1)
    ]
    history = {"lastUpdate": entries[-1]["date"], "repoUrl": "", "entries": {"Benchmark": entries}}
    pytest_file = {"machine_info": {}, "commit_info": {}, "benchmarks": [test], "version": "5.1.0"}
    for name, text in {
        "hyperfine.json": json.dumps({"results": [command | summary]}),
        "go.txt": GO,
        "pytest.json": json.dumps(pytest_file),
        "data.js": f"window.BENCHMARK_DATA = {json.dumps(history)}",
    }.items():
        Path(name).write_text(text)
        ask(f"import-{Path(name).stem}", f"import {name}")


def machine_runs():
    ask("survey", "witness survey --dtype fp32 --size 32")
    ask("soak", "witness soak --device cpu:0 --size 32 --max-time 0.2s")
    Path("plan.yaml").write_text(PLAN)
    Path("client.py").write_text(CLIENT)
    ask("qualify", "qualify plan.yaml --quick")


def read():
    """These run without the git repository, as the tests do."""
    for line in ("show", "verify", "check", "trend", "log"):
        ask(line, line)
    ask("trend-gate", "trend --fail-if-slower 5%", exits=3)
    ask("verify-bundle", "verify bundle.zip --trust allowed_signers")
    for name in SUITES:
        ask(f"comment-{name}", f"comment {name}")


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as project, chdir(project):
        make_history()
        cited_runs()
        publish()
        with evidence.Ledger("ledger") as ledger:
            python_runs(ledger)
        for step in (imports, machine_runs, command_runs, corrections, suites):
            step()
        printed = {"wrote": ANSWERS.copy(), "read": ANSWERS}
        ANSWERS.clear()
        shutil.rmtree(".git")
        read()
        shutil.rmtree("ledger/.work", ignore_errors=True)
        with tarfile.open(folder / "ledger.tar.xz", "w:xz") as archive:
            archive.add("ledger", filter=anonymous)
        for name in (*KEPT, "bundle.zip", "allowed_signers"):
            shutil.copy(name, folder)
    (folder / "printed.json.xz").write_bytes(lzma.compress(json.dumps(printed).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
