"""Standing under the second rule for comparisons, and how its controls condemn and restore."""

from tests.conformance import condemnation
from tests.conformance.cases import case, only, reads
from tests.conformance.valid import QUIET, policy
from tests.conformance.valid import RULE as FIRST_RULE
from tests.forger import claim, constant, facts, reduction, series

RULE = FIRST_RULE | {
    "again": "b2", "clock": "own", "together": False, "one_core": False, "builds": False,
    "uncounted": False,
}  # fmt: skip


def gated(gate, *, control=1.0, load=0.0, output="x", checked=True, more=(), **changes):
    """Every time of the candidate is 1, and so is the baseline's first."""
    rule, arms = RULE | changes, ("a", "a2", "b2", "foreign", "capacity", "outputs")
    checks = {
        "aa": reduction("comparison_control", control == 1, "b", **rule),
        "quiet": reduction("quiet", load == 0, "b", **QUIET),
    }
    if checked:
        checks["same"] = reduction("same_output", output == "x", "b")
    return only(
        foreign=series("foreign", [load], unit="s"),
        capacity=series("capacity", [1.0], unit="s"),
        rounds=facts("rounds", {}),
        outputs=facts("outputs", {"baseline": ["x"], "candidate": [output]}),
        policy=policy(comparison_control=rule, quiet=QUIET, same_output={}),
        a=series("a", [1.0] * 8, "rounds"),
        a2=series("a2", [control] * 8, "rounds"),
        b2=series("b2", [1.0] * 8, "rounds"),
        b=series("b", [1.0] * 8, "rounds", "policy", *arms),
        **checks,
        **dict(more),
        g=reduction("comparison_gate", gate, "b"),
        gc=claim("gate", gate, 8, "g", unit=""),
        m=reduction("median", 1.0, "b"),
        mc=claim("p50", 1.0, 8, "m"),
    )


for name, gate, standing, absolute, changes in [
    ("passed", "passed", "open", "open", {}),
    ("under-load", "passed", "open", "refused", {"load": 0.5}),
    ("wall-under-load", "undecided", "open", "refused", {"load": 0.5, "clock": "wall"}),
    ("control-failed", "undecided", "refused", "refused", {"control": 2.0}),
    ("output-differs", "failed", "refused", "refused", {"output": "y"}),
    ("output-check-left-out", "passed", "refused", "refused", {"checked": False}),
]:
    claims = {"gate": reads(gate, standing, 8, ""), "p50": reads(1.0, absolute, 8)}
    case(f"comparison-{name}", gated(gate, **changes), claims=claims)

JUDGED = {
    "ratio": reduction("comparison", 1.0, "b", part="ratio"),
    "verdict": reduction("comparison_verdict", "equivalent", "b"),
    "figure": constant("judge", 2.0),
    "spread": constant("spread", 0.5),
    "agreement": reduction("comparison_agreement", "disagrees", "b", "figure", "spread"),
    "undisputed": reduction("comparison_undisputed", False, "b", "figure", "spread"),
}
case(
    "comparison-disputed",
    gated("passed", more=JUDGED),
    claims={"gate": reads("passed", "refused", 8, ""), "p50": reads(1.0, "refused", 8)},
)

# The baseline's second run, and how the rule differs.
HELD, FAILED, UNRESOLVED = [1.0] * 8, [2.0] * 8, [1.0, *[2.0] * 7]
MARKS = {
    "-": (FAILED, {}),
    "+": (HELD, {}),
    "?": (UNRESOLVED, {}),
    "-builds": (FAILED, {"builds": True}),
    "+builds": (HELD, {"builds": True}),
    "+loose": (HELD, {"band": [1, 199]}),
}


def controls(text, seal="new"):
    """In "a- b+ c?", the control of the run `a` fails, b's holds, and c's is unresolved."""
    nodes = {"rounds": facts("rounds", {})}
    for position, word in enumerate(text.split()):
        times, changes = MARKS[word[1:]]
        rule, at = RULE | {"run": word[0], "widen": False} | changes, f"{seal}{position}"
        arms = {"a 8": series("a", HELD, "rounds"), "b2": series("b2", HELD, "rounds")}
        arms[f"a2 {times}"] = series("a2", times, "rounds")
        nodes |= arms | {
            f"rule {at}": policy(comparison_control=rule),
            f"b {at}": series(f"b{at}", HELD, "rounds", f"rule {at}", *arms),
            f"check {at}": reduction("comparison_control", times != FAILED, f"b {at}", **rule),
        }
    return nodes


for name, text, condemned in [
    ("of-three-intervals", "a- b- c-", True),
    ("ended-by-held", "a- b- d+ c-", False),
    ("not-ended-by-unresolved", "a- b- d? c-", True),
    ("of-unresolved", "a? b? c?", False),
    ("of-builds", "a- b- c-builds", False),
    ("not-ended-by-builds", "a- b- d+builds c-", True),
    ("restored", "a- b- c- d+ e? f+ g+", False),
    ("two-held", "a- b- c- d+ e+ e+", True),
    ("held-not-in-a-row", "a- b- c- d+ e+ f- g+", True),
    ("not-restored-loosely", "a- b- c- d+ e+ f+loose", True),
    ("condemned-again", "a- b- c- d+ e+ f+ g- h- i-", True),
    ("restored-starts-afresh", "a- b- c- d+ e+ f+ g- h-", False),
]:
    condemnation.streak(name, only(**controls(text)), condemned)

earlier = condemnation.controls
condemnation.streak("not-restored-by-first-rule", only(**earlier("a- b- c- d+ e+ f+")), True)
condemnation.streak(
    "of-first-rule-restored", only(**earlier("a- b- c-") | controls("d+ e+ f+")), False
)


def restored_on_a_branch(forger):
    only(**controls("a- b- c-"))(forger).seal("restored", "only", **controls("d+ e+ f+", "one"))
    forger.seal("stale", "only", **controls("g?", "two")).seal("merge", "restored", "stale")


condemnation.streak("restored-on-a-branch", restored_on_a_branch, False)
