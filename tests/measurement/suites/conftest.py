"""A project whose benchmarks read a made-up clock, so that real workers give exact results."""

import textwrap
from pathlib import Path

import pytest

from evidence.measurement import engine, watch
from evidence.system import sensors
from evidence.system.hosts import linux

LIBRARY = """
COSTS, now = {}, 0.0

def clock():
    return now

def work(name):
    global now
    now += COSTS.get(name, 1) / 128
    return name
"""
HEADER = """
import os, time, pytest
from shop import clock, work

pytestmark = pytest.mark.benchmark(timer=clock)
"""


class Project:
    def __init__(self, git):
        self.git = git
        git("init", "-q", "-b", "main")
        Path(".gitignore").write_text("ledger\n*.md\n")

    def commit(self, tests=None, costs=None, files=None):
        """The library is in a src layout, and not installed."""
        written = {"src/shop.py": LIBRARY.format(costs or {}), **(files or {})}
        if tests is not None:
            written["bench/test_it.py"] = HEADER + textwrap.dedent(tests)
        for name, text in written.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(textwrap.dedent(text))
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "a change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """Six rounds are enough, no guard is watched, and workers load no other plugins."""
    monkeypatch.setattr(engine, "FEWEST_PAIRS", 6)
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: None)
    monkeypatch.setattr(linux, "SYS", tmp_path / "sys")
    monkeypatch.setattr(watch, "LOAD_SECONDS", 0)
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def project(git, quick):
    return Project(git)


@pytest.fixture
def compare(cli):
    def run(*options, pytest="bench", revisions=("HEAD~", "HEAD")):
        chosen = [word for revision in revisions for word in ("--rev", revision)]
        return cli("compare", "--pytest", pytest, *chosen, "--name", "pr", *options)

    return run
