import os
from pathlib import Path

import pytest
import yaml

from tests import stand_in_uv

WORKFLOWS = [f".github/workflows/benchmarks{kind}.yml" for kind in ("", "-comment", "-history")]
BENCHMARK = "def test_sum(benchmark):\n    benchmark(sum, [1, 2])\n"
PROJECT = '[project]\nname = "a"\nversion = "1"\n'


def loaded(file):
    return yaml.safe_load(Path(file).read_text())


def steps(file=WORKFLOWS[0]):
    (job,) = loaded(file)["jobs"].values()
    return job["steps"]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture
def project(git):
    def commit(files, branch="main"):
        write(files)
        git("init", "-qb", branch)
        git("add", "-A")
        git("commit", "-qm", "first", "--allow-empty")

    return commit


@pytest.fixture
def tools(tmp_path_factory, monkeypatch):
    stand_in_uv.install(folder := tmp_path_factory.mktemp("tools"))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return folder
