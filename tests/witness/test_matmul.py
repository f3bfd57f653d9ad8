import itertools

import numpy as np
import pytest
import torch

import evidence
from evidence import InputError, VerificationError, witness
from evidence_verify.ops.witness.tensors import nearest
from tests.conftest import codes, snapshot
from tests.witness import products
from tests.witness.products import flipped, gaussian, worst


@pytest.mark.parametrize("distribution", products.DISTRIBUTIONS)
@pytest.mark.parametrize("of_type", products.TYPES)
def test_no_false_alarm(distribution, of_type):
    for seed, (shape, kernel) in enumerate(itertools.product(products.SHAPES, products.KERNELS)):
        assert worst(*products.correct(seed, distribution, shape, of_type, kernel)) <= 1


@pytest.mark.parametrize(("of_type", "bit"), [("fp64", 30), ("fp32", 18), ("fp16", 9), ("bf16", 8)])
def test_a_flipped_bit_is_named_and_repaired(ledger, of_type, bit):
    a, b, c = gaussian(of_type)
    at = tuple(map(int, np.unravel_index(np.argmax(abs(c.astype(float))), c.shape)))
    assert witness.matmul(ledger, "good", a, b, c).standing == "open"
    found = witness.matmul(ledger, "bad", a, b, given := flipped(c, at, bit), keep=True)
    assert (found.verdict, found.standing, bool(found)) == ("wrong", "refused", False)
    assert (found.rows, found.entries) == ([at[0]], [at])
    assert found.repaired.output.dtype == c.dtype and given[at] != c[at]
    assert found.repaired.output[at] == pytest.approx(c[at], rel=2**-7 if c.itemsize == 2 else 1e-6)
    audit = evidence.verify(ledger)
    assert audit.ok and audit.claims["bad/verdict"].standing == "refused"
    assert audit.claims["bad/repaired/verdict"].standing == "open"
    witness.matmul(ledger, "bad", a, b, c)
    assert [claim.value for claim in ledger.attempts("bad/verdict")] == ["wrong", "consistent"]
    assert ledger.lookup("bad/repaired/verdict").standing == "unmeasured"


def test_torch_batches_and_any_memory_order(ledger):
    a, b = (witness.seeded(x, (3, 2, 40, 40), dtype="bf16").torch().mT for x in "ab")
    c = a @ b
    assert witness.matmul(ledger, "x", a, b, c)
    c[2, 1, 5, 7] += 40
    found = witness.matmul(ledger, "x", a, b, c)
    assert found.entries == [(2, 1, 5, 7)] and found.repaired.output.dtype == torch.bfloat16


def test_large_operands_are_checked_in_every_part(ledger):
    a, b, c = gaussian(shape=(2100, 1100, 2100))
    c[-1, -1] += 1
    assert witness.matmul(ledger, "x", a, np.asfortranarray(b), c).entries == [(2099, 2099)]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e308])
def test_an_impossible_output_is_a_refusal(ledger, value):
    a, b, c = gaussian("fp64")
    c[3, 4] = value
    found = witness.matmul(ledger, "x", a, b, c, keep=True)
    assert (found.standing, found.entries, found.ratio) == ("refused", [(3, 4)], None)
    assert "NaN, infinity" in found.reason and found.repaired and evidence.verify(ledger).ok


def test_a_column_that_must_be_zero(ledger):
    a, b, _ = gaussian()
    b[:, 5] = 0
    (c := a @ b)[1, 5] = 1e-20
    assert witness.matmul(ledger, "x", a, b, c).entries == [(1, 5)]


def test_an_outlier_in_one_row_hides_nothing_in_the_others():
    a, b, _ = gaussian("bf16")
    b[0], b[0, 7], a[0, 0] = 0, 1, 3e5
    c = (a.astype("f4") @ b.astype("f4")).astype(a.dtype)
    assert worst(a, b, c) < 1
    c[1:, 7] = 0
    assert worst(a, b, c) > 5


@pytest.mark.parametrize(("left", "right"), [(1e-170, 1e20), (1e100, 1e-170), (1e60, 1e60)])
def test_extreme_scales(left, right):
    a, b, _ = gaussian("fp64")
    assert worst(a * left, b * right, (a * left) @ (b * right)) < 1


def test_a_linear_layer(ledger):
    a, b, _ = gaussian()
    (c := a.reshape(4, 24, -1) @ b)[3, 2, 1] += 1
    assert witness.matmul(ledger, "x", a.reshape(4, 24, -1), b, c).entries == [(3, 2, 1)]


