"""What holds for every command: it honours --json, and it refuses a mistake in the settings."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import evidence
from evidence.cli import app

QUICK = "--runs 6 --max-load 100% --max-drift 100%"
# Each line, with its exit code. Those that would take long are given input that they refuse.
LINES = {
    "init": 0,
    "doctor": 0,
    f"run true --name t {QUICK}": 0,
    "run false --name t": 1,
    f"compare true true --name c {QUICK}": 0,
    "import table.csv --value ms --unit ms": 0,
    "referee absent.py absent.py": 2,
    "judge a --figure 2 --spread 1% --by them": 2,
    "show": 0,
    "show a": 0,
    "show a/median --tree": 0,
    "diff": 0,
    "diff table.csv table.csv --value ms --unit ms": 0,
    "trend": 0,
    "bisect true --good nowhere --bad HEAD": 2,
    "log": 0,
    "render d.md": 0,
    "freeze c.toml --set x=a/median": 0,
    "report": 0,
    "report --viewer": 0,
    "report --site site": 0,
    "comment nothing": 2,
    "note words": 0,
    "export": 0,
    "export samples": 0,
    "export --format in-toto": 0,
    "export --format csv": 2,
    "export -o claims.csv": 0,
    "export code -o code": 0,
    "bundle -o b.zip": 0,
    "sign --key key": 0,
    "attest --pushed none": 0,
    "attest": 2,
    "attest --keep c.toml": 2,
    "verify": 0,
    "check": 0,
    "reproduce ledger --ledger mine": 4,
    "pull": 0,
    "push": 0,
    "merge": 0,
    "merge --install-driver": 0,
    "discard a --reason hot": 0,
    "rename a b": 0,
    "retire a --reason old": 0,
    "repair": 0,
    "extract new --reason why": 0,
    "qualify --init": 0,
    "qualify --schema": 0,
    "qualify absent.yaml": 2,
    "witness survey --size 16 --dtype fp32": 0,
    "witness replay nothing": 2,
    "witness soak --size 16 --max-time 0.1s --device cpu:0": 0,
}


@pytest.fixture
def project(git):
    git("init", "-q", "--bare", "origin")
    git("init", "-q")
    git("remote", "add", "origin", "./origin")
    git("commit", "-qm", "first", "--allow-empty")
    Path("d.md").write_text("It takes <!-- evidence: a/median -->.\n")
    Path("c.toml").write_text("x = 1\n")
    Path("table.csv").write_text("ms\n1\n2\n3\n")
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
    key = Ed25519PrivateKey.generate().private_bytes(*formats, serialization.NoEncryption())
    Path("key").write_bytes(key)
    for value in (1, 2):
        with evidence.Ledger("ledger") as ledger:
            ledger.record("a", [value, 2, 3], unit="s", attachments=[ledger.attach("c.toml")])


def test_the_lines_cover_every_command():
    commands = dict(typer.main.get_command(app).commands)
    witnesses = [f"witness {name}" for name in commands.pop("witness").commands]
    for name in [*commands, *witnesses]:
        assert any(f"{line} ".startswith(f"{name} ") for line in LINES), name


@pytest.mark.parametrize("line", LINES)
def test_a_command_prints_one_json_object(project, cli, line):
    ran = cli(*shlex.split(line), "--json")
    assert ran.code == LINES[line], ran.err
    assert isinstance(ran.json, dict) and ran.json.get("exit_code", ran.code) == ran.code
    if ran.code == 2:
        assert ran.json["error"] and f"error: {ran.json['answer']}\n" in ran.err


def test_a_usage_error_is_json_too(cli):
    ran = cli("bundle", "--json")
    assert (ran.code, ran.json["error"], ran.json["exit_code"]) == (2, "usage", 2)
    assert "--output" in ran.json["answer"] and ran.json["answer"] in ran.err
    assert cli("bundle").out == cli("import", "--", "--json").out == ""


@pytest.mark.parametrize("command", ["verify", "check"])
def test_an_audit_that_cannot_start_keeps_its_shape(cli, command):
    report = cli(command, "--json").json
    assert (report["ok"], report["exit_code"], report["gaps"]) == (False, 2, ["everything"])
    assert [finding["code"] for finding in report["findings"]] == ["storage"]


@pytest.fixture(params=["evidence.toml", "pyproject.toml"])
def misspelt(request):
    table = "[tool.evidence]\n" if request.param == "pyproject.toml" else ""
    Path(request.param).write_text(f'{table}ledgr = "results"\n')
    return f"{request.param}: there is no setting 'ledgr'; did you mean 'ledger'?"


def test_every_command_refuses_an_unknown_setting(misspelt, cli, monkeypatch):
    monkeypatch.setenv("EVIDENCE_LEDGER", "elsewhere")
    before = sorted(Path().iterdir())
    for line in [*LINES, "verify --strict", "show --ledger other"]:
        assert cli(*shlex.split(line)) == (2, "", f"error: {misspelt}\n"), line
    assert sorted(Path().iterdir()) == before
    assert cli("run", "--help").code == 0


def test_python_and_pytest_refuse_an_unknown_setting(misspelt):
    for call in (evidence.Ledger, lambda: evidence.Ledger("other"), evidence.check):
        with pytest.raises(evidence.InputError, match="did you mean 'ledger'"):
            call()
    Path("test_a.py").write_text("def test_a(benchmark):\n    benchmark(int)\n")
    command = [sys.executable, "-m", "pytest", "--evidence", "--evidence-ledger=other"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode and misspelt in done.stdout + done.stderr
    assert not Path("other").exists()


@pytest.mark.parametrize("line", ["ledger = 1", 'ledger = ""', "docs = [1]", 'strict = "yes"'])
def test_a_setting_of_the_wrong_type_is_refused(cli, line):
    Path("evidence.toml").write_text(line)
    ran = cli("show", "--ledger", "other")
    assert ran.code == 2 and f"the setting {line.split()[0]!r} must be" in ran.err


def test_a_change_can_mend_the_settings_of_its_base(project, git):
    Path("evidence.toml").write_text('dcos = ["d.md"]\nstrict = "yes"\n')
    git("add", "evidence.toml", "ledger")
    git("commit", "-qm", "second")
    Path("evidence.toml").write_text("")
    checked = evidence.check(base="HEAD")
    assert checked and checked.diff is not None and not checked.diff.changes


def test_python_and_the_command_check_alike(project, cli):
    evidence.render("d.md")
    Path("d.md").write_text(Path("d.md").read_text().replace("2", "7", 1))
    Path("evidence.toml").write_text('docs = "d.md"')
    checked = evidence.check(cached=False)
    assert not checked and checked.findings == evidence.verify(docs=["d.md"]).findings
    assert cli("check", "--no-cache")[:2] == (1, f"{checked}\n")
