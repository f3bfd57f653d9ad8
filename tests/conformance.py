"""The cases in schemas/conformance/. Expectations are written here, never taken from an audit.

`python -m tests.conformance` writes the cases that are not there yet. It changes no existing one.
"""

import json
import math
import struct
from pathlib import Path

import cbor2
from blake3 import blake3

from tests.forger import (
    Forger,
    claim,
    constant,
    digest,
    discard,
    facts,
    pack,
    reduction,
    series,
    unmeasured,
)

FOLDER = Path(__file__).parent.parent / "schemas" / "conformance"
CASES = {}
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 412\n"
LIMIT = {"statistic": "spread", "params": {}, "at_least": None, "at_most": 0.5}


def honest():
    forger = Forger()
    code = facts("file", {}, {"content": forger.blob(b"print('the measuring code')\n")})
    forger.seal("first", code=code, s=series("pose", [3.0, 1.0, 2.5, 4.0, 10.0], "code"))
    return forger.seal(
        "second", "first", m=reduction("median", 3.0, "s"), c=claim("p50", 3.0, 5, "m")
    )


def reads(value=3.0, standing="unchecked", samples=5, unit="ms", source="measured"):
    return {
        "value": value,
        "unit": unit,
        "samples": samples,
        "source": source,
        "standing": standing,
    }


def case(name, forge=None, spoil=None, *, exit=0, findings=(), claims=None):
    """`forge` changes the honest archive before it is hashed, and `spoil` its files afterwards."""
    expected = {"exit": exit, "findings": sorted(findings)}
    CASES[name] = forge, spoil, expected | ({"claims": claims} if exit == 0 else {})


def lie(name, forge, *findings):
    case(name, forge, exit=1, findings=findings)


def change(label, **fields):
    return lambda forger: forger.nodes[label].update(fields)


def then(**nodes):
    return lambda forger: forger.seal("third", "second", **nodes)


def encode(label, spoil):
    return lambda forger: forger.encoders.update({label: spoil})


def edit(label, spoil):
    def run(forger, folder):
        file = forger.files.get(label) or next(folder.glob(label))
        data = spoil(file.read_bytes())
        file.unlink() if data is None else file.write_bytes(data)

    return run


def branches(left, right, **after):
    def forge(forger):
        forger.seal("left", "second", **left).seal("right", "second", **right)
        forger.seal("merge", "left", "right", **after)

    return forge


def under_policy(values, median, **check):
    policy = facts("policy", {"checks": [{"op": "limit", "params": LIMIT}]})
    return then(
        policy=policy,
        t=series("pose", values, "policy"),
        n=reduction("median", median, "t"),
        d=claim("p50", median, 3, "n"),
        **check,
    )


