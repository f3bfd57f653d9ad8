import json
import shutil

import pytest

import evidence
from evidence import InputError, Ledger, VerificationError
from tests.conformance import FOLDER
from tests.forger import pack

VALID = [f.parent for f in FOLDER.glob("*/expected.json") if json.loads(f.read_text())["exit"] == 0]


@pytest.mark.parametrize("folder", sorted(VALID), ids=lambda folder: folder.name)
def test_a_lookup_says_what_the_audit_says(folder):
    claims = evidence.verify(folder).claims
    with Ledger(shutil.copytree(folder, "copy")) as ledger:
        assert {name: ledger.lookup(name) for name in claims} == claims


def test_sealed_and_pending_claims_are_both_found(ledger):
    assert ledger.lookup("x/min") is None
    ledger.record("x", [1], unit="s")
    ledger.seal()
    ledger.record("x", [2], unit="s")
    assert ledger.lookup("x/min").value == 2
    assert [claim.value for claim in ledger.attempts("x/min")] == [1, 2]
    ledger.discard(ledger.series("x")[0], reason="warm-up")
    assert [claim.standing for claim in ledger.attempts("x/min")] == ["withdrawn", "unchecked"]


def test_an_earlier_claim_is_an_input_and_takes_its_standing_along():
    with Ledger("ledger") as ledger:
        ledger.record("old", [4], unit="s")
    with Ledger("ledger") as ledger:
        new = ledger.record("new", [1000, 3000], unit="ms").claims["median"]
        speedup = ledger.claim("speedup", ledger.reduce("ratio", ledger.lookup("old/median"), new))
        assert (speedup.value, speedup.samples) == (2, 1)
        ledger.discard("old/median", reason="wrong build")
    claims = evidence.verify("ledger").claims
    assert (claims["speedup"].standing, claims["old/mean"].standing) == ("withdrawn", "unchecked")


@pytest.mark.parametrize("spoil", ["delete", "rewind"])
def test_a_lookup_depends_on_the_archive_alone(ledger, spoil):
    ledger.record("x", [1], unit="s")
    ledger.seal()
    pointer = (ledger.path / "root.json").read_bytes()
    ledger.discard("x", reason="noisy")
    ledger.seal()
    assert ledger.lookup("x/min").standing == "withdrawn"
    if spoil == "delete":
        shutil.rmtree(ledger.path / ".work")
    else:
        (ledger.path / "root.json").write_bytes(pointer)
    assert ledger.lookup("x/min").standing == ("unchecked" if spoil == "rewind" else "withdrawn")


def test_a_lookup_notices_a_change_since_the_last_one(ledger):
    ledger.record("x", [1.25], unit="s")
    ledger.seal()
    assert ledger.lookup("x/min").value == 1.25
    (seal,) = ledger.path.glob("seals/*/*")
    seal.write_bytes(seal.read_bytes().replace(pack(1.25), pack(1.5)))
    with pytest.raises(VerificationError, match="changed"):
        ledger.lookup("x/min")


def test_a_discard_by_text_must_be_unambiguous(ledger):
    series = ledger.observe("x", [1], unit="s")
    claim = ledger.claim("x", ledger.reduce("min", series))
    with pytest.raises(InputError, match=f"ambiguous.*{claim.id[:19]}.*{series.id[:19]}"):
        ledger.discard("x", reason="r")
    with pytest.raises(InputError, match="no claim, series or id"):
        ledger.discard("y", reason="r")
    assert ledger.discard(claim.id[7:19], reason="r") == claim.id
