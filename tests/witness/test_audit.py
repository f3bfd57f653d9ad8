"""Cheats, and lies with every hash made right."""

import struct
import subprocess
import sys

import numpy as np
import pytest

import evidence
from evidence import witness
from evidence.witness.arrays import from_seed
from evidence.witness.calibration import product
from evidence.witness.stages import Subject
from evidence_verify.ops.witness import seeds
from evidence_verify.ops.witness.transcript import Commitment
from tests.conftest import REPOSITORY, codes
from tests.forger import Forger, constant
from tests.witness.products import gaussian, worst

RELEASED = {
    "attention": [498188.47002357047, 106402.92705674574],
    "scatter": [48692568.09483096, 70480202.43738699],
}


def test_the_example_of_known_cheats():
    done = subprocess.run(
        [sys.executable, REPOSITORY / "examples/cheats.py"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("  fooled: ") == 4 and evidence.verify().ok


def test_an_error_in_the_null_space_of_our_own_probes_changes_them():
    a, b, c = gaussian("fp64")
    honest = Commitment(product(a, b, c, False, None).acquired)
    weights = 1 / np.sqrt((abs(a) / abs(a).max(1, keepdims=True)).max(0) ** 2 @ b**2)
    x = weights[:, None] * seeds.probes(honest.challenge, c.shape[1])
    c[0] += np.linalg.svd(x)[0][:, -1]
    assert honest.ratios(honest.observe(product(a, b, c, False, None).tensors)).max() < 1
    assert worst(a, b, c) > 1e6


def test_varying_the_output_does_not_find_probes_that_miss():
    a, b, c = gaussian(shape=(2, 32, 16))
    for attempt in range(2000):
        wrong = c.copy()
        wrong[0, :2] += np.array([1, -1]) * (0.01 + attempt / 1e5)
        assert worst(a, b, wrong) > 1


def test_the_nonce_is_part_of_the_challenge(ledger):
    ratios = [
        witness.matmul(ledger, "x", *gaussian(), nonce=n).ratio for n in ("", "", b"\1", "two")
    ]
    assert ratios[0] == ratios[1] and len(set(ratios)) == 3


def recorded(ledger, *, wrong, keep, **options):
    a, b = witness.seeded("a", (8, 8)), witness.seeded("b", (8, 8))
    c = a.numpy() @ b.numpy() + wrong
    found = witness.matmul(ledger, "x", a, b, c, keep=keep, repair=False, **options)
    ledger.seal()
    return found, Forger.load(ledger.path)


def test_each_claim_says_which_audit_it_got(ledger):
    for keep, words in ((True, "replayed from its operands"), (False, "operands were not kept")):
        recorded(ledger, wrong=0, keep=keep)
        claims = evidence.verify(ledger).claims
        assert all(words in claims[f"x/{part}"].notes[0] for part in ("verdict", "ratio"))
    assert len(list(ledger.path.glob("blobs/*/*"))) == 1  # the seeds stand for a and b


def hide_the_error(forger):
    forger.find(name="x/residual")["samples"] = bytes(64)
    forger.find(op="witness")["value"] = True
    forger.find(op="witnessed", params={"part": "verdict"})["value"] = "consistent"
    forger.find(name="x/verdict")["value"] = "consistent"
    forger.find(op="witnessed", params={"part": "ratio"})["value"] = 0.0
    forger.find(name="x/ratio")["value"] = 0.0


def test_forged_residuals_are_caught_by_replay(ledger):
    _, forger = recorded(ledger, wrong=1, keep=True)
    hide_the_error(forger)
    audit = evidence.verify(forger.write("forged"))
    assert codes(audit) == ["witness-replay"] and "recorded as 0, and replayed" in str(audit)


def seed_of_a(forger):
    return forger.find(role="acquire")["facts"]["tensors"]["a"]["seed"]


@pytest.mark.parametrize(
    ("lie", "code"),
    [
        (lambda f: f.find(op="witness").update(value=True), "reduction-value"),
        (lambda f: f.find(op="challenge").update(value="blake3:" + "0" * 64), "reduction-value"),
        (lambda f: f.find(role="acquire")["facts"].update(accumulator=8), "reduction-value"),
        (
            lambda f: f.find(name="x/residual/slack").update(samples=struct.pack("<8d", *[9] * 8)),
            "witness-replay",
        ),
        (lambda f: f.find(name="x/residual/magnitude").update(samples=bytes(64)), "witness-replay"),
        (
            lambda f: f.find(role="acquire")["facts"]["tensors"]["output"].update(type="tf32"),
            "bad-inputs",
        ),
        (lambda f: seed_of_a(f).update(key="other"), "witness-replay"),
        (lambda f: f.find(name="x/residual").update(samples=bytes(8)), "bad-inputs"),
        (lambda f: f.find(role="policy")["facts"].update(checks=[]), "bad-inputs"),
        (lambda f: f.find(role="acquire")["blobs"].update(output=f.blob(bytes(256))), "bad-inputs"),
        (lambda f: f.find(role="acquire")["facts"].update(kernel="x-never"), "newer-format"),
        (lambda f: seed_of_a(f).update(distribution="x-never"), "newer-format"),
    ],
)
def test_a_lie_about_a_wrong_product(ledger, lie, code):
    _, forger = recorded(ledger, wrong=1, keep=True)
    lie(forger)
    audit = evidence.verify(forger.write("forged"))
    assert not audit.ok and code in codes(audit)


def test_leaving_the_decision_out_does_not_hide_it(ledger):
    _, forger = recorded(ledger, wrong=1, keep=True)
    hide_the_error(forger)
    (seal,) = forger.seals.values()
    seal["nodes"] = [n for n in seal["nodes"] if forger.nodes[n].get("op") != "witness"]
    assert evidence.verify(forger.write("forged")).claims["x/verdict"].standing == "refused"


def test_an_inflated_calibration(ledger):
    recorded(
        ledger, wrong=1, keep=False, calibration=witness.calibrate(ledger, "c", shape=(8, 8, 8))
    )
    forger = Forger.load(ledger.path)
    forger.find(op="calibration")["value"] = 1e9
    assert "reduction-value" in codes(evidence.verify(forger.write("recomputed")))

    forger = Forger.load(ledger.path)
    label = next(label for label, node in forger.nodes.items() if node.get("op") == "calibration")
    forger.nodes[label] = constant("c/factor", 1e9)
    assert not evidence.verify(forger.write("declared")).ok


@pytest.mark.parametrize("kernel", ["attention", "scatter"])
def test_kernels_that_are_no_longer_written_give_the_same_columns(kernel):
    q, k, v = (from_seed(label, (40, 4), "fp32", "normal") for label in "qkv")
    subject = Subject(
        "attention",
        {"q": q, "k": k, "v": v, "output": q},
        {"scale": 0.5, "causal": False, "intermediate": None, "rows": 4},
    )
    if kernel == "scatter":
        index = from_seed("i", (400,), "int64", "index", 40)
        values = from_seed("v", (400, 4), "fp32", "normal")
        tensors = {"index": index, "values": values, "output": q}
        subject = Subject("scatter", tensors, {"checksum": False})
    columns = Commitment(subject.acquired).observe(subject.tensors)
    assert [columns["residual"].sum(), columns["size"].sum()] == pytest.approx(RELEASED[kernel])
