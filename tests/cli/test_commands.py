from pathlib import Path

import pytest

from evidence.system.settings import ledger_path
from evidence.text.display import quantity
from evidence_verify.report.results import WORDS
from tests.conformance import FOLDER
from tests.conftest import python
from tests.importers.examples import SCAN


@pytest.fixture
def recorded(ledger):
    ledger.record("io/read", [0.001, 0.0012, 0.0012, 0.002], unit="s")
    ledger.seal()
    return ledger


def test_from_a_result_file_to_a_failed_config(cli):
    assert cli("import", SCAN, "--ledger", "runs").code == 0
    Path("c.toml").write_text("wait_ms = 0\n")
    frozen = cli(
        "freeze", "c.toml", "--set", "wait_ms=sleep 0.001/median", "--digits", 3, "--ledger", "runs"
    )
    assert frozen.code == 0 and "1  wait_ms  3.260" in frozen.out
    verify = ("verify", "runs/root.json", "--config", "c.toml")
    assert cli(*verify).code == 0
    withdrawn = cli(
        "discard", "sleep 0.001", "--reason", "noisy", "--ledger", "runs", "--json"
    ).json
    assert len(withdrawn["withdrawn"]) == 6
    assert (cli(*verify).code, cli("verify", "--ledger", "runs").code) == (1, 0)
    assert cli("freeze", "c.toml", "--ledger", "runs").code == 1
    assert "discards series 'sleep 0.001'" in cli("log", "-n", 1, "--ledger", "runs").out


def test_the_json_of_verify_and_show(cli, recorded):
    verified, shown = cli("verify", "--json").json, cli("show", "--json").json
    assert (verified["ok"], verified["findings"]) == (True, [])
    assert (verified["root"], verified["claims"]) == (recorded.root, shown["claims"])
    assert {"id", "value", "unit", "samples", "source", "standing"} <= shown["claims"][
        "io/read/mad"
    ].keys()
    missing = cli("verify", "nowhere", "--json")
    assert (missing.code, missing.json["ok"], missing.json["findings"][0]["code"]) == (
        2,
        False,
        "storage",
    )


def test_show_lists_and_drills_down(cli, recorded):
    every = cli("show", "--all").out
    assert "io/read/median 1.2 ms 4 measured not checked" in " ".join(every.split())
    assert "io/read/max" in cli("show", "io", "--all").out
    recorded.record("io/read", [5, 5, 7], unit="ms")
    recorded.seal()
    value, formula, _, samples, attempts, earlier, *_ = cli(
        "show", "io/read/median"
    ).out.splitlines()
    assert value.startswith("io/read/median = 5 ms") and formula == "  = median(io/read)"
    assert "io/read: 3 samples" in samples and "1 other attempt" in attempts and "1.2 ms" in earlier
    tree = cli("show", "io/read/median", "--tree").out
    for part in (
        "median = 5 ms",
        "series io/read: 3 samples",
        "5 ms |█" + " " * 22 + "▄| 7 ms",
        "cpu:",
        "1.2 ms",
    ):
        assert part in tree
    assert [a["value"] for a in cli("show", "io/read/max", "--json").json["attempts"]] == [0.002, 7]


def test_show_is_short_however_much_a_claim_rests_on(cli, ledger):
    runs = [ledger.record(f"t/{i}", [i + 1], unit="s").claims["median"] for i in range(50)]
    mean = ledger.reduce("geomean", runs)
    ledger.claim("mean", ledger.reduce("product", mean, ledger.declare("fudge", 3)))
    ledger.record("t/0", [9], unit="s"), ledger.seal()
    lines = cli("show", "mean").out.splitlines()
    assert lines[1] == "  = geomean(t/0/median, t/1/median, 48 more) × fudge [declared 3]"
    assert len(lines) < 20 and "1 other attempt at t/0, newest first:" in lines


