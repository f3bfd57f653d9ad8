"""Callers' numbers become float64, or are refused with the reason. None is changed in silence."""

import math
import os
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.ops.exact import Array

_NO_SEQUENCES = str, bytes, bytearray, Mapping, Set


def number(value: Any, what: str) -> float:
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.timedelta64 | np.datetime64):
        value = None if np.ma.is_masked(value) else value.item()
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, Real | Decimal):
        raise InputError(f"{what} is {value!r:.60}, not a number")
    try:
        result = float(value) + 0.0
    except (OverflowError, ValueError):
        raise InputError(f"{what} has no float64 value") from None
    if not math.isfinite(result):
        raise InputError(f"{what} is {'NaN' if math.isnan(result) else 'infinite'}")
    if abs(result) >= 2**53 and value == math.floor(value) and int(result) != math.floor(value):
        raise InputError(
            f"{what} is the integer {value}, which float64 would change to {int(result)}: "
            "subtract an offset, or convert it to float yourself"
        )
    return result


def series(given: Any, name: str) -> Array:
    """A private copy of the samples."""
    what = f"series {name!r}"
    if type(given) is not list:
        _refuse_other_shapes(given, what)
    values: Any = given
    if type(given) not in (list, np.ndarray):
        values = given.tolist() if hasattr(given, "tolist") else list(given)
    if not 0 < len(values) <= limits.SERIES_SAMPLES:
        raise InputError(
            f"{what} has more than {limits.SERIES_SAMPLES} samples"
            if len(values)
            else f"{what} is empty: to record that nothing was obtained, claim it with reason="
        )
    quick = _plainly_exact(values)
    if quick is not None:
        return quick
    return np.array([number(value, f"sample {i} of {what}") for i, value in enumerate(values)])


def _refuse_other_shapes(given: Any, what: str) -> None:
    if getattr(given, "ndim", 1) != 1:
        raise InputError(f"{what} must have one dimension, not {given.ndim}")
    if isinstance(given, np.ndarray):
        if given.dtype.kind in "mM":
            raise InputError(f"{what} holds {given.dtype}: divide by its unit to get numbers")
    elif isinstance(given, _NO_SEQUENCES) or not isinstance(given, Iterable):
        raise InputError(f"{what} must be a sequence or array, not {type(given).__name__}")


def _plainly_exact(values: Any) -> Array | None:
    """The common cases at numpy's speed; None where each sample needs a look."""
    if isinstance(values, np.ndarray):
        plain, integers = values.dtype.kind in "fiu", values.dtype.kind != "f"
    else:
        types = set(map(type, values))
        plain, integers = types <= {float, int, np.float64}, int in types
    if not plain:
        return None
    try:
        array = np.array(values, dtype=np.float64)
    except OverflowError:
        return None
    array += 0.0  # -0.0 becomes 0.0
    exact = np.abs(array).max() < 2**53 if integers else np.isfinite(array).all()
    return array if exact else None


def proportion(value: Any, what: str) -> list[int]:
    """A fraction as the caller wrote it: 0.07 is 7/100, not the float nearest to that."""
    try:
        fraction = Fraction(*value) if isinstance(value, list | tuple) else Fraction(str(value))
    except (ValueError, TypeError, ZeroDivisionError):
        raise InputError(f"{what} is {value!r}, not a number") from None
    if not 0 <= fraction <= 1:
        raise InputError(f"{what} is {value}, but must be from 0 to 1 (write 99 % as 0.99)")
    if fraction.denominator >= 1 << 64:
        raise InputError(f"{what} has too many digits: give {value} as a fractions.Fraction")
    return [fraction.numerator, fraction.denominator]


def counts(given: Any, samples: int) -> list[int]:
    """How many of the samples each process took."""
    found = several(given)
    are_counts = all(type(n) is not bool and isinstance(n, int | np.integer) for n in found)
    if not are_counts or min(found, default=0) < 1 or sum(map(int, found)) != samples:
        raise InputError(
            "by_process lists how many samples each process took: "
            f"give whole numbers above zero that add up to {samples:,}"
        )
    return [int(n) for n in found]


def several(given: Any) -> list[Any]:
    """For an argument that takes one value or many. Text is one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def plain(value: Any, depth: int = limits.NESTING) -> Any:
    """Facts in the types that the format has: tuples, paths and numpy's values are converted."""
    if type(value) is str:
        return value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if depth and isinstance(value, Mapping):
        return {key: plain(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple):
        return [plain(item, depth - 1) for item in value]
    if isinstance(value, str):
        return str.__str__(value)  # the text of a subclass, such as an enum
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value + 0.0 if isinstance(value, float) else value
