"""A run is written whole, is read back as it was returned, and hides or replaces nothing."""

import json
from pathlib import Path

import pytest

import evidence
from evidence.ledger.read import access
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import session_of
from evidence.runs.record import Record
from evidence_verify.fast.proofs import prove_file
from tests.conftest import snapshot
from tests.measurement.conftest import blind, neighbour, rig  # noqa: F401


def runs():
    return {run.name: run for run in access.sound("ledger").runs()}


def without_records(monkeypatch):
    monkeypatch.setattr(Record, "of_node", classmethod(lambda cls, node: None))


@pytest.fixture
def machine(request):
    return request.getfixturevalue("rig")


def test_what_a_call_returns_is_what_is_read_back(machine, ledger):
    slow = {"a": machine.work(2**-6), "b": machine.work(2**-8)}
    cases = {"one": 1, "two": 2}
    timed = {"timer": machine.timer, "runs": 20}
    returned = [
        ledger.record("typed/in", [1, 2, 3], unit="ms"),
        machine.measure(ledger, "timed", runs=3),
        machine.compare(ledger, 1.25, "slow", runs=20, fail_if_slower=0.05),
        ledger.compare_cases(
            "cases", lambda _: machine.work(1)(), lambda n: machine.work(n)(), cases, **timed
        ),
    ]
    several = ledger.compare("several", machine.work(2**-7), slow, **timed)
    ledger.seal()
    found = runs()
    assert sorted(found) == ["cases", "several", "slow", "timed", "typed/in"]
    for run in returned:
        assert (type(found[run.name]), found[run.name].to_json()) == (type(run), run.to_json())
    assert found["several"].members == several


@pytest.mark.parametrize(
    ("ratio", "options", "outcome", "code"),
    [
        (1.25, {"fail_if_slower": 0.05}, "failed", 3),
        (1, {"fail_if_slower": 0.05}, "passed", 0),
        (1, {"fail_if_slower": 0.05, "runs": 3}, "undecided", 4),
        (9, {"runs": 3}, "undecided", 0),
        (1.25, {}, "measured", 0),
    ],
)
def test_a_comparison_is_true_only_if_it_passed(machine, ledger, ratio, options, outcome, code):
    found = machine.compare(ledger, ratio, **{"runs": 20} | options)
    assert (found.outcome, found.exit_code, found.to_json()["exit_code"]) == (outcome, code, code)
    assert bool(found) == (outcome in ("passed", "measured"))


def test_a_refused_measurement_and_cases_with_a_failed_gate_are_false(machine, ledger):
    assert not ledger.record("a", [1, 9], unit="s", checks=[evidence.Limit("max", at_most=5)])
    assert ledger.record("a", [1, 2], unit="s", checks=[evidence.Limit("max", at_most=5)])
    old, new = (lambda _: machine.work(1)()), (lambda n: machine.work(n)())
    options = {"timer": machine.timer, "runs": 20, "fail_if_slower": 0.05}
    cases = ledger.compare_cases("c", old, new, {"same": 1, "slow": 2}, **options)
    assert (bool(cases), cases.exit_code) == (False, 3)
    assert cases.answer.startswith("Failed: slow is 100.0 % slower")


@pytest.mark.usefixtures("blind")
@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("run true --name api/user", "run true --name api"),
        ("run true --name api", "run true --name api/system"),
        ("run true --name api/baseline", "compare true true --name api"),
        ("compare true true --name api", "run true --name api/candidate"),
        ("compare true true true --name api", "run true --name api/baseline"),
    ],
)
def test_no_run_replaces_another_benchmarks_claim(cli, monkeypatch, first, second, is_recorded):
    assert cli(*first.split(), "-r", 2).code == 0
    if not is_recorded:
        without_records(monkeypatch)
    before = snapshot("ledger")
    refused = cli(*second.split(), "-r", 2)
    assert refused.code == 2 and snapshot("ledger") == before
    assert cli(*first.split(), "-r", 2).code == 0, "a benchmark may replace its own"
    remedy = refused.err.split("`")[1].split()
    assert remedy[:2] == ["evidence", "retire"] and cli(*remedy[1:]).code == 0
    assert cli(*second.split(), "-r", 2).code == 0


