"""What the action is made of: its pins, its lock, and a Python that starts."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import REPOSITORY
from tests.exchange.action.runner import ACTION, program

LOCK = (REPOSITORY / "action/requirements.txt").read_text()


def install(job):
    contexts, printed = job.contexts({}), ""
    for step in ACTION["runs"]["steps"][:3]:
        if "if" not in step or not contexts["steps"]["found"]["outputs"]:
            code, outputs, printed = job.run(step, contexts)
            contexts["steps"][step.get("id")] = {"outputs": outputs}
    return code, printed


def test_the_lock_has_hashes_and_fits_the_project():
    pins = []
    for line in LOCK.replace("\\\n", "").splitlines():
        assert re.fullmatch(r"[\w-]+==[\w.]+( ; [^-/]+)?( +--hash=sha256:[0-9a-f]{64})+", line)
        pins.append(Requirement(line.partition("--hash")[0]))
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    needs = project["project"]["dependencies"] + project["build-system"]["requires"]
    for need in map(Requirement, needs + project["project"]["optional-dependencies"]["sigstore"]):
        locked = [pin for pin in pins if pin.name == canonicalize_name(need.name)]
        versions = [one.version for pin in locked for one in pin.specifier]
        assert versions and all(map(need.specifier.contains, versions)), f"{need}: run `make lock`"


def test_every_action_is_pinned_by_its_commit():
    pins = {}
    for pattern in (
        "action.yml",
        ".github/**/*.yml",
        "README.md",
        "docs/**/*.md",
        "evidence/**/*.yml.jinja",
    ):
        for file in REPOSITORY.glob(pattern):
            for name, pin in re.findall(r"uses: (actions/[\w/-]+)(.*)", file.read_text()):
                assert re.fullmatch(r"@[0-9a-f]{40} +# v\d+\.\d+\.\d+", pin), file
                assert pins.setdefault(name, pin.split()) == pin.split(), file
    assert {"actions/checkout", "actions/setup-go", "actions/attest"} < pins.keys()


def test_only_the_lock_is_installed_and_once_a_job(service):
    job = service.job(PIP_CONSTRAINT="the project's")
    assert install(job) == install(job) == (0, "")
    locked, own = (job.temp / "pip.log").read_text().splitlines()
    assert "--no-deps --require-hashes --only-binary=:all:" in locked and locked.endswith(".txt []")
    assert "--no-deps --no-index --no-build-isolation" in own
    assert "LD_LIBRARY_PATH" not in (job.temp / "evidence/step").read_text()


def test_a_fetched_python_is_shown_its_library(service, tmp_path):
    for name in ("bash", "chmod", "cp", "dirname", "mkdir", "rm"):
        (tmp_path / name).symlink_to(shutil.which(name))
    too_old = program(tmp_path / "python3", "#!/bin/sh\nexit 1")
    job = service.job(PATH=str(tmp_path))
    done = job.use(history="maybe")
    assert "Fetch a Python" in done.ran and "true or false" in done.log, done.log

    job = service.job(PATH=str(tmp_path))
    job.setup_python = lambda **_: {"python-path": str(too_old)}
    code, printed = install(job)
    assert code == 2 and "python3-venv" in printed


def test_the_recipes_and_the_action_pass_actionlint(cli, git):
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        pytest.skip("actionlint or shellcheck is not installed")
    git("init", "-q")
    shutil.copy(REPOSITORY / "action.yml", ".")
    Path("test_a.py").write_text("def test_a(benchmark):\n    benchmark(int)\n")
    assert cli("init", "--ci", "--no-try").code == 0
    folder = Path(".github/workflows")
    page = (REPOSITORY / "docs/ci.md").read_text()
    further_jobs = re.findall(r"```yaml\n(  \w+:\n    needs: .*?)```", page, re.S)
    assert (len(list(folder.iterdir())), len(further_jobs)) == (3, 2)
    with (folder / "benchmarks-history.yml").open("a") as history:
        history.writelines(further_jobs)
    for recipe in folder.iterdir():
        recipe.write_text(recipe.read_text().replace("OWNER/REPOSITORY@COMMIT", "./"))
    # actionlint reads the steps of workflows only, so the action's own become those of one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (folder / "action.yml").write_text(yaml.safe_dump(workflow))
    for command in (["actionlint"], ["shellcheck", *REPOSITORY.glob("action/*.sh")]):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
