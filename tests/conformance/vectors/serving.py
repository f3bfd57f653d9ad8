"""The ops of a qualification."""

import math
from fractions import Fraction

from tests.conformance.vectors.table import fails, gives, measured, number, numbers, result, series

for name, latencies, overlap, slots in [
    ("a queue", [1, 2, 1, 2], 1, 1),
    ("a client counts once at most", [3, 1, 1, 1], 2, 2),
    ("two thirds round up", [1, 1, 2, 3], Fraction(5, 3), 2),
    ("less rounds down", [1, 1, 21, 32], Fraction(53, 32), 1),
    ("at least one", [1, 8], 0.125, 1),
]:
    gives(f"{name}, overlap", "slots", numbers(*latencies), overlap, "", 0, part="overlap")
    gives(name, "slots", numbers(*latencies), slots, "", 0, part="slots")
gives("64 pairs", "slots", numbers(1) * 128, 64, "", 0, part="slots")
gives("ms and s", "slots", [measured(500, 3), measured(2, 5, "s")], 0.25, "", 3, part="overlap")
fails("65 pairs", "slots", numbers(1) * 130, "bad-inputs", part="slots")
fails("half a pair", "slots", numbers(1, 1, 1), "bad-inputs", part="slots")
fails("a zero", "slots", numbers(0, 1), "undefined", part="slots")


def clients(*pairs):
    return [
        given
        for i, (alone, bursts) in enumerate(pairs)
        for given in (number(alone, "ms"), series(bursts, name=f"client {i}"))
    ]


gives("within a third", "unqueued", clients((3, [3]), (6, [8])), 2, "", 1)
gives("just past a third", "unqueued", clients((3, [3]), (6, [math.nextafter(8, 9)])), 1, "", 1)
gives("the lower median", "unqueued", clients((1, [1, 1]), (1, [1, 2])), 1, "", 2)
gives("not the least", "unqueued", clients((1, [1, 1, 1]), (1, [1, 2, 1])), 2, "", 3)
gives("a negative latency", "unqueued", clients((1, [-1, 2])), 1, "", 2)
gives("ms and s", "unqueued", [*clients((1, [1])), number(1, "s"), series([1000])], 2, "", 1)
fails("a latency of zero alone", "unqueued", clients((0, [1])), "undefined")
fails("bursts of two lengths", "unqueued", clients((1, [1]), (1, [1, 1])), "bad-inputs")
fails("no series", "unqueued", numbers(1, 1), "bad-inputs")
fails("65 pairs", "unqueued", clients((1, [1])) * 65, "bad-inputs")

gives("ms and s", "added", [measured(2, 5, "s"), measured(500, 3)], 1.5, "s", 3)
gives("never negative", "added", numbers(1, 2), 0, "", 0)
fails("three inputs", "added", numbers(1, 2, 3), "bad-inputs")

gives("one ratio of 2", "separation", numbers(2), "apart", "", 0)
gives("either direction", "separation", numbers(1, 2), "apart", "", 0)
gives("just under 2", "separation", numbers(1, math.nextafter(2, 0)), "together", "", 0)
gives("in percent", "separation", numbers(150, 100, unit="%"), "together", "", 0)
fails("one direction", "separation", numbers(1), "undefined")
fails("one input twice", "separation", numbers(1) * 2, "undefined")
fails("in ms", "separation", numbers(3, 1, unit="ms"), "unit-mismatch")

SHIFT = {"better": "higher", "margin": [1, 2], "relative": False}
for name, runs, params, word in [
    ("higher by the margin", [1, 2, 2.5, 9], {}, "same"),
    ("higher by more", [1, 2, 2.75, 9], {}, "better"),
    ("lower by the margin", [2.5, 9, 1, 2], {}, "same"),
    ("lower by more", [2.75, 9, 1, 2], {}, "worse"),
    ("higher, where lower is better", [1, 2, 3, 9], {"better": "lower"}, "worse"),
    ("lower, where lower is better", [3, 9, 1, 2], {"better": "lower"}, "better"),
    ("by a relative margin", [-8, 2, 6, 99], {"relative": True}, "same"),
    ("by more than a relative margin", [-8, 2, 6.5, 99], {"relative": True}, "better"),
]:
    gives(name, "shift", numbers(*runs), word, "", 0, **SHIFT | params)
for count in (2, 5, 130):
    fails(f"{count} inputs", "shift", numbers(1) * count, "bad-inputs", **SHIFT)

BETTER, SAME, WORSE = (
    result("shift", word, *numbers(5, 5, after, after), **SHIFT)
    for word, after in [("better", 9), ("same", 5), ("worse", 1)]
)
for name, inputs, word in [
    ("better and same", [BETTER, SAME], "helps"),
    ("worse and same", [WORSE, SAME], "harms"),
    ("better and worse", [BETTER, WORSE], "mixed"),
    ("same", [SAME], "no gain"),
    ("a negative number", [BETTER, number(-1)], "mixed"),
    ("numbers in any unit", [number(0, "ms"), number(3, "B")], "no gain"),
]:
    gives(name, "benefit", inputs, word, "", 0)
