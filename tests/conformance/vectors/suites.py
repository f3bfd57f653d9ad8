"""The ops on several comparisons. The baseline's first run is always 1."""

import math
from fractions import Fraction

from tests.conformance.vectors import both_pairs
from tests.conformance.vectors.comparisons import spanning
from tests.conformance.vectors.table import facts, fails, gives, number


def member(name, values, control=1, **rule):
    found = both_pairs.candidate(values, control, **rule)
    return found | {"inputs": [*found["inputs"], facts("method", benchmark=name)]}


def listing(gate=(1, 4), allow_changed=False, **statuses):
    listed = [{"benchmark": name, "status": status, "why": ""} for name, status in statuses.items()]
    fixed = {"baseline": "1", "candidate": "2", "parents": ["1"], "allow_changed": allow_changed}
    return facts("suite", benchmarks=listed, gate=gate and list(gate), **fixed)


def part(name, given, which, value):
    rounds = min(len(one["series"]) for one in given)
    gives(f"{which}, {name}", "suite", given, value, "", rounds, part=which)


# The rounds' means are 0.5, 2 and 4. The second comparison's ninth round is not the first's.
TWO = [member("p", spanning(0.25, 1, 2)), member("q", [*spanning(1, 4, 8), 99])]
for which, value in [
    ("ratio", 2), ("low", 0.5), ("high", 4), ("control", 1),
    ("speedup", 0.5), ("speedup_low", 0.25), ("speedup_high", 2),
]:  # fmt: skip
    part("of the rounds that both have", TWO, which, value)
CROSSED = [member("p", [4, 1, 1]), member("q", [1, 4, 1])]
part("round by round, and not of the medians", CROSSED, "ratio", 2)
part("a root that is rounded once", [member("p", [1]), member("q", [2])], "ratio", math.sqrt(2))
part("between two rounds", [member("p", [1, 4]), member("q", [1, 4])], "ratio", 2.5)
part("of a product past float64", [member(n, [2.0**600]) for n in "pq"], "ratio", 2.0**600)
part("of one comparison", [member("p", [3])], "speedup", Fraction(1, 3))
# The controls are 2.25 and 1, and each ratio is 2.
WIDENED = [member("p", [3.25] * 8, 2.25), member("q", [2] * 8)]
for which, value in (("control", 1.5), ("low", 1.5), ("high", 2.5)):
    part("widened by the controls' mean", WIDENED, which, value)
SPREAD = [member(n, [1] * 8, spanning(0.5, 1, 2)) for n in "pq"]
for which, value in (("control_low", 0.5), ("control_high", 2)):
    part("of eight rounds", SPREAD, which, value)
for name, given, which, finding in [
    ("of seven rounds", [member("p", [2] * 7), member("q", [2] * 8)], "low", "undefined"),
    ("an interval from zero", [member("p", [2] * 8, 3)], "speedup_high", "undefined"),
    ("too far from 1", [member("p", [2.0**1000])], "ratio", "undefined"),
    ("one comparison twice", [member("p", [2])] * 2, "ratio", "bad-inputs"),
    ("a number", [number(2)], "ratio", "bad-inputs"),
    ("two confidences", [TWO[0], member("q", [2], confidence=[1, 2])], "ratio", "bad-inputs"),
    ("two precisions", [TWO[0], member("q", [2], precision=[1, 2])], "ratio", "bad-inputs"),
]:
    fails(name, "suite", given, finding, part=which)

SAME, SLOW, FAST = (member(n, [x] * 8) for n, x in (("same", 1), ("slow", 4), ("fast", 0.25)))
for name, given, verdict in [
    ("changes that cancel", [SLOW, FAST], "equivalent"),
    ("one slower", [SAME, SLOW], "slower"),
    ("one faster", [SAME, FAST], "faster"),
    ("an interval around 1", TWO, "inconclusive"),
    ("one failed control", WIDENED, "inconclusive"),
    ("one wrong output", [FAST, member("p", [1] * 8, outputs=both_pairs.OTHER)], "inconclusive"),
]:
    gives(name, "suite_verdict", given, verdict, "", 8)

OPEN, LENIENT = member("open", spanning(1, 1, 2)), member("own", [1.5] * 8, gate=[1, 1])
for name, statuses, given, gate in [
    ("all pass", {"same": "compared", "fast": "compared"}, [SAME, FAST], "passed"),
    ("one is undecided", {"same": "compared", "open": "compared"}, [SAME, OPEN], "undecided"),
    ("one fails", {"open": "compared", "slow": "compared"}, [OPEN, SLOW], "failed"),
    ("a limit of its own", {"own": "compared"}, [LENIENT], "passed"),
]:
    gives(name, "suite_gate", [listing(**statuses), *given], gate, "", 8)
for statuses, strict, allowed in [
    (["new", "fixed", "skipped"], "passed", "passed"),
    (["removed", "newly skipped", "changed"], "undecided", "passed"),
    (["failing", "hanging", "crashing"], "failed", "failed"),
]:
    for status in statuses:
        for name, allow, gate in ((status, False, strict), (f"{status}, allowed", True, allowed)):
            given = [listing(allow_changed=allow, same="compared", x=status), SAME]
            gives(name, "suite_gate", given, gate, "", 8)
for name, given, gate in [
    ("nothing compared", listing(x="new", y="skipped"), "undecided"),
    ("nothing compared, allowed", listing(allow_changed=True, y="skipped"), "passed"),
    ("all new", listing(x="new"), "passed"),
]:
    gives(name, "suite_gate", [given], gate, "", 0)
for name, given, finding in [
    ("no gate", [listing(None, same="compared"), SAME], "undefined"),
    ("a series left out", [listing(same="compared", slow="compared"), SAME], "bad-inputs"),
    ("another's series", [listing(slow="compared"), SAME], "bad-inputs"),
    ("an unknown status", [listing(x="fine")], "bad-inputs"),
    ("no listing", [SAME], "bad-inputs"),
]:
    fails(name, "suite_gate", given, finding)
