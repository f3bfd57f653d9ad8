"""`evidence witness replay`: a survey again, from its seeds, on another device."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.text.names import did_you_mean
from evidence.witness import surveys
from evidence.witness.arrays import float_type
from evidence.witness.cases import Plan, cases
from evidence.witness.devices import open_device
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import CITABLE


@dataclass(frozen=True, kw_only=True)
class Replay:
    """`cases` has each kernel's claims on how the second device differs from the first."""

    name: str
    share: float | None
    missed: list[str]
    skipped: list[str]
    survey: surveys.Survey
    cases: Mapping[str, Mapping[str, Claim]]

    def __bool__(self) -> bool:
        return self.share == 1 and bool(self.survey)


def replay(
    ledger: Recorder,
    survey: str = "survey",
    *,
    name: str | None = None,
    device: str = "cpu",
    library: str | None = None,
    keep: bool = False,
) -> Replay:
    """Derive a survey's floors and classes again, and claim the share that was recovered."""
    session, where = session_of(ledger), open_device(device, library)
    name = session.name(f"{survey}/on/{where.name}" if name is None else name)
    if name == survey:
        raise InputError("a replay needs a name other than its survey's")
    plan = _plan(ledger, survey)
    first = {
        (label, part): ledger.lookup(f"{survey}/{label}/{part}")
        for label, *_ in cases(plan, where)
        for part in (*surveys.TRANSFERABLE, "throughput")
    }
    second = surveys.run(ledger, name, plan, where, keep)

    batch, made, skipped = Batch(), dict[tuple[str, str], Entry](), []
    outcomes: dict[str, Entry] = {}
    for (label, part), original in first.items():
        again, full = second.cases[label][part], f"{name}/{label}/{part}"
        if original is None or original.standing not in CITABLE:
            skipped += [f"{label}/{part}"] * (part in surveys.TRANSFERABLE)
            continue
        ours, theirs = session.resolve(original), session.resolve(again)
        if part in surveys.TRANSFERABLE:
            # What the second device did not obtain, it did not recover.
            outcome = (
                batch.constant(f"{full}/recovered", 0, unit="")
                if again.value is None
                else batch.reduce("recovered", [ours, theirs])
            )
            outcomes[f"{label}/{part}"] = outcome
            made[label, f"{part}/recovered"] = batch.claim(f"{full}/recovered", outcome, [theirs])
        if part == "class":
            series = [claim.inputs[0].inputs[0] for claim in (ours, theirs)]
            made[label, "bits"] = batch.attempt(f"{name}/{label}/bits", "bits", series)
        elif again.value is not None:
            made[label, f"{part}/differential"] = batch.attempt(
                f"{full}/differential", "difference", [theirs, ours]
            )
    if outcomes:
        share = batch.claim(f"{name}/recovered", batch.reduce("mean", list(outcomes.values())))
    else:
        share = batch.unmeasured(f"{name}/recovered", "no claim of the survey still stands")
    session.commit(batch)
    return Replay(
        name=name,
        share=cast(float | None, share.value),
        missed=[what for what, outcome in outcomes.items() if not outcome.value],
        skipped=skipped,
        survey=second,
        cases={
            label: {
                part: session.judged(claim) for (of, part), claim in made.items() if of == label
            }
            for label in second.cases
        },
    )


def _plan(ledger: Recorder, survey: str) -> Plan:
    claim = ledger.lookup(f"{survey}/cases")
    for given in session_of(ledger).resolve(claim).inputs if claim else ():
        if isinstance(given.node, nodes.Facts) and given.role == "survey":
            plan = nodes.validate(Plan, given.node.facts, "survey")
            return plan.model_copy(update={"types": list(map(float_type, plan.types))})
    with session_of(ledger).reading() as reader:
        known = [
            one.removesuffix("/cases") for one in reader.names_so_far if one.endswith("/cases")
        ]
    hint = did_you_mean(survey, known) or ": run `evidence witness survey` first"
    raise InputError(f"the ledger has no survey {survey!r}{hint}")
