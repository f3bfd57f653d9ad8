"""Work whose cost is proportional to a count, so that the true difference is known."""

import gc
import random
from functools import partial
from itertools import count, repeat

STEPS = 2000


def function(steps):
    def work():
        value = 0.0
        for _ in repeat(None, steps):
            value = value * 0.5 + 1.0

    return work


def command(steps):
    return f"awk 'BEGIN {{ for (i = 0; i < {steps}; i++) s += i }}'"


# Each of these takes a number of calls, within which it adds a fifth to the time of `plain`.


def plain(_calls, share=1.0):
    return function(round(STEPS * share))


def periodic(calls):
    counter = count(1)
    return _pausing(calls, lambda: next(counter) % calls == 0)


def at_random(calls):
    return _pausing(calls, lambda: random.random() * calls < 1)


def _pausing(calls, is_due):
    work, pause = function(STEPS), function(STEPS * calls // 5)

    def pausing():
        work()
        if is_due():
            pause()

    return pausing


def collecting(calls):
    """A full collection, of a heap so large that it takes a fifth of the calls' time or more."""
    work, counter, heap = function(STEPS), count(1), [[] for _ in range(STEPS * calls // 5)]

    def collects():
        work()
        if next(counter) % calls == 0 and heap:
            gc.collect()

    return collects


def growing(calls):
    """Each call walks a cache that has grown by one entry, and that is emptied when it is full."""
    counter = count()
    return lambda: function(STEPS + 2 * STEPS * (next(counter) % calls) // (5 * calls))()


RARE = {
    "periodic": (plain, periodic),
    "random": (plain, at_random),
    "garbage collection": (plain, collecting),
    "growing cache": (plain, growing),
    "on both sides": (at_random, at_random),
    "pause removed": (periodic, partial(plain, share=1.1)),
}
