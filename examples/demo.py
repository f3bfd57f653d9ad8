"""`make demo`: measure, freeze a config, audit it, and watch one changed digit fail."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent


def run(command, *, expect=0):
    print(f"$ {command}", flush=True)
    program, *arguments = shlex.split(command)
    module = ["-m", "evidence"] if program == "evidence" else []
    code = subprocess.run([sys.executable, *module, *arguments]).returncode
    if code != expect:
        sys.exit(f"The demo expected exit code {expect}, and got {code}.")


def step(title):
    print(f"\n== {title}\n", flush=True)


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
os.chdir(folder)
os.environ["EVIDENCE_LEDGER"] = "ledger"
for name in ("record.py", "service.yaml"):
    shutil.copy(EXAMPLES / name, name)

step("1. Measure zlib on this machine")
run("python record.py")
run("evidence show")
run("evidence show compress/p50")

step("2. Freeze a config from the claims")
run(
    "evidence freeze service.yaml --digits 0"
    " --set compress.p50_us=compress/p50 --set compress.p95_us=compress/p95"
    " --set compress.deadline_ms=compress/deadline"
    " --samples compress.samples=compress/p50 --source compress.source=compress/p50"
)
frozen = Path("service.yaml").read_text()
print(f"\n{frozen}", end="")

step("3. Recompute it all, offline")
run("evidence verify ledger/root.json --config service.yaml")

step("4. Change one digit in a copy")
edited = re.sub(r"(p50_us: \d*)(\d)", lambda m: m[1] + str((int(m[2]) + 1) % 10), frozen)
Path("edited.yaml").write_text(edited)
shutil.copy("service.yaml.evidence.json", "edited.yaml.evidence.json")
run("evidence verify ledger/root.json --config edited.yaml", expect=1)

step("5. Write a page that audits itself in a browser")
run("evidence report -o page.html")

print(f"\nThe edit was caught. The ledger, both configs and page.html are in {folder}.")
