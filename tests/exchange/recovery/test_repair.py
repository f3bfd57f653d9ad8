import shutil
from pathlib import Path

import pytest

import evidence
from tests.conftest import codes, snapshot
from tests.exchange.recovery.conftest import flip, sealed


@pytest.fixture
def seals():
    Path("code.py").write_text("pass\n")
    with evidence.Ledger() as ledger:
        ledger.attach("code.py")
    made = [sealed("a"), sealed("b")]
    shutil.copytree("ledger", "copy")
    return made


@pytest.mark.parametrize("position", [0, 1, 30, -1])
def test_a_flipped_bit_names_the_remedy_and_is_mended(seals, cli, position):
    flip(seals[0], position, 6)
    damaged = seals[0].read_bytes()
    assert "evidence repair" in cli("show").err and "evidence repair" in cli("verify").out
    done = evidence.repair("copy")
    assert done and snapshot("ledger") == snapshot("copy")
    assert [Path(file).read_bytes() for file in done.kept] == [damaged]


@pytest.mark.parametrize("position, bit", [(0, 0), (3, 0), (11, 1), (11, 0), (40, 0), (40, 7)])
def test_a_flipped_bit_in_the_pointer_needs_no_copy(seals, position, bit):
    flip(Path("ledger/root.json"), position, bit)
    assert evidence.repair().restored == ("root.json",)
    assert snapshot("ledger") == snapshot("copy")


def test_the_copy_neither_rewinds_nor_advances_the_head(seals):
    own = sealed("mine")
    sealed("theirs", folder="copy")
    for file in (seals[0], Path("ledger/root.json"), *Path("ledger").glob("blobs/*/*")):
        file.unlink()
    done = evidence.repair(shutil.make_archive("copy", "zip", "copy"))
    assert done and done.root[7:] == own.stem and len(done.restored) == 3
    assert "theirs/min" not in done.audit.claims


def test_a_lost_head_or_a_wrong_copy_changes_nothing(seals, cli):
    seals[1].unlink()
    flip(Path("copy", seals[1].relative_to("ledger")))
    before, ran = snapshot("ledger"), cli("repair", "--from", "copy")
    assert ran.code == 1 and seals[1].name in ran.out and "evidence extract" in ran.out
    assert snapshot("ledger") == before


def test_a_newer_format_is_no_damage(seals):
    pointer = Path("ledger/root.json")
    pointer.write_text(text := pointer.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(evidence.UnreadableError, match="upgrade"):
        evidence.repair("copy")
    assert pointer.read_text() == text


def test_git_has_the_file_from_before_the_damage_was_committed(seals, commit, cli, keygen):
    shutil.rmtree("copy")
    keygen("key")
    cli("sign", "--key", "key")
    commit()
    before = snapshot("ledger")
    flip(seals[0])
    flip(next(Path("ledger").glob("signatures/*/*")), 80)  # within the public key
    commit()
    assert len(cli("repair", "--json").json["restored"]) == 2 and snapshot("ledger") == before


@pytest.mark.parametrize("position", [30, -1])
def test_a_writer_goes_on_with_one_warning(seals, caplog, position):
    flip(seals[0], position)
    with evidence.Ledger() as ledger:
        for _ in range(2):
            ledger.measure("a", lambda: None, runs=2, max_load=1)
            ledger.seal()
        with pytest.raises(evidence.VerificationError, match="evidence repair"):
            ledger.lookup("a/min")
        assert caplog.text.count("does not pass its audit") == 1
        assert evidence.repair("copy") and len(ledger.attempts("a/min")) == 3
    assert codes(evidence.verify()) == []
