"""The engine and the rule on made-up times, in one process or in fresh ones as a suite has them.

A side is a function that is given a `Process`, and returns the cost of each call in turn.
"""

import math
import random
from itertools import count
from typing import NamedTuple

from evidence.ledger.write.recorder import session_of
from evidence.measurement import engine, schedule
from evidence.measurement.comparer import Comparer
from evidence.measurement.plan import Plan
from evidence.measurement.suites.members import Member
from evidence.measurement.watch import Watch
from evidence.measurement.workload import Sample, Side, Trial, Workload
from evidence_verify.ops.timing import totals

CALL = 0.004  # seconds, so that 25 calls take 0.1 s
MOST_PAIRS = 80


class Process(NamedTuple):
    draw: random.Random
    copy: int


def steady(cost=1.0):
    return lambda process: (cost for _ in count())


def periodic(pause, every=25, *, in_phase=True):
    def side(process):
        first = 1 if in_phase else process.draw.randrange(every)
        return (1 + pause * (call % every == 0) for call in count(first))

    return side


def at_random(pause, every=25):
    return lambda process: (1 + pause * (process.draw.random() * every < 1) for _ in count())


def growing(process):
    return (1 + 0.4 * call / 25 for call in count())


def compiled_late(process):
    slow_calls = process.draw.randrange(15)
    return (1 + (call < slow_calls) for call in count())


def one_hiccup(process):
    """In the first process that is timed."""
    for call in count():
        is_due = call == 10 and not hasattr(process.draw, "has_hiccuped")
        if is_due:
            process.draw.has_hiccuped = True
        yield 1 + 15 * is_due


def heavy_tailed(cost):
    def side(process):
        while True:
            yield cost * (process.draw.paretovariate(1.2) if process.draw.random() < 0.03 else 1)

    return side


def drifting(cost):
    return lambda process: (cost * (1.3 + 0.3 * math.sin(call / 40)) for call in count())


def first_build(cost):
    return lambda process: (1 if process.copy else cost for _ in count())


def one_process_in_five(process):
    return steady(2 if process.draw.random() < 0.2 else 1)(process)


class MadeUp(Workload):
    timer, path, timer_is_wall = "made up", "in process", False

    def __init__(self, side, process, is_fresh):
        self.side, self.process, self.is_fresh = side, process, is_fresh
        self.start()

    def start(self):
        self.costs = self.side(self.process)
        self.luck = math.exp(self.process.draw.gauss(0, 0.02)) if self.is_fresh else 1

    def warm_up(self, times):
        pass

    def trial(self):
        return Trial(self.sample(), None)

    def sample(self):
        noise = math.exp(self.process.draw.gauss(0, 0.04))
        return Sample(CALL * next(self.costs) * self.luck * noise)

    def method(self):
        return {}


class FreshProcesses(engine.Stage):
    def sweep(self, going, advance):
        (member,) = going
        for workload in member.rounds.workloads:
            workload.start()
        advance(member)
        if member.rounds.count >= engine.FEWEST_PAIRS:
            member.spare = 0.1  # as when few benchmarks are left
        if member.rounds.count >= MOST_PAIRS:
            member.rounds.stopped = "time"


def compared(ledger, baseline, candidate, seed, *, is_suite, builds=False, **options):
    """What the rule makes of the rounds that the engine took, under a gate at 5 %."""
    draw = random.Random(seed)
    sides = (baseline, candidate)
    arms = [MadeUp(side, Process(draw, copy), is_suite) for side in sides for copy in (0, 1)]
    options = {"fail_if_slower": 0.05, "min_time": 0.3 if is_suite else None} | options
    plan, watch = Plan(default_time=60, **options), Watch("x", None, None)
    one = (Member if is_suite else Comparer)(session_of(ledger), "x", plan)
    one._arrange(Side(*arms[:2]), {None: Side(*arms[2:])}, builds=builds or is_suite)
    one._watch, one._cores = watch, [0, 1]
    usual, schedule.shuffle = schedule.shuffle, draw.shuffle
    try:
        one.begin()
        engine.run(
            [one], plan, watch, lambda *_: None, stage=FreshProcesses() if is_suite else None
        )
    finally:
        schedule.shuffle = usual
    return totals.analyse(one._terms.rules[0], one._times(1, "timer"))
