"""A caveat is in the first line of every output, and a document that cites the claim has it."""

from pathlib import Path

import pytest

import evidence
from tests.citations.conftest import rendered, seen
from tests.measurement.conftest import blind, rig  # noqa: F401 (fixtures)

DIFFERS = "the two sides give different output; same_output=True would refuse that"


@pytest.fixture
def giving(rig):  # noqa: F811
    return lambda result: lambda *_: rig.work(2**-7)() or result


@pytest.fixture
def options(rig):  # noqa: F811
    return {"timer": rig.timer, "runs": 8, "fail_if_slower": 0.05}


def test_a_caveat_goes_wherever_the_claim_does(ledger, cli, giving, options):
    run = ledger.compare("x", giving(1), giving(2), **options)
    plain = ledger.compare("y", giving(1), giving(1), **options)
    ledger.seal()
    assert run.answer == f"{plain.answer} But {DIFFERS}."
    assert (run.to_json()["caveats"], plain.to_json()["caveats"]) == ([DIFFERS], [])
    assert run.result_cell.words == f"{plain.result}, with a caveat"
    assert DIFFERS in cli("show", "x").out.splitlines()[0]

    text = seen(rendered("It is <!-- evidence: x/ratio -->, not <!-- evidence: y/ratio -->.\n"))
    assert text.count("⊗") == 2 and f"⊗ May not measure what was meant: {DIFFERS}." in text
    Path("c.yaml").write_text("ratio: 0\n")
    evidence.freeze("c.yaml", values={"ratio": "x/ratio"})
    assert Path("c.yaml").read_text().splitlines()[0].endswith("may not measure what was meant")
    assert cli("report", "-o", "page.html").code == 0
    assert f"x: {run.answer}" in Path("page.html").read_text()


def test_several_comparisons_name_the_first_that_has_one(ledger, giving, options):
    def candidate(case):
        return giving(case)()

    cases = {"same": 1, "two": 2, "three": 3}
    suite = ledger.compare_cases("x", giving(1), candidate, cases, **options | {"runs": 16})
    assert suite.answer.endswith(f"5 %. But in two, {DIFFERS}. Also, 1 more has a caveat.")
    assert [line for line in suite.details() if DIFFERS in line] == [f"In three, {DIFFERS}."]
    suite = ledger.compare_cases("y", giving(0), candidate, cases, **options | {"runs": 16})
    assert suite.answer.endswith(f"5 %. But {DIFFERS}.")


def test_a_table_of_commands_begins_with_it(cli, blind):  # noqa: F811
    ran = cli("compare", "echo 1", "echo 1 2", "printf '1\\n'", "--runs", "4", "--markdown", "t.md")
    assert "But in echo 1 2, the two sides give different output" in ran.out.splitlines()[0]
    assert "But the two sides give different output" in Path("t.md").read_text().splitlines()[0]
