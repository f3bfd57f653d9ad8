"""Which claim of a name is current, and how far each check, discard and unknown op reaches."""

from tests.conformance.cases import LIMIT, case, only, reads
from tests.conformance.valid import QUIET, RULE, comparison, policy
from tests.forger import Forger, claim, constant, discard, facts, reduction, series, unmeasured

DECLARED = {"unit": "", "source": "declared"}
X = {"x": series("x", [4, 5, 6]), "m": reduction("median", 5.0, "x")}
P50 = claim("p50", 5.0, 3, "m")
FALSE = reduction("limit", False, "x", **LIMIT | {"at_most": 0.25})


def standings(**named):
    return {name: {"standing": standing} for name, standing in named.items()}


def guarded(label, values, holds):
    """A series under a policy, with its check and its median. The values are sorted."""
    return {
        "policy": policy(limit=LIMIT),
        label: series(label, values, "policy"),
        f"{label} check": reduction("limit", holds, label, **LIMIT),
        f"{label} median": reduction("median", float(values[1]), label),
    }


GOOD, BAD = guarded("good", [4, 5, 6], True), guarded("bad", [1, 5, 9], False)

# Only a series behind the value makes a claim `open`, but any node that it rests on can refuse it.
case(
    "support-confers-nothing",
    only(
        **X | GOOD,
        checked=claim("checked", 5.0, 3, "good median"),
        by_series=claim("by_series", 5.0, 3, "m", "good"),
        by_check=claim("by_check", 5.0, 3, "m", "good check"),
        by_claim=claim("by_claim", 5.0, 3, "m", "checked"),
        by_policy=claim("by_policy", 5.0, 3, "m", "policy"),
        y=series("y", [5], "good"),
        n=reduction("median", 5.0, "y"),
        by_condition=claim("by_condition", 5.0, 1, "n"),
        k=constant("k", 1.0) | {"inputs": ["policy"]},
        constant=claim("constant", 1.0, 0, "k", **DECLARED),
        both=reduction("difference", 0.0, "m", "good median"),
        operand=claim("operand", 0.0, 3, "both"),
        renamed=claim("renamed", 5.0, 3, "checked"),
    ),
    claims=standings(checked="open", operand="open", renamed="open", constant="unchecked")
    | standings(by_series="unchecked", by_check="unchecked", by_claim="unchecked")
    | standings(by_policy="unchecked", by_condition="unchecked"),
)
case(
    "support-refuses-and-withdraws",
    only(
        **X | BAD,
        refused=claim("refused", 5.0, 3, "m", "bad"),
        y=series("y", [5], "bad"),
        n=reduction("median", 5.0, "y"),
        by_condition=claim("by_condition", 5.0, 1, "n"),
        note=facts("note", {}),
        withdrawn=claim("withdrawn", 5.0, 3, "m", "note"),
        d=discard("note"),
        p50=P50,
    ),
    claims=standings(
        refused="refused", by_condition="refused", withdrawn="withdrawn", p50="unchecked"
    ),
)
case(
    "standing-precedence",
    only(
        **BAD,
        u=unmeasured("unmeasured", "busy") | {"inputs": ["bad"]},
        c=claim("refused", 5.0, 3, "bad median"),
        gone_u=unmeasured("gone_unmeasured", "busy"),
        gone_c=claim("gone_refused", 5.0, 3, "bad median"),
        d=discard("gone_u"),
        e=discard("gone_c"),
    ),
    claims=standings(refused="refused", gone_unmeasured="withdrawn", gone_refused="withdrawn")
    | {"unmeasured": reads(None, "unmeasured", 0, **DECLARED)},
)
case(
    "claim-of-false-check",
    only(x=X["x"], k=FALSE, c=claim("held", False, 3, "k", unit="")),
    claims={"held": reads(False, "refused", 3, "")},
)
case(
    "check-refuses-only-its-subject",
    only(
        **X,
        far=constant("far", 9.0, "ms"),
        spread=constant("spread", 1.0, "ms"),
        k=reduction("undisputed", False, "m", "far", "spread"),
        top=reduction("max", 6.0, "x"),
        p50=P50,
        c=claim("max", 6.0, 3, "top"),
        d=claim("far", 9.0, 0, "far", source="declared"),
    ),
    claims=standings(p50="refused", max="unchecked", far="unchecked"),
)
case(
    "policy-empty",
    only(p=policy(), x=series("x", [4, 5, 6], "p"), m=X["m"], c=P50),
    claims=standings(p50="unchecked"),
)
case(
    "check-of-other-series",
    only(**GOOD, x=series("x", [4, 5, 6], "policy"), m=X["m"], c=P50),
    claims=standings(p50="refused"),
)
case(
    "check-of-second-policy-left-out",
    only(
        policy=GOOD["policy"],
        second=policy(limit=LIMIT | {"at_most": 0.75}),
        x=series("x", [4, 5, 6], "policy", "second"),
        m=X["m"],
        k=reduction("limit", True, "x", **LIMIT),
        c=P50,
    ),
    claims=standings(p50="refused"),
)
# `undisputed` takes three inputs, so it can never be the check that a series requires.
case(
    "required-check-with-extra-inputs",
    only(
        rounds=facts("rounds", {}),
        policy=policy(aa_control=RULE, undisputed={}),
        **{arm: series(arm, [1.0] * 8, "rounds") for arm in ("a", "a2")},
        b=series("b", [2.0] * 8, "rounds", "policy", "a", "a2"),
        aa=reduction("aa_control", True, "b", **RULE),
        figure=constant("figure", 2.0),
        spread=constant("spread", 0.5),
        k=reduction("undisputed", True, "b", "figure", "spread"),
        v=reduction("verdict", "slower", "b"),
        c=claim("verdict", "slower", 8, "v", unit=""),
    ),
    claims=standings(verdict="refused"),
)

