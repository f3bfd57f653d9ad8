import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import evidence
from evidence.measurement import launcher_client
from evidence.system import sensors

pytestmark = pytest.mark.usefixtures("blind")


@pytest.fixture
def scripted(monkeypatch):
    """Commands really run, but take the time that the file `seconds` or their last word says."""
    real = launcher_client.Launcher.run

    def retimed(job, ended):
        if job.words[0] != "true":
            return ended
        file = Path(job.folder, "seconds")
        seconds = float(file.read_text() if file.exists() else job.words[-1])
        return ended._replace(seconds=seconds, own=seconds)

    def run(self, jobs, *arguments, **options):
        return [*map(retimed, jobs, real(self, jobs, *arguments, **options))]

    monkeypatch.setattr(launcher_client.Launcher, "run", run)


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
    assert "not added to the ledger" in ran.out and not Path("ledger/root.json").exists()
    Path("c.yaml").write_text("a: 0\n")
    frozen = cli("freeze", "c.yaml", "--set", "a=true/median", "--ledger", "ledger/.work/scratch")
    assert frozen.code == 2 and "not publishable" in frozen.err


def test_hooks_run_in_order_and_set_up_once(cli):
    hooks = [word for hook in "spc" for word in (f"-{hook}", f"printf {hook} >> log")]
    assert cli("run", "printf R >> log", "--shell", "-w", 1, "-r", 2, *hooks).code == 0
    assert Path("log").read_text() == "spRpRpRc"
    cli("compare", "true", "true", "--shell", "-r", 3, "-s", "printf s >> once")
    assert Path("once").read_text() == "ss"


def test_a_scan_over_long_numbers_is_exact(cli):
    seeds = [str(2**128 + i) for i in range(3)]
    ran = cli("run", "echo {n}", "-P", "n", seeds[0], seeds[-1], "-r", 1, "--show-output")
    assert {line for line in ran.out.splitlines() if line.isdigit()} == set(seeds)


def test_parameter_lists_and_scans(cli):
    scan = ("-P", "n", "0.5", "1", "-D", "0.5")
    ran = cli(
        "run", "echo {w}{n}", "-L", "w", r"a,b\,c", *scan, "-r", 1, "--show-output", "--name", "e"
    )
    assert [line for line in ran.out.splitlines() if line[:1] in ("a", "b")] == [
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
        (["run", "true", "-P", "n", "1", "2", "-D", "inf"], "a scan needs numbers"),
        (["run", "true", "-P", "n", "1e999", "1e999"], "a scan needs numbers"),
        (["run", "true", "-P", "n", "1e1000000", "1e1000000", "-D", "1"], "a scan needs numbers"),
        (["run", "true", "--affinity", "all"], "cores such as"),
        (["compare", "true", "true ", "-s", "echo a", "-s", "echo b", "-N"], "two set-ups"),
        (["run", "wc < file"], "add --input FILE or --shell"),
        (["run", "wc", "--input", "absent"], "a file that every run can read"),
        (["run", "true", "--csv", "absent/t.csv"], "an existing folder"),
        (["compare", "true", "true", "--clock", "user"], "'own', 'cpu' or 'wall'"),
        (["compare", "true", "true", "--precision", "0%"], "precision should be greater than 0"),
        (["compare", "true", "true", "--runner", " "], "at least 1 character"),
        (["run", "true", "-r", "65537"], "at most 65536"),
        (["run", "true", "-L", "n", "1", "-P", "n", "1", "2"], "given twice"),
        (["run", "true", "-p", "a", "-p", "b"], "--prepare once, or once for each"),
        (["compare", "true", "true", "--clock", "wall", "--together"], "no useful wall time"),
        (["compare", "true"], "a baseline and a candidate"),
        (["compare", "true", "true", "--precision", "0.5"], "percentage"),
    ],
)
def test_a_wrong_request_is_one_line(cli, arguments, message):
    ran = cli(*arguments)
    assert (ran.code, len(ran.err.splitlines())) == (2, 1) and message in ran.err
    is_found_by_running = message in ("no program", "a file that every run can read")
    assert is_found_by_running or not Path("ledger").exists()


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
    assert git("rev-parse", "HEAD") in cli("show", "r/ratio", "--tree").out
    assert len(git("worktree", "list").splitlines()) == 1 and not Path("seconds").exists()
    both = ("--rev", "HEAD~", "--rev", "HEAD", "--name", "r")
    assert "relative path" in cli("compare", tmp_path / "bench", *both).err
    assert cli("compare", "./bench", *both).code == 1
    assert "no program './bench' in " in evidence.verify().claims["r/verdict"].reason
    assert "fetch it first" in cli("compare", "true", "--rev", "HEAD", "--rev", "nowhere").err


