"""Whether an output is the reference's, as nearly as an honest computation in its type could be.

A fixed tolerance either lets half precision pass for single, or refuses a sum in another order. So
the line is drawn between the two: a quarter of the way, on a log scale, from the error of the next
lower precision to that of the output's own. Most outputs are within that at a glance. For the
others it is measured, by running the reference on the same inputs in other precisions.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from evidence.referee.wire import is_tensor

# The bits of a type's significand, and those of the next lower precision.
_BITS = {"float64": 53, "complex128": 53, "float32": 24, "complex64": 24, "float16": 11}
_LOWER = {53: 24, 24: 11, 11: 5, 8: 4}
_ROUNDINGS = 8  # at most, since one rounding of the inputs may happen to change little
_OWN_ERRORS = 4  # times the reference's own, which a more exact candidate does not share
Rerun = Callable[[Callable[[Any], Any]], Any]  # the reference's output, with each input changed so


class _Floats(NamedTuple):
    where: str
    expected: Any
    error: Any
    bits: int

    @property
    def share(self) -> float:
        """Of the lower precision's error."""
        return float(2 ** ((_LOWER[self.bits] - self.bits) / 4))

    @property
    def rounding(self) -> Any:
        sizes = np.asarray(np.abs(self.expected))
        return self.share * 2.0 ** -_LOWER[self.bits] * (sizes + _typical(sizes))


class _MismatchError(Exception):
    pass


def difference(output: Any, expected: Any, rerun: Rerun, input_bits: int) -> str:
    """In words, or "" if there is none. `input_bits` is the lowest precision among the inputs."""
    with np.errstate(all="ignore"):
        try:
            found = [*_floats(output, expected, "the output", input_bits)]
        except _MismatchError as mismatch:
            return str(mismatch)
        allowed = {one.where: one.rounding for one in found}
        remeasured = _measured(found, expected, rerun, input_bits)
        while over := [one for one in found if (one.error > allowed[one.where]).any()]:
            if (more := next(remeasured, None)) is None:
                return _too_far(over[0], allowed[over[0].where])
            for where, room in more.items():
                allowed[where] = np.maximum(allowed[where], room)
    return ""


def has_nan(value: Any) -> bool:
    if isinstance(value, dict):
        return has_nan([*value.values()])
    if isinstance(value, list | tuple | set | frozenset):
        kinds = {*map(type, value)}
        if kinds <= {int, str, bool}:
            return False
        return any(map(math.isnan if kinds == {float} else has_nan, value))
    if isinstance(value, Decimal):
        return value.is_nan()
    return bool(_bits(value) and np.isnan(_array(value)).any())


def lowest_bits(arguments: Any) -> int:
    found = [53]
    mapped(arguments, lambda leaf: found.append(_bits(leaf) or 53))
    return min(found)


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(mapped(item, change) for item in value)
    if type(value) is dict:
        return {key: mapped(item, change) for key, item in value.items()}
    return change(value)


def _measured(
    found: list[_Floats], expected: Any, rerun: Rerun, input_bits: int
) -> Iterator[dict[str, Any]]:
    """Room for each place in the output, from one more run of the reference each time."""
    leaves, bits = {one.where: one for one in found}, min(one.bits for one in found)
    changes: list[Callable[[Any], Any]] = [_widened] if input_bits < 53 else []
    changes += [_rounded(_LOWER[bits], 1 + number / 11) for number in range(_ROUNDINGS)]
    for change in changes:
        room = {}
        with suppress(Exception):  # the reference may refuse such inputs, or give another shape
            for one in _floats(rerun(change), expected, "the output", input_bits, strict=False):
                if leaf := leaves.get(one.where):
                    factor = _OWN_ERRORS if change is _widened else leaf.share
                    room[one.where] = leaf.rounding + factor * (one.error + _typical(one.error))
        yield room


