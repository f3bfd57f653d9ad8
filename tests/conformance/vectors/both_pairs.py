"""The ops of the second rule for comparisons. The baseline's first run is always 1."""

from fractions import Fraction

from tests.conformance.vectors.comparisons import ROUNDS, arm, down, spanning, up
from tests.conformance.vectors.table import facts, fails, gives, numbers, series

RULE = {
    "baseline": "a", "control": "a2", "again": "b2", "precision": [1, 8], "confidence": [19, 20],
    "band": [1, 16], "widen": False, "gate": [1, 4], "instrument": "rig", "run": "run",
    "clock": "own", "together": False, "one_core": False, "builds": False, "uncounted": False,
}  # fmt: skip
QUIET = {"op": "quiet", "params": {"foreign": "f", "capacity": "c", "at_most": [1, 8]}}
SAME_OUTPUT = {"op": "same_output", "params": {}}


def watched(load, outputs):
    """The inputs that tell of the load and the outputs, and their checks."""
    given, checks = [], []
    if load is not None:
        given += [series([load], "s", name="f"), series([1], "s", name="c")]
        checks.append(QUIET)
    if outputs:
        given.append(facts("outputs", baseline=outputs[0], candidate=outputs[1]))
        checks.append(SAME_OUTPUT)
    return given, checks


def candidate(values, control=1, *, again=None, load=None, outputs=None, checks=(), **rule):
    count = len(values)
    controls = control if isinstance(control, list) else [control] * count
    given = [arm("a", [1] * count), arm("a2", controls), arm("b2", again or values), ROUNDS]
    watches, required = watched(load, outputs)
    checks = [{"op": "comparison_control", "params": RULE | rule}, *checks, *required]
    return series(values, "ms", *given, *watches, facts("policy", checks=checks), name="b")


def part(name, given, which, value):
    gives(f"{which}, {name}", "comparison", [given], value, "", len(given["series"]), part=which)


part("of both pairs", candidate([2], 3, again=[10]), "ratio", 3)
part("of both pairs", candidate([2], 3, again=[10]), "control", 3)
# The control is 1.25, so the baseline's sum is 2.25, and the ratios are 1, 2 and 4.
WIDENED = candidate(spanning(1.125, 2.25, 4.5), 1.25)
part("widened by the control", WIDENED, "low", 0.75)
part("widened by the control", WIDENED, "high", 4.25)
part("widened by a control below 1", candidate([0.875] * 8, 0.75), "high", 1.25)
part("never below zero", candidate([2] * 8, 3), "low", 0)
for which, value in (("control_low", 0.5), ("control_high", 2)):
    part("of eight rounds", candidate([1] * 8, spanning(0.5, 1, 2)), which, value)
for which in ("low", "high", "control_low", "control_high"):
    fails(f"{which}, of seven rounds", "comparison", [candidate([2] * 7)], "undefined", part=which)
part("fixed", candidate([6], gate=[1, 1]), "band", 0.0625)
part("of a tenth of the effect", candidate([6], widen=True), "band", 0.5)
part("of a quarter of the gate", candidate([1], widen=True, gate=[1, 3]), "band", Fraction(1, 12))
part("without a gate", candidate([1], widen=True, gate=None), "band", 0.0625)

for name, control, passes in [
    ("wholly within the band", [1.0625] * 8, True),
    ("wholly above the band", [up(1.0625)] * 8, False),
    ("wholly below the band", [down(0.9375)] * 8, False),
    ("far off, but its interval touches the band", spanning(1.0625, 2, 3), True),
    ("far off, with no interval", [2] * 7, True),
]:
    given = [candidate([2] * len(control), control)]
    gives(name, "comparison_control", given, passes, "", len(control), **RULE)
fails("not the rule", "comparison_control", [candidate([2])], "bad-params", **RULE | {"run": "x"})

SAME, OTHER = (["x", "y"], ["x", "y"]), (["x", "y"], ["x", "z"])
for name, given, verdict, gate in [
    ("both ends at the precision", candidate(spanning(0.875, 1, 1.125)), "equivalent", "passed"),
    ("the high end at the gate", candidate(spanning(1, 1, 1.25)), "inconclusive", "passed"),
    ("just past the gate", candidate(spanning(1, 1, up(1.25))), "inconclusive", "undecided"),
    ("the low end at the gate", candidate(spanning(1.25, 2, 2)), "slower", "undecided"),
    ("the low end past the gate", candidate(spanning(up(1.25), 2, 2)), "slower", "failed"),
    ("half the time", candidate([0.5] * 8), "faster", "passed"),
    ("widened past the gate", candidate([1.2890625] * 8, 1.0625), "slower", "undecided"),
    ("a failed control", candidate([9] * 8, 2), "inconclusive", "undecided"),
    ("an unresolved control", candidate([9] * 8, spanning(1, 2, 2)), "slower", "failed"),
    ("own time under load", candidate([1] * 8, load=0.5), "equivalent", "passed"),
    (
        "wall time at the guard",
        candidate([1] * 8, load=0.125, clock="wall"),
        "equivalent",
        "passed",
    ),
    ("wall time under load", candidate([1] * 8, load=0.5, clock="wall"), "equivalent", "undecided"),
    (
        "slower in wall time under load",
        candidate([2] * 8, load=1, clock="wall"),
        "slower",
        "failed",
    ),
    (
        "wall time on one core under load",
        candidate([1] * 8, load=0.5, clock="wall", one_core=True),
        "equivalent",
        "passed",
    ),
    ("uncounted work", candidate([1] * 8, uncounted=True), "equivalent", "undecided"),
    ("the same output", candidate([0.5] * 8, outputs=SAME), "faster", "passed"),
    ("another output", candidate([0.5] * 8, outputs=OTHER), "inconclusive", "failed"),
]:
    gives(name, "comparison_verdict", [given], verdict, "", 8)
    gives(name, "comparison_gate", [given], gate, "", 8)
fails("no gate", "comparison_gate", [candidate([2] * 8, gate=None)], "undefined")
for name, given, finding in [
    ("a second run of another length", candidate([2], again=[2, 2]), "bad-inputs"),
    ("a second run of zero", candidate([2], again=[0]), "undefined"),
    ("a sum that overflows", candidate([1e308]), "undefined"),
    ("the control as the baseline", candidate([2], baseline="a2"), "bad-inputs"),
    ("two load guards", candidate([2], load=0, checks=[QUIET]), "bad-inputs"),
    ("required outputs that are absent", candidate([2], checks=[SAME_OUTPUT]), "bad-inputs"),
]:
    fails(name, "comparison_verdict", [given], finding)

gives("equal lists", "same_output", [candidate([2], outputs=SAME)], True, "", 1)
gives("one text differs", "same_output", [candidate([2], outputs=OTHER)], False, "", 1)
fails("empty lists", "same_output", [candidate([2], outputs=([], []))], "bad-inputs")
fails("no outputs", "same_output", [candidate([2])], "bad-inputs")

for name, figure, spread, agreement in [
    ("their range touches our widened end", 0.5, 0.25, "agrees"),
    ("their range is just below ours", 0.5, down(0.25), "disagrees"),
    ("an effect as large as their spread", 2, 1, "unresolved"),
]:
    inputs = [WIDENED, *numbers(figure, spread)]
    gives(name, "comparison_agreement", inputs, agreement, "", 8)
    gives(name, "comparison_undisputed", inputs, agreement != "disagrees", "", 8)