def test_nor_do_python_and_imports(machine, ledger):
    machine.compare(ledger, 1, "api", runs=2)
    with pytest.raises(evidence.InputError, match="belongs to the benchmark 'api'"):
        ledger.record("api/baseline", [1], unit="s")
    ledger.record("make/user", [7], unit="s")
    times = {"times": [1.0, 2.0], "user": 0.5, "system": 0.25}

    def imported(*commands):
        results = [{"command": command, **times} for command in commands]
        Path("r.json").write_text(json.dumps({"results": results}))
        evidence.import_results(ledger, "r.json", format="hyperfine")

    with pytest.raises(evidence.InputError, match="belongs to the benchmark 'make/user'"):
        imported("make")
    imported("cc", "cc/user")
    assert ledger.lookup("make/user/mean").value == 7 and ledger.lookup("make/median") is None
    assert ledger.lookup("cc/user/mean").value == 1.5


@pytest.mark.parametrize("last", ["user", "memory", "baseline", "more"])
def test_a_name_that_continues_another_has_its_row_and_its_trend(cli, git, last):
    git("init", "-q")
    Path(".gitignore").write_text("ledger\n")
    git("add", "-A")
    for value in [10] * 5 + [30] * 5:
        git("commit", "-qm", "next", "--allow-empty")
        with evidence.Ledger() as ledger:
            ledger.record("api", [1], unit="ms")
            ledger.record(f"api/{last}", [value], unit="ms")
    assert list(runs()) == ["api", f"api/{last}"]
    assert f"api/{last} " in cli("show").out
    assert cli("trend", "--fail-if-slower").code == 3


def test_a_claim_that_no_run_lists_is_a_run_of_its_own(ledger):
    made = ledger.record("a", [1, 2], unit="s")
    ledger.claim("a/p90", ledger.reduce("quantile", made.series, q=0.9))
    ledger.seal()
    assert [(run.name, run.kind) for run in runs().values()] == [
        ("a", "measurement"),
        ("a/p90", "claim"),
    ]


@pytest.mark.parametrize(
    "forged",
    [
        Record("measurement", "x", ("verdict", "gate", "ratio")),
        Record("witness", "x", ("verdict", "gate", "ratio")),
        Record("qualification", "x", ("verdict", "gate", "ratio")),
        Record("suite", "x", ("verdict", "gate", "ratio")),
        Record("comparison", "x", ("control",), ("nobody",)),
        Record("comparison", "x", ("absent",)),
    ],
)
def test_a_false_record_cannot_hide_a_failed_gate(machine, ledger, forged):
    failed = machine.compare(ledger, 2, "x", runs=20, fail_if_slower=0.05)
    ledger.seal()
    session, batch = session_of(ledger), Batch()
    for part in ("verdict", "gate", "ratio", "control"):
        batch.claim(f"x/{part}", session.resolve(failed.claims[part]).inputs[0])
    batch.facts("run", forged.facts(), source="declared", name=forged.name)
    session.commit(batch), ledger.seal()
    reader = access.sound("ledger")
    found = reader.runs()
    assert "failed" in {run.outcome for run in found}
    assert {name for run in found for name in run.all_claims()} == set(reader.claims)


@pytest.mark.parametrize("facts", [{}, {"kind": "later", "parts": []}, {"kind": [], "parts": 1}])
def test_a_record_that_cannot_be_read_is_passed_over(ledger, facts):
    batch = Batch()
    batch.summary("a", batch.series("a", [1], unit="s", source="declared"))
    batch.facts("run", facts, source="declared", name="a")
    session_of(ledger).commit(batch), ledger.seal()
    assert runs()["a"].lead.value == 1


def test_an_extract_keeps_no_record_of_a_name_that_it_drops(machine, ledger):
    sides = {"secret": machine.work(1), "plain": machine.work(1)}
    ledger.compare("x", machine.work(1), sides, timer=machine.timer, runs=2)
    ledger.record("kept", [1], unit="s")
    evidence.extract("new", reason="a test", without=["x/secret"], ledger=ledger)
    records = [Record.of_node(one.node) for one in access.sound("new").facts("run")]
    assert sorted(record.name for record in records) == ["kept", "x/plain"]


def test_the_fast_path_proves_a_record(ledger):
    ledger.record("a", [1, 2], unit="s", source="declared")
    ledger.record("a", [2, 3], unit="s", source="declared")
    ledger.seal()
    reader = access.sound("ledger")
    assert prove_file(reader.store, reader.root).left == b""
