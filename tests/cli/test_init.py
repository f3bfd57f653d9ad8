import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from evidence.system import settings
from tests.conftest import REPOSITORY, snapshot

WORKFLOWS = [f".github/workflows/benchmarks{kind}.yml" for kind in ("", "-comment", "-history")]
HOOKS = ".pre-commit-config.yaml"


def loaded(file):
    return yaml.safe_load(Path(file).read_text())


def commit(git, branch="main"):
    git("init", "-qb", branch)
    git("commit", "-qm", "first", "--allow-empty")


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
        Path(file).write_text("# mine\n")
    Path(WORKFLOWS[1]).symlink_to("nowhere")
    before = snapshot(".")
    report = cli("init", "--ci", "--pre-commit", "--json").json
    assert report["written"] == [WORKFLOWS[2], "ledger/root.json"]
    assert report["left"] == ["evidence.toml", *WORKFLOWS[:2], HOOKS]
    assert before.items() <= snapshot(".").items() and not Path(WORKFLOWS[1]).exists()
    (hook,) = yaml.safe_load(report["next_steps"][-1].partition("\n")[2])[0]["hooks"]
    assert hook["id"] == "evidence-check"
    before = snapshot(".")
    again = cli("init", "--ci", "--pre-commit")
    assert (again.code, "Wrote" in again.out, snapshot(".")) == (0, False, before)


def test_the_workflows_are_those_of_the_manual(cli):
    assert "replace OWNER/REPOSITORY@COMMIT" in cli("init", "--ci").out
    page = (REPOSITORY / "docs/ci.md").read_text()
    recipes = dict(re.findall(r"```yaml\n# (\.github/\S+)\n(.*?)```", page, re.S))
    assert [loaded(file) for file in WORKFLOWS] == [yaml.safe_load(recipes[f]) for f in WORKFLOWS]


@pytest.mark.parametrize("folder", [".", "my: $project"])
def test_the_workflows_fit_the_project_and_pass_actionlint(cli, git, folder, monkeypatch, tmp_path):
    commit(git, "true")
    Path(folder, "benchmarks").mkdir(parents=True)
    monkeypatch.chdir(folder)
    origin = {"url": "https://me:secret@github.com/o/r.git", "vcs_info": {"commit_id": "ab" * 20}}
    (site := tmp_path / "site").mkdir()
    (site / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(site))
    assert "OWNER" not in cli("init", "--ci").out
    monkeypatch.chdir(tmp_path)
    step = loaded(WORKFLOWS[0])["jobs"]["compare"]["steps"][-1]
    assert (step["uses"], step["with"]["pytest"]) == (f"o/r@{'ab' * 20}", "benchmarks")
    assert step["with"].get("working-directory", ".") == folder
    assert loaded(WORKFLOWS[2])[True]["push"]["branches"] == ["true"]  # YAML 1.1 reads `on` so
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        pytest.skip("actionlint or shellcheck is not installed")
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("folder", [".", "it's here"])
def test_the_hook_passes_at_once_and_catches_damage(cli, git, folder, monkeypatch, tmp_path):
    commit(git)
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


@pytest.mark.parametrize(
    ("table", "installed"),
    [
        ("[project.optional-dependencies]\ntests", "'.[tests]'"),
        ("[dependency-groups]\ntest", ". --group test"),
    ],
)
def test_the_workflows_follow_the_projects_own_files(cli, git, table, installed):
    commit(git)
    Path("tests/bench").mkdir(parents=True)
    for file in ("tests/bench/test_a.py", "tests/test_speed.py"):
        Path(file).write_text("def test_a(\n    size,\n    benchmark: Fixture,\n): ...")
    Path("tests/test_plain.py").write_text("def test_benchmark(tmp_path): ...")
    hatch = '[tool.hatch]\nbuild.hooks.vcs.version-file = "src/a/_version.py"'
    Path("pyproject.toml").write_text(f'{table} = ["freezegun"]\n{hatch}')
    out = cli("init", "--ci").out
    assert "`pytest --evidence`" in out and "--copy src/a/_version.py" in out
    *_, install, step = loaded(WORKFLOWS[0])["jobs"]["compare"]["steps"]
    assert install["run"] == f"pip install --editable {installed} pytest"
    assert step["with"]["pytest"] == "tests/bench tests/test_speed.py"
    assert step["with"]["copy"] == "src/a/_version.py"
    assert install["run"] in Path(WORKFLOWS[2]).read_text()
