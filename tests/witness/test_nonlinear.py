"""Every fault here is consistent: the kernel gives the same wrong bits each time that it runs."""

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

import evidence
from evidence import InputError, witness

TORCH_TYPES = ["fp64", "fp32", "fp16", "bf16"]


def operands(of_type="fp32", heads=4, length=96):
    shapes = {"q": (2, 4, length, 24), "k": (2, heads, 80, 24), "v": (2, heads, 80, 16)}
    return [witness.seeded(label, shape, dtype=of_type).torch() for label, shape in shapes.items()]


def dropped_block(z):
    z = z.clone()
    z[..., 16:32] = -torch.inf
    return z.softmax(-1)


FAULTS = {
    "no scale": lambda z: (z * 24**0.5).softmax(-1),
    "exp2 for exp": lambda z: (z * np.log(2)).softmax(-1),
    "permuted keys": lambda z: z.softmax(-1).roll(1, -1),
    "dropped block": dropped_block,
}


def by_steps(q, k, v, softmax):
    scores = q @ k.mT
    probabilities = softmax(scores * 24**-0.5)
    return probabilities @ v, {"scores": scores, "probabilities": probabilities}


@pytest.mark.parametrize("of_type", TORCH_TYPES)
@pytest.mark.parametrize("causal", [False, True])
def test_honest_attention_passes(ledger, of_type, causal):
    q, k, v = operands(of_type)
    mask = torch.full((96, 80), -torch.inf, dtype=q.dtype).triu(1) if causal else 0
    output, steps = by_steps(q, k, v, lambda z: (z + mask).softmax(-1))
    assert witness.attention(ledger, "steps", q, k, v, output, causal=causal, keep=True, **steps)
    q, k, v = operands(of_type, heads=2)
    output = scaled_dot_product_attention(q * 4, k, v, is_causal=causal, enable_gqa=True)
    fused = witness.attention(ledger, "fused", q * 4, k, v, output, causal=causal, keep=True)
    assert fused and "sampled" not in str(fused)
    assert evidence.verify(ledger).ok