def _typical(sizes: Any) -> float:
    """A few huge entries must not excuse an error in all the others."""
    some = sizes[sizes > 0]
    some = np.sort(some[:: 1 + len(some) // 1000])
    return float(some[(len(some) - 1) // 2]) if some.size else 0.0


def _widened(leaf: Any) -> Any:
    if not _bits(leaf) or isinstance(leaf, float | complex):
        return leaf
    if is_tensor(leaf):
        return leaf.cdouble() if leaf.is_complex() else leaf.double()
    return leaf.astype(np.result_type(leaf, np.float64))


def _rounded(bits: int, scale: float) -> Callable[[Any], Any]:
    """Equal values stay equal, so a symmetric matrix stays so. Each `scale` rounds otherwise."""

    def of_reals(values: Any) -> Any:
        fraction, exponent = np.frexp(values * scale)
        near = np.ldexp(np.round(np.ldexp(fraction, bits)), exponent - bits) / scale
        return np.where(values == np.round(values), values, near)  # whole numbers may be counts

    def change(leaf: Any) -> Any:
        if not _bits(leaf):
            return leaf
        values = _array(_widened(leaf))
        near = of_reals(values.real)
        if values.dtype.kind == "c":
            near = near + 1j * of_reals(values.imag)
        if is_tensor(leaf):
            return leaf.new_tensor(near)
        return near.astype(leaf.dtype) if isinstance(leaf, np.ndarray) else type(leaf)(near)

    return change


def _bits(leaf: Any) -> int | None:
    """None if it is not floating-point."""
    if isinstance(leaf, float | complex):
        return 53
    name = str(getattr(leaf, "dtype", "")).removeprefix("torch.")
    return 8 if name == "bfloat16" else _BITS.get(name)


def _array(leaf: Any) -> Any:
    if is_tensor(leaf):
        return (leaf.float() if _bits(leaf) == 8 else leaf).numpy(force=True)
    return np.asarray(leaf)


def _kind(value: Any) -> str:
    if is_tensor(value):
        return "a tensor"
    for kinds, words in (
        (np.ndarray, "an array"),
        (Number | np.bool_, "a number"),
        (list | tuple, "a sequence"),
        (str, "text"),
    ):
        if isinstance(value, kinds):
            return words
    return "None" if value is None else f"a {type(value).__name__}"


def _floats(
    given: Any, expected: Any, where: str, input_bits: int, *, strict: bool = True
) -> Iterator[_Floats]:
    """The floating-point parts that differ. Any other difference is raised."""
    if (kind := _kind(expected)) != _kind(given):
        raise _MismatchError(f"{where} is {_kind(given)}, where the reference gives {kind}")
    if isinstance(expected, dict):
        if given.keys() != expected.keys():
            raise _MismatchError(f"{where} has other keys than the reference's")
        for key, item in expected.items():
            yield from _floats(given[key], item, f"{where}[{key!r}]", input_bits, strict=strict)
    elif kind == "a sequence":
        if len(given) != len(expected):
            raise _MismatchError(f"{where} has {len(given):,} items, and not {len(expected):,}")
        kinds = {*map(type, given), *map(type, expected)}
        if kinds == {float}:
            yield from _numbers(given, expected, where, input_bits, strict)
        elif not (kinds <= {int, str, bool} and given == expected):
            for at, pair in enumerate(zip(given, expected, strict=True)):
                yield from _floats(*pair, f"{where}[{at}]", input_bits, strict=strict)
    elif kind in ("a tensor", "an array") or (kind == "a number" and _bits(expected)):
        yield from _numbers(given, expected, where, input_bits, strict)
    elif _exact(given) != _exact(expected):
        said = f"is {given}, and not {expected}" if _is_small(given, expected) else "differs"
        raise _MismatchError(f"{where} {said}")


def _exact(value: Any) -> Any:
    """Python compares a whole number with a float exactly, and numpy does not."""
    return value.item() if isinstance(value, np.number) else value


def _is_small(*values: Any) -> bool:
    return all(isinstance(x, int | float) and abs(x) < 1e30 for x in values)


def _numbers(
    given: Any, expected: Any, where: str, input_bits: int, strict: bool
) -> Iterator[_Floats]:
    ours, theirs = _array(given), _array(expected)
    if ours.shape != theirs.shape:
        raise _MismatchError(f"{where} has the shape {ours.shape}, and not {theirs.shape}")
    bits = _bits(theirs if isinstance(expected, list | tuple) else expected)
    # A float is no index, and numpy would round a whole number to compare it with one.
    if ours.dtype.kind not in ("biufc" if bits else "biu") and ours.dtype.kind != theirs.dtype.kind:
        raise _MismatchError(f"{where} holds {ours.dtype.name}, and not {theirs.dtype.name}")
    if (same := np.asarray(ours == theirs)).all():
        return
    wrong: Any = ~same
    if bits and (is_finite := np.isfinite(ours) & np.isfinite(theirs)).all():
        wrong = np.False_
    elif bits:
        wrong &= ~is_finite & ~(np.isnan(ours) & np.isnan(theirs))
    if wrong.any() and strict:
        at = np.unravel_index(np.argmax(wrong), wrong.shape)
        said = f"is {ours[at]}, and not {theirs[at]}" if ours.dtype.kind in "biufc" else "differs"
        raise _MismatchError(f"{_place(where, at)} {said}")
    if bits:
        is_bare = isinstance(expected, float | list | tuple)
        if is_bare and input_bits < bits and (theirs.astype(np.float32) == theirs).all():
            bits = 24  # as from float(x.sum())
        if not is_finite.all():
            ours, theirs = np.where(is_finite, ours, 0), np.where(is_finite, theirs, 0)
        wide = np.result_type(ours, theirs, np.float32)
        theirs = theirs.astype(wide, copy=False)
        yield _Floats(where, theirs, np.asarray(np.abs(ours - theirs)), bits)


def _too_far(one: _Floats, allowed: Any) -> str:
    at = np.unravel_index(np.argmax(one.error - allowed), one.error.shape)
    return (
        f"{_place(one.where, at)} is off by {one.error[at]:.2g} from {one.expected[at]:.6g}, "
        f"where rounding explains {np.asarray(allowed)[at]:.2g}"
    )


def _place(where: str, at: tuple[Any, ...]) -> str:
    return f"{where}[{', '.join(map(str, at))}]" if at else where
