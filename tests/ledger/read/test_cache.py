"""The cache changes nothing but the speed."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evidence
from evidence.ledger.read import access, cache
from tests.conftest import snapshot
from tests.forger import Forger

SEALS = 4


@pytest.fixture(autouse=True)
def _recorded():
    Path("code.py").write_text("pass\n")
    for run in range(SEALS):
        with evidence.Ledger("ledger") as ledger:
            code = [ledger.attach("code.py")]
            ledger.record(f"s{run}", [1.25, 2, run + 3], unit="s", attachments=code)


def entries():
    return sorted(Path(os.environ["EVIDENCE_CACHE"]).glob("*/*"))


def checked(cli, *options):
    """The report, and apart from it how many seals came from the cache."""
    report = cli("check", "--json", *options).json
    return report.pop("cache")["from_cache"], report


def test_check_says_what_it_took_and_can_take_nothing(cli):
    taken, report = checked(cli, "--no-cache")
    assert (taken, entries(), report["ok"]) == (0, [], True)
    assert [checked(cli) for _ in "12"] == [(0, report), (SEALS, report)]
    assert checked(cli, "--no-cache") == (0, report)
    assert f"Cache: {SEALS} of {SEALS} seals" in cli("check", "--verbose").out


def test_it_serves_another_clone_and_a_longer_history(cli):
    checked(cli)
    with evidence.Ledger(shutil.copytree("ledger", "clone")) as ledger:
        ledger.record("more", [1], unit="s")
    assert checked(cli, "--ledger", "clone")[0] == SEALS


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file, other: file.unlink(),
        lambda file, other: file.write_bytes(b""),
        lambda file, other: file.write_bytes(file.read_bytes()[:-1]),
        lambda file, other: file.write_bytes(file.read_bytes().replace(b"/median", b"/medial")),
        lambda file, other: shutil.copy(other, file),
        lambda file, other: (file.unlink(), file.mkdir()),
    ],
    ids=["missing", "empty", "truncated", "corrupt", "another seal's", "a folder"],
)
def test_a_bad_entry_is_not_used(cli, spoil):
    _, report = checked(cli)
    spoil(*entries()[:2])
    assert checked(cli) == (SEALS - 1, report)


def test_it_may_be_emptied_while_it_is_in_use():
    claims = access.sound("ledger").claims
    reader = access.sound("ledger")
    shutil.rmtree(os.environ["EVIDENCE_CACHE"])
    assert (reader.recalled, reader.claims) == (SEALS, claims)


def test_another_version_of_the_auditor_takes_nothing(cli, monkeypatch):
    _, report = checked(cli)
    first = cache._version()[:8]  # even if it had the same folder
    monkeypatch.setattr(cache, "_version", lambda: first + bytes(24))
    assert checked(cli) == (0, report)


def test_the_version_follows_the_source(monkeypatch):
    before, package = cache._version.__wrapped__(), Path(cache.evidence_verify.__file__).parent
    shutil.copytree(package, "copy")
    monkeypatch.setattr(cache.evidence_verify, "__file__", "copy/__init__.py")
    assert cache._version.__wrapped__() == before
    Path("copy/ops/exact.py").write_text("")
    assert cache._version.__wrapped__() != before


def test_one_that_cannot_be_written(cli):
    _, report = checked(cli, "--no-cache")
    Path(os.environ["EVIDENCE_CACHE"]).write_text("a file")
    assert [checked(cli) for _ in "12"] == [(0, report)] * 2


def test_a_full_disk_leaves_no_torn_entry():
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    command = [sys.executable, "-B", "-m", "evidence", "check"]
    done = subprocess.run(command, preexec_fn=full, capture_output=True, text=True)
    assert (done.returncode, done.stderr, entries()) == (0, "", [])


def test_eight_processes_share_it(cli):
    command = [sys.executable, "-m", "evidence", "show", "--json"]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert {process.communicate()[0] for process in running} == {cli("show", "--json").out}
    assert len(entries()) == checked(cli)[0] == SEALS


@pytest.mark.parametrize("pattern", ["seals/*/*", "blobs/*/*"])
def test_a_flipped_bit_is_found_although_size_and_time_are_unchanged(cli, pattern):
    checked(cli)
    for file in Path("ledger").glob(pattern):
        sound, about = file.read_bytes(), file.stat()
        file.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
        os.utime(file, ns=(about.st_atime_ns, about.st_mtime_ns))
        assert (cli("check").code, cli("show").code) == (1, 1)
        assert checked(cli)[1] == checked(cli, "--no-cache")[1]
        file.write_bytes(sound)
    assert checked(cli)[0] == SEALS


def test_a_new_discard_withdraws_a_cached_claim(cli):
    checked(cli)
    with evidence.Ledger("ledger") as ledger:
        ledger.discard("s0", reason="hot")
    taken, report = checked(cli)
    assert (taken, report["claims"]["s0/max"]["standing"]) == (SEALS, "withdrawn")


def test_a_forged_seal_is_not_remembered(cli):
    forger = Forger.load(Path("ledger"))
    forger.find(name="s2/max")["value"] += 1
    forger.write("forged")
    assert [cli("check", "--ledger", "forged").code for _ in "12"] == [1, 1]


@pytest.mark.parametrize("place", ["ledger/cache", "cache", "link/cache"])
def test_a_clone_cannot_bring_one(cli, git, monkeypatch, place):
    checked(cli)
    warm = Path(os.environ["EVIDENCE_CACHE"])
    if not place.startswith("ledger"):
        git("init", "-q")
    shutil.copytree(warm, place.removeprefix("link/"))
    (link := warm / "link").symlink_to(Path.cwd())
    monkeypatch.setenv("EVIDENCE_CACHE", f"{link}/cache" if place.startswith("link") else place)
    assert checked(cli)[0] == 0


def test_verify_and_sign_never_use_it(cli, monkeypatch):
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], check=True)
    monkeypatch.setattr(cache.Cache, "beside", lambda store: pytest.fail("the cache was opened"))
    assert (cli("verify").code, cli("sign", "--key", "key").code) == (0, 0)


def test_past_its_limit_it_drops_what_is_not_in_use(cli, monkeypatch):
    checked(cli)
    old = entries()
    monkeypatch.setattr(cache, "CACHE_BYTES", sum(file.stat().st_size for file in old))
    with evidence.Ledger("other") as ledger:
        ledger.record("x", [1, 2], unit="s")
    access.sound("other")
    assert sum(file.stat().st_size for file in entries()) <= cache.CACHE_BYTES
    assert checked(cli, "--ledger", "other")[0] == 1


def test_reading_writes_nothing_in_the_archive(cli):
    shutil.rmtree("ledger/.work")
    before = snapshot("ledger")
    for command in ("verify", "check", "show", "show s0/max", "log", "diff", "export claims"):
        assert cli(*command.split()).code == 0, command
    assert snapshot("ledger") == before and not Path("ledger/.work").exists()
