"""Paired comparisons and outside judges. The baseline is 1, so the samples are the ratios."""

import math
from fractions import Fraction

from tests.conformance.vectors.table import facts, fails, gives, measured, number, numbers, series

RULE = {
    "baseline": "a", "control": "a2", "precision": [1, 8], "confidence": [19, 20],
    "band": [1, 16], "widen": False, "gate": [1, 4], "instrument": "rig", "run": "run",
}  # fmt: skip
ROUNDS = facts("rounds")


def up(x):
    return math.nextafter(x, math.inf)


def down(x):
    return math.nextafter(x, 0)


def policy(*rules):
    return facts("policy", checks=[{"op": "aa_control", "params": rule} for rule in rules])


def arm(name, values, unit="ms", rounds=ROUNDS, source="measured"):
    return series(values, unit, rounds, name=name, source=source)


def candidate(values, control=1, *, a=None, a2=None, around=None, **rule):
    a, a2 = a or arm("a", [1] * len(values)), a2 or arm("a2", [control] * len(values))
    around = [ROUNDS, policy(RULE | rule)] if around is None else around
    return series(values, "ms", a, a2, *around, name="b")


def spanning(low, ratio, high):
    """Eight ratios, the fewest with an interval at 95 %, which then spans all of them."""
    return [high, *[ratio] * 6, low]


for name, ratios, verdict in [
    ("both ends at the precision", spanning(0.875, 1, 1.125), "equivalent"),
    ("the high end just past the precision", spanning(0.875, 1, up(1.125)), "inconclusive"),
    ("the low end just past the precision", spanning(down(0.875), 1, 1.125), "inconclusive"),
    ("above 1 but within the precision", spanning(1.0625, 1.125, 1.125), "equivalent"),
    ("just slower", spanning(up(1), up(1.125), 2), "slower"),
    ("the low end at 1", spanning(1, 1.5, 2), "inconclusive"),
    ("the ratio at 1 + precision", spanning(1.0625, 1.125, 2), "inconclusive"),
    ("just faster", spanning(0.5, down(0.875), down(1)), "faster"),
    ("the high end at 1", spanning(0.25, 0.5, 1), "inconclusive"),
    ("the ratio at 1 - precision", spanning(0.5, 0.875, 0.9375), "inconclusive"),
    ("seven rounds", [2] * 7, "inconclusive"),
]:
    gives(name, "verdict", [candidate(ratios)], verdict, "", len(ratios))
for name, ratios, gate in [
    ("the high end at the gate", spanning(1, 1, 1.25), "passed"),
    ("the high end just past the gate", spanning(1, 1, up(1.25)), "undecided"),
    ("the low end at the gate", spanning(1.25, 2, 2), "undecided"),
    ("the low end just past the gate", spanning(up(1.25), 2, 2), "failed"),
    ("seven rounds", [2] * 7, "undecided"),
]:
    gives(name, "gate", [candidate(ratios)], gate, "", len(ratios))
for ratio in (0.5, 1, 2):
    failed = [candidate([ratio] * 8, control=2)]
    gives(f"a failed control, at a ratio of {ratio}", "verdict", failed, "inconclusive", "", 8)
    gives(f"a failed control, at a ratio of {ratio}", "gate", failed, "undecided", "", 8)
TWICE = [2] * 8
gives("a gate of zero", "gate", [candidate([1] * 8, gate=[0, 1])], "passed", "", 8)
fails("no gate", "gate", [candidate(TWICE, gate=None)], "undefined")
fails("no gate, and a failed control", "gate", [candidate(TWICE, 2, gate=None)], "undefined")
TENTH = [candidate([1.1] * 8, precision=[1, 10], gate=[1, 10])]
gives("the float 1.1 is above 1 + 1/10", "verdict", TENTH, "slower", "", 8)
gives("the float 1.1 is above 1 + 1/10", "gate", TENTH, "failed", "", 8)

for name, ratio, control, widen, holds in [
    ("at the top of the band", 2, 1.0625, False, True),
    ("just above the band", 2, up(1.0625), False, False),
    ("at the bottom of the band", 2, 0.9375, False, True),
    ("just below the band", 2, down(0.9375), False, False),
    ("at a tenth of the effect", 6, 1.5, True, True),
    ("just past a tenth of the effect", 6, up(1.5), True, False),
    ("widening never narrows", 1, 1.0625, True, True),
]:
    given = [candidate([ratio] * 8, control, widen=widen)]
    gives(name, "aa_control", given, holds, "", 8, **RULE | {"widen": widen})
fails("not the rule", "aa_control", [candidate(TWICE)], "bad-params", **RULE | {"band": [1, 2]})
fails("no policy", "aa_control", [candidate(TWICE, around=[ROUNDS])], "bad-inputs", **RULE)


def part(name, given, which, value):
    gives(f"{which}, {name}", "paired", [given], value, "", len(given["series"]), part=which)