@pytest.mark.parametrize(
    "case", ["every-op", "merge-conflict", "check-failed", "unmeasured", "discarded"]
)
def test_every_claim_can_be_shown(cli, case):
    where = ("--ledger", FOLDER / case)
    for name, claim in cli("show", "--json", *where).json["claims"].items():
        words = WORDS[claim["source" if claim["standing"] == "unchecked" else "standing"]]
        wanted = "outside its limit" if claim["standing"] == "refused" else words
        assert wanted in cli("show", name, *where).out.splitlines()[0]
    assert cli("log", *where).code == 0


@pytest.mark.parametrize(
    ("case", "code"), [("claim-value", 1), ("seal-missing", 1), ("unknown-kind", 2)]
)
def test_nothing_is_shown_from_an_archive_in_doubt(cli, case, code):
    for command in ("show", "log"):
        ran = cli(command, "--ledger", FOLDER / case)
        assert (ran.code, ran.out) == (code, "")


def test_users_text_stays_text(cli, ledger):
    name = "[bold]:smile:[/x]\x1b[2J\n\u202e"
    ledger.discard(ledger.record(name, [1], unit="\x1b[31m").series, reason=name)
    ledger.seal()
    for command in (["show"], ["show", f"{name}/min"], ["log"], ["discard", name, "--reason", "r"]):
        out = cli(*command).out
        assert r"[bold]:smile:[/x]\x1b[2J\n\u202e" in out and "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "io/red/median"], "did you mean 'io/read/median'"),
        (["verify", "nowhere.json"], "does not exist"),
        (["import", "nowhere.json", "--ledger", "new"], "No such file"),
        (["import", SCAN, "--format", "x"], "no format 'x'"),
        (["discard", "x", "--reason", "r", "--ledger", "new"], "no ledger here"),
        (["freeze", "c.yaml", "--set", "a"], "KEY=CLAIM"),
        (["freeze", "c.yaml"], "No such file"),
    ],
)
def test_an_error_is_one_line_and_exit_2(cli, recorded, arguments, message):
    ran = cli(*arguments)
    assert (ran.code, len(ran.err.splitlines())) == (2, 1) and message in ran.err
    assert not Path("new").exists()


def test_the_default_ledger(monkeypatch, tmp_path):
    assert ledger_path() == Path("ledger")
    Path("pyproject.toml").write_text("[project]\nname = 'x'\n")
    Path("evidence.toml").write_text("\ufeffledger = 'own'\n")
    assert ledger_path() == Path("own")
    Path("pyproject.toml").write_text("[tool.evidence]\nledger = 'results'\n")
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    assert ledger_path() == tmp_path / "results"
    monkeypatch.setenv("EVIDENCE_LEDGER", "variable")
    assert (ledger_path(), ledger_path("given")) == (Path("variable"), Path("given"))


def test_verify_loads_only_what_it_needs(recorded):
    done = python(
        "import sys, evidence.cli\n"
        "sys.modules.update(dict.fromkeys('rich ruamel filelock psutil sqlite3'.split()))\n"
        "evidence.cli.main()",
        "verify",
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        (0.000123, "s", "123 µs"),
        (999.96, "us", "1 ms"),
        (999.94, "us", "999.9 µs"),
        (-1500.0, "ns", "-1.5 µs"),
        (2.0, "h", "7,200 s"),
        (0.0, "ms", "0 ms"),
        (5e6, "bytes", "5 MB"),
        (2048.0, "KiB", "2 MiB"),
        (8000.0, "bits", "8 kbit"),
        (2.5e12, "FLOP/s", "2.5 TFLOP/s"),
        (1100.0, "ns/op", "1.1 µs/op"),
        (1234567.0, "tokens/s", "1,234,567 tokens/s"),
        (4e6, "ms^2", "4,000,000 ms^2"),
        (1.23456e-9, "", "1.235e-9"),
    ],
)
def test_label_and_number_are_scaled_together(value, unit, expected):
    assert quantity(value, unit) == expected
