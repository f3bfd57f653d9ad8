"""The challenge and the verdict of a witness, and the floor and calibration of several."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from evidence_verify.format import nodes
from evidence_verify.format.encoding import format_id
from evidence_verify.ops.base import (
    NoParams,
    Op,
    Outcome,
    expect,
    expect_distinct,
    one_series,
    undefined,
)
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness import attention, matmul
from evidence_verify.ops.witness.kernel import IMPOSSIBLE, Acquired, Columns, mismatch
from evidence_verify.ops.witness.transcript import (
    Commitment,
    Transcript,
    commitment_in,
    made_by,
    require_alike,
    transcript_of,
)
from evidence_verify.report.notes import Note, note

WitnessVerdict = Literal["consistent", "wrong", "uninformative"]
CALIBRATION_RUNS = 8
HEADROOM = 1.6
_IMPOSSIBLE = note("output-impossible")


class WitnessedParams(nodes.Model):
    part: Literal["verdict", "ratio", "floor"] = "verdict"


def usual_accumulator(types: Sequence[str]) -> int:
    """From the types of a product's tensors, the output's last."""
    return 53 if types[-1] == "fp64" and "fp64" in types[:-1] else 24


def _loose(commitment: Commitment, columns: Columns) -> tuple[int, int]:
    """How many residuals would pass at half their size, and how many are not plainly zero."""
    magnitude = columns.get("magnitude")
    live = columns["size"] < IMPOSSIBLE if magnitude is None else magnitude > 2.0**-200
    loose = columns["size"] <= 2 * commitment.tolerance(columns)
    return int((loose & live).sum()), int(live.sum())


def verdict_of(found: Transcript) -> WitnessVerdict:
    return verdict_on(found.commitment, found.columns)


def verdict_on(commitment: Commitment, columns: Columns) -> WitnessVerdict:
    if commitment.ratios(columns).max() > 1:
        return "wrong"
    loose, live = _loose(commitment, columns)
    is_blank = not live and commitment.acquired.kernel in ("product", "bins")
    return "uninformative" if 2 * loose > live or is_blank else "consistent"


def _challenge(operands: Sequence[Entry], _: NoParams) -> Outcome:
    expect(operands, 1)
    return Outcome(format_id(commitment_in(operands[0]).challenge), "", 0)


def _witness(operands: Sequence[Entry], _: NoParams) -> Outcome:
    found = transcript_of(series := one_series(operands))
    ratios, verdict = found.commitment.ratios(found.columns), verdict_of(found)
    detail = note("witness-consistent", float(ratios.max()))
    if found.columns["residual"].max() == IMPOSSIBLE:
        detail = _IMPOSSIBLE
    elif verdict == "wrong":
        detail = note("witness-wrong", float(ratios.max()), int((ratios > 1).sum()), len(ratios))
    cautions = [
        note("witness-replayed" if found.kept else "witness-not-replayed"),
        *_allowances(found.commitment.acquired),
    ]
    loose, live = _loose(found.commitment, found.columns)
    if verdict == "uninformative":
        cautions.append(note("witness-uninformative"))
    elif loose and verdict == "consistent":
        cautions.append(note("witness-partly-loose", loose, live))
    return Outcome(verdict != "wrong", "", series.samples, detail, (*cautions,))


def _informative(operands: Sequence[Entry], _: NoParams) -> Outcome:
    holds = verdict_of(transcript_of(series := one_series(operands))) != "uninformative"
    return Outcome(holds, "", series.samples, None if holds else note("witness-uninformative"))


def _allowances(acquired: Acquired) -> Iterator[Note]:
    inputs = [one.type for label, one in acquired.tensors.items() if label != "output"]
    usual = usual_accumulator([*inputs, acquired.tensors["output"].type])
    if acquired.accumulator < usual:
        yield note("loosened-accumulator", acquired.accumulator, usual)
    if acquired.kernel in matmul.NAMES and matmul.rounds_inputs(acquired):
        yield note("loosened-inputs")
    if bits := acquired.options.get("intermediate"):
        yield note("loosened-scores", bits)
    if acquired.nonce:
        yield note("witness-nonce", acquired.nonce)
    if acquired.kernel in ("fused", "attention"):
        rows, length = attention.rows_checked(acquired), acquired.tensors["q"].shape[-2]
        if rows < length:
            yield note("witness-sampled", rows, length)


def _transcripts(operands: Sequence[Entry]) -> list[Transcript]:
    expect_distinct(operands)
    return [transcript_of(operand) for operand in operands]


def _witnessed(operands: Sequence[Entry], params: WitnessedParams) -> Outcome:
    every, samples = _transcripts(operands), sum(operand.samples for operand in operands)
    if params.part == "verdict":
        verdicts = set(map(verdict_of, every))
        worst = next(v for v in ("wrong", "uninformative", "consistent") if v in verdicts)
        return Outcome(worst, "", samples)
    if any(found.columns["residual"].max() == IMPOSSIBLE for found in every):
        raise undefined(str(_IMPOSSIBLE))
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
    if len(runs) < CALIBRATION_RUNS or every[0].commitment.acquired.kernel not in matmul.NAMES:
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
    "informative": Op(_informative, NoParams, lambda _: "a witness that could show an error"),
    "witnessed": Op(_witnessed, WitnessedParams),
    "calibration": Op(_calibration),
}
