"""The challenge and the verdict of a witness, and the floor and calibration of several."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from evidence_verify import nodes
from evidence_verify.encoding import format_id
from evidence_verify.entry import Entry
from evidence_verify.ops.base import NoParams, Op, Outcome, expect, one_series, undefined
from evidence_verify.witness import matmul
from evidence_verify.witness.kernel import IMPOSSIBLE, Acquired, mismatch
from evidence_verify.witness.transcript import (
    Transcript,
    commitment_in,
    made_by,
    require_alike,
    transcript_of,
)

WitnessVerdict = Literal["consistent", "wrong", "uninformative"]
CALIBRATION_RUNS = 8
HEADROOM = 1.6
_IMPOSSIBLE = "the output holds NaN, infinity, or a value that no rounding can explain"


class WitnessedParams(nodes.Model):
    part: Literal["verdict", "ratio", "floor"] = "verdict"


def usual_accumulator(types: Sequence[str]) -> int:
    """From the types of a product's tensors, the output's last."""
    return 53 if types[-1] == "fp64" and "fp64" in types[:-1] else 24


def _loose(found: Transcript) -> tuple[int, int]:
    """How many residuals would pass at half their size, and how many are not plainly zero."""
    magnitude = found.columns.get("magnitude")
    live = found.columns["size"] < IMPOSSIBLE if magnitude is None else magnitude > 2.0**-200
    loose = found.columns["size"] <= 2 * found.commitment.tolerance(found.columns)
    return int((loose & live).sum()), int(live.sum())


def verdict_of(found: Transcript) -> WitnessVerdict:
    if found.commitment.ratios(found.columns).max() > 1:
        return "wrong"
    loose, live = _loose(found)
    return "uninformative" if 2 * loose > live else "consistent"


def _challenge(operands: Sequence[Entry], _: NoParams) -> Outcome:
    expect(operands, 1)
    return Outcome(format_id(commitment_in(operands[0]).challenge), "", 0)


def _witness(operands: Sequence[Entry], _: NoParams) -> Outcome:
    found = transcript_of(series := one_series(operands))
    ratios, verdict = found.commitment.ratios(found.columns), verdict_of(found)
    detail = f"the worst residual is {ratios.max():.3g} times its tolerance"
    if found.columns["residual"].max() == IMPOSSIBLE:
        detail = _IMPOSSIBLE
    elif verdict == "wrong":
        detail += f", and {(ratios > 1).sum()} of {len(ratios)} are past theirs"
    cautions = [
        "witness replayed from its operands"
        if found.kept
        else "witness recomputed from its recorded residuals: the operands were not kept",
        *_allowances(found.commitment.acquired),
    ]
    loose, live = _loose(found)
    if verdict == "uninformative":
        cautions.append(
            "the witness is uninformative: its tolerance is about as large as the output"
        )
    elif loose and verdict == "consistent":
        cautions.append(f"{loose} of {live} residuals have a tolerance too loose to mean anything")
    return Outcome(verdict != "wrong", "", series.samples, detail, (*cautions,))


def _allowances(acquired: Acquired) -> list[str]:
    inputs = [one.type for label, one in acquired.tensors.items() if label != "output"]
    usual, said = usual_accumulator([*inputs, acquired.tensors["output"].type]), []
    if acquired.accumulator < usual:
        said.append(
            f"an accumulator of {acquired.accumulator} bits is looser than the usual {usual}"
        )
    if acquired.kernel == "matmul" and matmul.rounds_inputs(acquired):
        said.append("rounding the inputs to tf32 is allowed for, which is looser than their type")
    if bits := acquired.options.get("intermediate"):
        said.append(f"scores in {bits} bits are allowed for, which is looser than the accumulator")
    said += [f"the challenge includes the nonce {acquired.nonce!r:.80}"] * bool(acquired.nonce)
    if acquired.kernel == "attention":
        rows, length = acquired.options["rows"], acquired.tensors["q"].shape[-2]
        said += [f"sampled: {rows} of each head's {length} rows were checked"] * (rows < length)
    return said


def _transcripts(operands: Sequence[Entry]) -> list[Transcript]:
    if len({operand.id for operand in operands}) < len(operands):
        raise mismatch("the same input twice would count its samples twice")
    return [transcript_of(operand) for operand in operands]


def _witnessed(operands: Sequence[Entry], params: WitnessedParams) -> Outcome:
    every, samples = _transcripts(operands), sum(operand.samples for operand in operands)
    if params.part == "verdict":
        verdicts = set(map(verdict_of, every))
        worst = next(v for v in ("wrong", "uninformative", "consistent") if v in verdicts)
        return Outcome(worst, "", samples)
    if any(found.columns["residual"].max() == IMPOSSIBLE for found in every):
        raise undefined(_IMPOSSIBLE)
    if params.part == "ratio":
        return Outcome(max(float(t.commitment.ratios(t.columns).max()) for t in every), "", samples)
    columns = ((t.columns["residual"], t.columns["size"]) for t in every)
    largest = [(float(r.max()), float(c[c < IMPOSSIBLE].max(initial=0))) for r, c in columns]
    if any(size < 2.0**-500 for _, size in largest):
        raise undefined("the output is zero")
    return Outcome(max(residual / size for residual, size in largest), "", samples)


def _calibration(operands: Sequence[Entry], _: NoParams) -> Outcome:
    """g. It is at most 1, so no calibration, however it was come by, loosens a tolerance."""
    every, floor = _transcripts(operands), 0.0
    if any(made_by("calibration", found.acquire.inputs) for found in every):
        raise mismatch("the runs of a calibration are not themselves calibrated")
    runs = {found.commitment.challenge for found in every}
    if len(runs) < CALIBRATION_RUNS or every[0].commitment.acquired.kernel != "matmul":
        raise mismatch(f"a calibration takes {CALIBRATION_RUNS} or more different products")
    for series, found in zip(operands, every, strict=True):
        assert isinstance(series.node, nodes.Series)
        require_alike(every[0].commitment.acquired, found.commitment.acquired)
        reference = series.condition(f"{series.node.name}/reference")
        if verdict_of(found) == "wrong" or reference.values.max() > 1:
            raise undefined("a run was wrong, and a faulty device cannot calibrate itself")
        expected, _cap = matmul.bounds(found.commitment.acquired, found.columns)
        with np.errstate(all="ignore"):
            shares = found.columns["residual"][expected > 0] / expected[expected > 0]
        floor = max(floor, float(shares.max(initial=0)))
    return Outcome(min(1.0, HEADROOM * floor), "", sum(operand.samples for operand in operands))


WITNESS = {
    "challenge": Op(_challenge),
    "witness": Op(_witness, NoParams, lambda _: "the witness"),
    "witnessed": Op(_witnessed, WitnessedParams),
    "calibration": Op(_calibration),
}
