from pathlib import Path

import pytest

import evidence
from tests.forger import Forger


def test_two_roots_claim_by_claim_and_never_a_verdict(cli, ledger):
    ledger.record("same", [1], unit="s")
    ledger.record("t", [990], unit="ns")
    old = ledger.seal()
    ledger.record("t", [1.1], unit="us")
    ledger.claim("new", reason="no meter")
    ledger.seal()
    out = " ".join(cli("diff").out.split())
    assert "t/median 990 ns 1.1 µs +11.1 %" in out and "new - not measured -" in out
    assert not {"worse", "better"} & set(out.split()) and "p=" not in out
    assert "not paired" in out and "slower" not in out and "same/" not in out
    changes = {c["name"]: c["change"] for c in cli("diff", old[:19], "--json").json["changes"]}
    assert changes["t/max"] == pytest.approx(1 / 9)
    assert cli("diff", "12345678").code == 2


def test_a_withdrawn_figure_gives_no_change(cli, ledger):
    first = ledger.record("t", [2], unit="s")
    ledger.seal()
    ledger.record("t", [1], unit="s")
    ledger.discard(first.series, reason="hot")
    ledger.seal()
    assert "t/median 2 s (withdrawn) 1 s -" in " ".join(cli("diff").out.split())


def test_other_machines_paths_and_inputs_are_pointed_out(cli):
    for name, path, data in (("a", "device", "zeros"), ("b", "end to end", "real")):
        with evidence.Ledger(name) as ledger:
            ledger.record("t", [1], unit="s", path=path, data=data)
    forger = Forger.load(ledger.path)
    forger.find(role="environment")["facts"]["cpu"]["model"] = "Another CPU"
    out = cli("diff", "a", forger.write("c")).out
    for words in ("different machines", "paths: device, then end to end", "zeros, then real"):
        assert words in out


def test_names_stay_text_in_markdown(cli, ledger):
    ledger.seal()
    ledger.claim("a|<b>*c* @d", ledger.declare("k", 1))
    ledger.seal()
    assert r"| a\|&lt;b&gt;\*c\* \@d | - | 1 (declared) | - |" in cli("diff", "--markdown").out


def test_python_gets_the_same_diff_also_of_result_files(cli):
    for name, time in (("old.txt", 100), ("new.txt", 150)):
        Path(name).write_text(f"BenchmarkGet 1000 {time} ns/op\n")
    found = evidence.diff(Path("old.txt"), "new.txt")
    (change,) = found.changes
    assert found and (change.change, change.direction) == (0.5, "worse")
    assert "+50.0 %" in str(found) and not Path("ledger").exists()
    printed = cli("diff", "old.txt", "new.txt", "--json").json
    assert (printed["answer"], printed["changes"][0]["change"]) == (found.answer, 0.5)


def test_a_benchmark_that_is_named_like_a_cpu_time_keeps_its_row(ledger):
    for time in (1, 2):
        ledger.record("api", [time], unit="s")
        ledger.record("api/user", [3 * time], unit="s")
        ledger.seal()
    rows = evidence.diff(ledger=ledger).table().rows
    assert [row[0] for row in rows] == ["api/median", "api/user/median"]
