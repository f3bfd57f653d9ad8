"""How fresh a periodic stream's results were, from when its frames arrived and were delivered."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Literal

from evidence_verify.format import limits, nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import (
    Op,
    Outcome,
    as_series,
    expect,
    number_in,
    rounded_once,
    undefined,
)
from evidence_verify.ops.entry import Entry


class StreamParams(nodes.Model):
    part: Literal["coverage", "gap", "age", "misses", "backlog"]


def _stream(operands: Sequence[Entry], params: StreamParams) -> Outcome:
    """A delivery before its arrival stands for a frame that was dropped."""
    expect(operands, 4)
    arrived, delivered = map(as_series, operands[:2])
    if arrived.samples != delivered.samples or not units.same(arrived.unit, delivered.unit):
        raise InputError("arrivals and deliveries are not of the same frames", "bad-inputs")
    if arrived.samples > limits.ROUNDS:
        raise InputError(f"a stream has at most {limits.ROUNDS} frames", "too-large")
    deadline, max_age = (number_in(o, arrived.unit) for o in operands[2:])
    frames = [
        (Fraction(a), Fraction(d))
        for a, d in zip(arrived.values.tolist(), delivered.values.tolist(), strict=True)
    ]

    # Nothing can be stale until max_age after the first frame, so the window opens there.
    first, end = min(frames)[0], max(frames)[0]
    start = first + max_age
    if max_age <= 0 or end <= start:
        raise undefined("the stream is no longer than its maximum age")
    held = [(start, first)]  # from when, the consumer has the frame of which arrival
    for delivery, arrival in sorted((d, a) for a, d in frames if a <= d < end):
        if arrival > held[-1][1]:
            held.append((max(delivery, start), arrival))
    spells = [(since, until, frame) for (since, frame), (until, _) in pairwise([*held, (end, end)])]

    match params.part:
        case "coverage":
            fresh = (
                max(Fraction(0), min(until, frame + max_age) - since)
                for since, until, frame in spells
            )
            value = sum(fresh, Fraction(0)) / (end - start)
        case "age":
            areas = (
                (until - since) * ((since + until) / 2 - frame) for since, until, frame in spells
            )
            value = sum(areas, Fraction(0)) / (end - start)
        case "gap":
            value = max(until - since for since, until, _ in spells)
        case "misses":
            value = Fraction(sum(not a <= d <= a + deadline for a, d in frames), len(frames))
        case "backlog":
            latencies = [d - a for a, d in sorted(frames) if a <= d]
            third = len(latencies) // 3
            early, late = (
                sorted(x)[third // 2] if third else 0
                for x in (latencies[:third], latencies[len(latencies) - third :])
            )
            value = Fraction(late - early)
    unit = "" if params.part in ("coverage", "misses") else arrived.unit
    return rounded_once(value, unit, arrived.samples)


STREAMS = {"stream": Op(_stream, StreamParams, weight=2000)}
