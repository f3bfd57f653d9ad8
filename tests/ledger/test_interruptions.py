"""Ctrl-C, `git clean`, workers that outlive the ledger, and volumes that cannot sync."""

import errno
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import evidence
from evidence.system import durable
from evidence_verify.format.encoding import decode, encode
from tests.conftest import python
from tests.ledger.killing import in_child

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_cbor2_runs_no_python_code_in_which_it_could_drop_ctrl_c():
    called = set()
    sys.setprofile(lambda frame, event, _: event == "call" and called.add(frame.f_code.co_name))
    try:
        decode(encode({"a": [1, [2.5, {"b": []}]]}))
    finally:
        sys.setprofile(None)
    assert called == {"decode", "encode", "dumps", "_check"}


def test_a_journal_is_sealed_without_what_needs_a_lost_blob(caplog):
    def work():
        Path("code").write_text("pass")
        ledger = evidence.Ledger()
        ledger.record("lost", [1], unit="s", attachments=[ledger.attach("code")])
        ledger.record("kept", [2], unit="s")

    in_child(work)
    shutil.rmtree("ledger/blobs")
    evidence.Ledger().close()
    assert {name[:4] for name in evidence.verify().claims} == {"kept"}
    assert "'code', 'lost' cannot be sealed" in caplog.text
    assert len(list(Path("ledger/.work/journals").glob("*.damaged"))) == 1


def test_a_live_writer_waits_for_its_blob(ledger):
    Path("code").write_text("pass")
    ledger.attach("code")
    shutil.move("ledger/blobs", "away")
    with pytest.raises(evidence.VerificationError, match="put it back"):
        ledger.seal()
    shutil.move("away", "ledger/blobs")
    assert evidence.verify(ledger).ok


def test_workers_that_outlive_the_block_are_sealed_at_exit():
    done = python(
        "import evidence, multiprocessing\n"
        "def job(i): ledger.record(str(i), [1], unit='s')\n"
        "with evidence.Ledger() as ledger:\n"
        "    pool = multiprocessing.get_context('fork').Pool(2)\n"
        "    pool.map(job, range(3))\n"
        "pool.close(); pool.join()\n"
    )
    assert len(evidence.verify().claims) == 18, done.stderr


def test_a_volume_without_full_sync_gets_fsync(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "not supported")

    synced = []
    monkeypatch.setattr(durable, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=unsupported, F_FULLFSYNC=51))
    monkeypatch.setattr(os, "fsync", synced.append)
    durable.sync(7)
    assert synced == [7]
