"""The ops of the rule of totals, for one comparison and for a suite."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from operator import add, mul

from tests.conformance.vectors import both_pairs
from tests.conformance.vectors.both_pairs import OTHER
from tests.conformance.vectors.comparisons import ROUNDS, arm, up
from tests.conformance.vectors.suites import listing
from tests.conformance.vectors.table import facts, fails, gives, numbers, series

RULE = {key: value for key, value in both_pairs.RULE.items() if key not in ("control", "again")}
RULE |= {"typical": None, "among": 1, "under_load": None, "distinct": True}
MANY, GAIN = 2**20, [0.125] * 8


def candidate(values, baseline=None, *, medians=None, clocks=None, name=None, **more):
    """The baseline is 1 unless given. `clocks` has the ratios on `cpu` and on `unqueued`."""
    count, rule = len(values), {}
    given = [arm("a", baseline or [1] * count), ROUNDS]
    if medians:
        given.append(series(medians, more.pop("medians_in", ""), ROUNDS, name="t"))
        rule["typical"] = "t"
    if clocks:
        rule["under_load"] = {}
        for clock, times in zip(("cpu", "unqueued"), clocks, strict=True):
            names = {"candidate": f"b {clock}", "baseline": f"a {clock}", "typical": None}
            given += [arm(names["candidate"], times), arm(names["baseline"], [1] * count)]
            rule["under_load"][clock] = names
    if name:
        given.append(facts("method", benchmark=name))
    if "lockstep" in more:
        given.insert(0, facts("method", benchmark=name, lockstep=more.pop("lockstep")))
    watches, checks = both_pairs.watched(more.pop("load", None), more.pop("outputs", None))
    checks = [{"op": "totals_control", "params": RULE | rule | more}, *checks]
    return series(values, "ms", *given, *watches, facts("policy", checks=checks), name="b")


def blocks(values, baseline, count=16):
    """Step 2 of "Reading one clock", in plain floats: R, the residuals and the shares."""
    cuts = [*pairwise(len(values) * k // count for k in range(count + 1))]
    ours, theirs = ([reduce(add, side[i:j]) for i, j in cuts] for side in (values, baseline))
    whole = reduce(add, theirs)
    ratio, shares = reduce(add, ours) / whole, [one / whole for one in theirs]
    return ratio, [c / whole - ratio * b for c, b in zip(ours, shares, strict=True)], shares


def reach(residuals, shares):
    """Step 4, at an error of 1/20."""

    def dot(xs, ys):
        return reduce(add, map(mul, xs, ys))

    count = len(shares)
    with localcontext(prec=60):
        root = float(Decimal(400 * (count + 1)) ** (Decimal(1) / count))
    u = (count + 1) * (1 - 1 / root)
    a, g, h = 1 - u * dot(shares, shares), u * dot(residuals, shares), u * dot(residuals, residuals)
    s = math.sqrt(g * g + a * h)
    return (s + g) / a, (s - g) / a


def ends(values, baseline):
    """Of the totals, before they are narrowed or widened."""
    ratio, *rest = blocks(values, baseline)
    down, far = reach(*rest)
    return ratio - down, ratio + far


def parts(name, given, op="totals", **values):
    """None stands for undefined."""
    inputs = given if isinstance(given, list) else [given]
    rounds = min(len(one["series"]) for one in inputs)
    for which, value in values.items():
        if value is None:
            fails(f"{which}, {name}", op, inputs, "undefined", part=which)
        else:
            gives(f"{which}, {name}", op, inputs, value, "", rounds, part=which)


def paused(time, at=0):
    return [time if position == at else 1.0 for position in range(32)]


parts("of one round", candidate([3], [2]), ratio=1.5, control=1, low=None, control_low=None)
parts("of totals, and not of rounds", candidate([1, 1, 10], [1, 1, 2]), ratio=3)
parts("without the odd round", candidate([2, 1, 100]), control=2)
parts("added from the left", candidate([2**53, 1, 1], [2, 1, 1]), ratio=2**51)
parts("of five rounds", candidate([2] * 5), high=None)
parts("of six rounds", candidate([2] * 6, [1] * 6), ratio=2, low=2, high=2, control_high=None)
parts("of one block that outweighs the rest", candidate(paused(999), paused(999)), low=None)
parts("of eight pairs", candidate([1, 2, *[1] * 12, 2, 1]), control_low=0.5, control_high=2)
parts("of eight pairs, among two", candidate([1] * 16, among=2), control_low=None)
parts("of a tenth of the effect", candidate([6], widen=True), band=0.5)
parts("of huge times", candidate([2.0**1019] * 8, [2.0**1018] * 8), low=2, high=2)
parts("of tiny times", candidate([1e-323] * 8, [5e-324] * 8), low=2, high=2)

BIASED = candidate([1.25, 1] * 16)
parts(
    "of copies that cannot differ", candidate([1.25, 1] * 16, distinct=False), low=1.125, high=1.125
)
parts("widened by the control", BIASED, control=1.25, low=0.9, high=1.40625)
parts(
    "with a bias in the medians alone",
    candidate([2] * 8, medians=[3, 2] * 4),
    control=1.5,
    high=2,
)

# These medians have so wide an interval that it narrows nothing.
UNEVEN = [1 + k * k % 7 / 10 for k in range(19)], [1 + k % 5 / 30 for k in range(19)]
low, high = ends(*UNEVEN)
parts("of uneven blocks", candidate(*UNEVEN, medians=[0.25] * 10 + [4] * 9), low=low, high=high)
low, high = ends(paused(33), [1] * 32)
parts(
    "of a pause of the candidate", candidate(paused(33)), ratio=2, low=max(low + 0.2, 0), high=high
)
low, high = ends([1] * 32, paused(3))
given = candidate([1] * 32, paused(3))
parts("of a pause of the baseline", given, low=low, high=high - 0.1 * (32 / 34))
parts("of short pauses on both sides", candidate(paused(1.5), paused(1.5, 2)), low=1, high=1)
low, high = ends(paused(2), paused(2, 2))
parts(
    "of long pauses on both sides",
    candidate(paused(2), paused(2, 2)),
    low=low + 0.1,
    high=high - 0.1,
)


def threaded(wall, cpu, unqueued, load=0.5, **rule):
    return candidate(
        [wall] * 8, clocks=([cpu] * 8, [unqueued] * 8), load=load, clock="wall", **rule
    )


parts("under load, between the clocks", threaded(1, 1.5, 0.5), ratio=1, low=0.5, high=1.5)
parts("under load, below both clocks", threaded(0.25, 0.5, 2), ratio=0.5, low=0.5, high=2)
parts("under load, slower in wall time", threaded(4, 1, 2), ratio=4, low=4, high=4)
parts("under load, slower by every clock", threaded(2, 3, 4), ratio=3, low=3, high=4)
parts("without load, the other clocks unread", threaded(1, 0, 2, load=0), ratio=1, high=1)
parts("under load, a time of zero", threaded(1, 0, 2), ratio=None)
parts("under load, that of cpu", candidate([1, 1], clocks=([3, 1], [2, 1]), load=1), control=3)

for name, given, passes in [
    ("wholly within the band", candidate([1.0625, 1] * 8), True),
    ("wholly above the band", candidate([up(1.0625), 1] * 8), False),
    ("far off, with no interval", candidate([2, 1] * 7), True),
]:
    gives(name, "totals_control", [given], passes, "", len(given["series"]), **RULE)
for name, changes in [
    ("not the rule", {"among": 2}),
    ("among none", {"among": 0}),
    ("among too many", {"among": MANY + 1}),
    ("a param of the second rule", {"again": "b2"}),
    (
        "one clock for load",
        {"under_load": {"cpu": {"candidate": "x", "baseline": "y", "typical": None}}},
    ),
]:
    fails(name, "totals_control", [candidate([2])], "bad-params", **RULE | changes)

for name, given, verdict, gate in [
    ("at the precision", candidate([1.125] * 8), "equivalent", "passed"),
    ("at the gate", candidate([1.25] * 8), "slower", "passed"),
    ("past the gate", candidate([1.5] * 8), "slower", "failed"),
    ("half the time", candidate([0.5] * 8), "faster", "passed"),
    ("a rare cost", candidate(paused(33)), "inconclusive", "undecided"),
    ("a failed control", candidate([9, 8] * 16), "inconclusive", "undecided"),
    ("slower, with no sure interval", candidate([2] * 8, among=MANY), "inconclusive", "undecided"),
    ("faster, with no sure interval", candidate([0.5] * 8, among=MANY), "inconclusive", "passed"),
    ("equal, with no sure interval", candidate([1] * 8, among=MANY), "equivalent", "passed"),
    ("slower, among many", candidate([2] * 16, among=MANY), "slower", "failed"),
    ("wall time under load", candidate([1] * 8, load=0.5, clock="wall"), "equivalent", "undecided"),
    ("two clocks under load", threaded(1, 1, 1), "equivalent", "passed"),
    ("a lost thread under load", threaded(1, 1, 2), "inconclusive", "undecided"),
    ("uncounted work", threaded(1, 1, 1, uncounted=True), "equivalent", "undecided"),
    ("another output", candidate([0.5] * 8, outputs=OTHER, among=MANY), "inconclusive", "failed"),
]:
    gives(name, "totals_verdict", [given], verdict, "", len(given["series"]))
    gives(name, "totals_gate", [given], gate, "", len(given["series"]))
for name, given, gate in [
    ("no load", candidate([1] * 8, clock="wall"), "passed"),
    ("no room for the load", candidate([1] * 8, load=0.5, clock="wall"), "undecided"),
    ("just room", candidate([0.5] * 8, load=0.5, clock="wall", gate=[1, 2]), "passed"),
    ("just no room", candidate([up(0.5)] * 8, load=0.5, clock="wall", gate=[1, 2]), "undecided"),
    ("nothing but load", candidate([2**-20] * 8, load=1, clock="wall"), "undecided"),
    ("more than all", candidate([2**-20] * 8, load=2, clock="wall"), "undecided"),
    ("uncounted", candidate([0.125] * 8, load=0.5, clock="wall", uncounted=True), "undecided"),
    ("slower", candidate([2] * 8, load=0.5, clock="wall"), "failed"),
    ("own time needs no room", candidate([1] * 8, load=0.5), "passed"),
]:
    gives(name, "bounded_gate", [given], gate, "", 8)
for name, given, gate in [
    ("under load", {"load": 0.5, "lockstep": True}, "undecided"),
    (
        "on the clocks for threads",
        {"load": 0.5, "lockstep": True, "clocks": [GAIN] * 2},
        "undecided",
    ),
    ("without load", {"lockstep": True}, "passed"),
    ("that is not true", {"load": 0.5, "lockstep": 1}, "passed"),
]:
    given = candidate(GAIN, clock="wall", name="x", **given)
    gives(f"lockstep {name}", "bounded_gate", [given], gate, "", 8)
    gives(f"lockstep {name}", "bounded_suite_gate", [listing(x="compared"), given], gate, "", 8)
CLEAR = [listing(x="compared"), candidate([0.125] * 8, load=0.5, clock="wall", name="x")]
gives("a clear gain under load", "totals_gate", CLEAR[1:], "undecided", "", 8)
gives("a clear gain under load", "totals_suite_gate", CLEAR, "undecided", "", 8)
gives("a clear gain under load", "bounded_suite_gate", CLEAR, "passed", "", 8)
gives("failing", "bounded_suite_gate", [listing(x="failing")], "failed", "", 0)
gives("unfinished", "bounded_suite_gate", [listing(x="unfinished")], "undecided", "", 0)
fails("no limit", "bounded_suite_gate", [listing(None, x="new")], "undefined")
fails("no gate", "bounded_gate", [candidate([2] * 8, gate=None)], "undefined")
fails("no gate", "totals_gate", [candidate([2] * 8, gate=None)], "undefined")
TWICE = {"candidate": "b cpu", "baseline": "a", "typical": None}
for name, given, finding in [
    ("under the second rule", both_pairs.candidate([2]), "bad-inputs"),
    ("medians of another length", candidate([2], medians=[2, 2]), "bad-inputs"),
    ("medians in percent", candidate([2], medians=[200], medians_in="%"), "bad-inputs"),
    ("medians that are absent", candidate([2], typical="t"), "bad-inputs"),
    (
        "one series on two clocks",
        threaded(1, 1, 1, under_load={"cpu": TWICE, "unqueued": TWICE}),
        "bad-inputs",
    ),
    ("a median of zero", candidate([2], medians=[0]), "undefined"),
    ("a ratio that underflows", candidate([5e-324], [4]), "undefined"),
    ("a total that overflows", candidate([1e308] * 2), "undefined"),
    ("a square that overflows", candidate(paused(1e200)), "undefined"),
    ("a control that overflows", candidate([1e200, 1e-200]), "undefined"),
    ("second copies that underflow", candidate([1, 5e-324], [1, 4], medians=[1, 1]), "undefined"),
]:
    fails(name, "totals_verdict", [given], finding)

for name, given, figure, spread, agreement in [
    ("their range touches our widened end", BIASED, 1.46875, 0.0625, "agrees"),
    ("their range is just above ours", BIASED, up(1.46875), 0.0625, "disagrees"),
    ("an effect as large as their spread", BIASED, 1, 0.125, "unresolved"),
]:
    inputs = [given, *numbers(figure, spread)]
    gives(name, "totals_agreement", inputs, agreement, "", 32)
    gives(name, "totals_undisputed", inputs, agreement != "disagrees", "", 32)

SAME, SLOW, FAST = (
    candidate([x] * 8, name=n) for n, x in (("same", 1), ("slow", 4), ("fast", 0.25))
)
UNSURE = candidate([4] * 8, among=MANY, name="unsure")
VANISHING = candidate([5e-324], [4], medians=[1])
for name, given, values in [
    ("of one comparison", [BIASED], {"low": 0.9, "control_high": 1.25, "speedup": Fraction(8, 9)}),
    (
        "of all their rounds",
        [candidate([1]), candidate([1, 3])],
        {"ratio": math.sqrt(2), "low": None},
    ),
    ("of two", [SAME, SLOW], {"low": 2, "speedup_high": 0.5, "control_low": None}),
    (
        "widened by the controls' mean",
        [BIASED, candidate([5, 4] * 16)],
        {"ratio": 2.25, "control_low": 1.25, "low": 1.8, "high": 2.8125},
    ),
    ("of a control that underflows", [candidate([1e-200, 1e200]), SAME], {"control": 0}),
    ("of a ratio that underflows", [VANISHING, SAME], {"ratio": None}),
]:
    parts(name, given, "totals_suite", **values)
# Both ratios are 2, and the shorter comparison sets the number of blocks.
BUMPY = ([2.5, 2.5, 1.5, 1.5, 2, 2, 2], [1] * 7), ([4, 4, *[2] * 18], [2, 2, *[1] * 18])
(_, *first), (_, *second) = (blocks(*one, 7) for one in BUMPY)
residuals = [(x / 2 + y / 2) / 2 for x, y in zip(first[0], second[0], strict=True)]
down, far = reach(residuals, [(x + y) / 2 for x, y in zip(first[1], second[1], strict=True)])
given = [candidate(*one) for one in BUMPY]
parts("block by block", given, "totals_suite", low=2 * (1 - down), high=2 * (1 + far))
fails("two rules", "totals_suite", [SAME, both_pairs.candidate([2])], "bad-inputs", part="ratio")

for name, given, verdict in [
    ("changes that cancel", [SLOW, FAST], "equivalent"),
    ("one slower", [SAME, SLOW], "slower"),
    ("one faster", [SAME, FAST], "faster"),
    ("one alone, with no sure interval", [UNSURE], "inconclusive"),
    ("a mean needs no sure interval", [SAME, UNSURE], "slower"),
    ("one failed control", [SLOW, BIASED], "inconclusive"),
]:
    gives(name, "totals_suite_verdict", given, verdict, "", 8)

for name, statuses, given, gate in [
    ("all pass", {"same": "compared", "x": "removed"}, [SAME], "passed"),
    ("one fails", {"slow": "compared", "x": "unfinished"}, [SLOW], "failed"),
    ("a failure that is not sure", {"unsure": "compared"}, [UNSURE], "undecided"),
    ("unfinished", {"same": "compared", "x": "unfinished"}, [SAME], "undecided"),
    ("all unfinished", {"x": "unfinished"}, [], "undecided"),
]:
    inputs = [listing(allow_changed=True, **statuses), *given]
    gives(name, "totals_suite_gate", inputs, gate, "", 8 if given else 0)
fails("unfinished", "suite_gate", [listing(x="unfinished")], "bad-inputs")
