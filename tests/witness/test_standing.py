"""What a wrong or an uninformative result does to later ones, and to figures that rest on it."""

import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence import witness
from evidence.witness import devices
from tests.measurement.conftest import blind  # noqa: F401
from tests.witness.test_devices import _brief, faulty  # noqa: F401
from tests.witness.test_runs import SOAK, A

pytestmark = pytest.mark.usefixtures("blind")


def check(ledger, error=0, **options):
    return witness.matmul(ledger, "x", A, A, A @ A + error, repair=False, **options)


def test_a_wrong_result_stands_until_it_is_discarded(ledger, cli):
    for error in (1, 0, 1, *[0] * 20):
        found = check(ledger, error)
    assert (found.verdict, found.standing, found.exit_code) == ("consistent", "refused", 3)
    assert "earlier check" in found.answer and "evidence discard x/verdict" in str(found)
    assert ledger.record("t", [1.0], unit="s", attachments=[found]).standing == "refused"
    ledger.close()
    assert "wrong result" in cli("show", "--ledger", ledger.path).out
    with evidence.Ledger(ledger.path) as again:
        assert not check(again)
        again.discard("x/verdict", reason="a loose cable")
        assert check(again) and check(again)
    assert evidence.verify(ledger.path).claims["x/verdict"].standing == "open"


@pytest.mark.parametrize("file", ["kernel.py", "kernel.cu", "attached.txt", "README.md"])
def test_it_stands_until_the_code_changes(ledger, monkeypatch, file):
    subprocess.run(["git", "init", "-q"], check=True)
    for name in ("kernel.py", "kernel.cu", "attached.txt", "README.md"):
        Path(name).write_text("racy")
    monkeypatch.setitem(sys.modules, "kernel", types.SimpleNamespace(__file__="kernel.py"))
    check(ledger, 1, attachments=[ledger.attach("attached.txt")])
    Path(file).write_text("mended")
    assert bool(check(ledger, attachments=[ledger.attach("attached.txt")])) == (file != "README.md")


def test_a_clean_soak_does_not_clear_a_faulty_one(ledger):
    witness.soak(ledger, kernel=np.add, **SOAK)
    found = witness.soak(ledger, **SOAK)
    assert found.exit_code == 3 and "An earlier wrong result still stands" in str(found)
    for name in next(iter(found.members.values())).held_names:
        assert name in str(found)
        ledger.discard(name, reason="the wrong kernel")
    assert witness.soak(ledger, **SOAK).exit_code == 0


def test_a_clean_survey_does_not_clear_a_faulty_one(ledger, faulty, monkeypatch):  # noqa: F811
    right = devices.Numpy.product
    faulty(10)
    witness.survey(ledger, dtypes="fp32", sizes=16)
    monkeypatch.setattr(devices.Numpy, "product", right)
    found = witness.survey(ledger, dtypes="fp32", sizes=16)
    assert (found.exit_code, found.wrong) == (3, ["matmul/fp32/16"])
    assert found.cases["matmul/fp32/16"]["throughput"].standing == "refused"
    ledger.discard("survey/matmul/fp32/16/timed/verdict", reason="the core was replaced")
    assert witness.survey(ledger, dtypes="fp32", sizes=16).exit_code == 0


def freeze(ledger, cli):
    ledger.seal()
    Path("c.json").write_text('{"t_s": 0}')
    return cli("freeze", "c.json", "--set", "t_s=t/median", "--ledger", ledger.path)


def test_what_proves_nothing_supports_nothing(ledger, cli):
    found = witness.matmul(ledger, "x", 0 * A, A, 0 * A)
    assert (found.verdict, found.outcome, found.exit_code) == ("uninformative", "undecided", 4)
    assert ledger.record("t", [1.0], unit="s", attachments=[found]).standing == "refused"
    ran = freeze(ledger, cli)
    assert ran.code == 1 and "uninformative" in ran.err
    assert check(ledger)


def test_a_later_wrong_result_refutes_a_figure_that_rests_on_the_witness(ledger, cli):
    ledger.record("t", [1.0], unit="s", attachments=[check(ledger)])
    assert freeze(ledger, cli).code == 0
    check(ledger, 1)
    ledger.seal()
    ran = cli("check", "--ledger", ledger.path)
    assert ran.code == 1 and "gave a wrong result" in ran.out + ran.err


def test_a_soak_whose_checks_show_nothing_is_undecided(ledger, monkeypatch):
    monkeypatch.setattr(devices.Numpy, "accumulator", lambda *_: 3)
    monkeypatch.setattr(witness.Calibration, "factor", None)
    found = witness.soak(ledger, **SOAK)
    assert (found.exit_code, found.faulty) == (4, []) and "could not have shown" in found.answer
