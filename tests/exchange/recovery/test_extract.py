import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import evidence
from evidence import InputError, Ledger
from tests.conformance import STORED, expected
from tests.conftest import codes, snapshot
from tests.exchange.recovery.conftest import everything_in, flip, seal_of, sealed
from tests.forger import Forger
from tests.ledger.test_privacy import without_the_gate

TOKEN = "ghp_" + "MadeUp0" * 5
SOUND = [f for f in STORED if f.name.startswith(("merge-", "check-", "withdraw", "claim-rec"))]
SOUND += [f for f in STORED if "instrument-condemned" in expected(f)["findings"]][:2]


@pytest.mark.parametrize("folder", [f for f in SOUND if not expected(f)["exit"]], ids=str)
def test_every_name_keeps_its_claim_and_standing(folder):
    old = evidence.verify(folder)
    done = evidence.extract("new", reason="too large", last=1, ledger=folder)
    new = evidence.verify("new")
    assert codes(new) == sorted({*codes(old), "extract"}) and new.claims.keys() == old.claims.keys()
    for name, claim in old.claims.items():
        # This note is about another series, which an extract may leave out.
        notes = {"notes": claim.notes, "note_codes": claim.note_codes}
        assert replace(new.claims[name], **notes) == claim
        assert set(claim.note_codes) ^ set(new.claims[name].note_codes) <= {"copied-samples"}
    assert done.source == old.root and not evidence.verify("new", since=old.root).ok


def test_without_drops_all_that_rests_on_it_and_revives_nothing(monkeypatch):
    Path("run.sh").write_text(f"curl -H 'Authorization: Bearer {TOKEN}'")
    sealed("a", 1), sealed("b", 2)
    with without_the_gate(monkeypatch) as ledger:
        run = ledger.record("a", [3], unit="ms", attachments=[ledger.attach("run.sh")])
        ledger.claim("ratio", ledger.reduce("ratio", run.claims["min"], ledger.lookup("b/min")))
        ledger.record(f"curl {TOKEN}", [1], unit="s")
    assert len(evidence.extract("whole", reason="r").suspect) == 9  # and a run's 8 names
    before = snapshot("ledger")
    done = evidence.extract("new", reason=f"{TOKEN} leaked", without=["run.sh", f"curl {TOKEN}"])
    assert {name.split("/")[0] for name in evidence.verify("new").claims} == {"b"}
    assert done.left_out["a/min"] == 2 and "ratio" in done.absent and not done.suspect
    assert TOKEN.encode() not in everything_in("new") and snapshot("ledger") == before


def test_a_discard_cannot_be_dropped_without_its_subject():
    sealed("a"), sealed("b")
    with Ledger() as ledger:
        ledger.discard("a", reason="hot")
    forger = Forger.load(Path("ledger"))
    (discard,) = (label for label, node in forger.nodes.items() if node["kind"] == "discard")
    assert "a/min" in evidence.extract("new", reason="r", without=[discard[:12]]).absent


def test_last_counts_what_it_leaves_out_and_keeps_a_carried_figure():
    for value in range(1, 5):
        sealed("a", value)
    with Ledger() as ledger:
        ledger.claim("a/min", reason="busy")
    done = evidence.extract("new", reason="old", last=1)
    assert done.left_out["a/min"] == done.left_out["a/max"] == 3
    assert "leaves out 18 attempts (3 at 'a/mad'" in str(evidence.verify("new"))
    with Ledger("new") as ledger:
        assert [claim.value for claim in ledger.attempts("a/min")] == [4, None]
    # The first run's seal stays for the environment, which the last run shares.
    assert len(list(Path("new").glob("seals/*/*"))) == 4


@pytest.mark.parametrize("how", ["gone", "head gone", "root", "node"])
def test_it_takes_what_is_sound_around_a_lost_seal(how):
    sealed("old", 1), sealed("old", 2), sealed("hot"), sealed("mid", 1)
    with Ledger() as ledger:
        ledger.record("mid", [2], unit="ms")
        ledger.discard("hot", reason="hot")
    if how != "head gone":
        sealed("new")
    file = seal_of(ledger.root)
    file.unlink() if "gone" in how else flip(file, 30 if how == "root" else 400)
    done, audit = evidence.extract("new", reason="a bad disk"), evidence.verify("new")
    assert done.unread == (ledger.root,) and codes(audit) == ["extract", "extract-lossy"]
    assert audit.claims["old/min"].value == 2 and ("new/min" in audit.claims) == (
        how != "head gone"
    )
    # What can still be read in a damaged seal speaks against the older nodes.
    assert ("hot/min" in audit.claims) == ("mid/min" in audit.claims) == ("gone" in how)


def test_a_wrong_request_leaves_nothing():
    sealed("a")
    for new, options in [
        ("ledger", {}), ("ledger/in", {}), ("n", {"last": 0}), ("n", {"without": ["b"]}),
        ("n", {"without": [""]}), ("n", {"reason": " "}),
    ]:  # fmt: skip
        with pytest.raises(InputError):
            evidence.extract(new, **{"reason": "r"} | options)
    assert [path.name for path in Path().iterdir()] == ["ledger"]


def test_the_swap_needs_the_old_root_and_files_are_bound_again(cli, commit):
    Path("evidence.toml").write_text('configs = ["c.yaml"]\ndocs = ["d.md"]\n')
    Path("c.yaml").write_text("a_ms: 0\n")
    Path("d.md").write_text("<!-- evidence: a/min -->\n")
    sealed("a", 5)
    evidence.freeze("c.yaml", values={"a_ms": "a/min"}), evidence.render("d.md")
    commit()
    sealed("secret")  # never committed
    done = cli("extract", "new", "--reason", "r", "--without", "secret", "--json").json
    shutil.move("ledger", "old"), shutil.move("new", "ledger")
    assert cli("freeze", "c.yaml").code == cli("render").code == 0
    refused = cli("check", "--base", "HEAD")
    assert refused.code == 1 and f"--extracted-from {done['source']}" in refused.out
    assert cli("check", "--base", "HEAD", "--extracted-from", done["root"]).code == 1
    assert cli("check", "--base", "HEAD", "--extracted-from", done["source"]).code == 0


def test_an_extract_from_before_the_bases_discard_is_refused(cli, commit):
    commit("a")
    done = evidence.extract("new", reason="r")
    cli("discard", "a", "--reason", "hot")
    shutil.move("new", "../" + Path.cwd().name + "-new")
    commit()
    head = evidence.verify().root
    shutil.rmtree("ledger"), shutil.move(f"{Path.cwd()}-new", "ledger")
    for root in (done.source, head):
        assert cli("check", "--base", "HEAD", "--extracted-from", root).code == 1


def test_an_extract_is_never_joined_with_its_source(cli, git):
    git("init", "-q"), git("init", "-q", "--bare", "origin")
    sealed("a")
    shutil.copytree("ledger", "older")
    assert cli("push", "--remote", "./origin").code == 0
    sealed("b")
    evidence.extract("new", reason="r")
    before = snapshot("new"), snapshot("older")
    for command in (
        ["merge", "older", "--ledger", "new"],
        ["merge", "new", "--ledger", "older"],
        ["pull", "--remote", "./origin", "--ledger", "new"],
        ["push", "--remote", "./origin", "--ledger", "new"],
    ):
        ran = cli(*command)
        assert ran.code == 1 and "is an extract" in ran.err
    assert before == (snapshot("new"), snapshot("older"))
    sealed("c", folder="other")
    assert cli("merge", "other", "--ledger", "new").code == 0
