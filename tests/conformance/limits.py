"""Both sides of each limit in docs/format.md. Nodes are built only when a case is written."""

import os

import cbor2

from tests.conformance.cases import GENERATED, case, edit, lie, only, reads
from tests.conformance.valid import RULE, policy
from tests.forger import Forger, claim, constant, discard, facts, pack, reduction, series

MIB = 2**20
INLINE = MIB // 8  # the most samples that a node holds itself
K = constant("k", 1.0)


def large(name, nodes, finding=None, **more):
    """`nodes` takes a function that stores a blob, and gives the nodes of the only seal."""

    def forge(forger):
        stock = Forger()
        only(**nodes(stock.blob))(forger).blobs = stock.blobs

    faults = {"exit": 1, "findings": [finding]} if finding else {}
    case(name, forge, into=GENERATED, **faults, **more)


def both_sides(what, limit, nodes, finding):
    large(f"{what}-at-limit", lambda blob: nodes(limit))
    large(f"{what}-past-limit", lambda blob: nodes(limit + 1), finding)


def of_size(size, name="k"):
    """The bytes of a constant, padded to this length, which is over 64 KiB."""

    def padded(length):
        return cbor2.dumps(constant(name, 1.0) | {"meta": {"pad": bytes(length)}}, canonical=True)

    return padded(size - (len(padded(MIB)) - MIB))


def seal_of_size(size):
    root = {"kind": "root", "inputs": [], "format": 1, "size": 16, "nodes": bytes(32)}
    # Each node has five bytes of framing.
    last = size - len(cbor2.dumps(cbor2.dumps(root))) - 15 * (4 * MIB + 5) - 5
    return {f"k{i}": of_size(4 * MIB if i else last, f"k{i}") for i in range(16)}


def rounds(count):
    return {
        "rounds": facts("rounds", {}),
        "policy": policy(aa_control=RULE),
        **{arm: series(arm, [1.0] * count, "rounds") for arm in ("a", "a2")},
        "b": series("b", [2.0] * count, "rounds", "policy", "a", "a2"),
        "v": reduction("verdict", "slower", "b"),
    }


def frames(count):
    """All frames are dropped."""
    return {
        "arrived": series("arrived", range(count)),
        "delivered": series("delivered", [-1.0] * count),
        "k": constant("k", 1.0, "ms"),
        "misses": reduction("stream", 1.0, "arrived", "delivered", "k", "k", part="misses"),
    }


def supported(count):
    return {"k": K, "c": constant("c", 1.0) | {"inputs": ["k"] * count}}


both_sides("seal", 64 * MIB, seal_of_size, "too-large")
both_sides("node", 4 * MIB, lambda size: {"k": of_size(size)}, "too-large")
both_sides("inputs", 2**16, supported, "bad-node")
both_sides("rounds", 2**16, rounds, "too-large")
both_sides("frames", 2**16, frames, "too-large")
both_sides("inline-samples", INLINE, lambda n: {"x": series("x", [1.0] * n)}, "bad-samples")
# A name is measured in code points, not in bytes or UTF-16 units.
both_sides("name", 4096, lambda n: {"k": K | {"name": "\U0001f600" * n}}, "bad-node")
both_sides("role", 4096, lambda n: {"f": facts("note", {}) | {"role": "r" * n}}, "bad-node")
large("op-past-limit", lambda blob: {"k": K, "r": reduction("x" * 4097, 1.0, "k")}, "bad-node")
large("reason-has-no-limit", lambda blob: {"k": K, "d": discard("k", "r" * 5000)})

for side, size, faults in [
    ("at", 2**16, {}),
    ("past", 2**16 + 1, {"exit": 2, "findings": ["bad-pointer"], "root": None}),
]:
    spoil = edit("root.json", lambda data, size=size: data.ljust(size))
    case(f"pointer-{side}-limit", only(), spoil, into=GENERATED, **faults)


def in_blob(reference, name="x"):
    return series(name, []) | {"samples": reference}


def summed(blob, last=2.0):
    """The shortest series that belongs in a blob."""
    return {
        "x": in_blob(blob(pack(1.0) * INLINE + pack(last))),
        "sum": reduction("sum", INLINE + 2.0, "x"),
        "c": claim("sum", INLINE + 2.0, INLINE + 1, "sum"),
    }


def pooled_past_limit(blob):
    """64 series of 2 ** 21 samples, which share a blob, and one sample more."""
    reference = blob(pack(1.0) * 2**21)
    parts = {f"x{i}": in_blob(reference, f"x{i}") for i in range(64)} | {"y": series("y", [1.0])}
    return parts | {"n": reduction("count", 2.0**27 + 1, *parts)}


def first_sample_changed(forger, folder):
    with next(folder.glob("blobs/*/*")).open("r+b") as stream:
        stream.write(pack(0.5, 1.5))  # the sum stays the same


def last_sample_lost(forger, folder):
    os.truncate(next(folder.glob("blobs/*/*")), MIB)


large("blob-samples", summed, claims={"sum": reads(INLINE + 2.0, samples=INLINE + 1)})
large("blob-samples-changed", summed, "blob-hash", spoil=first_sample_changed)
large("blob-samples-cut-short", summed, "blob-hash", spoil=last_sample_lost)
large("blob-samples-infinite", lambda blob: summed(blob, float("inf")), "bad-samples")
large("blob-samples-negative-zero", lambda blob: summed(blob, -0.0), "bad-samples")
large("blob-samples-ragged", lambda blob: {"x": in_blob(blob(bytes(MIB + 1)))}, "bad-samples")
large("blob-samples-of-1-mib", lambda blob: {"x": in_blob(blob(bytes(MIB)))}, "bad-samples")
large("pooled-past-limit", pooled_past_limit, "too-large")

# The size in a reference is judged before the blob is looked for, so these two need no blob.
for name, count, finding in [("at", 2**27, "blob-missing"), ("past", 2**27 + 1, "too-large")]:
    absent = in_blob({"hash": bytes(32), "size": 8 * count})
    lie(f"absent-series-{name}-limit", only(x=absent), finding)