@pytest.mark.skipif(len(sensors.usable_cores()) < 2, reason="it needs two cores")
def test_builds_run_side_by_side_and_one_that_loses_a_lock_runs_again(cli, git):
    git("init", "-q")
    git("commit", "-qm", "first", "--allow-empty")
    here = Path.cwd()
    # The first to take the lock ends only after another has failed to take it.
    setup = (
        f"if mkdir {here}/lock; then until [ -e {here}/lost ]; do sleep 0.01; done; "
        f"rmdir {here}/lock; touch built; else touch {here}/lost; false; fi"
    )
    ran = cli("compare", "cat built", "--rev", "HEAD", "--rev", "HEAD", "-s", setup, "-r", 2)
    assert ran.code == 0 and Path("lost").exists()


def test_the_first_line_is_the_worst_answer_and_the_table_is_ranked(cli, scripted):
    files = ("--markdown", "t.md", "--csv", "t.csv")
    ran = cli("compare", "true {t}", "-L", "t", "1,0.5,2", "--fail-if-slower", "5%", *files)
    answer, baseline, _, worst, best = ran.out.splitlines()[:5]
    assert ran.code == 3 and answer.startswith("Failed: ") and "true 2, the worst of 2" in answer
    assert baseline.endswith("true 1") and "+100.0" in worst and "-50.0" in best
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [(r["parameter_t"], r["median"], r["ratio"], r["gate"]) for r in rows] == [
        ("0.5", "0.5", "0.5", "passed"),
        ("1", "1.0", "1.0", ""),
        ("2", "2.0", "2.0", "failed"),
    ]
    assert Path("t.md").read_text().splitlines()[2].startswith("| true 0.5 | 0.5 | 500 ms | -50.0")


def test_a_scan_gets_one_table_in_which_names_stay_text(cli, scripted):
    labels = ("-n", "=<b>|{t}", "-n", "fails")
    files = ("--markdown", "t.md", "--csv", "t.csv")
    ran = cli("run", "true {t}", "false", "-L", "t", "3,2", "-r", 2, *labels, *files)
    answer, head, *table = ran.out.splitlines()[0], *map(str.split, ran.out.splitlines()[2:6])
    assert ran.code == 1 and "'false' failed" in answer
    assert head[:3] == ["command", "t", "median"] and table[2][-2:] == ["not", "measured"]
    assert [(row[1], row[-3]) for row in table[:2]] == [("2", "1.00"), ("3", "1.50")]
    assert r"| \=&lt;b&gt;\|2 | 2 | 2 s |" in Path("t.md").read_text()
    assert Path("t.csv").read_text().splitlines()[1].startswith("'=<b>|2,2,2.0,")


@pytest.mark.parametrize("value", ["-N", "-L", "-P"])
def test_a_value_that_looks_like_a_flag_is_a_value(cli, value):
    ran = cli("run", "true {x}", "-n", value, "-N", "-L", "x", value, "-r", 1, "--json")
    assert f"{value} [x={value}]/median" in ran.json["claims"]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["run", "true 1"], 0),
        (["run", "true 1", "false"], 1),
        (["compare", "true 1", "true 2", "--fail-if-slower=5%"], 3),
        (["compare", "true 1", "true 2", "true 3"], 0),
        (["compare", "true 1", "true 2", "false"], 1),
    ],
)
def test_the_json_has_the_first_line_and_the_exit_code(cli, scripted, words, code):
    text, ran = cli(*words, "-r", 9), cli(*words, "-r", 9, "--json")
    assert ran.json["answer"] == text.out.splitlines()[0]
    assert ran.json["exit_code"] == ran.code == text.code == code