# With the ratios 1 to n, the interval is from k + 1 to n - k.
for n, confidence in [
    (8, [19, 20]),
    (11, [19, 20]),
    (12, [19, 20]),
    (40, [99, 100]),
    (7, [15, 16]),
]:
    alpha = 1 - Fraction(*confidence)
    k = max(k for k in range((n + 1) // 2) if (n + 1) * math.comb(n, k) <= alpha * 2**n)
    given = candidate(range(n, 0, -1), confidence=confidence)
    part(f"of {n} rounds at {confidence}", given, "low", k + 1)
    part(f"of {n} rounds at {confidence}", given, "high", n - k)
part("of one round at no confidence", candidate([3], confidence=[0, 1]), "low", 3)
MIXED = candidate([2, 30, 400], a=arm("a", [1, 100, 10]), a2=arm("a2", [3, 100, 5]))
part("position by position", MIXED, "ratio", 2)
part("position by position", MIXED, "control", 1)
part("of an even count", candidate([1, 2, 4, 8]), "ratio", 3)
part("not widened", candidate([6]), "band", 0.0625)
part("widened by a slowdown", candidate([6], widen=True), "band", 0.5)
part("widened by a speed-up", candidate([0.25], widen=True), "band", Fraction(3, 40))
part("that underflows", candidate([1e-300], 1e300, a=arm("a", [1e300])), "ratio", 0)
part("one unit in two spellings", candidate([2], a=arm("a", [1], "msec")), "ratio", 2)
for which in ("low", "high"):
    fails(f"{which}, of seven rounds", "paired", [candidate([2] * 7)], "undefined", part=which)
fails("an unknown part", "paired", [candidate(TWICE)], "bad-params", part="mean")
fails("the default left out", "paired", [candidate(TWICE)], "bad-params")

for key in ("a", "a2"):
    for name, other, finding in [
        ("in another unit", arm(key, [1, 1], "s"), "bad-inputs"),
        ("of another source", arm(key, [1, 1], source="imported"), "bad-inputs"),
        ("with fewer samples", arm(key, [1]), "bad-inputs"),
        ("with more samples", arm(key, [1, 1, 1]), "bad-inputs"),
        ("of other rounds", arm(key, [1, 1], rounds=facts("rounds", run=2)), "bad-inputs"),
        ("under another name", arm("c", [1, 1]), "bad-inputs"),
        ("with a zero", arm(key, [1, 0]), "undefined"),
        ("with a negative sample", arm(key, [1, -1]), "undefined"),
    ]:
        fails(
            f"the {'baseline' if key == 'a' else 'control'} {name}",
            "verdict",
            [candidate([2, 2], **{key: other})],
            finding,
        )
LIMIT = {"statistic": "max", "params": {}, "at_least": None, "at_most": 9.0}
CHECKS = [{"op": "aa_control", "params": RULE}, {"op": "limit", "params": LIMIT}]
SAME_RULE = [policy(RULE), facts("policy", checks=CHECKS)]
NOTE, TWO_RULES = facts("note"), [policy(RULE), policy(RULE | {"run": "another"})]
for name, given, finding in [
    ("a candidate with a zero", candidate([0, 1]), "undefined"),
    ("a ratio that overflows", candidate([1e300], a=arm("a", [1e-300])), "undefined"),
    (
        "one rule twice in a policy",
        candidate([2], around=[ROUNDS, policy(RULE, RULE)]),
        "bad-inputs",
    ),
    ("one policy listed twice", candidate([2], around=[ROUNDS, *[policy(RULE)] * 2]), "bad-inputs"),
    ("one rule in two policies", candidate([2], around=[ROUNDS, *SAME_RULE]), "bad-inputs"),
    ("two rules", candidate([2], around=[ROUNDS, *TWO_RULES]), "bad-inputs"),
    (
        "the baseline listed twice",
        candidate([2], around=[ROUNDS, policy(RULE), arm("a", [1])]),
        "bad-inputs",
    ),
    (
        "the baseline as its own control",
        series([2], "ms", arm("a", [1]), ROUNDS, policy(RULE | {"control": "a"})),
        "bad-inputs",
    ),
    ("a candidate outside the rounds", candidate([2], around=[policy(RULE)]), "bad-inputs"),
    (
        "a common input of another role",
        candidate(
            [2],
            a=arm("a", [1], rounds=NOTE),
            a2=arm("a2", [1], rounds=NOTE),
            around=[NOTE, policy(RULE)],
        ),
        "bad-inputs",
    ),
]:
    fails(name, "verdict", [given], finding)
fails("two candidates", "verdict", [candidate([2]), candidate([3])], "bad-inputs")


def judged(name, ours, samples, figure, spread, agreement, unit=""):
    inputs = [ours, *numbers(figure, spread, unit=unit)]
    gives(name, "agreement", inputs, agreement, "", samples)
    gives(name, "undisputed", inputs, agreement != "disagrees", "", samples)


OURS = candidate(spanning(1.25, 1.5, 2))
judged("their range touches our low end", OURS, 8, 1, 0.25, "agrees")
judged("their range is just below ours", OURS, 8, 1, down(0.25), "disagrees")
judged("their range touches our high end", OURS, 8, 2.25, 0.25, "agrees")
judged("their range is just above ours", OURS, 8, up(2.25), 0.25, "disagrees")
judged("an effect as large as their spread", OURS, 8, 1.5, 0.5, "unresolved")
judged("an effect just above their spread", OURS, 8, 1.5, down(0.5), "agrees")
judged("a small effect, and they are far off", OURS, 8, 9, 1, "disagrees")
judged("a speed-up above their spread", candidate([0.5] * 8), 8, 0.5, 0.25, "agrees")
judged("in percent", OURS, 8, 100, 25, "agrees", "%")
judged("no interval", candidate([2] * 7), 7, 9, 0, "unresolved")
judged("a number is never unresolved", measured(1, 3, "s"), 3, 1500, 500, "agrees", "ms")
judged("a number that they miss", measured(1, 3, "s"), 3, 1500, 499, "disagrees", "ms")
fails("a negative spread", "agreement", numbers(1, 1, -1), "undefined")
fails("no spread", "agreement", numbers(1, 1), "bad-inputs")
fails("a series without pairs", "agreement", [series([1]), *numbers(1, 1)], "bad-inputs")
fails("a figure in B", "agreement", [number(1, "s"), *numbers(1, 1, unit="B")], "unit-mismatch")
