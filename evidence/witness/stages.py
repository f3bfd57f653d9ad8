"""The first stages of a transcript, as nodes: acquire, challenge, and the residuals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence.witness.arrays import Generated, float_type
from evidence_verify.format import nodes
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.kernel import Acquired, Tensors
from evidence_verify.ops.witness.tensors import FLOATS, Tensor
from evidence_verify.ops.witness.transcript import Commitment, commitment_in, require_replayable
from evidence_verify.ops.witness.verdicts import usual_accumulator


@dataclass(frozen=True)
class Subject:
    """One run of a kernel: its tensors by label, with the `output` last."""

    kernel: str
    tensors: Tensors
    options: Mapping[str, Any]
    accumulator: Any = None  # a type, or significand bits
    nonce: str | bytes = ""

    def giving(self, output: Tensor) -> Self:
        return replace(self, tensors={**self.tensors, "output": output})

    @cached_property
    def acquired(self) -> Acquired:
        bits = self.accumulator
        if bits is None:
            bits = usual_accumulator([one.type for one in self.tensors.values()])
        operands = {
            label: {
                "type": one.type,
                "shape": list(one.bits.shape),
                "hash": one.hash,
                "seed": one.seed if isinstance(one, Generated) else None,
            }
            for label, one in self.tensors.items()
        }
        facts = {
            "kernel": self.kernel,
            "tensors": operands,
            "accumulator": int(bits)
            if isinstance(bits, int | np.integer)
            else FLOATS[float_type(bits)].precision,
            "options": numbers.plain(self.options),
            "nonce": self.nonce.hex() if isinstance(self.nonce, bytes) else self.nonce,
        }
        try:
            acquired = nodes.validate(Acquired, facts, "witness")
            Commitment(acquired).count  # noqa: B018
        except EvidenceError as error:
            raise InputError(str(error), error.code) from None
        return acquired


@dataclass(frozen=True)
class Stages:
    """Adds to one batch. `context` is what surrounds each acquisition, such as a calibration."""

    batch: Batch
    environment: Entry
    keep: bool = False
    context: Sequence[Entry] = ()
    checks: Sequence[str] = ("witness", "informative")

    def witness(self, name: str, subject: Subject, *conditions: Entry) -> Entry:
        """The series of residuals. Its policy makes the batch decide on it at once."""
        batch, name, facts = self.batch, f"{name}/residual", subject.acquired.model_dump()
        if self.keep:
            require_replayable(subject.acquired)
        acquire = batch.facts(
            "acquire",
            facts,
            source="measured",
            blobs=_blobs(subject.tensors) if self.keep else None,
            inputs=[self.environment, *self.context],
        )
        challenge = batch.reduce("challenge", [acquire])
        columns = commitment_in(acquire).observe(subject.tensors)
        residuals = columns.pop("residual")
        beside = [self.series(f"{name}/{part}", values) for part, values in columns.items()]
        policy = batch.policy((op, {}) for op in self.checks)
        return self.series(name, residuals, challenge, policy, *beside, *conditions)

    def series(self, name: str, values: Any, *inputs: Entry, unit: str = "") -> Entry:
        given = [self.environment, *inputs]
        return self.batch.series(name, values, unit=unit, source="measured", inputs=given)


def _blobs(tensors: Tensors) -> dict[str, bytes]:
    return {k: one.bits.tobytes() for k, one in tensors.items() if not isinstance(one, Generated)}
