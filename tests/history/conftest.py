import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import evidence
from evidence.history import paired_suite
from evidence.measurement.suites.pairs import Pair
from evidence.runs.suite import SETUP


@pytest.fixture
def commit(git, monkeypatch):
    """Makes a commit, a day after the last, in a repository that ignores its ledger."""
    git("init", "-q", "-b", "main")
    Path(".gitignore").write_text("ledger\n")
    days = iter(range(10_000))

    def make(**files):
        date = f"{1_700_000_000 + 86_400 * next(days)} +0000"
        for variable in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):  # so each run has the same ids
            monkeypatch.setenv(variable, date)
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


class Runners:
    """In place of a suite's workers. Each job's runner is as fast as the last, or half as fast.

    `costs` has each commit's benchmarks, as milliseconds or as the reason why one fails. A commit
    without any cannot be set up. `jobs` lists each anchor with the benchmarks that it ran.
    """

    def __init__(self, commit):
        self._commit, self._dice = commit, np.random.default_rng(0)
        self.costs, self.codes, self.jobs = {}, {}, []
        self.noise, self.doubt = 0.01, ""

    def commit(self, edited="", **costs):
        made = self._commit()
        self.costs[made], self.codes[made] = costs, edited
        return made

    def push(self, edited="", **costs):
        made = self.commit(edited, **costs)
        with evidence.Ledger() as ledger:
            ledger.time_suite(pytest="bench")
        return made

    def run(self, _session, _name, _plan, _request, wanted, *, times):
        run = SimpleNamespace(labels=[], hints=[], failed_commit=None)

        def pair(_builds, anchor, commit):
            run.failed_commit = next((c for c in (anchor, commit) if not self.costs[c]), None)
            if run.failed_commit:
                return {SETUP: Pair("failing", "make failed")}
            run.labels = [*self.costs[commit]]
            speed, labels = self._dice.choice([1, 2]), [*filter(wanted, run.labels)]
            self.jobs.append((anchor, labels))
            return {label: self._pair(label, anchor, commit, speed) for label in labels}

        run.pair = pair
        return run

    def _pair(self, label, anchor, commit, speed):
        old, new = self.costs[anchor].get(label), self.costs[commit][label]
        if isinstance(new, str):
            return Pair("failing", new)
        if old is None:
            return Pair("new", "", is_the_anchors_fault=True)
        luck = np.exp(self._dice.normal(0, self.noise, 10))
        times, code = luck * new * speed / 1000, self.codes[commit]
        return Pair("compared", "", times, luck * new / old, code=code, doubt=self.doubt)


@pytest.fixture
def runners(commit, monkeypatch):
    monkeypatch.setattr(paired_suite, "PairedRun", (made := Runners(commit)).run)
    return made
