"""One node at a time: its encoding, its fields and the kinds of its inputs."""

import cbor2

from tests.conformance.cases import LIMIT, case, lie, only, reads, then
from tests.conformance.valid import RULE, policy
from tests.forger import claim, constant, digest, discard, facts, reduction, series, unmeasured

X = series("x", [1, 2, 3])
K = constant("k", 1.0)
MEDIAN = reduction("median", 2.0, "x")
DECLARED = {"unit": "", "source": "declared"}
ONE = claim("one", 1.0, 0, "k", **DECLARED)
NO_BYTES = {"hash": digest(b""), "size": 0}


def without(node, field):
    return {key: value for key, value in node.items() if key != field}


def holding(encoded):
    """The bytes of a constant whose `meta` holds this CBOR item."""
    return cbor2.dumps(K | {"meta": {"a": "here"}}, canonical=True).replace(b"dhere", encoded)


def nested(depth):
    """A constant in which this many maps and arrays stand within each other."""
    return holding(b"\x81" * (depth - 3) + b"\x80")


for name, node in {
    "float64-that-fits-float32": holding(bytes.fromhex("fb40f86a0000000000")),  # 100000.0
    "float64-that-fits-float16": holding(bytes.fromhex("fb3ff8000000000000")),
    "subnormal-that-fits-float16": holding(bytes.fromhex("fa33800000")),  # 2 ** -24
    "nan": holding(bytes.fromhex("f97e00")),
    "negative-infinity": holding(bytes.fromhex("f9fc00")),
    "simple-undefined": holding(b"\xf7"),
    "simple-unassigned": holding(b"\xf0"),
    "bignum": holding(bytes.fromhex("c249010000000000000000")),
    "invalid-utf8": holding(b"\x61\xff"),
    "surrogate": holding(b"\x63\xed\xa0\x80"),
    "long-text-length": holding(b"\x78\x01a"),
    "long-array-length": holding(b"\x98\x00"),
    "indefinite-array": holding(b"\x9f\xff"),
    "indefinite-text": holding(b"\x7f\x61a\xff"),
    "keys-in-alphabetical-order": holding(b"\xa2\x62aa\x00\x61b\x00"),
    "bytes-key": holding(b"\xa1\x41a\x00"),
    "nested-33-deep": nested(33),
    "node-empty": b"",
    "node-cut-short": holding(b"\x00")[:-1],
    "unknown-kind-badly-encoded": cbor2.dumps({"kind": "waiver", "inputs": []}) + b"\0",
}.items():
    lie(name, only(node=node), "bad-encoding")

case(
    "encoding-edges",
    only(
        float32=holding(bytes.fromhex("fa47c35000")),
        subnormal=holding(bytes.fromhex("f90001")),
        short_key_first=holding(b"\xa2\x61b\x00\x62aa\x00"),
        integers=K | {"meta": {"a": [2**63, 2**64 - 1, -(2**64)]}},
        deep=nested(32),
    ),
)

ROOT = {"kind": "root", "inputs": [], "format": 1, "size": 0, "nodes": digest(b"")}
for name, node in {
    "node-not-a-map": cbor2.dumps([1]),
    "kind-missing": cbor2.dumps({"waiver": 1}),
    "kind-not-text": {"kind": 1, "inputs": []},
    "inputs-missing": cbor2.dumps(without(K, "inputs"), canonical=True),
    "input-not-an-id": cbor2.dumps(K | {"inputs": [bytes(31)]}, canonical=True),
    "meta-null": X | {"meta": None},
    "name-empty": X | {"name": ""},
    "role-empty": facts("note", {}) | {"role": ""},
    "op-empty": reduction("", 1.0, "k"),
    "reason-empty": discard("k", ""),
    "unmeasured-reason-empty": unmeasured("u", ""),
    "source-unknown": X | {"source": "attested"},
    "samples-as-text": X | {"samples": "12345678"},
    "constant-as-integer": K | {"value": 1},
    "summary-as-integer": K | {"summary": 0},
    "value-null": reduction("max", None, "k"),
    "claim-samples-negative": ONE | {"samples": -1},
    "claim-samples-boolean": ONE | {"samples": False},
    "blob-size-negative": facts("file", {}, {"a": NO_BYTES | {"size": -1}}),
    "blob-hash-short": facts("file", {}, {"a": NO_BYTES | {"hash": bytes(31)}}),
    "policy-without-checks": facts("policy", {}),
    "policy-check-without-params": facts("policy", {"checks": [{"op": "limit"}]}),
    "root-within-seal": ROOT,
}.items():
    lie(name, only(k=K, node=node), "bad-node")

for name, unit in {
    "of-spaces": " ",
    "space-before-power": "s^ 2",
    "group-unclosed": "(a",
    "group-unopened": "a)",
    "group-nested": "((a))",
    "starts-with-slash": "/s",
    "ends-with-star": "s*",
    "power-0": "s^0",
    "power-10": "s^10",
    "power-arabic-digit": "s^\u0662",
    "two-powers": "s^2^2",
    "of-129-characters": "a" * 129,
}.items():
    lie(f"unit-{name}", only(x=X | {"unit": unit}), "bad-node")
