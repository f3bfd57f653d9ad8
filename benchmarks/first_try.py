"""Whether the workflows that `evidence init --ci` writes run unchanged on a project.

    PYTHONPATH=. python benchmarks/first_try.py LEDGER ROW PROJECT...

Each PROJECT is a git clone, which is left as it is. The action runs on the tests' stand-in for
GitHub's runner, with the written inputs, and with options that stop it after two short rounds.
In place of the steps before it, uv, Go and the project's Python must be on PATH.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager, redirect_stdout
from http.server import HTTPServer
from pathlib import Path

import yaml
from busy_gate import record

import evidence
from evidence.ledger.read import access
from evidence.measurement.revisions.layout import is_in_docs, is_in_tests
from tests.exchange.action.runner import Service
from tests.exchange.github_api import GitHub, head

SHORT = "--runs 2 --min-time 0.02 --max-time 20min"
COMMENTS = {".c": "/* A change. */", ".go": "// A change.", ".py": "# A change."}


def git(*arguments):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


@contextmanager
def service(folder):
    with HTTPServer(("127.0.0.1", 0), GitHub) as api:
        api.pulls, api.comments, api.labels, api.parents, api.faults = [], [], [], {}, {}
        os.environ["GITHUB_API_URL"] = f"http://127.0.0.1:{api.server_port}"
        os.environ.update(GITHUB_REPOSITORY="o/r", GITHUB_TOKEN="token", no_proxy="127.0.0.1")
        threading.Thread(target=api.serve_forever, daemon=True).start()
        yield Service(folder, api, timeout=None)
        api.shutdown()


def inputs(workflow):
    text = Path(workflow).read_text()
    (job,) = yaml.load(text, yaml.BaseLoader)["jobs"].values()
    return job["steps"][-1]["with"] | {"signing-key": "", "options": SHORT}


def change_the_code():
    """Add a comment to the largest source, and to compiled code if there is any."""
    files = [Path(x) for x in git("ls-files").splitlines() if not (is_in_docs(x) or is_in_tests(x))]
    for suffix, comment in COMMENTS.items():
        if sources := [x for x in files if x.suffix == suffix and not x.stem.endswith("_test")]:
            file = max(sources, key=lambda one: one.stat().st_size)
            file.write_text(f"{file.read_text()}\n{comment}\n")
            git("commit", "-qam", f"Change {file}")
            return


def gate_runs(github, workflow):
    """It timed every benchmark that is not skipped, and posted its comment."""
    base = git("rev-parse", "HEAD")
    git("switch", "-qc", "topic")
    change_the_code()
    pull = {"number": 7, "base": {"sha": base}, "head": head(git("rev-parse", "HEAD"), "o/r")}
    git("switch", "-q", "--detach", base)
    git("merge", "-q", "--no-ff", "-m", "The trial merge", "topic")
    github.api.pulls.append(pull)
    done = github.job("pull_request", {"pull_request": pull}).use(**inputs(workflow))
    git("switch", "-q", "main")
    if not github.artifacts or done.failed not in ({}, {"Compare": 4}):
        print(done.log[-3000:])
        return False
    (suite,) = (x for x in access.sound(*github.artifacts.values()).runs() if x.kind == "suite")
    statuses = [one.status for one in suite.comparisons.values()]
    print(f"  {statuses.count('compared')} of {len(statuses)} compared. {suite.answer}")
    is_whole = "compared" in statuses and set(statuses) <= {"compared", "skipped"}
    return is_whole and len(github.api.comments) == 1


def history_runs(github, workflow):
    done = github.job("push").use(**inputs(workflow))
    if done.failed:
        print(done.log[-3000:])
    return not done.failed and bool(git("ls-remote", "origin", "refs/heads/evidence"))


def outcome(project):
    with tempfile.TemporaryDirectory() as folder, chdir(folder), service(Path(folder)) as github:
        git("init", "-q", "--bare", "origin")
        git("clone", "-q", project, "work")
        os.chdir("work")
        git("remote", "remove", "origin")
        git("remote", "add", "origin", Path(folder, "origin").as_uri())
        git("switch", "-qC", "main")
        command = [sys.executable, "-m", "evidence", "init", "--ci", "--json"]
        said = json.loads(subprocess.run(command, capture_output=True).stdout)
        print(f"{project.name} at {git('rev-parse', '--short', 'HEAD')}: {said['answer']}")
        git("add", "-A")
        git("commit", "-qm", "Set CI up")
        git("push", "-q", "origin", "main")
        of_gate, _, of_history = (x for x in said["written"] if x.startswith(".github/"))
        gate, history = gate_runs(github, of_gate), history_runs(github, of_history)
        is_told = (said["trial"]["outcome"] == "passed") == (gate and history)
        print(f"  gate: {gate}, history: {history}, foretold: {is_told}")
        return {"gate": gate, "history": history, "foretold": is_told}


def reported(project):
    """What is said of one project is printed in one piece."""
    said = io.StringIO()
    try:
        with redirect_stdout(said):
            return outcome(project)
    finally:
        print(said.getvalue(), end="", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ledger", type=Path)
    parser.add_argument("row")
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--jobs", type=int, default=1, help="projects at once; nothing is timed")
    given = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)  # CI has none, and it would hide what a project lacks
    with ProcessPoolExecutor(given.jobs) as pool:
        outcomes = [*pool.map(reported, [project.resolve() for project in given.projects])]
    with evidence.Ledger(given.ledger) as ledger:
        record(ledger, f"first try/{given.row}", outcomes, __file__)


if __name__ == "__main__":
    main()
