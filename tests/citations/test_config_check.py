import json
from pathlib import Path

import pytest

import evidence
from tests.conftest import codes
from tests.forger import Forger, unmeasured

CONFIG, SIDECAR = Path("c.yaml"), Path("c.yaml.evidence.json")
COMMENT = "  # evidence: measured, 3 samples, in us, never checked, one of 2 attempts"


@pytest.fixture(autouse=True)
def _frozen(ledger):
    ledger.record("pose", [0.0001], unit="s")
    ledger.record("pose", [0.000122, 0.000123, 0.000125], unit="s")
    ledger.seal()
    CONFIG.write_text("port: 8080\npose:\n  p50_us: 0\n  n: 0\n  source: guess\n")
    claim = "pose/median"
    evidence.freeze(
        CONFIG,
        values={"pose.p50_us": claim},
        samples={"pose.n": claim},
        sources={"pose.source": claim},
    )


def audit():
    return evidence.verify(configs=[CONFIG])


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def test_unbound_numbers_are_listed():
    assert audit().ok
    assert [str(f) for f in audit().findings] == [
        "note [config-unbound] c.yaml:1: port = 8080: typed by hand, and so not checked"
    ]


def test_a_mismatch_names_everything():
    edit(CONFIG, "123", "124")
    assert (
        "c.yaml:3: pose.p50_us is 124, but the value of 'pose/median' recomputes to 123 us"
    ) in str(audit())


@pytest.mark.parametrize(
    ("file", "old", "new", "code", "exit"),
    [
        (CONFIG, "123", "123.0000000000000001", "config-mismatch", 1),
        (CONFIG, "123", "'123'", "config-mismatch", 1),
        (CONFIG, "123", "0123", "config-mismatch", 1),
        (CONFIG, "123", "123e0", "config-mismatch", 1),
        (CONFIG, "123", "", "config-mismatch", 1),
        (CONFIG, "n: 3", "n: 300", "config-mismatch", 1),
        (CONFIG, "source: measured", "source: imported", "config-mismatch", 1),
        (CONFIG, "  n: 3\n", "", "config-key", 1),
        (CONFIG, "  n: 3\n", "  n: 3\n  p50_us: 5\n", "config-ambiguous", 1),
        (CONFIG, "3 samples", "3000 samples", "config-comment", 1),
        (CONFIG, "8080", "8080  # evidence: measured, 3 samples", "config-comment", 1),
        (CONFIG, "root: blake3:", "root: blake3:0", "config-comment", 1),
        (CONFIG, "8080", "8080 #Evidence : measured (9 samples)", "config-comment", 1),
        (CONFIG, COMMENT, "", "config-comment", 0),
        (CONFIG, "port", "\tport", "bad-config", 2),
        (SIDECAR, '"unit": "us"', '"unit": "B"', "config-binding", 1),
        (SIDECAR, '"unit": "us"', '"unit": "us", "carried": true', "config-binding", 1),
        (SIDECAR, '"pose/median"', '"pose/max"', "config-binding", 1),
        (SIDECAR, '"format": 1', '"format": 2', "newer-format", 2),
        (SIDECAR, '"unit": "us"', '"unit": "us", "scale": 2', "newer-format", 2),
        (SIDECAR, '"format": 1', '"format": 1, "format": 1', "bad-sidecar", 2),
    ],
)
def test_an_edit(file, old, new, code, exit):
    edit(file, old, new)
    assert (audit().exit_code, codes(audit())) == (exit, [code])


def test_the_same_number_in_another_spelling_holds():
    edit(CONFIG, "123", "1.230e+2")
    SIDECAR.write_text("\ufeff" + json.dumps(json.loads(SIDECAR.read_text()), sort_keys=True))
    assert not codes(audit())


def test_nothing_bound_is_never_a_pass():
    SIDECAR.write_text(json.dumps(json.loads(SIDECAR.read_text()) | {"bindings": {}}))
    assert codes(audit()) == ["bad-sidecar"]
    SIDECAR.unlink()
    assert (audit().exit_code, codes(audit())) == (1, ["sidecar-missing"])
    CONFIG.unlink()
    assert audit().exit_code == 2


def test_a_luckier_earlier_attempt_cannot_be_cited(ledger):
    first, second = ledger.attempts("pose/median")
    edit(SIDECAR, second.id, first.id)
    edit(CONFIG, "123", "100")
    assert codes(audit()) == ["config-binding"]


def test_a_unit_against_the_name_is_pointed_out():
    edit(SIDECAR, '"us"', '"ms"')
    edit(CONFIG, "123", "0.123")
    assert codes(audit(), "error") == ["config-comment"]
    edit(CONFIG, "in us", "in ms")
    assert codes(audit()) == ["config-unit"]


def test_a_newer_claim_far_from_it_refutes_it(ledger):
    ledger.record("pose", [1], unit="s")
    ledger.seal()
    assert (audit().ok, codes(audit())) == (False, ["config-refuted"])


def test_pinning_hides_no_discard(ledger):
    ledger.discard("pose", reason="clock wandered")
    ledger.record("pose", [1], unit="s")
    ledger.seal()
    assert evidence.verify().ok
    assert (audit().exit_code, codes(audit())) == (1, ["config-standing"])
    assert "clock wandered" in str(audit())


def test_carried_must_stay_marked(ledger):
    ledger.claim("pose/median", reason="busy")
    ledger.seal()
    evidence.freeze(CONFIG)
    edit(CONFIG, "  # evidence: carried, 3 samples, in us, never checked, one of 3 attempts", "")
    assert codes(audit(), "error") == ["config-comment"]


def test_no_config_passes_on_an_archive_in_doubt(ledger):
    forger = Forger.load(ledger.path)
    forger.find(name="pose/max")["value"] = 1.0
    found = evidence.verify(forger.write("forged"), configs=[CONFIG])
    assert (found.exit_code, found.claims) == (1, {})
    assert "any config: mend the ledger first" in found.not_checked


def test_a_root_from_another_history_fails():
    with evidence.Ledger("other") as other:
        other.record("pose", [0.000122, 0.000123, 0.000125], unit="s")
    assert codes(evidence.verify("other", configs=[CONFIG])) == ["config-root"]


def test_a_conflict_at_the_head_fails(ledger):
    forger = Forger.load(ledger.path)
    (base,) = forger.seals
    for branch in ("left", "right"):
        forger.seal(branch, base, **{branch: unmeasured("pose/median", branch)})
    forger.seal("merge", "left", "right").write("merged")
    head = f"blake3:{forger.files[base].stem}"
    for file in (CONFIG, SIDECAR):
        edit(file, ledger.root, head)
    assert codes(evidence.verify("merged", configs=[CONFIG])) == ["config-standing"]
