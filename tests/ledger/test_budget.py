"""Ordinary ledgers stay auditable, and the writer says so before one would not."""

import numpy as np
import pytest

import evidence
from evidence.ledger.read import access
from tests.conftest import snapshot


def assert_auditable():
    assert evidence.verify().ok and evidence.verify(plain=True).ok


def test_a_nightly_geomean_of_the_last_week_pays_for_itself(monkeypatch):
    monkeypatch.setattr("evidence_verify.audit.effort.Effort.__init__.__defaults__", (1, 0))
    monkeypatch.setattr("evidence.ledger.write.budget._KEPT_BACK", 0)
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


def test_claims_on_what_was_discarded_at_length_draw_a_warning(
    ledger, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("EVIDENCE_EFFORT", "0.01")
    (tmp_path / "bench.py").write_text("pass\n")
    ledger.discard(code := ledger.attach("bench.py"), reason="x" * 100_000)
    for i in range(20):
        ledger.seal()
        assert_auditable()
        ledger.record(f"t{i}", [1, 2], unit="s", attachments=[code])
        if caplog.text:
            break
    assert "too costly" in caplog.text and i > 5


def test_reading_a_large_pool_again_is_counted(ledger, monkeypatch):
    monkeypatch.setenv("EVIDENCE_EFFORT", "0.01")
    monkeypatch.setattr("evidence_verify.format.limits.CACHED_SAMPLE_BYTES", 1 << 20)
    pool = [ledger.observe("s", np.arange(50_000.0), unit="s") for _ in range(8)]
    with pytest.raises(evidence.InputError, match="too costly"):
        for op in ("min", "max", "median", "count", "range"):
            ledger.claim(op, ledger.reduce(op, pool))
    ledger.seal()
    assert_auditable()


def test_the_cache_does_not_change_what_is_left(ledger):
    pool = [ledger.observe("s", np.arange(2000.0), unit="s") for _ in range(2)]
    ledger.claim("m", ledger.reduce("max", pool))
    for i in range(3):
        ledger.seal()
        ledger.claim(f"c{i}", ledger.reduce("max", ledger.lookup("m")))
    ledger.seal()
    assert len({access.sound("ledger", cached=c).effort_left(1) for c in (True, False)}) == 1