# A false guard does not count along a path from one of five ops straight to a series.
JUDGE = {"figure": constant("figure", 1.25), "spread": constant("spread", 0.125)}
EXEMPT = {
    "aa_control": reduction("aa_control", True, "b", **RULE),
    "paired": reduction("paired", 1.25, "b", part="ratio"),
    "gate": reduction("gate", "failed", "b"),
    "agreement": reduction("agreement", "agrees", "b", *JUDGE),
    "above_paired": reduction("round", 1.0, "paired", digits=0),
}
NOT_EXEMPT = {
    "undisputed": reduction("undisputed", True, "b", *JUDGE),
    "size": reduction("count", 12.0, "b"),
    "paired_and_absolute": reduction("product", 15.0, "paired", "size"),
    "agreement_of_absolute": reduction("agreement", "disagrees", "size", *JUDGE),
    "agreement_with_absolute": reduction("agreement", "disagrees", "b", "size", "spread"),
}


def claimed(reductions):
    return reductions | {
        f"claim {label}": claim(label, node["value"], 12, label, unit="")
        for label, node in reductions.items()
    }


for name, fault in {"load": {"load": 0.5}, "drift": {"clock": (3, 3, 2)}}.items():
    case(
        f"exemption-from-{name}",
        only(
            **comparison(**fault) | JUDGE | claimed(EXEMPT | NOT_EXEMPT),
            supported=claim("supported", "slower", 12, "v", "b", unit=""),
        ),
        claims=standings(verdict="open", p50="refused", supported="refused")
        | standings(**dict.fromkeys(EXEMPT, "open"), **dict.fromkeys(NOT_EXEMPT, "refused")),
    )
UNGUARDED = {label: node for label, node in comparison().items() if label != "quiet"}
REFUSED = standings(verdict="refused", p50="refused")
case("exemption-not-for-absent-guard", only(**UNGUARDED), claims=REFUSED)
case(
    "exemption-not-for-limit",
    only(**comparison(), k=reduction("limit", False, "b", **LIMIT)),
    claims=REFUSED,
)
LOADED_BASELINE = comparison() | {"a": series("a", [1.0] * 12, "rounds", "load", "capacity")}
case(
    "exemption-reaches-baseline",
    only(
        load=series("foreign", [2.0], unit="s"),
        **LOADED_BASELINE,
        k=reduction("quiet", False, "a", **QUIET),
    ),
    claims=standings(verdict="open", p50="refused"),
)


# Rivals. Each stands in a seal of its own, and the head merges these.
def rivals(name, discarded, reported, standing):
    """`discarded` and `reported` count the three rivals in the order of their ids."""
    nodes = {f"k{value}": constant("k", float(value)) for value in range(3)}
    claims = {f"c{i}": claim("n", float(i), 0, f"k{i}", **DECLARED) for i in range(3)}
    ordered = sorted(claims, key=Forger().seal("ids", **nodes, **claims).id)

    def forge(forger):
        only(**nodes)(forger)
        for label, node in claims.items():
            forger.seal(f"seal {label}", "only", **{label: node})
        discards = {f"discard {i}": discard(ordered[i]) for i in discarded}
        forger.seal("merge", *(f"seal {label}" for label in claims), **discards)

    value = claims[ordered[reported]]["value"]
    case(name, forge, claims={"n": reads(value, standing, 0, **DECLARED)})


rivals("rivals-least-id", [], 0, "conflicted")
rivals("rivals-least-withdrawn", [0], 1, "conflicted")
rivals("rivals-one-left", [0, 1], 2, "conflicted")
rivals("rivals-all-withdrawn", [0, 1, 2], 0, "withdrawn")
case(
    "rivals-unmeasured",
    lambda forger: (
        only(u=unmeasured("n", "busy"))(forger)
        .seal("other", v=unmeasured("n", "absent"))
        .seal("merge", "only", "other")
    ),
    claims=standings(n="conflicted"),
)


# An unknown op leaves the archive unjudged, but its claims are still reported.
def unknown(name, claims, **nodes):
    case(name, only(**X | nodes), exit=2, findings=["unknown-op"], claims=claims)


NEW = reduction("x-never-an-op", 1.0, "x")
NO_VALUE = reads(None, "unverifiable", 0, **DECLARED)
unknown("unknown-op-unrelated", {"p50": reads(5.0, samples=3)}, new=NEW, c=P50)
unknown("unknown-op-claimed", {"p50": NO_VALUE}, new=NEW, c=claim("p50", 9.0, 9, "new"))
unknown(
    "unknown-op-as-support",
    {"p50": reads(5.0, "unverifiable", 3)},
    new=NEW,
    c=claim("p50", 5.0, 3, "m", "new"),
)
unknown(
    "unknown-op-hides-params-and-inputs",
    {},
    new=NEW,
    note=facts("note", {}),
    junk=reduction("median", 1.0, "new", junk=1),
    mixed=reduction("ratio", 1.0, "new", "note"),
)
unknown(
    "unknown-op-as-check",
    {"p50": reads(5.0, "unverifiable", 3)},
    new=NEW | {"value": True},
    c=P50,
    d=discard("x"),
)
unknown(
    "unknown-op-behind-check",
    standings(p50="unverifiable"),
    new=NEW,
    k=reduction("undisputed", True, "m", "new", "new"),
    c=P50,
)
unknown(
    "unknown-op-required",
    standings(p50="unverifiable"),
    p=policy(**{"x-never-an-op": {}}),
    y=series("y", [5.0] * 3, "p"),
    n=reduction("median", 5.0, "y"),
    c=claim("p50", 5.0, 3, "n"),
)
