"""`evidence witness replay`: a survey again, from its seeds, on another device."""

from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.runs.screening import TRANSFERABLE, Replay, Survey
from evidence.text.names import did_you_mean
from evidence.witness import surveys
from evidence.witness.arrays import float_type
from evidence.witness.cases import Plan, cases
from evidence.witness.devices import open_device
from evidence_verify.format import nodes
from evidence_verify.format.errors import InputError
from evidence_verify.report.results import CITABLE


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
    name = f"{survey}/on/{where.name}" if name is None else name
    if name == survey:
        raise InputError("a replay needs a name other than its survey's")
    plan = _plan(ledger, survey)
    first = {
        (label, part): ledger.lookup(f"{survey}/{label}/{part}")
        for label, *_ in cases(plan, where)
        for part in (*TRANSFERABLE, "throughput")
    }
    journal = surveys.journal_of(ledger, name, plan, where)
    surveys.run(ledger, journal, plan, where, keep)
    second = journal.read(Survey).cases

    batch, outcomes = Batch(), []
    for (label, part), original in first.items():
        if original is None or original.standing not in CITABLE:
            continue
        again, full = second[label][part], f"{name}/{label}/{part}"
        ours, theirs = session.resolve(original), session.resolve(again)
        if part in TRANSFERABLE:
            # What the second device did not obtain, it did not recover.
            outcome = (
                batch.constant(f"{full}/recovered", 0, unit="")
                if again.value is None
                else batch.reduce("recovered", [ours, theirs])
            )
            outcomes.append(outcome)
            batch.claim(f"{full}/recovered", outcome, [theirs])
        if part == "class":
            series = [claim.inputs[0].inputs[0] for claim in (ours, theirs)]
            batch.attempt(f"{name}/{label}/bits", "bits", series)
        elif again.value is not None:
            batch.attempt(f"{full}/differential", "difference", [theirs, ours])
    if outcomes:
        batch.claim(f"{name}/recovered", batch.reduce("mean", outcomes))
    else:
        batch.unmeasured(f"{name}/recovered", "no claim of the survey still stands")
    journal.commit(batch)
    return journal.read(Replay)


def _plan(ledger: Recorder, survey: str) -> Plan:
    claim = ledger.lookup(f"{survey}/cases")
    for given in session_of(ledger).resolve(claim).inputs if claim else ():
        if isinstance(given.node, nodes.Facts) and given.role == "survey":
            plan = nodes.validate(Plan, given.node.facts, "survey")
            return plan.model_copy(update={"types": list(map(float_type, plan.types))})
    with session_of(ledger).reading() as reader:
        known = [run.name for run in reader.runs() if isinstance(run, Survey)]
    hint = did_you_mean(survey, known) or ": run `evidence witness survey` first"
    raise InputError(f"the ledger has no survey {survey!r}{hint}")
