"""Archives that hold, and the rules of comparisons and witnesses."""

import math
import struct

import cbor2
from blake3 import blake3

from tests.conformance.cases import LIMIT, branches, case, change, edit, reads, then, under_policy
from tests.forger import (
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
    "band": [1, 200], "widen": True, "gate": [1, 50], "instrument": "rig", "run": "run",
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


def witness(c, residual=None, passed=None, **more):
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
            **more,
        )(forger)

    return forge


case("witness-consistent", witness(6), claims={"p50": reads("consistent", "open", 1, "")})
case(
    "witness-informative",
    witness(6, i=reduction("informative", True, "r")),
    claims={"p50": reads("consistent", "open", 1, "")},
)
case("witness-wrong", witness(7), claims={"p50": reads("wrong", "refused", 1, "")})
