"""A witness as it stands in the graph: acquire, then challenge, then residuals."""

import math
from dataclasses import dataclass

import numpy as np

from evidence_verify.format import limits, nodes
from evidence_verify.format.encoding import digest, encode
from evidence_verify.format.errors import InputError, StorageError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.exact import Array
from evidence_verify.ops.witness import matmul, scatter
from evidence_verify.ops.witness.attention import ATTENTION, FUSED, SOFTMAX
from evidence_verify.ops.witness.kernel import IMPOSSIBLE, Acquired, Columns, Tensors, mismatch
from evidence_verify.ops.witness.seeds import DISTRIBUTIONS
from evidence_verify.ops.witness.tensors import STORAGE

KERNELS = {"product": matmul.PRODUCT, "softmax": SOFTMAX, "fused": FUSED, "bins": scatter.SCATTER}
# These are audited, and no longer written.
KERNELS |= {"matmul": matmul.MATMUL, "attention": ATTENTION, "scatter": scatter.SCATTER}


@dataclass(frozen=True)
class Commitment:
    """All that is fixed before the challenge is known. `g` is 1, or a calibration's."""

    acquired: Acquired
    g: float = 1.0

    @property
    def challenge(self) -> bytes:
        fields = self.acquired.model_dump(exclude={"tensors": {"__all__": {"seed"}}})
        return digest(encode(fields | {"g": self.g}))

    @property
    def count(self) -> int:
        """How many residuals it has. Raises if this is no check that can be made."""
        acquired, operands = self.acquired, self.acquired.tensors
        named = [(acquired.kernel, tuple(KERNELS))]
        named += [(one.type, tuple(STORAGE)) for one in operands.values()]
        named += [(one.seed.distribution, DISTRIBUTIONS) for one in operands.values() if one.seed]
        for name, known in named:
            if name not in known:
                raise nodes.newer(f"the witness uses the unknown {name!r}")
        nodes.validate(KERNELS[acquired.kernel].options, acquired.options, "witness")
        for label, operand in operands.items():
            if not 0 < math.prod(operand.shape) < 2**53:
                raise mismatch(f"{label} has the shape {tuple(operand.shape)}: nothing to check")
        return KERNELS[acquired.kernel].count(acquired)

    def observe(self, tensors: Tensors) -> Columns:
        if not np.array([1], np.uint32).view(np.float32).astype(np.float64)[0]:
            raise StorageError(  # no fault of the evidence
                "this thread flushes subnormal numbers to zero, so it cannot make a witness: "
                "turn that off meanwhile, as with torch.set_flush_denormal(False)"
            )
        with np.errstate(all="ignore"):  # a wrong output can hold anything
            return KERNELS[self.acquired.kernel].observe(self.acquired, tensors, self.challenge)

    def tolerance(self, columns: Columns) -> Array:
        if self.acquired.kernel in matmul.NAMES:
            return matmul.tolerance(self.acquired, columns, self.g)
        return np.ones_like(columns["residual"])

    def ratios(self, columns: Columns) -> Array:
        return columns["residual"] / self.tolerance(columns)


@dataclass(frozen=True)
class Transcript:
    acquire: Entry
    commitment: Commitment
    columns: Columns

    @property
    def kept(self) -> bool:
        """Whether an auditor has every operand, and so replays the check."""
        assert isinstance(self.acquire.node, nodes.Facts)
        operands, blobs = self.commitment.acquired.tensors, self.acquire.node.blobs
        return all(one.seed or label in blobs for label, one in operands.items())


def made_by(op: str, entries: tuple[Entry, ...]) -> list[Entry]:
    return [e for e in entries if isinstance(e.node, nodes.Reduction) and e.node.op == op]


def commitment_in(acquire: Entry) -> Commitment:
    if not isinstance(acquire.node, nodes.Facts) or acquire.role != "acquire":
        raise mismatch(f"{acquire.label} is not the acquisition of a witness")
    acquired = nodes.validate(Acquired, acquire.node.facts, "witness")
    Commitment(acquired).count  # noqa: B018  (it raises if the check cannot be made)
    for label, blob in acquire.node.blobs.items():
        one = acquired.tensors.get(label)
        size = one and math.prod(one.shape) * STORAGE[one.type].itemsize
        if one is None or (blob.hash, blob.size) != (one.hash, size):
            raise mismatch(f"the blob {label!r} is not the operand that was committed to")
    calibrations = made_by("calibration", acquire.inputs)
    if not calibrations:
        return Commitment(acquired)
    if len(calibrations) > 1 or not isinstance(g := calibrations[0].value, float):
        raise mismatch("a witness takes one calibration")
    require_alike(transcript_of(calibrations[0].inputs[0]).commitment.acquired, acquired)
    return Commitment(acquired, g)


def require_alike(calibrated: Acquired, acquired: Acquired) -> None:
    def kind(one: Acquired) -> str:
        tensors = (f"{k} {t.type} {tuple(t.shape)}" for k, t in sorted(one.tensors.items()))
        options = (f"{k}={v}" for k, v in sorted(one.options.items()))
        kernel = "matmul" if one.kernel in matmul.NAMES else one.kernel
        return ", ".join([kernel, *tensors, f"accumulator={one.accumulator}", *options])

    if kind(calibrated) != kind(acquired):
        raise mismatch(f"a floor found for [{kind(calibrated)}] says nothing of [{kind(acquired)}]")


def transcript_of(series: Entry) -> Transcript:
    """Everything is found from the residuals' side, so nothing can be chosen afterwards."""
    challenges = made_by("challenge", series.inputs)
    required = any(r.op == "witness" for given in series.inputs for r in given.requirements)
    if not isinstance(series.node, nodes.Series) or len(challenges) != 1 or not required:
        raise mismatch(f"{series.label} is not the residuals of a witness")
    if challenges[0].value is None or not series.load:
        raise mismatch(f"{series.label} has no challenge or samples that recompute")
    commitment = commitment_in(acquire := challenges[0].inputs[0])
    names = KERNELS[commitment.acquired.kernel].columns
    columns = {name: series.condition(f"{series.node.name}/{name}").values for name in names}
    columns["residual"], count = series.values, commitment.count
    for name, values in columns.items():
        if len(values) != count or values.min() < 0 or values.max() > IMPOSSIBLE:
            raise mismatch(f"the {name} of {series.label} is not {count} numbers from 0 to 2^500")
    found = Transcript(acquire, commitment, columns)
    if found.kept:
        require_replayable(commitment.acquired)
    return found


def extent(acquired: Acquired) -> int:
    """What a replay costs, in entries. A seed takes a few bytes, whatever that is."""
    extents = [math.prod(one.shape) for one in acquired.tensors.values()]
    extents += [math.prod(acquired.tensors["output"].shape[:-2]) * 2**12]
    return max(*extents, KERNELS[acquired.kernel].extent(acquired))


def require_replayable(acquired: Acquired) -> None:
    if extent(acquired) > limits.KEPT_ELEMENTS:
        raise InputError(
            f"it is too large to replay, so its operands cannot be kept: the limit is that of "
            f"{limits.KEPT_ELEMENTS} entries",
            "too-large",
        )
