"""`evidence witness survey`: a device's map of floors, classes and throughputs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.measurement import callables
from evidence.runs.handles import entry_of
from evidence.runs.screening import Survey
from evidence.runs.witness import Calibration
from evidence.system import progress
from evidence.witness import calibration, repeats
from evidence.witness.arrays import float_type, tensor
from evidence.witness.cases import Case, Plan, cases
from evidence.witness.decisions import Request, Witness, decide
from evidence.witness.devices import Device, open_device
from evidence.witness.journal import Journal
from evidence_verify.format import nodes
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.ops.entry import Entry

TYPES = ("fp64", "fp32", "tf32", "fp16", "bf16", "fp8e4m3")
SIZES = {"cpu": (256, 1024), "cuda": (1024, 4096)}
SECONDS = 0.5


def survey(
    ledger: Recorder,
    name: str = "survey",
    *,
    device: str = "cpu",
    library: str | None = None,
    dtypes: Iterable[Any] = TYPES,
    sizes: Iterable[int] | None = None,
    seed: str | int = "0",
    keep: bool = False,
) -> Survey:
    """Time and witness products by type and size, a triad, attention, sums and a scatter."""
    where = open_device(device, library)
    chosen = {
        "seed": str(seed),
        "types": list(dict.fromkeys(map(float_type, numbers.several(dtypes)))),
        "sizes": list(
            dict.fromkeys(numbers.several(SIZES[where.kind] if sizes is None else sizes))
        ),
    }
    try:
        plan = nodes.validate(Plan, chosen, "survey")
    except EvidenceError as error:
        raise InputError(str(error)) from None
    journal = journal_of(ledger, name, plan, where)
    run(ledger, journal, plan, where, keep)
    return journal.read(Survey)


def journal_of(ledger: Recorder, name: str, plan: Plan, device: Device) -> Journal:
    parts = (f"{label}/{part}" for label, *_ in cases(plan, device) for part in Survey.COLUMNS)
    return Journal(session_of(ledger), name, ["cases", *parts])


def run(ledger: Recorder, journal: Journal, plan: Plan, device: Device, keep: bool) -> None:
    name, batch = journal.name, Batch()
    planned = batch.facts("survey", plan.model_dump(), source="declared")
    where = {"device": device.name, "library": device.library}
    context = [batch.facts("conditions", where, source="declared")]
    journal.session.commit(batch)

    every = list(cases(plan, device))
    with device.claimed():
        for label, product, make in progress.each(name, every):
            full, floor, given = f"{name}/{label}", None, context
            if product:
                of_type, n = product
                runs = calibration.seeded_runs(device, None, [n] * 3, of_type, "normal", plan.seed)
                floor = calibration.record(journal, f"{full}/calibration", runs, keep=keep)
                if floor.standing == "open":
                    given = [*context, calibration.calibration_entry(ledger, floor)]
            case = make()
            request = Request(
                name=full, subject=case.subject, keep=keep, context=given, device=device.facts
            )
            _run_case(journal, device, case, request, floor, planned)

    batch = Batch()
    count = batch.constant(f"{name}/cases", len(every), unit="")
    batch.claim(f"{name}/cases", count, [planned, *context])
    journal.commit(batch)


def _run_case(
    journal: Journal,
    device: Device,
    case: Case,
    request: Request,
    floor: Calibration | None,
    planned: Entry,
) -> None:
    """Only a product has a `floor`."""
    name, batch = request.name, Batch()
    first = _witness(journal, request, case.call())
    verdict, basis = entry_of(first), first if floor is None else floor
    residuals = journal.session.resolve(basis.claims["verdict"]).inputs[0]
    batch.attempt(f"{name}/floor", "witnessed", residuals.inputs, {"part": "floor"}, [planned])
    journal.commit(batch)
    repeats.record(journal, name, case.call, repeats.RUNS, [verdict], [planned])
    _throughput(journal, device, case, request, verdict, residuals)


def _witness(journal: Journal, request: Request, output: Any) -> Witness:
    given = tensor(output, "the output")
    complete = replace(request, subject=request.subject.giving(given), original=given)
    return decide(journal, complete)


def _throughput(
    journal: Journal, device: Device, case: Case, request: Request, before: Entry, floor: Entry
) -> None:
    """The times rest on a witness made before them, and on those of timed calls."""
    name, session, seen = request.name, journal.session, dict[bytes, Witness]()

    def check(output: Any) -> Witness:
        if (given := tensor(output, "the output")).hash not in seen:
            seen[given.hash] = _witness(journal, replace(request, name=f"{name}/timed"), given)
        return seen[given.hash]

    options = {
        "check": check,
        "timer": device.timer,
        "max_time": SECONDS,
        "path": "emulated in fp32" if case.emulated else None,
        "data": "seeded",
        "affinity": device.cores,
        "progress": False,
    }
    timed = callables.measure(session, f"{name}/time", case.call, [before], options)
    median = timed.claims["median"]

    batch, support = Batch(), [*map(entry_of, seen.values()), floor]
    if median.value is None:
        batch.unmeasured(f"{name}/throughput", str(median.reason), support)
    else:
        work = batch.constant(f"{name}/work", case.work, unit=case.unit)
        rate = batch.reduce("ratio", [work, session.resolve(median)])
        batch.claim(f"{name}/throughput", rate, support)
    journal.commit(batch)
