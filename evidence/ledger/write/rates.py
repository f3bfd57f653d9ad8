"""A rate: the declared work of one call, over its median time."""

from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence_verify.format import units
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry

Work = float | tuple[float, str]  # such as (2 * n**3, "FLOP"); a bare number counts operations


def amount(work: object) -> tuple[float, str]:
    match work:
        case (size, str(unit)):
            pass
        case str() | tuple() | list():
            raise InputError('work is an amount and its unit, such as (2 * n**3, "FLOP")')
        case _:
            size, unit = work, ""
    if (value := numbers.number(size, "work")) <= 0:
        raise InputError("work must be above zero")
    units.terms(unit)
    return value, unit or "op"


def claim(batch: Batch, name: str, work: Work, median: Entry) -> Entry:
    """NAME/rate, from the claim of the median. It is for each second, whatever that one's unit."""
    value, unit = amount(work)
    if median.value is None:
        return batch.unmeasured(f"{name}/rate", getattr(median.node, "reason", ""))
    time = median.inputs[0]
    if time.unit != "s":
        time = batch.reduce("convert", [time], {"unit": "s"})
    declared = batch.constant(f"{name}/work", value, unit=unit)
    return batch.attempt(f"{name}/rate", "ratio", [declared, time])
