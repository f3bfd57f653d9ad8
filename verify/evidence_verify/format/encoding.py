"""Deterministic CBOR (RFC 8949 §4.2.1) and the ids made from it.

A value has exactly one encoding, and bytes that are not that encoding are refused. Otherwise one
node could have two ids, or two readers could see different nodes under one id.
"""

import math
import re
from typing import Any

import cbor2
from blake3 import blake3

from evidence_verify.format import limits
from evidence_verify.format.errors import InputError, VerificationError

ID_PATTERN = r"^blake3:[0-9a-f]{64}$"


def digest(data: bytes) -> bytes:
    return blake3(data).digest()


def format_id(node_id: bytes) -> str:
    return f"blake3:{node_id.hex()}"


def parse_id(text: object) -> bytes:
    if not isinstance(text, str) or not re.fullmatch(ID_PATTERN, text):
        raise InputError(f"{text!r} is not an id: expected 'blake3:' and 64 lower-case hex digits")
    return bytes.fromhex(text.removeprefix("blake3:"))


def dumps(value: object, *tuples: type) -> bytes:
    """Deterministic CBOR of a value that needs no check. `tuples` lists its named tuples' types."""
    encoders = _ARRAYS | dict.fromkeys(tuples, _ARRAYS[list]) if tuples else _ARRAYS
    return cbor2.dumps(value, canonical=True, encoders=encoders)


def encode(value: object) -> bytes:
    """The one encoding of `value`, or an InputError if the format has no place for it."""
    _check(value, limits.NESTING)
    try:
        data = dumps(value)
    except UnicodeError as error:
        raise InputError(f"text must be valid Unicode ({error})") from None
    if len(data) > limits.NODE_BYTES:
        raise InputError(f"a node of {len(data)} bytes is past the limit of {limits.NODE_BYTES}")
    return data


def decode(data: bytes) -> Any:
    try:
        value = cbor2.loads(
            data,
            semantic_decoders=_NO_TAGS,
            max_depth=limits.NESTING + 1,
            allow_indefinite=False,
            allow_duplicate_keys=False,
            strict_hashable_types=True,
        )
        # cbor2 lets trailing bytes, unsorted keys and long forms through; this does not.
        if encode(value) == data:
            return value
        why = "it has trailing bytes, unsorted keys or a longer form than needed"
    except (cbor2.CBORDecodeError, InputError) as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # it came while a tag was refused
            raise error.__cause__ from None
        why = str(error.__cause__ or error)
    raise VerificationError(f"not deterministic CBOR: {why}", "bad-encoding")


def _check(value: Any, depth: int) -> None:
    kind = type(value)
    if kind is dict or kind is list:
        if depth == 0:
            raise InputError(f"values may nest at most {limits.NESTING} deep")
        if kind is dict:
            for key in value:
                if type(key) is not str:
                    raise InputError(f"the key {key!r} is not text")
            value = value.values()
        for item in value:
            if type(item) not in _ALWAYS_VALID:
                _check(item, depth - 1)
    elif kind is float:
        if not math.isfinite(value) or (value == 0 and math.copysign(1, value) < 0):
            raise InputError(f"{value!r} cannot be stored")
    elif kind is int:
        if not -(1 << 64) <= value < 1 << 64:
            raise InputError("an integer does not fit in 64 bits")
    elif kind not in _ALWAYS_VALID:
        raise InputError(f"a value of type {kind.__name__} cannot be stored")


class _NoTags(dict[int, Any]):
    """Stops cbor2 at any tag, before it builds a Python object from it."""

    def __missing__(self, tag: int) -> Any:
        raise InputError(f"tag {tag} is not allowed")


# Of anything but a dict, cbor2 asks `isinstance(x, Mapping)`. That runs Python code, where Ctrl-C
# can strike, and cbor2 drops the exception. So it is given only dicts, and told what an array is.
_NO_TAGS = _NoTags()
_ARRAYS: dict[type, Any] = dict.fromkeys((list, tuple), cbor2.CBOREncoder.encode_array)
_ALWAYS_VALID = frozenset({str, bytes, bool, type(None)})
