"""The tutorial runs as it is printed, in a folder that has only a clone of the repository."""

import os
import re
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import evidence
from tests import stand_in_uv
from tests.conftest import REPOSITORY
from tests.manual.pages import TUTORIAL, Command, Shell, steps

NOT_INSTALLED = {"evidence-ledger", "hypothesis", "pytest-benchmark", "pytest-xdist"}


def libraries():
    """What pip would download: this environment's packages, without those that change pytest."""
    (folder := Path("libraries")).mkdir()
    for package in metadata.distributions():
        if package.name not in NOT_INSTALLED:
            for top in {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}:
                with suppress(FileExistsError):
                    (folder / top).symlink_to(package.locate_file(top))
    return folder.resolve()


def programs(libraries):
    """pip installs no script for a package that it finds already."""
    (folder := Path("programs")).mkdir()
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    (folder / "pytest").write_text("#!/usr/bin/env python\nimport pytest\nexit(pytest.main())\n")
    (folder / "pytest").chmod(0o755)
    stand_in_uv.install(folder, libraries)
    return folder.resolve()


def first_words(output):
    """Without figures, hashes and units, which differ from run to run, as progress does."""
    output = re.sub(r"(?m)^\S+: \d+ of \d+ decided after \d+ s\n", "", output)
    return re.findall(r"(?<![\w:])[A-Za-z_]{3,}\b", output.partition("\n")[0])[:6]


def test_it_leads_to_a_failed_gate_and_a_checked_number(git):
    installed = libraries()
    variables = {
        "PATH": f"{programs(installed)}:{os.environ['PATH']}",
        "PYTHONPATH": str(installed),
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
