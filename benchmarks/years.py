"""What everyday commands cost after years of CI runs, each of 50 benchmarks with 30 samples.

    python -m benchmarks.years LEDGER FOLDER [RUNS]

FOLDER gets a git project of 10 runs and one of RUNS, which at 10,000 has 1 GB. Those that are there
already are used again, since writing them takes ten minutes. It needs Linux.
"""

import os
import random
import subprocess
import sys
from pathlib import Path

import evidence
from evidence.ledger.read import access
from evidence_verify.format.store import Folder

SHORT, LONG, LONGEST = 10, 1000, 10_000
ROUNDS = 3
NAME = "suite/bench01/median"
LOOKUP = f"import evidence; assert evidence.Ledger().lookup({NAME!r})"
COMMANDS = {
    "show NAME": ["-m", "evidence", "show", NAME],
    "show": ["-m", "evidence", "show"],
    "log -n 3": ["-m", "evidence", "log", "-n", "3"],
    "diff": ["-m", "evidence", "diff"],
    "freeze": ["-m", "evidence", "freeze", "c.yaml", "--set", f"p50_ms={NAME}"],
    "render": ["-m", "evidence", "render", "r.md"],
    "check --base": ["-m", "evidence", "check", "--base", "HEAD"],
    "discard": ["-m", "evidence", "discard", "suite/bench01", "--reason", "hot"],
    "lookup": ["-c", LOOKUP],
    "compare": ["-m", "evidence", "compare", "true", "true", "--runs", "10", "--name", "c"],
}


def one_run(ledger):
    with evidence.Ledger(ledger) as opened:
        for i in range(50):
            samples = [random.lognormvariate(0, 0.05) * (i + 1) for _ in range(30)]
            opened.record(f"suite/bench{i:02}", samples, unit="ms")


def git(project, *arguments):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    options = [*identity, "-c", "core.compression=0", "-c", "gc.auto=0"]
    subprocess.run(["git", "-C", project, *options, *arguments], check=True)


def project_of(folder, runs):
    if not ((project := folder / str(runs)) / ".git").exists():
        for _ in range(runs - len(list(project.glob("ledger/seals/*/*")))):
            one_run(project / "ledger")
        (project / "c.yaml").write_text("p50_ms: 0\n")
        (project / "r.md").write_text(f"It takes <!-- evidence: {NAME} -->.\n")
        for command in ("init -q", "add -A", "commit -qm runs"):
            git(project, *command.split())
    return project


# A child's peak memory is at least that of its parent, so a small process starts it.
STARTER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def timed(project, arguments):
    """Seconds, and the peak memory in bytes of the largest process."""
    said = subprocess.check_output([sys.executable, "-S", "-c", STARTER, *arguments], cwd=project)
    seconds, memory = map(float, said.split())
    return seconds, memory


def after_one_more_run(project, arguments):
    one_run(project / "ledger")
    try:
        return timed(project, arguments)
    finally:
        git(project, "checkout", "-q", ".")
        git(project, "clean", "-fdq")


def everyday(short, long):
    for project in (short, long):
        timed(project, COMMANDS["show"])  # which fills the cache
    for name, arguments in COMMANDS.items():
        rounds = [[after_one_more_run(p, arguments) for p in (short, long)] for _ in range(ROUNDS)]
        yield f"everyday/{name}/time", [late[0] / early[0] for early, late in rounds], ""
        yield f"everyday/{name}/memory", [late[1] / 1e6 for _, late in rounds], "MB"


def verifying(project):
    seconds, memory = timed(project, ["-m", "evidence", "verify"])
    yield "verify/time", [seconds], "s"
    yield "verify/memory", [memory / 1e6], "MB"


def by_templates(ledger):
    archive, _ = access.audit(Folder(ledger), cached=False, lazy=True)
    seals = archive.seals.values()
    return 1 - sum(seal.left for seal in seals) / sum(len(s.contents.ids) // 32 for s in seals)


def main():
    ledger, folder = (Path(given).absolute() for given in sys.argv[1:3])
    os.environ["EVIDENCE_CACHE"] = str(folder / "cache")
    runs = int(sys.argv[3]) if sys.argv[3:] else LONGEST
    short, long = project_of(folder, SHORT), project_of(folder, runs)
    found = [*everyday(short, long), *verifying(long)]
    for name, path in (("runs", short / "ledger"), ("benchmarks", ledger)):
        found.append((f"templates/{name}", [by_templates(path)], ""))
    with evidence.Ledger(ledger) as opened:
        code = [opened.attach(__file__)]
        for what, values, unit in found:
            series = opened.observe(f"years/{what}", values, unit=unit, attachments=code)
            claim = opened.claim(f"years/{what}/median", opened.reduce("median", series))
            print(f"{what}: {claim.value:.3g} {unit}")


if __name__ == "__main__":
    main()
