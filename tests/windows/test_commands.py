"""Each command, the whole way. Where it can be, the time is made up, so the results are exact."""

import json
import sys
import venv
from pathlib import Path

import psutil
import pytest

import evidence
from evidence.measurement.revisions import checkouts
from evidence.system import sensors
from evidence.system.hosts.job_objects import Job, Usage
from tests.windows.conftest import IS_WINE

GATE = ("--fail-if-slower", "5%")
REVISIONS = ("--rev", "HEAD~", "--rev", "HEAD", "--name", "pr")
BRIEFLY = ("--runs", 2, "--warmup", 0)
SHOP = """
    COST, now = {}, 0.0
    def clock():
        return now
    def work():
        global now
        now += COST / 128
"""


def test_run_gives_a_command_its_words_input_cores_and_hooks(cli):
    Path("my tools").mkdir()
    Path("my tools/note.py").write_text(
        "import json, psutil, sys\n"
        "seen = [sys.argv[1:], input(), psutil.Process().cpu_affinity()]\n"
        "json.dump(seen, open('made/seen', 'w'))"
    )
    Path("given").write_text("a line\n")
    core = sensors.usable_cores()[-1]
    command = r"""python "my tools\note.py" tests\bench "a \"b\" & c" 'd e' """
    hooks = "--setup", "mkdir made", "--cleanup", r'echo done> "made\the end"'
    options = "--input", "given", "--affinity", core, "--runs", 2, "--name", "n", "--json"
    ran = cli("run", command, *hooks, *options)
    assert ran.code == 0 and ran.json["claims"]["n/median"]["value"] > 0
    words = ["tests\\bench", 'a "b" & c', "d e"]
    assert json.loads(Path("made/seen").read_text()) == [words, "a line", [core]]
    assert Path("made/the end").read_text() == "done\n"
    assert (ran.json["claims"]["n/memory/median"]["value"] is None) == IS_WINE
    assert cli("verify", "ledger").code == 0


def test_run_records_what_the_job_counted_and_ends_what_is_left(cli, monkeypatch):
    monkeypatch.setattr(Job, "usage", lambda _: Usage(0.5, 0.25, 0, 4096))
    monkeypatch.setattr(sensors, "foreign_load", lambda *_: None)
    Path("leave.py").write_text(
        "import subprocess, sys\n"
        "left = subprocess.Popen([sys.executable, '-Sc', 'import time; time.sleep(600)'])\n"
        "open('pid', 'w').write(str(left.pid))"
    )
    command = f'"{sys._base_executable}" leave.py'
    ran = cli("run", command, "--runs", 2, "--warmup", 0, "--name", "n")
    claims = evidence.verify("ledger").claims
    found = [claims[f"n/{part}/median"].value for part in ("user", "system", "memory")]
    assert found == [0.5, 0.25, 4096] and "left work still running" in ran.out + ran.err
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_a_failure_and_what_windows_cannot_do_are_told(cli):
    assert "exit code 7" in cli("run", "--shell", "exit 7").out
    assert "add --shell" in cli("run", "dir").err
    for option in ("--clock=cpu", "--together"):
        ran = cli("compare", "python -V", "python -VV", option)
        assert ran.code == 2 and "steps of 15.6 ms" in ran.err
    Path("p.py").touch()
    ran = cli("referee", "p.py", "p.py")
    assert ran.code == 2 and "needs Linux" in ran.err


def test_compare_gates_functions(ledger):
    slow, quick = (lambda: sum(range(4000))), (lambda: sum(range(400)))
    assert ledger.compare("down", quick, slow, fail_if_slower=0.05).gate == "failed"
    assert ledger.compare("up", slow, quick, fail_if_slower=0.05).gate == "passed"


def test_each_revision_runs_its_own_code(commit, cli, monkeypatch):
    """The main work tree is on the path, as it is after `pip install -e`."""
    monkeypatch.setenv("PYTHONPATH", str(Path("src").absolute()))
    script = {"bin/bench.cmd": '@python -c "import shop"\n'}
    monkeypatch.setenv("NOTES", str(Path("notes").absolute()))
    notes = "import os; print({!r}, os.getcwd(), file=open(os.environ['NOTES'], 'a'))"
    commit(script | {"src/shop.py": notes.format("old")})
    commit({"src/shop.py": notes.format("new")})
    ran = cli("compare", r"bin\bench", *REVISIONS, *GATE, *BRIEFLY)
    assert ran.code == 4 and "too few rounds" in ran.out and "differs between" not in ran.out
    noted = {tuple(line.split(" ", 1)) for line in Path("notes").read_text().splitlines()}
    assert {version for version, _ in noted} == {"old", "new"}
    assert len({folder for _, folder in noted}) == len(noted)


def test_bisect_finds_the_commit(commit, cli):
    rows = ([{"name": "a", "value": value, "unit": "ms"}] for value in (1, 1, 2))
    commits = [commit({"r.json": json.dumps(row)}) for row in rows]
    ran = cli("bisect", "--suite", "type r.json", "--good", commits[0], "--json")
    assert ran.code == 0 and ran.json["commit"] == commits[2]


def ratios(ran):
    return {one["benchmark"]: one["ratio"] for one in ran.json["comparisons"]}