fails("other text", "benefit", [result("separation", "apart", number(3))], "bad-inputs")

for name, inputs, margins, highest in [
    ("all hold", [50, 1, 200, 0], 1, 200),
    ("the last is broken", [50, 1, 1, 100, 0, 2, 200, 3, -5e-324], 2, 100),
    ("luck above a broken load", [200, 1, 100, -1, 50, 1], 1, 50),
    ("one load, held and broken", [50, 1, 100, 1, 100, -1], 1, 50),
    ("none holds", [50, -1, 100, 1], 1, 0),
]:
    gives(name, "highest_load", numbers(*inputs, unit="%"), highest, "%", 0, margins=margins)
LOADS = [number(50, "%"), measured(1, 5), number(2), measured(0, 3, "B")]
gives("in several units", "highest_load", LOADS, 200, "%", 3, margins=1)
fails("a load in ms", "highest_load", LOADS[:2] + LOADS[1:3], "unit-mismatch", margins=1)
fails("a margin is missing", "highest_load", numbers(1, 2, 3), "bad-inputs", margins=1)
fails("text as a margin", "highest_load", [number(1), SAME], "bad-inputs", margins=1)
fails("a load of zero", "highest_load", numbers(0, 1), "undefined", margins=1)
fails("no margins", "highest_load", numbers(1), "bad-params", margins=0)

gives("zero", "nonnegative", [measured(0, 3)], True, "", 3, says="too slow")
gives("just below zero", "nonnegative", numbers(-5e-324), False, "", 0, says="too slow")
fails("two inputs", "nonnegative", numbers(1, 2), "bad-inputs", says="too slow")
fails("nothing to say", "nonnegative", numbers(1), "bad-params", says="")


def stream(arrivals, deliveries, deadline=2, max_age=4, unit="ms"):
    times = series(arrivals, name="arrived"), series(deliveries, unit, name="delivered")
    return [*times, *numbers(deadline, max_age, unit="ms")]


def parts(name, inputs, **values):
    for part, value in values.items():
        unit, frames = "" if part in ("coverage", "misses") else "ms", len(inputs[0]["series"])
        gives(f"{part}, {name}", "stream", inputs, value, unit, frames, part=part)


# The window is 4 to 12. The consumer holds frame 0 until 5, frame 3 until 11, and then frame 9.
# What it holds is fresh from 5 to 7 and from 11 to 12, which is 3 of the 8.
ONE_DROP = {"coverage": 0.375, "age": Fraction(37, 8), "gap": 6, "misses": 0.4, "backlog": 2}
parts("one frame dropped", stream([0, 3, 6, 9, 12], [1, 5, -1, 11, 15]), **ONE_DROP)
parts("recorded in any order", stream([9, 0, 12, 6, 3], [11, 1, 15, -1, 5]), **ONE_DROP)
parts("all dropped", stream([0, 8], [-1, -1]), coverage=0, age=6, gap=4, misses=1, backlog=0)
parts(
    "a frame is overtaken",
    stream([0, 2, 4, 10], [0, 7, 5, 10]),
    coverage=0.5,
    age=Fraction(11, 3),
    gap=5,
)
parts("delivered on arrival", stream([0, 3, 6], [0, 3, 6], deadline=0), coverage=1, misses=0)
parts("a negative deadline", stream([0, 5, 9], [1, 6, 9.5], deadline=-1), misses=1)
parts("upper medians", stream(range(6), [1, 4, 2, 3, 14, 25]), backlog=17)
parts("shrinking latency", stream([0, 5, 9], [3, 6, 10]), backlog=-2)
parts("the first arrivals are tied", stream([0, 0, 9], [5, 1, 12]), backlog=2)
parts("the last arrivals are tied", stream([0, 9, 9], [1, 16, 11]), backlog=6)
IN_SECONDS = [*stream([0, 500, 2000], [250, 751, 2000])[:2], *numbers(0.25, 1, unit="s")]
parts("a contract in s", IN_SECONDS, misses=Fraction(1, 3), coverage=0.5)
for name, inputs, finding in [
    ("deliveries in another unit", stream([0, 9], [1, 10], unit="s"), "bad-inputs"),
    ("deliveries in another dimension", stream([0, 9], [1, 10], unit="B"), "bad-inputs"),
    ("fewer deliveries", stream([0, 9], [1]), "bad-inputs"),
    ("no maximum age", stream([0, 9], [1, 10])[:3], "bad-inputs"),
    ("a contract in B", [*IN_SECONDS[:2], *numbers(1, 1, unit="B")], "unit-mismatch"),
    ("a maximum age of zero", stream([0, 9], [1, 10], max_age=0), "undefined"),
    ("an empty window", stream([0, 4], [1, 5]), "undefined"),
]:
    fails(name, "stream", inputs, finding, part="misses")
