"""The terms that a broken contract could have had, from the frames of its runs.

These are advice, and never claimed.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from evidence.ledger.write.batch import Batch
from evidence.text.amounts import enough
from evidence.text.display import number
from evidence_verify.format import units
from evidence_verify.ops.entry import Entry

Frames = list[tuple[float, float]]  # arrivals and deliveries; a dropped one is never delivered


def frames_of(stream: Entry) -> Frames:
    arrivals, deliveries = (series.values.tolist() for series in stream.inputs[:2])
    return [(a, d if a <= d else math.inf) for a, d in zip(arrivals, deliveries, strict=True)]


def fall_behind(streams: Sequence[Entry], period: float) -> bool:
    """Then a longer run would break any deadline, and only a longer period helps."""
    backlogs = (Batch().reduce("stream", one.inputs, {"part": "backlog"}) for one in streams)
    return all(float(backlog.value or 0) > period for backlog in backlogs)


def pace(frames: Frames) -> float:
    """The time from one delivery to the next."""
    deliveries = [delivery for _, delivery in frames if delivery < math.inf]
    return (max(deliveries) - frames[0][0]) / len(deliveries)


def deadline(runs: Sequence[Frames], allowed: Fraction) -> float | None:
    """The least that all but the allowed share of each run's frames met."""
    ordered = (sorted(delivery - arrival for arrival, delivery in frames) for frames in runs)
    least = max(latencies[-1 - int(allowed * len(latencies))] for latencies in ordered)
    return least if least < math.inf else None


def oldest(runs: Sequence[Frames]) -> float | None:
    """The greatest age that the consumer's newest result reached, if every run delivered any."""
    greatest = 0.0
    for frames in runs:
        held, end = frames[0][0], frames[-1][0]
        if not (delivered := sorted((d, a) for a, d in frames if d < end)):
            return None
        for delivery, arrival in [*delivered, (end, end)]:
            greatest, held = max(greatest, delivery - held), max(held, arrival)
    return greatest


def bound(seen: Entry, *, is_time: bool, up: bool) -> str:
    value = Fraction(seen.value or 0)
    if is_time:
        return enough(max(value, Fraction(0)) * units.factor(seen.unit, "s"), up=up)
    return number(value + abs(value) / (100 if up else -100)).replace(",", "")
