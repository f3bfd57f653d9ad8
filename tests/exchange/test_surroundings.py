"""`check` and `render` among links, other writers, hooks and Windows' line ends."""

import os
import shutil
from pathlib import Path

import pytest

import evidence
from evidence.ledger.read import access


def measure(name="y", folder="ledger"):
    with evidence.Ledger(folder) as ledger:
        ledger.record(name, [1], unit="s")


@pytest.mark.parametrize("path", ["{outside}/ledger", "alias"])
def test_a_link_hides_no_rewritten_history(cli, commit, path):
    commit("x")
    os.symlink(Path.cwd(), outside := f"{Path.cwd()}-link")
    os.symlink("ledger", "alias")
    command = "check", "--base", "HEAD", "--ledger", path.format(outside=outside)
    assert cli(*command).code == 0
    shutil.rmtree("ledger")
    measure()
    assert "history-rewritten" in cli(*command).out


def test_a_ledger_outside_the_repository_is_not_passed(cli, commit):
    commit()
    measure(folder=(outside := f"{Path.cwd()}-ledger"))
    ran = cli("check", "--base", "HEAD", "--ledger", outside)
    assert ran.code == 2 and "cannot be compared" in ran.err


def test_a_seal_whose_writer_had_not_yet_moved_the_head(cli, monkeypatch):
    measure()
    before = (pointer := Path("ledger/root.json")).read_bytes()
    measure()
    after, audited = pointer.read_bytes(), access.audited
    pointer.write_bytes(before)
    assert cli("check").code == 1
    monkeypatch.setattr(
        access, "audited", lambda *a, **k: (audited(*a, **k), pointer.write_bytes(after))[0]
    )
    assert cli("check", "--json").json["findings"] == []


def test_unsealed_work_is_mentioned(cli, ledger):
    ledger.seal()
    ledger.record("x", [1], unit="s")
    ran = cli("check")
    assert ran.code == 0 and "unsealed-work" in ran.out


def test_an_unstaged_measurement_blocks_no_other_commit(cli, git, commit):
    commit("x")
    measure()
    git("add", "-A")
    measure()
    assert cli("check", "--base", "HEAD").code == 0
    git("checkout", "--", "ledger/root.json")  # as pre-commit does while its hooks run
    assert cli("check", "--base", "HEAD").code == 0


def test_only_the_scratch_ledger_is_scratch():
    measure(folder=".work/ledger")
    Path("d.md").write_text("<!-- evidence: y/min -->")
    assert evidence.render("d.md", ledger=".work/ledger") and not Path(".work/.gitignore").exists()
    assert evidence.verify(shutil.make_archive("all", "zip", ".", ".work")).ok


def test_render_leaves_what_git_gave_windows_line_ends():
    measure()
    Path("d.tex").write_text("\\input{d.evidence}\n\\evidence{y/min}\n")
    Path("d.md").write_text("<!-- evidence plot: p.svg y/median -->\n")
    evidence.render("d.tex", "d.md")
    for file in map(Path, ("d.evidence.tex", "d.md", "p.svg")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert [one.written for one in evidence.render("d.tex", "d.md")] == [(), ()]
