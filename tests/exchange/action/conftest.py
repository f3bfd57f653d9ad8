import shutil
from pathlib import Path

import pytest

from tests.exchange.action.runner import Service
from tests.exchange.github_api import github, head  # noqa: F401
from tests.measurement.suites.conftest import project, quick  # noqa: F401

CAN_SIGN = {"ACTIONS_ID_TOKEN_REQUEST_URL": "given"}


def pull_request(base, commit, repository="o/r", labels=()):
    pull = {"number": 7, "base": {"sha": base}, "head": head(commit, repository)}
    return {"pull_request": pull | {"labels": [{"name": name} for name in labels]}}


@pytest.fixture
def service(github, tmp_path_factory):  # noqa: F811
    if not shutil.which("bash"):
        pytest.skip("bash is not installed")
    return Service(tmp_path_factory.mktemp("github"), github)


@pytest.fixture
def check_out(git, tmp_path, tmp_path_factory, monkeypatch):
    """As actions/checkout does: one commit of the test's repository, in a new folder."""

    def run(revision="main"):
        commit = git("-C", tmp_path, "rev-parse", revision)
        monkeypatch.chdir(tmp_path_factory.mktemp("workspace"))
        git("init", "-q")
        git("remote", "add", "origin", tmp_path.as_uri())
        git("fetch", "-q", "--depth=1", "origin", commit)
        git("checkout", "-q", commit)
        return Path.cwd()

    return run
