"""Every page's code and commands run as they are printed, in a project that has what they name."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evidence
from evidence_verify.ops import OPS
from tests.conformance import CASES
from tests.conftest import REPOSITORY, python
from tests.importers.examples import GO, SCAN, criterion
from tests.publishing.conftest import keygen  # noqa: F401
from tests.qualifying.plans import plan

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
GATES = ("evidence compare", "evidence judge", "evidence qualify")  # which may exit 3 or 4


def commands(page):
    blocks = "".join(re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL))
    found = re.findall(r"^ *\$ (.*)", blocks.replace("\\\n", ""), re.MULTILINE)
    return [command for command in found if not command.startswith("make ")]  # as runs this test


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)


@pytest.fixture
def project(git, keygen, monkeypatch, request):  # noqa: F811
    files = {
        "service.yaml": "sort: {p50_us: 1}\npose: {p50_us: 1}\n",
        "README.md": "It takes <!-- evidence: sort/median -->.\n",
        "times.csv": "tool,size,duration\na,1,2\n",
        "big.tar": "data",
        "Makefile": "all:\n",
        "evidence.toml": 'docs = ["README.md"]\n' * (request.node.callspec.id == "papers.md"),
    }
    for name, text in files.items():
        Path(name).write_text(text)
    for folder in ("target", "bin", ".ssh"):
        Path(folder).mkdir()
    shutil.copy(SCAN, "results.json")
    shutil.move(criterion(), "target")
    Path(".ssh/allowed_signers").write_text(keygen(".ssh/id_ed25519"))
    script("bin/go", f"cat '{GO}'")
    git("init", "-q")
    for program, wait in (("old", "sleep 0.05"), ("new", "")):
        script(program, wait), script("bench", wait)
        git("add", "-A")
        git("commit", "-qm", program)
        with evidence.Ledger() as ledger:
            for name in ("sort", "pose"):
                ledger.record(name, [12, 13, 14], unit="us")
    git("update-ref", "refs/remotes/origin/main", "HEAD~")
    monkeypatch.setenv("HOME", os.getcwd())
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{Path.cwd()}/bin", prepend=":")


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_its_commands_run(page, project):
    for command in commands(page):
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        allowed = (0, 3, 4) if command.startswith(GATES) else (0,)
        assert done.returncode in allowed, f"{command}\n{done.stdout}{done.stderr}"
        if "--init" in command:
            plan("a")
    assert evidence.verify().ok


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_python_runs_and_its_links_lead_somewhere(page):
    text = page.read_text()
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        done = python(block)
        assert done.returncode == 0, done.stderr
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_manual_names_everything_public():
    manual = "".join(Path(page).read_text() for page in PAGES)
    methods = [name for name in dir(evidence.Ledger) if not name.startswith("_")]
    findings = {code for *_, expected in CASES.values() for code in expected["findings"]}
    for name in [*evidence.__all__, *evidence.witness.__all__, *methods, *OPS, *findings]:
        assert re.search(f"`{name}[`(]", manual), name
    assert all(getattr(evidence, name).__name__.endswith(name) for name in evidence.__all__)
