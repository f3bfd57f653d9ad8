"""`python tests/released/record.py FOLDER`: a project, made by the release that is installed.

Run it once for each release, with a FOLDER outside any git work tree. Then move that folder here,
under the release's version, and never change it. test_released.py holds every later version to it.
It needs ssh-keygen.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import evidence

CONFIGS = {
    "service.yaml": "# Ours.\npose: {port: 80}\nread:\n  retries: 3\n",
    "service.toml": "# Ours.\n[pose]\nport = 80\n\n[read]\nretries = 3\n",
    "service.json": '{\n  "pose": {"port": 80},\n  "read": {"retries": 3}\n}\n',
}
MARKDOWN = """\
# Results

A pose takes <!-- evidence: pose/median unit=ms digits=2 -->, and in the tail
at most <!-- evidence: pose/p99 -->, from <!-- evidence: pose/p99 field=samples --> samples.
Its deadline is <!-- evidence: pose/deadline -->, and its energy <!-- evidence: pose/energy -->.

Sorting more is <!-- evidence: sort/verdict -->, by <!-- evidence: sort/ratio field=change -->.
Another timer said <!-- evidence: jitter-3/verdict -->.

Not to be cited: <!-- evidence: cold/median -->, <!-- evidence: noisy/median -->
and <!-- evidence: shard/count -->.

<!-- evidence table: pose read columns=median,max:slowest -->

<!-- evidence plot: plot.svg pose/median noisy/median alt="Two latencies" -->
"""
LATEX = r"""\documentclass{article}
\usepackage{graphicx}
\input{paper.evidence}
\begin{document}
A pose takes \evidence{pose/median unit=ms digits=2}, against \evidence{pose/deadline}.
Sorting more is \evidence{sort/verdict}. A cold start took \evidence{cold/median}.

\evidencetable{pose/m*}

\evidencefigure{plot.svg pose/median noisy/median}
\end{document}
"""
PLAN = """\
name: edge
backend:
  endpoint: in process
workloads:
  pose: {call: "client.py:infer", args: {ms: 2}, period: 20ms, deadline: 100ms, max_age: 150ms}
measure: {samples: 10, max_slots: 2, runs: 2, run_time: 400ms, max_load: 100%, max_drift: 100%}
config:
  file: qualified.yaml
  outcome: qualification
  values:
    slots: slots
    models.{workload}.p50_us: solo/{workload}/p50
