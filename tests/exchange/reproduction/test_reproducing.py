import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import evidence
from evidence import witness
from tests.conftest import snapshot
from tests.measurement.conftest import Rig

TIGHT = [1 + i / 1000 for i in range(-5, 6)]
WIDE = [1 + i / 10 for i in range(-5, 6)]


def measure(folder, speedup, *, machine=1, noise=TIGHT):
    machine *= 1 if folder == "theirs" else 5
    with evidence.Ledger(folder) as ledger:
        how = {"unit": "ms", "by_process": [1] * len(noise)}
        old = ledger.record("old", [machine * speedup * x for x in noise], **how)
        new = ledger.record("new", [machine * x for x in noise], **how)
        ledger.claim("speedup", ledger.reduce("ratio", old.claims["median"], new.claims["median"]))
        ledger.claim("runs", ledger.reduce("count", old.series))
        ledger.claim("goal", ledger.declare("goal", 2))


@pytest.mark.parametrize(
    ("ours", "flags", "outcome", "code"),
    [
        ({"speedup": 2.01, "machine": 7}, [], "reproduced", 0),
        ({"speedup": 1.8}, [], "differs", 3),
        ({"speedup": 2.2}, [], "differs", 3),
        ({"speedup": 1.8, "machine": 3}, ["--tolerance", "10%"], "reproduced", 0),
        ({"speedup": 1.5}, ["--tolerance", "10%"], "differs", 3),
        ({"speedup": 2, "noise": WIDE}, [], "not comparable", 4),
        ({"speedup": 2.1, "noise": [1]}, [], "not comparable", 4),
        ({"speedup": 2}, ["--name", "old"], "not comparable", 4),
    ],
)
def test_a_ratio_is_judged_by_its_intervals(cli, ours, flags, outcome, code):
    measure("theirs", 2), measure("ledger", **ours)
    before = snapshot("theirs")
    ran = cli("reproduce", "theirs", *flags, "--json")
    assert (ran.json["outcome"], ran.code) == (outcome, code)
    assert ran.json["claims"]["old/median"]["reason"] == "it belongs to the machine"
    assert {n for n, one in ran.json["claims"].items() if one["carries_over"]} <= {"speedup"}
    assert ran.json["root"] == evidence.verify().root and snapshot("theirs") == before
    evidence.report("r.md")
    assert "**Reproduction**" in Path("r.md").read_text()
    assert cli("reproduce", "theirs", *flags).out.startswith(ran.json["answer"])


def test_the_table_leaves_out_spreads_and_counts():
    measure("theirs", 2), measure("ledger", 2)
    found = evidence.reproduce("theirs")
    rows = {line.split()[0] for line in found.details()}
    assert rows & found.claims.keys() == {"speedup", "goal", "old/median", "new/median"}


@pytest.mark.parametrize(("ratio", "outcome"), [(1.25, "not comparable"), (1.375, "differs")])
def test_two_gates_differ_only_if_their_ratios_do(ratio, outcome):
    for folder, slower, limit, seconds in (("theirs", 1.25, 0.05, 1), ("ledger", ratio, 0.5, 4)):
        rig = Rig()
        options = {"runs": 40, "fail_if_slower": limit, "max_load": 1, "max_drift": 1}
        with evidence.Ledger(folder) as ledger:
            work = rig.work(seconds), rig.work(seconds * slower)
            ledger.compare("x", *work, timer=rig.timer, **options)
    gate = evidence.reproduce("theirs").claims["x/gate"]
    assert (gate.theirs.value, gate.ours.value, gate.outcome) == ("failed", "passed", outcome)


def test_the_authors_own_samples_reproduce_nothing():
    measure("theirs", 2)
    evidence.Ledger("ledger").close()
    evidence.merge("theirs", ledger="ledger")
    with evidence.Ledger() as ledger:
        ledger.claim("speedup", ledger.lookup("speedup"))
    found = evidence.reproduce("theirs")
    assert not found and (found.exit_code, found.root) == (4, None)
    with pytest.raises(evidence.InputError, match="your own ledger"):
        evidence.reproduce("ledger/root.json")


