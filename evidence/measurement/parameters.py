"""Parameter lists and scans: `{name}` in a command takes each value in turn."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation, localcontext
from itertools import product
from math import prod

from evidence.ledger.write import numbers
from evidence_verify.format.errors import InputError

CASES = 10_000
_DIGITS = 100  # the default of 28 would round a scan over 128-bit seeds to one value


def of_flags(
    lists: Iterable[tuple[str, str]], scans: Sequence[tuple[str, str, str]], step: str | None
) -> dict[str, list[str]]:
    """The values that -L, -P and -D give. In a list, `\\,` is a comma within a value."""
    if step and not scans:
        raise InputError("--parameter-step-size goes with --parameter-scan")
    pairs = [
        (name, [value.replace("\\,", ",") for value in re.split(r"(?<!\\),", text)])
        for name, text in lists
    ]
    pairs += [(name, _scanned(first, last, step)) for name, first, last in scans]
    if len(dict(pairs)) < len(pairs):
        raise InputError("a parameter is given twice")
    return dict(pairs)


def _scanned(first: str, last: str, step: str | None) -> list[str]:
    try:
        with localcontext(prec=_DIGITS):
            low, high, size = (Decimal(text) for text in (first, last, step or "1"))
            if not (all(one.is_finite() for one in (low, high, size)) and size > 0 and low <= high):
                raise InvalidOperation
            if step is None and (low % 1 or high % 1):
                raise InputError("a scan over fractions needs --parameter-step-size")
            _limit(count := int((high - low) // size) + 1)
            return [f"{low + i * size:f}" for i in range(count)]
    except ArithmeticError:
        raise InputError("a scan needs numbers with MIN at most MAX, and a step above 0") from None


def cases(parameters: Mapping[str, Iterable[object]]) -> list[dict[str, str]]:
    """Every combination of the parameters' values."""
    named = parameters.items() if isinstance(parameters, Mapping) else [("", ())]
    values = {name: [*map(str, numbers.several(given))] for name, given in named}
    if not all(values.values()):
        raise InputError('parameters maps each name to its values, such as {"level": [1, 6, 9]}')
    _limit(prod(map(len, values.values())))
    return [dict(zip(values, case, strict=True)) for case in product(*values.values())]


def fill(text: str, case: Mapping[str, str]) -> str:
    return re.sub(r"\{([^{}]*)\}", lambda match: case.get(match[1], match[0]), text)


def _limit(count: int) -> None:
    if count > CASES:
        raise InputError(f"{count} combinations of parameters are past the limit of {CASES}")
