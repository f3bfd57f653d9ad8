"""Reproducibility classes: what one function gives when it is called again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, attachments_of, session_of
from evidence.ledger.write.session import Session
from evidence.runs.handles import Attachment
from evidence.witness.arrays import tensor
from evidence.witness.devices import facts_of
from evidence.witness.stages import Stages
from evidence_verify import Claim
from evidence_verify.format import limits
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.kernel import bounded
from evidence_verify.ops.witness.tensors import Tensor
from evidence_verify.report.results import Standing

RUNS = 8


@dataclass(frozen=True, kw_only=True)
class Reproducibility:
    """`divergence` is the largest difference from the first run, over that run's largest entry."""

    kind: Literal["S0", "Snd"]
    divergence: float
    standing: Standing
    claims: Mapping[str, Claim]

    def __bool__(self) -> bool:
        return self.standing == "open"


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
    session = session_of(ledger)
    return record(session, session.name(name), function, runs, attachments_of(ledger, attachments))


def record(
    session: Session,
    name: str,
    function: Callable[[], Any],
    runs: int,
    context: Sequence[Entry],
    support: Sequence[Entry] = (),
) -> Reproducibility:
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

    batch = Batch()
    stages = Stages(batch, session.environment(batch, facts_of(getattr(returned, "device", None))))
    outputs = batch.facts("outputs", {"hashes": hashes, "finite": finite}, source="measured")
    inputs = (outputs, batch.policy([("finite", {})]), *context)
    series = stages.series(f"{name}/divergences", divergences, *inputs)
    made = {
        "class": batch.attempt(f"{name}/class", "reproducibility", [series], support=support),
        "divergence": batch.attempt(f"{name}/divergence", "max", [series]),
    }
    session.commit(batch)
    claims = {part: session.judged(claim) for part, claim in made.items()}
    return Reproducibility(
        kind=cast(Literal["S0", "Snd"], claims["class"].value),
        divergence=cast(float, claims["divergence"].value),
        standing=claims["class"].standing,
        claims=claims,
    )
