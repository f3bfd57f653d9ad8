"""An ordinary result is short, an unusual one says what is unusual, and every line fits."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evidence
from evidence.measurement.doctor import examine
from evidence.text.table import Table
from evidence_verify.report.layout import folded
from tests.history.conftest import commit, runs  # noqa: F401
from tests.measurement.conftest import blind, neighbour, rig  # noqa: F401
from tests.measurement.suites.conftest import compare, project, quick  # noqa: F401

GATED = {"runs": 20, "fail_if_slower": 0.05}
SUITE = """
@pytest.mark.parametrize("name", "abcdef")
def test_it(benchmark, name): benchmark(work, name)
"""
LONG = "tests/benchmarks/test_structuring.py::TestUnstructure::test_nested_attrs_classes[dict-Base]"


@pytest.fixture(autouse=True)
def piped(monkeypatch):
    monkeypatch.delenv("COLUMNS")


def widest(text):
    return max(map(len, text.splitlines()))


def test_a_gate_on_functions(rig, ledger):  # noqa: F811
    passed = rig.compare(ledger, 1, **GATED)
    assert len(str(passed).splitlines()) == 2 and "20 rounds" in str(passed)
    for words in ("two runs of the same code agree", "not checked for throttling"):
        assert words not in str(passed) and words in passed.text(verbose=True)
        assert words in " ".join(passed.to_json()["notes"])


@pytest.mark.parametrize("load", [0, 0.5])
def test_a_gate_on_commands_and_the_check_after_it(cli, neighbour, load):  # noqa: F811
    neighbour(load)
    gate = ["compare", "sleep 0.05", "sleep 0", "--runs", 12, "--fail-if-slower", "50%"]
    ran = cli(*gate, "--name", "x")
    assert ran.code == 0 and len(ran.out.splitlines()) == 4 and widest(ran.out) <= 120
    assert ("can hide a wait" in ran.out) is bool(load)
    for command in ("check", "verify"):
        out = cli(command).out
        assert len(out.splitlines()) == 4 and ("too noisy" in out) is bool(load)


def test_a_gate_on_a_suite_lists_only_what_needs_a_look(project, compare):  # noqa: F811
    project.commit(SUITE)
    project.commit(SUITE, {"b": 1.03125, "c": 0.96875})
    out = compare("--fail-if-slower", "5%").out
    assert len(out.splitlines()) <= 4 and widest(out) <= 120
    assert "The worst is bench/test_it.py::test_it[b]: +3.1" in out and "[c]: -3.1" in out
    assert "[d]" not in out
    project.commit(SUITE, {"b": 4, "c": 0.96875})
    out = compare("--fail-if-slower", "5%").out
    assert "\n  bench/test_it.py::test_it[b]  " in out and "[d]" not in out


def test_verbose_lists_all_of_a_suite(project, compare):  # noqa: F811
    project.commit(SUITE), project.commit(SUITE)
    out = compare("--fail-if-slower", "5%", "--verbose").out
    assert out.count("\n  bench/test_it.py::test_it[") == 6 and "they took turns" in out


def test_what_could_make_the_answer_untrue_is_shown_unasked(cli):
    out = cli("compare", "sleep 0.01", "sleep 0", "--runs", 6, "--clock", "cpu").out
    assert "CPU time, which cannot see a sleep" in out


def test_a_check_says_what_it_left_out_when_asked(cli, ledger):
    ledger.record("t", [1, 2, 3], unit="ms"), ledger.seal()
    Path("evidence.toml").write_text('docs = ["d.md"]\n')
    Path("d.md").write_text("In 2 steps it takes <!-- evidence: t/median -->.\n")
    evidence.render("d.md")
    brief, full = cli("check").out, cli("check", "--verbose").out
    assert len(brief.splitlines()) == 4 and "1 marker in d.md" in brief
    for words in ("[doc-unbound]", "that no run was kept out of the ledger"):
        assert words not in brief and words in full
    Path("d.md").write_text("It is 3× faster. " + Path("d.md").read_text())
    assert "[doc-result]" in cli("check").out


def test_doctor_tells_the_blind_spots(blind):  # noqa: F811
    said = str(examine(0.05))
    assert "is checked for load" in said and "is checked for throttling" in said


@pytest.mark.parametrize("columns", [None, 100])
def test_lines_fit_and_names_stay_whole(cli, runs, monkeypatch, columns):  # noqa: F811
    runs([10, 10, 10], LONG), runs([5], "other.py::test_short")
    if columns:
        monkeypatch.setenv("COLUMNS", str(columns))
    for command in (["show"], ["trend"], ["log"], ["verify", "-v"], ["show", "no such " * 30]):
        _, out, err = cli(*command)
        assert widest(out + err) <= (columns or 120), command
    assert LONG in cli("show").out and LONG in cli("trend").out


def test_a_files_path_is_a_prefix_in_a_trend(runs):  # noqa: F811
    for name in ("t/a.py::x", "t/a.py::C::y", "t/a.pyx::z"):
        runs([1], name)
    assert {one.name for one in evidence.trend("t/a.py")} == {"t/a.py::x", "t/a.py::C::y"}
    assert [one.name for one in evidence.trend("t/a.py::C")] == ["t/a.py::C::y"]


def test_an_answer_is_never_parted_from_its_caveat(ledger, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    run = ledger.record("t", [1, 2, 3], unit="ms")
    assert widest(str(run)) <= 40
    monkeypatch.setattr(type(run), "caveats", ["it may have timed nothing"])
    assert str(run).splitlines()[0].endswith("But it may have timed nothing.")


@pytest.mark.parametrize(
    "kept",
    ["`evidence discard t --reason TEXT`", ": evidence discard t --run", "--max-time 90s", "5 %"],
)
def test_what_people_copy_is_not_folded(kept):
    for before in range(1, 30):
        lines = folded(f"{'a ' * before}b{kept if kept[0] == ':' else f' {kept}'}", 20)
        assert any(kept.removeprefix(": ") in line for line in lines)


@given(st.text("ab `':-5%", max_size=90), st.integers(1, 40))
def test_folding_loses_nothing_and_starts_no_command_of_a_runner(line, width):
    first, *rest = folded(line, width)
    assert " ".join([first, *rest]).split() == line.split()
    assert not any(one.lstrip().startswith("::") for one in rest)


def test_a_table_that_is_too_wide_keeps_its_figures_in_line(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    rows = [["a" * 45, "1 ms", "fine"], ["b", "20 ms", "it failed, " * 4 + "and was left"]]
    assert Table(["name", "time", "result"], rows, ["time"]).lines(indent=0) == [
        "name        time  result",
        "a" * 45,
        "            1 ms  fine",
        "b          20 ms  it failed, it failed, it failed,",
        "                  it failed, and was left",
    ]


def test_a_name_keeps_its_row_if_folding_the_words_is_enough(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    rows = [["a" * 20, "1 ms", "slower, over the limit of 5 %"]]
    assert Table(["name", "time", "result"], rows, ["time"]).lines(indent=0)[1:] == [
        f"{'a' * 20}  1 ms  slower, over the limit",
        f"{'':20}        of 5 %",
    ]
