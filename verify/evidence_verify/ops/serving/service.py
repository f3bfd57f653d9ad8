"""How a backend serves requests: how many at once, and what each costs the others."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from pydantic import Field

from evidence_verify.format import limits, nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import (
    NoParams,
    Op,
    Outcome,
    as_series,
    expect,
    fewest,
    number,
    number_in,
    rounded_once,
    undefined,
)
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.statistics import Proportion
from evidence_verify.report.notes import note

APART = 2


class SlotsParams(nodes.Model):
    part: Literal["slots", "overlap"] = "slots"


class ShiftParams(nodes.Model):
    better: Literal["higher", "lower"]
    margin: Proportion
    relative: bool


class MarginParams(nodes.Model):
    says: nodes.Name  # what it means if the number is below zero


class LoadParams(nodes.Model):
    margins: int = Field(ge=1, le=limits.INPUTS)  # that follow each load


def _in_one_unit(operands: Sequence[Entry]) -> list[Fraction]:
    return [number_in(o, operands[0].unit) for o in operands]


def _slots(operands: Sequence[Entry], params: SlotsParams) -> Outcome:
    """Each client's mean latency alone, and then among the others.

    A client whose requests take twice as long gets half a slot, so a queue adds up to one.
    """
    if len(operands) % 2 or len(operands) > 2 * limits.FACTORS:
        raise InputError(f"it takes 1 to {limits.FACTORS} pairs of inputs", "bad-inputs")
    times = _in_one_unit(operands)
    if min(times) <= 0:
        raise undefined("a latency is not above zero")
    overlap = sum(
        (min(a / b, Fraction(1)) for a, b in zip(times[::2], times[1::2], strict=True)), Fraction(0)
    )
    value = (
        overlap
        if params.part == "overlap"
        else Fraction(max(1, math.floor(overlap + Fraction(1, 3))))
    )
    return rounded_once(value, "", fewest(operands))


def _unqueued(operands: Sequence[Entry], _: NoParams) -> Outcome:
    """Each client's latency alone, and then its latencies in bursts that all start together.

    Time outside the backend, such as a round trip, makes a queue look parallel to `slots`. In a
    burst, its answers still come one after another.
    """
    bursts = [as_series(given) for given in operands[1::2]]
    if len(operands) % 2 or len(bursts) > limits.FACTORS or len({b.samples for b in bursts}) > 1:
        raise InputError("it takes pairs of a latency and a series, all as long", "bad-inputs")
    alone = [number_in(a, b.unit) for a, b in zip(operands[::2], bursts, strict=True)]
    if min(alone) <= 0:
        raise undefined("a latency is not above zero")
    counts = []
    for burst in zip(*(series.values.tolist() for series in bursts), strict=True):
        slowed = [Fraction(latency) / usual for latency, usual in zip(burst, alone, strict=True)]
        limit = min(slowed) + Fraction(1, 3)
        counts.append(sum(factor <= limit for factor in slowed))
    return Outcome(float(sorted(counts)[(len(counts) - 1) // 2]), "", fewest(operands))


def _added(operands: Sequence[Entry], _: NoParams) -> Outcome:
    expect(operands, 2)
    together, alone = _in_one_unit(operands)
    value = max(together - alone, Fraction(0))
    return rounded_once(value, operands[0].unit, fewest(operands))


def _separation(operands: Sequence[Entry], _: NoParams) -> Outcome:
    worst = max(number_in(o, "") for o in operands)
    if worst < APART and len({operand.id for operand in operands}) < 2:
        raise undefined("one direction says nothing of the other")
    return Outcome("apart" if worst >= APART else "together", "", fewest(operands))


def _shift(operands: Sequence[Entry], params: ShiftParams) -> Outcome:
    """Runs without a candidate, and then as many with it. Ranges that touch show nothing."""
    if len(operands) % 2 or len(operands) < 4 or len(operands) > 2 * limits.FACTORS:
        raise InputError(f"it takes 2 to {limits.FACTORS} runs of each", "bad-inputs")
    values, runs = _in_one_unit(operands), len(operands) // 2
    margin = Fraction(*params.margin) * (max(map(abs, values[:runs])) if params.relative else 1)
    rose = min(values[runs:]) - max(values[:runs]) > margin
    fell = min(values[:runs]) - max(values[runs:]) > margin
    word = "better" if rose == (params.better == "higher") else "worse"
    return Outcome(word if rose or fell else "same", "", fewest(operands))


def _benefit(operands: Sequence[Entry], _: NoParams) -> Outcome:
    """A number among the inputs is a margin of the candidate's, and counts if it is broken."""
    values = (operand.value for operand in operands)
    said = {("worse" if x < 0 else "same") if isinstance(x, float) else x for x in values}
    if not said <= {"better", "worse", "same"}:
        raise InputError("it takes results of `shift`, and numbers", "bad-inputs")
    words = [["no gain", "harms"], ["helps", "mixed"]]
    return Outcome(words["better" in said]["worse" in said], "", fewest(operands))


def _nonnegative(operands: Sequence[Entry], params: MarginParams) -> Outcome:
    expect(operands, 1)
    held = number(operands[0]) >= 0
    detail = note("margin-held") if held else note("recorded", params.says)
    return Outcome(held, "", operands[0].samples, detail)


def _highest_load(operands: Sequence[Entry], params: LoadParams) -> Outcome:
    """A load that held above one that did not was luck, and does not count."""
    if len(operands) % (size := params.margins + 1):
        raise InputError(f"it takes loads, each with {params.margins} margin(s)", "bad-inputs")
    numbers = [number(operand) for operand in operands]
    loads = _in_one_unit(operands[::size])
    if min(loads) <= 0:
        raise undefined("a load is not above zero")
    broken = [x for i, x in enumerate(loads) if min(numbers[i * size : (i + 1) * size]) < 0]
    ceiling = min(broken, default=math.inf)
    value = max((load for load in loads if load < ceiling), default=Fraction(0))
    return rounded_once(value, operands[0].unit, fewest(operands))


SERVICE = {
    "slots": Op(_slots, SlotsParams),
    "unqueued": Op(_unqueued, weight=500),
    "added": Op(_added),
    "separation": Op(_separation),
    "shift": Op(_shift, ShiftParams),
    "benefit": Op(_benefit),
    "highest_load": Op(_highest_load, LoadParams),
    "nonnegative": Op(_nonnegative, MarginParams, lambda _: "a margin of zero or more"),
}