# Archives that hold.
case("honest", claims={"p50": reads()})
case("note-added", change("s", meta={"note": "harmless"}), claims={"p50": reads()})
case(
    "sample-changed-harmlessly",
    change("s", samples=pack(3, 1, 2.5, 4, 11)),
    claims={"p50": reads()},
)
case("discarded", then(x=discard("s")), claims={"p50": reads(standing="withdrawn")})
case("code-discarded", then(x=discard("code")), claims={"p50": reads(standing="withdrawn")})
MAX = {"hi": reduction("max", 10.0, "s"), "d": claim("p50", 10.0, 5, "hi")}
MIN = {"lo": reduction("min", 1.0, "s"), "e": claim("p50", 1.0, 5, "lo")}
case("superseded", then(**MAX), claims={"p50": reads(10.0)})
case("claim-recurs", then(**MAX, c=None), claims={"p50": reads()})
case(
    "withdrawal-revives-none", then(**MAX, x=discard("d")), claims={"p50": reads(10.0, "withdrawn")}
)
case(
    "unmeasured",
    then(u=unmeasured("p50", "the device was busy")),
    claims={"p50": reads(None, "unmeasured", 0, "", "declared")},
)
case("merge-one-sided", branches(MAX, {"k": constant("k", 1.0)}), claims={"p50": reads(10.0)})
case("merge-agrees", branches(MAX, {"k": constant("k", 1.0), **MAX}), claims={"p50": reads(10.0)})
case("merge-conflict", branches(MAX, MIN), claims={"p50": {"standing": "conflicted"}})
case("merge-settled", branches(MAX, MIN, c=None), claims={"p50": reads()})
case("merge-discard", branches(MAX, {"x": discard("s")}), claims={"p50": reads(10.0, "withdrawn")})
PASSED, FAILED = (reduction("limit", value, "t", **LIMIT) for value in (True, False))
case("check-passed", under_policy([4, 5, 6], 5.0, k=PASSED), claims={"p50": reads(5.0, "open", 3)})
case(
    "check-failed", under_policy([1, 5, 6], 5.0, k=FAILED), claims={"p50": reads(5.0, "refused", 3)}
)
case("check-left-out", under_policy([4, 5, 6], 5.0), claims={"p50": reads(5.0, "refused", 3)})
case(
    "check-loosened",
    under_policy([1, 5, 6], 5.0, k=reduction("limit", True, "t", **LIMIT | {"at_most": 2.0})),
    claims={"p50": reads(5.0, "refused", 3)},
)
case(
    "check-passed-afterwards",
    then(k=reduction("limit", True, "s", **LIMIT | {"at_most": 9.0})),
    claims={"p50": reads()},
)
case(
    "check-failed-afterwards",
    then(k=reduction("limit", False, "s", **LIMIT)),
    claims={"p50": reads(standing="refused")},
)
STATISTICS = {
    "min": 1.0, "max": 10.0, "sum": 20.5, "mean": 4.1, "stdev": 3.4713109915419564, "mad": 1.0,
    "iqr": 1.5, "range": 9.0, "geomean": 3.129134644531898,
}  # fmt: skip
EVERY_OP = {op: (reduction(op, value, "s"), "ms") for op, value in STATISTICS.items()} | {
    "count": (reduction("count", 5.0, "s"), ""),
    "spread": (reduction("spread", 3.0, "s"), ""),
    "linear": (reduction("quantile", 7.6, "s", q=[9, 10], method="linear"), "ms"),
    "rank": (reduction("quantile", 2.5, "s", q=[2, 5], method="nearest_rank"), "ms"),
    "ratio": (reduction("ratio", 2000.0, "work", "m"), "FLOP/ms"),
    "difference": (reduction("difference", -1997.0, "m", "wait"), "ms"),
    "product": (reduction("product", 4e6, "ratio", "wait"), "FLOP"),
    "convert": (reduction("convert", 0.002, "ratio", unit="GFLOP/s"), "GFLOP/s"),
    "round": (reduction("round", 2.0, "rank", digits=0), "ms"),
}
case(
    "every-op",
    then(
        work=constant("work", 6000.0, "FLOP"),
        wait=constant("wait", 2.0, "s"),
        **{name: node for name, (node, _) in EVERY_OP.items()},
        **{f"c-{n}": claim(n, r["value"], 5, n, unit=unit) for n, (r, unit) in EVERY_OP.items()},
    ),
    claims={"p50": reads()}
    | {n: reads(r["value"], unit=unit) for n, (r, unit) in EVERY_OP.items()},
)
case(
    "pooled-and-divided",
    then(
        t=series("other", [6.0, 8.0], source="imported"),
        pooled=reduction("median", 4.0, "s", "t"),
        other=reduction("median", 7.0, "t"),
        ratio=reduction("ratio", 1.75, "other", "pooled"),
        both=reduction("range", 1.0, "m", "pooled"),
        a=claim("pooled", 4.0, 7, "pooled", source="imported"),
        b=claim("ratio", 1.75, 2, "ratio", unit="", source="imported"),
        d=claim("overlapping", 1.0, 7, "both", source="imported"),
    ),
    claims={
        "p50": reads(),
        "pooled": reads(4.0, samples=7, source="imported"),
        "ratio": reads(1.75, samples=2, unit="", source="imported"),
        "overlapping": reads(1.0, samples=7, source="imported"),
    },
)
case(
    "pointer-reformatted",
    spoil=edit("root.json", lambda d: b"\xef\xbb\xbf" + d.replace(b", ", b",\r\n\t") + b"\r\n"),
    claims={"p50": reads()},
)
case(
    "seal-unreachable",
    lambda forger: forger.seal("hidden", "second", x=discard("s")).seal("head", "second"),
    findings=["seal-unreachable"],
    claims={"p50": reads()},
)

case(
    "summary-without-samples",
    then(
        k=constant("their mean", 1.0, "ms", summary=True),
        n=reduction("difference", 2.0, "m", "k"),
        d=claim("p50", 2.0, 5, "n", source="declared"),
    ),
    claims={"p50": reads(2.0, source="declared")},
)

# Comparisons. With 12 pairs at 95 %, the interval leaves out one ratio on each side.

RULE = {
    "baseline": "a", "control": "a2", "precision": [1, 200], "confidence": [19, 20],
    "band": [1, 200], "widen": True, "gate": [1, 50], "instrument": "rig", "run": "",
}  # fmt: skip
QUIET = {"foreign": "foreign", "capacity": "capacity", "at_most": [1, 10]}
STEADY = {"clock": "clock", "throttled": None, "at_most": [1, 20]}
SLOWER = [1.0, 1.125, *[1.25] * 8, 1.5, 9.0]


def policy(**checks):
    return facts("policy", {"checks": [{"op": op, "params": p} for op, p in checks.items()]})


