"""The manual's pages, and a reader who does what they say.

In a `console` block, a line that starts with `$` is a command. It must exit with 0, unless its
comment says `exits N`. A block whose first line is `# some/file.ext` is saved as that file. Any
other `python` block is a program.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.conftest import REPOSITORY

PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "CONTRIBUTING.md",
    *sorted(REPOSITORY.glob("docs/**/*.md")),
]
TUTORIAL = REPOSITORY / "docs/tutorial.md"


class File(NamedTuple):
    path: str
    text: str


class Command(NamedTuple):
    line: str
    shown: str = ""  # the output that the page prints below it


def page_id(page):
    return page.relative_to(REPOSITORY).as_posix()


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text())
    return [(t.info, t.content) for t in tokens if t.type in ("fence", "code_block")]


def steps(page):
    found = []
    for language, text in blocks(page):
        if language == "console":
            for part in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                found.append(Command(*part.split("\n", 1)))
        elif file := re.match(r"(?:#|<!--) ([\w./-]*\.\w+)(?: -->)?\n", text):
            found.append(File(file[1], text))
        elif language == "python":
            found.append(Command(shlex.join([sys.executable, "-c", text])))
    return found


class Shell:
    """Keeps its folder and variables from one command to the next, as a terminal does."""

    def __init__(self, **variables):
        self._state = Path.cwd().with_name(f"{Path.cwd().name}-variables")
        self._variables = os.environ | {"PWD": os.getcwd()} | variables
        self._variables.pop("PYTEST_XDIST_WORKER", None)  # which would turn pytest-benchmark off
        for role in ("AUTHOR", "COMMITTER"):
            self._variables[f"GIT_{role}_NAME"] = "test"
            self._variables[f"GIT_{role}_EMAIL"] = "test@example.invalid"

    def do(self, step, allowed=(0,)):
        """Returns what the step printed."""
        folder = Path(self._variables["PWD"])
        if isinstance(step, File):
            (folder / step.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / step.path).write_text(step.text)
            return ""
        script = f"{step.line}\ncode=$?; env -0 >{shlex.quote(str(self._state))}; exit $code"
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", script],
            cwd=folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if said := re.search(r"# .*exits (\d)", step.line):
            allowed = (int(said[1]),)
        assert done.returncode in allowed, f"$ {step.line}\n{done.stdout}"
        self._variables = dict(x.split("=", 1) for x in self._state.read_text().split("\0") if x)
        return done.stdout
