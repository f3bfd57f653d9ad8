"""The ops on figures that are no times. Unless given, the limit is a tenth and the floor is 4."""

from tests.conformance.vectors.suites import listing
from tests.conformance.vectors.table import facts, fails, gives, number, series
from tests.conformance.vectors.totals import SAME, SLOW

RULE = {"baseline": "a", "floor": 4, "precision": [1, 20], "gate": [1, 10], "uncounted": False}


def sized(before, after, name=None, unit="B", **rule):
    given = [series(before, unit, name="a"), facts("size", **RULE | rule)]
    return series(after, "B", *given, *([facts("method", benchmark=name)] if name else []))


def around(middle, count=6):
    return [middle - 1, *[middle] * (count - 2), middle + 1]


for name, given, direction, gate in [
    ("one equal value", sized([100], [100]), "the same", "passed"),
    ("one value is too few", sized([100], [200]), "no clear change", "undecided"),
    ("two exact values", sized([100] * 2, [200] * 2), "higher", "failed"),
    ("smaller", sized([200] * 2, [100] * 2), "lower", "passed"),
    ("at the limit", sized([100] * 2, [110] * 2), "higher", "passed"),
    ("past the limit", sized([100] * 2, [111] * 2), "higher", "failed"),
    ("at the precision", sized([100] * 2, [105] * 2), "no clear change", "passed"),
    ("a tighter limit", sized([1000] * 2, [1020] * 2, gate=[1, 100]), "no clear change", "failed"),
    ("at the floor", sized([1] * 2, [5] * 2), "no clear change", "passed"),
    ("from nothing", sized([0] * 2, [5] * 2), "higher", "failed"),
    ("below zero", sized([-100] * 2, [-92] * 2), "higher", "passed"),
    ("five that vary", sized(around(100, 5), around(200, 5)), "no clear change", "undecided"),
    ("six that vary", sized(around(100), around(200)), "higher", "failed"),
    (
        "an outlier in seven",
        sized([*around(100), 300], around(200, 7)),
        "no clear change",
        "undecided",
    ),
    ("an outlier in eight", sized([*around(100, 7), 300], around(200, 8)), "higher", "failed"),
    ("a high end", sized(around(100), [*around(100, 5), 200]), "no clear change", "undecided"),
    (
        "within the noise",
        sized(around(1000), around(1005), precision=[0, 1], gate=[0, 1]),
        "no clear change",
        "undecided",
    ),
    ("uncounted", sized([100], [100], uncounted=True), "the same", "undecided"),
    ("uncounted and larger", sized([100] * 2, [200] * 2, uncounted=True), "higher", "failed"),
]:
    gives(name, "size_verdict", [given], direction, "", len(given["series"]))
    gives(name, "size_gate", [given], gate, "", len(given["series"]))
fails("no limit", "size_gate", [sized([1], [1], gate=None)], "undefined")
for name, given in [
    ("a number", number(1)),
    ("no rule", series([1], "B")),
    ("no baseline", sized([1], [1], baseline="c")),
    ("two units", sized([1], [1], unit="kB")),
    ("a negative floor", sized([1], [1], floor=-1)),
]:
    fails(name, "size_verdict", [given], "bad-inputs")


def small(name):
    return sized([100] * 8, [100] * 8, name)


def large(name):
    return sized([100] * 8, [200] * 8, name)


for name, given, gate in [
    ("both pass", [listing(same="compared"), SAME, small("same")], "passed"),
    ("larger", [listing(same="compared"), SAME, large("same")], "failed"),
    ("slower", [listing(slow="compared"), SLOW, small("slow")], "failed"),
    ("slower without a limit", [listing(None, slow="compared"), SLOW, small("slow")], "passed"),
    ("a size left out", [listing(same="compared"), SAME, small("other")], "undecided"),
    ("a figure", [listing(same="compared"), SAME, small("same"), large("peak")], "failed"),
    ("only a figure", [listing(None), small("peak")], "passed"),
    ("only a figure, and a limit on time", [listing(), small("peak")], "undecided"),
    ("one crashes", [listing(None, x="crashing"), small("peak")], "failed"),
    ("one was removed", [listing(None, x="removed"), small("peak")], "undecided"),
]:
    gives(name, "size_suite_gate", given, gate, "", 8)
gives("nothing", "size_suite_gate", [listing(None, x="skipped")], "undecided", "", 0)
gives("all new", "size_suite_gate", [listing(None, x="new")], "passed", "", 0)
for name, given, finding in [
    ("times left out", [listing(same="compared")], "bad-inputs"),
    ("times for a size", [listing(None), SAME], "bad-inputs"),
    ("a size without a limit", [listing(None), sized([1], [1], gate=None)], "undefined"),
]:
    fails(name, "size_suite_gate", given, finding)
