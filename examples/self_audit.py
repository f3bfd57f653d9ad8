"""A rig claims a gain, its A/A control fails, an outside judge disagrees, and the summary says so.

The rig is simulated: identical work takes different times on it. The judge is made up.
"""

import random
import sys
from pathlib import Path

import evidence

clock, noise = [0.0], random.Random(0)


def timer():
    return clock[0]


class Work:
    """On this rig, every place in memory has a speed of its own, and nobody has checked."""

    def __init__(self, speeds):
        self.speeds, self.places = speeds, {}

    def __call__(self):
        place = id(sys._getframe(1).f_code)  # each arm calls from a loop of its own
        speed = self.speeds[self.places.setdefault(place, len(self.places))]
        clock[0] += 0.01 * speed * noise.gauss(1, 0.001)


with evidence.Ledger("ledger") as ledger:
    for control in (0.9217, 1.0671, 1.0081):
        print(
            ledger.compare("kernel", Work([1, control]), Work([0.938] * 2), timer=timer, runs=400)
        )
    print(ledger.judge("kernel", 1.05, spread=0.01, by="a made-up contest server").value)
    ledger.note("The new kernel is 6.6 % faster.", kind="rejected", about="kernel")
    ledger.note("The rig was never compared with itself.", kind="cause", about="kernel")
    ledger.note("The rig and the judge in this example are simulated.", kind="limit")
    evidence.report("summary.md", "report.html", ledger=ledger)

print(Path("summary.md").read_text().split("\n## Remarks")[0])
