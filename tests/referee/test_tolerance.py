"""Where the line lies between another order of summation and a lower precision."""

import ctypes

import cbor2
import numpy as np
import pytest

from evidence.referee import tolerance, wire


def difference(output, reference, *arguments):
    def rerun(change):
        return reference(*tolerance.mapped(arguments, change))

    bits = tolerance.lowest_bits(arguments)
    return tolerance.difference(output, reference(*arguments), rerun, bits)


def loop(x):
    return np.cumsum(x)[-1]


def square(x):
    return x.reshape(100, -1) @ x.reshape(100, -1).T


def normal(seed, dtype, size=20_000):
    return np.random.default_rng(seed).normal(size=size).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("reference", "honest"),
    [
        (np.sum, loop),
        (loop, np.sum),
        (lambda x: float(x.sum()), lambda x: float(loop(x))),
        (np.cumsum, lambda x: np.cumsum(x, dtype="f8").astype(x.dtype)),
        (square, lambda x: np.einsum("ik,jk", *[x.reshape(100, -1)[:, ::-1]] * 2)),
    ],
)
def test_another_order_passes_and_a_lower_precision_does_not(reference, honest, dtype):
    given, lower = [normal(seed, dtype) for seed in range(12)], {"f4": "f2", "f8": "f4"}[dtype]
    assert [difference(honest(x), reference, x) for x in given] == [""] * 12
    # One number can be near by chance, but one wrong call is enough.
    rounded = (difference(reference(x.astype(lower).astype(dtype)), reference, x) for x in given)
    assert any("where rounding explains" in words for words in rounded)


def test_a_long_sum_may_drift_but_may_not_be_rounded_to_half():
    x = np.abs(normal(0, "f4", 45_000))
    assert difference(loop(x), np.sum, x) == ""
    assert "where rounding explains" in difference(np.float32(np.float16(x.sum())), np.sum, x)


def test_a_huge_entry_excuses_no_other():
    x = np.array([1e12, 1, 2, 3], "f4")
    found = difference(np.array([-1e12, -1, -2.1, -3], "f4"), np.negative, x)
    assert found.startswith("the output[2] is off by 0.1 from -2, where rounding explains ")


@pytest.mark.parametrize(
    ("output", "expected", "words"),
    [
        ({"a": (1, [np.nan, np.inf, 0.1 + 0.2])}, {"a": [1, [np.nan, np.inf, 0.3]]}, ""),
        (np.arange(3, dtype="i4"), np.arange(3), ""),
        ([1, 2], [1, 3], "the output[1] is 2, and not 3"),
        ([1], [1, 3], "the output has 1 items, and not 2"),
        ({"a": 1}, {"b": 1}, "the output has other keys than the reference's"),
        (np.ones(2), [1.0, 1.0], "the output is an array, where the reference gives a sequence"),
        (np.ones(1), np.ones(2), "the output has the shape (1,), and not (2,)"),
        (np.array([1, np.nan]), np.ones(2), "the output[1] is nan, and not 1.0"),
        (
            np.array([10**9 + 1]),
            np.array([10**9]),
            "the output[0] is 1000000001, and not 1000000000",
        ),
        (np.array([2.0**60]), np.array([2**60 + 1]), "the output holds float64, and not int64"),
        (np.float64(2**60), 2**60 + 1, f"the output is {2.0**60}, and not {2**60 + 1}"),
        ("Correct", "b", "the output differs"),
    ],
)
def test_all_but_rounding_must_be_the_same(output, expected, words):
    assert difference(output, lambda: expected) == words


def test_plain_data_arrives_as_it_was_sent():
    arrays = [np.eye(2, 3).T, np.arange(9)[::2], np.array(["é"]), np.empty((0, 2)), np.array(1j)]
    sent = (*arrays, {(1, "a"): [np.int8(3), 2**70, b"x", None, {4}, np.True_, (1.5,)]})
    sent += ([*range(20), (1, 2)],)
    (writer := wire.Writer()).add(wire.copy_of(wire.pack(sent)))
    assert repr(wire.read(fetch, *writer.close())) == repr([sent])


def fetch(address, size):
    return bytearray(ctypes.string_at(address, size))


def test_a_buffer_may_be_used_again_in_a_batch():
    writer, buffer = wire.Writer(), np.zeros(2)
    writer.add(buffer, is_last=False)
    writer.add(np.add(buffer, 1, buffer))
    assert np.array_equal(wire.read(fetch, *writer.close()), [[0, 0], [1, 1]])


def test_a_few_bytes_cannot_stand_for_endless_data():
    data = cbor2.dumps([cbor2.dumps([shared := [1], shared], value_sharing=True)])
    with pytest.raises(cbor2.CBORDecodeError):
        wire.read(lambda *_: bytearray(data), 0, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x["a"].reverse(),
        lambda x: x["b"][0].add(3),
        lambda x: x["c"].fill(0),
        lambda x: x.pop("a"),
    ],
)
def test_a_change_in_place_shows(change):
    packed = wire.pack(({"a": [1, 2], "b": ({1},), "c": np.ones(4)[::2]},))
    before, after = wire.copy_of(packed), wire.copy_of(packed)
    assert wire.contents(before) == wire.contents(after)
    change(*after)
    assert wire.contents(before) != wire.contents(after)
