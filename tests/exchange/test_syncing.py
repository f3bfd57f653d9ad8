"""A ledger on a git branch of its own."""

import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

import evidence
from tests.conftest import codes, snapshot
from tests.forger import Forger

JOBS = 6


@pytest.fixture
def clone(git):
    """Clones of a project with JOBS commits, all made in one second."""
    git("init", "-q", "--bare", "-b", "main", "origin")
    git("init", "-q", "-b", "main", "first")
    Path("first/.gitignore").write_text("ledger\n")
    Path("first/evidence.toml").write_text('branch = "evidence"\n')
    git("-C", "first", "add", "-A")
    for _ in range(JOBS):
        git("-C", "first", "commit", "-qm", "change", "--allow-empty")
    git("-C", "first", "push", "-q", "../origin", "main")

    def make(name, behind=0):
        git("clone", "-q", "origin", name)
        git("-C", name, "checkout", "-q", f"main~{behind}")
        return chdir(name)

    return make


def measure(value, name="x"):
    with evidence.Ledger() as ledger:
        ledger.record(name, [value], unit="s")


def test_jobs_that_push_at_once_lose_nothing(clone, cli, git):
    for job in range(JOBS):
        with clone(f"job{job}", behind=job):
            measure(job), measure(job, f"own{job}")
    command = [sys.executable, "-m", "evidence", "push"]
    running = [subprocess.Popen(command, cwd=f"job{job}") for job in range(JOBS)]
    assert [process.wait() for process in running] == [0] * JOBS
    git("clone", "-qb", "evidence", "origin", "branch")
    audit = evidence.verify("branch")
    assert not audit.findings and len(audit.claims) == 6 * (JOBS + 1)
    assert (audit.claims["x/max"].value, audit.claims["x/max"].standing) == (0, "unchecked")
    with chdir("job0"):
        assert cli("pull", "--json").json["root"] == audit.root
        assert len(evidence.trend("x")[0].points) == JOBS
        assert git("status", "--porcelain") == git("for-each-ref", "refs/evidence/scratch") == ""
        assert cli("push", "--json").json["sent"] == 0


def test_a_late_job_of_an_older_commit_replaces_no_figure(clone, cli):
    with clone("new"):
        assert "nothing to pull yet" in cli("pull").out
        measure(1), cli("push")
    with clone("old", behind=1):
        cli("pull"), measure(2)
        assert "x/max" in cli("push", "--json").json["claimed_again"]
        assert evidence.verify().claims["x/max"].value == 1
    with chdir("new"):
        cli("pull"), measure(3), cli("push")
        assert evidence.verify().claims["x/max"].value == 3


@pytest.mark.parametrize("how", ["rewound", "deleted"])
def test_a_remote_that_lost_history_is_refused(clone, cli, git, how):
    with clone("job"):
        measure(1), cli("push"), measure(2), cli("push")
        back = (
            ["refs/heads/evidence", "evidence~1"]
            if how == "rewound"
            else ["-d", "refs/heads/evidence"]
        )
        git("-C", "../origin", "update-ref", *back)
        for command in ("pull", "push"):
            ran = cli(command)
            assert ran.code == 1 and "has lost the root" in ran.err
        git(*ran.err.split("`")[1].replace("REMOTE", "origin").split()[1:])
        assert cli("pull").code == 0


def test_a_forged_branch_is_not_taken(clone, cli, git):
    with clone("job"):
        measure(1)
        before, forger = snapshot("ledger"), Forger.load(Path("ledger"))
    forger.find(name="x/max")["value"] = 0.5
    with chdir(forger.write("forged")):
        git("init", "-q"), git("add", "-A"), git("commit", "-qm", "forged")
        git("push", "-q", "../origin", "HEAD:refs/heads/evidence")
    with chdir("job"):
        assert (cli("pull").code, cli("push").code, snapshot("ledger")) == (1, 1, before)


def test_a_branch_of_code_and_a_refusing_remote(clone, cli, monkeypatch):
    monkeypatch.setattr("evidence.exchange.remotes._LONGEST_PAUSE", 0)
    hook = Path("origin/hooks/pre-receive")
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho protected >&2\nexit 1\n"), hook.chmod(0o755)
    with clone("job"):
        measure(1)
        assert "holds other files" in cli("push", "--branch", "main").err
        ran = cli("push")
        assert ran.code == 2 and "nothing was pushed" in ran.err and "protected" in ran.err


def test_a_key_signs_only_on_top_of_a_trusted_head(clone, cli, keygen):
    Path("signers").write_text(keygen("key"))
    key, trust = ["--key", os.path.abspath("key")], ["--trust", os.path.abspath("signers")]
    with clone("job"):
        for value in (1, 2):
            measure(value)
            assert cli("push", *key).code == 0
    with clone("stranger"):
        assert cli("pull", *trust).code == 0 and evidence.verify(trust=trust[1]).ok
        measure(3)
        assert "--key" in cli("push", *trust).err and cli("push").code == 0
    with chdir("job"):
        measure(4)
        assert (cli("push", *key).code, cli("pull", *trust).code) == (1, 1)
        assert cli("pull", "--untrusted").code == 0 and cli("push", *key, *trust).code == 1
        cli("sign", *key)
        assert cli("push", *key, *trust).code == 0 and evidence.verify(trust=trust[1]).ok


@pytest.mark.parametrize("base", ["origin/main", "origin/evidence"])
def test_check_compares_with_the_branch(clone, cli, base):
    with clone("job"):
        measure(1), cli("push")
    with clone("change"):
        assert cli("check", "--base", base).code == 1
        measure(2)
        ran = cli("check", "--base", base)
        assert ran.code == 1 and "history-rewritten" in ran.out and "evidence pull" in ran.out
        cli("pull"), measure(3)
        ran = cli("check", "--base", base, "--json")
        assert ran.code == 0 and ran.json["diff"]["changes"] and not codes(evidence.verify())


def test_a_ledgers_own_branch_is_a_base_without_the_setting(clone, cli):
    with clone("job"):
        measure(1), cli("push")
    with clone("change"):
        Path("evidence.toml").write_text("")
        measure(2, "y")
        ran = cli("check", "--base", "origin/evidence")
        assert ran.code == 1 and "history-rewritten" in ran.out
        cli("pull")
        ran = cli("check", "--base", "origin/evidence", "--json")
        assert ran.code == 0
        assert {one["name"].partition("/")[0] for one in ran.json["diff"]["changes"]} == {"y"}
