"""Kills, full disks and everyday git commands lose no run, and leave nothing half written."""

import errno
import os
import shutil
import signal
from itertools import count
from pathlib import Path

import pytest

import evidence
from evidence.system import durable
from tests.conftest import codes, snapshot
from tests.ledger.killing import at_step, in_child

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def measure(name="x", folder="ledger"):
    with evidence.Ledger(folder) as ledger:
        ledger.record(name, [1], unit="s")


def killed_run(folder="ledger"):
    in_child(lambda: evidence.Ledger(folder).record("night", [1], unit="s"))


def is_killed_at(step, work):
    def run():
        at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL))
        work()

    return not in_child(run)


def test_a_killed_run_fails_the_check_until_it_is_sealed(cli, git, commit):
    commit("x")
    killed_run()
    before = snapshot("ledger/seals")
    ran = cli("check")
    assert ran.code == 1 and "error [unsealed-work]" in ran.out and "`evidence merge`" in ran.out
    assert snapshot("ledger/seals") == before
    assert cli("merge").code == cli("check").code == 0
    commit()
    git("clean", "-fdxq")
    assert evidence.verify().claims["night/max"].value == 1


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("merge", "ledger"),
        ("push", "ledger"),
        ("note hello", "ledger"),
        ("export", "ledger"),
        ("report --site site", "site"),
        ("extract new --reason smaller", "new"),
        ("merge ledger --ledger all", "all"),
    ],
)
def test_a_killed_first_run_is_saved(cli, git, commit, command, result):
    git("init", "-q", "--bare", "origin")
    git("remote", "add", "origin", "origin")
    killed_run()
    assert cli(*command.split()).code == 0
    assert evidence.verify(result).claims["night/max"].value == 1


def test_commands_that_only_read_say_how_to_save_a_killed_first_run(cli):
    killed_run()
    for command in ("check", "verify", "show"):
        ran = cli(command)
        assert ran.code == 2 and "save its work with `evidence merge`" in ran.err


def test_a_seal_that_git_ignores_is_not_taken_for_added(cli, commit):
    Path(".gitignore").write_text("*.cbor\n")
    commit("x")
    ran = cli("check")
    assert ran.code == 1 and "[not-added]" in ran.out and "git ignores" in ran.out


@pytest.mark.parametrize("locked", ["refs", "packed-refs"])
def test_a_stale_lock_hides_no_rewound_branch(cli, git, commit, locked):
    git("init", "-q", "--bare", "origin")
    git("remote", "add", "origin", "origin")
    git("config", "core.packedRefsTimeout", "0")
    measure(), cli("push")
    (ref,) = git("for-each-ref", "--format=%(refname)", "refs/evidence").split()
    Path(".git", f"{ref if locked == 'refs' else locked}.lock").touch()
    measure()
    assert cli("push").code == cli("pull").code == 0
    git("-C", "origin", "update-ref", "refs/heads/evidence", "evidence~1")
    ran = cli("pull")
    assert ran.code == 1 and "has lost the root" in ran.err


def test_a_clone_that_cannot_remember_the_branch_says_so(cli, git, commit):
    git("init", "-q", "--bare", "origin")
    git("remote", "add", "origin", "origin")
    Path(".git/refs/evidence").mkdir()
    Path(".git/refs/evidence/pulled").touch()
    measure()
    ran = cli("push")
    assert ran.code == 2 and "cannot remember" in ran.err


def test_a_killed_write_leaves_nothing_for_git_and_is_tidied_later(git, commit):
    assert is_killed_at(0, lambda: durable.write(Path("page.html"), [b"text"]))
    (left,) = Path().glob(".evidence-drafts-*")
    assert git("ls-files", "--others") == ""
    durable.write(Path("page.html"), [b"text"])
    assert left.exists()  # its writer could still be at work
    os.utime(left, (0, 0))
    durable.write(Path("page.html"), [b"text"])
    assert not left.exists()


def test_a_killed_extract_leaves_nothing_for_git(git, commit):
    commit("x")
    assert is_killed_at(8, lambda: evidence.extract("new", reason="smaller"))
    assert len(list(Path().glob(".evidence-drafts-*"))) == 1
    assert git("ls-files", "--others", "--exclude-standard") == ""
    git("clean", "-fdq")
    assert not list(Path().glob(".evidence-drafts-*"))


def test_an_output_may_be_a_link_or_standard_output(capfd):
    Path("link").symlink_to("real")
    durable.write_output(Path("link"), [b"text"])
    assert Path("link").is_symlink() and Path("real").read_text() == "text"
    durable.write_output(Path("/dev/stdout"), [b"shown"])
    assert capfd.readouterr().out == "shown"


@pytest.fixture
def outdated_site():
    measure()
    evidence.report(site="earlier")
    measure("y"), measure("z")


def test_a_site_stays_sound_whichever_step_of_its_update_fails(outdated_site, monkeypatch):
    def fail():
        raise OSError(errno.ENOSPC, "No space left on device")

    roots = set()
    for step in count():
        site = shutil.copytree("earlier", f"site{step}")
        with monkeypatch.context() as patch:
            at_step(step, fail, patch.setattr)
            try:
                is_done = bool(evidence.report(site=site).files)
            except evidence.StorageError:
                is_done = False
        roots.add((audit := evidence.verify(site)).root)
        assert audit.findings == ()
        if is_done:
            break
    assert roots == {evidence.verify("earlier").root, evidence.verify().root}


