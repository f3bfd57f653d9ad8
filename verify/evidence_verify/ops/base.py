"""What an op is, and the operand rules that ops share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from pydantic import ValidationError

from evidence_verify.format import nodes, units
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import first_problem
from evidence_verify.ops import exact
from evidence_verify.ops.entry import Entry, Value
from evidence_verify.report.notes import Note


class Outcome(NamedTuple):
    value: Value
    unit: str
    samples: int
    detail: Note | None = None  # checks only: what was found
    cautions: tuple[Note, ...] = ()  # checks only: what must be said even if it passed


class NoParams(nodes.Model):
    pass


_NONE = NoParams.model_construct()


@dataclass(frozen=True)
class Op:
    compute: Callable[[Sequence[Entry], Any], Outcome]
    params: type[nodes.Model] = NoParams
    # Checks only: words for what the check demands, from its params.
    demand: Callable[[Any], str] | None = None
    guard: bool = False  # a check whose failure refuses absolute figures, but no paired ones
    weight: int = 4  # the effort for each sample
    cached: bool = False  # over one series, it reads only the order and sums that Samples caches
    pure_number: bool = False  # a statistic whose value does not have its series' unit
    pools: bool = False  # it may pool results, as a statistic does, and so walks all behind them
    paired: bool = False  # over a series, its value is no absolute figure


def number(operand: Entry) -> float:
    if type(operand.value) is not float:
        hint = ": reduce it first, say to its median" if operand.load else ""
        raise InputError(f"{operand.label} is not a number{hint}", "bad-inputs")
    return operand.value


def number_in(operand: Entry, unit: str) -> Fraction:
    return Fraction(number(operand)) * units.factor(operand.unit, unit)


def rounded_once(value: Fraction, unit: str, samples: int) -> Outcome:
    return Outcome(exact.rounded(value.numerator, value.denominator), unit, samples)


def expect(operands: Sequence[Entry], count: int) -> None:
    if len(operands) != count:
        raise InputError(f"it takes {count} input(s), not {len(operands)}", "bad-inputs")


def expect_distinct(operands: Sequence[Entry]) -> None:
    if len({operand.id for operand in operands}) < len(operands):
        raise InputError("the same input twice would count its samples twice", "bad-inputs")


def as_series(operand: Entry) -> Entry:
    if not operand.load:
        raise InputError(f"{operand.label} is not a series", "bad-inputs")
    return operand


def one_series(operands: Sequence[Entry]) -> Entry:
    expect(operands, 1)
    return as_series(operands[0])


def fewest(operands: Sequence[Entry]) -> int:
    """The sample count across arithmetic. Declared constants have none, and do not count."""
    return min((operand.samples for operand in operands if operand.samples), default=0)


def undefined(why: str) -> InputError:
    return InputError(why, "undefined")


def read_params(op: Op, params: dict[str, Any]) -> nodes.Model:
    """The params as a reduction stores them, which is with every default written out."""
    if op.params is NoParams and not params:
        return _NONE
    model = fill_params(op, params)
    if len(params) < len(op.params.model_fields):
        missing = min(op.params.model_fields.keys() - params.keys())
        raise InputError(f"the default of {missing!r} is not written out", "bad-params")
    return model


def fill_params(op: Op, params: dict[str, Any]) -> nodes.Model:
    if unknown := params.keys() - op.params.model_fields.keys():
        known = ", ".join(op.params.model_fields) or "none"
        raise InputError(f"it has no option {min(unknown)!r} (options: {known})", "bad-params")
    return validated(op.params, params, "bad-params")


def validated(model: type[nodes.M], fields: object, code: str) -> nodes.M:
    """Unlike `nodes.validate`, this takes an unknown field for a fault, and not a newer format."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(first_problem(error), code) from None
