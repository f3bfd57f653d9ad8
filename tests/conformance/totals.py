"""Standing under the rule of totals, of a comparison and of a suite, and how its controls count."""

from tests.conformance import comparisons, condemnation
from tests.conformance.cases import case, lie, only, reads
from tests.conformance.suites import LISTING
from tests.conformance.valid import QUIET, policy
from tests.forger import claim, constant, facts, reduction, series

RULE = {key: value for key, value in comparisons.RULE.items() if key not in ("control", "again")}
RULE |= {"typical": None, "among": 1, "under_load": None, "distinct": True}
CLOCKS = {
    clock: {"candidate": f"b {clock}", "baseline": f"a {clock}", "typical": "typical"}
    for clock in ("cpu", "unqueued")
}
# The candidate's times. The baseline's are all 1, and so is the ratio.
HELD, FAILED, UNRESOLVED = [1.0] * 16, [1.5, 0.5] * 8, [1.0, 1.0, *[1.5, 0.5] * 7]


def judged(verdict, gate, /, *, times=HELD, load=0.0, figure=1.0, status="new", **changes):
    """Every op of the rule, with a claim of each that is no check."""
    rule = RULE | changes
    arms = {
        name: series(name, HELD, "rounds")
        for name in ("a", "a cpu", "b cpu", "a unqueued", "b unqueued")
    }
    arms["typical"] = series("typical", HELD, "rounds", unit="")
    listed = [
        {"benchmark": name, "status": how, "why": ""}
        for name, how in (("p", "compared"), ("q", status))
    ]
    agreement = "unresolved" if figure == 1 else "disagrees"
    results = {
        "ratio": reduction("totals", 1.0, "b", part="ratio"),
        "verdict": reduction("totals_verdict", verdict, "b"),
        "gate": reduction("totals_gate", gate, "b"),
        "agreement": reduction("totals_agreement", agreement, "b", "figure", "spread"),
        "mean": reduction("totals_suite", 1.0, "b", part="ratio"),
        "mean verdict": reduction("totals_suite_verdict", verdict, "b"),
        "suite": reduction(
            "totals_suite_gate", gate if status == "new" else "undecided", "listing", "b"
        ),
    }
    nodes = {
        "foreign": series("foreign", [load], unit="s"),
        "capacity": series("capacity", [1.0], unit="s"),
        "rounds": facts("rounds", {}),
        "method": facts("method", {"benchmark": "p"}),
        "listing": facts("suite", LISTING | {"benchmarks": listed}),
        "policy": policy(totals_control=rule, quiet=QUIET),
        **arms,
        "b": series("b", times, "rounds", "method", "policy", "foreign", "capacity", *arms),
        "aa": reduction("totals_control", times != FAILED, "b", **rule),
        "quiet": reduction("quiet", load == 0, "b", **QUIET),
        "figure": constant("judge", figure),
        "spread": constant("spread", 0.5),
        "undisputed": reduction("totals_undisputed", figure == 1, "b", "figure", "spread"),
        **results,
    }
    values = {name: node["value"] for name, node in results.items()}
    nodes |= {f"{name} claim": claim(name, x, 16, name, unit="") for name, x in values.items()}
    return nodes | {"m": reduction("median", 1.0, "b"), "mc": claim("p50", 1.0, 16, "m")}, values


LOADED = {"load": 0.5, "clock": "wall"}
for name, verdict, gate, standing, absolute, changes in [
    ("passed", "equivalent", "passed", "open", "open", {"typical": "typical"}),
    ("wall-under-load", "equivalent", "undecided", "open", "refused", LOADED),
    ("two-clocks", "equivalent", "passed", "open", "refused", LOADED | {"under_load": CLOCKS}),
    ("control-failed", "inconclusive", "undecided", "refused", "refused", {"times": FAILED}),
    ("disputed", "equivalent", "passed", "refused", "refused", {"figure": 2.0}),
    ("suite-unfinished", "equivalent", "passed", "open", "open", {"status": "unfinished"}),
]:
    nodes, values = judged(verdict, gate, **changes)
    claims = {key: reads(value, standing, 16, "") for key, value in values.items()}
    case(f"totals-{name}", only(**nodes), claims=claims | {"p50": reads(1.0, absolute, 16)})

