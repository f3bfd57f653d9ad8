import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

import evidence
from evidence import Ledger, StorageError, VerificationError
from tests.conftest import python
from tests.ledger.killing import at_step, in_child, reopened

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_a_kill_loses_nothing_that_was_acknowledged():
    code = (
        "import evidence, itertools\n"
        "ledger = evidence.Ledger('ledger')\n"
        "for i in itertools.count():\n"
        "    ledger.record(str(i), [i, i], unit='s')\n"
        "    print(i, flush=True)\n"
        "    if i % 7 == 0: ledger.seal()\n"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as writer:
        lines = [writer.stdout.readline() for _ in range(40)]
        writer.kill()
        acknowledged = [int(line) for line in lines + writer.stdout.readlines()]
    claims = reopened()
    assert [claims[f"{i}/median"].value for i in acknowledged] == acknowledged


@pytest.mark.parametrize("earlier", [False, True])
def test_a_kill_at_every_step_of_sealing(earlier):
    for step in count():
        shutil.rmtree("ledger", ignore_errors=True)
        if earlier:
            Ledger("ledger").close()

        def work(step=step):
            ledger = Ledger("ledger")
            ledger.record("x", [1], unit="s")
            at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL))
            ledger.seal()

        finished = in_child(work)
        assert not earlier or evidence.verify("ledger").ok
        assert reopened()["x/min"].value == 1
        with Ledger("ledger") as ledger:
            assert len(ledger.attempts("x/min")) == 1
        if finished:
            break
    assert step > 8


def test_a_seal_that_failed_at_any_step_can_be_tried_again(monkeypatch):
    def disk_full():
        raise OSError(errno.ENOSPC, "No space left on device")

    for step in count():
        shutil.rmtree("ledger", ignore_errors=True)
        with Ledger("ledger") as ledger:
            series = ledger.record("x", [1], unit="s").series
            with monkeypatch.context() as patch:
                calls = at_step(step, disk_full, patch.setattr)
                try:
                    ledger.seal()
                except StorageError as error:
                    assert "No space left" in str(error)
            ledger.claim("later", ledger.reduce("sum", series))
        assert {"x/min", "later"} <= reopened().keys()
        assert len(ledger.attempts("x/min")) == 1
        if next(calls) <= step:
            break
    assert step > 8


def test_each_file_is_on_disk_before_anything_names_it(ledger, monkeypatch):
    events, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda fd: (events.append(os.fstat(fd).st_ino), fsync(fd)))
    monkeypatch.setattr(os, "replace", lambda a, b: (events.append(Path(b)), replace(a, b)))
    Path("code.py").write_text("pass")
    ledger.attach("code.py")
    ledger.seal()
    renamed = [event for event in events if isinstance(event, Path)]
    assert [file.relative_to(ledger.path).parts[0] for file in renamed] == [
        "blobs",
        "seals",
        "root.json",
    ]
    for file in renamed:
        at = events.index(file)
        assert events[at - 1] == file.stat().st_ino
        assert events[at + 1] == file.parent.stat().st_ino
        assert file.name == "root.json" or file.parent.parent.stat().st_ino in events[:at]


def test_a_journal_cut_anywhere_gives_whole_calls():
    def work():
        ledger = Ledger("ledger")
        ledger.claim("first", reason="r")
        ledger.claim("second", ledger.declare("second", 2))

    assert in_child(work)
    (journal,) = Path("ledger/.work/journals").glob("*.journal")
    data, seen = journal.read_bytes(), []
    for length in [*range(0, len(data), 9), len(data) - 1, len(data)]:
        shutil.rmtree("ledger")
        journal.parent.mkdir(parents=True)
        journal.write_bytes(data[:length])
        seen.append(list(reopened()))
    assert seen == sorted(seen) and seen[0] == [] and seen[-2:] == [["first"], ["first", "second"]]


def test_a_damaged_journal_is_kept_and_reported(caplog):
    assert in_child(lambda: [lg.claim(n, reason="r") for lg in [Ledger("ledger")] for n in "abc"])
    (journal,) = Path("ledger/.work/journals").glob("*.journal")
    journal.write_bytes(data := journal.read_bytes().replace(b"nameab", b"nameaX"))
    Ledger("ledger").close()
    assert list(evidence.verify("ledger").claims) == ["a"]
    assert journal.with_suffix(".damaged").read_bytes() == data
    assert "damaged" in caplog.text


def test_a_program_that_never_closes_is_sealed_at_exit():
    done = python("import evidence; evidence.Ledger('ledger').record('x', [1], unit='s')")
    assert (done.returncode, done.stderr) == (0, "")
    assert evidence.verify("ledger").claims["x/min"].value == 1


def test_threads_share_a_ledger(ledger):
    def work(i):
        series = ledger.observe(str(i), [i], unit="s")
        if i % 10 == 0:
            ledger.seal()
        ledger.claim(str(i), ledger.reduce("max", series))
        return ledger.lookup(str(i)).value

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(100))) == list(range(100))
    ledger.close()
    assert sorted(claim.value for claim in reopened().values()) == list(range(100))


def test_processes_share_a_folder():
    code = (
        "import evidence, sys\n"
        "with evidence.Ledger('ledger') as ledger:\n"
        "    for i in range(15):\n"
        "        series = ledger.observe('s', [i], unit='s')\n"
        "        ledger.seal()\n"
        "        ledger.claim(f'{sys.argv[1]}/{i}', ledger.reduce('max', series))\n"
        "        ledger.claim('shared', ledger.reduce('min', series))\n"
    )
    with ThreadPoolExecutor(4) as pool:
        assert [done.stderr for done in pool.map(lambda n: python(code, n), "abcd")] == [""] * 4
    claims = reopened()
    assert len(claims) == 61 and claims["shared"].standing == "unchecked"


def test_a_live_writer_keeps_its_journal_and_a_fork_gets_its_own(ledger):
    ledger.record("parent", [1], unit="s")
    assert in_child(lambda: ledger.record("child", [2], unit="s"))
    Ledger("ledger").close()
    assert {name.split("/")[0] for name in evidence.verify("ledger").claims} == {"child"}
    ledger.close()
    assert {"parent/min", "child/min"} <= reopened().keys()


def test_a_head_that_moved_back_is_joined_again(ledger):
    ledger.seal()
    pointer = (ledger.path / "root.json").read_bytes()
    series = ledger.observe("x", [1], unit="s")
    ledger.seal()
    (ledger.path / "root.json").write_bytes(pointer)
    with Ledger("ledger") as other:
        other.claim("other", reason="r")
    ledger.claim("x", ledger.reduce("min", series))
    ledger.close()
    assert reopened().keys() == {"x", "other"}


def test_work_on_a_seal_that_left_the_folder_waits_for_it(ledger):
    ledger.seal()
    pointer = (ledger.path / "root.json").read_bytes()
    series = ledger.observe("x", [1], unit="s")
    (seal,) = ledger.path.glob(f"seals/*/{ledger.seal()[7:]}.cbor")
    ledger.claim("x", ledger.reduce("min", series))
    seal.rename("other-branch")
    (ledger.path / "root.json").write_bytes(pointer)
    with pytest.raises(VerificationError, match="missing"):
        ledger.close()
    Ledger("ledger").close()
    assert evidence.verify("ledger").ok
    Path("other-branch").rename(seal)
    assert reopened()["x"].value == 1
