"""Which commits --rev stands for."""

from pathlib import Path

import pytest

WHICH = "import mine; say(mine.WHICH)"


@pytest.fixture
def two(repository):
    for which in ("old", "new"):
        repository.commit({"mine.py": f"WHICH = {which!r}", "other.py": "", "README.md": ""})
    return repository


def test_a_single_revision_is_compared_with_the_working_tree(two, git):
    two.write({"mine.py": "from fresh import WHICH", "fresh.py": "WHICH = 'edited'"})
    two.write({"env/pyvenv.cfg": "", "other.py": "staged"})
    git("add", "other.py")
    Path("README.md").unlink()
    before = git("status", "--porcelain"), git("for-each-ref")
    ran, said = two.gate(f"{WHICH}; import os; say(os.path.exists('env'))", revisions=["HEAD"])
    assert (ran.code, said) == (0, {"new", "edited", "False"})
    assert "working tree  against  HEAD" in ran.out and "Warning" not in ran.out
    assert (git("status", "--porcelain"), git("for-each-ref")) == before


def test_a_clean_working_tree_is_head(two):
    ran, said = two.gate(WHICH, revisions=["HEAD"])
    assert (ran.code, said) == (0, {"new"}) and "the same commit" in ran.out


def test_an_uncommitted_change_to_what_ran_keeps_a_gate_from_passing(two):
    two.write({"other.py": "# unloaded", "README.md": "words"})
    assert two.gate(WHICH)[0].code == 0
    ran, _ = two.gate(WHICH, revisions=["main", "HEAD"])
    assert two.doubt(ran).startswith("other.py has uncommitted changes")
    two.write({"mine.py": "WHICH = 'edited'"})
    assert two.doubt(two.gate(WHICH)[0]) == (
        "mine.py has uncommitted changes, which were not measured: commit them, or give a single "
        "--rev to compare the working tree with it."
    )
    assert two.gate(WHICH, revisions=["HEAD~", "HEAD^0"])[0].code == 0


def test_a_gate_compares_a_branch_with_where_it_began(two, git):
    git("tag", "release")
    git("switch", "-qc", "topic", "HEAD~")
    two.commit({"NOTES.txt": "words"})
    ran, said = two.gate(WHICH, revisions=["main", "HEAD"])
    assert (ran.code, said) == (0, {"old"})
    assert "1 commit behind main, so the baseline is their merge base" in ran.out
    for exact in ("main^0", "release"):
        assert two.gate(WHICH, revisions=[exact, "HEAD"])[1] == {"old", "new"}
    assert two.gate(WHICH, revisions=["main", "main~"])[1] == {"old", "new"}


def test_environments_and_other_clones_are_no_part_of_the_working_tree(two, git):
    two.write({"conda/conda-meta/history": "", "conda/lib/os.py": "", "node_modules/a/a.js": ""})
    git("worktree", "add", "-q", "trees/topic")
    ran, _ = two.gate(WHICH, revisions=["HEAD"])
    assert ran.code == 0 and "the same commit" in ran.out


def test_a_first_commit_has_no_parent_to_fetch(repository):
    repository.commit({})
    ran, _ = repository.gate("pass")
    assert ran.code == 2 and "HEAD has no such ancestor" in ran.err
