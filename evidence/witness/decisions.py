"""The last stages of a transcript: decide, and repair what was wrong."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evidence.ledger.write.batch import Batch
from evidence.runs.handles import Attachment
from evidence.runs.witness import CheckedOutput
from evidence.witness import faults, reference
from evidence.witness.arrays import like
from evidence.witness.journal import Journal
from evidence.witness.stages import Stages, Subject
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.transcript import transcript_of

PARTS = ("verdict", "ratio", "repaired/verdict", "repaired/ratio")
_RECORDED = 100  # wrong rows and entries
_SHOWN = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Witness(Attachment, CheckedOutput):
    """What a check found. In `attachments`, it refuses whatever it supports unless it is true."""

    _entry: Entry
    _origin: object
    rows: list[int] = field(default_factory=list)
    entries: list[tuple[int, ...]] = field(default_factory=list)
    repaired: "Witness | None" = None
    output: Any = None  # of a repair

    __repr__ = CheckedOutput.__repr__

    def details(self) -> Iterator[str]:
        for what, found in (("rows", self.rows), ("entries", self.entries)):
            if found:
                more = ", …" if found[_SHOWN:] else ""
                yield f"The wrong {what} are {', '.join(map(str, found[:_SHOWN]))}{more}."
        if self.repaired is not None:
            yield f"Recomputed at higher precision, it is {self.repaired.verdict}."
        yield from super().details()

    def to_json(self) -> dict[str, Any]:
        repaired = None if self.repaired is None else self.repaired.to_json()
        found = {"rows": self.rows, "entries": self.entries, "repaired": repaired}
        return super().to_json() | found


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


def decide(journal: Journal, request: Request) -> Witness:
    """The whole transcript goes in at once, so no failure is in the ledger without its verdict."""
    session, name, subject, batch = journal.session, request.name, request.subject, Batch()
    stages = Stages(
        batch, session.environment(batch, request.device), request.keep, request.context
    )
    steps = request.steps or {"": subject}
    series = [stages.witness(name + ending, step) for ending, step in steps.items()]
    verdict = batch.reduce("witnessed", series)
    context = [stages.environment, *request.context]
    against = faults.against(session, batch, f"{name}/verdict", verdict, subject, context)
    if verdict.value != "wrong":
        claims = _claim(batch, name, verdict, against)
        if session.has_claim(f"{name}/repaired/verdict"):
            for part in claims:
                batch.unmeasured(f"{name}/repaired/{part}", "the latest run needed no repair")
        journal.commit(batch)
        return _witness(journal, name, claims)

    found = transcript_of(series[-1])
    flagged = np.flatnonzero(found.commitment.ratios(found.columns) > 1)
    mended, rows, entries = reference.mend(
        subject, flagged if subject.kernel == "product" else None
    )
    links = [verdict]
    if request.repair:
        # It rests on the same acquisition, and not on the failed residuals, which would refuse it.
        again = replace(stages, context=[*request.context, found.acquire])
        links.append(
            batch.reduce("witnessed", [again.witness(f"{name}/repaired", subject.giving(mended))])
        )
        repaired = _claim(batch, f"{name}/repaired", links[1])
    facts = {"rows": rows[:_RECORDED], "entries": entries[:_RECORDED], "recomputed": request.repair}
    located = batch.facts("repair", facts, source="measured", inputs=links)
    claims = _claim(batch, name, verdict, [located, *against])
    journal.commit(batch)

    repair = None
    if request.repair:
        output = like(mended, request.original)
        repair = _witness(journal, f"{name}/repaired", repaired, output=output)
    return _witness(journal, name, claims, rows=rows, entries=entries, repaired=repair)


def _witness(journal: Journal, name: str, claims: Mapping[str, Entry], **more: Any) -> Witness:
    run = journal.read(CheckedOutput, claims.values(), name)
    # Only the claim rests on an earlier fault, and only the reduction passes its notes on.
    entry = claims["verdict"] if run.is_held else claims["verdict"].inputs[0]
    return Witness(**vars(run), _entry=entry, _origin=journal.session.writer, **more)


def _claim(
    batch: Batch, name: str, verdict: Entry, support: Sequence[Entry] = ()
) -> dict[str, Entry]:
    return {
        "verdict": batch.claim(f"{name}/verdict", verdict, support),
        "ratio": batch.attempt(
            f"{name}/ratio", "witnessed", verdict.inputs, {"part": "ratio"}, support
        ),
    }
