"""What repeated runs say about a device, and whether another device says the same."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.base import (
    NoParams,
    Op,
    Outcome,
    as_series,
    expect,
    number,
    number_in,
    one_series,
    undefined,
)
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.statistics import Proportion, pool
from evidence_verify.ops.timing.guards import levels
from evidence_verify.report.notes import note

FEWEST_FOR_A_TREND = 30


class Outputs(nodes.Model):
    """The facts of an observation whose role is `outputs`: one hash for each run."""

    hashes: list[nodes.Hash]
    finite: bool


class ErrorsParams(nodes.Model):
    part: Literal["count", "bound"] = "count"


class MovedParams(nodes.Model):
    by: Proportion


def _outputs(series: Entry) -> Outputs:
    """`series` holds each run's divergence from the first."""
    as_series(series)
    found = [
        g.node for g in series.inputs if isinstance(g.node, nodes.Facts) and g.role == "outputs"
    ]
    outputs = nodes.validate(Outputs, found[0].facts, "outputs") if len(found) == 1 else None
    if outputs is None or not 2 <= len(outputs.hashes) == series.samples:
        raise InputError(f"{series.label} needs the outputs of two or more runs", "bad-inputs")
    for output, divergence in zip(outputs.hashes, series.values, strict=True):
        if divergence < 0 or (divergence and output == outputs.hashes[0]):
            raise InputError("a divergence contradicts the outputs' hashes", "bad-inputs")
    return outputs


def _finite(operands: Sequence[Entry], _: NoParams) -> Outcome:
    finite = _outputs(series := one_series(operands)).finite
    return Outcome(finite, "", series.samples, None if finite else note("output-not-finite"))


def _reproducibility(operands: Sequence[Entry], _: NoParams) -> Outcome:
    hashes = _outputs(series := one_series(operands)).hashes
    return Outcome("S0" if len(set(hashes)) == 1 else "Snd", "", series.samples)


def _bits(operands: Sequence[Entry], _: NoParams) -> Outcome:
    expect(operands, 2)
    hashes = {output for series in operands for output in _outputs(series).hashes}
    samples = min(series.samples for series in operands)
    return Outcome("identical" if len(hashes) == 1 else "different", "", samples)


def _recovered(operands: Sequence[Entry], _: NoParams) -> Outcome:
    expect(operands, 2)
    first, second = operands
    if isinstance(first.value, str) and isinstance(second.value, str):
        alike = first.value == second.value
    else:
        ours = Fraction(number(first))
        theirs = number_in(second, first.unit)
        alike = ours <= 2 * theirs and theirs <= 2 * ours
    return Outcome(float(alike), "", min(first.samples, second.samples))


def _errors(operands: Sequence[Entry], params: ErrorsParams) -> Outcome:
    """Over residuals in units of their tolerance, one for each check."""
    ratios, samples = pool(operands)
    errors = int((ratios.values > 1).sum())
    if params.part == "count":
        return Outcome(float(errors), "", samples)
    if errors:
        raise undefined(f"{errors} of {len(ratios)} checks failed")
    # At a rate of 3/n, n clean checks have a chance under e**-3, which is under 5 %.
    return Outcome(min(1.0, 3 / len(ratios)), "", samples)


def _moved(operands: Sequence[Entry], params: MovedParams) -> Outcome:
    _, samples = pool(operands)
    if min(as_series(operand).samples for operand in operands) < FEWEST_FOR_A_TREND:
        raise undefined(f"a trend needs {FEWEST_FOR_A_TREND} samples in each series")
    found = [level for operand in operands for level in levels(operand.values)]
    moved = min(found) < max(found) * (1 - Fraction(*params.by))
    return Outcome("moved" if moved else "held", "", samples)


DEVICES = {
    "finite": Op(_finite, NoParams, lambda _: "finite outputs"),
    "reproducibility": Op(_reproducibility),
    "bits": Op(_bits),
    "recovered": Op(_recovered),
    "errors": Op(_errors, ErrorsParams, pools=True),
    "moved": Op(_moved, MovedParams, pools=True),
}
