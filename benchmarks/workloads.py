"""Work whose cost is proportional to a count, so that the true difference is known."""

from itertools import repeat

STEPS = 2000


def function(steps):
    def work():
        value = 0.0
        for _ in repeat(None, steps):
            value = value * 0.5 + 1.0

    return work


def command(steps):
    return f"awk 'BEGIN {{ for (i = 0; i < {steps}; i++) s += i }}'"