for name, gate, limit in [("passed", "passed", [1, 1]), ("without-room", "undecided", [1, 2])]:
    nodes, values = judged("equivalent", "undecided", load=0.25, clock="wall", gate=limit)
    for op, inputs in [("bounded_gate", ["b"]), ("bounded_suite_gate", ["listing", "b"])]:
        nodes |= {op: reduction(op, gate, *inputs), f"{op} claim": claim(op, gate, 16, op, unit="")}
        values[op] = gate
    claims = {key: reads(value, "open", 16, "") for key, value in values.items()}
    case(f"bounded-{name}", only(**nodes), claims=claims | {"p50": reads(1.0, "refused", 16)})

SIZE = {"baseline": "a size", "floor": 0, "precision": [1, 20], "gate": [1, 10], "uncounted": False}
for gate, size, direction in [("passed", 100.0, "the same"), ("failed", 200.0, "higher")]:
    nodes, values = judged("equivalent", "passed")
    nodes |= {
        "size": facts("size", SIZE),
        "a size": series("a size", [100.0] * 16, unit="B"),
        "b size": series("b size", [size] * 16, "size", "method", "a size", unit="B"),
    }
    claims = {key: reads(value, "open", 16, "") for key, value in values.items()}
    for op, value, inputs, standing in [
        ("size_verdict", direction, ["b size"], "unchecked"),
        ("size_gate", gate, ["b size"], "unchecked"),
        ("size_suite_gate", gate, ["listing", "b", "b size"], "open"),
    ]:
        nodes[op], nodes[f"{op} claim"] = (
            reduction(op, value, *inputs),
            claim(op, value, 16, op, unit=""),
        )
        claims[op] = reads(value, standing, 16, "")
    case(f"size-{gate}", only(**nodes), claims=claims | {"p50": reads(1.0, "open", 16)})

HONEST, _ = judged("equivalent", "passed", status="unfinished")
UNFINISHED = facts(
    "suite", LISTING | {"benchmarks": [{"benchmark": "q", "status": "unfinished", "why": ""}]}
)
for name, node, finding in [
    (
        "totals-unfinished-passed",
        reduction("totals_suite_gate", "passed", "listing", "b"),
        "reduction-value",
    ),
    (
        "totals-among-chosen-afterwards",
        reduction("totals_control", True, "b", **RULE | {"among": 2}),
        "bad-params",
    ),
    ("totals-read-by-second-rule", reduction("comparison_gate", "passed", "b"), "bad-inputs"),
    ("suite-unfinished", reduction("suite_gate", "undecided", "unfinished"), "bad-inputs"),
]:
    lie(name, only(**HONEST, unfinished=UNFINISHED, lie=node), finding)

MARKS = {
    "-": (FAILED, {}),
    "+": (HELD, {}),
    "?": (UNRESOLVED, {}),
    "-builds": (FAILED, {"builds": True}),
    "+loose": (HELD, {"band": [1, 199]}),
}


def controls(text):
    """As `comparisons.controls` reads it."""
    nodes = {"rounds": facts("rounds", {}), "a 16": series("a", HELD, "rounds")}
    for position, word in enumerate(text.split()):
        times, changes = MARKS[word[1:]]
        rule, at = RULE | {"run": word[0], "widen": False} | changes, f"totals{position}"
        nodes |= {
            f"rule {at}": policy(totals_control=rule),
            f"b {at}": series(f"b{at}", times, "rounds", f"rule {at}", "a 16"),
            f"check {at}": reduction("totals_control", times != FAILED, f"b {at}", **rule),
        }
    return nodes


for name, earlier, text, condemned in [
    ("of-totals", "", "a- b- d? c-", True),
    ("of-totals-ended-by-held", "", "a- b- d+ c-", False),
    ("of-totals-of-builds", "", "a- b- c-builds", False),
    ("of-two-rules", "a- b-", "c-", True),
    ("restored-by-totals", "a- b- c-", "d+ e+ f+", False),
    ("not-restored-by-loose-totals", "a- b- c-", "d+ e+ f+loose g?", True),
]:
    condemnation.streak(name, only(**comparisons.controls(earlier) | controls(text)), condemned)