def test_python_gets_the_typed_runs_that_the_ledger_has(ledger, scripted):
    one = ledger.time_commands("one", "true 2", runs=2)
    assert isinstance(one, evidence.Recording) and one and one.claims["median"].value == 2
    scan = ledger.time_commands("scan", "true {t}", parameters={"t": [3, 1]}, runs=2)
    assert list(scan.members) == ["true 1", "true 3"] and "true 1" in scan.answer
    pair = ledger.compare_commands("pair", "true 1", "true 2", runs=9, fail_if_slower=0.05)
    assert (pair.ratio, pair.exit_code, bool(pair)) == (2, 3, False)
    several = ledger.compare_commands("several", *["true 1"] * 3, labels=[*"abc"], runs=9)
    assert isinstance(several, evidence.Candidates) and list(several.members) == ["b", "c"]
    failed = ledger.time_commands("failed", "false")
    assert (failed.exit_code, bool(failed)) == (1, False)
    returned = [one, *scan.members.values(), pair, several, failed]
    assert {r.name: r.answer for r in ledger.runs()} == {r.name: r.answer for r in returned}


@pytest.mark.parametrize(
    ("commands", "options", "message"),
    [
        ([], {}, "as one string"),
        ([["true"]], {}, "as one string"),
        (["true"], {"fail_if_slower": 0.1}, "no option 'fail_if_slower'"),
        (["true"], {"setup": print}, "setup should be a valid string"),
        (["true"], {"runs": True}, "runs should be a valid integer"),
        (["true"], {"max_time": float("inf")}, "finite"),
        (["true"], {"parameters": {"n": []}}, "maps each name to its values"),
    ],
)
def test_a_wrong_keyword_records_nothing(ledger, commands, options, message):
    with pytest.raises(evidence.InputError, match=message):
        ledger.time_commands("n", *commands, **options)
    assert ledger.runs() == []


def test_every_run_reads_the_input_from_its_start(cli):
    Path("a.txt").write_text("x\n")
    Path("b.txt").write_text("y\n")
    ran = cli("run", "grep -q x", "--input", "{f}.txt", "-L", "f", "a,b", "-r", 3, "--json")
    assert [ran.json["claims"][f"grep -q x [f={f}]/median"]["samples"] for f in "ab"] == [3, 0]


def test_a_hook_gets_a_shell_and_the_timed_command_does_not(cli):
    ran = cli("run", "true", "-r", 2, "--prepare", "printf p >> log && true")
    assert ran.code == 0 and Path("log").read_text() == "pp" and "shell" not in ran.out


def alive(file):
    pids = filter(psutil.pid_exists, map(int, Path(file).read_text().split()))
    return [p for p in map(psutil.Process, pids) if p.status() != psutil.STATUS_ZOMBIE]


def test_work_left_running_is_flagged_and_ended_but_a_server_is_not(cli):
    leave = "sleep 60 & echo $! >> {}".format
    ran = cli("run", leave("left"), "--shell", "-r", 2, "--setup", leave("server"))
    servers = alive("server")
    for server in servers:
        server.kill()
    assert "still running in the background" in ran.out and not alive("left") and len(servers) == 1
    assert "background" not in cli("run", "sleep 0.01 & wait", "--shell", "-r", 2).out


def test_work_left_running_by_the_baseline_is_said_with_the_ratio(cli):
    ran = cli("compare", "sleep 60 &", "true", "--shell", "-r", 2, "--json")
    assert "'sleep 60 &' left work" in "".join(ran.json["comparisons"][0]["notes"])


@pytest.mark.parametrize("subcommand", [["run"], ["compare", "true"]])
def test_ctrl_c_prints_and_keeps_what_was_measured(subcommand):
    hangs = "echo >> count; [ $(wc -l < count) -lt 9 ] || { echo $$ > pid; exec sleep 60; }"
    words = [*subcommand, hangs, "--shell", "-r", "50", "--name", "n", "-c", "touch cleaned"]
    with subprocess.Popen(
        [sys.executable, "-m", "evidence", *words],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        out = process.communicate(timeout=50)[0]
    claim = evidence.verify().claims["n/median" if subcommand == ["run"] else "n/ratio"]
    assert process.returncode == 130 and Path("cleaned").exists() and not alive("pid")
    assert claim.samples in ((8,) if subcommand == ["run"] else (2, 4, 6))
    assert f"interrupted after {claim.samples} runs" in out
    assert any("interrupted" in note for note in claim.notes)
