import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from evidence.system import settings
from tests.conftest import REPOSITORY, snapshot
from tests.exchange.scaffold.conftest import PROJECT, WORKFLOWS, loaded, write

HOOKS = ".pre-commit-config.yaml"


def test_it_writes_settings_that_the_other_commands_read(cli):
    ran = cli("init")
    assert ran.code == 0 and ran.out.startswith("Wrote 1 file.\n  evidence.toml\n")
    assert "evidence run" in ran.out and os.listdir() == ["evidence.toml"]
    assert settings.nearest()[1] == {"ledger": "ledger"}
    text = Path("evidence.toml").read_text()
    Path("evidence.toml").write_text(re.sub(r"^# (\w+ = )", r"\1", text, flags=re.M))
    assert settings.find().docs == ["README.md"]


@pytest.mark.parametrize(
    "text", ["[tool.evidence]\n", "\ufeff[tool]\r\nevidence.strict = true\r\n"]
)
def test_settings_that_are_there_get_no_second_file(cli, text, monkeypatch):
    Path("pyproject.toml").write_bytes(text.encode())
    Path("sub").mkdir()
    assert cli("init", "--json").json["left"] == ["pyproject.toml"]
    monkeypatch.chdir("sub")
    report = cli("init", "--json").json
    assert (report["written"], report["left"]) == ([], ["../pyproject.toml"])


def test_it_overwrites_nothing(cli):
    Path(".github/workflows").mkdir(parents=True)
    for file in ("evidence.toml", WORKFLOWS[0], HOOKS):
        Path(file).write_text("# my own fail-if-slower\n")
    Path(WORKFLOWS[1]).symlink_to("nowhere")
    before = snapshot(".")
    report = cli("init", "--ci", "--pre-commit", "--json").json
    assert report["written"] == [WORKFLOWS[2], ".gitignore", "ledger/root.json"]
    assert report["left"] == ["evidence.toml", *WORKFLOWS[:2], HOOKS]
    assert before.items() <= snapshot(".").items() and not Path(WORKFLOWS[1]).exists()
    (hook,) = yaml.safe_load(report["next_steps"][-1].partition("\n")[2])[0]["hooks"]
    assert hook["id"] == "evidence-check"
    before = snapshot(".")
    again = cli("init", "--ci", "--pre-commit")
    assert (again.code, "Wrote" in again.out, snapshot(".")) == (0, False, before)


@pytest.mark.parametrize("folder", [".", "it's here"])
def test_the_hook_passes_at_once_and_catches_damage(
    cli, git, project, folder, monkeypatch, tmp_path
):
    project({})
    Path(folder).mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    assert "pre-commit install" in cli("init", "--pre-commit").out
    monkeypatch.chdir(tmp_path)
    git("add", "-A")
    (hook,) = loaded(HOOKS)["repos"][0]["hooks"]
    (published,) = loaded(REPOSITORY / ".pre-commit-hooks.yaml")
    assert published["entry"] in hook["entry"] and published["args"] == hook["args"]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    command = [*shlex.split(hook["entry"]), *hook["args"]]
    assert subprocess.run(command, capture_output=True).returncode == 0
    next(Path(folder).glob("ledger/seals/*/*")).unlink()
    assert subprocess.run(command, capture_output=True).returncode == 1


def test_the_hook_passes_with_a_ledger_that_lives_on_a_branch(cli, git, project):
    project({})
    cli("init", "--ci", "--pre-commit")
    git("add", "-A")
    assert cli("check", "--base", "HEAD").code == 0


def test_the_ledger_is_no_second_package_of_a_flat_layout(cli):
    discovery = pytest.importorskip("setuptools.discovery")
    write({"pyproject.toml": PROJECT, "a/__init__.py": ""})
    cli("init", "--pre-commit")
    assert (settings.find().ledger_path / "root.json").exists()
    assert discovery.FlatLayoutPackageFinder.find() == ["a"]


def test_a_ledger_that_is_there_stays_and_its_remedy_is_told(cli, ledger):
    ledger.record("a", [1, 2], unit="s")
    write({"pyproject.toml": PROJECT})
    assert "Rename it to evidence-ledger" in cli("init").out
    assert settings.find().ledger == "ledger"


def test_a_folder_of_the_project_is_not_taken_for_the_ledger(cli):
    write({"ledger/accounts.go": ""})
    cli("init", "--ci")
    assert Path(".gitignore").read_text() == "/evidence-ledger/\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"a", b"a\n/ledger/\n"), (b"a\r\n", b"a\r\n/ledger/\r\n"), (b"led*\n", b"led*\n")],
)
def test_a_ledger_on_a_branch_is_ignored(cli, project, before, after):
    project({".gitignore": before.decode()})
    for _ in range(2):
        cli("init", "--ci")
        assert Path(".gitignore").read_bytes() == after


def test_a_committed_ledger_is_not(cli, project, ledger):
    ledger.record("a", [1, 2], unit="s")
    ledger.close()
    project({})
    cli("init", "--ci")
    assert not Path(".gitignore").exists()
