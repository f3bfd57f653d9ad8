import os
import sys
from pathlib import Path

import pytest

import evidence
from evidence.measuring import commands

pytestmark = pytest.mark.usefixtures("blind")


@pytest.fixture
def scripted(monkeypatch):
    """Commands really run, but take the time that the file `seconds` or their last word says."""
    real = commands.Launcher.run

    def run(self, recipe, command):
        file = recipe.folder / "seconds"
        seconds = file.read_text() if file.exists() else command.split()[-1]
        ended = real(self, recipe, command)
        return ended._replace(seconds=float(seconds)) if command == recipe.command else ended

    monkeypatch.setattr(commands.Launcher, "run", run)


def test_a_run_claims_time_cpu_and_memory(cli):
    work = f"{sys.executable} -S -c 'x = bytes(range(256)) * 400_000'"
    ran = cli("run", work, "--name", "big", "-r", 3, "--json")
    claims = evidence.verify().claims
    assert ran.code == 0 and ran.json["publishable"] and ran.json["claims"].keys() == claims.keys()
    assert (claims["big/median"].samples, claims["big/median"].source) == (3, "measured")
    assert 102.4e6 < claims["big/memory/max"].value < 150e6
    assert claims["big/user/mean"].value + claims["big/system/mean"].value > 0


def test_a_run_without_a_name_is_not_publishable(cli):
    ran = cli("run", "true", "-r", 2)
    assert "Not publishable" in ran.out and not Path("ledger/root.json").exists()
    Path("c.yaml").write_text("a: 0\n")
    frozen = cli("freeze", "c.yaml", "--set", "a=true/median", "--ledger", "ledger/.work/scratch")
    assert frozen.code == 2 and "not publishable" in frozen.err


def test_hooks_run_in_order_and_set_up_once(cli):
    hooks = [word for hook in "spc" for word in (f"-{hook}", f"printf {hook} >> log")]
    assert cli("run", "printf R >> log", "--shell", "-w", 1, "-r", 2, *hooks).code == 0
    assert Path("log").read_text() == "spRpRpRc"
    cli("compare", "true", "true", "--shell", "-r", 3, "-s", "printf s >> once")
    assert Path("once").read_text() == "ss"


def test_parameter_lists_and_scans(cli):
    scan = ("-P", "n", "0.5", "1", "-D", "0.5")
    ran = cli(
        "run", "echo {w}{n}", "-L", "w", r"a,b\,c", *scan, "-r", 1, "--show-output", "--name", "e"
    )
    assert [line for line in ran.out.splitlines() if line[0] in "ab"] == [
        "a0.5", "a1.0", "b,c0.5", "b,c1.0",
    ]  # fmt: skip
    assert "e/echo b,c1.0/median" in evidence.verify().claims and "no verdict" in ran.out


def test_a_failing_command_is_never_a_time(cli):
    ran = cli("run", "false", "true", "--name", "n", "-r", 2)
    claims = evidence.verify().claims
    assert ran.code == 1 and "exit code 1" in claims["n/false/median"].reason
    assert claims["n/false/median"].value is None and claims["n/true/median"].samples == 2
    assert cli("compare", "true", "false", "--name", "c").code == 1
    assert evidence.verify().claims["c/verdict"].standing == "unmeasured"
    assert cli("run", "kill -9 $$", "--shell", "-i", "-r", 1).code == 1


def test_ignored_failures_are_said_with_the_result(cli):
    assert cli("run", "false", "-i", "-r", 2, "--name", "n").code == 0
    assert "2 of 2 runs failed" in "".join(evidence.verify().claims["n/median"].notes)


def test_affinity_reaches_the_command_and_is_undone(cli):
    before = os.sched_getaffinity(0)
    show = f"{sys.executable} -S -c 'import os; print(os.sched_getaffinity(0))'"
    ran = cli("run", show, "--affinity", max(before), "--show-output", "-r", 1)
    assert ran.out.startswith(f"{{{max(before)}}}") and os.sched_getaffinity(0) == before


def test_the_home_path_stays_out_of_the_ledger(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    cli("run", f"ls {tmp_path}/", "true", "--name", "n", "-r", 1)
    assert "n/ls ~//median" in evidence.verify().claims
    assert all(bytes(tmp_path) not in seal.read_bytes() for seal in Path().glob("ledger/seals/*/*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "ls | wc"], "seems to need a shell, for its '|': add --shell"),
        (["run", "A=1 ls"], "need a shell"),
        (["run", "no-such-program"], "no program"),
        (["run", "echo 'a"], "cannot split"),
        (["run", "true", "--max-time", "soon"], "30s"),
        (["run", "true", "-P", "n", "1", "1e9"], "past the limit"),
        (["run", "true", "--affinity", "all"], "cores such as"),
        (["compare", "true", "true ", "-s", "echo a", "-s", "echo b", "-N"], "two set-ups"),
        (["compare", "true"], "a baseline and a candidate"),
        (["compare", "true", "true", "--precision", "0.5"], "percentage"),
    ],
)
def test_a_wrong_request_is_one_line(cli, arguments, message):
    ran = cli(*arguments)
    assert (ran.code, len(ran.err.splitlines())) == (2, 1) and message in ran.err


@pytest.mark.parametrize(
    ("candidate", "runs", "code"), [("1.01", 12, 0), ("1.03", 12, 3), ("1.03", 3, 4)]
)
def test_the_gate_sets_the_exit_code(cli, scripted, candidate, runs, code):
    gated = ("compare", "true 1", f"true {candidate}", "-r", runs)
    assert cli(*gated, "--fail-if-slower", "2%").code == code
    assert cli(*gated).code == 0


def test_revisions_are_built_apart_and_interleaved(cli, scripted, git, tmp_path):
    git("init", "-q")
    for seconds in ("1", "1.5"):
        Path("source").write_text(seconds)
        git("add", "source")
        git("commit", "-qm", seconds)
    build = ("--setup", "cp source seconds", "--name", "r", "-r", 12, "--json")
    ran = cli("compare", "true 0", "--rev", "HEAD~", "--rev", "HEAD", *build)
    (result,) = ran.json["comparisons"]
    assert (result["verdict"], result["ratio"], result["control"]) == ("slower", 1.5, 1)
    assert git("rev-parse", "HEAD") in cli("show", "r/ratio").out
    assert len(git("worktree", "list").splitlines()) == 1 and not Path("seconds").exists()
    both = ("--rev", "HEAD~", "--rev", "HEAD", "--name", "r")
    assert "relative path" in cli("compare", tmp_path / "bench", *both).err
    assert cli("compare", "./bench", *both).code == 1
    assert "no program './bench' in " in evidence.verify().claims["r/verdict"].reason
    assert "fetch it first" in cli("compare", "true", "--rev", "HEAD", "--rev", "nowhere").err
