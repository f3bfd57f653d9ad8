"""`check` and `merge`, in real repositories."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import evidence
from tests.conftest import REPOSITORY, snapshot


def check(cli, *options):
    ran = cli("check", "--json", *options)
    return ran.code, sorted({f["code"] for f in ran.json["findings"] if f["severity"] != "note"})


def names():
    return {name.split("/")[0] for name in evidence.verify().claims}


@pytest.fixture
def branches(git, commit):
    """`side` has two commits, and `main`, which is checked out, one."""
    commit("base")
    git("checkout", "-qb", "side")
    commit("a")
    commit("b")
    git("checkout", "-q", "main")
    commit("c")
    git("tag", "before")


def conflicts(git, *arguments):
    with pytest.raises(subprocess.CalledProcessError):
        git(*arguments)


@pytest.mark.parametrize(
    "how", [["merge"], ["merge", "--squash"], ["-c", "merge.conflictStyle=diff3", "merge"]]
)
def test_a_merge_with_conflict_markers(cli, git, commit, branches, how):
    conflicts(git, *how, "side")
    assert check(cli) == (2, ["conflict-markers"])
    assert cli("merge").code == 0
    commit()
    assert check(cli, "--base", "before") == check(cli, "--base", "side") == (0, [])
    assert names() == {"base", "a", "b", "c"}


def test_taking_ours_leaves_seals_that_could_hide_a_discard(cli, git, branches):
    git("merge", "-X", "ours", "side")
    assert check(cli, "--base", "before") == (1, ["seal-unreachable"])
    assert "history-rewritten" in check(cli, "--base", "side")[1]
    cli("merge")
    assert check(cli, "--base", "side") == (0, [])


def test_a_rebase(cli, git, branches, monkeypatch):
    monkeypatch.setenv("GIT_EDITOR", "true")
    git("checkout", "-q", "side")
    for step in (["main"], ["--continue"]):
        conflicts(git, "rebase", *step)
        assert cli("merge").code == 0
        git("add", "-A")
    git("rebase", "--continue")
    assert check(cli, "--base", "main") == (0, []) and names() == {"base", "a", "b", "c"}


def test_a_cherry_pick_without_its_parent(cli, git, branches):
    conflicts(git, "cherry-pick", "side")
    before, ran = snapshot("ledger"), cli("merge")
    assert ran.code == 1 and "git checkout BRANCH" in ran.err and snapshot("ledger") == before
    git("checkout", "side", "--", "ledger/seals")
    assert cli("merge").code == 0
    git("add", "-A")
    assert check(cli, "--base", "main") == (0, [])


def test_the_driver_gives_the_root_that_merge_would(cli, git, commit, branches):
    conflicts(git, "merge", "side")
    expected = evidence.merge().root
    git("merge", "--abort")
    git("clean", "-fdq")
    assert cli("merge", "--install-driver").code == 0
    commit()
    conflicts(git, "merge", "side")  # it stops, because the new seal must be added
    commit()
    git("clone", "-q", ".", "clone")
    assert evidence.verify("clone/ledger").root == expected and evidence.verify("clone/ledger").ok


def test_shards_join_in_the_same_root_in_any_order(cli, keygen):
    for shard in "abc":
        Path("code.py").write_text(shard)
        with evidence.Ledger(shard) as ledger:
            ledger.record(shard, [1], unit="s", attachments=[ledger.attach("code.py")])
            ledger.claim("shared", ledger.declare("k", ord(shard)))
    keygen("key")
    cli("sign", "--key", "key", "--ledger", "a")
    one, other = evidence.merge("a", "b", "c", ledger="one"), evidence.merge("c", "a", ledger="b")
    assert (one.root, one.conflicted, one.copied) == (other.root, ("shared",), 7)
    assert snapshot("one") == snapshot("b") and evidence.merge("a", ledger="one").root == one.root

    next(Path("c").glob("blobs/*/*")).write_text("changed")
    before = snapshot("a")
    assert cli("merge", "c", "--ledger", "a").code == 1 and snapshot("a") == before


@pytest.fixture
def project(cli, commit):
    Path("pyproject.toml").write_text(
        '[tool.evidence]\nconfigs = ["*.yaml"]\ndocs = ["README.md"]\n'
    )
    Path("bench.py").write_text("print(1)\n")
    Path("c.yaml").write_text("a_ms: 0\n")
    Path("README.md").write_text("It takes <!-- evidence: x/median -->.\n")
    commit()
    with evidence.Ledger() as ledger:
        ledger.record("x", [5], unit="ms", attachments=[ledger.attach("bench.py")])
    evidence.freeze("c.yaml", values={"a_ms": "x/median"})
    assert cli("render").code == 0
    commit()


def test_a_project_holds_from_any_folder_and_with_windows_line_ends(cli, git, project, monkeypatch):
    assert check(cli, "--base", "HEAD~") == (0, [])
    git("clone", "-q", "-c", "core.autocrlf=true", ".", "clone")
    assert b"\r\n" in Path("clone/README.md").read_bytes()
    monkeypatch.chdir("clone/ledger")
    ran = cli("check", "--base", "HEAD", "--json")
    assert (ran.code, ran.json["findings"], len(ran.json["checked"])) == (0, [], 4)


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def start_again():
    shutil.rmtree("ledger")
    evidence.Ledger().close()


def start_again_elsewhere():
    Path("pyproject.toml").write_text('[tool.evidence]\nledger = "new"\n')
    evidence.Ledger().close()


def unlist_and_write(readme):
    edit("pyproject.toml", '"README.md"', "")
    Path("README.md").write_text(readme)


@pytest.mark.parametrize(
    ("change", "code", "finding"),
    [
        (lambda: edit("README.md", "5 ms", "4 ms"), 1, "doc-mismatch"),
        (lambda: edit("c.yaml", "a_ms: 5", "a_ms: 4"), 1, "config-mismatch"),
        (lambda: edit("README.md", "x/median", "x/max"), 0, "no-longer-bound"),
        (
            lambda: edit("pyproject.toml", '"README.md"', '"*.md", "!README.md"'),
            0,
            "no-longer-listed",
        ),
        (lambda: edit("bench.py", "1", "2"), 0, "code-changed"),
        (lambda: unlist_and_write("It takes 4 ms.\n"), 0, "no-longer-listed"),
        (lambda: unlist_and_write("It takes 4 ms.\n"), 0, "no-longer-bound"),
        (lambda: edit("pyproject.toml", "docs", "doc"), 2, "bad-input"),
        (lambda: shutil.rmtree("ledger/blobs"), 1, "file-removed"),
        (lambda: shutil.rmtree("ledger"), 1, "history-rewritten"),
        (start_again, 1, "history-rewritten"),
        (start_again_elsewhere, 1, "history-rewritten"),
    ],
)
def test_what_a_change_can_break(cli, project, change, code, finding):
    change()
    found = check(cli, "--base", "main")
    assert found[0] == code and finding in found[1]


def test_a_change_cannot_vouch_for_itself(cli, commit, keygen, tmp_path_factory):
    ours, theirs = (str(tmp_path_factory.mktemp("keys") / name) for name in ("ours", "theirs"))
    commit("x")
    Path("evidence.toml").write_text('trust = "signers"\n')
    Path("signers").write_text(keygen(ours))
    assert check(cli, "--base", "main") == (0, ["trust-not-in-base"])
    commit("x")
    Path("signers").write_text(keygen(theirs))
    cli("sign", "--key", theirs)
    assert check(cli, "--base", "main") == (1, ["signature-missing", "trust-changed"])
    os.remove("evidence.toml")
    assert check(cli, "--base", "main") == (1, ["signature-missing", "trust-changed"])
    cli("sign", "--key", ours)
    assert check(cli, "--base", "main") == (0, ["trust-changed"])
    commit()
    next(Path("ledger").glob("signatures/*/*")).write_text("")
    assert "file-removed" in check(cli, "--base", "main")[1]


def test_as_a_hook_before_a_commit(cli, git, commit):
    evidence.Ledger().close()
    assert check(cli, "--base", "HEAD") == (0, [])
    commit()
    with evidence.Ledger() as ledger:
        ledger.record("x", [1], unit="s")
    git("add", "-u")
    assert check(cli, "--base", "HEAD") == (1, ["not-added"])


def test_a_root_that_was_committed_without_its_seal_is_told_here_and_in_a_clone(cli, git, commit):
    commit("x")
    with evidence.Ledger() as ledger:
        ledger.record("x", [2], unit="ms")
    assert "not-added" not in cli("check").out  # git still has the earlier root
    for step in (["add", "-u"], ["commit", "-qm", "again"]):
        git(*step)
        code, out, _ = cli("check")
        assert code == 1 and "error [not-added]" in out and "`git add ledger`" in out
    assert check(cli, "--base", "HEAD") == (1, ["not-added"])
    git("clone", "-q", ".", "clone")
    for command in ("check", "repair", "show"):
        code, *said = cli(command, "--ledger", "clone/ledger")
        assert code == 1 and "".join(said).count("was probably never added") == 1
    git("add", "ledger")
    assert "not-added" not in cli("check").out


def test_a_linked_ledger_is_not_taken_for_none(cli, commit):
    evidence.Ledger("real").close()
    Path("ledger").symlink_to("real")
    commit()
    assert check(cli, "--base", "main") == (0, [])
    shutil.rmtree("real")
    with evidence.Ledger("real") as ledger:
        ledger.record("x", [1], unit="s")
    assert "history-rewritten" in check(cli, "--base", "main")[1]
    os.remove("ledger")
    os.rename("real", "ledger")  # now nothing says where the base's link led
    assert "link or a submodule" in cli("check", "--base", "main").err


def test_every_output(cli, ledger, commit):
    name = "<b>|%0A\x1b[2J##[x]"
    first = ledger.record(name, [1], unit="ms")
    ledger.seal()
    commit("slow")
    ledger.discard(first.series, reason=name)
    ledger.seal()
    with evidence.Ledger() as later:
        later.record("slow", [2], unit="ms")
    Path("evidence.toml").write_text('docs = ["a,b.md"]\n')
    Path("a,b.md").write_text("\nIt takes <!-- evidence: slow/max -->.\n")
    cli("render")
    edit("a,b.md", "2 ms", name)
    ran = cli(
        "check", "--base", "main", "--format", "github", "--junit", "j.xml", "--summary", "s.md"
    )
    assert ran.code == 1 and "\x1b" not in ran.out and "##[" not in ran.out
    assert ran.out.startswith("::error file=a%2Cb.md,line=2,title=doc-mismatch::it says '<b>|%250A")
    suite = ElementTree.parse("j.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find("testcase[@name='a,b.md']/failure").get("type") == "doc-mismatch"
    summary = Path("s.md").read_text()
    assert "| slow/median | 1 ms | 2 ms | +100.0 % |" in summary and "<b>" not in summary
    assert "| 1 ms | 1 ms (withdrawn) | - |" in summary


def test_a_shallow_clone_and_the_hook(cli, git, project, commit, monkeypatch, tmp_path):
    base = git("rev-parse", "HEAD")
    commit("y")
    git("clone", "-q", "--depth=1", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    ran = cli("check", "--base", base)
    assert ran.code == 2 and "git fetch --depth=1" in ran.err

    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    assert json.loads(cli(*hook["entry"].split()[1:], *hook["args"], "--json").out)["ok"]