def comparison(run="", control=1.0, *, load=0.0, clock=(3, 3, 3)):
    """Nodes whose labels end in `run`. The effect is +25 %, so the band is 2.5 %."""
    rule, held = RULE | {"run": f"run{run}"}, abs(control - 1) <= 0.025
    b, a, a2, rounds, rules = (f"{label}{run}" for label in ("b", "a", "a2", "rounds", "policy"))
    verdict = "slower" if held else "inconclusive"
    return {
        "foreign": series("foreign", [load, 0.0], unit="s"),
        "capacity": series("capacity", [1.0, 1.0], unit="s"),
        "clock": series("clock", clock, unit="GHz"),
        rounds: facts("rounds", {"run": run}),
        rules: policy(aa_control=rule, quiet=QUIET, steady=STEADY),
        a: series("a", [1.0] * 12, rounds),
        a2: series("a2", [control] * 12, rounds),
        b: series("b", SLOWER, rounds, rules, a, a2, "foreign", "capacity", "clock"),
        f"aa{run}": reduction("aa_control", held, b, **rule),
        f"quiet{run}": reduction("quiet", load <= 0.2, b, **QUIET),
        f"steady{run}": reduction("steady", min(clock) == max(clock), b, **STEADY),
        f"v{run}": reduction("verdict", verdict, b),
        f"vc{run}": claim("verdict", verdict, 12, f"v{run}", unit=""),
        f"med{run}": reduction("median", 1.25, b),
        f"medc{run}": claim("p50", 1.25, 12, f"med{run}"),
    }


def compared(verdict="slower", standing="open", absolute=None):
    return {
        "verdict": reads(verdict, standing, 12, ""),
        "p50": reads(1.25, absolute or standing, 12),
    }


def judged(figure, spread, agreement):
    return then(
        **comparison(),
        j=constant("judge", figure),
        w=constant("spread", spread),
        u=reduction("undisputed", agreement != "disagrees", "b", "j", "w"),
        g=reduction("agreement", agreement, "b", "j", "w"),
    )


def controls(*ratios):
    runs = [comparison(f"-{i}", ratio) for i, ratio in enumerate(ratios)]
    return then(**{label: node for run in runs for label, node in run.items()})


PARTS = {"ratio": 1.25, "low": 1.125, "high": 1.5, "control": 1.0, "band": 0.025}
case(
    "paired",
    then(
        **comparison(),
        **{part: reduction("paired", value, "b", part=part) for part, value in PARTS.items()},
        gate=reduction("gate", "failed", "b"),
    ),
    claims=compared(),
)
REFUSED = compared("inconclusive", "refused")
case("paired-control-failed", then(**comparison(control=1.03125)), claims=REFUSED)
case("paired-under-load", then(**comparison(load=0.5)), claims=compared(absolute="refused"))
case("paired-drifting", then(**comparison(clock=(3, 3, 2))), claims=compared(absolute="refused"))
case("judge-agrees", judged(1.0625, 0.0625, "agrees"), claims=compared())
case("judge-disagrees", judged(0.95, 0.01, "disagrees"), claims=compared(standing="refused"))
case("judge-unresolved", judged(1.0, 0.5, "unresolved"), claims=compared())
case("instrument-redeemed", controls(2, 2, 1, 2), claims=REFUSED)
case(
    "instrument-condemned",
    controls(2, 2, 2, 1),
    findings=["instrument-condemned"],
    claims=compared(),
)

# A witness of (3) (2) = (c), with the operands kept. So w = 1/6, and s = 1.


def witness(c, residual=None, passed=None):
    def forge(forger):
        data = {k: struct.pack("<f", x) for k, x in {"a": 3, "b": 2, "output": c}.items()}
        tensors = {k: {"type": "fp32", "shape": [1, 1], "hash": digest(x)} for k, x in data.items()}
        fields = {"kernel": "matmul", "accumulator": 24, "options": {"tf32": False}, "nonce": ""}
        key = digest(cbor2.dumps(fields | {"tensors": tensors, "g": 1.0}, canonical=True))
        probes = [(x + 0.5) / 2**31 for x in struct.unpack("<16i", blake3(key).digest(64))]
        r = abs(c - 6) / 6 * (3 / 16 * math.fsum(x * x for x in probes)) ** 0.5
        holds = c == 6 if passed is None else passed
        fields["tensors"] = {k: one | {"seed": None} for k, one in tensors.items()}
        columns = {"size": c / 6, "slack": 2**-24 * c / 6, "magnitude": 1.0}
        verdict = "consistent" if holds else "wrong"
        then(
            acquire=facts("acquire", fields, {k: forger.blob(x) for k, x in data.items()}),
            key=reduction("challenge", f"blake3:{key.hex()}", "acquire"),
            policy=policy(witness={}),
            **{k: series(f"r/{k}", [x], unit="") for k, x in columns.items()},
            r=series(
                "r", [round(r, 6) if residual is None else residual], "key", "policy", *columns
            ),
            k=reduction("witness", holds, "r"),
            v=reduction("witnessed", verdict, "r", part="verdict"),
            d=claim("p50", verdict, 1, "v", unit=""),
        )(forger)

    return forge


case("witness-consistent", witness(6), claims={"p50": reads("consistent", "open", 1, "")})
case("witness-wrong", witness(7), claims={"p50": reads("wrong", "refused", 1, "")})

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
    case(name, spoil=edit(label, spoil), exit=2, findings=[finding])


def write(name, folder):
    forge, spoil, expected = CASES[name]
    forger = honest()
    if forge:
        forge(forger)
    forger.write(folder)
    if spoil:
        spoil(forger, folder)
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    for name in CASES:
        if not (FOLDER / name).exists():
            write(name, FOLDER / name)