def test_a_copy_of_the_authors_times_reproduces_nothing():
    measure("theirs", 2), measure("ledger", 2, machine=0.2, noise=TIGHT[::-1])
    found = evidence.reproduce("theirs")
    assert found.exit_code == 4 and "not measured anew" in found.claims["speedup"].reason


def test_a_withdrawn_result_of_ours_decides_nothing():
    measure("theirs", 2), measure("ledger", 9)
    with evidence.Ledger() as ledger:
        ledger.discard("old", reason="hot")
    assert evidence.reproduce("theirs").claims["speedup"].reason.startswith("yours is withdrawn")


@pytest.mark.parametrize(("spoilt", "outcome"), [(0, "reproduced"), (100, "differs")])
def test_a_witness_carries_over(spoilt, outcome):
    for seed, folder in enumerate(("theirs", "ledger")):
        a, b = np.random.default_rng(seed).normal(size=(2, 64, 64)).astype(np.float32)
        product = a @ b
        product[0, 0] += spoilt * seed
        with evidence.Ledger(folder) as ledger:
            witness.matmul(ledger, "w", a, b, product)
    found = evidence.reproduce("theirs")
    assert found.claims["w/verdict"].outcome == found.outcome == outcome


def test_a_damaged_archive_is_not_judged():
    measure("theirs", 2), measure("ledger", 2)
    (seal,) = Path("theirs").glob("seals/*/*")
    seal.write_bytes(seal.read_bytes().replace(b"speedup", b"speedon"))
    with pytest.raises(evidence.VerificationError):
        evidence.reproduce("theirs")


SCRIPT = """import evidence
with evidence.Ledger("theirs") as ledger:
    names = ("bench.py", "../../.git/hooks/x", "/etc/y")
    ledger.record("t", [1], unit="s", attachments=[ledger.attach(__file__, name=n) for n in names])
open("ran", "w").close()
"""


def test_with_nothing_measured_it_says_what_the_author_ran(cli, tmp_path):
    Path("bench.py").write_text(SCRIPT)
    arguments = [tmp_path / "bench.py", "--data=/srv/private/set.bin", "--token", "s3cr3t-value"]
    subprocess.run([sys.executable, *arguments], check=True)
    Path("ran").unlink()
    evidence.bundle("b.zip", ledger="theirs")
    ran = cli("reproduce", "b.zip")
    assert ran.code == 4 and "python bench.py '--data=…/set.bin' --token " in ran.out
    assert not any(
        x in Path("b.zip").read_bytes() for x in (b"s3cr3t", b"private", bytes(tmp_path))
    )
    files = cli("export", "code", "--ledger", "b.zip", "-o", "code", "--json").json["files"]
    assert files == ["code/_./_./_git/hooks/x", "code/bench.py", "code/etc/y"]
    assert Path("code/bench.py").read_text() == SCRIPT
    assert not Path("ran").exists() and not Path("ledger").exists()
    Path("code/bench.py").write_text("mine")
    assert "exists already" in cli("export", "code", "--ledger", "b.zip", "-o", "code").err
    assert Path("code/bench.py").read_text() == "mine"


@pytest.mark.parametrize(("speedup", "outcome"), [(0.5, "differs"), (8, "not comparable")])
def test_a_side_claim_that_agrees_does_not_reproduce_the_headline(speedup, outcome):
    for folder, gain in (("theirs", 9.8), ("ledger", speedup)):
        measure(folder, gain, noise=[1])
        with evidence.Ledger(folder) as ledger:
            witness.repeat(ledger, "same", lambda: np.ones(4, "f4"))
    found = evidence.reproduce("theirs")
    assert (found.claims["same/class"].outcome, found.outcome) == ("reproduced", outcome)


def test_a_comparison_that_comes_out_the_same_is_reproduced():
    for folder, seconds in (("theirs", 1), ("ledger", 4)):
        rig = Rig()
        with evidence.Ledger(folder) as ledger:
            work = rig.work(seconds), rig.work(seconds / 2)
            ledger.compare("x", *work, timer=rig.timer, runs=20, max_load=1, max_drift=1)
    assert evidence.reproduce("theirs").outcome == "reproduced"
