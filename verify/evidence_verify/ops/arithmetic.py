"""Arithmetic with units on results. Each op is exact and rounded once."""

import math
from collections.abc import Sequence
from fractions import Fraction

from pydantic import Field

from evidence_verify.format import limits, nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.ops import exact
from evidence_verify.ops.base import (
    NoParams,
    Op,
    Outcome,
    expect,
    fewest,
    number,
    number_in,
    rounded_once,
    undefined,
)
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.statistics import pool


class ConvertParams(nodes.Model):
    unit: nodes.Unit


class RoundParams(nodes.Model):
    digits: int = Field(default=0, ge=-limits.ROUND_DIGITS, le=limits.ROUND_DIGITS)


def _fractions(operands: Sequence[Entry], count: int) -> list[Fraction]:
    expect(operands, count)
    return [Fraction(number(operand)) for operand in operands]


def _ratio(operands: Sequence[Entry], _: NoParams) -> Outcome:
    above, below = _fractions(operands, 2)
    if not below:
        raise undefined("the divisor is zero")
    unit, factor = units.multiply([(operands[0].unit, 1), (operands[1].unit, -1)])
    return rounded_once(above / below * factor, unit, fewest(operands))


def _difference(operands: Sequence[Entry], _: NoParams) -> Outcome:
    expect(operands, 2)
    first, second = operands
    value = Fraction(number(first)) - number_in(second, first.unit)
    return rounded_once(value, first.unit, fewest(operands))


def _product(operands: Sequence[Entry], _: NoParams) -> Outcome:
    if not 2 <= len(operands) <= limits.FACTORS:
        raise InputError(f"it takes 2 to {limits.FACTORS} inputs", "bad-inputs")
    factors = _fractions(operands, len(operands))
    unit, factor = units.multiply((operand.unit, 1) for operand in operands)
    return rounded_once(math.prod(factors, start=factor), unit, fewest(operands))


def _geomean(operands: Sequence[Entry], _: NoParams) -> Outcome:
    x, pooled = pool(operands)
    if x.at(0) <= 0:
        raise undefined("a geometric mean needs values above zero")
    samples = pooled if operands[0].load else fewest(operands)
    return Outcome(exact.geometric_mean(x.ordered), operands[0].unit, samples)


def _convert(operands: Sequence[Entry], params: ConvertParams) -> Outcome:
    expect(operands, 1)
    return rounded_once(number_in(operands[0], params.unit), params.unit, fewest(operands))


def _round(operands: Sequence[Entry], params: RoundParams) -> Outcome:
    (value,) = _fractions(operands, 1)
    return rounded_once(round(value, params.digits), operands[0].unit, fewest(operands))


ARITHMETIC = {
    "ratio": Op(_ratio),
    "difference": Op(_difference),
    "product": Op(_product),
    "geomean": Op(_geomean, weight=12, pools=True),
    "convert": Op(_convert, ConvertParams),
    "round": Op(_round, RoundParams),
}
