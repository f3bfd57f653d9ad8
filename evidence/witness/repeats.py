"""Reproducibility classes: what one function gives when it is called again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, attachments_of, session_of
from evidence.runs.handles import Attachment
from evidence.runs.witness import Repeated
from evidence.witness.arrays import tensor
from evidence.witness.devices import facts_of
from evidence.witness.journal import Journal
from evidence.witness.stages import Stages
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.kernel import bounded
from evidence_verify.ops.witness.tensors import Tensor

RUNS = 8


@dataclass(frozen=True, kw_only=True, repr=False)
class Reproducibility(Repeated):
    """Here `kind` is the class, as the manual has it. In JSON it is that of the run."""

    kind: Literal["S0", "Snd"]  # type: ignore[assignment]

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"kind": "witness"}


def repeat(
    ledger: Recorder,
    name: str,
    function: Callable[[], Any],
    *,
    runs: int = RUNS,
    attachments: Iterable[Attachment] = (),
) -> Reproducibility:
    """Call a function that returns an array, and claim NAME/class and NAME/divergence."""
    if not callable(function) or type(runs) is not int or not 2 <= runs <= limits.ROUNDS:
        raise InputError(f"repeat takes a function, and 2 to {limits.ROUNDS} runs")
    journal = Journal(session_of(ledger), name, ("class", "divergence"))
    found = record(journal, name, function, runs, attachments_of(ledger, attachments))
    fields: dict[str, Any] = vars(found) | {"kind": found.lead.value}
    return Reproducibility(**fields)


def record(
    journal: Journal,
    name: str,
    function: Callable[[], Any],
    runs: int,
    context: Sequence[Entry],
    support: Sequence[Entry] = (),
) -> Repeated:
    hashes, divergences, finite, first = [], [], True, None
    for _ in range(runs):
        returned = function()
        given = tensor(np.asarray(returned) if type(returned) is float else returned, "the output")
        output = Tensor(given.type, np.atleast_1d(given.bits))
        values = output.values()  # a copy, in case the function fills the same buffer again
        first = first or (output.type, values)
        if (output.type, values.shape) != (first[0], first[1].shape) or not values.size:
            raise InputError("every run must return an array of one shape and type, not empty")
        finite &= bool(np.isfinite(values).all())
        hashes.append(output.hash)
        with np.errstate(all="ignore"):
            apart = np.abs(values - first[1]).max() / (np.abs(first[1]).max() or 1)
        divergences.append(0.0 if output.hash == hashes[0] else float(bounded(apart)))

    session, batch = journal.session, Batch()
    stages = Stages(batch, session.environment(batch, facts_of(getattr(returned, "device", None))))
    outputs = batch.facts("outputs", {"hashes": hashes, "finite": finite}, source="measured")
    inputs = (outputs, batch.policy([("finite", {})]), *context)
    series = stages.series(f"{name}/divergences", divergences, *inputs)
    made = [
        batch.attempt(f"{name}/class", "reproducibility", [series], support=support),
        batch.attempt(f"{name}/divergence", "max", [series]),
    ]
    journal.commit(batch)
    return journal.read(Repeated, made, name)
