"""What a step has from GitHub's runner, and what it hands back."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Literal

from evidence.text.job_log import inert
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import printable

SCRIPTS = Path(sysconfig.get_path("scripts"))


def temporary(name: str) -> Path:
    """action.yml has the same paths. The runner empties their folder between jobs."""
    return Path(os.environ["RUNNER_TEMP"], f"evidence-{name}")


def set_output(name: str, value: str | bool) -> None:
    """The value has one line."""
    _append("GITHUB_OUTPUT", f"{name}={str(value).lower() if isinstance(value, bool) else value}")


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def annotate(level: Literal["error", "warning", "notice"], words: str) -> None:
    print(f"::{level}::{inert(printable(words)).replace('%', '%25')}", flush=True)


def evidence(*arguments: str) -> int:
    """Run that command, which prints to the job's log, for its exit code."""
    return subprocess.run([SCRIPTS / "evidence", *arguments]).returncode


def ask_evidence(*arguments: str) -> str:
    """What a command prints that has to succeed."""
    command = [str(SCRIPTS / "evidence"), *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        print(done.stdout, end="", flush=True)
        raise InputError(f"`evidence {arguments[0]}` failed, and the step's log says why")
    return done.stdout


def require_evidence(*arguments: str) -> None:
    print(ask_evidence(*arguments), end="", flush=True)


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        print(text, file=file)
