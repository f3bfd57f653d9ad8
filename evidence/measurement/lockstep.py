"""How far load can have slowed a baseline whose threads wait for each other.

While one of them has no core, all may stand still. If the others spin meanwhile, that shows on
every clock, and flatters a candidate that has fewer threads.
"""

from collections.abc import Sequence
from fractions import Fraction

from evidence.measurement.workload import Sample
from evidence_verify.ops.timing.analysis import Analysis

CAVEAT = "the load may have held up the baseline's threads, which would flatter the candidate"
_SEVERAL, _FEWER = 1.1, 0.75  # cores at work, and a share of the baseline's
_BESIDE = 0.2  # of the CPU time, outside the main thread
_SPARE = 0.5  # idle cores, below which a second thread would have found none


def held_up(
    baseline: Sequence[Sample], candidate: Sequence[Sample], load: float, cores: int
) -> float:
    """At most this share of the baseline's wall time. It is 0 if no thread can wait for another.

    If the threads were watched, it is also 0 for a candidate that the load would hold up alike.
    """
    cpu, wall = _cpu(baseline), _seconds(baseline, "wall")
    if baseline[0].unqueued is not None:
        unqueued = _seconds(baseline, "unqueued")
        theirs, ours = cpu / unqueued, _cpu(candidate) / _seconds(candidate, "unqueued")
        has_fewer = theirs > _SEVERAL and ours < _FEWER * theirs
        return theirs * (1 - unqueued / wall) if has_fewer else 0.0
    taken = load * cores
    has_helpers = cpu - sum(one.ran for one in baseline) > _BESIDE * cpu
    may_be_crowded = has_helpers and cores - taken - cpu / wall < _SPARE
    return taken if cpu / wall > _SEVERAL or may_be_crowded else 0.0


def could_turn(found: Analysis, share: float) -> bool:
    """Whether it has a welcome answer that the baseline, less this share, would not give."""
    gate, interval = found.rule.gate, found.effect.interval
    is_welcome = found.gate == "passed" if gate else found.verdict in ("faster", "equivalent")
    if not (is_welcome and interval):
        return False
    return interval[1] > (1 - share) * (1 + Fraction(*gate or found.rule.precision))


def _cpu(samples: Sequence[Sample]) -> float:
    return sum(one.cpu or 0 for one in samples)


def _seconds(samples: Sequence[Sample], clock: str) -> float:
    return sum(one.on(clock) for one in samples)
