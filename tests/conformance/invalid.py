"""Archives that fail, or cannot be judged."""

from tests.conformance.cases import (
    LFS,
    branches,
    case,
    change,
    edit,
    encode,
    lie,
    then,
    under_policy,
)
from tests.conformance.valid import MAX, PASSED, RULE, comparison, witness
from tests.forger import claim, constant, discard, facts, pack, reduction, series

# Lies, with every hash up to the root made right.
lie("claim-value", change("c", value=2.9), "claim-value")
lie("claim-samples", change("c", samples=500), "claim-samples")
lie("claim-unit", change("c", unit="us"), "claim-unit")
lie("claim-source", change("s", source="declared"), "claim-source")
lie(
    "guess-as-measurement",
    then(k=constant("guess", 2.0, "ms"), d=claim("p50", 2.0, 0, "k")),
    "claim-source",
)
lie(
    "reduction-and-claim-value",
    lambda forger: [forger.nodes[label].update(value=2.9) for label in "mc"],
    "reduction-value",
    "claim-value",
)
lie("reduction-value", change("m", value=3.0000000000000004), "reduction-value")
lie("sample-changed", change("s", samples=pack(2, 1, 2.5, 4, 10)), "reduction-value", "claim-value")
lie("sample-added", change("s", samples=pack(3, 1, 2.5, 4, 10, 3)), "claim-samples")
lie("op-changed", change("m", op="mean"), "reduction-value", "claim-value")
lie("check-flipped", under_policy([1, 5, 6], 5.0, k=PASSED), "reduction-value")
lie(
    "control-flipped",
    then(**comparison(control=2) | {"aa": comparison()["aa"]}),
    "reduction-value",
)
lie(
    "band-chosen-afterwards",
    then(**comparison(), k=reduction("aa_control", True, "b", **RULE | {"run": "x"})),
    "bad-params",
)
lie("witness-residual-forged", witness(7, residual=0.0, passed=True), "witness-replay")
lie("verdict-without-pairs", then(v=reduction("verdict", "faster", "s")), "bad-inputs")
lie(
    "pairs-from-other-rounds",
    then(**comparison() | {"a": series("a", [1.0] * 12)}),
    "bad-inputs",
)
lie("unknown-op-of-nothing", then(x=reduction("x-never-an-op", 1.0)), "bad-inputs")
lie("series-pooled-twice", change("m", inputs=["s", "s"]), "bad-inputs")
lie("claim-of-series", change("c", inputs=["s"]), "bad-inputs")
lie("claim-of-nothing", change("c", inputs=[]), "bad-inputs")
lie("discard-of-discard", then(x=discard("s"), y=discard("x")), "bad-inputs")
lie("discard-of-reduction", then(x=discard("m")), "bad-inputs")
lie("default-not-written", then(q=reduction("quantile", 3.0, "s", q=[1, 2])), "bad-params")
lie(
    "fraction-not-lowest",
    then(q=reduction("quantile", 3.0, "s", q=[2, 4], method="linear")),
    "bad-params",
)
lie(
    "mixed-units",
    then(t=series("t", [3.0], unit="B"), n=reduction("median", 3.0, "s", "t")),
    "unit-mismatch",
)
lie("stdev-of-one", then(t=series("t", [3.0]), n=reduction("stdev", 0.0, "t")), "undefined")
lie("sample-nan", change("s", samples=pack(3, 1, 2.5, 4, float("nan"))), "bad-samples")
lie("sample-negative-zero", change("s", samples=pack(3, -0.0, 2.5, 4, 10)), "bad-samples")
lie("samples-empty", change("s", samples=b""), "bad-samples")
lie("samples-ragged", change("s", samples=pack(3, 1, 2.5, 4, 10) + b"\0"), "bad-samples")
lie(
    "small-series-in-blob",
    lambda forger: forger.nodes["s"].update(samples=forger.blob(pack(3, 1, 2.5, 4, 10))),
    "bad-samples",
)
lie("integer-for-float", change("c", value=3), "bad-node")
lie("float-for-integer", change("c", samples=5.0), "bad-node")
lie("field-missing", lambda forger: forger.nodes["c"].pop("source"), "bad-node")
lie("constant-called-measured", then(k=constant("k", 1.0) | {"source": "measured"}), "bad-node")
lie("policy-malformed", then(p=facts("policy", {"checks": "none"})), "bad-node")
lie("input-absent", lambda forger: forger.seals["first"]["nodes"].remove("s"), "missing-input")
lie("input-later", lambda forger: forger.seals["second"]["nodes"].reverse(), "missing-input")
lie("input-in-sibling", branches({"hi": MAX["hi"]}, {"d": MAX["d"]}), "missing-input")
lie("input-in-other-sibling", branches({"d": MAX["d"]}, {"hi": MAX["hi"]}), "missing-input")
lie("trailing-byte", encode("c", lambda data: data + b"\0"), "bad-encoding")
lie(
    "long-integer",
    encode("c", lambda data: data.replace(b"samples\x05", b"samples\x18\x05")),
    "bad-encoding",
)
lie(
    "long-float",
    encode("c", lambda data: data.replace(b"\xf9\x42\x00", b"\xfa\x40\x40\0\0")),
    "bad-encoding",
)
lie("tag", encode("c", lambda data: b"\xd9\xd9\xf7" + data), "bad-encoding")
lie(
    "duplicate-key",
    encode("c", lambda data: bytes([data[0] + 1]) + data[1:] + b"gsamples\x05"),
    "bad-encoding",
)
lie("indefinite-map", encode("c", lambda data: b"\xbf" + data[1:] + b"\xff"), "bad-encoding")
lie("unsorted-keys", encode("c", lambda d: d[:1] + d[12:] + d[1:12]), "bad-encoding")
lie("negative-zero", change("c", meta={"x": -0.0}), "bad-encoding")
lie("infinity", change("c", meta={"x": float("inf")}), "bad-encoding")
lie("integer-key", change("c", meta={1: "x"}), "bad-encoding")
lie("size-too-small", lambda forger: forger.seals["second"]["root"].update(size=1), "seal-trailing")
lie(
    "size-too-large", lambda forger: forger.seals["second"]["root"].update(size=3), "seal-truncated"
)

