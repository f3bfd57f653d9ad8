import itertools
import os
import sys
import threading

import numpy as np
import pytest

import evidence
from evidence import witness
from evidence.system import sensors
from evidence.witness import devices, soaks, surveys
from tests.measurement.conftest import blind, sysfs  # noqa: F401

pytestmark = pytest.mark.usefixtures("blind")
CORES = sensors.usable_cores()
SMALL = ("--size", 32, "--dtype", "fp32")


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    monkeypatch.setattr(surveys, "SECONDS", 0.005)
    monkeypatch.setattr(soaks, "BURST_SECONDS", 0.001)
    monkeypatch.setattr(soaks, "PERIOD_SECONDS", 0.002)


@pytest.fixture
def faulty(monkeypatch):
    """Makes numpy's products wrong in one entry, after this many right ones on any operands."""

    def after(calls):
        real = devices.Numpy.product

        def product(self, a, b):
            call, count = real(self, a, b), itertools.count()

            def spoilt():
                c = call()
                c[1, 2] += next(count) >= calls
                return c

            return spoilt

        monkeypatch.setattr(devices.Numpy, "product", product)

    return after


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_a_survey_times_and_witnesses_every_kernel(ledger, library):
    types = [*surveys.TYPES, "fp8e5m2"]
    found = witness.survey(ledger, sizes=[32], dtypes=types, library=library, keep=True)
    audit = evidence.verify(ledger)
    assert audit.ok and not found.wrong
    assert list(found.cases)[-5:] == ["matmul/fp8e5m2/32", "triad", "attention", "sum", "scatter"]
    for claims in found.cases.values():
        assert claims["verdict"].value == "consistent"
        assert all(audit.claims[claim.name] == claim for claim in claims.values())
        assert "transferable" in claims["floor"].notes[-1]
        assert any(note.startswith("local") for note in claims["throughput"].notes)
    fp64, fp32, fp16, bf16 = (
        found.cases[f"matmul/{t}/32"] for t in ("fp64", "fp32", "fp16", "bf16")
    )
    assert (
        fp64["floor"].value
        < 1e-14
        < fp32["floor"].value
        < 1e-5
        < fp16["floor"].value
        < bf16["floor"].value
    )
    seconds = audit.claims["survey/matmul/fp32/32/time/median"].value
    assert (fp32["throughput"].value, fp32["throughput"].unit) == (2 * 32**3 / seconds, "FLOP/s")
    assert "emulated in fp32" in found.cases["matmul/fp8e4m3/32"]["throughput"].notes


@pytest.mark.parametrize("calls", [0, 10], ids=["always", "only once it is timed"])
def test_a_throughput_is_refused_with_its_witness(cli, faulty, calls):
    faulty(calls)
    ran = cli("witness", "survey", *SMALL)
    assert ran.code == 3 and ran.out.splitlines()[0].endswith("wrong results: matmul/fp32/32.")
    assert evidence.verify().claims["survey/matmul/fp32/32/throughput"].standing == "refused"


def test_a_replay_recovers_what_is_transferable(cli):
    assert cli("witness", "survey", *SMALL, "--device", f"cpu:{CORES[0]}").code == 0
    same = cli("witness", "replay", "--device", f"cpu:{CORES[-1]}", "--json").json
    assert (same["share"], same["missed"]) == (1, [])
    for claims in same["cases"].values():
        assert (claims["bits"]["value"], claims["floor/differential"]["value"]) == ("identical", 0)
        assert claims["throughput/differential"]["value"] != 0
    other = cli("witness", "replay", "--library", "torch", "--name", "t")
    assert other.code == 0 and "different" in other.out and "Recovered" in other.out
    assert evidence.verify().ok and set(os.sched_getaffinity(0)) == set(CORES)


def test_a_faulty_device_does_not_recover_the_floor(cli, faulty):
    cli("witness", "survey", *SMALL)
    faulty(0)
    ran = cli("witness", "replay", "--json")
    assert (ran.code, ran.json["share"], ran.json["missed"]) == (3, 0.9, ["matmul/fp32/32/floor"])
    assert evidence.verify().claims["survey/on/cpu/recovered"].standing == "refused"


def test_a_clean_soak_bounds_the_error_rate(ledger, sysfs):  # noqa: F811
    found = witness.soak(
        ledger, max_time=0.3, size=16, devices=[f"cpu:{CORES[0]}"], library="torch"
    )
    (claims,) = found.devices.values()
    assert (found.faulty, claims["errors"].value, claims["errors"].standing) == ([], 0, "open")
    assert claims["bound"].value == min(1, 3 / claims["checks"].value)
    assert claims["temperature"].value == 60 and evidence.verify(ledger).ok
    assert all(ledger.series(f"soak/cpu:{CORES[0]}/{load}/ratios") for load in ("steady", "bursty"))


def test_a_soak_names_the_core_with_a_rare_fault(ledger, monkeypatch):
    monkeypatch.setattr(sensors, "usable_cores", lambda: sorted(os.sched_getaffinity(0))[:2])
    own = threading.local()

    def kernel(a, b):
        c, own.calls = a @ b, getattr(own, "calls", 0) + 1
        c[0, 0] += os.sched_getaffinity(0) == {CORES[0]} and own.calls == 9
        return c

    found = witness.soak(ledger, max_time=0.2, size=16, kernel=kernel)
    name = f"cpu:{CORES[0]}"
    assert found.faulty == [name] and len(found.devices) == len(CORES[:2])
    assert (found.devices[name]["errors"].value, found.devices[name]["bound"].value) == (1, None)
    claims = evidence.verify(ledger).claims
    assert claims[f"soak/{name}/failure/1/verdict"].standing == "refused"
    assert claims[f"soak/{name}/temperature"].reason == "not observable"


@pytest.mark.parametrize(("later", "said"), [(1.1, "held"), (1.5, "moved"), (0.5, "moved")])
def test_whether_the_floor_moved(ledger, later, said):
    floors = [ledger.observe("f", [level] * 30, unit="") for level in (1, later)]
    assert ledger.reduce("moved", floors, by=[1, 4]).value == said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["survey", "--device", "gpu"], "write cpu, cpu:N"),
        (["survey", "--device", "cpu:9999"], "usable cores"),
        (["survey", "--dtype", "fp4"], "no type 'fp4'"),
        (["survey", "--size", "99999"], "16384"),
        (["replay"], "no survey"),
        (["soak", "--max-time", "0"], "above zero"),
        (["soak", "--device", "cuda:0"], "torch extra"),
    ],
)
def test_a_wrong_request_is_one_line(cli, ledger, monkeypatch, arguments, message):
    ledger.seal()
    monkeypatch.setitem(sys.modules, "torch", None)
    ran = cli("witness", *arguments)
    assert (ran.code, len(ran.err.splitlines())) == (2, 1) and message in ran.err


def test_one_type_or_device_needs_no_list(ledger):
    found = witness.survey(ledger, dtypes=np.float32, sizes=16)
    assert [label for label in found.cases if label.startswith("matmul")] == ["matmul/fp32/16"]
    with pytest.raises(evidence.InputError, match="there is no device '0'"):
        witness.soak(ledger, devices=0)