@pytest.mark.parametrize("before_the_root_moves", [True, False])
def test_a_killed_update_leaves_a_sound_site_that_the_next_one_tidies(
    outdated_site, before_the_root_moves
):
    def replace(draft, target, real=os.replace):
        is_root = Path(target).name == "root.json"
        if not (is_root and before_the_root_moves):
            real(draft, target)
        if is_root:
            os._exit(0)

    def update():
        os.replace = replace
        evidence.report(site="earlier")

    in_child(update)
    assert len(list(Path("earlier").glob("seals/*/*"))) == 3
    audit = evidence.verify("earlier")
    assert (audit.findings, "z/max" in audit.claims) == ((), not before_the_root_moves)
    measure(folder="other")
    evidence.report(site="earlier", ledger="other")
    assert snapshot("earlier/seals") == snapshot("other/seals")


def test_a_first_site_that_failed_can_be_written_again(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    measure()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        at_step(12, interrupt, patch.setattr)
        evidence.report(site="site")
    assert Path("site/seals").is_dir() and snapshot("site") == {}
    evidence.report(site="site")
    assert evidence.verify("site").root == evidence.verify().root


def test_a_damaged_ledger_does_not_replace_a_sound_site(cli):
    measure()
    evidence.report(site="site")
    before = snapshot("site")
    next(Path("ledger").glob("seals/*/*")).write_bytes(b"damaged")
    ran = cli("report", "--site", "site")
    assert ran.code == 1 and "evidence repair --from site" in ran.err
    assert snapshot("site") == before
    assert cli("repair", "--from", "site").code == cli("report", "--site", "site").code == 0


def test_a_report_neither_reads_nor_writes_the_cache(cli, monkeypatch):
    measure()
    monkeypatch.delattr("evidence.ledger.read.cache.Cache.beside")
    assert codes(evidence.report("page.html", site="site").audit) == []


def attach(*names):
    with evidence.Ledger() as ledger:
        files = []
        for number, name in enumerate(names):
            Path("source").write_text(str(number))
            files.append(ledger.attach("source", name=name))
        ledger.record("x", [1], unit="s", attachments=files)


@pytest.mark.parametrize(
    "names", [("a", "a/b", "a/b/c"), ("a/b/c", "a/b", "a"), ("a?", "a*", "a_/b"), ("語" * 99,) * 3]
)
def test_export_writes_every_attachment_whatever_their_names(cli, names):
    attach(*names)
    assert [cli("export", "code", "-o", "code").code for _ in "12"] == [0, 0]
    assert sorted(snapshot("code").values()) == [b"0", b"1", b"2"]


def test_export_writes_nothing_if_a_file_is_in_the_way(cli):
    attach("a", "b/c", "d")
    Path("code").mkdir()
    Path("code/b").write_text("mine")
    ran = cli("export", "code", "-o", "code")
    assert ran.code == 2 and "code/b exists already" in ran.err and os.listdir("code") == ["b"]


def test_a_hook_in_a_linked_work_tree_sees_what_git_lacks(cli, git, commit, monkeypatch):
    commit("x")
    git("worktree", "add", "-q", "linked")
    monkeypatch.chdir("linked")
    monkeypatch.setenv("GIT_DIR", git("rev-parse", "--absolute-git-dir"))
    measure()
    assert codes(evidence.check()) == []
    git("add", "--update")
    assert codes(evidence.check()) == ["not-added"]
    git("add", "ledger")
    assert codes(evidence.check()) == []


def test_verify_warns_of_a_killed_run_and_not_of_a_live_one():
    measure()
    with evidence.Ledger("ledger") as ledger:
        ledger.record("x", [2], unit="s")
        assert evidence.verify("ledger").findings == ()
    killed_run()
    audit = evidence.verify()
    assert audit.ok and [one.code for one in audit.findings] == ["unsealed-work"]


def test_a_killed_discard_stops_verify_and_load_config(cli):
    measure()
    Path("c.json").write_text('{"t": 0}')
    evidence.freeze("c.json", values={"t": "x/max"})
    in_child(lambda: evidence.Ledger("ledger").discard("x", reason="wrong"))
    ran = cli("verify")
    assert ran.code == 1 and "error [unsealed-work]" in ran.out and "discards" in ran.out
    with pytest.raises(evidence.VerificationError, match="`evidence merge`"):
        evidence.load_config("c.json")
    assert cli("merge").code == cli("verify").code == 0


def test_a_report_fails_on_a_dropped_discard(cli):
    measure()
    before = Path("ledger/root.json").read_bytes()
    with evidence.Ledger() as ledger:
        ledger.discard("x", reason="wrong")
    Path("ledger/root.json").write_bytes(before)
    assert cli("report", "--site", "site").code == cli("verify", "site").code == 1


@pytest.mark.parametrize("remedy", ["merge", "give up", "extract"])
def test_a_site_keeps_the_last_copy_of_a_run(cli, remedy):
    measure()
    shutil.copytree("ledger", "later")
    measure("y", "later")
    evidence.report(site="site", ledger="later")
    before = snapshot("site")
    ran = cli("report", "--site", "site")
    assert ran.code == 1 and "`evidence merge site`" in ran.err and snapshot("site") == before
    if remedy == "merge":
        evidence.merge("site")
    elif remedy == "give up":
        Path("site/root.json").unlink()
    else:
        evidence.extract("new", reason="smaller")
    evidence.report(site="site", ledger="new" if remedy == "extract" else "ledger")
    audit = evidence.verify("site")
    assert [one.code for one in audit.findings] == (["extract"] if remedy == "extract" else [])
    assert ("y/max" in audit.claims) == (remedy == "merge")


def test_a_site_may_follow_a_switch_of_git_branches(git, commit):
    commit("x"), commit("y")
    evidence.report(site="site")
    git("checkout", "-q", "HEAD~1")
    evidence.report(site="site")
    assert evidence.verify("site").root == evidence.verify().root