# Damage, with no hash made right.
for name, label, spoil, finding in [
    ("seal-missing", "first", lambda data: None, "seal-missing"),
    ("seal-truncated", "second", lambda data: data[:-1], "seal-truncated"),
    ("seal-trailing", "second", lambda data: data + b"\x40", "seal-trailing"),
    ("seal-node-changed", "second", lambda data: data.replace(b"p50", b"p99"), "seal-hash"),
    (
        "seal-root-changed",
        "second",
        lambda data: data.replace(b"size\x02", b"size\x01"),
        "root-hash",
    ),
    ("seal-long-length", "second", lambda data: b"\x59\x00" + data[1:], "seal-framing"),
    ("blob-missing", "blobs/*/*", lambda data: None, "blob-missing"),
    ("blob-changed", "blobs/*/*", bytes.upper, "blob-hash"),
]:
    case(name, spoil=edit(label, spoil), exit=1, findings=[finding])

# What cannot be judged.
for name, forge, finding in [
    ("unknown-field", change("c", approved=True), "newer-format"),
    ("unknown-kind", then(x={"kind": "waiver", "inputs": []}), "newer-format"),
    (
        "unknown-policy-field",
        then(p=facts("policy", {"checks": [], "waive": True})),
        "newer-format",
    ),
    (
        "unknown-blob-field",
        lambda forger: forger.nodes["code"]["blobs"]["content"].update(zip=True),
        "newer-format",
    ),
    ("meta-on-reduction", change("m", meta={"time": "noon"}), "newer-format"),
    ("newer-root", lambda forger: forger.seals["second"]["root"].update(format=2), "newer-format"),
    ("unknown-op", change("m", op="x-never-an-op"), "unknown-op"),
    (
        "unknown-check",
        then(p=facts("policy", {"checks": [{"op": "x-never-an-op", "params": {}}]})),
        "unknown-op",
    ),
]:
    case(name, forge, exit=2, findings=[finding])
for name, label, spoil, finding in [
    (
        "newer-pointer",
        "root.json",
        lambda d: d.replace(b'"format": 1', b'"format": 2'),
        "newer-format",
    ),
    (
        "pointer-duplicate-key",
        "root.json",
        lambda d: d.replace(b"{", b'{"format": 1, '),
        "bad-pointer",
    ),
    (
        "pointer-conflict",
        "root.json",
        lambda d: b"<<<<<<< HEAD\n%s\n=======\n%s\n>>>>>>> b\n" % (d, d),
        "conflict-markers",
    ),
    ("seal-in-lfs", "first", lambda data: LFS, "lfs-pointer"),
    ("blob-in-lfs", "blobs/*/*", lambda data: LFS, "lfs-pointer"),
]:
    headless = {"root": None} if label == "root.json" else {}
    case(name, spoil=edit(label, spoil), exit=2, findings=[finding], **headless)
