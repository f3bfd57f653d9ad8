"""Ordinary ledgers stay auditable, and the writer says so before one would not."""

import numpy as np
import pytest

import evidence
from tests.conftest import snapshot


def assert_auditable():
    assert evidence.verify().ok and evidence.verify(plain=True).ok


def test_a_nightly_geomean_of_the_last_week_pays_for_itself(monkeypatch):
    monkeypatch.setattr("evidence_verify.audit.effort.Effort.__init__.__defaults__", (1, 0))
    monkeypatch.setattr("evidence.ledger.budget._KEPT_BACK", 0)
    for night in range(12):
        with evidence.Ledger() as ledger:
            ledger.observe("lat", np.random.default_rng(night).lognormal(size=6000), unit="ms")
            ledger.claim("lat/week", ledger.reduce("geomean", ledger.series("lat")[-7:]))
    assert_auditable()


def test_each_of_1600_shares_of_a_total():
    with evidence.Ledger() as ledger:
        times = [ledger.reduce("max", ledger.observe("t", [i], unit="s")) for i in range(1, 1601)]
        total = ledger.reduce("sum", times)
        for i, one in enumerate(times):
            ledger.claim(f"share/{i}", ledger.reduce("ratio", one, total))
    assert_auditable()


def test_a_long_reason_is_taken_and_a_vast_one_refused(ledger, tmp_path):
    (tmp_path / "bench.py").write_text("pass\n")
    code = ledger.attach("bench.py")
    for i in range(200):
        ledger.record(f"t{i}", [1, 2, 3], unit="ms", attachments=[code])
    with pytest.raises(evidence.InputError, match=r"nothing was written.*shorter reason"):
        ledger.discard(code, reason="line of log\n" * 100_000)
    ledger.discard("t0", reason="line of log\n" * 100_000)  # which withdraws only six claims
    ledger.discard(code, reason="line of log\n" * 5000)
    ledger.seal()
    assert_auditable()


@pytest.mark.parametrize("sealing", [True, False])
def test_pooling_without_end_is_refused_while_the_archive_can_be_audited(monkeypatch, sealing):
    monkeypatch.setenv("EVIDENCE_EFFORT", "0.01")
    with evidence.Ledger() as ledger:
        large = ledger.observe("large", np.arange(100_000.0), unit="s")
        with pytest.raises(evidence.InputError, match=r"EVIDENCE_EFFORT above 0\.01"):
            for i in range(100):
                small = ledger.observe("small", [i], unit="s")
                before = sealing and ledger.seal() and snapshot("ledger")
                ledger.claim("top", ledger.reduce("max", large, small))
    assert i > 40 and (not sealing or snapshot("ledger") == before)
    assert_auditable()