def test_a_pytest_suite(commit, cli):
    test = """
        import pytest, shop
        @pytest.mark.benchmark(timer=shop.clock)
        def test_it(benchmark):
            benchmark(shop.work)
    """
    commit({"tests/bench/test_a.py": test, "src/shop.py": SHOP.format(1)})
    commit({"src/shop.py": SHOP.format(2)})
    ran = cli("compare", "--pytest", r"tests\bench", *REVISIONS, *GATE, "--json")
    assert ran.code == 3 and ratios(ran) == {"tests/bench/test_a.py::test_it": 2}


def test_init_writes_the_workflows_and_says_why_it_cannot_try_them(commit, cli):
    commit({"tests/bench/test_a.py": "def test_it(benchmark):\n    benchmark(int)\n"})
    ran = cli("init", "--ci")
    assert ran.code == 0 and "needs a POSIX shell" in " ".join(ran.out.split())
    assert Path(".github/workflows/benchmarks.yml").exists()


def test_an_asv_suite(commit, cli):
    suite = "import shop\ntimer = shop.clock\ndef time_it():\n    shop.work()\n"
    files = {"asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/b.py": suite}
    commit(files | {"src/shop.py": SHOP.format(2)})
    commit({"src/shop.py": SHOP.format(1)})
    ran = cli("compare", *REVISIONS, *GATE, "--json", "--asv")
    assert ran.code == 0 and ratios(ran) == {"b.time_it": 0.5}


def test_a_harness_whose_programs_each_write_their_results(commit, cli):
    def results(name, seconds):
        row = {"name": name, "iterations": 1, "real_time": seconds, "cpu_time": seconds}
        found = {"context": {}, "benchmarks": [row | {"time_unit": "s"}]}
        return {f"{name}.in": json.dumps(found, indent=1) + "\n"}

    writes = "import os, sys\nwith open(os.environ['BENCHMARK_OUT'], 'w') as file: "
    writes += "file.write(open(sys.argv[1]).read())"
    commit({"w.py": writes} | results("a", 1) | results("b", 1))
    commit(results("b", 3))
    command = "python -S w.py a.in && python -S w.py b.in"
    ran = cli("compare", "--suite", command, *REVISIONS, *GATE, "--json")
    assert ran.code == 3 and ratios(ran) == pytest.approx({"a": 1, "b": 3})


def test_qualify_starts_a_server_and_ends_it(cli):
    Path("server.py").write_text(
        "import http.server as s, os, sys\n"
        "open('pid', 'w').write(str(os.getpid()))\n"
        "s.ThreadingHTTPServer(('127.0.0.1', int(sys.argv[1])), s.SimpleHTTPRequestHandler)"
        ".serve_forever()"
    )
    contract = {"period": "100ms", "deadline": "5s", "max_age": "400ms", "min_coverage": "10%"}
    plan = {
        "name": "q",
        "backend": {"start": r"{python} .\server.py {port}", "endpoint": "http://127.0.0.1:{port}"},
        "workloads": {"a": {"http": {"path": "/pid", "method": "GET"}, **contract}},
        "measure": {"samples": 5, "max_slots": 2, "runs": 2, "run_time": "1s"},
    }
    Path("plan.yaml").write_text(json.dumps(plan))
    ran = cli("qualify", "plan.yaml")
    assert ran.code == 0, ran
    assert evidence.verify("ledger").claims["q/solo/a/p50"].value > 0
    assert not psutil.pid_exists(int(Path("pid").read_text()))


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            '@python -c "import subprocess as s, sys; s.run([sys.executable, *ISOLATED])"',
            "started a",
        ),
        ("@set PYTHONPATH=elsewhere\n@python -c pass", "started a Python"),
        ('@python -I -c "import shop"', "every revision could import that one copy"),
        (r"@type TOP\src\shop.py", "names the working tree's copy"),
    ],
    ids=["a child", "set", "isolated", "named"],
)
def test_a_script_that_reaches_the_main_work_tree_cannot_pass(
    commit, cli, monkeypatch, script, said
):
    monkeypatch.setattr(checkouts, "has_installed", lambda *_: True)
    script = script.replace("*ISOLATED", "'-I', '-V'").replace("TOP", str(Path.cwd()).lower())
    commit({"bin/bench.cmd": f"{script}\n", "src/shop.py": ""})
    commit({"src/shop.py": "SLOWER = True"})
    ran = cli("compare", r"bin\bench", *REVISIONS, *GATE, *BRIEFLY)
    assert ran.code in (2, 4) and said in ran.out + ran.err


def test_a_project_is_found_in_a_folder_whose_name_is_not_ascii():
    top = Path("café").absolute()
    venv.create("env")
    top.mkdir()
    Path("env/Lib/site-packages/shop.pth").write_text(str(top), "locale")
    assert checkouts.has_installed(str(Path("env/Scripts/python.exe").absolute()), top)


@pytest.mark.skipif(not IS_WINE, reason="Windows' jobs do count")
def test_memory_that_was_not_counted_passes_no_gate(cli):
    ran = cli("compare", "python -SV", "python -SV", "--fail-if-larger", "10%", "--runs", 6)
    assert ran.code == 4 and "no figure of memory" in ran.out
