"""The tutorial runs as it is printed, in a folder that has only a clone of the repository."""

import os
import re
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import evidence
from tests.conftest import REPOSITORY
from tests.manual.pages import TUTORIAL, Command, Shell, steps


def libraries():
    """What pip would download: this environment's packages, less evidence and pytest's plugins."""
    plugins = {
        Path(file).parts[0]
        for point in metadata.entry_points(group="pytest11")
        for file in point.dist.files
    }
    (folder := Path("libraries")).mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if package.name not in plugins and not package.name.startswith("evidence"):
            (folder / package.name).symlink_to(package)
    return folder.resolve()


def programs():
    """pip installs no script for a package that it finds already."""
    (folder := Path("programs")).mkdir()
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    (folder / "pytest").write_text("#!/usr/bin/env python\nimport pytest\nexit(pytest.main())\n")
    (folder / "pytest").chmod(0o755)
    return folder.resolve()


def first_words(output):
    """Without figures, hashes and units, which differ from run to run."""
    return re.findall(r"(?<![\w:])[A-Za-z_]{3,}\b", output.partition("\n")[0])[:6]


def test_it_leads_to_a_failed_gate_and_a_checked_number(git):
    variables = {
        "PATH": f"{programs()}:{os.environ['PATH']}",
        "PYTHONPATH": str(libraries()),
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as "do not isolate"
        "PIP_NO_COMPILE": "0",
    }
    Path("home").mkdir()
    os.chdir("home")
    Path("evidence").symlink_to(REPOSITORY)
    shell = Shell(**variables)
    for step in steps(TUTORIAL):
        printed = shell.do(step)
        if isinstance(step, Command) and step.shown:
            assert first_words(printed) == first_words(step.shown), printed

    assert shell.do(Command("command -v evidence")).endswith("words/.venv/bin/evidence\n")
    assert git("-C", "words", "status", "--short") == ""
    assert evidence.verify("words/ledger", docs=["words/README.md"]).ok
    shell.do(Command("pip install --quiet --editable ."))  # as its workflow does
