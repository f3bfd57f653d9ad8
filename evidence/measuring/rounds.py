"""Taking the samples: in what order, and for how long."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from evidence.measuring.plan import Plan
from evidence.measuring.watch import LOAD_SECONDS, Watch
from evidence.measuring.workload import Workload
from evidence.system.progress import Show
from evidence_verify.format import limits
from evidence_verify.ops.timing.paired import Analysis, ControlParams, Estimate, analyse

FEWEST = 10  # rounds, unless the caller sets a count or a time
shuffle = random.SystemRandom().shuffle  # not the global generator, which the work may seed


@dataclass
class Rounds:
    samples: list[list[float]]  # by workload, then by round
    order: bytearray  # the workloads' numbers as they ran, round after round
    seconds: float = 0.0
    stopped: str = ""


def take(
    workloads: Sequence[Workload],
    plan: Plan,
    watch: Watch,
    show: Show,
    rule: ControlParams | None,
    twins: int,
) -> Rounds:
    """With a rule, the workloads are the baseline, its control, the candidates and the `twins`."""
    rounds = Rounds([[] for _ in workloads], bytearray())
    order = list(range(len(workloads)))
    watch.start()
    start, timed, count, next_look, needed = time.monotonic(), 0.0, 0, FEWEST, float("inf")
    while not rounds.stopped:
        shuffle(order)
        for i in order:
            seconds = workloads[i].sample()
            rounds.samples[i].append(seconds)
            timed += seconds * workloads[i].loops
        rounds.order.extend(order)
        count += 1
        elapsed = rounds.seconds = max(time.monotonic() - start, timed)
        watch.look(elapsed)
        if rule and not plan.runs and count >= next_look:
            next_look = count + count // 10
            analyses = _analyses(rounds.samples[: len(workloads) - twins], rule)
            needed = elapsed * max(map(shortfall, analyses)) ** 2
            if elapsed >= LOAD_SECONDS and all(map(resolved, analyses)):
                rounds.stopped = "resolved"
        budget = _budget(plan, elapsed / count)
        if count == (plan.runs or limits.ROUNDS):
            rounds.stopped = rounds.stopped or "count"
        elif elapsed >= budget and (plan.max_time or (not plan.runs and count >= FEWEST)):
            rounds.stopped = rounds.stopped or "time"
        show(elapsed, min(budget, max(needed, elapsed * 1.1)))
    watch.stop()
    return rounds


def _budget(plan: Plan, seconds_per_round: float) -> float:
    if plan.max_time:
        return min(plan.max_time, (plan.runs or limits.ROUNDS) * seconds_per_round)
    return (plan.runs or 0) * seconds_per_round or max(
        plan.default_time, FEWEST * seconds_per_round
    )


def _analyses(samples: list[list[float]], rule: ControlParams) -> list[Analysis]:
    baseline, control, *candidates = map(np.array, samples)
    return [analyse(candidate, baseline, control, rule) for candidate in candidates]


def half_width(estimate: Estimate) -> float:
    low, high = estimate.interval or (0.0, float("inf"))
    return (high - low) / 2


def goal(analysis: Analysis) -> float:
    """The half-width to aim for: the precision, or a tenth of a large effect."""
    return max(float(Fraction(*analysis.rule.precision)), abs(analysis.effect.ratio - 1) / 10)


def shortfall(analysis: Analysis) -> float:
    """How many times too wide the wider of the two intervals is."""
    effect = half_width(analysis.effect) / goal(analysis)
    return max(effect, half_width(analysis.control) / float(analysis.band))


def resolved(analysis: Analysis) -> bool:
    """Whether to stop. It asks how sharp the control is, and never whether it holds.

    Going on until the control happened to hold would make it a check that cannot fail.
    """
    undecided = analysis.rule.gate is not None and analysis.gate_reading == "undecided"
    return shortfall(analysis) <= 1 and analysis.reading != "inconclusive" and not undecided