UNITS = ["1", "2", "1^2", "s^1", "s^-1", "s ^2", "s^2 /B", "()", "(a)(b)", "a(b*c)d^2", "a b"]
UNITS += ["a\nb", "a\tb", "\ts", "a" * 128, "\u00b5" * 128]
case("unit-edges", only(**{f"x{i}": X | {"unit": unit} for i, unit in enumerate(UNITS)}))

# The last four would be two names after normalising, or after folding case.
NAMES = ["a\0b", "a\nb", " ", "\ufeffa", "\U0010ffff", "\u00e9", "e\u0301", "a", "A"]
case(
    "name-edges",
    only(k=K, **{f"c{i}": ONE | {"name": name} for i, name in enumerate(NAMES)}),
    claims={name: reads(1.0, samples=0, **DECLARED) for name in NAMES},
)
case("role-unknown", only(f=facts("redaction", {"checks": "not a policy's"})))
case("seal-of-no-nodes", only())

CHECK = {"op": "limit", "params": LIMIT}
for name, node in {
    "kind-empty": {"kind": "", "inputs": []},
    "series-with-value": X | {"value": 1.0},
    "claim-with-value-and-reason": ONE | {"reason": "both"},
    "unknown-field-and-bad-field": X | {"name": "", "approved": True},
    "unknown-field-in-check": facts("policy", {"checks": [CHECK | {"waive": True}]}),
    "unknown-field-in-samples": X | {"samples": NO_BYTES | {"zip": True}},
}.items():
    case(name, only(k=K, node=node), exit=2, findings=["newer-format"])

for name, checks in {
    "policy-with-statistic": {"median": {}},
    "policy-with-unknown-statistic": {"limit": LIMIT | {"statistic": "trimmed_mean"}},
    "policy-without-default": {"limit": without(LIMIT, "at_least")},
    "rule-certain": {"aa_control": RULE | {"confidence": [1, 1]}},
    "rule-without-instrument": {"aa_control": RULE | {"instrument": ""}},
    **{
        f"rule-{share}-above-1": {"aa_control": RULE | {share: [3, 2]}}
        for share in ("precision", "band", "confidence", "gate")
    },
}.items():
    lie(name, only(p=policy(**checks)), "bad-params")
ENDS = [{share: [end, 1]} for share in ("precision", "band", "gate") for end in (0, 1)]
ENDS += [{"confidence": [0, 1]}]
case("rule-edges", only(**{f"p{i}": policy(aa_control=RULE | end) for i, end in enumerate(ENDS)}))

for name, nodes in {
    "discard-of-nothing": {"d": discard("k") | {"inputs": []}},
    "discard-of-two": {"x": X, "d": discard("k") | {"inputs": ["k", "x"]}},
    "discard-as-support": {"d": discard("k"), "c": ONE | {"inputs": ["k", "d"]}},
    "discard-around-series": {"d": discard("k"), "x": X | {"inputs": ["d"]}},
    "claim-of-unmeasured": {"u": unmeasured("u", "busy"), "c": ONE | {"inputs": ["u"]}},
    "claim-of-facts": {"f": facts("note", {}), "c": ONE | {"inputs": ["f"]}},
}.items():
    lie(name, only(k=K, **nodes), "bad-inputs")
lie("root-as-input", then(x=X | {"inputs": ["second"]}), "missing-input")

# What is recorded must have the derived type, although in many languages 0.0 equals false.
# The spread of X is 1.
FALSE_AS_ZERO = reduction("limit", 0.0, "x", **LIMIT)
TRUE_AS_ONE = reduction("limit", 1.0, "x", **LIMIT | {"at_most": 2.0})
lie("false-check-as-zero", only(x=X, k=FALSE_AS_ZERO), "reduction-value")
lie("true-check-as-one", only(x=X, k=TRUE_AS_ONE), "reduction-value")
lie("one-as-true", only(x=X, n=reduction("min", True, "x")), "reduction-value")
lie("claim-one-as-true", only(k=K, c=ONE | {"value": True}), "claim-value")
lie(
    "claim-unit-respelled",
    only(x=X, m=MEDIAN, c=claim("p50", 2.0, 3, "m", unit="msec")),
    "claim-unit",
)
lie(
    "claim-source-understated",
    only(x=X, m=MEDIAN, c=claim("p50", 2.0, 3, "m", source="imported")),
    "claim-source",
)
lie(
    "claim-wrong-in-every-field",
    only(k=K, c=claim("one", 2.0, 3, "k")),
    *("claim-value", "claim-unit", "claim-samples", "claim-source"),
)
case(
    "error-beside-newer-format",
    only(w={"kind": "waiver", "inputs": []}, k=K, c=ONE | {"value": 2.0}),
    exit=1,
    findings=["claim-value", "newer-format"],
)
