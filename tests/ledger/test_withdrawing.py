import pytest

import evidence

RUN = "run", "-r", "2", "--max-load", "100%", "--max-drift", "100%", "--name", "x", "true"


def test_a_discard_says_what_still_stands_and_run_takes_that_too(cli):
    cli(*RUN), cli(*RUN)
    assert "x/user, x/system" in cli("discard", "x", "--reason", "hot").out
    done = cli("discard", "x/median", "--reason", "hot", "--run", "--json").json
    assert "x/system/mean" in done["withdrawn"] and not done["left_standing"]
    with evidence.Ledger() as ledger:
        assert [c.standing == "withdrawn" for c in ledger.attempts("x/user/mean")] == [False, True]


def test_restore_takes_every_figure_from_the_last_good_run(cli):
    good = cli(*RUN, "--json").json["claims"]
    cli(*RUN)
    cli("discard", "x", "--reason", "its CPU times are left standing")
    cli(*RUN)
    done = cli("discard", "x", "--reason", "hot", "--run", "--restore", "--json").json
    claims = evidence.verify().claims
    assert {"x/median", "x/user/mean"} <= set(done["restored"])
    with evidence.Ledger() as ledger:
        first_user = ledger.series("x/user")[0]
        ledger.discard(first_user, reason="to see what rests on it")
        assert ledger.lookup("x/user/mean").standing == "withdrawn"
    for name in done["restored"]:
        assert claims[name].value == good[name]["value"] and "restored" in claims[name].note_codes


def test_nothing_is_restored_without_a_good_run_and_a_ratio_has_no_one_run(ledger):
    a, b = (ledger.record(name, [1], unit="s").claims["min"] for name in "ab")
    ledger.claim("ratio", ledger.reduce("ratio", a, b))
    with pytest.raises(evidence.InputError, match="several runs"):
        ledger.discard("ratio", reason="r", run=True)
    ledger.discard("a", reason="r", run=True, restore=True)
    assert [ledger.lookup(f"{name}/min").standing for name in "ab"] == ["withdrawn", "unchecked"]
