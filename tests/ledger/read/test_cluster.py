"""A real Dask cluster of processes, on loopback."""

import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import evidence
from evidence import witness
from evidence.ledger.read import access, cores
from evidence.ledger.read.cluster import prover
from evidence_verify.format.store import Folder
from tests.conformance import STORED
from tests.conftest import codes
from tests.forger import Forger
from tests.ledger.read.serving import free_ports, zipped

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(cluster):
    cluster.wait_for_workers(2, timeout=60)
    cluster.run(lambda dask_worker: os.environ.update(WORKER=str(dask_worker.name)))
    return cluster.scheduler.address


@pytest.fixture
def folder():
    with evidence.Ledger("ledger") as ledger:
        first = ledger.observe("first", np.arange(5000.0), unit="s")
        for i in range(12):
            run = ledger.record(f"s{i}", np.arange(140_000.0 if i == 3 else 9) + i, unit="s")
            ledger.claim(f"pooled{i}", ledger.reduce("median", first, run.series))
            ledger.seal()
        ledger.discard(first, reason="hot")
    return ledger.path


def test_every_conformance_archive_gives_the_same_report(address):
    for folder in STORED:
        spread = evidence.verify(folder, scheduler=address)
        assert spread.to_json() == evidence.verify(folder).to_json(), folder.name


def test_a_planted_fault_and_what_crosses_seals(cli, address, folder):
    for where in (folder, zipped(folder)):
        spread = cli("verify", where, "--scheduler", address, "--json")
        assert spread == cli("verify", "--json") and spread.code == 0
    forger = Forger.load(folder)
    forger.find(name="s7/mean")["value"] += 1
    forger.find(name="pooled9")["samples"] += 1
    audit = evidence.verify(forger.write("forged"), scheduler=address)
    assert codes(audit) == ["claim-samples", "claim-value"]
    assert audit.findings == evidence.verify("forged").findings


def test_workers_send_back_a_small_part_of_what_they_read(address, folder):
    roots = list(Folder(folder).seals())
    with prover(address, folder) as prove:
        proofs = list(prove(roots))
    assert proofs == cores.prove_run(Folder(folder), roots, with_digest=False) and all(proofs)
    assert len(pickle.dumps(proofs)) < sum(f.stat().st_size for f in folder.glob("seals/*/*")) / 3


def test_an_audit_outlives_a_worker(cluster, address, folder):
    def arm(marker):
        from evidence.ledger.read import cores

        real = cores.prove_run

        def dying(*arguments, **options):
            cores.prove_run = real
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)

        cores.prove_run = dying

    cluster.run(arm, Path("killed").absolute(), workers=[min(cluster.nthreads())])
    assert evidence.verify(folder, scheduler=address).to_json() == evidence.verify().to_json()
    assert Path("killed").exists()


def soak(ledger, address, kernel):
    core = f"cpu:{min(os.sched_getaffinity(0))}"
    options = {"max_time": 0.2, "size": 16, "devices": [core], "kernel": kernel}
    return witness.soak(ledger, scheduler=address, **options), core


def test_a_soak_names_the_faulty_worker_under_one_root(ledger, address):
    def kernel(a, b):
        c = a @ b
        c[0, 0] += os.environ["WORKER"] == "1"
        return c

    found, core = soak(ledger, address, kernel)
    assert (found.faulty, found.lost, bool(found)) == ([f"1/{core}"], [], False)
    audit = evidence.verify(ledger.path)
    assert audit.root == ledger.root and not audit.findings
    assert [audit.claims[f"soak/{n}/{core}/errors"].standing for n in "01"] == ["open", "refused"]
    (stored,) = access.audited(ledger.path, cached=False).runs()
    assert (stored.name, stored.answer) == ("soak", found.answer)
    again, _ = soak(ledger, address, lambda a, b: a @ b)
    assert again.faulty == [f"1/{core}"] and "An earlier wrong result still stands" in str(again)
    (stored,) = access.audited(ledger.path, cached=False).runs()
    assert stored.answer == again.answer


def test_a_lost_worker_is_not_taken_for_a_sound_one(ledger, address):
    def kernel(a, b):
        if os.environ["WORKER"] == "0":
            os.kill(os.getpid(), signal.SIGKILL)
        return a @ b

    found, core = soak(ledger, address, kernel)
    assert (found.faulty, found.lost, list(found.devices)) == ([], ["0"], [f"1/{core}"])
    assert not found and evidence.verify(ledger).claims["soak/0/errors"].standing == "unmeasured"


def test_ctrl_c_stops_the_workers_and_keeps_what_they_saw(ledger, address, monkeypatch):
    from evidence.ledger.read import cluster

    def interrupt(*_):
        cluster.result = real
        raise KeyboardInterrupt

    path, real = ledger.path, cluster.result
    monkeypatch.setattr(cluster, "result", interrupt)
    with pytest.raises(KeyboardInterrupt):
        witness.soak(ledger, scheduler=address, max_time=3600, size=16)
    names = [name for name in evidence.verify(path).claims if name.endswith("/checks")]
    assert {name.split("/")[1] for name in names} == {"0", "1"}


def test_a_request_that_no_worker_can_meet(cli, address):
    ran = cli("witness", "soak", "--scheduler", address, "--dtype=fp4")
    assert ran.code == 2 and "on a worker" in ran.err and "fp4" in ran.err


def test_the_command_screens_every_core_of_every_worker(cli, address):
    ran = cli("witness", "soak", "--scheduler", address, "--max-time=0.2s", "--size=16", "--json")
    cores = len(os.sched_getaffinity(0))
    assert (ran.code, len(ran.json["devices"])) == (0, 2 * cores)


def test_a_scheduler_that_is_not_there(cli, folder, monkeypatch):
    monkeypatch.setattr("evidence.ledger.read.cluster._CONNECT_SECONDS", 0.2)
    ran = cli("verify", "--scheduler", f"tcp://127.0.0.1:{free_ports(1)[0]}")
    assert ran.code == 2 and "cannot reach the scheduler" in ran.err
