"""Exact arithmetic on float64, rounded once at the end.

Every float64 is a whole multiple of 2**-1074, so it is held here as that integer. Python divides
integers with correct rounding, which is the only rounding that a result sees.
"""

import math
import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from evidence_verify.format.errors import InputError

SCALE = 1074
ONE = 1 << SCALE
_CHUNK = 1 << 14  # stays in cache, and keeps sums of 36-bit products far from overflow
_LIMB = 18
_FEW = 16

Array = NDArray[np.float64]


def fixed(value: float) -> int:
    numerator, denominator = value.as_integer_ratio()
    return numerator << (SCALE + 1 - denominator.bit_length())


def rounded(numerator: int, denominator: int) -> float:
    """The float64 nearest to a fraction, ties to even, and never -0.0."""
    try:
        return numerator / denominator + 0.0
    except OverflowError:
        raise InputError("the result is too large for float64", "undefined") from None


def square_root(numerator: int, denominator: int) -> float:
    """The float64 nearest to the square root of a fraction."""
    # With 64 bits or more in `root`, no tie lies strictly between root and root + 1. So an inexact
    # root rounds as root + 1/2 does.
    shift = max(0, (130 - numerator.bit_length() + denominator.bit_length()) // 2)
    quotient, remainder = divmod(numerator << 2 * shift, denominator)
    root = math.isqrt(quotient)
    inexact = remainder != 0 or root * root != quotient
    return rounded(2 * root + inexact, 2 << shift)


def sums(ordered: Array) -> tuple[int, int]:
    """The sum of sorted values times ONE, and the sum of their squares times ONE squared."""
    total = squares = 0
    for begin in range(0, len(ordered), _CHUNK):
        bits = ordered[begin : begin + _CHUNK].view(np.int64)
        # Sorted values come in runs of one sign and exponent, whose significands add as integers.
        tops = bits >> 52
        starts = np.concatenate(([0], np.flatnonzero(tops[1:] != tops[:-1]) + 1))
        significands = bits & ((1 << 52) - 1) | np.minimum(tops & 0x7FF, 1) << 52
        mask = (1 << _LIMB) - 1
        a, b, c = significands >> 2 * _LIMB, significands >> _LIMB & mask, significands & mask
        parts = (a, b, c, a * a, 2 * a * b, 2 * a * c + b * b, 2 * b * c, c * c)
        runs = (np.add.reduceat(part, starts).tolist() for part in parts)
        for top, *limbs in zip(tops[starts].tolist(), *runs, strict=True):
            shift = max((top & 0x7FF) - 1, 0)
            total += (-1 if top < 0 else 1) * _join(limbs[:3]) << shift
            squares += _join(limbs[3:]) << 2 * shift
    return total, squares


def _join(limbs: list[int]) -> int:
    number = 0
    for limb in limbs:
        number = (number << _LIMB) + limb
    return number


def geometric_mean(ordered: Array) -> float:
    """The float64 nearest to the n-th root of the product of n sorted, positive values."""
    n = len(ordered)

    @cache
    def product(precision: int) -> tuple[int, int]:
        return _product(_factors(ordered), precision)

    def root_is_below_midpoint(bits: int) -> bool:
        midpoint = fixed(_from_bits(bits)) + fixed(_from_bits(bits + 1)), -SCALE - 1
        # No midpoint's n-th power is a product of n floats, so some precision tells them apart.
        precision = 128
        while True:
            power = 1, 0
            for bit in f"{n:b}":
                step = [power, power, midpoint] if bit == "1" else [power, power]
                power = _product(step, precision)
            (x, x_exponent), (y, y_exponent) = product(precision), power
            if abs(x_exponent - y_exponent) > 1:
                return x_exponent < y_exponent
            x, y = x << (x_exponent > y_exponent), y << (y_exponent > x_exponent)
            if abs(x - y) > 32 * n:  # more than all the truncations together can have lost
                return x < y
            precision *= 2

    low, high = ordered[[0, -1]].view(np.int64).tolist()
    return _from_bits(low + bisect_left(range(low, high), True, key=root_is_below_midpoint))


def _factors(values: Array) -> Iterator[tuple[int, int]]:
    """Exact products of a few values each, as (m, e) meaning m * 2**e."""
    for begin in range(0, len(values), _CHUNK):
        fractions, exponents = np.frexp(values[begin : begin + _CHUNK])
        whole = np.ldexp(fractions, 53).astype(np.int64).tolist()
        yield 1, int(exponents.sum(dtype=np.int64)) - 53 * len(whole)
        yield from ((math.prod(whole[i : i + _FEW]), 0) for i in range(0, len(whole), _FEW))


def _product(factors: Iterable[tuple[int, int]], precision: int) -> tuple[int, int]:
    """The product of (m, e) meaning m * 2**e, cut to exactly `precision` bits at each step."""
    result, exponent = 1 << precision - 1, 1 - precision
    for m, e in factors:
        result *= m
        excess = result.bit_length() - precision
        result, exponent = result >> excess, exponent + e + excess
    return result, exponent


def _from_bits(bits: int) -> float:
    value: float = struct.unpack("<d", struct.pack("<q", bits))[0]
    return value
