"""These tests run on Windows alone. `.ci/wine` gives Linux one."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from evidence.measurement import engine
from evidence.system import git, sensors

if sys.platform != "win32":
    collect_ignore_glob = ["test_*.py"]
IS_WINE = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


@pytest.fixture(autouse=True)
def _as_a_user_has_it(monkeypatch, tmp_path_factory):
    """`python` is on PATH. Six rounds are enough, and others' load is not watched."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("with space")))
    monkeypatch.setattr(engine, "FEWEST_PAIRS", 6)
    if not IS_WINE:  # where it cannot be
        monkeypatch.setattr(sensors, "foreign_load", lambda *_: None)


@pytest.fixture
def commit(monkeypatch):
    if IS_WINE:
        from tests.windows import linux_git

        monkeypatch.setattr(subprocess, "run", linux_git.run)
    elif not shutil.which("git"):
        pytest.skip("git is not installed")
    git.ask("init", "-q", "-b", "main")

    def commit(files):
        for name, text in {".gitignore": "ledger\n__pycache__\n", **files}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(textwrap.dedent(text))
        git.ask("add", "-A")
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        git.ask(*identity, "commit", "-q", "--allow-empty", "-m", "a change")
        return git.commit("HEAD")

    return commit