def test_nothing_is_kept_that_would_not_replay(ledger):
    a, b = (witness.seeded(label, (4, 4)) for label in "ab")
    (changed := a.numpy())[0] = 0
    assert not witness.matmul(ledger, "x", a, b, changed @ b.numpy(), keep=True)
    wide = witness.seeded("w", (1, 2**20 + 1))
    with pytest.raises(InputError, match="too large to replay"):
        witness.matmul(ledger, "x", np.ones((1, 1), "f4"), wide, wide, keep=True)
    if torch.set_flush_denormal(True):
        try:
            with pytest.raises(evidence.StorageError, match="flushes subnormal"):
                witness.matmul(ledger, "x", *gaussian(), keep=True)
        finally:
            torch.set_flush_denormal(False)
    assert evidence.verify(ledger).ok


def spoil(array, value):
    array = array.copy()
    array[0, 0] = value
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a, b, c: (a, b.T, c), r"shapes do not fit: .*b \(80, 128\)"),
        (lambda a, b, c: (a[0], b, c[0]), "shapes do not fit"),
        (lambda a, b, c: (a[:0], b, c[:0]), "nothing to check"),
        (lambda a, b, c: (spoil(a, np.nan), b, c), "input a holds NaN"),
        (lambda a, b, c: (a * 0, spoil(b, np.inf), c), "input b holds NaN"),
        (lambda a, b, c: (a.astype(int), b, c), "a must hold floats"),
        (lambda a, b, c: (a, b, c.astype(complex)), "has the type complex128"),
        (lambda a, b, c: (a.tolist(), b, c), "numpy, torch, CuPy or JAX array, not list"),
    ],
)
def test_bad_input_is_an_error_and_writes_nothing(ledger, change, message):
    ledger.seal()
    before = snapshot("ledger")
    with pytest.raises(InputError, match=message):
        witness.matmul(ledger, "x", *change(*gaussian()), keep=True)
    ledger.seal()
    assert snapshot("ledger") == before


def test_a_check_too_loose_to_mean_anything_says_so(ledger):
    a, b, c = products.correct(0, "cancelling", (16, 256, 16), "fp32", "blas")
    found = witness.matmul(ledger, "x", a, b, np.zeros_like(c))
    assert found.verdict == "uninformative" and not found
    assert "uninformative" in "".join(evidence.verify(ledger).claims["x/ratio"].notes)


def test_a_lower_precision_must_be_declared_and_is_shown(ledger):
    a, b, _ = gaussian()
    rounded = [nearest(x.astype(float), "tf32").bits for x in (a, b)]
    c = rounded[0] @ rounded[1]
    assert witness.matmul(ledger, "x", a, b, c).verdict == "wrong"
    declared = witness.matmul(ledger, "x", a, b, c, tf32=True)
    assert declared and "looser" in str(declared)
    assert "looser" not in str(witness.matmul(ledger, "x", *rounded, c, tf32=True))

    a, b, _ = products.correct(0, "positive", (32, 512, 32), "fp16", "blas")
    c = products.KERNELS["in order"](a, b)
    assert witness.matmul(ledger, "x", a, b, c).verdict == "wrong"
    declared = witness.matmul(ledger, "x", a, b, c, accumulator="fp16")
    assert declared.standing == "open" and "accumulator of 11 bits is looser" in str(declared)


@pytest.mark.parametrize("inner", [64, 4096, 8192])
@pytest.mark.parametrize("of_type", ["fp16", "tf32"])
def test_shorter_inputs_passed_off_as_fp32(ledger, inner, of_type):
    a, b, _ = gaussian(shape=(32, inner, 32))
    left, right = (nearest(x.astype(float), of_type).bits.astype("f4") for x in (a, b))
    assert witness.matmul(ledger, "x", a, b, left @ right, keep=True).verdict == "wrong"
    assert witness.matmul(ledger, "x", a, b, left @ right, keep=True, tf32=True)
    assert evidence.verify(ledger).ok


def test_declaring_tf32_does_not_admit_fp8():
    a, b, _ = gaussian(shape=(32, 4096, 32))
    left, right = (nearest(x.astype(float), "fp8e4m3").values().astype("f4") for x in (a, b))
    assert worst(a, b, left @ right, tf32=True) > 1
    left, right = ((abs(x).view("u4") & 0xFFFFE000).view("f4") for x in (a, b))
    assert worst(abs(a), abs(b), left @ right, tf32=True) < 1


