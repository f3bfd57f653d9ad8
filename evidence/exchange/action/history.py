"""The steps that keep the default branch's history, sign it and publish it."""

import json
import os
import secrets
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from evidence.exchange.action import clone, runner
from evidence.exchange.action.plan import Plan
from evidence.system import settings
from evidence_verify.format.store import POINTER

_TREND_LINES = 1000  # a summary has a limit of size


def fetch() -> None:
    clone.deepen()  # for the anchors, and for the order of the commits
    runner.require_evidence("pull")


def measure(plan: Plan) -> int:
    code = 0
    if plan.history:
        # With --commits, a command too runs in a clean checkout, as it does in the gate.
        commits = plan.commits or ("HEAD" if plan.command else "")
        code = runner.evidence("run", *plan.arguments(commits=commits))
    if plan.measure:
        # Last on PATH, so that `python` and `pytest` stay the project's own.
        path = os.pathsep.join([os.environ["PATH"], str(runner.SCRIPTS)])
        script = [shutil.which("bash") or "bash", "-eo", "pipefail", "-c", plan.measure]
        code = subprocess.run(script, env=os.environ | {"PATH": path}).returncode or code
    ledger = settings.ledger_folder(None)
    runner.set_output("recorded", (ledger / POINTER).exists() or settings.has_unsealed(ledger))
    return code


def push(_: Plan) -> int:
    """The job that attests learns from the report which seals are this run's own."""
    report, suffix = _pushed(), secrets.token_hex(8)
    (folder := runner.temporary("pushed")).mkdir()
    (folder / "pushed.json").write_text(report, encoding="utf-8")
    runner.set_output("suffix", suffix)  # since a run may push from many jobs
    return 0


def _pushed() -> str:
    """What `evidence push --json` prints."""
    with TemporaryDirectory(dir=os.environ["RUNNER_TEMP"]) as folder:
        options = ["--json"]
        if key := os.environ.pop("SIGNING_KEY").strip():
            (file := Path(folder, "key")).touch(0o600)
            file.write_text(f"{key}\n", newline="\n")
            options.append(f"--key={file}")
        report = runner.ask_evidence("push", *options)
    print(json.loads(report)["answer"])
    return report


def trends(_: Plan) -> int:
    lines = runner.ask_evidence("trend").splitlines()[:_TREND_LINES]
    # Indented, it is a block of code that no name can end.
    runner.summarise("\n    ".join(["### Benchmarks by commit\n", *lines]))
    return 0


def head(_: Plan) -> int:
    runner.require_evidence("pull")
    pushed = f"--pushed={runner.temporary('pushed')}"
    statement = json.loads(runner.ask_evidence("attest", pushed, "--json"))
    for key in ("subject_name", "subject_digest", "predicate_type", "predicate"):
        runner.set_output(key, statement[key])
    return 0


def keep(_: Plan) -> int:
    runner.require_evidence("attest", f"--keep={os.environ['BUNDLE']}")
    _pushed()
    return 0


def site(_: Plan) -> int:
    """It has the newest commit and the newest results, even if this run is an older one."""
    runner.require_evidence("pull")
    ledger = settings.ledger_folder(None).absolute()
    repository = f"{os.environ['GITHUB_SERVER_URL']}/{os.environ['GITHUB_REPOSITORY']}"
    with clone.at_the_tip(os.environ["GITHUB_REF"]) as has_moved:
        if has_moved and ledger != settings.ledger_folder(None).absolute():
            runner.require_evidence("merge", str(ledger))
        target = runner.temporary("site")
        return runner.evidence("report", f"--site={target}", f"--repository={repository}")
