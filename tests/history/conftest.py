import random
from pathlib import Path

import pytest

import evidence


@pytest.fixture
def commit(git, monkeypatch):
    """Makes a commit, a day after the last, in a repository that ignores its ledger."""
    git("init", "-q", "-b", "main")
    Path(".gitignore").write_text("ledger\n")
    days = iter(range(10_000))

    def make(**files):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{1_700_000_000 + 86_400 * next(days)} +0000")
        for name, text in files.items():
            Path(name).write_text(str(text))
        git("add", "-A")
        git("commit", "-qm", "change", "--allow-empty")
        return git("rev-parse", "HEAD")

    return make


@pytest.fixture
def runs(commit):
    """One commit and one run for each level. Returns the commits."""
    noise = random.Random(0)

    def measure(levels, name="sort", unit="ms", **options):
        commits = []
        with evidence.Ledger() as ledger:
            for level in levels:
                commits.append(commit())
                samples = [level * noise.gauss(1, 0.01) for _ in range(5)]
                ledger.record(name, samples, unit=unit, **options)
                ledger.seal()
        return commits

    return measure
