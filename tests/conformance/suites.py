"""The standing of a suite's mean and gate follows from that of every comparison in it."""

from tests.conformance.cases import case, only, reads
from tests.conformance.comparisons import RULE
from tests.conformance.valid import QUIET, policy
from tests.forger import claim, facts, reduction, series

LISTING = {
    "gate": [1, 20],
    "allow_changed": False,
    "baseline": "1",
    "candidate": "2",
    "parents": [],
}


def suite(mean, gate, *, control=1.0, load=0.0, verdict=None):
    """Two benchmarks whose ratios are 1. `control` is the second one's."""
    listed = [{"benchmark": name, "status": "compared", "why": ""} for name in "pq"]
    nodes = {
        "foreign": series("foreign", [load], unit="s"),
        "capacity": series("capacity", [1.0], unit="s"),
        "policy": policy(comparison_control=RULE, quiet=QUIET),
        "listing": facts("suite", LISTING | {"benchmarks": listed}),
    }
    for name, again in (("p", 1.0), ("q", control)):
        rounds, arms = f"{name} rounds", {"a": 1.0, "a2": again, "b2": again}
        nodes[rounds] = facts("rounds", {"run": name})
        nodes[f"{name} method"] = facts("method", {"benchmark": name})
        nodes |= {f"{name} {arm}": series(arm, [x] * 8, rounds) for arm, x in arms.items()}
        context = [rounds, f"{name} method", "policy", "foreign", "capacity"]
        nodes[name] = series("b", [1.0] * 8, *context, *(f"{name} {arm}" for arm in arms))
        nodes[f"{name} aa"] = reduction("comparison_control", again == 1, name, **RULE)
        nodes[f"{name} quiet"] = reduction("quiet", load == 0, name, **QUIET)
    if verdict:
        nodes["v"] = reduction("suite_verdict", verdict, "p", "q")
        nodes["vc"] = claim("verdict", verdict, 8, "v", unit="")
    return only(
        **nodes,
        m=reduction("suite", mean, "p", "q", part="ratio"),
        mc=claim("ratio", mean, 8, "m", unit=""),
        g=reduction("suite_gate", gate, "listing", "p", "q"),
        gc=claim("gate", gate, 8, "g", unit=""),
    )


for name, gate, standing, changes in [
    ("passed", "passed", "open", {}),
    ("under-load", "passed", "open", {"load": 0.5}),
    ("control-failed", "undecided", "refused", {"control": 2.0}),
]:
    claims = {"gate": reads(gate, standing, 8, ""), "ratio": reads(1.0, standing, 8, "")}
    case(f"suite-{name}", suite(1.0, gate, **changes), claims=claims)

for verdict, gate, standing, control in [
    ("equivalent", "passed", "open", 1.0),
    ("inconclusive", "undecided", "refused", 2.0),
]:
    values = {"gate": gate, "ratio": 1.0, "verdict": verdict}
    claims = {name: reads(value, standing, 8, "") for name, value in values.items()}
    case(f"suite-{verdict}", suite(1.0, gate, control=control, verdict=verdict), claims=claims)
