"""The statistics of docs/reductions.md, word for word.

Given Fractions they are exact, and given floats they are what a careless auditor would compute.
"""

import math
from fractions import Fraction
from functools import reduce
from operator import add


def total(x):
    return reduce(add, x)  # the built-in sum compensates for rounding


def mean(x):
    return total(x) / len(x)


def quantile(x, q):
    x = sorted(x)
    h = (len(x) - 1) * type(x[0])(q)
    low, high = math.floor(h), math.ceil(h)
    return x[low] + (h - low) * (x[high] - x[low])


def median(x):
    return quantile(x, Fraction(1, 2))


def mad(x):
    return median([abs(one - median(x)) for one in x])


def iqr(x):
    return quantile(x, Fraction(3, 4)) - quantile(x, Fraction(1, 4))


def spread(x):
    return (max(x) - min(x)) / median(x)


def stdev(x):
    return root(total((one - mean(x)) * (one - mean(x)) for one in x) / (len(x) - 1), 2)


def geomean(x):
    return root(math.prod(x), len(x))


def root(x, n):
    """For a Fraction, the nearest float: the one between whose midpoints the n-th root lies."""
    guess = float(x) ** (1 / n)
    if isinstance(x, float):
        return guess

    def midpoint(towards):
        return (Fraction(guess) + Fraction(math.nextafter(guess, towards))) / 2

    while midpoint(math.inf) ** n < x:
        guess = math.nextafter(guess, math.inf)
    while midpoint(0) ** n > x:
        guess = math.nextafter(guess, 0)
    return guess
