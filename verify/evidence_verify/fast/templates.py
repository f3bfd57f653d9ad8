"""The bytes of the commonest nodes. A node that fits one is canonical and well formed.

Keys stand in canonical order, and each length has only its shortest form. What a pattern cannot
say, such as that a text is as long as its header claims, `proofs` checks beside it.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from evidence_verify import ops
from evidence_verify.format import nodes
from evidence_verify.format.encoding import decode, encode
from evidence_verify.format.errors import EvidenceError
from evidence_verify.ops import samples
from evidence_verify.ops.base import Op, read_params

Matcher = Callable[[bytes, int, int], re.Match[bytes] | None]

_NAME_HEADER = rb"[\x61-\x77]|\x78[\x18-\xff]|\x79[\x01-\x0f]."  # 1 to 4095 bytes
_ID = rb"\x58\x20.{32}"
_INPUTS = b"|".join(re.escape(bytes([0x80 + n])) + b"(?:%s){%d}" % (_ID, n) for n in range(24))
_FLOAT = rb"\xfb.{8}|\xfa.{4}|\xf9.{2}"
_META = rb"dmeta\xa2dtime\x74[ -~]{20}enonce\x50.{16}"

# Groups: the name with its header, the header, and all from the unit to the header of the samples.
SERIES: Matcher = re.compile(
    rb"(?:\xa7dkindkobservation%s|\xa6dkindkobservation)"
    rb"dname((%s).{1,4095}?)(dunit.{1,130}?finputs(?:%s)fsourceh(?:measured|imported|declared)"
    rb"gsamples(?:[\x48\x50]|\x58.|\x59..|\x5a....))" % (_META, _NAME_HEADER, _INPUTS),
    re.DOTALL,
).match
# Groups: the name with its header, the header, the unit, the value, the inputs, and `summary`.
CONSTANT: Matcher = re.compile(
    rb"(?:\xa8dkindkobservation%s|\xa7dkindkobservation)dname((%s).{1,4095}?)(dunit.{1,130}?)"
    rb"evalue(%s)(finputs(?:%s))fsourcehdeclaredgsummary([\xf4\xf5])"
    % (_META, _NAME_HEADER, _FLOAT, _INPUTS),
    re.DOTALL,
).fullmatch
# The record of a run. Groups: the name with its header, the header, and all the rest.
RUN: Matcher = re.compile(
    rb"\xa7dkindkobservationdname((%s).{1,4095}?)(drolecruneblobs\xa0efacts.{1,4096})"
    % _NAME_HEADER,
    re.DOTALL,
).fullmatch
RUN_ROLE = encode("run")
# A reduction of one input. Groups: the op, the value, the input's id, and the params.
REDUCTION: Matcher = re.compile(
    rb"\xa5bop([\x61-\x77][a-z]+?)dkindireductionevalue(%s|[\xf4\xf5])finputs\x81\x58\x20(.{32})"
    rb"fparams(.{1,1024})" % _FLOAT,
    re.DOTALL,
).fullmatch
_LONG_NAME: Matcher = re.compile(_NAME_HEADER, re.DOTALL).match
# A claim is this, its name, and the bytes that `claim_ending` gives.
CLAIM_START = b"\xa7dkindeclaimdname"
ONE_INPUT = b"finputs\x81\x58\x20"


@cache
def named_size(header: bytes) -> int:
    """Of a text with this header, in bytes and with the header."""
    return len(header) + (int.from_bytes(header[1:]) or header[0] - 0x60)


def long_name_size(seal: bytes, at: int) -> int:
    """As `named_size`, for a name of 24 bytes or more that starts here; 0 if there is none."""
    header = _LONG_NAME(seal, at, at + 3)
    return named_size(header[0]) if header else 0


class Shape(NamedTuple):
    """All of a series but its name, its time and the samples themselves."""

    unit: str
    inputs: tuple[bytes, ...]
    source: nodes.Source
    samples: int


@lru_cache(maxsize=256)
def shape(fields: bytes) -> Shape | None:
    """What the last group of SERIES means, by the plain rules, or None if they refuse it."""
    fields, _, header = fields.rpartition(b"gsamples")
    size = int.from_bytes(header[1:]) if header[1:] else header[0] - 0x40
    if len(header) != 1 + (size > 23) + (size > 255) + 2 * (size > 65535):
        return None
    try:
        node = nodes.parse(decode(b"\xa6dkindkobservationdnameax%bgsamples@" % fields))
        count = samples.count(size, inline=True)
    except EvidenceError:
        return None
    if not isinstance(node, nodes.Series) or node.samples != b"":  # the text only looked like keys
        return None
    return Shape(node.unit, tuple(node.inputs), node.source, count)


def constant_shape(unit: bytes, inputs: bytes) -> Shape | None:
    """What two groups of CONSTANT mean. They follow the same rules as in a series."""
    found = shape(unit + inputs + b"fsourcehdeclaredgsamples\x48")
    return found if found and unit == b"dunit" + encode(found.unit) else None


@lru_cache(maxsize=256)
def is_run(rest: bytes) -> bool:
    """Whether the last group of RUN makes sound facts that rest on nothing, by the plain rules."""
    try:
        node = nodes.parse(decode(b"\xa7dkindkobservationdnameax" + rest))
    except EvidenceError:
        return False
    return isinstance(node, nodes.Facts) and not node.inputs


class Reducer(NamedTuple):
    """An op that needs nothing of a series but its samples, with its params."""

    name: str
    op: Op
    params: Any
    is_check: bool


@lru_cache(maxsize=256)
def reducer(name: bytes, params: bytes) -> Reducer | None:
    """What two groups of REDUCTION mean, or None if the plain path must see to that."""
    try:
        op = ops.OPS.get(text := decode(name))
        if op is None or not op.cached:
            return None
        if type(given := decode(b"\x81" + params)[0]) is not dict:  # nested as in its node
            return None
        return Reducer(text, op, read_params(op, given), op.demand is not None)
    except EvidenceError:
        return None


@lru_cache(maxsize=256)
def claim_ending(unit: str, source: str, count: int) -> tuple[bytes, bytes]:
    """What stands between a claim's name and its value, and what follows its one input."""
    return b"dunit%bevalue" % encode(unit), b"fsource%bgsamples%b" % (encode(source), encode(count))
