import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence_verify import InputError, VerificationError
from evidence_verify.format import limits
from evidence_verify.format.encoding import decode, encode
from tests.conftest import shared

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**64), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False).map(lambda x: x + 0.0)
    | st.text()
    | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES)
def test_what_is_encoded_decodes(value):
    assert decode(encode(value)) == value


def test_keys_sort_by_their_encoded_bytes_and_floats_are_shortest():
    value = {"aa": 1.5, "é": 100000.0, "z": 1.1}
    assert encode(value).hex() == "a3617afb3ff199999999999a626161f93e0062c3a9fa47c35000"


def test_the_examples_of_the_cbor_standard():
    accepted = 0
    for example in json.loads(shared("vectors/cbor/appendix_a.json").read_text()):
        data = bytes.fromhex(example["hex"])
        tagged, negative_zero = data[0] >> 5 == 6, example["hex"] == "f98000"
        plain = "decoded" in example or example["diagnostic"].startswith("h'")
        if example["roundtrip"] and plain and not tagged and not negative_zero:
            assert decode(data) == example.get("decoded", data[1:])
            accepted += 1
        else:
            with pytest.raises(VerificationError):
                decode(data)
    assert accepted > 40


def test_nesting_is_limited_alike_in_both_directions():
    deepest = b"\x81" * limits.NESTING + b"\0"
    assert encode(decode(deepest)) == deepest
    with pytest.raises(InputError):
        encode([decode(deepest)])
    for data in (b"\x81" + deepest, b"\x81" * 100_000, b"\x9b" + b"\xff" * 8):
        with pytest.raises(VerificationError):
            decode(data)


@pytest.mark.parametrize("value", [2**64, float("nan"), -0.0, {1: 2}, {1, 2}, "\ud800", object()])
def test_what_the_format_lacks_is_refused(value):
    with pytest.raises(InputError):
        encode({"x": [value]})
