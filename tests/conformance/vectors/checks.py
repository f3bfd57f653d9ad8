"""Limits and guards, on both sides of each threshold."""

import math

from tests.conformance.vectors.table import fails, gives, measured, series

X = series([1, 2, 3])
LIMIT = {"statistic": "max", "params": {}, "at_least": None, "at_most": None}
BELOW, ABOVE = math.nextafter(3, 0), math.nextafter(3, 4)
P90 = {"statistic": "quantile", "params": {"q": [9, 10], "method": "linear"}}
for name, given, params, holds in [
    ("at the upper end", X, {"at_most": 3.0}, True),
    ("just past the upper end", X, {"at_most": BELOW}, False),
    ("at the lower end", X, {"at_least": 3.0}, True),
    ("just past the lower end", X, {"at_least": ABOVE}, False),
    ("equal ends", X, {"at_least": 3.0, "at_most": 3.0}, True),
    ("below both ends", X, {"at_least": 4.0, "at_most": 5.0}, False),
    ("above both ends", X, {"at_least": 1.0, "at_most": 2.0}, False),
    ("an upper end of zero", X, {"at_most": 0.0}, False),
    ("a lower end of zero", series([-1]), {"at_least": 0.0}, False),
    ("the statistic is rounded first", X, P90 | {"at_least": 2.8, "at_most": 2.8}, True),
    ("an undefined statistic", series([1]), {"statistic": "stdev", "at_most": 9.0}, False),
    ("a count", X, {"statistic": "count", "at_least": 3.0}, True),
]:
    gives(name, "limit", [given], holds, "", len(given["series"]), **LIMIT | params)
for name, params in {
    "no ends": {},
    "crossed ends": {"at_least": ABOVE, "at_most": 3.0},
    "an integer end": {"at_most": 9},
    "geomean": {"statistic": "geomean", "at_most": 9.0},
    "an unknown statistic": {"statistic": "trimmed_mean", "at_most": 9.0},
    "the statistic's default left out": P90 | {"params": {"q": [1, 2]}, "at_most": 9.0},
}.items():
    fails(name, "limit", [X], "bad-params", **LIMIT | params)
fails("an end left out", "limit", [X], "bad-params", statistic="max", params={}, at_most=9.0)
fails("two series", "limit", [X, series([1])], "bad-inputs", **LIMIT | {"at_most": 9.0})
fails("a result", "limit", [measured(1, 1)], "bad-inputs", **LIMIT | {"at_most": 9.0})


def watched(*conditions):
    return [series([1, 2, 3], "ms", *conditions)]


def load(foreign, capacity, unit="s"):
    return series(foreign, unit, name="foreign"), series(capacity, "s", name="capacity")


QUIET = {"foreign": "foreign", "capacity": "capacity", "at_most": [1, 10]}
for name, conditions, holds in [
    ("at the limit", load([1, 0], [2, 8]), True),
    ("just past the limit", load([1, 2**-80], [2, 8]), False),
    ("the float 0.1 is above a tenth", load([0.1], [1]), False),
    ("conditions of different lengths", load([1], [5, 5, 5]), True),
    ("negative foreign time", load([-1], [1, 2]), True),
    ("one unit in two spellings", load([1], [10], "sec"), True),
]:
    gives(name, "quiet", watched(*conditions), holds, "", 3, **QUIET)
FOREIGN, CAPACITY = load([0], [1])
for name, conditions, finding in [
    ("no capacity", load([0], [1, -1]), "undefined"),
    ("a negative capacity", load([0], [-1]), "undefined"),
    ("ms and s", load([1], [1], "ms"), "unit-mismatch"),
    ("a condition is absent", [FOREIGN], "bad-inputs"),
    ("two conditions of one name", [FOREIGN, *load([1], [1])], "bad-inputs"),
    ("a condition is listed twice", [FOREIGN, FOREIGN, CAPACITY], "bad-inputs"),
]:
    fails(name, "quiet", watched(*conditions), finding, **QUIET)


def clock(*rates):
    return series(rates, "GHz", name="clock")


STEADY = {"clock": "clock", "throttled": None, "at_most": [1, 20]}
for name, rates, holds in [
    ("at the limit", [20, 20, 19], True),
    ("just past the limit", [20, 20, math.nextafter(19, 0)], False),
    ("a rising clock", [18, 20, 20], False),
    ("a dip in the middle", [20, 18, 20], False),
    ("jitter within each third", [20, 1, 20, 20, 20, 40, 1, 20, 20], True),
    ("one sample", [20], True),
    ("two samples", [20, 10], False),
    ("four samples are cut as 1, 1 and 2", [20, 20, 10, 30], True),
    ("five samples are cut as 1, 2 and 2", [20, 10, 30, 30, 10], True),
]:
    gives(name, "steady", watched(clock(*rates)), holds, "", 3, **STEADY)
THROTTLED = STEADY | {"throttled": "throttled"}
for name, flags, params, holds in [
    ("never throttled", [0, 0, 0], THROTTLED, True),
    ("throttled once", [0, 1, 0], THROTTLED, False),
    ("throttled samples that add up to zero", [-1, 1], THROTTLED, False),
    ("a negative throttled sample", [0, -1], THROTTLED, False),
    ("throttling that the params do not name", [1], STEADY, True),
]:
    gives(
        name,
        "steady",
        watched(clock(3), series(flags, "", name="throttled")),
        holds,
        "",
        3,
        **params,
    )
fails("the throttled condition is absent", "steady", watched(clock(3)), "bad-inputs", **THROTTLED)
fails("a clock of zero", "steady", watched(clock(3, 0, 3, 3, 3, 3, 3)), "undefined", **STEADY)