report: report.html
"""
CLIENT = "import time\n\n\ndef infer(endpoint, ms):\n    time.sleep(ms / 1000)\n"
SETTINGS = """\
ledger = "ledger"
configs = ["service.yaml", "service.toml", "service.json", "qualified.yaml"]
docs = ["results.md", "paper.tex"]
trust = "allowed_signers"
"""
SUMMARY = {"mean": 0.25, "stddev": 0.05, "median": 0.25, "min": 0.2, "max": 0.3}
HYPERFINE = [
    {"command": "raw", "times": [0.2, 0.25, 0.3], "exit_codes": [0, 0, 0], **SUMMARY},
    {"command": "summarised", **SUMMARY},
]


def ask(*arguments, module="evidence"):
    command = [sys.executable, "-B", "-m", module, *arguments, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    answer = {"exit": done.returncode, "output": json.loads(done.stdout)}
    return {"module": module, "arguments": arguments, **answer}


def observe(ledger):
    code = ledger.attach("client.py")
    steady = [evidence.Limit("spread", at_most=0.5)]
    about = {"conditions": {"batch": 1}, "data": "real", "attachments": [code]}
    pose = ledger.record("pose", [812, 790, 845, 801, 799.5], unit="us", checks=steady, **about)
    ledger.claim("pose/p99", ledger.reduce("quantile", pose.series, q=0.99))
    ledger.claim("pose/deadline", ledger.declare("pose/deadline", 120, unit="ms"))
    ledger.claim("pose/energy", reason="no power meter")
    size = ledger.declare("pose/size", 3, unit="MiB")
    ledger.claim("pose/rate", ledger.reduce("ratio", size, pose.claims["median"]))
    ledger.record("noisy", [1, 1.1, 9], unit="ms", checks=steady)
    cold = ledger.record("cold", [70, 71, 75], unit="ms")
    ledger.record("read", [2.5, 2.25, 2.75], unit="ms")
    ledger.discard(cold.series, reason="the cache was warm")
    ledger.note("Reads got faster with the new disk.", kind="cause", about="read")
    a, b = (evidence.witness.seeded(label, (4, 4)) for label in "ab")
    evidence.witness.matmul(ledger, "gemm", a, b, np.matmul(a.numpy(), b.numpy()))


def measure(ledger):
    def short():
        sorted(range(500))

    def long():
        sorted(range(5000))

    ledger.measure("short", short, runs=10, max_load=1)
    ledger.compare("sort", short, long, runs=12, aa_band=0.5, fail_if_slower=0.02, max_load=1)
    for run in (1, 2, 3):  # no control holds in so narrow a band, which condemns the instrument
        ledger.compare(f"jitter-{run}", short, long, runs=8, aa_band=1e-9, timer=time.monotonic)


def import_and_merge(scratch):
    (results := scratch / "hyperfine.json").write_text(json.dumps({"results": HYPERFINE}))
    evidence.import_results("ledger", results, prefix="imported")
    for count, folder in enumerate(["ledger", scratch / "shard"], 1):
        with evidence.Ledger(folder) as ledger:
            ledger.claim("shard/count", ledger.declare("shard/count", count))
    evidence.merge(scratch / "shard", ledger="ledger")


def publish(scratch):
    values = {"pose.p50_us": "pose/median", "pose.p99_us": "pose/p99", "read.p50_ms": "read/median"}
    values |= {"pose.deadline_ms": "pose/deadline", "read.raw_ms": "imported/raw/median"}
    bound = {"samples": {"pose.samples": "pose/median"}, "sources": {"read.source": "read/median"}}
    for config in CONFIGS:
        evidence.freeze(config, values=values, digits=1, ledger="ledger", **bound)
    with evidence.Ledger("ledger") as ledger:
        ledger.claim("read/median", reason="the disk was busy")
    for config in list(CONFIGS)[:2]:  # these now carry the last read, and the third is stale
        evidence.freeze(config, ledger="ledger")
    evidence.render("results.md", ledger="ledger")
    evidence.render("paper.tex", ledger="ledger")
    key = scratch / "key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-C", "", "-f", key], check=True)
    Path("allowed_signers").write_text(f"release {key.with_suffix('.pub').read_text().strip()}\n")
    ask("sign", "--key", str(key))


def keep_answers(earlier, later):
    """`earlier` and `later` are two roots of the history."""
    cited = [f"--config={config}" for config in [*CONFIGS, "qualified.yaml"]]
    cited += ["--doc=results.md", "--doc=paper.tex"]
    answers = {
        "core": ask("ledger/root.json", module="evidence_verify"),
        "verify": ask("verify", "--trust=allowed_signers", f"--since={earlier}", *cited),
        "check": ask("check"),
        "show": ask("show"),
        "show-attempts": ask("show", "read/median"),
        "show-gate": ask("show", "sort/gate"),
        "show-prefix": ask("show", "imported"),
        "log": ask("log"),
        "diff": ask("diff", earlier, later),
        "report": ask("report", "-o", "page.html"),
        "render": ask("render"),
        "freeze": ask("freeze", "service.yaml"),
        "estimate": ask("qualify", "plan.yaml", "--estimate"),
    }
    os.mkdir("printed")
    for name, answer in answers.items():
        Path(f"printed/{name}.json").write_text(json.dumps(answer, separators=(",", ":")) + "\n")


def main(folder):
    os.mkdir(folder)
    os.chdir(folder)
    texts = {"results.md": MARKDOWN, "paper.tex": LATEX, "plan.yaml": PLAN, "client.py": CLIENT}
    for name, text in (
        texts | CONFIGS | {"qualified.yaml": "port: 80\n", "evidence.toml": SETTINGS}
    ).items():
        Path(name).write_text(text)
    with evidence.Ledger("ledger") as ledger:
        observe(ledger)
    earlier = evidence.verify().root
    with evidence.Ledger("ledger") as ledger:
        ledger.record("read", [2.0, 2.125, 2.5], unit="ms")
    later = evidence.verify().root
    with evidence.Ledger("ledger") as ledger:
        measure(ledger)
    ask("judge", "sort", "--figure", "10", "--spread", "8", "--by", "another tool")
    evidence.qualify("plan.yaml")
    ask("run", "true", "--name", "true", "--runs", "3", "--max-load", "100%")
    with tempfile.TemporaryDirectory() as scratch:
        import_and_merge(Path(scratch))
        publish(Path(scratch))
    keep_answers(earlier, later)
    for leftover in ("ledger/.work", "__pycache__"):
        shutil.rmtree(leftover, ignore_errors=True)
    for page in ("page.html", "report.html", "report.md"):  # nothing reads these again
        Path(page).unlink()


if __name__ == "__main__":
    main(sys.argv[1])
