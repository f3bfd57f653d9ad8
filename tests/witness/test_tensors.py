import numpy as np
import pytest
import torch
from blake3 import blake3

from evidence import InputError, witness
from evidence.witness.arrays import as_numpy, tensor
from evidence_verify.ops.witness import tensors
from tests.witness.products import TYPES


@pytest.mark.parametrize("name", ["fp16", "bf16", "fp8e4m3", "fp8e5m2"])
def test_every_short_number_is_decoded_and_rounded_as_ml_dtypes_does(name):
    size = np.dtype(TYPES[name]).itemsize
    every = np.arange(256**size).astype(f"u{size}").view(TYPES[name])
    with np.errstate(all="ignore"):
        values = every.astype(np.float64)
        np.testing.assert_array_equal(tensor(every, "x").values(), values)
        grid = np.unique(values[np.isfinite(values)])
        between = np.concatenate(
            [grid, *(grid[:-1] + np.diff(grid) * f for f in (0.25, 0.5, 0.75))]
        )
        assert (as_numpy(tensors.nearest(between, name)) == between.astype(TYPES[name])).all()
        assert not np.isfinite(tensors.nearest(grid[[0, -1]] * 2, name).values()).any()


def test_the_hash_is_of_the_values_in_row_major_order(monkeypatch):
    monkeypatch.setattr(tensors, "CHUNK", 4)
    x = np.arange(2 * 30 * 50, dtype=np.float32).reshape(2, 30, 50)
    spaced = np.repeat(x, 2, axis=2)[:, :, ::2]
    turned = torch.from_numpy(x.T.copy()).permute(2, 1, 0).requires_grad_()
    for given in (x, np.asfortranarray(x), spaced, x.astype(">f4"), x[::-1].copy()[::-1], turned):
        assert tensor(given, "x").hash == blake3(x.tobytes()).digest()


def test_seeded_operands_follow_from_blake3_alone():
    words = [int.from_bytes(blake3(b"7").digest(8, seek=8 * i), "little") for i in range(300_000)]
    positive = witness.seeded(7, (300, 1000), dtype="fp64", distribution="positive").numpy()
    assert positive.ravel().tolist() == [(word >> 11) / 2**53 for word in words]
    sums = [sum(word >> shift & 0xFFFF for shift in (0, 16, 32, 48)) for word in words[:99]]
    normal = [(total - 131070) * (3**0.5 / 65536) for total in sums]
    assert witness.seeded("7", (99,), dtype=np.float64).numpy().tolist() == normal


@pytest.mark.parametrize("name", [*TYPES, "tf32"])
def test_numpy_and_torch_get_the_same_bits(name):
    made = witness.seeded("s", (40, 50), dtype=name)
    assert tensor(made.numpy(), "x").hash == tensor(made.torch(), "x").hash
    assert made.torch().double().std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "options", [{"shape": (0, 3)}, {"shape": 5}, {"dtype": "int8"}, {"distribution": "index"}]
)
def test_a_bad_seed_request(options):
    with pytest.raises(InputError):
        witness.seeded(**{"seed": 1, "shape": (2, 2)} | options)
