"""What a call returns is what the ledger gives back."""

import numpy as np
import pytest

import evidence
from evidence import witness
from evidence.ledger.read import access
from evidence.ledger.write.batch import Batch
from evidence.witness import soaks
from tests.measurement.conftest import blind  # noqa: F401
from tests.witness.test_devices import CORES, _brief, faulty  # noqa: F401

pytestmark = pytest.mark.usefixtures("blind")
A = np.arange(16, dtype=np.float32).reshape(4, 4)
SOAK = {"max_time": 0.01, "size": 16, "devices": f"cpu:{CORES[0]}"}


def survey(ledger):
    return witness.survey(ledger, "x", dtypes=["fp32", "fp64"], sizes=16)


CALLS = {
    "right": (lambda ledger: witness.matmul(ledger, "x", A, A, A @ A), "passed"),
    "wrong": (lambda ledger: witness.matmul(ledger, "x", A, A, A @ A + 1), "failed"),
    "calibration": (lambda ledger: witness.calibrate(ledger, "x", shape=(8, 8, 8)), "passed"),
    "repeat": (lambda ledger: witness.repeat(ledger, "x", lambda: A), "passed"),
    "not finite": (lambda ledger: witness.repeat(ledger, "x", lambda: A * np.nan), "failed"),
    "survey": (survey, "passed"),
    "soak": (lambda ledger: witness.soak(ledger, "x", **SOAK), "passed"),
    "bad soak": (lambda ledger: witness.soak(ledger, "x", kernel=np.add, **SOAK), "failed"),
}


def stored(ledger):
    ledger.seal()
    return access.audited(ledger.path, cached=False).runs()


@pytest.mark.parametrize("is_recorded", [True, False], ids=["recorded", "inferred"])
@pytest.mark.parametrize("case", CALLS)
def test_a_result_reads_back_as_one_run(ledger, monkeypatch, case, is_recorded):
    call, outcome = CALLS[case]
    if not is_recorded:
        monkeypatch.setattr(Batch, "run", lambda self, record: self.records.append(record))
    found = call(ledger)
    (run,) = stored(ledger)
    assert isinstance(found, type(run)) and bool(found) == (outcome == "passed")
    assert (run.name, run.outcome, run.answer) == ("x", outcome, found.answer)
    assert run.all_claims().keys() == evidence.verify(ledger).claims.keys()
    assert found.to_json()["exit_code"] == {"passed": 0, "failed": 3}[outcome]


def test_a_survey_with_two_wrong_kernels_is_one_failure(ledger, cli, faulty):  # noqa: F811
    faulty(0)
    found = survey(ledger)
    (run,) = stored(ledger)
    assert run.wrong == found.wrong == ["matmul/fp32/16", "matmul/fp64/16"]
    assert found.answer in cli("show", "x", "--ledger", ledger.path).out


def test_an_interrupted_soak_is_undecided(ledger, monkeypatch):
    monkeypatch.setattr(soaks._Soaker, "_check", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        witness.soak(ledger, **SOAK)
    assert [(run.name, run.outcome) for run in stored(ledger)] == [("soak", "undecided")]


def test_a_name_that_would_replace_another_runs_claim_is_refused_before_the_work(ledger):
    witness.matmul(ledger, "x/sum", A, A, A @ A)
    with pytest.raises(evidence.InputError, match="x/sum/verdict"):
        survey(ledger)
    assert [run.name for run in stored(ledger)] == ["x/sum"]