@pytest.mark.parametrize("of_type", ["fp32", "bf16"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_normalised_but_wrong_softmax_is_caught(ledger, fault, of_type):
    q, k, v = operands(of_type)
    output, steps = by_steps(q, k, v, FAULTS[fault])
    assert witness.repeat(ledger, "again", lambda: by_steps(q, k, v, FAULTS[fault])[0]).kind == "S0"
    stepwise = witness.attention(ledger, "steps", q, k, v, output, **steps)
    assert stepwise.standing == "refused" and "steps/softmax" in stepwise.reason
    fused = witness.attention(ledger, "fused", q, k, v, output)
    assert fused.standing == "refused" and fused.repaired
    right = scaled_dot_product_attention(q.double(), k.double(), v.double())
    assert torch.equal(fused.repaired.output, stepwise.repaired.output)
    assert (fused.repaired.output - right).abs().max() < 2**-7


@pytest.mark.parametrize("of_type", ["fp16", "bf16"])
def test_scores_rounded_on_the_way_must_be_declared(ledger, of_type):
    q, k, v = operands(of_type)

    def by_hand(z):
        return (e := (z - z.amax(-1, keepdim=True)).exp()) / e.sum(-1, keepdim=True)

    output, steps = by_steps(q * 2, k, v, by_hand)
    for given in ({}, steps):
        assert witness.attention(ledger, "x", q * 2, k, v, output, **given).verdict == "wrong"
        declared = witness.attention(
            ledger, "x", q * 2, k, v, output, intermediate=of_type, **given
        )
        assert declared and "looser" in str(declared)


def test_a_bin_with_too_many_terms_for_its_type_is_pointed_out(ledger):
    index = torch.cat([torch.arange(4096), torch.zeros(5000, dtype=torch.int64)])
    values = torch.ones(len(index), dtype=torch.bfloat16)
    output = values.new_zeros(4096).index_add(0, index, values)
    assert "1 of 1024 residuals have a tolerance too loose" in str(
        witness.scatter_add(ledger, "x", index, values, output)
    )
    output[0] = -1e6
    assert witness.scatter_add(ledger, "x", index, values, output).entries == [(0,)]


def test_each_step_and_the_row_sums_are_checked(ledger):
    q, k, v = operands("bf16")
    output, steps = by_steps(q, k, v, lambda z: z.softmax(-1))
    assert "x/output" in witness.attention(ledger, "x", q, k, v, output + 1, **steps).reason
    assert "x/scores" in witness.attention(ledger, "x", q * 2, k, v, output, **steps).reason
    output, steps = by_steps(q, k, v, lambda z: z.softmax(-1) * (1 + 2**-7))
    assert "x/softmax" in witness.attention(ledger, "x", q, k, v, output, **steps).reason


def test_sampling_misses_one_row_as_often_as_it_says_but_never_a_nan(ledger):
    q, k, v = operands(length=64)
    output = scaled_dot_product_attention(q, k, v)
    output[1, 2, 20, 3] += 1
    tries = [
        witness.attention(ledger, f"x{i}", q, k, v, output, rows=26, nonce=str(i), repair=False)
        for i in range(40)
    ]
    assert 10 <= sum(map(bool, tries)) <= 30
    assert "sampled: 40 of each head's 64 rows" in str(tries[0])
    assert witness.attention(ledger, "x", q, k, v, output).entries == [(1, 2, 20, 3)]
    output[1, 2, 20, 3] = torch.nan
    assert witness.attention(ledger, "x", q, k, v, output, rows=1).entries == [(1, 2, 20, 3)]
    with pytest.raises(InputError, match="shapes do not fit"):
        witness.attention(ledger, "x", q, k, v[..., :9, :], output)
    with pytest.raises(InputError, match="input k holds NaN"):
        witness.attention(ledger, "x", q, k * torch.inf, v, output)


@pytest.mark.parametrize("row", [0, 15, 16, 63, 64, 127, 448, 512, 527, 528, 529, 300])
def test_edges_and_unwritten_rows_are_always_checked(ledger, row):
    q, k, v = (witness.seeded(label, (1, 2, 530, 4)).torch() for label in "qkv")
    output = scaled_dot_product_attention(q, k, v)
    output[0, 1, row] = 0 if row == 300 else 9
    assert witness.attention(ledger, "x", q, k, v, output, rows=1, repair=False).rows == [530 + row]


@pytest.mark.parametrize(("terms", "verdict"), [(100_000, "uninformative"), (14_400, "wrong")])
def test_zeros_are_never_a_consistent_sum(ledger, terms, verdict):
    rng = np.random.default_rng(0)
    index, values = rng.integers(0, 16, terms), rng.normal(size=terms).astype("f2")
    found = witness.scatter_add(ledger, "x", index, values, np.zeros(16, "f2"))
    assert (found.verdict, found.standing) == (verdict, "refused")


@pytest.mark.parametrize("kind", ["normal", "constant", "tiny after large", "positive"])
def test_a_long_bin_allows_any_order_and_no_lost_update(ledger, kind):
    rng, index = np.random.default_rng(0), np.zeros(20_000, int)
    values = {
        "normal": rng.normal(size=len(index)),
        "constant": np.full(len(index), 0.1),
        "tiny after large": np.r_[1, np.full(len(index) - 1, 5e-8)],
        "positive": rng.random(len(index)),
    }[kind].astype("f4")
    for ordered in (values, np.sort(values), np.sort(values)[::-1]):
        assert witness.scatter_add(ledger, "x", index, values, ordered.cumsum()[-1:])
    lost = values.sum(keepdims=True) - values.max()
    if kind != "constant":  # whose own rounding comes to more than one term
        assert witness.scatter_add(ledger, "x", index, values, lost).verdict == "wrong"


def updates(of_type, index_shape, shape):
    index = torch.from_numpy(np.random.default_rng(0).integers(0, 1500, index_shape))
    values = witness.seeded("v", shape, dtype=of_type).torch()
    output = torch.zeros((2000, *shape[1:]), dtype=values.dtype)
    add = output.scatter_add if index_shape == shape else output.index_add
    return index, values, add(0, index, values)


LAYOUTS = [((6000,), (6000,)), ((6000,), (6000, 5)), ((6000, 5), (6000, 5))]


@pytest.mark.parametrize("checksum", [False, True])
@pytest.mark.parametrize(("index_shape", "shape"), LAYOUTS)
def test_a_lost_update_is_caught(ledger, checksum, index_shape, shape):
    for of_type in reversed(TORCH_TYPES):
        index, values, output = updates(of_type, index_shape, shape)
        found = witness.scatter_add(
            ledger, of_type, index, values, output, checksum=checksum, keep=True
        )
        assert found.standing == "open"
    index, values, output = updates("fp32", index_shape, shape)
    at = (int(index.flatten()[0]), *[0] * (len(shape) - 1))
    output[at] -= values.flatten()[0]
    found = witness.scatter_add(ledger, "x", index, values, output, checksum=checksum, keep=True)
    assert (found.standing, found.entries) == ("refused", [at]) and found.repaired
    assert evidence.verify(ledger).ok


@pytest.mark.parametrize("checksum", [False, True])
def test_scatter_onto_something_and_where_nothing_was_added(ledger, checksum):
    index, values, output = updates("fp32", *LAYOUTS[0])
    start, how = torch.ones(2000), {"checksum": checksum}
    assert witness.scatter_add(ledger, "x", index.int(), values, output + 1, initial=start, **how)
    for value in (1e-9, torch.nan):
        output[-1] = value
        assert witness.scatter_add(ledger, "x", index, values, output, **how).entries == [(1999,)]
    with pytest.raises(InputError, match="outside the output's 2000 bins"):
        witness.scatter_add(ledger, "x", index - 1, values, output, **how)


def test_reproducibility_classes(ledger):
    values, rng, buffer = (
        witness.seeded(1, (10_000,)).numpy(),
        np.random.default_rng(0),
        np.zeros(1, "f4"),
    )

    def in_any_order():
        buffer[0] = rng.permutation(values).sum()
        return buffer

    stable, loose = (
        witness.repeat(ledger, "s", values.sum),
        witness.repeat(ledger, "n", in_any_order),
    )
    assert (stable.kind, stable.divergence, loose.kind) == ("S0", 0, "Snd")
    assert 0 < loose.divergence < 1e-4
    assert witness.repeat(ledger, "nan", lambda: values * np.nan).standing == "refused"
    assert evidence.verify(ledger).claims["n/class"].value == "Snd"


def one_head(of_type, queries, keys):
    shapes = {"q": (1, 1, queries, 64), "k": (1, 1, keys, 64), "v": (1, 1, keys, 64)}
    return [witness.seeded(label, shape, dtype=of_type).torch() for label, shape in shapes.items()]


@pytest.mark.parametrize("of_type", ["fp32", "bf16"])
def test_a_long_context_does_not_hide_a_lost_tile_of_keys(ledger, of_type):
    q, k, v = one_head(of_type, 1, 16384)
    assert witness.attention(ledger, "x", q, k, v, scaled_dot_product_attention(q, k, v))
    short = scaled_dot_product_attention(q, k[..., :-32, :], v[..., :-32, :])
    assert witness.attention(ledger, "x", q, k, v, short, repair=False).verdict == "wrong"


def test_fp16_inputs_do_not_pass_for_fp32_over_a_thousand_keys(ledger):
    given = one_head("fp32", 256, 1024)
    output = scaled_dot_product_attention(*(x.half().float() for x in given))
    assert witness.attention(ledger, "x", *given, output, repair=False).verdict == "wrong"


def test_repeated_keys_round_alike_and_that_is_honest(ledger):
    q, k, v = one_head("bf16", 256, 4)
    q, k, v = q / 16, k.repeat(1, 1, 256, 1), (v - v.mean(2, keepdim=True)).repeat(1, 1, 256, 1)
    assert witness.attention(ledger, "x", q, k, v, scaled_dot_product_attention(q, k, v)).ratio < 1