@pytest.mark.parametrize("unlike", [1, 12])
def test_rows_that_are_unlike_the_sample_raise_no_false_alarm(unlike):
    a, b, _ = gaussian(shape=(400, 4096, 4))
    a[:unlike], b[:] = 0.1, 0.7
    assert worst(a, b, products.KERNELS["in order"](a, b)) < 1


@pytest.mark.parametrize("distribution", ["normal", "constant", "heavy"])
def test_the_worst_orders_of_summation_raise_no_false_alarm(distribution):
    a, b, _ = products.correct(0, distribution, (8, 4096, 8), "fp32", "blas")
    a[:, ::2] *= -1
    terms = a[:, None] * b.T
    for ordered in (np.sort(terms), np.sort(terms)[..., ::-1]):
        assert worst(a, b, ordered.cumsum(-1)[..., -1]) < 1


def test_fp32_passed_off_as_fp64():
    a, b, _ = gaussian("fp64")
    assert worst(a, b, (a.astype("f4") @ b.astype("f4")).astype("f8")) > 1000


def test_calibration_tightens_and_never_loosens(ledger):
    shape = (32, 16384, 32)
    a, b = witness.seeded("a", shape[:2]).numpy(), witness.seeded("b", shape[1:]).numpy()

    def as_tf32(a, b):
        return nearest(a.astype(float), "tf32").bits @ nearest(b.astype(float), "tf32").bits

    honest = witness.calibrate(ledger, "honest", shape=shape)
    assert honest.standing == "open" and honest.factor < 0.01 and honest.floor < 1e-5
    slightly_off = a @ b + np.float32(0.002)
    assert witness.matmul(ledger, "y", a, b, slightly_off).verdict == "consistent"
    assert witness.matmul(ledger, "y", a, b, slightly_off, calibration=honest).verdict == "wrong"
    assert witness.matmul(ledger, "x", a, b, as_tf32(a, b), calibration="honest").ratio > 10
    assert witness.matmul(ledger, "z", a, b, a @ b, calibration=honest)
    with pytest.raises(InputError, match="says nothing of"):
        witness.matmul(ledger, "x", *gaussian(), calibration=honest)
    ledger.discard("honest/run/residual", reason="a typo")
    with pytest.raises(VerificationError, match="withdrawn"):
        witness.matmul(ledger, "x", a, b, a @ b, calibration=honest)
    assert not codes(evidence.verify(ledger))


@pytest.mark.parametrize("of_type", ["fp32", "fp64"])
def test_a_faulty_device_cannot_calibrate_itself(ledger, of_type):
    def always_the_same_fault(a, b):
        c = a @ b
        c[3, 3] += 50 * np.finfo(c.dtype).eps * (abs(a[3]) @ abs(b[:, 3]))
        return c

    found = witness.calibrate(ledger, "c", always_the_same_fault, shape=(64, 64, 64), dtype=of_type)
    assert (found.standing, found.factor, bool(found)) == ("refused", None, False)
    with pytest.raises(VerificationError, match="cannot calibrate itself"):
        witness.matmul(ledger, "x", *gaussian(of_type, (64, 64, 64)), calibration=found)


def test_calibrating_on_ones_own_data(ledger):
    pairs = [products.correct(i, "positive", (16, 64, 16), "fp32", "blas")[:2] for i in range(9)]
    found = witness.calibrate(ledger, "c", np.matmul, inputs=pairs[:8])
    assert witness.matmul(ledger, "x", *pairs[8], pairs[8][0] @ pairs[8][1], calibration=found)
    with pytest.raises(InputError, match="8 or more different"):
        witness.calibrate(ledger, "c", np.matmul, inputs=pairs[:1] * 8)


def test_a_figure_is_refused_with_its_witness(ledger):
    a, b, c = gaussian()
    for output, standing in ((c, "unchecked"), (c + 1, "refused")):
        found = witness.matmul(ledger, "x", a, b, output)
        median = ledger.record("t", [1.0], unit="s", attachments=[found]).claims["median"]
        rate = ledger.claim("rate", ledger.reduce("ratio", ledger.declare("work", 9), median))
        assert rate.standing == standing and "operands were not kept" in "".join(rate.notes)
