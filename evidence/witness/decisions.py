"""The last stages of a transcript: decide, and repair what was wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.session import Session
from evidence.runs.handles import Attachment
from evidence.witness import reference
from evidence.witness.arrays import like
from evidence.witness.stages import Stages, Subject
from evidence_verify import Claim
from evidence_verify.format.text import printable
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.transcript import transcript_of
from evidence_verify.ops.witness.verdicts import WitnessVerdict
from evidence_verify.report.results import Standing

_RECORDED = 100  # wrong rows and entries
_SHOWN = 5


class Witness(Attachment):
    """What a check found. In `attachments`, it refuses whatever it supports if it is wrong."""

    def __init__(self, session: Session, verdict: Entry, claims: Mapping[str, Entry]) -> None:
        super().__init__(verdict, session.writer)
        self.claims: Mapping[str, Claim] = {k: session.judged(c) for k, c in claims.items()}
        main = self.claims["verdict"]
        self.verdict = cast(WitnessVerdict, main.value)
        self.standing: Standing = main.standing
        self.reason, self.notes = main.reason, main.notes
        self.ratio = cast(float | None, self.claims["ratio"].value)
        self.rows: list[int] = []
        self.entries: list[tuple[int, ...]] = []
        self.repaired: Witness | None = None
        self.output: Any = None  # of a repair

    def __bool__(self) -> bool:
        """So that `assert matmul(...)` can fail."""
        return self.verdict == "consistent" and self.standing == "open"

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {self.reason or f'{self.ratio:.2g} of the tolerance at worst'}"]
        for what, found in (("rows", self.rows), ("entries", self.entries)):
            if found:
                shown = ", ".join(map(str, found[:_SHOWN]))
                lines.append(f"wrong {what}: {shown}{', ...' * (len(found) > _SHOWN)}")
        if self.repaired is not None:
            lines.append(f"recomputed at higher precision: {self.repaired.verdict}")
        return "\n  ".join(map(printable, [*lines, *self.notes]))


@dataclass(frozen=True, kw_only=True)
class Request:
    """`steps` are the checks to make, by the ending of their names; by default, the subject's."""

    name: str
    subject: Subject
    original: Any = None  # the output as the caller gave it
    steps: Mapping[str, Subject] | None = None
    keep: bool = False
    repair: bool = True
    context: Sequence[Entry] = ()
    device: Mapping[str, str] | None = None


def decide(session: Session, request: Request) -> Witness:
    """The whole transcript goes in at once, so no failure is in the ledger without its verdict."""
    name, subject, batch = request.name, request.subject, Batch()
    stages = Stages(
        batch, session.environment(batch, request.device), request.keep, request.context
    )
    steps = request.steps or {"": subject}
    series = [stages.witness(name + ending, step) for ending, step in steps.items()]
    verdict = batch.reduce("witnessed", series)
    if verdict.value != "wrong":
        claims = _claim(batch, name, verdict)
        if session.has_claim(f"{name}/repaired/verdict"):
            for part in claims:
                batch.unmeasured(f"{name}/repaired/{part}", "the latest run needed no repair")
        session.commit(batch)
        return Witness(session, verdict, claims)

    found = transcript_of(series[-1])
    flagged = np.flatnonzero(found.commitment.ratios(found.columns) > 1)
    mended, rows, entries = reference.mend(subject, flagged if subject.kernel == "matmul" else None)
    links = [verdict]
    if request.repair:
        # It rests on the same acquisition, and not on the failed residuals, which would refuse it.
        again = replace(stages, context=[*request.context, found.acquire])
        links.append(
            batch.reduce("witnessed", [again.witness(f"{name}/repaired", subject.giving(mended))])
        )
        repaired = _claim(batch, f"{name}/repaired", links[1])
    facts = {"rows": rows[:_RECORDED], "entries": entries[:_RECORDED], "recomputed": request.repair}
    claims = _claim(
        batch, name, verdict, [batch.facts("repair", facts, source="measured", inputs=links)]
    )
    session.commit(batch)

    result = Witness(session, verdict, claims)
    result.rows, result.entries = rows, entries
    if request.repair:
        result.repaired = Witness(session, links[1], repaired)
        result.repaired.output = like(mended, request.original)
    return result


def _claim(
    batch: Batch, name: str, verdict: Entry, support: Sequence[Entry] = ()
) -> dict[str, Entry]:
    return {
        "verdict": batch.claim(f"{name}/verdict", verdict, support),
        "ratio": batch.attempt(f"{name}/ratio", "witnessed", verdict.inputs, {"part": "ratio"}),
    }
