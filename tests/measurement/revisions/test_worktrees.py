"""However a run ends, the user's repository is left as it was."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from evidence.measurement.revisions import worktrees
from tests.system.test_children import eventually

ARGUMENTS = ["compare", "true", "--rev", "HEAD", "--rev", "HEAD", "--runs", "2"]


@pytest.fixture(autouse=True)
def temporary(git, monkeypatch, tmp_path):
    """The folder for temporary files of the processes that a test starts."""
    git("init", "-q")
    Path("file").write_text("text")
    git("add", "file")
    git("commit", "-qm", "first")
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def registered(git):
    return len(git("worktree", "list").splitlines()) - 1


def signalled_during_a_checkout(git, number):
    began = Path("began").absolute()
    git("config", "filter.slow.smudge", f"touch '{began}'; sleep 1; cat")
    Path(".git/info/attributes").write_text("file filter=slow")
    with subprocess.Popen([sys.executable, "-m", "evidence", *ARGUMENTS]) as process:
        eventually(began.exists)
        process.send_signal(number)
    Path(".git/info/attributes").unlink()


def test_a_signal_during_a_checkout_leaves_none(git, temporary):
    signalled_during_a_checkout(git, signal.SIGTERM)
    assert (registered(git), list(temporary.iterdir())) == (0, [])


def test_the_next_run_clears_away_those_of_a_killed_one(git, temporary):
    signalled_during_a_checkout(git, signal.SIGKILL)
    assert registered(git) == 1
    with worktrees.of(["HEAD"]):
        assert (registered(git), list(temporary.iterdir())) == (1, [])
    assert registered(git) == 0


def test_it_spares_those_of_a_live_run_and_the_users_own(git, temporary):
    git("worktree", "add", "--detach", temporary / "mine/00")
    with worktrees.of(["HEAD", "HEAD"]) as first, worktrees.of(["HEAD"]):
        assert registered(git) == 4
        assert [(tree / "file").read_text() for tree in first] == ["text", "text"]
    assert registered(git) == 1 and (temporary / "mine/00/file").exists()


def test_the_repositorys_hooks_do_not_run(git):
    ran = Path("ran").absolute()
    for name in ("post-checkout", "reference-transaction", "post-index-change"):
        (hook := Path(".git/hooks", name)).write_text(f"#!/bin/sh\ntouch '{ran}'\n")
        hook.chmod(0o755)
    with worktrees.of(["HEAD"]):
        pass
    assert not ran.exists()
    git("checkout", "--detach")
    assert ran.exists()
